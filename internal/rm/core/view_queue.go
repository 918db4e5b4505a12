package core

import (
	"iter"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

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

// Queue describes a queue, without its applications, or returns nil.
func (c *Core) Queue(query yarn.QueueQuery, lock sched.ReadLock) *yarn.QueueReport {
	q := c.sched.Policy().Queue(query.Name)
	if q == nil {
		return nil
	}
	report := c.queueReport(q, query, lock)
	return &report
}

func (c *Core) queueReport(q *sched.Queue, query yarn.QueueQuery, lock sched.ReadLock) yarn.QueueReport {
	policy := c.sched.Policy()
	r := policy.Report(q.Account())
	r.Path, r.Policy, r.Stats = q.Path, c.sched.Rules().Name, c.sched.Stats(q)
	if inspector, ok := policy.(sched.Inspector); ok {
		inspector.CompleteReport(&r, q, lock)
	}
	if query.Children {
		query.Children = query.Recursive
		for child := range c.children(q, lock) {
			r.Children = sched.Append(lock, r.Children, c.queueReport(child, query, lock))
		}
	}
	return r
}

// children yields the lock before each child of a queue, and leaves out those that have been removed meanwhile.
func (c *Core) children(q *sched.Queue, lock sched.ReadLock) iter.Seq[*sched.Queue] {
	return func(yield func(*sched.Queue) bool) {
		for _, child := range q.Children {
			lock.Yield()
			if c.sched.Has(child) && !yield(child) {
				return
			}
		}
	}
}

// AppsIn lists, oldest first, the live applications in a queue and beneath it.
func (c *Core) AppsIn(path string, lock sched.ReadLock) (ids []yarn.AppID) {
	q := c.sched.QueueAt(path)
	if q == nil {
		return nil
	}
	if len(q.Children) == 0 {
		q.Account().ReadApps(lock, func(entry *sched.App) { ids = sched.Append(lock, ids, entry.ID) })
	} else { // a walk over the leaves could miss one that moves between them
		prefix := path + "."
		for _, a := range c.apps {
			if a.schedApp != nil && strings.HasPrefix(a.schedApp.Queue.Path, prefix) {
				ids = sched.Append(lock, ids, a.ID)
			}
			lock.Yield()
		}
	}
	lock.Without(func() {
		slices.SortFunc(ids, yarn.AppID.Compare)
		ids = slices.Compact(ids)
	})
	return ids
}

// QueueRights lists what a user may do in each queue, parents first.
func (c *Core) QueueRights(user acl.User, lock sched.ReadLock) (rights []yarn.QueueRights) {
	var visit func(q *sched.Queue)
	visit = func(q *sched.Queue) {
		submit, administer := c.sched.Policy().Rights(q, user)
		rights = sched.Append(lock, rights, yarn.QueueRights{Queue: q.Path, Submit: submit, Administer: administer})
		for child := range c.children(q, lock) {
			visit(child)
		}
	}
	visit(c.sched.Root())
	return rights
}
