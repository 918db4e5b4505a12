package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The first element of a Rank: those below their minimum share come first, and those of weight 0 last.
const (
	belowMinimum = iota
	weighted
	weightless
)

// Rank implements sched.SharingPolicy. An application is ordered by its leaf's schedulingPolicy, and a queue by its
// parent's.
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

// sizeWeight is an application's weight under sizebasedweight.
func sizeWeight(demandMB float64) float64 { return math.Log2(1 + demandMB) }

// rankByMemory is the policy fair. Those below their minimum share are ordered by the fraction of it that they hold,
// and the others by memory over weight.
// Hadoop: FairSharePolicy.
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

// rankByDominant is the policy drf, Dominant Resource Fairness. It compares the three resources of which an account
// holds the largest shares of the cluster, largest first.
// Hadoop: DominantResourceFairnessPolicy.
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

// ratio is part over whole, or 0 if whole is not positive.
func ratio(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Fair has no user limit on resources. It limits only a user's applications, in max_running_apps.go.

func (*policy) UserChanged(*sched.Account)                       {}
func (*policy) OverUserLimit(*sched.Account) (over, common bool) { return false, true }
func (*policy) WhyOverUserLimit(*sched.Account) sched.Wait       { return sched.Wait{} }

func (*policy) MaxUserLimit(*sched.Account) (yarn.Resource, string) { return sched.Unlimited, "" }

func (*policy) MaxCapacitySetting(a *sched.Account) string { return queueOf(a.Queue).max.setting }
