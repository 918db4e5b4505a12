package core

import (
	"time"

	"heddle/internal/sched"
)

// A QueueTree is the view of a queue in one partition, with the views of all queues beneath it. The web pages show it.
type QueueTree struct {
	sched.QueueView // it has exactly one partition, with the users
	Subtrees        []*QueueTree

	// The live applications in the queue and beneath it, in all partitions.
	Waiting map[sched.Reason]int // how many of them wait for each reason now
	Waited  []Waited             // how long they have waited in all, longest first
}

// QueueTree describes all queues in the partition that has a label, or returns nil if there is no such partition.
// It visits every live application.
func (c *Core) QueueTree(label string, now time.Time, lock sched.ReadLock) *QueueTree {
	return c.queueTree(c.sched.Root(), sched.ViewScope{Labels: []string{label}, Users: true}, now, lock)
}

// queueTree returns nil if the queue or the partition has been removed.
func (c *Core) queueTree(q *sched.Queue, scope sched.ViewScope, now time.Time, lock sched.ReadLock) *QueueTree {
	tree := &QueueTree{}
	found := c.sched.ViewQueue(q, scope, &tree.QueueView, lock)
	if !found || len(tree.Partitions) == 0 {
		return nil
	}
	if tree.Leaf {
		q.Account().ReadApps(lock, func(schedApp *sched.App) { tree.addApp(c.apps[schedApp.ID], now) })
	}
	for child := range c.sched.ReadChildren(q, lock) {
		if subtree := c.queueTree(child, scope, now, lock); subtree != nil {
			tree.addSubtree(subtree, lock)
		}
	}
	tree.Waited = longestFirst(tree.Waited)
	return tree
}

func (t *QueueTree) addApp(a *app, now time.Time) {
	if reason := a.wait(now).Reason; reason != sched.NotWaiting {
		t.addWaiting(reason, 1)
		t.addWaited(Waited{reason, a.unsampled(now)})
	}
	t.addWaited(a.waits...)
}

func (t *QueueTree) addSubtree(subtree *QueueTree, lock sched.ReadLock) {
	t.Subtrees = sched.Append(lock, t.Subtrees, subtree)
	for reason, count := range subtree.Waiting {
		t.addWaiting(reason, count)
	}
	t.addWaited(subtree.Waited...)
}

func (t *QueueTree) addWaiting(reason sched.Reason, count int) {
	if t.Waiting == nil {
		t.Waiting = map[sched.Reason]int{}
	}
	t.Waiting[reason] += count
}

func (t *QueueTree) addWaited(waited ...Waited) {
	log := waitLog(t.Waited)
	for _, w := range waited {
		log.add(w.Reason, w.For)
	}
	t.Waited = log
}
