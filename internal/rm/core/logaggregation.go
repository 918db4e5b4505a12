package core

import (
	"time"

	"heddle/internal/yarn"
)

// keptLogAggregations bounds the ended applications that are kept in memory because a node's uploads are failing.
const keptLogAggregations = 1000

// nodeLogStatuses has the last LogAggregationStatus of each node for one application. A node is known by its web address, since
// after a restart it may have another ID and still upload the logs of its last run.
type nodeLogStatuses struct {
	byNode map[string]yarn.LogStatus // nil until it has an entry
	lost   bool                      // a node has gone with logs, and has no entry
}

func (s *nodeLogStatuses) set(n *node, status yarn.LogStatus) {
	if s.byNode == nil {
		s.byNode = map[string]yarn.LogStatus{}
	}
	s.byNode[n.http] = status
}

func isUnfinished(status yarn.LogStatus) bool {
	return status == yarn.LogsRunning || status == yarn.LogsRunningWithFailure
}

// summary reports whether any node is still at work, whether any is trying again, and whether any has failed for good.
func (s *nodeLogStatuses) summary() (unfinished, retrying, failed bool) {
	failed = s.lost
	for _, status := range s.byNode {
		unfinished = unfinished || isUnfinished(status)
		retrying = retrying || status == yarn.LogsRunningWithFailure
		failed = failed || status == yarn.LogsFailed
	}
	return unfinished, retrying, failed
}

// A logAggregation follows the aggregation of an ended application's logs, to record how it went. It waits only for the
// nodes that ran a container; Hadoop also waits, in vain, for those where one was granted and never launched. Unlike Hadoop's,
// FAILED and TIME_OUT can still become SUCCEEDED. Hadoop: RMAppLogAggregation.
type logAggregation struct {
	ended    *EndedApp
	nodes    nodeLogStatuses
	deadline time.Duration // in Core.uptime
}

type logDeadline struct {
	app yarn.AppID
	at  time.Duration
}

// logStatus is an application's LogAggregationStatus while the core holds it.
func (a *app) logStatus() yarn.LogStatus {
	if !a.core.settings.AggregateLogs {
		return yarn.LogsDisabled
	}
	_, retrying, failed := a.logStatuses.summary()
	switch {
	case retrying || failed:
		return yarn.LogsRunningWithFailure
	case len(a.logStatuses.byNode) > 0, a.reportedState.Ended() && len(a.nodesWithLogs) > 0:
		return yarn.LogsRunning
	}
	return yarn.LogsNotStarted
}

// noteLogs records that the container's node has logs of the application.
func (ct *container) noteLogs() {
	a := ct.app
	if !a.core.settings.AggregateLogs {
		return
	}
	a.nodesWithLogs.add(ct.node.serial)
	if a.logStatuses.byNode[ct.node.http] == yarn.LogsSucceeded { // that was about the logs of the node's last run
		a.logStatuses.set(ct.node, yarn.LogsRunning)
	}
}

// noteLostLogs marks as failed the logs that a node which leaves has not uploaded. It may return, and upload them.
func (n *node) noteLostLogs() {
	if !n.core.settings.AggregateLogs {
		return
	}
	for _, a := range n.core.apps {
		statuses := &a.logStatuses
		if !a.nodesWithLogs.has(n.serial) {
			continue
		}
		uploaded := statuses.byNode[n.http] == yarn.LogsSucceeded
		switch {
		case len(statuses.byNode) >= keptNodes:
			delete(statuses.byNode, n.http)
			statuses.lost = statuses.lost || !uploaded
		case !uploaded:
			statuses.set(n, yarn.LogsFailed)
		}
	}
}

func (a *app) trackLogAggregation() {
	c := a.core
	if status := a.logStatus(); !isUnfinished(status) {
		return
	}
	aggregation := &logAggregation{ended: a.endedRecord(), nodes: a.logStatuses}
	a.logAggregation = aggregation
	for serial := range a.nodesWithLogs.all() {
		n := c.nodes.bySerial[serial]
		if n == nil {
			continue
		}
		if status := aggregation.nodes.byNode[n.http]; status == 0 || status == yarn.LogsFailed {
			aggregation.nodes.set(n, yarn.LogsRunning)
		}
	}
	c.extendLogDeadline(aggregation)
	c.updateLogAggregation(aggregation)
}

func (c *Core) extendLogDeadline(aggregation *logAggregation) {
	aggregation.deadline = c.uptime() + c.settings.LogAggregationTimeout
	c.logDeadlines = append(c.logDeadlines, logDeadline{aggregation.ended.Report.ID, aggregation.deadline})
}

func (n *node) handleLogReports(reports []yarn.LogReport) {
	c := n.core
	for _, r := range reports {
		isStage := isUnfinished(r.Status) || r.Status == yarn.LogsSucceeded || r.Status == yarn.LogsFailed
		if !isStage || !c.settings.AggregateLogs {
			continue
		}
		aggregation := c.logAggregations[r.App]
		if aggregation == nil {
			aggregation = c.failedLogAggregations[r.App]
		}
		switch a := c.apps[r.App]; {
		case a != nil:
			n.noteLogReport(&a.logStatuses, r)
		case aggregation != nil:
			n.noteLogReport(&aggregation.nodes, r)
			if r.Status == yarn.LogsRunningWithFailure && len(c.logAggregations) <= keptLogAggregations { // the node is trying again
				c.extendLogDeadline(aggregation)
			}
			c.updateLogAggregation(aggregation)
		}
	}
}

func (n *node) noteLogReport(statuses *nodeLogStatuses, r yarn.LogReport) {
	failed := r.Status == yarn.LogsFailed || r.Status == yarn.LogsRunningWithFailure
	if failed && statuses.byNode[n.http] != r.Status {
		n.core.logEvent("log aggregation failed", r.App, n.id.String()+": "+r.Diagnostics)
	}
	statuses.set(n, r.Status)
}

func (l *logAggregation) status(now time.Duration) yarn.LogStatus {
	unfinished, retrying, failed := l.nodes.summary()
	waiting := unfinished && now < l.deadline
	switch {
	case waiting && (retrying || failed):
		return yarn.LogsRunningWithFailure
	case waiting:
		return yarn.LogsRunning
	case failed:
		return yarn.LogsFailed
	case unfinished:
		return yarn.LogsTimedOut
	}
	return yarn.LogsSucceeded
}

// updateLogAggregation stores the status if it has changed, and puts the aggregation in the table for that status.
func (c *Core) updateLogAggregation(aggregation *logAggregation) {
	id := aggregation.ended.Report.ID
	status := aggregation.status(c.uptime())
	switch {
	case isUnfinished(status):
		c.logAggregations[id] = aggregation
		delete(c.failedLogAggregations, id)
	case status == yarn.LogsSucceeded:
		delete(c.logAggregations, id)
		delete(c.failedLogAggregations, id)
	case c.failedLogAggregations[id] == nil:
		delete(c.logAggregations, id)
		c.keepFailedLogAggregation(aggregation)
	}
	if status != aggregation.ended.Report.LogStatus {
		ended := *aggregation.ended // an earlier write may still be reading it
		ended.Report.LogStatus = status
		aggregation.ended = &ended
		c.write(Write{Ended: &ended})
	}
}

func (c *Core) keepFailedLogAggregation(aggregation *logAggregation) {
	if len(c.failedLogOrder) >= keptLogAggregations {
		delete(c.failedLogAggregations, c.failedLogOrder[0])
		c.failedLogOrder = c.failedLogOrder[1:]
	}
	c.failedLogAggregations[aggregation.ended.Report.ID] = aggregation
	c.failedLogOrder = append(c.failedLogOrder, aggregation.ended.Report.ID)
}

// expireLogAggregations relies on all having the same timeout, so that the oldest deadline comes first.
func (c *Core) expireLogAggregations() {
	for ; len(c.logDeadlines) > 0; c.logDeadlines = c.logDeadlines[1:] {
		deadline := c.logDeadlines[0]
		if aggregation := c.logAggregations[deadline.app]; aggregation != nil && aggregation.deadline == deadline.at {
			if c.uptime() < deadline.at {
				return
			}
			c.updateLogAggregation(aggregation)
		}
	}
}

// LogStatus corrects the stored status of an ended application whose aggregation was still running at a restart.
func (c *Core) LogStatus(report *yarn.AppReport, now time.Time) yarn.LogStatus {
	timedOut := now.Sub(report.Finished) > c.settings.LogAggregationTimeout
	if isUnfinished(report.LogStatus) && c.logAggregations[report.ID] == nil && timedOut {
		return yarn.LogsTimedOut
	}
	return report.LogStatus
}
