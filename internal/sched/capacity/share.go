package capacity

import (
	"math"

	"heddle/internal/yarn"
)

// A share is what a queue's spec comes to in a partition of one size, beside the siblings that it has now.
type share struct {
	fraction, maxFraction float32 // of its parent's guarantee and ceiling
	part, maxPart         float32 // of the partition
	guarantee, ceiling    yarn.Resource
	floor                 yarn.Resource // the guarantee, or one container if that is more
	userTop               yarn.Resource // the most that the user limit can be

	maxApps, maxAppsPerUser int
}

// proportional reports whether every share is a part of the partition, whatever its size.
func (t *tree) proportional() bool {
	for q := range t.root.all() {
		if !q.isRoot() && (q.capacity.vector != "" || !t.config.legacy && q.maximum.vector != "") {
			return false
		}
	}
	return true
}

// resolve works out every share. Mirrors come first, since the main tree's counts of applications depend on them.
func (t *tree) resolve(cluster yarn.Resource) {
	t.calc.cluster = cluster
	t.root.share = share{fraction: 1, maxFraction: 1, part: 1, maxPart: 1, guarantee: cluster, ceiling: cluster}
	if most := t.root.maximum; t.config.legacy && most.unit() == percent {
		t.root.maxFraction, t.root.maxPart = most.value()/100, most.value()/100
	}
	for q := range t.root.all() {
		if !q.access.has(q.label) {
			q.share = share{}
		}
		if t.config.legacy {
			t.divideLegacy(q)
		} else {
			t.divideByResource(q)
		}
		q.floor = t.calc.greater(q.guarantee, t.calc.step)
		if q.userTop = times(q.floor, q.factor); !q.factorApplies() {
			q.userTop = t.calc.down(q.ceiling)
		}
		t.limitApps(q)
		for _, twin := range q.twins {
			if twin.hasCapacity() {
				q.maxApps, q.maxAppsPerUser = max(q.maxApps, twin.maxApps), max(q.maxAppsPerUser, twin.maxAppsPerUser)
			}
		}
	}
}

func (q *queue) factorApplies() bool { return q.factor != noFactor && !q.guarantee.IsZero() }

// claim is the capacity that counts now.
func (q *queue) claim() amount {
	if q.origin == fromManaged && !q.entitled {
		return uniform(0, q.capacity.unit())
	}
	return q.capacity
}

// divideLegacy gives a parent's children their shares. The products of fractions are float32 and then truncate, so
// 70% of 102400 MB is 71679. Hadoop: AbstractParentQueue.updateClusterResourceLegacyMode.
func (t *tree) divideLegacy(parent *queue) {
	var weights float32
	var claimed yarn.Resource
	for _, q := range parent.children {
		claim := q.claim()
		if claimed = claimed.Add(claim.resource()); claim.unit() == weight {
			weights += claim.value()
		}
	}
	for _, q := range parent.children {
		claim := q.claim()
		if claim.unit() == absolute {
			q.guarantee = claim.resource()
			if t.calc.less(parent.guarantee, claimed) {
				q.guarantee = scale(q.guarantee, parent.guarantee, claimed)
			}
			q.ceiling = orElse(q.maximum.resource(), parent.ceiling).Min(parent.ceiling)
			t.deriveFractions(q)
			continue
		}
		q.fraction, q.maxFraction = claim.value()/100, 1
		if claim.unit() == weight && weights > 0 {
			q.fraction = claim.value() / weights
		}
		if q.maximum.unit() == percent {
			q.maxFraction = q.maximum.value() / 100
		}
		q.part, q.maxPart = q.fraction*parent.part, q.maxFraction*parent.maxPart
		q.guarantee, q.ceiling = times(t.calc.cluster, q.part), times(t.calc.cluster, q.maxPart)
	}
}

// scale multiplies each dimension of r by has over claimed.
func scale(r, has, claimed yarn.Resource) yarn.Resource {
	for i := range r {
		if claimed[i] > 0 {
			r[i] = int64(float32(r[i]) * (float32(has[i]) / float32(claimed[i])))
		}
	}
	return r
}

func (t *tree) deriveFractions(q *queue) {
	q.fraction, q.maxFraction = t.calc.divide(q.guarantee, q.parent.guarantee), t.calc.divide(q.ceiling, q.parent.ceiling)
	q.part, q.maxPart = q.fraction*q.parent.part, q.maxFraction*q.parent.maxPart
}

// divideByResource shares out each resource on its own: absolute amounts first, then percentages of what those
// leave, then weights of the rest. Hadoop: ResourceCalculationDriver.
func (t *tree) divideByResource(parent *queue) {
	for i := range t.config.settings.Types.Len() {
		left := parent.guarantee[i]
		for _, u := range []unit{absolute, percent, weight} {
			left = divideOne(parent, i, u, left)
		}
	}
	for _, q := range parent.children {
		t.deriveFractions(q)
	}
}

// divideOne serves the children that give dimension i in the unit u, and returns what is then left.
func divideOne(parent *queue, i int, u unit, pool int64) (left int64) {
	var sum float64
	for _, q := range parent.children {
		if claim := q.claim(); claim.units[i] == u {
			sum += claim.values[i]
		}
	}
	left = pool
	for _, q := range parent.children {
		claim := q.claim()
		if claim.units[i] != u {
			continue
		}
		amount := claim.values[i]
		switch {
		case u == percent:
			amount = amount * float64(pool) / 100
		case u == weight && sum > 0:
			amount = math.Round(amount * float64(pool) / sum)
		case sum > float64(pool):
			amount = amount * float64(pool) / sum
		}
		most := q.maximum.values[i]
		if q.maximum.units[i] == percent {
			most = most * float64(parent.ceiling[i]) / 100
		}
		if q.ceiling[i] = parent.ceiling[i]; most >= 1 {
			q.ceiling[i] = min(int64(most), parent.ceiling[i])
		}
		if q.guarantee[i] = min(int64(amount), q.ceiling[i], left); q.guarantee[yarn.Memory] == 0 {
			q.guarantee[i] = 0 // nothing runs without memory
		}
		left -= q.guarantee[i]
	}
	return left
}

// limitApps follows Hadoop's AbstractLeafQueue.updateMaximumApplications, but a queue whose part of the cluster is not
// known until a node joins takes applications meanwhile.
func (t *tree) limitApps(q *queue) {
	c := t.config
	base, fixed := c.maxApps, q.capacity.unit() != absolute
	if c.maxAppsPerLeaf > 0 {
		base = min(base, c.maxAppsPerLeaf)
	}
	switch {
	case q.origin == fromManaged:
		q.maxApps, q.maxAppsPerUser = unlimited, unlimited
		return
	case q.ownMaxApps >= 0:
		q.maxApps = q.ownMaxApps
	case c.maxAppsPerLeaf > 0 && fixed, t.calc.cluster.IsZero() && (!c.legacy || !fixed):
		q.maxApps = base
	default:
		q.maxApps = int(float32(base) * q.part)
	}
	if q.maxAppsPerUser = q.maxApps; q.factor != noFactor {
		q.maxAppsPerUser = min(q.maxApps, int(truncate(float64(float32(q.maxApps)*(q.userPercent/100)*q.factor))))
	}
}
