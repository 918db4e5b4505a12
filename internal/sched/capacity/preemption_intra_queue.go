package capacity

import (
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An intraQueueRound is what the selectors of intra-queue preemption share. In intra-queue preemption an application
// takes containers from others in its own leaf. AMs are never preempted.
// Hadoop: IntraQueueCandidatesSelector, FifoIntraQueuePreemptionPlugin.
type intraQueueRound struct {
	*roundState
	leaves []*queue                       // those that have pending containers, and are eligible
	shares map[*sched.Account]assignments // by the leaf or user whose resources are divided
}

// intraQueueSelectors lists three selectors:
//
//   - User limits: a user below their limit takes from a user above theirs.
//   - Priority, under fifo ordering: an application takes from one of lower priority.
//   - Fairness, under fair ordering: an application below its share takes from one of the same user that is above its
//     own.
//
// preemption-order-policy keeps the first two from undoing each other. With userlimit_first, priority counts only among
// one user's applications. With priority_first it counts between users too, and the user limit never takes from a
// higher priority.
func (c *roundState) intraQueueSelectors() []sched.CandidateSelector {
	if !c.settings.intraQueue.enabled {
		return nil
	}
	w := &intraQueueRound{roundState: c, shares: map[*sched.Account]assignments{}}
	w.leaves = filterQueues(c.pendingLeaves, w.isEligible)
	if len(w.leaves) == 0 {
		return nil
	}
	users := &intraQueueSelector{w, "belongs to a user below their limit", w.belowUserShare, w.aboveUserShare}
	priority := &intraQueueSelector{w, "has a higher priority", w.mayOutrank, w.isOutranked}
	fairness := &intraQueueSelector{w, "is below its fair share", w.belowAppShare, w.aboveAppShare}
	if c.settings.intraQueue.priorityFirst {
		return []sched.CandidateSelector{priority, users, fairness}
	}
	return []sched.CandidateSelector{users, priority, fairness}
}

// isEligible reports whether a leaf allows intra-queue preemption, and holds at least minimum-threshold of its
// guaranteed capacity.
func (w *intraQueueRound) isEligible(q *queue) bool {
	return !q.preemptionDisabled && !q.intraQueueDisabled && q.engine.Apps > 1 && q.account.Containers > 0 &&
		w.calc.divide(w.s.Allocated(q.account), q.nonZeroGuaranteed) >= float32(w.settings.intraQueue.threshold)
}

// share is a user's ideal part of what their leaf holds, or an application's ideal part of what its user holds.
func (w *intraQueueRound) share(a *sched.Account) yarn.Resource {
	switch {
	case w.shares[a.Parent] != nil:
	case a.App == nil:
		w.shares[a.Parent] = w.divideAmongUsers(userOf(a).leaf, w.s.Allocated(a.Parent), false)
	default:
		w.shares[a.Parent] = w.divideAmongApps(a.Parent)
	}
	return w.shares[a.Parent][a].assigned
}

// belowUserShare reports whether one more container fits within the user's limit, or within their share.
func (w *intraQueueRound) belowUserShare(k *sched.Ask) bool {
	user := k.Account().Parent
	return user.Queue.Users() > 1 && (w.fitsWithin(userOf(user).userLimit(), user, k) || w.fitsWithin(w.share(user), user, k))
}

// aboveUserShare reports whether an application may lose a container to another user. Its user must be above their
// share, and still above the user limit without that container and without their AMs. So a user keeps the one container
// over the limit that the scheduler would grant again.
func (w *intraQueueRound) aboveUserShare(a, claimant *sched.Account, size yarn.Resource) bool {
	user := a.Parent
	outranksClaimant := w.settings.intraQueue.priorityFirst && leafOf(a).ordering != fair && a.App.Priority > claimant.App.Priority
	if user == claimant.Parent || outranksClaimant {
		return false
	}
	held := w.round.Allocated(user)
	return w.calc.less(userOf(user).userLimit(), held.Sub(w.round.AMAllocated(user)).Sub(size)) &&
		w.exceeds(held, w.share(user), size, w.settings.intraQueue.conservative)
}

// userMayGrow applies the user limit as OverUserLimit does. That is needed even between one user's applications, because a
// claim may be met from free resources.
func (w *intraQueueRound) userMayGrow(k *sched.Ask) bool {
	user := k.Account().Parent
	return !w.calc.less(userOf(user).userLimit(), w.round.Allocated(user))
}

// mayOutrank reports whether some application in the ask's leaf has a lower priority.
func (w *intraQueueRound) mayOutrank(k *sched.Ask) bool {
	q := leafOf(k.Account())
	apps := w.appsInOrder(q)
	return q.ordering != fair && k.App.Priority > apps[len(apps)-1].App.Priority && w.userMayGrow(k)
}

// isOutranked reports whether an application may lose a container to the claimant by priority.
func (w *intraQueueRound) isOutranked(a, claimant *sched.Account, _ yarn.Resource) bool {
	return a.App.Priority < claimant.App.Priority && (a.Parent == claimant.Parent || w.settings.intraQueue.priorityFirst)
}

// belowAppShare and aboveAppShare count memory alone, as fair ordering does.
func (w *intraQueueRound) belowAppShare(k *sched.Ask) bool {
	a := k.Account()
	return leafOf(a).ordering == fair && a.User.Apps > 1 && w.userMayGrow(k) &&
		w.round.Allocated(a)[yarn.Memory]+k.Size[yarn.Memory] <= w.share(a)[yarn.Memory]
}

func (w *intraQueueRound) aboveAppShare(a, claimant *sched.Account, _ yarn.Resource) bool {
	return a.Parent == claimant.Parent && w.round.Allocated(a)[yarn.Memory] > w.share(a)[yarn.Memory]
}

// An intraQueueSelector is one kind of intra-queue preemption, given by its tests for a claimant and for a victim.
type intraQueueSelector struct {
	*intraQueueRound
	cause      string
	isEntitled func(k *sched.Ask) bool
	isVictim   func(a, claimant *sched.Account, size yarn.Resource) bool
}

// WaitBeforeKill implements sched.CandidateSelector.
func (sel *intraQueueSelector) WaitBeforeKill() (time.Duration, string) {
	return sel.settings.waitBeforeKill, sel.cause
}

// ClaimantApps implements sched.CandidateSelector.
func (sel *intraQueueSelector) ClaimantApps() []*sched.Account { return sel.appsWithAsks(sel.leaves) }

// IsEntitled implements sched.CandidateSelector.
func (sel *intraQueueSelector) IsEntitled(k *sched.Ask) bool {
	return sel.isEligible(leafOf(k.Account())) && sel.isEntitled(k)
}

// VictimApps implements sched.CandidateSelector. The application that is served last comes first.
func (sel *intraQueueSelector) VictimApps(k *sched.Ask) iter.Seq[*sched.Account] {
	return func(yield func(*sched.Account) bool) {
		for _, a := range slices.Backward(sel.appsInOrder(leafOf(k.Account()))) {
			if a.Containers == 0 || !sel.isVictim(a, k.Account(), sel.calc.minAllocation) {
				continue
			}
			if !sel.MayMark(a, k) || !yield(a) {
				return
			}
		}
	}
}

// CanPreempt implements sched.CandidateSelector.
func (sel *intraQueueSelector) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	return !c.AM && c.App.Queue == k.App.Queue && sel.isVictim(c.Account(), k.Account(), c.Size)
}

// MayMark implements sched.CandidateSelector. It applies total_preemption_per_round, and the leaf's max-allowable-limit.
func (sel *intraQueueSelector) MayMark(app *sched.Account, _ *sched.Ask) bool {
	q := leafOf(app)
	return sel.belowMarkLimit(sel.root.account, sel.roundLimit) &&
		sel.belowMarkLimit(q.account, sel.calc.timesRoundUp(q.guaranteed, sel.settings.intraQueue.perRound))
}
