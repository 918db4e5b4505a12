package capacity

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"heddle/internal/yarn"
)

// tolerance is how far siblings' fractions may add up from 1: three of 33.33% pass, and three of 33.3% do not.
const tolerance = 0.0005

// validate finds the settings that are valid on their own, but conflict with each other.
func (l *loader) validate(t *tree) {
	for q := range t.root.all() {
		l.checkSpec(q.spec)
		if q.parent != nil && q.parent.stopped && q.state == yarn.QueueRunning {
			l.fail(q.key(stateKey), q.path+" cannot be RUNNING, since its parent is STOPPED", "remove this, or start "+q.parent.path)
		}
		if q.managed || q.flexible {
			l.checkTemplate(q)
		}
		l.checkLabels(q.spec, q.parent)
		l.checkCapacities(q)
		for _, labelQueue := range q.labelQueues {
			l.checkCapacities(labelQueue)
		}
	}
}

// checkCapacities applies the rules of legacy queue mode. As in Hadoop, the children of a queue that sets nothing for a
// label are not checked in that label.
func (l *loader) checkCapacities(q *queue) {
	if !l.legacy || l.unreadable {
		return
	}
	if !q.isRoot() {
		l.checkAbsolute(q)
	}
	if len(q.children) > 0 && (q.label == "" || q.isRoot() || q.byLabel[q.label] != nil) {
		l.checkChildren(q)
	}
}

func (l *loader) checkSpec(s *spec) {
	if s.maxLifetime > 0 && s.lifetime > s.maxLifetime {
		l.fail(s.key(defaultLifetimeKey), fmt.Sprintf("the default lifetime, %v, is above the longest, %v", s.lifetime, s.maxLifetime),
			"lower it, or raise "+s.key(maxLifetimeKey))
	}
	for _, user := range slices.Sorted(maps.Keys(s.userWeights)) {
		if w := s.userWeights[user]; s.leaf && w.value > 100/s.minUserLimitPercent {
			problem := fmt.Sprintf("a weight in %s can be at most %g, which is 100 over its %s", s.path, 100/s.minUserLimitPercent, minUserLimitKey)
			l.fail(w.key, problem, "lower the weight, or "+s.key(minUserLimitKey))
		}
	}
}

func (l *loader) checkTemplate(q *queue) {
	leaf := l.autoCreatedSpec(q.spec, wildcard, true)
	l.checkSpec(leaf)
	l.checkLabels(leaf, q)
	for _, labelQueue := range q.labelQueues {
		l.checkTemplateUnit(labelQueue, leaf.forLabel(labelQueue.label))
	}
	switch {
	case q.managed && q.flexible:
		l.fail(q.key(managedKey), q.path+" has both ways to auto-create queues", "remove this, or "+q.key(flexibleKey))
	case q.managed && len(q.children) > 0:
		l.fail(q.key(childrenKey), q.path+" makes its leaves from a template, so it can have no others",
			"remove this, or use "+q.key(flexibleKey))
	case q.managed:
		l.checkTemplateUnit(q, leaf)
	case !l.unreadable:
		if why := l.whyNotAllWeights(q, leaf); why != "" {
			l.warn(q.key(flexibleKey), "no queue can be made: "+why, "give it a weight such as 1w, or set "+legacyModeKey+" to false")
		}
	}
}

func (l *loader) checkTemplateUnit(q *queue, leaf *spec) {
	switch {
	case !q.managed || !l.legacy || l.unreadable:
	case leaf.configured.unit() == weight:
		l.fail(leaf.key(capacityKey), "this kind of template cannot give a weight", "write a percentage, or use "+q.key(flexibleKey))
	case leaf.configured.value() > 0 && (leaf.configured.unit() == absolute) != (q.configured.unit() == absolute):
		l.fail(leaf.key(capacityKey), "a template gives absolute amounts exactly when its parent does",
			"write it as "+q.key(capacityKey)+" is written")
	}
}

// whyNotAllWeights says why a flexible queue cannot join the children of parent, or returns "". In legacy queue mode
// all of them must use weights.
func (c *Config) whyNotAllWeights(parent *queue, s *spec) string {
	for _, other := range append(slices.Clip(parent.declared), s) {
		if c.legacy && other.configured.unit() != weight && other.configured.value() > 0 {
			return other.key(capacityKey) + " is not a weight"
		}
	}
	return ""
}

// exceeds compares amounts as Hadoop does before there is a cluster to take shares of.
func (l *loader) exceeds(a, b yarn.Resource) bool {
	if l.rules.AllDimensions {
		return a != b && b.FitsIn(a)
	}
	return a[yarn.Memory] > b[yarn.Memory]
}

func (l *loader) checkAbsolute(q *queue) {
	least := q.configured.resource()
	most := q.configuredMax.resource()
	above := q.parent.configuredMax.resource()
	if !most.IsZero() && l.exceeds(least, most) {
		l.fail(q.key(capacityKey), fmt.Sprintf("%v is above the queue's maximum capacity, %v", q.configured, q.configuredMax),
			"lower it, or raise "+q.key(maxCapacityKey))
	}
	if !above.IsZero() && l.exceeds(most, above) {
		l.fail(q.key(maxCapacityKey), fmt.Sprintf("%v is above the parent's maximum capacity, %v", q.configuredMax, q.parent.configuredMax),
			"lower it, or raise "+q.parent.key(maxCapacityKey))
	}
}

// checkChildren holds a parent to the rules of legacy queue mode. Hadoop: AbstractParentQueue.setChildQueues.
func (l *loader) checkChildren(parent *queue) {
	var first *queue // the first child that has a capacity; 0% is compatible with any unit
	var fractions float32
	var amounts yarn.Resource
	for _, q := range parent.children {
		switch {
		case q.configured.unit() == percent && q.configured.value() == 0:
			continue
		case first == nil:
			first = q
		case first.configured.unit() != q.configured.unit():
			l.fail(q.key(capacityKey), fmt.Sprintf("the children of %s mix %v and %v", parent.path, first.configured.unit(), q.configured.unit()),
				"write them all in one way, or set "+legacyModeKey+" to false")
			return
		}
		fractions = fractions + q.configured.value()/100
		amounts = amounts.Add(q.configured.resource())
	}
	if first == nil && parent.label != "" {
		return // a label in which no child has capacity earns at most a warning
	} else if first == nil {
		first = parent.children[0]
	}
	key := first.key(capacityKey)
	u := first.configured.unit()
	switch {
	case !parent.isRoot() && (u == absolute) != (parent.configured.unit() == absolute):
		l.fail(key, fmt.Sprintf("%s uses %v, and its children use %v", parent.path, parent.configured.unit(), u),
			"use absolute amounts for both or neither, or set "+legacyModeKey+" to false")
	case u == absolute && !parent.isRoot() && parent.configured.value() > 0 && l.exceeds(amounts, parent.configured.resource()):
		l.fail(key, fmt.Sprintf("children of %s add up to %s, and it has %v", parent.path, l.settings.Types.Format(amounts), parent.configured),
			"lower this queue or a sibling, or raise "+parent.key(capacityKey))
	case u == percent:
		l.checkSum(parent, key, float64(fractions))
	}
}

// checkSum checks that the children's percentages add up to 100, or to 0 where that is allowed.
func (l *loader) checkSum(parent *queue, key string, sum float64) {
	own := parent.configured
	if parent.isRoot() {
		own = hundredPercent
	}
	strict := own.unit() == percent && !parent.zeroSum
	problem := fmt.Sprintf("children of %s add up to %.5g%%", parent.path, sum*100)
	switch {
	case sum > 1+tolerance:
		l.fail(key, problem, fmt.Sprintf("take %.4g from this queue or a sibling", sum*100-100))
	case sum < 1-tolerance && sum > tolerance:
		l.fail(key, problem, fmt.Sprintf("add %.4g to this queue or a sibling", math.Abs(100-sum*100)))
	case strict && sum <= tolerance && own.value()/100 > tolerance:
		l.fail(parent.key(childrenKey), problem, "give them capacities that add up to 100, starting with "+key)
	case strict && sum > tolerance && own.value() == 0:
		l.fail(key, problem+" of a parent that has no capacity", "set "+parent.key(capacityKey)+", or set "+parent.key(zeroSumKey)+" to true")
	}
}
