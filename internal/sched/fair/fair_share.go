package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A queue's fair share is its part of its parent's: in proportion to its weight, but no less than its minResources and
// no more than its maxResources. The instantaneous fair share counts only the queues that have an active application,
// and the steady fair share counts all.

// bisections is the number of steps in findRate's search, which is the same as Hadoop's. The search ends on its upper
// bound, so the shares may add up to a little more than the total. The limits that follow from them then agree with
// Hadoop's.
const bisections = 25

// A shareInput is what the division of a parent's fair share needs to know of one child.
type shareInput struct {
	weight   float64
	min, max yarn.Resource
}

// A division records the fair share that a parent had when it was last divided among its children.
type division struct {
	of    yarn.Resource
	valid bool // the same children are still active, with the same limits
}

func (q *queue) shareInput() shareInput {
	return shareInput{q.weight, q.min, q.engine.Account().MaxCapacity}
}

// at is the child's share of one resource, if a weight of 1 gets rate.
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

// alone is the child's share if no sibling is active.
func (c shareInput) alone(total yarn.Resource, order schedulingPolicy) (share yarn.Resource) {
	for i := range order.dimensions() {
		share[i] = c.min[i]
		if c.weight > 0 {
			share[i] = min(max(total[i], c.min[i]), c.max[i])
		}
	}
	return share
}

// divide computes the fair shares of some siblings. Minimums are met even if they exceed total.
// Hadoop: ComputeFairShares.computeShares.
func divide(total yarn.Resource, order schedulingPolicy, inputs []shareInput) []yarn.Resource {
	shares := make([]yarn.Resource, len(inputs))
	found := findRates(total, order, inputs)
	for i := range inputs {
		shares[i] = inputs[i].share(found, order)
	}
	return shares
}

// rates are the amounts of each resource that a weight of 1 gets. Hadoop calls this the weight-to-resource ratio.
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

// findRate searches for the lowest rate at which the shares use up total, or all reach their maximums.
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

// fairShare is a queue's instantaneous fair share. It takes time in proportion to the queue's depth, unless the
// division of an ancestor is out of date. A reader does not divide a wide queue, and gets the share as of the last Tick
// or later.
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

// isWide reports whether a queue has so many children that a reader would hold the lock too long in dividing its share.
func (q *queue) isWide() bool { return len(q.engine.Children) > sched.YieldsPerHold }

// divideForReaders brings the fair shares beneath wide queues up to date, since readers do not.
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

// redivide divides q's fair share among its active children.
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

// magnitude is the number by which a leaf's schedulingPolicy compares resources: their memory or, under drf, their
// dominant share of the cluster.
func (p *policy) magnitude(q *queue, r yarn.Resource) (largest float64) {
	if q.order != drfPolicy {
		return float64(r[yarn.Memory])
	}
	for i, amount := range r {
		largest = max(largest, ratio(amount, p.cluster[i]))
	}
	return largest
}

// appFairShare is the magnitude of an application's fair share: its part of the leaf's, among the active applications.
// Under fifo the oldest has all of it.
func (p *policy) appFairShare(app *sched.App) float64 {
	q := queueOf(app.Queue)
	share := p.magnitude(q, p.fairShare(q))
	apps := float64(len(q.running))
	switch {
	case !app.Active(), q.order == fifoPolicy && q.running[0] != app:
		return 0
	case q.order == fifoPolicy:
		return share
	case p.config.sizeBasedWeight: // the weight of the mean demand approximates the mean weight, which would need a scan
		return share * (sizeWeight(float64(demand(app.Account()))) / sizeWeight(float64(demand(app.Queue.Account()))/apps) / apps)
	}
	return share / apps
}
