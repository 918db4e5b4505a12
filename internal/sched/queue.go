package sched

import (
	"iter"
	"slices"

	"heddle/internal/yarn"
)

// RootName is the name, and the path, of the queue that holds all others.
const RootName = "root"

// A Queue holds either queues or applications.
type Queue struct {
	Name, Path string
	Parent     *Queue
	Children   []*Queue // never changed in place, so a reader may keep it across a Yield
	Order      int      // breaks ties among siblings, lowest first; the order of creation unless the policy sets it
	Apps       int      // in it or beneath it, active or not
	Policy     any      // the policy's own notes

	ActiveApps  int // those of Apps that the policy has activated
	StartedApps int // those of Apps that have Started
	askingUsers int // users with pending containers, counted once for each leaf

	Submitted, Completed, Killed, Failed int64          // applications, since start-up
	Preempted                            yarn.Preempted // likewise; the caller counts it

	accounts []*Account // by partition
	users    map[string]*User
}

// A User is one user's presence in one leaf. It lasts as long as they have applications there.
type User struct {
	Name   string
	Apps   int
	Policy any // the policy's own notes

	askingIn int // partitions in which they have pending containers

	few      [4]entry // holds home's bracket while it is small, which saves a cache miss in each change
	home     Account  // the first of accounts
	accounts []*Account
}

// Account is the queue's standing in the default partition.
func (q *Queue) Account() *Account { return q.accounts[0] }

// Account is the user's standing in the default partition.
func (u *User) Account() *Account { return &u.home }

// User finds a user who has applications in the leaf, or returns nil.
func (q *Queue) User(name string) *User { return q.users[name] }

// Users counts those who have applications in the leaf.
func (q *Queue) Users() int { return len(q.users) }

// All yields q and every queue beneath it, parents first.
func (q *Queue) All() iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) { q.walk(yield) }
}

func (q *Queue) walk(yield func(*Queue) bool) bool {
	return yield(q) && !slices.ContainsFunc(q.Children, func(child *Queue) bool { return !child.walk(yield) })
}

// AllApps yields the applications in q and beneath it, in an order that repeats from run to run.
func (q *Queue) AllApps() iter.Seq[*App] { return q.Account().apps() }

// apps yields the applications that have an account beneath a.
func (a *Account) apps() iter.Seq[*App] {
	return func(yield func(*App) bool) { a.walkApps(yield) }
}

func (a *Account) walkApps(yield func(*App) bool) bool {
	if a.App != nil {
		return yield(a.App)
	}
	for m := range a.Members() {
		if !m.walkApps(yield) {
			return false
		}
	}
	return true
}

// ReadMembers is Members for a reader. It yields the lock before each, and leaves out those that have gone meanwhile.
func (a *Account) ReadMembers(lock ReadLock) iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		for slot := 0; slot < len(a.members.members); slot++ {
			lock.Yield()
			if m := a.members.members[slot]; m != nil && !yield(m) {
				return
			}
		}
	}
}

// ReadApps visits the applications that have an account beneath a. One that moves meanwhile may be visited twice, or
// not at all.
func (a *Account) ReadApps(lock ReadLock, visit func(*App)) {
	for m := range a.ReadMembers(lock) {
		if m.App != nil {
			visit(m.App)
		} else {
			m.ReadApps(lock, visit)
		}
	}
}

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
		q.openAccount(p)
	}
	s.queues[q.Path] = q
	s.InvalidateLimits()
	return q
}

func (q *Queue) openAccount(p *Partition) {
	a := new(Account)
	if q.Parent == nil {
		p.root = a.open(p, nil, q, nil, nil)
	} else {
		a.open(p, q.Parent.In(p), q, nil, nil)
	}
	q.accounts = append(q.accounts, a)
}

// RemoveQueue removes a queue that holds no applications, and all beneath it.
func (s *Scheduler) RemoveQueue(q *Queue) {
	for gone := range q.All() {
		delete(s.queues, gone.Path)
	}
	for _, a := range q.accounts {
		s.detach(a)
	}
	q.Parent.Children = slices.DeleteFunc(slices.Clone(q.Parent.Children), func(child *Queue) bool { return child == q })
	s.InvalidateLimits()
}

// Allocated is what an account's containers hold, leaving out reservations.
func (s *Scheduler) Allocated(a *Account) yarn.Resource { return s.AllocatedOf(&a.ResourceUsage) }

// AllocatedOf is Allocated for any line of the ledger.
func (s *Scheduler) AllocatedOf(t *ResourceUsage) yarn.Resource {
	if s.rules.ChargeReserved {
		return t.Used.Sub(t.Reserved)
	}
	return t.Used
}

// Stats gives a queue's figures in all partitions. An application counts as running from its AM's grant on, as in
// Hadoop's QueueMetrics.
func (s *Scheduler) Stats(q *Queue) yarn.QueueStats {
	s.settle()
	t := q.Total()
	stats := yarn.QueueStats{
		AppsSubmitted: q.Submitted, AppsCompleted: q.Completed, AppsKilled: q.Killed, AppsFailed: q.Failed,
		AllocatedContainers: t.Containers, PendingContainers: t.PendingContainers, ReservedContainers: t.Reservations,
		Allocated: s.AllocatedOf(&t), Pending: t.Pending, Reserved: t.Reserved,
		AppsRunning: int64(q.StartedApps), AppsPending: int64(q.Apps - q.StartedApps), ActiveUsers: int64(q.askingUsers),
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

// countAsking follows a user's account whose pending containers have just left zero, or reached it.
func (a *Account) countAsking() {
	a.asking = !a.asking
	change := 1
	if !a.asking {
		change = -1
	}
	before := a.User.askingIn
	a.User.askingIn += change
	if before == 0 || a.User.askingIn == 0 {
		for q := a.Queue; q != nil; q = q.Parent {
			q.askingUsers += change
		}
	}
}
