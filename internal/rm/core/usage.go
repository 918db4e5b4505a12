package core

import (
	"time"

	"heddle/internal/yarn"
)

// An application's record says what it had used up to some moment. After a restart, each container that still runs is
// counted from that moment on, so only the containers that have ended since are counted short, and none twice.
// Hadoop: RMAppAttemptMetrics.getAggregateAppResourceUsage.

// usageSavesPerTick bounds the writes that only bring usage up to date, however many applications there are.
const usageSavesPerTick = 200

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
	return a.Usage.plus(a.allocated, now.Sub(a.UsageUntil))
}

func (u ResourceTime) plus(size yarn.Resource, held time.Duration) ResourceTime {
	seconds := max(held.Seconds(), 0)
	return ResourceTime{
		MemorySeconds: u.MemorySeconds + float64(size[yarn.Memory])*seconds,
		VCoreSeconds:  u.VCoreSeconds + float64(size[yarn.VCores])*seconds,
	}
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

// countOutage adds what a recovered container has held since the stored usage. Nodes do not say when a container
// exited, so one that has exited adds nothing.
func (a *app) countOutage(recovered *yarn.NodeContainer) {
	if recovered.State == yarn.ContainerComplete {
		return
	}
	since := a.usageGapStart
	if recovered.Created.After(since) {
		since = recovered.Created
	}
	a.Usage = a.Usage.plus(recovered.Size, a.core.now.Sub(since))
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
	for saved := 0; saved < usageSavesPerTick && len(c.usageSaves) > 0 && c.usageSaves[0].due <= c.uptime(); {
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
