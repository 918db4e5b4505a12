package core

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An AppInspection is what REST says of an application beyond its report.
type AppInspection struct {
	Attempts  []AttemptRecord
	Totals    Figures
	Queued    bool // it is in a queue; the fields below are set only then
	Usage     []sched.PartitionUsage
	Asks      []yarn.ResourceRequest
	Blacklist []string
}

// A ListedApp is an application in a listing.
type ListedApp struct {
	AppView
	AppInspection // empty if the viewer may not see it; for a stored application, only the last AM and the totals
}

// InspectApp describes an application that the core still holds.
func (c *Core) InspectApp(id yarn.AppID, viewer acl.User, lock sched.ReadLock) (AppInspection, error) {
	a, err := c.viewable(id, viewer)
	if err != nil {
		return AppInspection{}, err
	}
	inspection := AppInspection{Attempts: a.attempts(), Totals: a.totals(c.now)}
	if schedApp := a.schedApp; schedApp != nil { // a.schedApp may become nil while the lock is yielded
		inspection.Queued = true
		inspection.Usage = schedApp.UsageByPartition()
		inspection.Asks = schedApp.PendingRequests(lock)
		inspection.Blacklist = schedApp.Blacklist(lock)
	}
	return inspection, nil
}

// An AppDetail is what the web pages show of one application.
type AppDetail struct {
	Explanation
	Attempts          []AttemptRecord
	Containers        ContainerHistory // the totals include all live containers, and the records a bounded number
	PendingContainers int64
	Pending           yarn.Resource
}

// AppDetail describes a live application. The records always include the AM's container and the container wanted,
// if those are live.
func (c *Core) AppDetail(id yarn.AppID, wanted yarn.ContainerID, viewer acl.User, now time.Time, lock sched.ReadLock) (AppDetail, error) {
	a := c.apps[id]
	explanation, err := c.Explain(id, viewer, now, lock)
	if err != nil {
		return AppDetail{}, err
	}
	d := AppDetail{Explanation: explanation, Attempts: a.attempts(), Containers: a.endedContainers.history(id)}
	if a.schedApp != nil {
		total := a.schedApp.Total()
		d.Pending = total.Pending
		d.PendingContainers = total.PendingContainers
	}
	for i, ct := range a.containers.read(lock) {
		d.Containers.Totals.add(ct, 0)
		if i < keptContainers || ct.AM || ct.ID == wanted {
			d.Containers.Records = append(d.Containers.Records, ct.record())
		}
		lock.Yield()
	}
	return d, nil
}

// Detail describes an ended application.
func (e *EndedApp) Detail() AppDetail {
	return AppDetail{Explanation: e.Explain(), Attempts: e.Attempts, Containers: e.Containers}
}

// Container finds a container among the records, or else among the AMs of attempts, whose records have fewer fields.
func (d *AppDetail) Container(id yarn.ContainerID) (ContainerRecord, bool) {
	if i := slices.IndexFunc(d.Containers.Records, func(r ContainerRecord) bool { return r.ID == id }); i >= 0 {
		return d.Containers.Records[i], true
	}
	for _, attempt := range d.Attempts {
		if am := attempt.AM; am.ID == id {
			return ContainerRecord{
				ID: id, Node: am.Node, NodeHTTP: am.NodeHTTP, Size: am.Size, Locality: sched.OffSwitch, AM: true,
				Created: cmp.Or(attempt.Launched, attempt.Started), Finished: attempt.Finished, ExitStatus: attempt.ExitStatus,
			}, true
		}
	}
	return ContainerRecord{}, false
}

// A Demand is what an application has asked for and not yet been granted.
type Demand struct {
	App        yarn.AppID
	Containers int64
	Pending    yarn.Resource
}

// Demands lists, in no order, the applications that a user may view and that have pending containers.
func (c *Core) Demands(viewer acl.User, lock sched.ReadLock) (demands []Demand) {
	for _, a := range c.apps {
		if a.schedApp != nil && a.visibleTo(viewer) {
			if total := a.schedApp.Total(); total.PendingContainers > 0 {
				demands = sched.Append(lock, demands, Demand{a.ID, total.PendingContainers, total.Pending})
			}
		}
		lock.Yield()
	}
	return demands
}
