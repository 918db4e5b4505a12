package core

import (
	"time"

	"heddle/internal/yarn"
)

// A logAggregation follows the aggregation of an ended application's logs, to record how it went. It waits only for the
// nodes that ran something; Hadoop also waits, in vain, for those where a container was granted and never started.
type logAggregation struct {
	ended        *EndedApp
	pendingNodes map[yarn.NodeID]bool // yet to report
	failed       bool
	deadline     time.Duration // of Core.uptime
}

// logStatus is an application's status until its watch has ended.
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
	watch := &logAggregation{ended: a.endedRecord(), pendingNodes: map[yarn.NodeID]bool{}, failed: a.logsLost, deadline: c.uptime() + c.settings.LogPatience}
	for serial := range a.nodesWithLogs.all() {
		if n := c.nodes.bySerial[serial]; n != nil {
			watch.pendingNodes[n.id] = true
		} else {
			watch.failed = true // its logs went with it
		}
	}
	c.logAggregations[a.ID] = watch
	c.logDeadlines = append(c.logDeadlines, a.ID)
	c.finishLogAggregationIfDone(a.ID)
}

func (n *node) handleLogReports(reports []yarn.LogReport) {
	for _, r := range reports {
		watch := n.core.logAggregations[r.App]
		if watch == nil || !watch.pendingNodes[n.id] || r.Status != yarn.LogsSucceeded && r.Status != yarn.LogsFailed {
			continue
		}
		if delete(watch.pendingNodes, n.id); r.Status == yarn.LogsFailed {
			watch.failed = true
			n.core.logEvent("log aggregation failed", r.App, n.id.String()+": "+r.Diagnostics)
		}
		n.core.finishLogAggregationIfDone(r.App)
	}
}

// finishLogAggregationIfDone records the outcome, if there is one yet.
func (c *Core) finishLogAggregationIfDone(id yarn.AppID) {
	watch := c.logAggregations[id]
	switch report := &watch.ended.Report; {
	case len(watch.pendingNodes) > 0 && c.uptime() < watch.deadline:
		return
	case watch.failed:
		report.LogStatus = yarn.LogsFailed
	case len(watch.pendingNodes) > 0:
		report.LogStatus = yarn.LogsTimedOut
	default:
		report.LogStatus = yarn.LogsSucceeded
	}
	delete(c.logAggregations, id)
	c.write(Write{Ended: watch.ended})
}

// expireLogAggregations relies on all being equally patient, so that the oldest ends first.
func (c *Core) expireLogAggregations() {
	for ; len(c.logDeadlines) > 0; c.logDeadlines = c.logDeadlines[1:] {
		if watch := c.logAggregations[c.logDeadlines[0]]; watch != nil {
			if c.uptime() < watch.deadline {
				return
			}
			c.finishLogAggregationIfDone(c.logDeadlines[0])
		}
	}
}

// LogStatus corrects the stored status of an ended application whose watch a restart has cut short.
func (c *Core) LogStatus(report *yarn.AppReport, now time.Time) yarn.LogStatus {
	if report.LogStatus == yarn.LogsRunning && c.logAggregations[report.ID] == nil && now.Sub(report.Finished) > c.settings.LogPatience {
		return yarn.LogsTimedOut
	}
	return report.LogStatus
}
