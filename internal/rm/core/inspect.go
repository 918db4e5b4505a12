package core

import (
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The methods here give the figures that the web services need beyond what RPC reports.

// A QueueInspection is all that is known of one queue.
type QueueInspection struct {
	Path, Policy     string
	Stats            yarn.QueueStats // of all partitions
	Preempted        yarn.Preempted  // in all, since start-up
	MaxSize          yarn.Resource
	MaxLifetime      time.Duration
	Active, Inactive int // applications that the policy has let have containers, and those that it has not
	Children         []ChildQueue

	Guarantee, MaxCapacity yarn.Resource      // summed over the partitions in the scope
	Partitions             []QueueInPartition // the default one, and in a detailed inspection the others after it
}

// A ChildQueue names a queue beneath another.
type ChildQueue struct {
	Path string
	Leaf bool // only in a detailed inspection
}

// A QueueInPartition is a queue as it stands among the nodes of one label.
type QueueInPartition struct {
	Label string
	Size  yarn.Resource // of the partition
	yarn.QueueReport
	sched.QueueLimits
	MaxResource yarn.Resource
	Totals      sched.ResourceUsage

	// Only a detailed inspection has these.
	Users        []sched.UserLimits
	ChildWeights float32 // their sum
}

// A PartitionReport is a label's nodes, as the policy shares them.
type PartitionReport struct {
	yarn.Label
	Size, Used, Pending yarn.Resource
	Nodes               int
}

// Partitions lists the default one, and then those of the labels. Only Capacity has any such.
func (c *Core) Partitions(lock sched.ReadLock) (reports []PartitionReport) {
	for _, label := range slices.Concat([]yarn.Label{{Exclusive: true}}, c.labels.labels) {
		if p := c.sched.Partition(label.Name); p != nil {
			root := c.sched.Root().In(p)
			reports = append(reports, PartitionReport{label, p.Size(), c.sched.Allocated(root), root.Pending, p.Nodes()})
		}
		lock.Yield()
	}
	return reports
}

// LabelsOf names the partitions, but for the default one.
func LabelsOf(partitions []PartitionReport) (labels []string) {
	for _, p := range partitions[1:] {
		labels = append(labels, p.Name)
	}
	return labels
}

// A QueueScope says how much of a queue to inspect.
type QueueScope struct {
	Labels   []string // of the partitions besides the default one; those that have gone are left out
	Detailed bool
}

// A QueueReader is InspectQueue for those outside the loop.
type QueueReader func(path string, scope QueueScope, in *QueueInspection) bool

// InspectQueue describes the queue at path, and reports whether there is one. It reuses the lists that in has, so that a
// walk over all queues leaves little garbage.
func (c *Core) InspectQueue(path string, scope QueueScope, in *QueueInspection, lock sched.ReadLock) bool {
	q := c.sched.QueueAt(path)
	if q == nil {
		return false
	}
	*in = QueueInspection{
		Path: q.Path, Policy: c.sched.Rules().Name, Stats: c.sched.Stats(q), Preempted: q.Preempted,
		MaxSize: c.sched.MaxSize(q), MaxLifetime: c.sched.Policy().MaxLifetime(q), Active: q.ActiveApps, Inactive: q.Apps - q.ActiveApps,
		Children: in.Children[:0], Partitions: in.Partitions[:0],
	}
	inspector, _ := c.sched.Policy().(sched.Inspector)
	add := func(account *sched.Account) {
		in.MaxCapacity = in.MaxCapacity.Add(ceilingOf(account))
		if inspector != nil {
			in.Guarantee = in.Guarantee.Add(inspector.Guarantee(account))
		}
		if scope.Detailed || account.Partition.Index == 0 {
			c.addPartition(in, account, scope.Detailed, lock)
		}
	}
	add(q.Account())
	for _, label := range scope.Labels {
		lock.Yield()
		if !c.sched.Has(q) {
			return false
		}
		if p := c.sched.Partition(label); p != nil {
			add(q.In(p))
		}
	}
	for child := range c.children(q, lock) {
		leaf := scope.Detailed && inspector != nil && inspector.Inspect(child.Account(), lock).Leaf
		in.Children = sched.Append(lock, in.Children, ChildQueue{child.Path, leaf})
	}
	return true
}

// ceilingOf is the lowest of a queue's own and its ancestors'. The root has the whole partition.
func ceilingOf(account *sched.Account) yarn.Resource {
	ceiling := account.Partition.Size()
	for a := account; a.Parent != nil; a = a.Parent {
		ceiling = ceiling.Min(a.MaxCapacity)
	}
	return ceiling
}

func (c *Core) addPartition(to *QueueInspection, account *sched.Account, detailed bool, lock sched.ReadLock) {
	to.Partitions = slices.Grow(to.Partitions, 1)[:len(to.Partitions)+1]
	in, policy, p := &to.Partitions[len(to.Partitions)-1], c.sched.Policy(), account.Partition
	*in = QueueInPartition{
		Label: p.Label, Size: p.Size(), QueueReport: policy.Report(account), MaxResource: ceilingOf(account), Totals: account.ResourceUsage,
		Users: in.Users[:0],
	}
	if inspector, ok := policy.(sched.Inspector); ok {
		in.QueueLimits = inspector.Inspect(account, lock)
	}
	if !detailed {
		return
	}
	for child := range c.children(account.Queue, lock) {
		in.ChildWeights += max(policy.Report(child.In(p)).Weight, 0)
	}
	if inspector, ok := policy.(sched.UserInspector); ok && in.Leaf {
		for member := range account.ReadMembers(lock) {
			if member.User != nil { // else a refresh has just made a parent of the leaf
				in.Users = sched.Append(lock, in.Users, inspector.InspectUser(member))
			}
		}
	}
}

// RootStats counts what is in all queues.
func (c *Core) RootStats() yarn.QueueStats { return c.sched.Stats(c.sched.Root()) }

// An AppInspection is what an application's report leaves out.
type AppInspection struct {
	Attempts  []AttemptRecord
	Queued    bool // it is in a queue, and so has the rest
	Totals    sched.ResourceUsage
	AMSize    yarn.Resource
	Asks      []yarn.ResourceRequest
	Blacklist []string
}

// A ListedApp is an application in a listing.
type ListedApp struct {
	View
	AppInspection // of one in the store only the last AM, and nothing that the viewer may not see
}

// InspectApp describes an application that the core still holds.
func (c *Core) InspectApp(id yarn.AppID, viewer acl.User, lock sched.ReadLock) (AppInspection, error) {
	a, err := c.viewable(id, viewer)
	if err != nil {
		return AppInspection{}, err
	}
	in := AppInspection{Attempts: a.attempts()}
	if e := a.schedApp; e != nil {
		in.Queued, in.Totals, in.AMSize = true, e.Total(), e.AMSize
		in.Asks = e.PendingRequests(lock)
		in.Blacklist = e.Blacklist(lock)
	}
	return in, nil
}

// Forbids reports whether an application is here, and the user may not change it.
func (c *Core) Forbids(id yarn.AppID, user acl.User) bool {
	a := c.apps[id]
	return a != nil && c.MayModify(user, a.ID, a.User, a.Queue, a.submission.AM.ACLs) != nil
}

// A Waiter is an application that gets nothing now, and why.
type Waiter struct {
	App      yarn.AppID
	Queue    string
	Priority int32
	Reason   sched.Reason
	Sentence string
}

// Waiters lists, oldest first, the waiting applications that a user may view.
func (c *Core) Waiters(viewer acl.User, now time.Time, lock sched.ReadLock) (waiters []Waiter) {
	for _, a := range c.apps {
		if w := a.wait(now); w.Reason != sched.NotWaiting && a.visibleTo(viewer) {
			waiters = sched.Append(lock, waiters, Waiter{a.ID, a.Queue, a.Priority, w.Reason, a.sentence(w, now)})
		}
		lock.Yield()
	}
	sched.Sort(lock, waiters, func(a, b Waiter) int { return a.App.Compare(b.App) })
	return waiters
}

// A Demand is what an application has asked for and not yet been granted.
type Demand struct {
	App        yarn.AppID
	Containers int64
	Pending    yarn.Resource
}

// Demands lists, in no order, those of the applications that a user may view and that have any.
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
