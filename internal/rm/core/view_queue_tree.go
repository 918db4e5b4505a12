package core

import (
	"time"

	"heddle/internal/sched"
)

// A QueueTree is the view of a queue in one partition, with the views of all queues beneath it. The web pages show it.
type QueueTree struct {
	sched.QueueView // it has exactly one partition, with the users, and the totals over all partitions
	Subtrees        []*QueueTree

	// The live applications in the queue and beneath it, in all partitions.
	Waiting map[sched.Reason]int // how many of them wait for each reason now
	Waited  []Waited             // how long they have waited in all, longest first

	// Those of them that are in this partition.
	AppsHere    int                  // they hold or ask for something there, or it is that of their AM
	WaitingHere map[sched.Reason]int // as Waiting

	MainLabel string // of the partition in which the queue uses most memory
}

// QueueTree describes all queues in the partition that has a label, or returns nil if there is no such partition.
// It visits every live application.
func (c *Core) QueueTree(label string, now time.Time, lock sched.ReadLock) *QueueTree {
	scope := sched.ViewScope{Labels: []string{label}, Users: true, Stats: true, TotalCapacity: true}
	return c.queueTree(c.sched.Root(), scope, now, lock)
}

// queueTree returns nil if the queue or the partition has been removed.
func (c *Core) queueTree(q *sched.Queue, scope sched.ViewScope, now time.Time, lock sched.ReadLock) *QueueTree {
	tree := &QueueTree{}
	found := c.sched.ViewQueue(q, scope, &tree.QueueView, lock)
	if !found || len(tree.Partitions) == 0 {
		return nil
	}
	tree.MainLabel = q.MainPartition().Label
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
	label := t.Partitions[0].Label
	if a.schedApp.IsIn(label) {
		t.AppsHere++
	}
	if w := a.wait(now); w.Reason != sched.NotWaiting {
		addCount(&t.Waiting, w.Reason, 1)
		t.addWaited(Waited{w.Reason, a.unsampled(now)})
		if a.schedApp.WaitsIn(label) {
			addCount(&t.WaitingHere, w.Reason, 1)
		}
	}
	t.addWaited(a.waits...)
}

func (t *QueueTree) addSubtree(subtree *QueueTree, lock sched.ReadLock) {
	t.Subtrees = sched.Append(lock, t.Subtrees, subtree)
	for reason, count := range subtree.Waiting {
		addCount(&t.Waiting, reason, count)
	}
	for reason, count := range subtree.WaitingHere {
		addCount(&t.WaitingHere, reason, count)
	}
	t.AppsHere += subtree.AppsHere
	t.addWaited(subtree.Waited...)
}

// addCount makes the map at its first use, since most queues have no waiting application.
func addCount(counts *map[sched.Reason]int, reason sched.Reason, count int) {
	if *counts == nil {
		*counts = map[sched.Reason]int{}
	}
	(*counts)[reason] += count
}

func (t *QueueTree) addWaited(waited ...Waited) {
	log := waitLog(t.Waited)
	for _, w := range waited {
		log.add(w.Reason, w.For)
	}
	t.Waited = log
}
