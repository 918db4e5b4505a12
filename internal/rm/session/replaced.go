package session

import (
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// By default a node listens on any free port, so one that crashes comes back under another id. The old id is marked LOST
// without waiting for its expiry if all of this holds:
//
//   - It has missed its heartbeats.
//   - A node that the cluster did not know has since registered from its host: its successor.
//   - It cannot come back with its containers: it has said that recovery is off, or the successor has its HTTP port.
//   - The successor's port accepts a connection, and at the same address its own port refuses one.
//
// So a host may run several nodes, one that hangs is waited for, and so is one that restarts with recovery.
// Suspects checks the first three conditions. The daemon probes the ports, and then calls ExpireReplaced.

// probeInterval is the shortest time between two probes of one node.
const probeInterval = 10 * time.Second

// A Suspect is a silent node that has a successor.
type Suspect struct {
	Session   *Node
	Successor yarn.NodeID
}

// Suspects picks, from what Overdue has returned, the nodes that seem to have been replaced.
func (t *Nodes) Suspects(overdue []*Node) (suspects []Suspect) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, s := range overdue {
		newcomer := t.newcomers[s.ID.Node.Host]
		if newcomer == nil || newcomer.ID.Number <= s.ID.Number || newcomer.registered < s.heard.when() {
			continue
		}
		if s.noRecovery || newcomer.httpPort == s.httpPort {
			suspects = append(suspects, Suspect{Session: s, Successor: newcomer.ID.Node})
		}
	}
	return suspects
}

// TakeProbe reports whether a probe of the node is due, and if so puts off the next one. It is for one goroutine.
func (s Suspect) TakeProbe(now time.Duration) bool {
	if now < s.Session.nextProbe {
		return false
	}
	s.Session.nextProbe = now + probeInterval
	return true
}

// ExpireReplaced is Expire for a suspect whose port has refused a connection. It returns nil if the node has been heard,
// or its session has ended, during the probe.
func (s *Node) ExpireReplaced(now time.Duration) core.Input {
	if s.closed || s.table.Find(s.ID.Node) != s || !s.heard.before(now-s.table.settings.StaleAfter) {
		return nil
	}
	return s.lose()
}
