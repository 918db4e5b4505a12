package core

import (
	"slices"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A QueueReader is ViewQueue for callers outside the event loop. It takes the lock for one queue at a time.
type QueueReader func(path string, scope sched.ViewScope, view *sched.QueueView) (found bool)

// ViewQueue fills in the view of the queue at path, and reports whether there is such a queue.
func (c *Core) ViewQueue(path string, scope sched.ViewScope, view *sched.QueueView, lock sched.ReadLock) (found bool) {
	q := c.sched.QueueAt(path)
	return q != nil && c.sched.ViewQueue(q, scope, view, lock)
}

// RootStats is the Stats of the root queue's view, which are those of the whole cluster.
func (c *Core) RootStats() yarn.QueueStats { return c.sched.Stats(c.sched.Root()) }

// Queue answers getQueueInfo, apart from the applications. It returns nil if there is no such queue.
func (c *Core) Queue(query yarn.QueueQuery, lock sched.ReadLock) *yarn.QueueReport {
	top := c.sched.Policy().Queue(query.Name)
	if top == nil {
		return nil
	}
	scope := sched.ViewScope{Stats: true, Labels: c.sched.PartitionLabels(), SkipInaccessible: true}
	var view sched.QueueView
	var describe func(q *sched.Queue, withChildren bool) (yarn.QueueReport, bool)
	describe = func(q *sched.Queue, withChildren bool) (yarn.QueueReport, bool) {
		if !c.sched.ViewQueue(q, scope, &view, lock) {
			return yarn.QueueReport{}, false
		}
		report := view.Report()
		if withChildren {
			for child := range c.sched.ReadChildren(q, lock) {
				if childReport, found := describe(child, query.Recursive); found {
					report.Children = sched.Append(lock, report.Children, childReport)
				}
			}
		}
		return report, true
	}
	if report, found := describe(top, query.Children); found {
		return &report
	}
	return nil
}

// AppsIn lists, oldest first, the live applications in a queue and beneath it.
func (c *Core) AppsIn(path string, lock sched.ReadLock) (ids []yarn.AppID) {
	q := c.sched.QueueAt(path)
	if q == nil {
		return nil
	}
	if len(q.Children) == 0 {
		q.Account().ReadApps(lock, func(schedApp *sched.App) { ids = sched.Append(lock, ids, schedApp.ID) })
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

// Submissions lists, oldest first, what placement rules see of each live application: its user's name, its own, and the
// queue that it asked for.
func (c *Core) Submissions(lock sched.ReadLock) (all []sched.AppSubmission) {
	for _, a := range c.apps {
		if a.schedApp != nil {
			r := sched.AppSubmission{ID: a.ID, User: acl.User{Name: a.User}, Name: a.submission.Name, Queue: a.submission.Queue}
			all = sched.Append(lock, all, r)
		}
		lock.Yield()
	}
	sched.Sort(lock, all, func(a, b sched.AppSubmission) int { return a.ID.Compare(b.ID) })
	return all
}

// QueueRights lists what a user may do in each queue, parents first.
func (c *Core) QueueRights(user acl.User, lock sched.ReadLock) (rights []yarn.QueueUserACLInfo) {
	var visit func(q *sched.Queue)
	visit = func(q *sched.Queue) {
		submit, administer := c.sched.Policy().Rights(q, user)
		rights = sched.Append(lock, rights, yarn.QueueUserACLInfo{Queue: q.Path, Submit: submit, Administer: administer})
		for child := range c.sched.ReadChildren(q, lock) {
			visit(child)
		}
	}
	visit(c.sched.Root())
	return rights
}

// RightsIn is what a user may do in one queue. In a queue that does not exist, that is nothing.
func (c *Core) RightsIn(name string, user acl.User) (rights yarn.QueueUserACLInfo) {
	if q := c.sched.Policy().Queue(name); q != nil {
		rights.Queue = q.Path
		rights.Submit, rights.Administer = c.sched.Policy().Rights(q, user)
	}
	return rights
}
