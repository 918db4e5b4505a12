package capacity

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Rank implements sched.SharingPolicy. A user is ranked only while over the user limit, by what they hold.
func (p *policy) Rank(a *sched.Account) sched.Rank {
	switch {
	case a.User == nil:
		return p.queueIn(a).rank(a.Used)
	case a.App == nil:
		return userOf(a).leaf.calc.rank(a.Used)
	}
	return sched.Rank{queueOf(a.Queue).rankApp(a)}
}

// rankApp applies a leaf's ordering-policy. Under fifo the higher priority goes first, and under fair the application
// that holds less memory. Ties go to the older.
// Hadoop: FifoOrderingPolicy, FairOrderingPolicy.
func (q *queue) rankApp(a *sched.Account) float64 {
	if q.ordering != fair {
		return -float64(a.App.Priority)
	}
	used := float64(a.Used[yarn.Memory])
	if q.sizeBasedWeight && used > 0 {
		used /= math.Log2(1 + used + float64(a.Pending[yarn.Memory]))
	}
	return used
}

// The first element of a queue's Rank. Under priority-utilization, 1 is added for a queue whose utilization is 1 or more.
const (
	classWithCapacity    = 0
	classWithoutCapacity = 2
	classWithoutAccess   = 4 // it may not use the label, and gets only what a non-exclusive partition has idle
)

// rank orders a queue among its siblings by utilization: what it uses as a fraction of its guaranteed capacity. Ties go
// to the larger capacity. Queues without capacity come after all others. Under priority-utilization, the queues below
// their guaranteed capacity come before the rest, and within each of those two classes priority counts before
// utilization.
// Hadoop: PriorityUtilizationQueueOrderingPolicy.
func (q *queue) rank(used yarn.Resource) sched.Rank {
	class := float64(classWithCapacity)
	priority := 0.0
	base := q.nonZeroGuaranteed
	if q.absoluteCapacity == 0 {
		class = classWithoutCapacity
		base = q.calc.cluster
		if !q.access.has(q.label) {
			class = classWithoutAccess
		}
	}
	usedFraction := q.calc.divide(used, base)
	if q.parent.byPriority {
		priority = float64(q.priority)
		if usedFraction >= 1 {
			class++
		}
	}
	return sched.Rank{class, -priority, float64(usedFraction), -float64(q.absoluteCapacity)}
}
