package core

import (
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The view_*.go files answer readers between two turns. They change no decision, and return copies. They show an
// application's acceptance or end only once that is durable. A read whose length grows with the cluster takes a
// sched.ReadLock, and yields it as it goes.

// Redact removes from a report what only those with the right to view the application may see.
// Hadoop: RMAppImpl.createAndGetApplicationReport.
func Redact(r yarn.AppReport) yarn.AppReport {
	unknown := yarn.Size(-1, -1)
	r.Diagnostics = yarn.NotAvailable
	r.Host = yarn.NotAvailable
	r.TrackingURL = yarn.NotAvailable
	r.OriginalTrackingURL = yarn.NotAvailable
	r.RPCPort = -1
	r.Progress = 0
	r.Attempt = yarn.AttemptID{App: r.ID, Number: -1}
	r.Usage = yarn.Usage{Containers: -1, ReservedContainers: -1, Used: unknown, Reserved: unknown}
	return r
}

// An AppView is an application's report as one user may see it.
type AppView struct {
	yarn.AppReport
	Visible bool // else the report is redacted
	// NeedsToken means that the viewer is about to start the unmanaged AM, so the report should carry the AMRMToken.
	NeedsToken bool
}

// App describes an application that the core still holds.
func (c *Core) App(id yarn.AppID, viewer acl.User, now time.Time) (AppView, bool) {
	a := c.apps[id]
	if a == nil {
		return AppView{}, false
	}
	if !a.visibleTo(viewer) {
		return AppView{AppReport: Redact(a.report(now))}, true
	}
	needsToken := a.submission.Unmanaged && viewer.Name == a.User && a.attempt != nil && a.attempt.State == yarn.AttemptLaunched
	return AppView{AppReport: a.report(now), Visible: true, NeedsToken: needsToken}, true
}

// AppIDs lists, newest first, the applications that the core holds and that the filter selects.
func (c *Core) AppIDs(filter *yarn.AppFilter, lock sched.ReadLock) (ids []yarn.AppID) {
	for a := range c.appsWithTags(filter.Tags) {
		report := a.basicReport()
		if filter.Selects(&report) {
			ids = sched.Append(lock, ids, a.ID)
		}
		lock.Yield()
	}
	lock.Without(func() {
		slices.SortFunc(ids, func(a, b yarn.AppID) int { return b.Compare(a) })
		ids = slices.Compact(ids) // one may have been found under several tags
	})
	return ids
}

// HasApp reports whether the core still has the application, in which case the store's record of it is not used.
func (c *Core) HasApp(id yarn.AppID) bool { return c.apps[id] != nil }

// basicReport is the cheap part of a report. It has every field that a yarn.AppFilter looks at.
func (a *app) basicReport() yarn.AppReport {
	s := a.submission
	r := yarn.AppReport{
		ID: a.ID, User: a.User, Queue: a.Queue, Name: s.Name, Type: s.Type, Tags: s.Tags, Priority: a.Priority,
		Unmanaged: s.Unmanaged, State: a.reportedState, Submitted: a.Submitted, Expires: a.Expires, Label: s.Label, AMLabel: a.amLabel,
		EmptyLabel: s.EmptyLabel,
	}
	if a.reportedState.Ended() {
		r.Finished = a.outcome.at
	}
	return r
}

// report is the application's ApplicationReport. While it waits, its diagnostics say what for.
// Hadoop: RMAppImpl.createAndGetApplicationReport.
func (a *app) report(now time.Time) yarn.AppReport {
	r := a.basicReport()
	r.Host = yarn.NotAvailable
	r.RPCPort = -1
	r.OriginalTrackingURL = yarn.NotAvailable
	r.LogStatus = a.logStatus()
	r.TrackingURL = a.core.trackingURL(a.ID)
	r.Usage = a.usageReport(now)
	r.Attempt = yarn.AttemptID{App: a.ID}
	if attempts := a.Attempts; len(attempts) > 0 {
		r.Launched = attempts[0].Launched
		r.Attempt.Number = attempts[len(attempts)-1].Number
	}
	if a.attempt != nil {
		current := a.core.attemptReport(a.ID, a.attempt.AttemptRecord)
		r.Attempt = current.ID
		r.Progress = a.attempt.progress
		r.Launched = yarn.Earliest(r.Launched, a.attempt.Launched)
		r.Host = current.Host
		r.RPCPort = current.RPCPort
		r.OriginalTrackingURL = current.OriginalTrackingURL
	}
	if a.reportedState.Ended() {
		r.FinalStatus = a.outcome.status
		r.Diagnostics = a.outcome.diagnostics
		r.Progress = 1
		if a.reportedState != yarn.AppFinished {
			r.OriginalTrackingURL = a.core.appPageURL(a.ID)
		}
	} else if w := a.wait(now); w.Reason != sched.NotWaiting {
		r.Diagnostics = a.sentence(w, now)
	}
	r.Diagnostics = a.withTokenNotices(&r)
	return r
}

// endedRecord is the record of an application whose end is decided, as it will look once that is durable.
func (a *app) endedRecord() *EndedApp {
	reported := a.reportedState
	a.reportedState = a.outcome.state
	report := a.report(a.core.now)
	a.reportedState = reported
	report.Usage = yarn.Usage{MemorySeconds: report.Usage.MemorySeconds, VCoreSeconds: report.Usage.VCoreSeconds, Preempted: a.Preempted}
	containers := a.endedContainers.history(a.ID)
	containers.LogNodes = a.logNodes()
	if a.schedApp != nil { // its last containers are still live, and a restart would leave this record without them
		containers.LogNodes.Complete = false
	}
	return &EndedApp{
		Report: report, ACLs: a.submission.AM.ACLs, Attempts: a.attempts(), Waited: slices.Clone(a.waits),
		Totals: a.totals(a.core.now), Containers: containers,
	}
}

// usageReport is Hadoop's ApplicationResourceUsageReport.
func (a *app) usageReport(now time.Time) yarn.Usage {
	spent := a.usage(now)
	u := yarn.Usage{MemorySeconds: int64(spent.MemorySeconds), VCoreSeconds: int64(spent.VCoreSeconds), Preempted: a.Preempted}
	if a.schedApp == nil {
		return u
	}
	total := a.schedApp.Total()
	u.Containers = int32(total.Containers)
	u.ReservedContainers = int32(total.Reservations)
	u.Used = a.allocated
	u.Reserved = total.Reserved

	// As in Hadoop, the percentages are those of the AM's partition.
	s := a.core.sched
	partition := a.schedApp.AMPartition
	memory := float32(s.Allocated(a.schedApp.In(partition))[yarn.Memory])
	if memory > 0 {
		queue := a.schedApp.Queue.In(partition)
		u.ClusterPercent = 100 * memory / float32(partition.Size()[yarn.Memory])
		u.QueuePercent = 100 * s.Policy().UsedCapacity(queue) * memory / float32(queue.Used[yarn.Memory])
	}
	return u
}

func (c *Core) trackingURL(id yarn.AppID) string {
	return c.settings.Scheme.URL(c.settings.WebAddress) + "/proxy/" + id.String() + "/"
}

// Forbids reports whether an application is here, and the user may not change it.
func (c *Core) Forbids(id yarn.AppID, user acl.User) bool {
	a := c.apps[id]
	return a != nil && c.MayModify(user, a.ID, a.User, a.Queue, a.submission.AM.ACLs) != nil
}
