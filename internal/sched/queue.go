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
	Children   []*Queue
	Order      int // breaks ties among siblings, lowest first; the order of creation unless the policy sets it
	Apps       int // in it or beneath it, active or not
	Policy     any // the policy's own notes

	Submitted, Completed, Killed, Failed int64 // applications, since start-up

	accounts []*Account // by partition
	users    map[string]*User
}

// A User is one user's presence in one leaf. It lasts as long as they have applications there.
type User struct {
	Name   string
	Apps   int
	Policy any // the policy's own notes

	few      [4]entry   // holds home's bracket while it is small, which saves a cache miss in each change
	home     Account    // the first of accounts
	accounts []*Account // by partition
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
func (q *Queue) AllApps() iter.Seq[*App] {
	return func(yield func(*App) bool) { q.Account().walkApps(yield) }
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
	for i, p := range s.partitions {
		if parent == nil {
			p.root = new(Account).open(nil, q, nil, nil)
			q.accounts = append(q.accounts, p.root)
		} else {
			q.accounts = append(q.accounts, new(Account).open(parent.accounts[i], q, nil, nil))
		}
	}
	s.queues[q.Path] = q
	s.Reshape()
	return q
}

// RemoveQueue removes a queue that holds no applications, and all beneath it.
func (s *Scheduler) RemoveQueue(q *Queue) {
	for gone := range q.All() {
		delete(s.queues, gone.Path)
	}
	for _, a := range q.accounts {
		s.detach(a)
	}
	q.Parent.Children = slices.DeleteFunc(q.Parent.Children, func(child *Queue) bool { return child == q })
	s.Reshape()
}

// Allocated is what an account's containers hold, leaving out reservations.
func (s *Scheduler) Allocated(a *Account) yarn.Resource {
	if s.rules.ChargeReserved {
		return a.Used.Sub(a.Reserved)
	}
	return a.Used
}

// Stats gives a queue's figures, but for the split of its applications into running and pending.
func (s *Scheduler) Stats(q *Queue) yarn.QueueStats {
	s.settle()
	a := q.Account()
	available := s.Cluster().Sub(s.root.Account().Used)
	for above := a; above != nil; above = above.Parent {
		available = available.Min(above.Room())
	}
	stats := yarn.QueueStats{
		AppsSubmitted: q.Submitted, AppsCompleted: q.Completed, AppsKilled: q.Killed, AppsFailed: q.Failed,
		AllocatedContainers: a.Containers, PendingContainers: a.PendingContainers, ReservedContainers: a.Reservations,
		Available: available.Max(yarn.Resource{}), Allocated: s.Allocated(a), Pending: a.Pending, Reserved: a.Reserved,
	}
	for below := range q.All() {
		for _, user := range below.users {
			if user.Account().PendingContainers > 0 {
				stats.ActiveUsers++
			}
		}
	}
	return stats
}
