package sched

import (
	"iter"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// RootName is the name, and the path, of the queue that holds all others.
const RootName = "root"

// A Queue holds either queues or, if it is a leaf, applications.
type Queue struct {
	Name, Path string
	Parent     *Queue
	Children   []*Queue // never changed in place, so a reader may keep it across a Yield
	Order      int      // breaks ties among siblings, lowest first; the order of creation unless the policy sets it
	Apps       int      // in it or beneath it, active or not
	Policy     any      // the policy's own data

	ActiveApps       int // those of Apps that the policy has activated
	StartedApps      int // those of Apps that have Started
	usersWithPending int // users with pending containers, counted once for each leaf

	Submitted, Completed, Killed, Failed int64          // applications, since start-up
	Preempted                            yarn.Preempted // since start-up; the caller counts it

	accounts []*Account // by Partition.Index
	users    map[string]*User
	waits    *QueueWaits // see CountedWaits

	usageGroup *usageGroup  // of its children or users, if it has a usage half-life
	recent     *recentUsage // its own, if its parent has one
}

// Account is the queue's account in the default partition.
func (q *Queue) Account() *Account { return q.accounts[0] }

// All yields q and every queue beneath it, parents first.
func (q *Queue) All() iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) { q.walk(yield) }
}

func (q *Queue) walk(yield func(*Queue) bool) bool {
	if !yield(q) {
		return false
	}
	for _, child := range q.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// AllApps yields the applications in q and beneath it, in an order that repeats from run to run.
func (q *Queue) AllApps() iter.Seq[*App] { return q.Account().apps() }

// Has reports whether a queue is still in the tree.
func (s *Scheduler) Has(q *Queue) bool { return s.queues[q.Path] == q }

// Queues counts the queues.
func (s *Scheduler) Queues() int { return len(s.queues) }

// Root returns the root queue.
func (s *Scheduler) Root() *Queue { return s.root }

// QueueAt finds a queue by its full path, or returns nil.
func (s *Scheduler) QueueAt(path string) *Queue { return s.queues[path] }

// AddQueue makes a queue under a parent that holds no applications directly.
func (s *Scheduler) AddQueue(parent *Queue, name string) *Queue {
	q := &Queue{Name: name, Path: name, Parent: parent}
	if parent != nil {
		q.Path = parent.Path + "." + name
		if n := len(parent.Children); n > 0 {
			q.Order = parent.Children[n-1].Order + 1
		}
		parent.Children = append(parent.Children, q)
	}
	for _, p := range s.partitions {
		q.addAccount(p)
	}
	s.queues[q.Path] = q
	s.InvalidateLimits()
	return q
}

// addAccount gives the queue its account in the next partition. Its parent must already have one there.
func (q *Queue) addAccount(p *Partition) {
	var parent *Account
	if q.Parent != nil {
		parent = q.Parent.In(p)
	}
	a := newAccount(p, parent, q, nil, nil)
	if parent == nil {
		p.root = a
	}
	q.accounts = append(q.accounts, a)
}

// RemoveQueue removes a queue that holds no applications, and all beneath it.
func (s *Scheduler) RemoveQueue(q *Queue) {
	for removed := range q.All() {
		delete(s.queues, removed.Path)
	}
	for _, a := range q.accounts {
		s.tree.detach(a)
	}
	q.Parent.Children = slices.DeleteFunc(slices.Clone(q.Parent.Children), func(child *Queue) bool { return child == q })
	s.InvalidateLimits()
}

// Stats gives a queue's figures in all partitions. An application counts as running from its AM's grant on.
// Hadoop: QueueMetrics.
func (s *Scheduler) Stats(q *Queue) yarn.QueueStats {
	s.ensureLimits()
	t := q.Total()
	stats := yarn.QueueStats{
		AppsSubmitted: q.Submitted, AppsCompleted: q.Completed, AppsKilled: q.Killed, AppsFailed: q.Failed,
		AllocatedContainers: t.Containers, PendingContainers: t.PendingContainers, ReservedContainers: t.Reservations,
		Allocated: s.AllocatedOf(&t), Pending: t.Pending, Reserved: t.Reserved,
		AppsRunning: int64(q.StartedApps), AppsPending: int64(q.Apps - q.StartedApps), ActiveUsers: int64(q.usersWithPending),
	}
	for _, a := range q.accounts {
		available := a.Partition.size.Sub(a.Partition.root.Used)
		for above := a; above != nil; above = above.Parent {
			available = available.Min(above.Available())
		}
		stats.Available = stats.Available.Add(available.Max(yarn.Resource{}))
	}
	return stats
}

// WithinQueues reports whether the queue at path is one of the named queues or lies beneath one. A name may be a path, with or
// without "root.", or a queue's own name. If there are no names, every queue is within them.
func WithinQueues(path string, names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.Contains("."+path+".", "."+name+".") })
}
