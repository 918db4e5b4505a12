package core

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The methods here answer readers, between turns. They show only what is durable, and return copies.

const notAvailable = "N/A"

// Redact leaves of a report what anyone may see. Hadoop: RMAppImpl.createAndGetApplicationReport.
func Redact(r yarn.AppReport) yarn.AppReport {
	unknown := yarn.Size(-1, -1)
	r.Diagnostics, r.Host, r.TrackingURL, r.OriginalTrackingURL = notAvailable, notAvailable, notAvailable, notAvailable
	r.RPCPort, r.Progress, r.Attempt = -1, 0, yarn.AttemptID{App: r.ID, Number: -1}
	r.Usage = yarn.Usage{Containers: -1, ReservedContainers: -1, Used: unknown, Reserved: unknown}
	return r
}

// A View is a live application as one user may see it.
type View struct {
	yarn.AppReport
	Visible bool // else the report is redacted
	// NeedsToken means that the viewer is to start the unmanaged AM, and the report should carry its token.
	NeedsToken bool
}

// App describes an application that the core still holds.
func (c *Core) App(id yarn.AppID, viewer acl.User, now time.Time) (View, bool) {
	a := c.apps[id]
	if a == nil {
		return View{}, false
	}
	if !a.visibleTo(viewer) {
		return View{AppReport: Redact(a.report(now))}, true
	}
	needsToken := a.submission.Unmanaged && viewer.Name == a.User && a.attempt != nil && a.attempt.State == yarn.AttemptLaunched
	return View{a.report(now), true, needsToken}, true
}

// AppIDs lists, newest first, the applications that the core holds and that the filter selects.
func (c *Core) AppIDs(filter *yarn.AppFilter, lock sched.ReadLock) (ids []yarn.AppID) {
	for a := range c.appsWithTags(filter.Tags) {
		if outline := a.outline(); filter.Selects(&outline) {
			ids = sched.Append(lock, ids, a.ID)
		}
		lock.Yield()
	}
	lock.Without(func() {
		slices.SortFunc(ids, func(a, b yarn.AppID) int { return b.Compare(a) })
		ids = slices.Compact(ids)
	})
	return ids
}

// Holds reports whether the core still has the application, and so speaks for it instead of the store.
func (c *Core) Holds(id yarn.AppID) bool { return c.apps[id] != nil }

// outline is the cheap part of a report, which has all that a filter looks at.
func (a *app) outline() yarn.AppReport {
	s := a.submission
	r := yarn.AppReport{
		ID: a.ID, User: a.User, Queue: a.Queue, Name: s.Name, Type: s.Type, Tags: s.Tags, Priority: a.Priority,
		Unmanaged: s.Unmanaged, State: a.reportedState, Submitted: a.Submitted, Expires: a.Expires, Label: s.Label, AMLabel: a.amLabel,
	}
	if a.reportedState.Ended() {
		r.Finished = a.outcome.at
	}
	return r
}

func (a *app) report(now time.Time) yarn.AppReport {
	r := a.outline()
	r.Host, r.RPCPort, r.OriginalTrackingURL, r.LogStatus = notAvailable, -1, notAvailable, a.logStatus()
	r.TrackingURL, r.Usage, r.Attempt = a.core.trackingURL(a.ID), a.usageReport(now), yarn.AttemptID{App: a.ID}
	if attempts := a.Attempts; len(attempts) > 0 {
		r.Launched, r.Attempt.Number = attempts[0].Launched, attempts[len(attempts)-1].Number
	}
	if t := a.attempt; t != nil {
		shown := a.core.attemptReport(a.ID, t.AttemptRecord)
		r.Attempt, r.Progress, r.Launched = shown.ID, t.progress, earliest(r.Launched, t.Launched)
		r.Host, r.RPCPort, r.OriginalTrackingURL = shown.Host, shown.RPCPort, shown.OriginalTrackingURL
	}
	if a.reportedState.Ended() {
		r.FinalStatus, r.Diagnostics, r.Progress = a.outcome.status, a.outcome.diagnostics, 1
		if a.reportedState != yarn.AppFinished { // the AM's page has died with it. Hadoop: RMAppAttemptImpl.setTrackingUrlToRMAppPage.
			r.OriginalTrackingURL = "http://" + a.core.settings.WebAddress + "/cluster/app/" + a.ID.String()
		}
	} else if w := a.wait(now); w.Reason != sched.NotWaiting {
		r.Diagnostics = a.sentence(w, now)
	}
	return r
}

// endedRecord is the record of an application whose end is decided, as it will look once that is durable.
func (a *app) endedRecord() *EndedApp {
	shown := a.reportedState
	a.reportedState = a.outcome.state
	report := a.report(a.core.now)
	a.reportedState = shown
	report.Usage = yarn.Usage{MemorySeconds: report.Usage.MemorySeconds, VCoreSeconds: report.Usage.VCoreSeconds, Preempted: a.Preempted}
	containers := a.endedContainers.history(a.ID)
	containers.LogNodes = a.logNodes()
	if a.schedApp != nil { // its last containers are still live, and a restart would leave this record without them
		containers.LogNodes.Complete = false
	}
	return &EndedApp{
		Report: report, ACLs: a.submission.AM.ACLs, Attempts: a.attempts(), Waited: slices.Clone(a.waits),
		Containers: containers,
	}
}

func (a *app) usageReport(now time.Time) yarn.Usage {
	spent := a.usage(now)
	u := yarn.Usage{MemorySeconds: int64(spent.MemorySeconds), VCoreSeconds: int64(spent.VCoreSeconds), Preempted: a.Preempted}
	if a.schedApp == nil {
		return u
	}
	total := a.schedApp.Total()
	u.Containers, u.ReservedContainers, u.Used, u.Reserved = int32(total.Containers), int32(total.Reservations), a.allocated, total.Reserved
	s, partition := a.core.sched, a.schedApp.AMPartition // Hadoop measures against that one
	if memory, queue := float32(s.Allocated(a.schedApp.In(partition))[yarn.Memory]), a.schedApp.Queue.In(partition); memory > 0 {
		u.ClusterPercent = 100 * memory / float32(partition.Size()[yarn.Memory])
		u.QueuePercent = 100 * s.Policy().Report(queue).CurrentCapacity * memory / float32(queue.Used[yarn.Memory])
	}
	return u
}

func (c *Core) trackingURL(id yarn.AppID) string {
	return "http://" + c.settings.WebAddress + "/proxy/" + id.String() + "/"
}

func (c *Core) attemptReport(id yarn.AppID, t AttemptRecord) yarn.AttemptReport {
	r := yarn.AttemptReport{
		ID: yarn.AttemptID{App: id, Number: t.Number}, State: t.State, Host: notAvailable, RPCPort: -1,
		TrackingURL: c.trackingURL(id), OriginalTrackingURL: cmp.Or(t.Info.TrackingURL, notAvailable),
		Diagnostics: t.Diagnostics, AM: t.AM.ID, Started: t.Started, Finished: t.Finished,
	}
	if !t.Info.SameAddress(yarn.RegisterAMRequest{}) {
		r.Host, r.RPCPort = t.Info.Host, t.Info.RPCPort
	}
	return r
}

// AttemptReports describes attempts from their records. It reads no state, so it may be called at any time.
func (c *Core) AttemptReports(id yarn.AppID, records []AttemptRecord) []yarn.AttemptReport {
	reports := make([]yarn.AttemptReport, len(records))
	for i, t := range records {
		reports[i] = c.attemptReport(id, t)
	}
	return reports
}

// Attempts gives the records of a live application's attempts, oldest first.
func (c *Core) Attempts(id yarn.AppID, viewer acl.User) ([]AttemptRecord, error) {
	a, err := c.viewable(id, viewer)
	if err != nil {
		return nil, err
	}
	return a.attempts(), nil
}

// Containers describes an attempt's live containers, and then its last ended ones, in pages. The current attempt has
// inherited the live ones of earlier attempts. The AM comes first, which is where tools look for it, and then the
// rest by age.
func (c *Core) Containers(id yarn.AttemptID, viewer acl.User, lock sched.ReadLock) (Pages[yarn.ContainerReport], error) {
	a, err := c.viewable(id.App, viewer)
	if err != nil {
		return nil, err
	}
	return func(yield func([]yarn.ContainerReport) bool) {
		var live []*container
		if c.liveAttempt(id) != nil {
			live = a.containers.read(lock)
		}
		past, user := a.endedContainers.history(a.ID), a.User
		var ended []yarn.ContainerReport
		lock.Without(func() {
			ended = slices.DeleteFunc(past.Reports(user, id), func(r yarn.ContainerReport) bool {
				byID := func(ct *container, id yarn.ContainerID) int { return ct.ID.Compare(id) }
				_, endedMeanwhile := slices.BinarySearchFunc(live, r.ID, byID)
				return endedMeanwhile
			})
			if i := slices.IndexFunc(live, func(ct *container) bool { return ct.AM }); i > 0 {
				am := live[i]
				live = slices.Insert(slices.Delete(live, i, i+1), 0, am)
			}
		})
		describe := func(ct *container) (yarn.ContainerReport, bool) {
			record := ct.record()
			return record.Report(user), true
		}
		if inPages(live, describe, lock, yield) && len(ended) > 0 {
			lock.Without(func() { yield(ended) })
		}
	}, nil
}

// Container describes a container that is live, or among the last of its application to have ended.
func (c *Core) Container(id yarn.ContainerID, viewer acl.User) (yarn.ContainerReport, error) {
	a, err := c.viewable(id.Attempt.App, viewer)
	if err != nil {
		return yarn.ContainerReport{}, err
	}
	if ct := a.containers.get(id); ct != nil {
		record := ct.record()
		return record.Report(a.User), nil
	}
	past := a.endedContainers.history(a.ID)
	return past.Report(a.User, id)
}
