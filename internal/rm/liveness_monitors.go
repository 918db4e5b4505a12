package rm

import (
	"context"
	"log/slog"
	"sync"

	"heddle/internal/rm/core"
	"heddle/internal/rm/session"
	"heddle/internal/service"
)

// monitorLiveness looks for expired sessions at each tick of the clock, which costs less than a timer for each session.
// The monitors ignore a failure to notify the loop, since that means that the daemon is stopping.
func monitorLiveness(clock *livenessClock, nodes *nmLivenessMonitor, ams *amLivenessMonitor) service.Func {
	return service.ReadyAtOnce(func(ctx context.Context) error {
		var prober sync.WaitGroup
		defer prober.Wait()
		prober.Go(func() { nodes.probeSuspects(ctx) })
		clock.run(ctx, func() {
			nodes.expire(ctx)
			ams.expire(ctx)
		})
		return nil
	})
}

// nmLivenessMonitor tells the core of nodes that have stopped sending heartbeats. After a few missed heartbeats a node is
// stale, and gets no new containers. After yarn.nm.liveness-monitor.expiry-interval-ms it is LOST, or sooner if a new node
// has replaced it (replaced_nodes.go). Hadoop: NMLivelinessMonitor.
type nmLivenessMonitor struct {
	sessions *session.Nodes
	clock    *livenessClock
	loop     *eventLoop
	dial     dialer
	log      *slog.Logger
	suspects chan []session.Suspect // from expire to probeSuspects
	skipped  staleLog
}

func newNMLivenessMonitor(
	sessions *session.Nodes, clock *livenessClock, loop *eventLoop, dial dialer, log *slog.Logger,
) *nmLivenessMonitor {
	return &nmLivenessMonitor{sessions: sessions, clock: clock, loop: loop, dial: dial, log: log, suspects: make(chan []session.Suspect, 1)}
}

func (m *nmLivenessMonitor) expire(ctx context.Context) {
	now := m.clock.now()
	overdue := m.sessions.Overdue(now)
	if suspects := m.sessions.Suspects(overdue); len(suspects) > 0 {
		select {
		case m.suspects <- suspects:
		default: // probes are under way, and a later tick finds these again
		}
	}
	for _, s := range overdue {
		s.Lock()
		input := s.Expire(now)
		if input != nil {
			_ = m.loop.notify(ctx, input)
		}
		s.Unlock()
		if _, stale := input.(core.NodeStale); stale {
			m.skipped.add(s.ID.Node)
		}
	}
	m.skipped.flush(now, m.log)
}

// amLivenessMonitor tells the core of AMs that have not called for yarn.am.liveness-monitor.expiry-interval-ms. Their
// attempts then fail. Hadoop: AMLivelinessMonitor.
type amLivenessMonitor struct {
	sessions *session.AMs
	clock    *livenessClock
	loop     *eventLoop
}

func (m *amLivenessMonitor) expire(ctx context.Context) {
	for _, expired := range m.sessions.Expired(m.clock.now()) {
		_ = m.loop.notify(ctx, expired)
	}
}
