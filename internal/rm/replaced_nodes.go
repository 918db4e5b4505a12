package rm

import (
	"context"
	"errors"
	"net"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// By default a node listens on any free port, so one that crashes comes back under another id. The old id is given up
// without waiting for its expiry if all of this holds:
//
//   - It has missed its heartbeats.
//   - A node that the cluster did not know has since registered from its host: its successor.
//   - It cannot come back with its containers: it has said that recovery is off, or the successor has its HTTP port.
//   - The successor's port accepts a connection, and at the same address its own port refuses one.
//
// So a host may run several nodes, one that hangs is waited for, and so is one that restarts with recovery.

const (
	probeTimeout  = 2 * time.Second
	probeInterval = 10 * time.Second // for one node
	probesAtOnce  = 16
)

// A dialer connects as net.Dialer.DialContext does.
type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// A suspect is a silent node that has a successor.
type suspect struct {
	session   *nodeSession
	successor yarn.NodeID
}

// isSuspect needs t.mu.
func (t *resourceTrackerService) isSuspect(s *nodeSession) (suspect, bool) {
	newest := t.newcomers[s.id.Node.Host]
	if newest == nil || newest.id.Number <= s.id.Number || newest.registered < s.heard.when() {
		return suspect{}, false
	}
	if !s.noRecovery && newest.httpPort != s.httpPort {
		return suspect{}, false
	}
	return suspect{session: s, successor: newest.id.Node}, true
}

// probeSuspects runs beside the search for late nodes, which must not wait for the network.
func (t *resourceTrackerService) probeSuspects(ctx context.Context) {
	for {
		select {
		case suspects := <-t.suspects:
			t.probeAll(ctx, suspects)
		case <-ctx.Done():
			return
		}
	}
}

func (t *resourceTrackerService) probeAll(ctx context.Context, suspects []suspect) {
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for _, s := range suspects {
		if now := t.clock.now(); now >= s.session.nextProbe {
			s.session.nextProbe = now + probeInterval
			probes.Go(func() error {
				t.probe(ctx, s)
				return nil
			})
		}
	}
	_ = probes.Wait()
}

func (t *resourceTrackerService) probe(ctx context.Context, suspect suspect) {
	s := suspect.session
	if !t.refusesBeside(ctx, s.id.Node, suspect.successor) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || t.session(s.id.Node) != s || !s.heard.before(t.clock.now()-t.settings.staleAfter) {
		return
	}
	t.log.Warn("a silent node is given up, since its port is closed and its host has a new node",
		"id", s.id.Node, "successor", suspect.successor)
	t.close(s)
	_ = t.loop.notify(ctx, core.NodeLeft{Session: s.id, Lost: true}) // else the daemon is stopping
}

// refusesBeside tries the successor first, since a firewall or a wrong address would refuse for a live node too.
func (t *resourceTrackerService) refusesBeside(ctx context.Context, old, successor yarn.NodeID) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	control, err := t.dial(ctx, "tcp", net.JoinHostPort(successor.Host, strconv.Itoa(int(successor.Port))))
	if err != nil {
		return false
	}
	address, _, _ := net.SplitHostPort(control.RemoteAddr().String())
	_ = control.Close()
	conn, err := t.dial(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(int(old.Port))))
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
