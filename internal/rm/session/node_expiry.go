package session

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/rm/core"
)

// Overdue returns the sessions of the nodes that have been silent for long enough to be stale or lost, oldest first.
// Call Expire on each. It is for one goroutine, and it visits the table only when some node can have become overdue.
// Hadoop: NMLivelinessMonitor.
func (t *Nodes) Overdue(now time.Duration) []*Node {
	if now < t.nextCheck {
		return nil
	}
	timeout := min(t.settings.StaleAfter, t.settings.Expiry)
	t.nextCheck = now + timeout
	var overdue []*Node
	t.mu.RLock()
	for _, s := range t.byID {
		heard := s.heard.when()
		due := heard + timeout
		if due < now {
			overdue = append(overdue, s)
			due = heard + t.settings.Expiry
		}
		t.nextCheck = min(t.nextCheck, due)
	}
	t.mu.RUnlock()
	slices.SortFunc(overdue, func(a, b *Node) int { return cmp.Compare(a.ID.Number, b.ID.Number) })
	return overdue
}

// Expire returns what the core must hear of an overdue node: that it is lost, that it is stale, or nil for nothing.
// Send it before the session is unlocked, so that it cannot overtake a later heartbeat.
func (s *Node) Expire(now time.Duration) core.Input {
	settings := &s.table.settings
	switch {
	case s.closed:
		return nil
	case s.heard.before(now - settings.Expiry):
		return s.lose()
	case s.heard.before(now-settings.StaleAfter) && !s.stale && !settings.HeartbeatMode:
		s.stale = true
		return core.NodeStale{Session: s.ID}
	}
	return nil
}

func (s *Node) lose() core.Input {
	s.Close()
	return core.NodeRemoved{Session: s.ID, Lost: true}
}
