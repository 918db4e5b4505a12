package capacity

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An interQueueSelector is one kind of inter-queue preemption, in which a leaf takes containers from other leaves.
//
// A claimant gains a container only if the whole container fits within its target. A victim loses containers only while
// it holds more than it retains, which is at least its guaranteed capacity. The exception is preemption by queue
// priority: there a victim retains nothing, and loses only to a queue of higher priority.
// Hadoop: FifoCandidatesSelector, and QueuePriorityContainerCandidateSelector for queue priority.
type interQueueSelector struct {
	*roundState
	wait           time.Duration              // from marking a container to killing it
	cause          string                     // for the diagnostics of a killed container
	claimantLeaves []*queue                   // the leaves that may gain
	victimLeaves   []*queue                   // the leaves that may lose
	target         func(*queue) yarn.Resource // up to which a claimant gains
	retained       func(*queue) yarn.Resource // down to which a victim loses
	byPriority     bool
	byUsage        bool // it spares the victims whom the order by recent usage would give the containers back

	sorted     bool                   // VictimApps has filtered and sorted victimLeaves
	userShares map[*queue]assignments // each claimant's target, divided among its users
}

// interQueueSelectors lists the selectors that have both claimants and victims, in order of precedence:
//
//  1. Leaves below their guaranteed capacity take from leaves above their ideal assignment.
//  2. The same claimants take from any leaf above its guaranteed capacity, since the containers of the first victims
//     may be on nodes that they cannot use.
//  3. With underutilized-preemption, leaves that have been below their guaranteed capacity for the delay take from
//     queues of lower priority.
//  4. With preemption-to-balance-queue-after-satisfied, leaves below their ideal assignment take from leaves above
//     theirs.
//
// With usage half-lives, a guarantee is first taken back from those who have used more lately, and balancing takes only
// from them.
func (c *roundState) interQueueSelectors() (selectors []sched.CandidateSelector) {
	add := func(sel interQueueSelector) {
		if len(sel.claimantLeaves) > 0 && len(sel.victimLeaves) > 0 {
			sel.roundState = c
			sel.victimLeaves = slices.Clone(sel.victimLeaves)
			sel.userShares = map[*queue]assignments{}
			selectors = append(selectors, &sel)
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
	idealOrGuaranteed := func(q *queue) yarn.Resource { return c.ideal(q).Max(q.guaranteed) }

	if c.s.RemembersUsage() {
		add(interQueueSelector{
			wait:           c.settings.waitBeforeKill,
			cause:          "is in a queue below its guaranteed capacity",
			claimantLeaves: underserved,
			victimLeaves:   filterQueues(overGuaranteed, (*queue).isOrderedByUsage),
			target:         guaranteed,
			retained:       guaranteed,
			byUsage:        true,
		})
	}
	for _, retained := range []func(*queue) yarn.Resource{idealOrGuaranteed, guaranteed} {
		add(interQueueSelector{
			wait:           c.settings.waitBeforeKill,
			cause:          "is in a queue below its guaranteed capacity",
			claimantLeaves: underserved,
			victimLeaves:   overGuaranteed,
			target:         guaranteed,
			retained:       retained,
		})
	}
	if c.settings.byPriority {
		add(interQueueSelector{
			wait:           c.settings.waitBeforeKill,
			cause:          "is in a queue of higher priority that is below its guaranteed capacity",
			claimantLeaves: filterQueues(underserved, c.pastPriorityDelay),
			victimLeaves:   preemptable,
			target:         guaranteed,
			retained:       func(*queue) yarn.Resource { return yarn.Resource{} },
			byPriority:     true,
		})
	}
	if c.settings.balance && len(overGuaranteed) > 0 {
		add(interQueueSelector{
			wait:           c.settings.balanceWait,
			cause:          "is in a queue below its ideal share",
			claimantLeaves: filterQueues(c.pendingLeaves, func(q *queue) bool { return c.isUnder(q, c.ideal(q)) }),
			victimLeaves:   overGuaranteed,
			target:         c.ideal,
			retained:       idealOrGuaranteed,
			byUsage:        true,
		})
	}
	return selectors
}

func (c *roundState) pastPriorityDelay(q *queue) bool {
	return c.round.HasLasted(q.underservedSince, c.settings.priorityDelay)
}

// beyondDeadZone reports whether a leaf exceeds its guaranteed capacity by more than max_ignored_over_capacity. It
// judges by what the leaf holds now, and not by the round's claims, so a leaf that is beyond the dead zone can lose all
// of its excess, and not only the part outside the zone.
func (c *roundState) beyondDeadZone(q *queue) bool {
	held := c.s.Allocated(q.account)
	return c.exceeds(held, times(q.guaranteed, float32(1+c.settings.deadZone)), held, c.settings.conservative)
}

// WaitBeforeKill implements sched.CandidateSelector.
func (sel *interQueueSelector) WaitBeforeKill() (time.Duration, string) { return sel.wait, sel.cause }

// ClaimantApps implements sched.CandidateSelector. The leaf that uses least of its guaranteed capacity comes first.
func (sel *interQueueSelector) ClaimantApps() []*sched.Account {
	usedFraction := func(q *queue) float32 { return sel.calc.divide(sel.round.Allocated(q.account), q.nonZeroGuaranteed) }
	return sel.appsWithAsks(sortedBy(sel.claimantLeaves, usedFraction))
}

func sortedBy(queues []*queue, key func(*queue) float32) []*queue {
	keys := make(map[*queue]float32, len(queues))
	for _, q := range queues {
		keys[q] = key(q)
	}
	return slices.SortedStableFunc(slices.Values(queues), func(a, b *queue) int { return cmp.Compare(keys[a], keys[b]) })
}

// IsEntitled implements sched.CandidateSelector. The container must fit within the leaf's target, and the user must be
// below the user limit. That limit grows with the leaf's usage, so a user is also entitled while below their part of
// the target.
func (sel *interQueueSelector) IsEntitled(k *sched.Ask) bool {
	q := leafOf(k.Account())
	if !sel.fitsWithin(sel.target(q), q.account, k) || sel.byPriority && !sel.pastPriorityDelay(q) {
		return false
	}
	user := k.Account().Parent
	held := sel.round.Allocated(user)
	if sel.calc.less(held, userOf(user).userLimit()) {
		return true
	}
	if sel.userShares[q] == nil {
		sel.userShares[q] = sel.divideAmongUsers(q, sel.target(q), true)
	}
	return sel.calc.less(held, sel.userShares[q][user].assigned)
}

// VictimApps implements sched.CandidateSelector. The leaf with the largest excess comes first, and within a leaf the
// application that is served last.
func (sel *interQueueSelector) VictimApps(k *sched.Ask) iter.Seq[*sched.Account] {
	if !sel.sorted {
		aboveRetained := func(q *queue) bool { return !sel.s.Fits(sel.round.Allocated(q.account), sel.retained(q)) }
		sel.victimLeaves = filterQueues(sel.victimLeaves, aboveRetained)
		sel.victimLeaves = sortedBy(sel.victimLeaves, func(q *queue) float32 { return -sel.calc.divide(sel.excess(q), sel.calc.cluster) })
		sel.sorted = true
	}
	return func(yield func(*sched.Account) bool) {
		for _, q := range sel.victimLeaves {
			if !sel.roundAllowsMarking() {
				return
			}
			for _, a := range slices.Backward(sel.appsInOrder(q)) {
				if !sel.mustGiveUp(q, leafOf(k.Account()), sel.round.Allocated(q.account)) {
					break
				}
				if sel.isSpared(a.App, k) {
					break
				}
				mayMark := sel.MayMark(a, k)
				if !mayMark {
					break
				}
				if a.Containers > 0 && !yield(a) {
					return
				}
			}
		}
	}
}

// excess is what a leaf holds above what it retains. Containers that earlier rounds marked count as gone, and those
// that this round has marked do not.
func (sel *interQueueSelector) excess(q *queue) yarn.Resource {
	return sel.round.Allocated(q.account).Add(sel.round.Marked(q.account)).Sub(sel.retained(q)).Max(yarn.Resource{})
}

// CanPreempt implements sched.CandidateSelector. An AM is preempted only while the leaf's AMs hold more than
// maximum-am-resource-percent of its guaranteed capacity, and never for queue priority.
func (sel *interQueueSelector) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	q := leafOf(c.Account())
	if c.AM && (sel.byPriority || !sel.calc.less(times(q.guaranteed, q.maxAMPercent), sel.round.AMAllocated(q.account))) {
		return false
	}
	if sel.isSpared(c.App, k) {
		return false
	}
	return !q.preemptionDisabled && (sel.byPriority || sel.beyondDeadZone(q)) && sel.mustGiveUp(q, leafOf(k.Account()), c.Size)
}

func (sel *interQueueSelector) isSpared(victim *sched.App, k *sched.Ask) bool {
	return sel.byUsage && !sel.s.UsageAllowsPreemption(k.App, victim)
}

// mustGiveUp reports whether the leaf from must give up resources of the kinds in size to the leaf to. It must hold
// more than it retains, and each of its ancestors below the common ancestor must be above its own guaranteed capacity.
// For queue priority, the priorities of the common ancestor's two children are compared instead.
func (sel *interQueueSelector) mustGiveUp(from, to *queue, size yarn.Resource) bool {
	if from == to || !sel.exceeds(sel.round.Allocated(from.account), sel.retained(from), size, sel.settings.conservative) {
		return false
	}
	for to.ancestorUnder(from.parent) == nil {
		from = from.parent
		if !sel.byPriority && !sel.exceeds(sel.round.Allocated(from.account), from.guaranteed, size, false) {
			return false
		}
	}
	return !sel.byPriority || from.effectivePriority() < to.ancestorUnder(from.parent).effectivePriority()
}

// ancestorUnder returns the child of parent that is q or an ancestor of q, or nil if q is not beneath parent.
func (q *queue) ancestorUnder(parent *queue) *queue {
	for q != nil && q.parent != parent {
		q = q.parent
	}
	return q
}

// roundAllowsMarking applies total_preemption_per_round. It also stops every other inter-queue selector once
// natural_termination_factor has stopped one. Otherwise a later selector would take from worse victims what the earlier
// one will get in the next round.
func (sel *interQueueSelector) roundAllowsMarking() bool {
	return (sel.limitedSelector == nil || sel.limitedSelector == sel) && sel.belowMarkLimit(sel.root.account, sel.roundLimit)
}

// MayMark implements sched.CandidateSelector. In one leaf a round may newly mark natural_termination_factor of the
// leaf's excess, or of the round's limit if that is less. A refusal for that reason is recorded in limitedSelector.
func (sel *interQueueSelector) MayMark(app *sched.Account, _ *sched.Ask) bool {
	if !sel.roundAllowsMarking() {
		return false
	}
	q := leafOf(app)
	limit := sel.calc.timesRoundUp(sel.excess(q).Min(sel.roundLimit), sel.settings.naturalTermination)
	marked := sel.round.Marked(q.account)
	if marked.IsZero() || sel.exceeds(limit, marked, limit, false) {
		return true
	}
	sel.limitedSelector = sel
	return false
}
