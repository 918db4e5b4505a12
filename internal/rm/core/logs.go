package core

import (
	"time"

	"heddle/internal/yarn"
)

// A logWatch follows the aggregation of an ended application's logs, to record how it went. It waits only for the
// nodes that ran something; Hadoop also waits, in vain, for those where a container was granted and never started.
type logWatch struct {
	ended  *EndedApp
	nodes  map[yarn.NodeID]bool // yet to report
	failed bool
	until  time.Duration // of Core.uptime
}

// logStatus is an application's status until its watch has ended.
func (a *app) logStatus() yarn.LogStatus {
	switch {
	case !a.core.settings.AggregateLogs:
		return yarn.LogsDisabled
	case a.shown.Ended() && len(a.ran) > 0:
		return yarn.LogsRunning
	}
	return yarn.LogsNotStarted
}

func (a *app) watchLogs() {
	c := a.core
	if a.logStatus() != yarn.LogsRunning {
		return
	}
	watch := &logWatch{ended: a.ended(), nodes: map[yarn.NodeID]bool{}, failed: a.logsLost, until: c.uptime() + c.settings.LogPatience}
	for serial := range a.ran.all() {
		if n := c.nodes.bySerial[serial]; n != nil {
			watch.nodes[n.id] = true
		} else {
			watch.failed = true // its logs went with it
		}
	}
	c.logWatches[a.ID] = watch
	c.logDeadlines = append(c.logDeadlines, a.ID)
	c.reviewLogs(a.ID)
}

func (n *node) hearLogs(reports []yarn.LogReport) {
	for _, r := range reports {
		watch := n.core.logWatches[r.App]
		if watch == nil || !watch.nodes[n.id] || r.Status != yarn.LogsSucceeded && r.Status != yarn.LogsFailed {
			continue
		}
		if delete(watch.nodes, n.id); r.Status == yarn.LogsFailed {
			watch.failed = true
			n.core.note("log aggregation failed", r.App, n.id.String()+": "+r.Diagnostics)
		}
		n.core.reviewLogs(r.App)
	}
}

// reviewLogs records the outcome, if there is one yet.
func (c *Core) reviewLogs(id yarn.AppID) {
	watch := c.logWatches[id]
	switch report := &watch.ended.Report; {
	case len(watch.nodes) > 0 && c.uptime() < watch.until:
		return
	case watch.failed:
		report.LogStatus = yarn.LogsFailed
	case len(watch.nodes) > 0:
		report.LogStatus = yarn.LogsTimedOut
	default:
		report.LogStatus = yarn.LogsSucceeded
	}
	delete(c.logWatches, id)
	c.write(Write{Ended: watch.ended})
}

// expireLogWatches relies on all being equally patient, so that the oldest ends first.
func (c *Core) expireLogWatches() {
	for ; len(c.logDeadlines) > 0; c.logDeadlines = c.logDeadlines[1:] {
		if watch := c.logWatches[c.logDeadlines[0]]; watch != nil {
			if c.uptime() < watch.until {
				return
			}
			c.reviewLogs(c.logDeadlines[0])
		}
	}
}

// LogStatus corrects the stored status of an ended application whose watch a restart has cut short.
func (c *Core) LogStatus(report *yarn.AppReport, now time.Time) yarn.LogStatus {
	if report.LogStatus == yarn.LogsRunning && c.logWatches[report.ID] == nil && now.Sub(report.Finished) > c.settings.LogPatience {
		return yarn.LogsTimedOut
	}
	return report.LogStatus
}
