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

	// haCheckTimeout bounds a query of a ResourceManager's state or health. A frozen process accepts the call and never answers.
	haCheckTimeout = 10 * time.Second
)

var haOptions = []option{
	{name: "-getAllServiceState", usage: "say which ResourceManager is active", verb: asHAAdmin(getAllServiceState)},
	{name: "-getServiceState", values: "ID", usage: "say whether one ResourceManager is active", verb: asHAAdmin(getServiceState)},
	{name: "-checkHealth", values: "ID", usage: "fail unless a ResourceManager is healthy", verb: asHAAdmin(checkHealth)},
	{
		name:   "-transitionToActive",
		values: "[ID]",
		usage:  "make a ResourceManager the active one",
		verb:   asHAAdmin(transitionToActive),
		takes:  []string{forceActive, forceManual},
	},
	{
		name:   "-transitionToStandby",
		values: "[ID]",
		usage:  "make a ResourceManager a standby",
		verb:   asHAAdmin(transitionToStandby),
		takes:  []string{forceManual},
	},
	// Hadoop accepts the id before or after these two flags, so each of them may have it as its value.
	{name: forceActive, values: "[ID]", usage: "with -transitionToActive: do not ask the others first"},
	{name: forceManual, values: "[ID]", usage: "with a transition: make it although failover is automatic"},
}

// An haAdmin is a command line of rmadmin about the ResourceManagers of a cluster with high availability. Hadoop: HAAdmin.
type haAdmin struct {
	*commandLine
	settings yarnclient.Settings
}

func asHAAdmin(act func(context.Context, haAdmin) error) action {
	return func(ctx context.Context, c *commandLine) error {
		settings, err := yarnclient.ParseSettings(c.config)
		if err != nil {
			return err
		}
		if settings.RMs == nil {
			c.printLine("Cannot run %s when ResourceManager HA is not enabled", c.verb)
			return fmt.Errorf("%s is not true in this configuration", protocol.FailoverKey)
		}
		return act(ctx, haAdmin{c, settings})
	}
}

// target returns the settings of the ResourceManager that the line names.
func (h haAdmin) target() (protocol.Settings, error) {
	ids := append(append(h.given[h.verb], h.given[forceActive]...), h.given[forceManual]...)
	if len(ids) != 1 {
		return protocol.Settings{}, misusef("write it as %s ID", h.verb)
	}
	rm, found := h.settings.RM(ids[0])
	if !found {
		all := each(h.settings.RMs, func(s protocol.Settings) string { return s.ID })
		return rm, fmt.Errorf("%s is not a valid serviceId. It should be one of %s", ids[0], strings.Join(all, " "))
	}
	return rm, nil
}

func (h haAdmin) dial(rm protocol.Settings) *protocol.FailoverClient {
	options := h.settings.Options(rm.Admin)
	options.Addresses = []string{rm.Admin}
	return protocol.NewFailoverClient(options)
}

// check makes a call to one ResourceManager, within haCheckTimeout.
func (h haAdmin) check(ctx context.Context, rm protocol.Settings, call func(context.Context, protocol.Failover) error) error {
	client := h.dial(rm)
	defer client.Close()
	limited, cancel := context.WithTimeout(ctx, haCheckTimeout)
	defer cancel()
	err := call(limited, client)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w from %s within %v", protocol.ErrUnreachable, rm.Admin, haCheckTimeout)
	}
	return err
}

func (h haAdmin) state(ctx context.Context, rm protocol.Settings) (state protocol.HAState, err error) {
	err = h.check(ctx, rm, func(ctx context.Context, client protocol.Failover) (err error) {
		state, err = client.State(ctx)
		return err
	})
	return state, err
}

type serviceStateJSON struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	State   string `json:"state,omitempty"`
	Error   string `json:"error,omitempty"`
}

func getAllServiceState(ctx context.Context, h haAdmin) error {
	var text plainText
	var all []serviceStateJSON
	for _, rm := range h.settings.RMs {
		row := serviceStateJSON{ID: rm.ID, Address: rm.Admin}
		if state, err := h.state(ctx, rm); err != nil {
			row.Error = err.Error()
			text.linef("%-50s %-10s", row.Address, "Failed to connect: "+row.Error)
		} else {
			row.State = state.String()
			text.linef("%-50s %-10s", row.Address, row.State)
		}
		all = append(all, row)
	}
	return h.show(text.String(), all)
}

func getServiceState(ctx context.Context, h haAdmin) error {
	rm, err := h.target()
	if err != nil {
		return err
	}
	state, err := h.state(ctx, rm)
	if err != nil {
		return err
	}
	return h.show(state.String()+"\n", serviceStateJSON{ID: rm.ID, Address: rm.Admin, State: state.String()})
}

func checkHealth(ctx context.Context, h haAdmin) error {
	rm, err := h.target()
	if err != nil {
		return err
	}
	if err := h.check(ctx, rm, func(ctx context.Context, client protocol.Failover) error { return client.CheckHealth(ctx) }); err != nil {
		return fmt.Errorf("Health check failed: %w", err) //nolint:staticcheck // Hadoop's words, which scripts look for
	}
	return h.done()
}

func transitionToActive(ctx context.Context, h haAdmin) error {
	return h.transition(func(target protocol.Settings, client protocol.Failover, by protocol.RequestSource) error {
		for _, other := range h.settings.RMs {
			if other.ID == target.ID || h.has(forceActive) {
				continue
			}
			if state, err := h.state(ctx, other); err != nil {
				return fmt.Errorf("%s may be active: %w; if it is down, add %s", other.ID, err, forceActive)
			} else if state == protocol.Active {
				return fmt.Errorf("transitionToActive: Node %s is already active; make it a standby first", other.ID)
			}
		}
		return client.BecomeActive(ctx, by)
	})
}

func transitionToStandby(ctx context.Context, h haAdmin) error {
	return h.transition(func(_ protocol.Settings, client protocol.Failover, by protocol.RequestSource) error {
		return client.BecomeStandby(ctx, by)
	})
}

func (h haAdmin) transition(do func(protocol.Settings, protocol.Failover, protocol.RequestSource) error) error {
	rm, err := h.target()
	if err != nil {
		return err
	}
	by := protocol.ByUser
	if h.has(forceManual) {
		by = protocol.ByUserForced
		if !askToConfirm() {
			return errors.New("nothing was changed")
		}
	} else if h.config.Reader().Bool(protocol.AutomaticKey, true) {
		return fmt.Errorf("Automatic failover is enabled for %s; to overrule it, add %s", rm.ID, forceManual) //nolint:staticcheck // as above
	}
	client := h.dial(rm)
	defer client.Close()
	if err := do(rm, client, by); err != nil {
		return err
	}
	return h.done()
}

// askToConfirm asks the user for a yes on stdin. Hadoop asks too, so a script with `echo y |` works with both.
func askToConfirm() bool {
	fmt.Fprint(os.Stderr, forceManual+" overrules the election. Are you sure you want to continue? (Y or N) ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
