package rm

import (
	"time"

	"heddle/internal/histogram"
	"heddle/internal/rm/core"
	"heddle/internal/rm/metrics"
	"heddle/internal/rm/store"
	"heddle/internal/rpc"
	"heddle/internal/sched"
)

// metricsBackend is the metrics.Daemon: what the REST API reads, and the counts of the daemon's own work.
type metricsBackend struct {
	webBackend
	calls      *rpc.Stats
	state      *store.Store
	amLaunches *histogram.Operation
}

func (b metricsBackend) Activity() metrics.Activity {
	inbox, priority := b.loop.events.Waiting()
	activity := metrics.Activity{
		RPC:          b.calls.Snapshot(),
		Turns:        b.loop.turns.Snapshot(),
		StoreCommits: b.state.Commits(),
		AMLaunches:   b.amLaunches.Snapshot(),
		Inbox:        inbox + priority,
	}
	b.loop.scan(func(c *core.Core, lock sched.ReadLock) {
		activity.StaleNodes = c.StaleNodes(lock)
		activity.LongestAMWaits = c.LongestAMWaits(time.Now(), lock)
	})
	return activity
}
