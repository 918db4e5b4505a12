package core

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"heddle/internal/yarn"
)

// Backfill relies on two limits, which the core enforces and the scheduler is told of: an application's lifetime, and the
// time limit that its tag gives to each task.

// watchLifetime makes checkDeadlines run when the lifetime ends, and tells the scheduler. Hadoop: RMAppLifetimeMonitor.
func (a *app) watchLifetime() {
	if !a.Expires.IsZero() {
		a.core.deadlines.add(a.Expires, a.ID)
		a.core.sched.SetDeadline(a.schedApp, a.Expires, schedContainers(slices.Values(a.containers.sorted())))
	}
}

// checkExtension refuses a longer lifetime that would delay the start which backfill has promised to another application.
func (a *app) checkExtension(to time.Time) error {
	latest := a.core.sched.LatestDeadline(a.schedApp)
	if latest.IsZero() || a.Expires.IsZero() || !to.After(latest) {
		return nil
	}
	return yarn.ErrRefused.Errorf("%v was backfilled into resources that are promised to another application, "+
		"so its lifetime cannot end after %s", a.ID, latest.UTC().Format(time.RFC3339))
}

// timedTasks are an application's tasks that have a time limit.
type timedTasks struct {
	byGrant []*container // oldest first, and some that have ended
	wake    time.Time    // of the earliest deadline that has been added for them, and is still to come
}

func (ct *container) timeLimitEnds() time.Time {
	return time.Unix(0, ct.Granted).Add(ct.app.tags.TimeLimit)
}

// nearsTimeLimit reports whether a task has run so long that its AM may have timed it out. The tag is rounded to whole seconds.
func (ct *container) nearsTimeLimit() bool {
	return ct.app.tags.TimeLimit > 0 && !ct.AM && ct.timeLimitEnds().Sub(ct.app.core.now) <= yarn.TimeLimitSlack+time.Second
}

// watchTimeLimit follows the grant or the recovery of a task.
func (a *app) watchTimeLimit(ct *container) {
	t := &a.timed
	if len(t.byGrant) == cap(t.byGrant) { // before it grows
		t.byGrant = slices.DeleteFunc(t.byGrant, (*container).ended)
		t.byGrant = slices.Grow(t.byGrant, len(t.byGrant))
	}
	at := sort.Search(len(t.byGrant), func(i int) bool { return t.byGrant[i].Granted > ct.Granted })
	t.byGrant = slices.Insert(t.byGrant, at, ct)
	a.wakeForTimeLimit(ct)
}

func (a *app) wakeForTimeLimit(ct *container) {
	if ends := ct.timeLimitEnds(); a.timed.wake.IsZero() || ends.Before(a.timed.wake) {
		a.timed.wake = ends
		a.core.deadlines.add(ends, a.ID)
	}
}

// killOverdueTasks kills the tasks whose time limits have passed.
func (a *app) killOverdueTasks() {
	t := &a.timed
	now := a.core.now
	if t.wake.IsZero() || t.wake.After(now) {
		return
	}
	t.wake = time.Time{}
	for ; len(t.byGrant) > 0; t.byGrant = t.byGrant[1:] {
		switch ct := t.byGrant[0]; {
		case ct.ended():
		case ct.timeLimitEnds().After(now):
			a.wakeForTimeLimit(ct)
			return
		default:
			ct.end(containerKill, yarn.ExitTimeLimit, fmt.Sprintf(
				"Container killed by ResourceManager at its time limit of %v, which the tag %s sets.", a.tags.TimeLimit, yarn.TimeLimitTag))
		}
	}
}
