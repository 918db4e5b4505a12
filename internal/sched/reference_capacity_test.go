package sched_test

import (
	"cmp"
	"math"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func each(r yarn.Resource, f func(i int, amount int64) int64) yarn.Resource {
	return yarn.Size(f(yarn.Memory, r[yarn.Memory]), f(yarn.VCores, r[yarn.VCores]))
}

func scale(r yarn.Resource, by float32) yarn.Resource {
	return each(r, func(_ int, amount int64) int64 { return int64(float64(amount) * float64(by)) })
}

func roundUp(r yarn.Resource) yarn.Resource {
	return roundDown(each(r, func(i int, amount int64) int64 { return amount + minSize[i] - 1 }))
}

func roundDown(r yarn.Resource) yarn.Resource {
	return each(r, func(i int, amount int64) int64 { return amount / minSize[i] * minSize[i] })
}

// shares are the parts of the cluster that the calculator sees in an amount, largest first.
func (r *reference) shares(amount yarn.Resource) [2]float64 {
	memory := float64(amount[yarn.Memory]) / float64(r.cluster[yarn.Memory])
	if !r.dominant {
		return [2]float64{memory}
	}
	vcores := float64(amount[yarn.VCores]) / float64(r.cluster[yarn.VCores])
	return [2]float64{max(memory, vcores), min(memory, vcores)}
}

func (r *reference) compare(a, b yarn.Resource) int {
	x, y := r.shares(a), r.shares(b)
	return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]))
}

func (r *reference) larger(a, b yarn.Resource) yarn.Resource {
	if r.compare(a, b) >= 0 {
		return a
	}
	return b
}

func (r *reference) smaller(a, b yarn.Resource) yarn.Resource {
	if r.compare(a, b) <= 0 {
		return a
	}
	return b
}

func (r *reference) divide(a, b yarn.Resource) float32 {
	if !r.dominant {
		return float32(a[yarn.Memory]) / float32(b[yarn.Memory])
	}
	return float32(r.shares(a)[0] / r.shares(b)[0])
}

func (r *reference) setCapacities(q *queue) {
	q.absoluteCapacity = 1
	q.absoluteMaxCapacity = 1
	if q.parent != nil {
		q.absoluteCapacity = q.parent.absoluteCapacity * (q.percent / 100)
		q.absoluteMaxCapacity = q.parent.absoluteMaxCapacity * (q.maxPercent / 100)
	}
	q.guaranteed = scale(r.cluster, q.absoluteCapacity)
	q.maxCapacity = scale(r.cluster, q.absoluteMaxCapacity)
}

func (q *queue) weightOf(user string) float32 {
	if user == "bob" {
		return q.bobWeight
	}
	return 1
}

func (r *reference) overLimit(leaf *queue, user string) bool {
	used := map[string]yarn.Resource{}
	active := map[string]bool{}
	asks := map[string]bool{}
	for _, a := range leaf.apps {
		used[a.user] = used[a.user].Add(a.used)
		active[a.user], asks[a.user] = active[a.user] || a.active, asks[a.user] || !a.pending.IsZero()
	}
	var ratio float64
	var weights float32
	usedByActive := minSize
	for name, amount := range used {
		ratio += r.shares(amount)[0]
		if active[name] && asks[name] {
			usedByActive = usedByActive.Add(amount)
			weights += leaf.weightOf(name)
		}
	}
	ceil := func(r yarn.Resource, by float64) yarn.Resource {
		return each(r, func(_ int, amount int64) int64 { return int64(math.Ceil(float64(amount)*by - 1e-6)) })
	}
	floor := r.larger(leaf.guaranteed, minSize)
	current := floor
	if consumed := roundUp(ceil(r.cluster, ratio)); r.compare(consumed, floor) >= 0 {
		current = consumed.Add(minSize)
	}
	share := r.larger(ceil(usedByActive, 1/float64(weights)), ceil(current, float64(leaf.userPercent)/100))
	top := scale(floor, leaf.factor)
	if leaf.factor == -1 || leaf.guaranteed.IsZero() {
		top = roundDown(leaf.maxCapacity)
	}
	return r.compare(used[user], roundDown(scale(roundUp(r.smaller(share, top)), leaf.weightOf(user)))) > 0
}

// An offerResult is what an offer brings: a container, a reservation, headroom to be held, or nothing.
type offerResult struct {
	granted      *refContainer
	reserved     bool
	heldHeadroom yarn.Resource
}

func (a offerResult) served() bool { return a.granted != nil || a.reserved }

func (r *reference) capacityHeartbeat(n *refNode) (granted []*refContainer) {
	if n.reservedBy != nil {
		return r.retry(n)
	}
	for offSwitch := 0; offSwitch < r.offSwitch && r.fits(minSize, n.free()); {
		r.recompute(r.root)
		c := r.capacityDescend(r.root, n, sched.Unlimited).granted
		if c == nil {
			break
		}
		granted = append(granted, c)
		if c.level == sched.OffSwitch {
			offSwitch++
		}
	}
	return granted
}

// retry is the heartbeat of a reserved node.
func (r *reference) retry(n *refNode) []*refContainer {
	k := n.reservedBy
	level, allowed := k.locality(n)
	wanted := allowed && k.count > 0 && k.size == n.reservedSize
	if wanted && !r.fits(k.size, n.free()) {
		k.retries++
		return nil
	}
	n.unreserve()
	r.recompute(r.root)
	for q := k.app.leaf; q != nil; q = q.parent {
		wanted = wanted && r.fits(k.size, q.maxCapacity.Sub(q.used))
	}
	if !wanted || !k.app.active {
		return nil
	}
	return []*refContainer{k.grant(n, level)}
}

func (r *reference) capacityDescend(q *queue, n *refNode, headroom yarn.Resource) (result offerResult) {
	headroom = headroom.Min(q.maxCapacity.Sub(q.used))
	if !r.fits(minSize, headroom) && q.reservations == 0 {
		return offerResult{}
	}
	for _, child := range q.sorted {
		got := r.capacityDescend(child, n, headroom.Sub(result.heldHeadroom))
		if got.served() {
			return got
		}
		result.heldHeadroom = result.heldHeadroom.Add(got.heldHeadroom)
	}
	for _, a := range q.apps {
		if a.active && !a.pending.IsZero() {
			got, tooLarge := r.capacityOffer(a, n, headroom)
			if tooLarge {
				return offerResult{heldHeadroom: headroom.Max(yarn.Resource{})}
			} else if got.served() {
				return got
			}
		}
	}
	return result
}

func (r *reference) capacityOffer(a *refApp, n *refNode, headroom yarn.Resource) (got offerResult, tooLarge bool) {
	over := r.overLimit(a.leaf, a.user)
	for _, k := range slices.Clone(a.asks) {
		if k.count == 0 {
			continue
		}
		var credit yarn.Resource
		if len(k.reserved) > 0 {
			credit = k.reserved[0].reservedSize
		} else if over {
			break
		}
		if !r.fits(k.size, headroom.Add(credit)) {
			return offerResult{}, true
		}
		if a.blacklists(n) {
			break
		}
		if _, allowed := k.locality(n); allowed {
			if got, skip := r.capacityPlace(k, n, over || !r.fits(k.size, headroom)); !skip {
				return got, false
			}
		}
	}
	return offerResult{}, false
}

// capacityPlace offers an ask a node that it has not ruled out. With trade, it must give up a reservation for it.
// A pinned ask that gets nothing lets the application skip to its next.
func (r *reference) capacityPlace(k *refAsk, n *refNode, trade bool) (got offerResult, skip bool) {
	k.missedOpportunities++
	level, ready := r.capacityLevel(k, n)
	switch {
	case !ready, !r.fits(k.size, n.size), !r.fits(k.size, n.free()) && !r.mayReserve(k):
		return offerResult{}, k.noRelax[yarn.Anywhere]
	case r.fits(k.size, n.free()):
		if trade || len(k.reserved) >= k.count {
			k.reserved[0].unreserve()
		}
		got.granted = k.grant(n, level)
	case !trade:
		k.reserve(n)
		got.reserved = true
	}
	if level != sched.OffSwitch {
		k.missedOpportunities = 0
	}
	return got, false
}

func (r *reference) capacityLevel(k *refAsk, n *refNode) (level sched.Locality, ready bool) {
	level, _ = k.locality(n)
	if level == sched.NodeLocal || level == sched.RackLocal && k.missedOpportunities > min(r.nodes, r.nodeDelay) {
		return level, true
	}
	wait := float32(r.nodeDelay + r.rackDelay)
	if r.rackDelay < 0 {
		wait = float32(k.count) * min(float32(len(k.locations))/float32(r.nodes), 1)
	}
	return sched.OffSwitch, len(k.locations) == 0 || !k.noRelax[yarn.Anywhere] && float32(k.missedOpportunities) > min(float32(r.nodes), wait)
}

func (r *reference) mayReserve(k *refAsk) bool {
	if len(k.reserved) == 0 {
		return true
	}
	ratio := func(size yarn.Resource) float32 {
		memory := float32(size[yarn.Memory]) / float32(maxSize[yarn.Memory])
		if !r.dominant {
			return memory
		}
		return max(memory, float32(size[yarn.VCores])/float32(maxSize[yarn.VCores]))
	}
	starved := int(float32(k.retries) / float32(len(k.reserved)) * (1 - min(ratio(k.size), ratio(maxSize.Sub(minSize)))))
	return starved+k.count > len(k.reserved)
}
