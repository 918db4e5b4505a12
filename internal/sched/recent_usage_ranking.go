package sched

import (
	"math"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// beginTurn comes before any grant at a new time.
func (o *usageOrder) beginTurn(now time.Time) {
	o.s.ensureLimits()
	o.now = now
	if o.nextRank.IsZero() {
		o.changedAt = now
		o.nextRank = now
	}
	due := o.rankedAt
	for !now.Before(o.nextRank) {
		due = o.nextRank
		o.nextRank = due.Add(max(rankInterval, due.Sub(o.changedAt)/quietParts))
	}
	if slices.ContainsFunc(o.changed, o.hasChanged) {
		due = yarn.Latest(due, now.Add(-time.Duration(now.Nanosecond())))
	}
	if due.After(o.rankedAt) {
		o.rankedAt = due
		o.computeShares()
		o.reorderAll()
	}
	o.settle()
}

func (o *usageOrder) hasChanged(r *recentUsage) bool { return r.differsFrom(r.current(&o.s.calc)) }

func (r *recentUsage) differsFrom(held yarn.Resource, containers int64, waiting bool) bool {
	return held != r.held || containers != r.containers || waiting != r.waiting
}

// settle counts the changes in what the members hold as having happened now.
func (o *usageOrder) settle() {
	for _, r := range o.changed {
		r.changed = false
		held, containers, waiting := r.current(&o.s.calc)
		if r.differsFrom(held, containers, waiting) {
			o.changedAt = o.now
			o.nextRank = yarn.Earliest(o.nextRank, o.now.Add(rankInterval))
		}
		if held != r.held {
			r.advance(o.now)
			r.held = held
		}
		waitsAfresh := containers > r.containers || waiting != r.waiting
		r.containers = containers
		r.waiting = waiting
		if r.user != nil && r.user.Apps == 0 {
			r.user = nil
		}
		if waitsAfresh {
			r.waitStart = o.now
			o.reorder(r)
		}
	}
	clear(o.changed)
	o.changed = o.changed[:0]
}

// computeShares brings the figures of the ranking up to rankedAt.
func (o *usageOrder) computeShares() {
	for i, amount := range o.s.calc.counted(o.s.Cluster()) {
		o.perUnit[i] = 0
		if amount > 0 {
			o.perUnit[i] = 1 / float64(amount)
		}
	}
	for _, g := range o.groups {
		g.total = 0
		g.leastWaiting = math.Inf(1)
		for _, r := range g.members {
			r.ranked = r.at(o.rankedAt)
			r.dominant = 0
			for i, seconds := range r.ranked {
				r.dominant = max(r.dominant, seconds*o.perUnit[i])
			}
			held, _, waiting := r.current(&o.s.calc)
			r.weighted = o.weightedUsage(r, held)
			g.total += r.weighted
			if waiting {
				g.leastWaiting = min(g.leastWaiting, r.weighted)
			}
		}
		if !o.s.Cluster().IsZero() { // else nobody is known to be lighter than another
			g.forgetAbsent(o.rankedAt)
		}
	}
}

func (o *usageOrder) reorderAll() {
	for _, g := range o.groups {
		for _, r := range g.members {
			o.reorder(r)
		}
	}
}

// reorder ranks a member again. It unblocks the queues above it, since the ask that blocked one may no longer be its first.
func (o *usageOrder) reorder(r *recentUsage) {
	tree := &o.s.tree
	for _, member := range r.accounts() {
		if member.overLimitSlot >= 0 {
			continue
		}
		member.keyDirty = true
		if member.PendingContainers == 0 {
			continue
		}
		for a := member; a != nil; a = a.Parent {
			a.blocked = false
			tree.publish(a)
		}
		if o.mayDecide() {
			tree.changes++
			tree.triggers.changed = true
		}
	}
}

// mayDecide reports whether a new order could change something by itself. A gang that fits starts whatever its rank.
func (o *usageOrder) mayDecide() bool {
	s := o.s
	return s.demand.servable > 0 || s.root.Apps > s.root.ActiveApps || len(s.gangs.waiting) > 0 && s.Preemption().Interval > 0
}

// endTurn follows the grants of a turn. It returns when the next turn is needed, or the zero time.
func (o *usageOrder) endTurn() time.Time {
	o.settle()
	switch {
	case o.s.triggers.changed && o.s.global != nil:
		return o.now
	case o.mayDecide():
		return o.nextRank
	}
	return time.Time{}
}
