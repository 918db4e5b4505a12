package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The first figure of a Rank.
const (
	belowMinimum = iota
	weighted
	weightless
)

// Rank orders an application by its leaf's policy, and a queue by its parent's.
func (p *policy) Rank(a *sched.Account) sched.Rank {
	q := queueOf(a.Queue)
	var minimum yarn.Resource
	order := q.order
	weight := 1.0
	if a.App == nil {
		order = q.parent.order
		weight = q.weight
		minimum = q.min
	} else if p.config.sizeBasedWeight {
		weight = sizeWeight(float64(demand(a)))
	}
	switch order {
	case fairPolicy:
		return rankByMemory(a.Used[yarn.Memory], min(minimum[yarn.Memory], demand(a)), weight)
	case drfPolicy:
		return p.rankByDominant(&a.Used, &minimum, weight)
	default:
		return sched.Rank{} // ties go to the oldest
	}
}

func demand(a *sched.Account) int64 { return a.Used[yarn.Memory] + a.Pending[yarn.Memory] }

func sizeWeight(demandMB float64) float64 { return math.Log2(1 + demandMB) }

// rankByMemory is Hadoop's FairSharePolicy.
func rankByMemory(used, minimum int64, weight float64) sched.Rank {
	rank := sched.Rank{weightless, 0, weightless, float64(used)}
	if weight > 0 {
		rank = sched.Rank{weighted, 0, weighted, float64(used) / weight}
	}
	if used < minimum {
		rank[0] = belowMinimum
		rank[1] = ratio(used, minimum)
	}
	return rank
}

// rankByDominant is Hadoop's DominantResourceFairnessPolicy. It compares the three resources of which an account
// holds the largest parts of the cluster, in that order.
func (p *policy) rankByDominant(used, minimum *yarn.Resource, weight float64) sched.Rank {
	var parts [yarn.Dimensions]float64
	var sorted [yarn.Dimensions]int
	count := p.config.types.Len()
	for i := range count {
		parts[i] = ratio(used[i], p.cluster[i])
		at := i
		for ; at > 0 && parts[sorted[at-1]] < parts[i]; at-- {
			sorted[at] = sorted[at-1]
		}
		sorted[at] = i
	}

	rank := sched.Rank{weighted}
	if dominant := sorted[0]; used[dominant] < minimum[dominant] {
		rank[0] = belowMinimum
	} else if weight == 0 {
		rank[0] = weightless
		weight = 1
	}
	for n, i := range sorted[:min(count, len(rank)-1)] {
		if rank[0] == belowMinimum {
			rank[1+n] = ratio(used[i], minimum[i])
		} else {
			rank[1+n] = parts[i] / weight
		}
	}
	return rank
}

// ratio is 0 where there is nothing to be a part of.
func ratio(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Fair does not limit what a user holds.

func (*policy) UserChanged(*sched.Account)                   {}
func (*policy) OverLimit(*sched.Account) (over, common bool) { return false, true }
func (*policy) UserWait(*sched.Account) sched.Wait           { return sched.Wait{} }

func (*policy) MaxCapacitySetting(a *sched.Account) string { return queueOf(a.Queue).max.setting }
