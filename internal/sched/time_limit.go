package sched

import (
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A container is due to end at its application's deadline, or once its time limit has passed since its grant, whichever
// is earlier. The caller kills it then. The engine only plans by those times, and keeps no record of containers that
// have neither.

// amExitTime is how long an AM is expected to outlast its last container.
const amExitTime = 10 * time.Second

// A lease is containers of one application that are due to end together.
type lease struct {
	app        *App
	am         bool
	limitEnd   time.Time // by the time limit alone; zero if there is none
	containers []*Container
	slot       int // in holdTable.leases

	// As of the last update.
	due       time.Time // zero if it is not known
	estimated bool      // due is only expected, and nothing enforces it
}

// timing is an application's limits on time.
type timing struct {
	deadline  time.Time
	timeLimit time.Duration // of each container but the AM
	timedSlot int           // in holdTable.timedApps
	lastLease *lease        // of its tasks
	lastEnd   time.Time     // the latest limitEnd of its tasks

	// The hold on whose resources its AM was backfilled with no deadline early enough, and the start that was expected then.
	// The AM is preempted if it is still in the way at the start.
	guestOf    *hold
	guestUntil time.Time
}

// SetDeadline says when the application will be killed, or with the zero time that it will not. The caller lists the
// containers that it has.
func (s *Scheduler) SetDeadline(app *App, deadline time.Time, containers []*Container) {
	if deadline.Equal(app.deadline) {
		return
	}
	app.deadline = deadline
	if !app.timed {
		s.holds.addTimed(app)
		for _, c := range containers {
			s.holds.attach(c)
			s.holds.leaseCharged(c, c.Size)
			s.nodes.reindex(c.Node)
		}
	}
	s.gangs.reconsider(app.gang)
	s.holds.timesChanged(app)
}

// LatestDeadline is how far the application's deadline may be put off without delaying a start that was expected when it
// was backfilled. It is zero if no such start counts on it.
func (s *Scheduler) LatestDeadline(app *App) time.Time {
	var start time.Time
	for _, h := range s.holds.list {
		if h.countsOnDeadline(app) {
			start = yarn.Earliest(start, h.start)
		}
	}
	if start.IsZero() {
		return time.Time{}
	}
	return yarn.Latest(start, app.deadline)
}

// forgetAMEnd drops what says when the AM is due to end.
func (t *timing) forgetAMEnd() {
	t.guestOf = nil
	t.lastEnd = time.Time{}
}

// endsBy reports whether a container that is granted now is due to end by a time.
func (t *timing) endsBy(now, by time.Time, am bool) bool {
	if by.IsZero() {
		return false
	}
	return t.timeLimit > 0 && !am && !now.Add(t.timeLimit).After(by) || t.diesBy(by)
}

func (t *timing) diesBy(by time.Time) bool { return !t.deadline.IsZero() && !t.deadline.After(by) }

// update works out when the lease is due. An AM has no time limit of its own, but is expected to end soon after its tasks.
// That counts only with mayEstimate.
func (l *lease) update(now time.Time, mayEstimate bool) {
	app := l.app
	l.due = yarn.Earliest(app.deadline, l.limitEnd)
	l.estimated = false
	switch {
	case !l.am:
	case app.guestOf != nil && !app.guestOf.ended:
		l.due = yarn.Earliest(l.due, app.guestUntil)
	case mayEstimate && !app.lastEnd.IsZero() && app.gang == nil && app.Total().PendingContainers == 0:
		expected := app.lastEnd.Add(amExitTime)
		if expected.After(now) && (l.due.IsZero() || expected.Before(l.due)) {
			l.due = expected
			l.estimated = true
		}
	}
}

func (l *lease) endsBy(t time.Time) bool { return !l.due.IsZero() && !l.due.After(t) }

func (t *holdTable) addTimed(app *App) {
	app.timed = true
	app.timedSlot = len(t.timedApps)
	t.timedApps = append(t.timedApps, app)
}

func (t *holdTable) removeTimed(app *App) {
	last := len(t.timedApps) - 1
	t.timedApps[app.timedSlot] = t.timedApps[last]
	t.timedApps[last].timedSlot = app.timedSlot
	t.timedApps = slices.Delete(t.timedApps, last, last+1)
	for _, h := range t.list {
		delete(h.firstShortGrant, app)
	}
}

// timesChanged has the holds planned again, if they may count on the end of the application's containers.
func (t *holdTable) timesChanged(app *App) {
	if len(t.list) > 0 {
		if app.Total().Containers > 0 {
			t.changes++
		}
		t.triggers.changed = true
	}
}

// attach puts a container of a timed application in a lease. Its size is charged afterwards.
func (t *holdTable) attach(c *Container) {
	app := c.App
	var limitEnd time.Time
	if app.timeLimit > 0 && !c.AM {
		limitEnd = time.Unix(0, c.Granted).UTC().Add(app.timeLimit)
		app.lastEnd = yarn.Latest(app.lastEnd, limitEnd)
	}
	l := app.lastLease
	if c.AM || l == nil || !l.limitEnd.Equal(limitEnd) {
		l = &lease{app: app, am: c.AM, limitEnd: limitEnd, slot: len(t.leases)}
		l.update(t.now, false)
		t.leases = append(t.leases, l)
		for _, h := range t.list {
			if l.endsBy(h.horizon) {
				h.short[l] = true
			}
		}
		if !c.AM {
			app.lastLease = l
		}
	}
	c.lease = l
	c.leaseSlot = int32(len(l.containers))
	l.containers = append(l.containers, c)
}

// detach undoes attach, once the container's size has been taken off.
func (t *holdTable) detach(c *Container) {
	l := c.lease
	c.lease = nil
	last := len(l.containers) - 1
	l.containers[c.leaseSlot] = l.containers[last]
	l.containers[last].leaseSlot = c.leaseSlot
	l.containers = slices.Delete(l.containers, last, last+1)
	if last > 0 {
		return
	}
	if l.app.lastLease == l {
		l.app.lastLease = nil
	}
	last = len(t.leases) - 1
	t.leases[l.slot] = t.leases[last]
	t.leases[last].slot = l.slot
	t.leases = slices.Delete(t.leases, last, last+1)
	for _, h := range t.list {
		delete(h.short, l)
	}
}

// leaseCharged follows a change of amount in what a container with a lease holds. The caller must reindex its node.
func (t *holdTable) leaseCharged(c *Container, amount yarn.Resource) {
	if !c.AM {
		t.leasedTaskMemory += amount[yarn.Memory]
	}
	for _, h := range t.list {
		if h.short[c.lease] {
			h.addShort(c, amount)
		}
	}
}
