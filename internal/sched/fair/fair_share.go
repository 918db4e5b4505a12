package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// bisections is Hadoop's. Its shares are those of the last upper bound, so they may add up to a little more than
// there is, and limits follow them.
const bisections = 25

// A shareInput is one queue's standing when its parent's share is divided.
type shareInput struct {
	weight   float64
	min, max yarn.Resource
}

// A division says what a parent's share was when it was last divided among its children.
type division struct {
	of    yarn.Resource
	valid bool // the same children are still active, with the same limits
}

func (q *queue) shareInput() shareInput {
	return shareInput{q.weight, q.min, q.engine.Account().MaxCapacity}
}

// at is the claim's share of one resource, where a weight of 1 is worth rate.
func (c *shareInput) at(rate float64, dimension int) float64 {
	return math.Floor(min(max(c.weight*rate, float64(c.min[dimension])), float64(c.max[dimension])))
}

// dimensions counts the resources, from memory on, that a parent divides. Its children's share of any other is 0.
func (o schedulingPolicy) dimensions() int {
	if o == drfPolicy {
		return yarn.Dimensions
	}
	return yarn.Memory + 1
}

// alone is the share of a claim that has no rival.
func (c shareInput) alone(total yarn.Resource, order schedulingPolicy) (share yarn.Resource) {
	for i := range order.dimensions() {
		share[i] = c.min[i]
		if c.weight > 0 {
			share[i] = min(max(total[i], c.min[i]), c.max[i])
		}
	}
	return share
}

// divide shares total among claims. Minimums are met even if they exceed it. Hadoop: ComputeFairShares.
func divide(total yarn.Resource, order schedulingPolicy, inputs []shareInput) []yarn.Resource {
	shares := make([]yarn.Resource, len(inputs))
	found := findRates(total, order, inputs)
	for i := range inputs {
		shares[i] = inputs[i].share(found, order)
	}
	return shares
}

// rates are what a weight of 1 is worth, of each resource.
type rates [yarn.Dimensions]float64

func findRates(total yarn.Resource, order schedulingPolicy, inputs []shareInput) (found rates) {
	for dimension := range order.dimensions() {
		found[dimension] = findRate(float64(total[dimension]), dimension, inputs)
	}
	return found
}

func (c shareInput) share(r rates, order schedulingPolicy) (share yarn.Resource) {
	for dimension := range order.dimensions() {
		share[dimension] = int64(c.at(r[dimension], dimension))
	}
	return share
}

// findRate looks for the least that a weight of 1 must be worth for the claims to use up total, or all that they may.
func findRate(total float64, dimension int, inputs []shareInput) float64 {
	used := func(rate float64) (sum float64) {
		for i := range inputs {
			sum += inputs[i].at(rate, dimension)
		}
		return sum
	}
	total = min(total, used(math.MaxFloat64))
	if used(0) >= total {
		return 0
	}
	low := 0.0
	high := 1.0
	for used(high) < total {
		high *= 2
	}
	for range bisections {
		switch middle := (low + high) / 2; {
		case used(middle) < total:
			low = middle
		case used(middle) > total:
			high = middle
		default:
			return middle
		}
	}
	return high
}

// fairShare is a queue's instantaneous fair share, in which only the queues with an active application count.
// It takes time in proportion to the queue's depth, unless a division on the way has to be made again.
func (p *policy) fairShare(q *queue) yarn.Resource {
	parent := q.parent
	switch {
	case parent == nil:
		return p.cluster
	case q.counter.running == 0:
		return yarn.Resource{}
	}
	if p.s.Reading() && parent.isWide() {
		return q.fairShare
	}
	if current := (division{of: p.fairShare(parent), valid: true}); parent.division != current {
		parent.division = current
		parent.redivide()
	}
	return q.fairShare
}

// isWide reports whether a queue has too many children for a reader to divide its share among them.
func (q *queue) isWide() bool { return len(q.engine.Children) > sched.YieldsPerHold }

// divideForReaders brings the shares beneath wide queues up to date.
func (p *policy) divideForReaders(entry *sched.Queue) {
	wide := queueOf(entry).isWide()
	for _, child := range entry.Children {
		if child.Apps == 0 {
			continue
		}
		if wide {
			p.fairShare(queueOf(child))
		}
		p.divideForReaders(child)
	}
}

func (q *queue) redivide() {
	var active []*queue
	var inputs []shareInput
	for _, entry := range q.engine.Children {
		if child := queueOf(entry); child.counter.running > 0 {
			active = append(active, child)
			inputs = append(inputs, child.shareInput())
		}
	}
	for i, share := range divide(q.division.of, q.order, inputs) {
		active[i].fairShare = share
	}
}

// free is what no container holds.
func (p *policy) free() yarn.Resource {
	return p.cluster.Sub(p.s.Root().Account().Used).Max(yarn.Resource{})
}

// Headroom is what is left of the leaf's share and maximum, and free outside the application's blacklist.
func (p *policy) Headroom(app *sched.App) yarn.Resource {
	q := queueOf(app.Queue)
	a := app.Queue.Account()
	headroom := p.free().Sub(p.s.BlacklistedFree(app)).Min(a.Available())
	unused := p.fairShare(q).Sub(a.Used)
	if q.order == drfPolicy && q.allDimensions {
		return headroom.Min(unused)
	}
	headroom[yarn.Memory] = min(headroom[yarn.Memory], unused[yarn.Memory])
	return headroom
}
