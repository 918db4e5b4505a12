package rm

import (
	"context"
	"errors"
	"net"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/rm/session"
	"heddle/internal/yarn"
)

// A node that crashes may come back on another port, and so under another id. session/replaced.go has the conditions under
// which the old id is marked LOST early. This file checks the last of them, which needs the network.

const (
	probeTimeout = 2 * time.Second
	probesAtOnce = 16
)

// A dialer connects as net.Dialer.DialContext does.
type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// probeSuspects has a goroutine of its own, so that expire never waits for the network.
func (m *nmLivenessMonitor) probeSuspects(ctx context.Context) {
	for {
		select {
		case suspects := <-m.suspects:
			m.probeAll(ctx, suspects)
		case <-ctx.Done():
			return
		}
	}
}

func (m *nmLivenessMonitor) probeAll(ctx context.Context, suspects []session.Suspect) {
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for _, suspect := range suspects {
		due := suspect.TakeProbe(m.clock.now())
		if !due {
			continue
		}
		probes.Go(func() error {
			m.probe(ctx, suspect)
			return nil
		})
	}
	_ = probes.Wait() // no probe returns an error
}

func (m *nmLivenessMonitor) probe(ctx context.Context, suspect session.Suspect) {
	s := suspect.Session
	if !m.onlyOldPortRefuses(ctx, s.ID.Node, suspect.Successor) {
		return
	}
	s.Lock()
	defer s.Unlock()
	lost := s.ExpireReplaced(m.clock.now())
	if lost == nil {
		return
	}
	m.log.Warn("a silent node is marked LOST, since its port is closed and its host has a new node",
		"id", s.ID.Node, "successor", suspect.Successor)
	_ = m.loop.notify(ctx, lost) // it fails only if the daemon is stopping
}

// onlyOldPortRefuses tries the successor first, since a firewall or a wrong address would refuse for a live node too.
func (m *nmLivenessMonitor) onlyOldPortRefuses(ctx context.Context, old, successor yarn.NodeID) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	control, err := m.dial(ctx, "tcp", net.JoinHostPort(successor.Host, strconv.Itoa(int(successor.Port))))
	if err != nil {
		return false
	}
	address, _, _ := net.SplitHostPort(control.RemoteAddr().String())
	_ = control.Close()
	conn, err := m.dial(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(int(old.Port))))
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
