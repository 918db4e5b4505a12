package core

import (
	"time"

	"heddle/internal/yarn"
)

// An application's record says what it had used up to some moment. After a restart, each container that a node reports
// is counted from that moment on, so none is counted twice.
// Hadoop: RMAppAttemptMetrics.getAggregateAppResourceUsage.

// A tick makes at most usageSavesPerTick writes that only bring usage up to date. It makes more only if the applications
// would otherwise not all be written within usageSaveTicks, which bounds what a crash loses.
const (
	usageSavesPerTick = 200
	usageSaveTicks    = 50
)

// lateNodeWait is for how long after a restart a node's report still counts toward an application that has ended since.
const lateNodeWait = 10 * time.Minute

// SaveUsage writes the usage of every application up to now. It is the last input before a clean stop.
type SaveUsage struct{}

// A usageSave is an application whose stored usage is behind.
type usageSave struct {
	app yarn.AppID
	due time.Duration // in Core.uptime
}

// setAllocated changes what the application's containers hold, having brought Usage up to now.
func (a *app) setAllocated(allocated yarn.Resource) {
	a.Usage = a.usage(a.core.now)
	a.UsageUntil = a.core.now
	a.allocated = allocated
	if !a.usageQueued {
		a.queueUsageSave()
	}
}

func (a *app) usage(now time.Time) ResourceTime {
	if a.allocated.IsZero() || now.Equal(a.UsageUntil) {
		return a.Usage
	}
	return a.Usage.add(a.core.resourceTime(&a.allocated, max(now.Sub(a.UsageUntil).Seconds(), 0)))
}

// usageUntil is the moment up to which a record that is written now counts.
func (a *app) usageUntil() time.Time {
	if a.allocated.IsZero() {
		return a.UsageUntil
	}
	return a.core.now
}

// uncountedSince is the moment from which a stored application's containers are missing from its usage.
func (r *AppRecord) uncountedSince(restart time.Time) time.Time {
	switch {
	case !r.UsageUntil.IsZero():
		return r.UsageUntil
	case r.Usage == ResourceTime{}:
		return r.Submitted
	}
	return restart // the record does not say, and any earlier moment might be counted twice
}

// outageStart is the moment from which a container from before the restart is missing from the usage.
func (a *app) outageStart(created time.Time) time.Time {
	if created.After(a.usageGapStart) {
		return created
	}
	return a.usageGapStart
}

// countOutage adds what a container from before the restart has held since the stored usage. One that has exited adds
// nothing unless its node says when.
func (a *app) countOutage(recovered *yarn.NodeContainer) {
	since := a.outageStart(recovered.Created)
	until := a.core.now
	if recovered.State == yarn.ContainerComplete && recovered.Finished.Before(until) {
		until = recovered.Finished
	}
	if !until.After(since) {
		return
	}
	held := a.core.resourceTime(&recovered.Size, until.Sub(since).Seconds())
	a.setAllocated(a.allocated) // so that the next record says that it counts up to now
	a.Usage = a.Usage.add(held)
	a.usageCharged = a.usageCharged.add(held)
	a.chargeSpread(since, until, Figures{Allocated: held})
	if a.schedApp != nil {
		a.core.sched.CountOutage(a.schedApp, recovered.Size, until.Sub(since), a.core.now)
	}
}

func (a *app) isRecovered() bool { return !a.usageGapStart.IsZero() }

// awaitLateNodes keeps an ended application for countOutageAfterEnd.
func (a *app) awaitLateNodes() {
	if ended := a.core.recovery.endedApps; ended != nil && a.isRecovered() {
		ended[a.ID] = a
	}
}

// countOutageAfterEnd counts a container whose node has come back only after the application has ended, and writes the end again.
func (a *app) countOutageAfterEnd(recovered *yarn.NodeContainer) {
	if !a.isRecovered() || a.live() {
		return
	}
	before := a.Usage
	a.countOutage(recovered)
	if a.Usage == before {
		return
	}
	ended := a.endedRecord()
	if aggregation := a.logAggregation; aggregation != nil { // which writes the same record, so neither may undo the other
		ended.Report.LogStatus = aggregation.ended.Report.LogStatus
		aggregation.ended = ended
	}
	a.write(Write{Ended: ended})
}

func (a *app) queueUsageSave() {
	c := a.core
	a.usageQueued = true
	if c.settings.UsageInterval > 0 {
		c.usageSaves = append(c.usageSaves, usageSave{a.ID, c.uptime() + c.settings.UsageInterval})
	}
}

// saveDueUsage goes through the applications round-robin, so with many of them each is saved less often.
func (c *Core) saveDueUsage() {
	most := max(usageSavesPerTick, len(c.usageSaves)/usageSaveTicks)
	for saved := 0; saved < most && len(c.usageSaves) > 0 && c.usageSaves[0].due <= c.uptime(); {
		a := c.apps[c.usageSaves[0].app]
		c.usageSaves = c.usageSaves[1:]
		if a == nil {
			continue
		}
		a.saveUsage()
		saved++
		a.usageQueued = false
		if !a.allocated.IsZero() {
			a.queueUsageSave()
		}
	}
}

func (SaveUsage) apply(c *Core, _ Ticket) {
	for _, queued := range c.usageSaves {
		if a := c.apps[queued.app]; a != nil {
			a.saveUsage()
		}
	}
}

func (a *app) saveUsage() {
	switch {
	case a.live():
		a.save()
	case a.outcome.state == yarn.AppFinished && a.schedApp != nil: // its AM has unregistered, and has yet to exit
		a.write(Write{Ended: a.endedRecord()})
	}
}
