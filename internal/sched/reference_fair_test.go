package sched_test

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (r *reference) fairHeartbeat(n *refNode) (granted []*refContainer) {
	half := yarn.Size(n.free()[yarn.Memory]/2, n.free()[yarn.VCores]/2)
	total := yarn.Resource{}
	for {
		r.recompute(r.root)
		c := r.fairDescend(r.root, n, sched.Unlimited)
		if c == nil {
			return granted
		}
		granted = append(granted, c)
		total = total.Add(c.size)
		if !r.assignMultiple || !r.fits(total, half) {
			return granted
		}
	}
}

func (r *reference) fairDescend(q *queue, n *refNode, headroom yarn.Resource) *refContainer {
	headroom = headroom.Min(q.maxCapacity.Sub(q.used))
	for _, child := range q.sorted {
		if c := r.fairDescend(child, n, headroom); c != nil {
			return c
		}
	}
	for _, a := range q.apps {
		if a.active && !a.blacklists(n) {
			if c := r.fairOffer(a, n, headroom); c != nil {
				return c
			}
		}
	}
	return nil
}

func (r *reference) fairOffer(a *refApp, n *refNode, headroom yarn.Resource) *refContainer {
	for _, k := range a.asks {
		level, allowed := k.locality(n)
		if k.count == 0 || !allowed || !r.fits(k.size, n.size) || !r.fits(k.size, headroom) {
			continue
		}
		if len(k.locations) > 0 && !r.fairAccepts(k, level) {
			continue
		}
		if !r.fits(k.size, n.free()) {
			return nil
		}
		k.level = min(k.level, level)
		return k.grant(n, level)
	}
	return nil
}

func (r *reference) fairAccepts(k *refAsk, level sched.Locality) bool {
	if r.nodeShare < 0 || r.rackShare < 0 {
		return true
	}
	first := !k.offered
	k.missedOpportunities++
	k.offered = true
	if !first && k.level != sched.OffSwitch && float64(k.missedOpportunities) > float64(r.nodes)*[]float64{r.nodeShare, r.rackShare}[k.level] {
		k.level++
		k.missedOpportunities = 0
	}
	return level <= k.level
}

// fairRank puts the needy first, and those of no weight last.
func (r *reference) fairRank(rank []float64, order string, used, demand, minimum yarn.Resource, weight float64) []float64 {
	ratio := func(i int, to yarn.Resource) float64 { return float64(used[i]) / float64(to[i]) }
	first, second := yarn.Memory, yarn.VCores
	switch order {
	case "fifo":
		return rank
	case "fair":
		minimum = minimum.Min(demand)
		if used[first] < minimum[first] {
			rank = append(rank, 0, ratio(first, minimum))
		}
		if weight == 0 {
			return append(rank, 2, float64(used[first]))
		}
		return append(rank, 1, float64(used[first])/weight)
	}
	if ratio(second, r.cluster) > ratio(first, r.cluster) {
		first, second = second, first
	}
	if used[first] < minimum[first] {
		return append(rank, 0, ratio(first, minimum), ratio(second, minimum))
	}
	if weight == 0 {
		return append(rank, 2, ratio(first, r.cluster), ratio(second, r.cluster))
	}
	return append(rank, 1, ratio(first, r.cluster)/weight, ratio(second, r.cluster)/weight)
}
