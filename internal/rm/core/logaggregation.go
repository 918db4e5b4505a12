package core

import (
	"time"

	"heddle/internal/yarn"
)

// A logAggregation follows the aggregation of an ended application's logs, to record how it went. It waits only for the
// nodes that ran a container; Hadoop also waits, in vain, for those where one was granted and never launched.
// Hadoop: RMAppLogAggregation.
type logAggregation struct {
	ended        *EndedApp
	pendingNodes map[yarn.NodeID]bool // yet to report
	failed       bool
	deadline     time.Duration // in Core.uptime
}

// logStatus is an application's LogAggregationStatus until its nodes have reported.
func (a *app) logStatus() yarn.LogStatus {
	switch {
	case !a.core.settings.AggregateLogs:
		return yarn.LogsDisabled
	case a.reportedState.Ended() && len(a.nodesWithLogs) > 0:
		return yarn.LogsRunning
	}
	return yarn.LogsNotStarted
}

func (a *app) trackLogAggregation() {
	c := a.core
	if a.logStatus() != yarn.LogsRunning {
		return
	}
	aggregation := &logAggregation{
		ended:        a.endedRecord(),
		pendingNodes: map[yarn.NodeID]bool{},
		failed:       a.logsLost,
		deadline:     c.uptime() + c.settings.LogAggregationTimeout,
	}
	for serial := range a.nodesWithLogs.all() {
		if n := c.nodes.bySerial[serial]; n != nil {
			aggregation.pendingNodes[n.id] = true
		} else {
			aggregation.failed = true // the node has gone, and its logs with it
		}
	}
	c.logAggregations[a.ID] = aggregation
	c.logDeadlines = append(c.logDeadlines, a.ID)
	c.finishLogAggregationIfDone(a.ID)
}

func (n *node) handleLogReports(reports []yarn.LogReport) {
	for _, r := range reports {
		aggregation := n.core.logAggregations[r.App]
		if aggregation == nil || !aggregation.pendingNodes[n.id] || r.Status != yarn.LogsSucceeded && r.Status != yarn.LogsFailed {
			continue
		}
		delete(aggregation.pendingNodes, n.id)
		if r.Status == yarn.LogsFailed {
			aggregation.failed = true
			n.core.logEvent("log aggregation failed", r.App, n.id.String()+": "+r.Diagnostics)
		}
		n.core.finishLogAggregationIfDone(r.App)
	}
}

// finishLogAggregationIfDone stores the final status, once every node has reported or the time is up.
func (c *Core) finishLogAggregationIfDone(id yarn.AppID) {
	aggregation := c.logAggregations[id]
	switch report := &aggregation.ended.Report; {
	case len(aggregation.pendingNodes) > 0 && c.uptime() < aggregation.deadline:
		return
	case aggregation.failed:
		report.LogStatus = yarn.LogsFailed
	case len(aggregation.pendingNodes) > 0:
		report.LogStatus = yarn.LogsTimedOut
	default:
		report.LogStatus = yarn.LogsSucceeded
	}
	delete(c.logAggregations, id)
	c.write(Write{Ended: aggregation.ended})
}

// expireLogAggregations relies on all having the same timeout, so that the oldest ends first.
func (c *Core) expireLogAggregations() {
	for ; len(c.logDeadlines) > 0; c.logDeadlines = c.logDeadlines[1:] {
		if aggregation := c.logAggregations[c.logDeadlines[0]]; aggregation != nil {
			if c.uptime() < aggregation.deadline {
				return
			}
			c.finishLogAggregationIfDone(c.logDeadlines[0])
		}
	}
}

// LogStatus corrects the stored status of an ended application whose aggregation was still running at a restart.
func (c *Core) LogStatus(report *yarn.AppReport, now time.Time) yarn.LogStatus {
	timedOut := now.Sub(report.Finished) > c.settings.LogAggregationTimeout
	if report.LogStatus == yarn.LogsRunning && c.logAggregations[report.ID] == nil && timedOut {
		return yarn.LogsTimedOut
	}
	return report.LogStatus
}
