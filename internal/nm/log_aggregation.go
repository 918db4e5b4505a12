package nm

import (
	"os"
	"path/filepath"
	"slices"

	"heddle/internal/nm/logs"
	"heddle/internal/yarn"
)

// aggregate uploads an application's logs, if the cluster does that. Those that could not be uploaded stay for the
// usual time. Call it outside the lock, when no container of the application is left.
func (m *containerManager) aggregate(app *application) {
	if !m.settings.aggregation.Enabled {
		return
	}
	roots := slices.DeleteFunc(slices.Clone(m.settings.logDirs), func(root string) bool { return m.lost(root, app) })
	report := yarn.LogReport{App: app.App, Status: yarn.LogsSucceeded}
	if !app.aggregated { // by the node's last run, which may have died before it could say so
		report = m.aggregator.Aggregate(m.running, logs.App{Owner: app.Owner, ACLs: app.acls, Context: app.logContext, LogDirs: roots})
	}
	if report.Status == yarn.LogsSucceeded {
		m.markAggregated(app)
		m.removeAfterDelay(roots.Each(app.App.String())...)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logReports = append(m.logReports, report)
	m.report()
}

func (m *containerManager) markAggregated(app *application) {
	defer m.journal.Flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	app.aggregated = !app.finishedAt.IsZero() // one that outlives this run of the node may log more in the next
	m.saveApp(app)
}

// lost reports whether a log root has failed so that it shows nothing of an application. It must not keep what is on
// the other disks from being uploaded. A root that is only full, or read-only, still has its logs.
func (m *containerManager) lost(root string, app *application) bool {
	if m.health.Fault(root) == nil {
		return false
	}
	_, err := os.ReadDir(filepath.Join(root, app.App.String()))
	return err != nil
}

// aggregateUnfinished saves the logs of the applications that outlive this node.
func (m *containerManager) aggregateUnfinished() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, app := range m.apps {
		if !app.finished {
			app.finished = true // as far as this node goes
			m.work.Go(func() { m.aggregate(app) })
		}
	}
}

// unsentLogReports are repeated in every heartbeat until logReportsDelivered.
func (m *containerManager) unsentLogReports() []yarn.LogReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.logReports)
}

func (m *containerManager) logReportsDelivered(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logReports = slices.Delete(m.logReports, 0, count)
}
