package capacity

import (
	"math"

	"heddle/internal/yarn"
)

// An effectiveCapacity is what a queue's spec comes to in a partition of a given size, beside the siblings that it has
// now.
// Hadoop: QueueCapacities, and the effective minimum and maximum of QueueResourceQuotas.
type effectiveCapacity struct {
	relativeCapacity float32 // as a fraction of the parent's guaranteed capacity
	relativeMax      float32 // as a fraction of the parent's maximum capacity
	absoluteCapacity float32 // as a fraction of the partition
	absoluteMax      float32 // likewise

	guaranteed        yarn.Resource
	maxCapacity       yarn.Resource
	nonZeroGuaranteed yarn.Resource // guaranteed, or the minimum allocation if that is more
	maxUserLimit      yarn.Resource // the cap on the user limit: by user-limit-factor, or else the maximum capacity

	maxApps, maxAppsPerUser int
}

// proportional reports whether every queue's capacities are fractions of the partition that do not depend on its size.
func (t *tree) proportional() bool {
	for q := range t.root.all() {
		if !q.isRoot() && (q.configured.text != "" || !t.config.legacy && q.configuredMax.text != "") {
			return false
		}
	}
	return true
}

// resolve computes every queue's effectiveCapacity. Label trees must be resolved before the default partition's, whose
// maximum-applications is the largest of any partition.
func (t *tree) resolve(cluster yarn.Resource) {
	t.calc.cluster = cluster
	t.root.effectiveCapacity = effectiveCapacity{
		relativeCapacity: 1, relativeMax: 1, absoluteCapacity: 1, absoluteMax: 1,
		guaranteed: cluster, maxCapacity: cluster,
	}
	if most := t.root.configuredMax; t.config.legacy && most.unit() == percent {
		t.root.relativeMax = most.value() / 100
		t.root.absoluteMax = most.value() / 100
	}
	for q := range t.root.all() {
		if !q.access.has(q.label) {
			q.effectiveCapacity = effectiveCapacity{}
		}
		if t.config.legacy {
			t.divideLegacy(q)
		} else {
			t.divideByResource(q)
		}
		q.nonZeroGuaranteed = t.calc.greater(q.guaranteed, t.calc.minAllocation)
		q.maxUserLimit = times(q.nonZeroGuaranteed, q.userLimitFactor)
		if !q.factorApplies() {
			q.maxUserLimit = t.calc.roundDown(q.maxCapacity)
		}
		t.computeMaxApps(q)
		for _, labelQueue := range q.labelQueues {
			if labelQueue.hasCapacity() {
				q.maxApps = max(q.maxApps, labelQueue.maxApps)
				q.maxAppsPerUser = max(q.maxAppsPerUser, labelQueue.maxAppsPerUser)
			}
		}
	}
}

func (q *queue) factorApplies() bool { return q.userLimitFactor != noFactor && !q.guaranteed.IsZero() }

// entitledCapacity is the configured capacity, or zero for a managed leaf that is not entitled to it now.
func (q *queue) entitledCapacity() capacityVector {
	if q.origin == fromManaged && !q.entitled {
		return uniform(0, q.configured.unit())
	}
	return q.configured
}

// divideLegacy computes the capacities of a parent's children in legacy queue mode. Fractions are multiplied in float32
// and the result is truncated, so 70% of 102400 MB is 71679 MB. Absolute amounts that exceed the parent's are scaled
// down together.
// Hadoop: AbstractParentQueue.updateClusterResourceLegacyMode.
func (t *tree) divideLegacy(parent *queue) {
	var weights float32
	var wanted yarn.Resource
	for _, q := range parent.children {
		capacity := q.entitledCapacity()
		wanted = wanted.Add(capacity.resource())
		if capacity.unit() == weight {
			weights += capacity.value()
		}
	}
	for _, q := range parent.children {
		capacity := q.entitledCapacity()
		if capacity.unit() == absolute {
			q.guaranteed = capacity.resource()
			if t.calc.less(parent.guaranteed, wanted) {
				q.guaranteed = scale(q.guaranteed, parent.guaranteed, wanted)
			}
			q.maxCapacity = orElse(q.configuredMax.resource(), parent.maxCapacity).Min(parent.maxCapacity)
			t.deriveFractions(q)
			continue
		}
		q.relativeCapacity = capacity.value() / 100
		q.relativeMax = 1
		if capacity.unit() == weight && weights > 0 {
			q.relativeCapacity = capacity.value() / weights
		}
		if q.configuredMax.unit() == percent {
			q.relativeMax = q.configuredMax.value() / 100
		}
		q.absoluteCapacity = q.relativeCapacity * parent.absoluteCapacity
		q.absoluteMax = q.relativeMax * parent.absoluteMax
		q.guaranteed = times(t.calc.cluster, q.absoluteCapacity)
		q.maxCapacity = times(t.calc.cluster, q.absoluteMax)
	}
}

// scale multiplies each dimension of r by the ratio of has to wanted.
func scale(r, has, wanted yarn.Resource) yarn.Resource {
	for i := range r {
		if wanted[i] > 0 {
			r[i] = int64(float32(r[i]) * (float32(has[i]) / float32(wanted[i])))
		}
	}
	return r
}

// deriveFractions computes a queue's fractions from its amounts.
func (t *tree) deriveFractions(q *queue) {
	q.relativeCapacity = t.calc.divide(q.guaranteed, q.parent.guaranteed)
	q.relativeMax = t.calc.divide(q.maxCapacity, q.parent.maxCapacity)
	q.absoluteCapacity = q.relativeCapacity * q.parent.absoluteCapacity
	q.absoluteMax = q.relativeMax * q.parent.absoluteMax
}

// divideByResource computes the capacities of a parent's children outside legacy queue mode. Each resource is divided
// on its own: absolute amounts first, then percentages of what those leave, then weights of the rest.
// Hadoop: ResourceCalculationDriver.
func (t *tree) divideByResource(parent *queue) {
	for i := range t.config.settings.Types.Len() {
		left := parent.guaranteed[i]
		for _, u := range []unit{absolute, percent, weight} {
			left = divideOne(parent, i, u, left)
		}
	}
	for _, q := range parent.children {
		t.deriveFractions(q)
	}
}

// divideOne gives their parts of pool to the children that configure dimension i in the unit u, and returns what is
// left.
func divideOne(parent *queue, i int, u unit, pool int64) (left int64) {
	var sum float64
	for _, q := range parent.children {
		if capacity := q.entitledCapacity(); capacity.units[i] == u {
			sum += capacity.values[i]
		}
	}
	left = pool
	for _, q := range parent.children {
		capacity := q.entitledCapacity()
		if capacity.units[i] != u {
			continue
		}
		amount := capacity.values[i]
		switch {
		case u == percent:
			amount = amount * float64(pool) / 100
		case u == weight && sum > 0:
			amount = math.Round(amount * float64(pool) / sum)
		case sum > float64(pool):
			amount = amount * float64(pool) / sum
		}
		most := q.configuredMax.values[i]
		if q.configuredMax.units[i] == percent {
			most = most * float64(parent.maxCapacity[i]) / 100
		}
		q.maxCapacity[i] = parent.maxCapacity[i]
		if most >= 1 {
			q.maxCapacity[i] = min(int64(most), parent.maxCapacity[i])
		}
		q.guaranteed[i] = min(int64(amount), q.maxCapacity[i], left)
		if q.guaranteed[yarn.Memory] == 0 {
			q.guaranteed[i] = 0 // nothing runs without memory
		}
		left -= q.guaranteed[i]
	}
	return left
}

// computeMaxApps computes maximum-applications for the queue and for each of its users.
// Hadoop: AbstractLeafQueue.updateMaximumApplications. Unlike there, a queue whose fraction of the cluster is unknown
// until a node joins accepts applications meanwhile.
func (t *tree) computeMaxApps(q *queue) {
	c := t.config
	base := c.maxApps
	fixed := q.configured.unit() != absolute
	if c.maxAppsPerLeaf > 0 {
		base = min(base, c.maxAppsPerLeaf)
	}
	switch {
	case q.origin == fromManaged:
		q.maxApps = unlimited
		q.maxAppsPerUser = unlimited
		return
	case q.ownMaxApps >= 0:
		q.maxApps = q.ownMaxApps
	case c.maxAppsPerLeaf > 0 && fixed, t.calc.cluster.IsZero() && (!c.legacy || !fixed):
		q.maxApps = base
	default:
		q.maxApps = int(float32(base) * q.absoluteCapacity)
	}
	q.maxAppsPerUser = q.maxApps
	if q.userLimitFactor != noFactor {
		q.maxAppsPerUser = min(q.maxApps, int(truncate(float64(float32(q.maxApps)*(q.minUserLimitPercent/100)*q.userLimitFactor))))
	}
}
