package sched

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/yarn"
)

const (
	// halfLivesKept is how long the usage of an idle member counts. A thousandth of it is left by then.
	halfLivesKept = 10
	// maxAbsentMembers bounds, for one queue, the removed children and the users without applications that are remembered.
	maxAbsentMembers = 10_000
)

// resourceSeconds is an amount of each resource, times the seconds for which it was held.
type resourceSeconds [yarn.Dimensions]float64

// A usageGroup is the recent usage of the members of one queue that has a half-life: its children, or a leaf's users.
// It goes by names, so it outlives dynamic queues and users' applications.
type usageGroup struct {
	path     string
	halfLife time.Duration
	members  []*recentUsage // in order of memberName

	// As of the last ranking.
	total        float64 // of the members' weighted usage
	leastWaiting float64 // the least weighted usage of a member that waits
}

type memberName struct {
	name   string
	isUser bool
}

// A recentUsage is what one member of a usageGroup has held, in all partitions, with each second's part decayed since.
type recentUsage struct {
	memberName
	group  *usageGroup
	queue  *Queue // one of these two is set while the member is in the tree
	user   *User
	weight float64
	joined uint64 // breaks ties between users: the one who came to the leaf first goes first

	used       resourceSeconds // up to usedAt
	usedAt     time.Time
	held       yarn.Resource // from usedAt on
	containers int64
	waiting    bool
	waitStart  time.Time // its last grant, or when it began to wait if that is later
	changed    bool      // it is listed in usageOrder.changed

	// As of the last ranking.
	ranked   resourceSeconds
	dominant float64 // the largest part of ranked, in seconds of the whole cluster
	weighted float64 // dominant and what it holds, over its weight
}

// member finds a member's usage, and adds it if there is none.
func (g *usageGroup) member(name memberName) *recentUsage {
	at, found := slices.BinarySearchFunc(g.members, name, func(r *recentUsage, name memberName) int {
		return cmp.Or(strings.Compare(r.name, name.name), trueFirst(r.isUser, name.isUser))
	})
	if !found {
		name.name = strings.Clone(name.name)
		g.members = slices.Insert(g.members, at, &recentUsage{memberName: name, group: g, weight: 1})
	}
	return g.members[at]
}

// decay is the part of some usage that still counts after a time.
func (g *usageGroup) decay(elapsed time.Duration) float64 {
	return math.Exp2(-float64(elapsed) / float64(g.halfLife))
}

// heldSeconds is what holding one unit for a time counts for at its end.
func (g *usageGroup) heldSeconds(elapsed time.Duration) float64 {
	return (1 - g.decay(elapsed)) * g.halfLife.Seconds() / math.Ln2
}

// forgetAbsent drops the absent members whose usage no longer counts, and then the lightest beyond maxAbsentMembers.
func (g *usageGroup) forgetAbsent(now time.Time) {
	g.members = slices.DeleteFunc(g.members, func(r *recentUsage) bool { return r.isAbsent() && r.hasExpired(now) })
	if len(g.members) <= maxAbsentMembers {
		return
	}
	absent := slices.DeleteFunc(slices.Clone(g.members), func(r *recentUsage) bool { return !r.isAbsent() })
	if len(absent) <= maxAbsentMembers {
		return
	}
	slices.SortStableFunc(absent, func(a, b *recentUsage) int { return cmp.Compare(a.dominant, b.dominant) })
	for _, r := range absent[:len(absent)-maxAbsentMembers] {
		r.group = nil
	}
	g.members = slices.DeleteFunc(g.members, func(r *recentUsage) bool { return r.group == nil })
}

func (r *recentUsage) isAbsent() bool { return r.queue == nil && r.user == nil && !r.changed }

func (r *recentUsage) hasExpired(now time.Time) bool {
	return r.held.IsZero() && now.Sub(r.usedAt) > halfLivesKept*r.group.halfLife
}

// at gives the usage at a time, provided that the member has gone on holding the same.
func (r *recentUsage) at(now time.Time) (used resourceSeconds) {
	if r.hasExpired(now) {
		return used
	}
	elapsed := max(now.Sub(r.usedAt), 0)
	decay := r.group.decay(elapsed)
	seconds := r.group.heldSeconds(elapsed)
	for i := range used {
		// The conversions prevent a fused multiply-add, which would round differently on some processors.
		used[i] = float64(r.used[i]*decay) + float64(float64(r.held[i])*seconds)
	}
	return used
}

func (r *recentUsage) advance(now time.Time) {
	r.used = r.at(now)
	r.usedAt = now
}

// accounts is empty while the member is not in the tree.
func (r *recentUsage) accounts() []*Account {
	switch {
	case r.user != nil && r.user.Apps > 0:
		return r.user.accounts
	case r.queue != nil:
		return r.queue.accounts
	}
	return nil
}

// current gives what the member holds now, and whether it waits. An application with no container counts as waiting,
// since one that is not active may not have asked yet.
func (r *recentUsage) current(calc *calculator) (held yarn.Resource, containers int64, waiting bool) {
	total := totalUsage(r.accounts())
	hasApps := r.user != nil && r.user.Apps > 0 || r.queue != nil && r.queue.Apps > 0
	return calc.allocated(&total), total.Containers, hasApps && (total.PendingContainers > 0 || total.Containers == 0)
}

// share is a weighted usage as a part of the group's.
func (g *usageGroup) share(weighted float64) float64 {
	const leastTotal = 1e-9 // while nobody has used anything, what they take in one pass decides
	return weighted / max(g.total, leastTotal)
}

// penalty is how many seconds later than it did a member counts as having begun to wait.
func (g *usageGroup) penalty(weighted float64) float64 {
	return float64(g.share(weighted) * g.halfLife.Seconds())
}
