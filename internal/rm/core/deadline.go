package core

import (
	"container/heap"
	"fmt"
	"time"

	"heddle/internal/yarn"
)

// A deadline asks for an application to be looked at. It is never withdrawn, and means nothing if its cause has gone.
type deadline struct {
	at  time.Time
	app yarn.AppID
}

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

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// uptime is how long the core has been running, less its pauses. It times whatever waits for a node or an AM,
// since neither can be heard while the process is frozen. Lifetimes and operators' time limits go by the date.
func (c *Core) uptime() time.Duration { return c.now.Sub(c.uptimeZero) }

// timeAt is when uptime will reach d, unless there is a pause first.
func (c *Core) timeAt(d time.Duration) time.Time { return c.uptimeZero.Add(d) }

// discountPause takes a tick that is well overdue for a pause. A caller may skip ticks only while there is no work.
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
	}
	uptime := c.uptime()
	if !c.recovery.waitOver && uptime >= c.settings.SchedulingWait {
		c.endSchedulingWait()
	}
	for ct := c.acquired.head; ct != nil && ct.launchDeadline <= uptime; ct = c.acquired.head {
		ct.end(containerExpire, yarn.ExitAborted, "Container expired since it was unused")
	}
	for len(c.deadlines) > 0 && !c.deadlines[0].at.After(c.now) {
		if a := c.apps[heap.Pop(&c.deadlines).(deadline).app]; a != nil {
			a.checkDeadlines()
		}
	}
	if tickDue {
		c.tick()
	}
}

func (a *app) checkDeadlines() {
	switch now := a.core.now; {
	case a.live() && !a.Expires.IsZero() && !a.Expires.After(now):
		a.endWith(yarn.AppKilled, yarn.StatusKilled, fmt.Sprintf("Application is killed by ResourceManager as it has exceeded the lifetime period, at %s.",
			a.Expires.UTC().Format(time.RFC3339)))
	case a.state == appFinishing && a.core.uptime() >= a.amExitDeadline:
		a.attempt.amLost(amFailure{})
	case a.state == appFinishing: // a pause has put it off
		a.core.deadlines.add(a.core.timeAt(a.amExitDeadline), a.ID)
	}
}

func (c *Core) tick() {
	c.sampleWaits()
	c.expireLogAggregations()
	c.checkWatchedNodes()
	c.saveDueUsage()
	c.sched.Policy().Tick(c.now)
	c.lastTick = c.now
	if len(c.deadlines) > 2*len(c.apps)+1024 { // most are of applications that have ended
		kept := c.deadlines[:0]
		for _, d := range c.deadlines {
			if c.apps[d.app] != nil {
				kept = append(kept, d)
			}
		}
		c.deadlines = kept
		heap.Init(&c.deadlines)
	}
}

func (c *Core) nextDeadline() time.Time {
	next := c.lastTick.Add(tickInterval)
	if !c.recovery.waitOver {
		next = earliest(next, c.timeAt(c.settings.SchedulingWait))
	}
	if ct := c.acquired.head; ct != nil {
		next = earliest(next, c.timeAt(ct.launchDeadline))
	}
	if len(c.nodesWithRemovals) > 0 {
		next = earliest(next, c.removalsDue)
	}
	if len(c.deadlines) > 0 {
		next = earliest(next, c.deadlines[0].at)
	}
	return next
}
