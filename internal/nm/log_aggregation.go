package nm

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"heddle/internal/nm/logs"
	"heddle/internal/yarn"
)

// logAggregation uploads the logs of finished applications, and keeps the report of each upload until the
// ResourceManager has read it. It is safe for concurrent use, and calls nothing else while it holds its lock.
// Hadoop: LogAggregationService.
type logAggregation struct {
	aggregator    *logs.Aggregator
	running       context.Context // ends when the node begins to stop, which leaves uploads a few more seconds
	beginShutdown context.CancelFunc

	mu      sync.Mutex
	reports []yarn.LogReport // oldest first
}

func newLogAggregation(settings logs.Settings, node yarn.NodeID, log *slog.Logger) *logAggregation {
	running, cancel := context.WithCancel(context.Background())
	return &logAggregation{aggregator: logs.NewAggregator(settings, node, log), running: running, beginShutdown: cancel}
}

func (a *logAggregation) upload(app logs.App) yarn.LogReport {
	return a.aggregator.Aggregate(a.running, app)
}

func (a *logAggregation) addReport(report yarn.LogReport) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reports = append(a.reports, report)
}

// pendingReports are repeated in every heartbeat until markDelivered.
func (a *logAggregation) pendingReports() []yarn.LogReport {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.reports)
}

// markDelivered drops the oldest reports, which the ResourceManager has read.
func (a *logAggregation) markDelivered(count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reports = slices.Delete(a.reports, 0, count)
}

// aggregateLogs uploads an application's logs, if aggregation is on, and deletes the local ones if that succeeds.
// Otherwise they stay for the retention period. Call it without mu, when no container of the application is left.
func (m *containerManager) aggregateLogs(app *application) {
	if !m.settings.aggregation.Enabled {
		return
	}
	roots := m.disks.readableLogDirs(app.App)
	report := yarn.LogReport{App: app.App, Status: yarn.LogsSucceeded}
	// The node's last run may have uploaded the logs, and died before it could report that.
	if !app.aggregated {
		report = m.aggregation.upload(logs.App{Owner: app.Owner, ACLs: app.acls, Context: app.logContext, LogDirs: roots})
	}
	if report.Status == yarn.LogsSucceeded {
		m.markAggregated(app)
		m.deletions.remove(roots.Each(app.App.String())...)
	}
	m.aggregation.addReport(report)
	m.outOfBand.trigger()
}

// markAggregated stores that a finished application's logs are uploaded. An application that is still running when
// the node stops is not marked, because it may write more logs in the node's next run.
func (m *containerManager) markAggregated(app *application) {
	defer m.store.flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	app.aggregated = !app.finishedAt.IsZero()
	m.store.saveApp(app)
}

// aggregateUnfinished starts to upload the logs of the applications that are still running when the node shuts down.
func (m *containerManager) aggregateUnfinished() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, app := range m.apps {
		if !app.finished {
			app.finished = true // on this node only, so finishedAt stays zero
			m.work.Go(func() { m.aggregateLogs(app) })
		}
	}
}
