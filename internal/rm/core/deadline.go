package core

import (
	"container/heap"
	"fmt"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A deadline is a time at which app.checkDeadlines must run. It is never withdrawn, and does nothing if its cause has
// gone.
type deadline struct {
	at  time.Time
	app yarn.AppID
}

// deadlines is a heap, earliest first.
type deadlines []deadline

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].at.Before(d[j].at) }
func (d deadlines) Swap(i, j int)      { d[i], d[j] = d[j], d[i] }
func (d *deadlines) Push(x any)        { *d = append(*d, x.(deadline)) }

func (d *deadlines) Pop() any {
	last := (*d)[len(*d)-1]
	*d = (*d)[:len(*d)-1]
	return last
}

func (d *deadlines) add(at time.Time, app yarn.AppID) { heap.Push(d, deadline{at, app}) }

// uptime is how long the core has been running, less the times when the process was paused. Every timeout that waits
// for a node or an AM is measured in it, since neither can be heard during a pause. Lifetimes and operators' timeouts
// go by the wall clock.
func (c *Core) uptime() time.Duration { return c.now.Sub(c.uptimeZero) }

// timeAt is when uptime will reach d, unless there is a pause first.
func (c *Core) timeAt(d time.Duration) time.Time { return c.uptimeZero.Add(d) }

// discountPause takes a tick that is well overdue as a sign that the process was paused, and leaves that time out of
// uptime. A caller may skip ticks only while there is no work.
func (c *Core) discountPause() {
	overdue := c.now.Sub(c.lastTick) - tickInterval
	if overdue > tickInterval && len(c.apps)+len(c.logAggregations) > 0 {
		c.uptimeZero = c.uptimeZero.Add(overdue)
	}
}

// handleDeadlines acts on every deadline that has passed.
func (c *Core) handleDeadlines() {
	tickDue := c.now.Sub(c.lastTick) >= tickInterval
	if tickDue {
		c.discountPause()
		c.closeHours()
	}
	uptime := c.uptime()
	if !c.recovery.waitOver && uptime >= c.settings.SchedulingWait {
		c.endSchedulingWait()
	}
	for ct := c.acquired.head; ct != nil && ct.launchDeadline <= uptime; ct = c.acquired.head {
		ct.end(containerExpire, yarn.ExitAborted, "Container expired since it was unused")
	}
	for len(c.deadlines) > 0 && !c.deadlines[0].at.After(c.now) {
		due := heap.Pop(&c.deadlines).(deadline)
		if a := c.apps[due.app]; a != nil {
			a.checkDeadlines()
		}
	}
	if tickDue {
		c.tick()
	}
}

// checkDeadlines kills an application whose lifetime has ended, tasks that are past their time limit, and an AM that has
// unregistered and not exited in time.
func (a *app) checkDeadlines() {
	a.killOverdueTasks()
	if a.gang.replaceBy > 0 {
		a.queueGangReview()
	}
	expired := !a.Expires.IsZero() && !a.Expires.After(a.core.now)
	switch {
	case a.live() && expired:
		a.endWith(yarn.AppKilled, yarn.StatusKilled, fmt.Sprintf(
			"Application is killed by ResourceManager as it has exceeded the lifetime period, at %s.",
			a.Expires.UTC().Format(time.RFC3339)))
	case expired && !a.amGone(): // its AM has unregistered, and backfill counts on its resources all the same
		a.attempt.amLost(amFailure{})
		a.removeFromScheduler()
	case a.state == appFinishing && a.core.uptime() >= a.amExitDeadline:
		a.attempt.amLost(amFailure{})
	case a.state == appFinishing: // a pause has moved the deadline
		a.core.deadlines.add(a.core.timeAt(a.amExitDeadline), a.ID)
	}
}

// tick does the periodic work.
func (c *Core) tick() {
	c.sampleWaits()
	c.expireLogAggregations()
	c.checkWatchedNodes()
	c.saveDueUsage()
	if c.uptime() >= lateNodeWait {
		c.recovery.endedApps = nil
	}
	c.sched.Policy().Tick(c.now)
	c.lastTick = c.now
	c.dropEndedDeadlines()
	if c.fastForward != nil {
		c.fastForward.noteTick()
	}
}

// dropEndedDeadlines rebuilds the heap once most of its deadlines are of applications that have ended.
func (c *Core) dropEndedDeadlines() {
	if len(c.deadlines) > 2*len(c.apps)+1024 {
		c.deadlines = slices.DeleteFunc(c.deadlines, func(d deadline) bool { return c.apps[d.app] == nil })
		heap.Init(&c.deadlines)
	}
}

// nextDeadline is when handleDeadlines or flushRemovals next has work.
func (c *Core) nextDeadline() (next time.Time) {
	if c.fastForward == nil {
		next = c.lastTick.Add(tickInterval)
	}
	if !c.recovery.waitOver {
		next = yarn.Earliest(next, c.timeAt(c.settings.SchedulingWait))
	}
	if ct := c.acquired.head; ct != nil {
		next = yarn.Earliest(next, c.timeAt(ct.launchDeadline))
	}
	if len(c.nodesWithRemovals) > 0 {
		next = yarn.Earliest(next, c.removalsDue)
	}
	if len(c.deadlines) > 0 {
		next = yarn.Earliest(next, c.deadlines[0].at)
	}
	return next
}
