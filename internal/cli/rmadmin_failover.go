package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/yarnclient"
)

const (
	forceActive = "--forceactive"
	forceManual = "--forcemanual"

	// checkPatience is how long a ResourceManager may take to say how it is. A frozen one never does.
	checkPatience = 10 * time.Second
)

var failoverOptions = []option{
	{name: "-getAllServiceState", usage: "say which ResourceManager is active", verb: onPeers(listPeerStates)},
	{name: "-getServiceState", values: "ID", usage: "say whether one ResourceManager is active", verb: onPeers(showPeerState)},
	{name: "-checkHealth", values: "ID", usage: "fail unless a ResourceManager is healthy", verb: onPeers(checkPeerHealth)},
	{name: "-transitionToActive", values: "[ID]", usage: "make a ResourceManager the active one", verb: onPeers(makeActive), takes: []string{forceActive, forceManual}},
	{name: "-transitionToStandby", values: "[ID]", usage: "make a ResourceManager a standby", verb: onPeers(makeStandby), takes: []string{forceManual}},
	// Hadoop takes the id before or after these, so they take it too.
	{name: forceActive, values: "[ID]", usage: "with -transitionToActive: do not ask the others first"},
	{name: forceManual, values: "[ID]", usage: "with a transition: make it although failover is automatic"},
}

// peers is a call about the ResourceManagers of a cluster with failover.
type peers struct {
	*call
	settings yarnclient.Settings
}

func onPeers(act func(context.Context, peers) error) verb {
	return func(ctx context.Context, c *call) error {
		settings, err := yarnclient.ParseSettings(c.config)
		if err != nil {
			return err
		}
		if settings.Peers == nil {
			c.say("Cannot run %s when ResourceManager HA is not enabled", c.verb)
			return fmt.Errorf("%s is not true in this configuration", protocol.FailoverKey)
		}
		return act(ctx, peers{c, settings})
	}
}

// target is the ResourceManager that the line names.
func (p peers) target() (protocol.Settings, error) {
	ids := append(append(p.given[p.verb], p.given[forceActive]...), p.given[forceManual]...)
	if len(ids) != 1 {
		return protocol.Settings{}, misusef("write it as %s ID", p.verb)
	}
	peer, found := p.settings.Peer(ids[0])
	if !found {
		all := each(p.settings.Peers, func(s protocol.Settings) string { return s.ID })
		return peer, fmt.Errorf("%s is not a valid serviceId. It should be one of %s", ids[0], strings.Join(all, " "))
	}
	return peer, nil
}

func (p peers) dial(peer protocol.Settings) *protocol.FailoverClient {
	options := p.settings.Options(peer.Admin)
	options.Addresses = []string{peer.Admin}
	return protocol.NewFailoverClient(options)
}

// check makes a call that should be answered at once.
func (p peers) check(ctx context.Context, peer protocol.Settings, ask func(context.Context, protocol.Failover) error) error {
	port := p.dial(peer)
	defer port.Close()
	brief, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	err := ask(brief, port)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w from %s within %v", protocol.ErrUnreachable, peer.Admin, checkPatience)
	}
	return err
}

func (p peers) state(ctx context.Context, peer protocol.Settings) (state protocol.PeerState, err error) {
	err = p.check(ctx, peer, func(ctx context.Context, port protocol.Failover) (err error) {
		state, err = port.State(ctx)
		return err
	})
	return state, err
}

type peerJSON struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	State   string `json:"state,omitempty"`
	Error   string `json:"error,omitempty"`
}

func listPeerStates(ctx context.Context, p peers) error {
	var text page
	var all []peerJSON
	for _, peer := range p.settings.Peers {
		row := peerJSON{ID: peer.ID, Address: peer.Admin}
		if state, err := p.state(ctx, peer); err != nil {
			row.Error = err.Error()
			text.linef("%-50s %-10s", row.Address, "Failed to connect: "+row.Error)
		} else {
			row.State = state.String()
			text.linef("%-50s %-10s", row.Address, row.State)
		}
		all = append(all, row)
	}
	return p.show(text.String(), all)
}

func showPeerState(ctx context.Context, p peers) error {
	peer, err := p.target()
	if err != nil {
		return err
	}
	state, err := p.state(ctx, peer)
	if err != nil {
		return err
	}
	return p.show(state.String()+"\n", peerJSON{ID: peer.ID, Address: peer.Admin, State: state.String()})
}

func checkPeerHealth(ctx context.Context, p peers) error {
	peer, err := p.target()
	if err != nil {
		return err
	}
	if err := p.check(ctx, peer, func(ctx context.Context, port protocol.Failover) error { return port.CheckHealth(ctx) }); err != nil {
		return fmt.Errorf("Health check failed: %w", err) //nolint:staticcheck // Hadoop's words, which scripts look for
	}
	return p.done()
}

func makeActive(ctx context.Context, p peers) error {
	return p.transition(func(target protocol.Settings, port protocol.Failover, by protocol.Requester) error {
		for _, other := range p.settings.Peers {
			if other.ID == target.ID || p.has(forceActive) {
				continue
			}
			if state, err := p.state(ctx, other); err != nil {
				return fmt.Errorf("%s may be active: %w; if it is down, add %s", other.ID, err, forceActive)
			} else if state == protocol.Active {
				return fmt.Errorf("transitionToActive: Node %s is already active; make it a standby first", other.ID)
			}
		}
		return port.BecomeActive(ctx, by)
	})
}

func makeStandby(ctx context.Context, p peers) error {
	return p.transition(func(_ protocol.Settings, port protocol.Failover, by protocol.Requester) error {
		return port.BecomeStandby(ctx, by)
	})
}

func (p peers) transition(do func(protocol.Settings, protocol.Failover, protocol.Requester) error) error {
	peer, err := p.target()
	if err != nil {
		return err
	}
	by := protocol.ByUser
	if p.has(forceManual) {
		if by = protocol.ByUserForced; !confirmed() {
			return errors.New("nothing was changed")
		}
	} else if p.config.Reader().Bool(protocol.AutomaticKey, true) {
		return fmt.Errorf("Automatic failover is enabled for %s; to overrule it, add %s", peer.ID, forceManual) //nolint:staticcheck // as above
	}
	port := p.dial(peer)
	defer port.Close()
	if err := do(peer, port, by); err != nil {
		return err
	}
	return p.done()
}

// confirmed asks as Hadoop does, so that `echo y |` serves both.
func confirmed() bool {
	fmt.Fprint(os.Stderr, forceManual+" overrules the election. Are you sure you want to continue? (Y or N) ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
