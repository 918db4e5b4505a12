package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// UsageWeight implements sched.UsagePolicy. A queue's is its guaranteed capacity in all partitions, as a part of the cluster.
func (p *policy) UsageWeight(a *sched.Account) float64 {
	if a.User != nil {
		return float64(userOf(a).weight.value)
	}
	var guaranteed float64
	for _, partition := range p.s.Partitions() {
		guaranteed += float64(float64(p.queueIn(a.Queue.In(partition)).absoluteCapacity) * float64(partition.Size()[yarn.Memory]))
	}
	return guaranteed / float64(max(p.s.Cluster()[yarn.Memory], 1))
}

func (q *queue) isOrderedByUsage() bool { return q.engine.IsOrderedByUsage() }

// RankByUsage implements sched.UsagePolicy. The arrival takes the place of a queue's utilization, once that has reached 1.
// Priorities of queues and of applications count before it.
func (p *policy) RankByUsage(a *sched.Account, arrival float64) (rank sched.Rank, byUsage bool) {
	if a.App != nil {
		if queueOf(a.Queue).ordering == fair {
			return sched.Rank{0, arrival}, true
		}
		return sched.Rank{-float64(a.App.Priority), arrival}, true
	}
	rank = p.queueIn(a).rank(a.Used)
	class := rank[0]
	utilization := rank[2]
	if class == classWithCapacity && utilization < 1 {
		return rank, false
	}
	return sched.Rank{max(class, classWithCapacity+1), rank[1], arrival, utilization}, true
}
