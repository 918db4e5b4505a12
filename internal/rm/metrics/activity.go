package metrics

import (
	"time"

	"heddle/internal/histogram"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
)

// Activity is what an active ResourceManager tells of its own work, and of what it is behind with.
type Activity struct {
	RPC          rpc.StatsSnapshot
	Turns        histogram.Snapshot
	StoreCommits histogram.OperationSnapshot
	AMLaunches   histogram.OperationSnapshot

	Inbox          int // inputs that wait for the event loop
	StaleNodes     int
	LongestAMWaits map[string]time.Duration // by leaf queue; those in which no AM waits are left out
}

// CollectStandby gives the metrics of a standby.
func CollectStandby(m *webapp.Metrics, calls rpc.StatsSnapshot) { collectDaemon(m, 0, calls) }

func collectDaemon(m *webapp.Metrics, active float64, calls rpc.StatsSnapshot) {
	m.Daemon("resourcemanager", calls)
	m.Family("heddle_resourcemanager_active", "1 on the active ResourceManager, and 0 on a standby.").Add(active)
}

func (a *Activity) collect(m *webapp.Metrics) {
	collectDaemon(m, 1, a.RPC)
	m.HistogramFamily("heddle_scheduler_turn_duration_seconds", "Time taken by one turn of the event loop.").AddHistogram(a.Turns)
	m.Family("heddle_scheduler_pending_inputs", "Inputs that wait for the event loop.").Add(float64(a.Inbox))
	m.Operation("heddle_store_commit", "commits to the state store", a.StoreCommits)
	m.Operation("heddle_am_launch", "requests to nodes to start an ApplicationMaster", a.AMLaunches)
	m.Family("heddle_nodes_stale", "Running nodes that get no containers because they have missed heartbeats.").Add(float64(a.StaleNodes))
}

// collectWaits gives series only for the leaf queues that have been used, since each has a dozen or more.
func (r *snapshot) collectWaits(m *webapp.Metrics) {
	var used []queue
	for _, q := range r.queues {
		if q.Waits != nil {
			used = append(used, q)
		}
	}
	m.HistogramFamily("heddle_queue_am_wait_seconds", "Time that attempts in a leaf queue waited for their ApplicationMaster's container.")
	for _, q := range used {
		m.AddHistogram(q.Waits.ForAM.Snapshot(), "queue", q.Path)
	}
	m.Family("heddle_queue_longest_am_wait_seconds", "The longest that an attempt has been waiting for its ApplicationMaster's container.")
	for _, q := range used {
		m.Add(r.activity.LongestAMWaits[q.Path].Seconds(), "queue", q.Path)
	}
	m.Family("heddle_queue_waited_seconds_total", "Time that the applications in a leaf queue have waited, added up by reason.")
	for _, q := range used {
		for _, waited := range q.Waits.ByReason {
			m.Add(waited.Seconds, "queue", q.Path, "reason", string(waited.Reason))
		}
	}
}
