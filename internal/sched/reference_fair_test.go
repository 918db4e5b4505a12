package sched_test

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (r *reference) fairHeartbeat(n *refNode) (granted []*refContainer) {
	half, total := yarn.Size(n.free()[yarn.Memory]/2, n.free()[yarn.VCores]/2), yarn.Resource{}
	for {
		r.survey(r.root)
		c := r.fairDescend(r.root, n, sched.Unlimited)
		if c == nil {
			return granted
		}
		if granted, total = append(granted, c), total.Add(c.size); !r.assignMultiple || !r.fits(total, half) {
			return granted
		}
	}
}

func (r *reference) fairDescend(q *queue, n *refNode, room yarn.Resource) *refContainer {
	room = room.Min(q.ceiling.Sub(q.used))
	for _, child := range q.sorted {
		if c := r.fairDescend(child, n, room); c != nil {
			return c
		}
	}
	for _, a := range q.apps {
		if a.active && !a.blacklists(n) {
			if c := r.fairOffer(a, n, room); c != nil {
				return c
			}
		}
	}
	return nil
}

func (r *reference) fairOffer(a *refApp, n *refNode, room yarn.Resource) *refContainer {
	for _, k := range a.asks {
		level, allowed := k.nearness(n)
		if k.count == 0 || !allowed || !r.fits(k.size, n.size) || !r.fits(k.size, room) {
			continue
		}
		if len(k.rows) > 0 && !r.fairAccepts(k, level) {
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
	k.misses, k.offered = k.misses+1, true
	if !first && k.level != sched.OffSwitch && float64(k.misses) > float64(r.nodes)*[]float64{r.nodeShare, r.rackShare}[k.level] {
		k.level, k.misses = k.level+1, 0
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
		if minimum = minimum.Min(demand); used[first] < minimum[first] {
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
