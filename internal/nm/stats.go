package nm

import (
	"context"
	"time"

	"heddle/internal/histogram"
	"heddle/internal/nm/rest"
	"heddle/internal/rpc"
)

// nodeStats are the counts behind the metrics. They do their own locking. Hadoop: NodeManagerMetrics.
type nodeStats struct {
	calls                               rpc.Stats
	localizations, launches, heartbeats histogram.Operation
}

// observe counts an operation that has just ended, unless a kill or the node's stop has cut it short.
func observe(ctx context.Context, operation *histogram.Operation, began time.Time, err error) {
	if err == nil || ctx.Err() == nil {
		operation.Observe(time.Since(began), err)
	}
}

// activity copies the counts. It takes the lock.
func (m *containerManager) activity() rest.Activity {
	m.mu.Lock()
	ended := m.ended
	m.mu.Unlock()
	return rest.Activity{
		RPC:            m.stats.calls.Snapshot(),
		Localizations:  m.stats.localizations.Snapshot(),
		Launches:       m.stats.launches.Snapshot(),
		Heartbeats:     m.stats.heartbeats.Snapshot(),
		JournalWrites:  m.store.journal.Writes(),
		LogAggregation: m.aggregator.Cycles(),
		Ended:          ended,
	}
}
