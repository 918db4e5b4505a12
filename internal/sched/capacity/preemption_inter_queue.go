package capacity

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A interQueueSelector is a ground on which one leaf takes from another. A leaf gains only whole containers within what it is
// due, and loses only while it is above what it keeps, which is never less than its guarantee. Queue priority alone
// goes below that, and only downhill.
type interQueueSelector struct {
	*preemptionRound
	wait               time.Duration
	cause              string
	claimants, victims []*queue
	target, retained   func(*queue) yarn.Resource
	byPriority         bool

	sorted     bool
	userShares map[*queue]map[*sched.Account]*idealAssignment
}

// interQueueSelectors lists the grounds that have both parties. Guarantees are restored from those above their ideal shares.
// Their containers may be on the wrong nodes, so next comes anyone who is above their guarantee.
func (c *preemptionRound) interQueueSelectors() (selectors []sched.CandidateSelector) {
	add := func(g interQueueSelector) {
		if len(g.claimants) > 0 && len(g.victims) > 0 {
			g.preemptionRound = c
			g.victims = slices.Clone(g.victims)
			g.userShares = map[*queue]map[*sched.Account]*idealAssignment{}
			selectors = append(selectors, &g)
		}
	}
	var preemptable []*queue
	for q := range c.root.all() {
		if q.leaf && !q.preemptionDisabled && q.account.Containers > 0 {
			preemptable = append(preemptable, q)
		}
	}
	overGuaranteed := filterQueues(preemptable, c.beyondDeadZone)
	underserved := filterQueues(c.pendingLeaves, func(q *queue) bool { return !q.underservedSince.IsZero() })
	guaranteed := func(q *queue) yarn.Resource { return q.guaranteed }
	ideal := func(q *queue) yarn.Resource { return c.ideal(q).Max(q.guaranteed) }
	for _, retained := range []func(*queue) yarn.Resource{ideal, guaranteed} {
		add(interQueueSelector{wait: c.settings.waitBeforeKill, cause: "is in a queue below its guarantee", claimants: underserved, victims: overGuaranteed, target: guaranteed, retained: retained})
	}
	if c.settings.byPriority {
		add(interQueueSelector{
			wait: c.settings.waitBeforeKill, cause: "is in a queue of higher priority that is below its guarantee", byPriority: true,
			claimants: filterQueues(underserved, func(q *queue) bool { return c.round.Now.Sub(q.underservedSince) >= c.settings.priorityDelay }),
			victims:   preemptable, target: guaranteed, retained: func(*queue) yarn.Resource { return yarn.Resource{} },
		})
	}
	if c.settings.balance && len(overGuaranteed) > 0 {
		add(interQueueSelector{
			wait: c.settings.balanceWait, cause: "is in a queue below its share of the spare room",
			claimants: filterQueues(c.pendingLeaves, func(q *queue) bool { return c.isUnder(q, c.ideal(q)) }),
			victims:   overGuaranteed, target: c.ideal, retained: ideal,
		})
	}
	return selectors
}

// beyondDeadZone looks at the ledger and not at the round, so a leaf that is beyond it pays all that it owes.
func (c *preemptionRound) beyondDeadZone(q *queue) bool {
	held := c.s.Allocated(q.account)
	return c.exceeds(held, times(q.guaranteed, float32(1+c.settings.deadZone)), held, c.settings.conservative)
}

// WaitBeforeKill implements sched.Ground.
func (g *interQueueSelector) WaitBeforeKill() (time.Duration, string) { return g.wait, g.cause }

// Claimants implements sched.Ground.
func (g *interQueueSelector) Claimants() []*sched.Account {
	return g.pendingApps(sortedBy(g.claimants, func(q *queue) float32 { return g.calc.divide(g.round.Allocated(q.account), q.nonZeroGuaranteed) }))
}

func sortedBy(queues []*queue, key func(*queue) float32) []*queue {
	keys := make(map[*queue]float32, len(queues))
	for _, q := range queues {
		keys[q] = key(q)
	}
	return slices.SortedStableFunc(slices.Values(queues), func(a, b *queue) int { return cmp.Compare(keys[a], keys[b]) })
}

// IsEntitled implements sched.Ground. A user's limit grows with the leaf, so it is taken as it will be once the leaf
// has its due.
func (g *interQueueSelector) IsEntitled(k *sched.Ask) bool {
	q := leafOf(k.Account())
	user := k.Account().Parent
	if !g.fitsWithin(g.target(q), q.account, k) || g.byPriority && g.round.Now.Sub(q.underservedSince) < g.settings.priorityDelay {
		return false
	}
	held := g.round.Allocated(user)
	if g.calc.less(held, userOf(user).userLimit()) {
		return true
	}
	if g.userShares[q] == nil {
		g.userShares[q] = g.divideAmongUsers(q, g.target(q), true)
	}
	return g.calc.less(held, g.userShares[q][user].assigned)
}

// Victims implements sched.Ground: the leaf with the largest excess first, and in it whoever is served last.
func (g *interQueueSelector) Victims(k *sched.Ask) iter.Seq[*sched.Account] {
	if !g.sorted {
		g.victims = filterQueues(g.victims, func(q *queue) bool { return !g.s.Fits(g.round.Allocated(q.account), g.retained(q)) })
		g.victims = sortedBy(g.victims, func(q *queue) float32 { return -g.calc.divide(g.excess(q), g.calc.cluster) })
		g.sorted = true
	}
	return func(yield func(*sched.Account) bool) {
		for _, q := range g.victims {
			if !g.roundAllowsMarking() {
				return
			}
			for _, a := range slices.Backward(g.appsInOrder(q)) {
				if !g.mustGiveUp(q, leafOf(k.Account()), g.round.Allocated(q.account)) || !g.MayMark(a, k) {
					break
				}
				if a.Containers > 0 && !yield(a) {
					return
				}
			}
		}
	}
}

// excess is what a leaf has to spare, beyond what earlier rounds have warned.
func (g *interQueueSelector) excess(q *queue) yarn.Resource {
	return g.round.Allocated(q.account).Add(g.round.Marked(q.account)).Sub(g.retained(q)).Max(yarn.Resource{})
}

// CanPreempt implements sched.Ground. AMs go only while they hold more than their part of the guarantee.
func (g *interQueueSelector) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	q := leafOf(c.Account())
	if c.AM && (g.byPriority || !g.calc.less(times(q.guaranteed, q.maxAMPercent), g.round.AMAllocated(q.account))) {
		return false
	}
	return !q.preemptionDisabled && (g.byPriority || g.beyondDeadZone(q)) && g.mustGiveUp(q, leafOf(k.Account()), c.Size)
}

// mustGiveUp reports whether one leaf must give up something of a size to another. Each queue above it that would be the
// poorer must be above its own guarantee too.
func (g *interQueueSelector) mustGiveUp(from, to *queue, size yarn.Resource) bool {
	if from == to || !g.exceeds(g.round.Allocated(from.account), g.retained(from), size, g.settings.conservative) {
		return false
	}
	for ; to.ancestorUnder(from.parent) == nil; from = from.parent {
		if above := from.parent; !g.byPriority && !g.exceeds(g.round.Allocated(above.account), above.guaranteed, size, false) {
			return false
		}
	}
	return !g.byPriority || from.effectivePriority() < to.ancestorUnder(from.parent).effectivePriority()
}

// ancestorUnder is the child of parent that q is or is beneath, or nil.
func (q *queue) ancestorUnder(parent *queue) *queue {
	for q != nil && q.parent != parent {
		q = q.parent
	}
	return q
}

// roundAllowsMarking keeps a weaker ground from doing what a stronger one is only waiting for its quota to do.
func (g *interQueueSelector) roundAllowsMarking() bool {
	return (g.limitedSelector == nil || g.limitedSelector == g) && g.belowMarkLimit(g.root.account, g.roundLimit)
}

// MayMark implements sched.Ground.
func (g *interQueueSelector) MayMark(app *sched.Account, _ *sched.Ask) bool {
	if !g.roundAllowsMarking() {
		return false
	}
	q := leafOf(app)
	quota := g.calc.timesRoundUp(g.excess(q).Min(g.roundLimit), g.settings.naturalTermination)
	marked := g.round.Marked(q.account)
	if marked.IsZero() || g.exceeds(quota, marked, quota, false) {
		return true
	}
	g.limitedSelector = g
	return false
}
