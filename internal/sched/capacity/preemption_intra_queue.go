package capacity

import (
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// within is what the grounds inside a leaf have in common. AMs are never taken. Hadoop: IntraQueueCandidatesSelector.
type intraQueueRound struct {
	*preemptionRound
	leaves []*queue
	shares map[*sched.Account]map[*sched.Account]*idealAssignment // by the account that is divided
}

// intraQueueSelectors lists two grounds that cannot undo each other. With user limits first, order counts only among one
// user's applications. With priorities first, a user limit never takes from a higher priority.
func (c *preemptionRound) intraQueueSelectors() []sched.CandidateSelector {
	if !c.settings.intraQueue.enabled {
		return nil
	}
	w := &intraQueueRound{preemptionRound: c, shares: map[*sched.Account]map[*sched.Account]*idealAssignment{}}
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

func (w *intraQueueRound) isEligible(q *queue) bool {
	return !q.preemptionDisabled && !q.intraQueueDisabled && q.engine.Apps > 1 && q.account.Containers > 0 &&
		w.calc.divide(w.s.Allocated(q.account), q.nonZeroGuaranteed) >= float32(w.settings.intraQueue.threshold)
}

// share is a user's part of what their leaf holds, or an application's of what its user does.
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

func (w *intraQueueRound) belowUserShare(k *sched.Ask) bool {
	user := k.Account().Parent
	return user.Queue.Users() > 1 && (w.fitsWithin(userOf(user).userLimit(), user, k) || w.fitsWithin(w.share(user), user, k))
}

// aboveUserShare leaves a user their AMs, and the one container over the limit that the scheduler allows.
func (w *intraQueueRound) aboveUserShare(a, claimant *sched.Account, size yarn.Resource) bool {
	user := a.Parent
	if user == claimant.Parent || w.settings.intraQueue.priorityFirst && leafOf(a).ordering != fair && a.App.Priority > claimant.App.Priority {
		return false
	}
	held := w.round.Allocated(user)
	return w.calc.less(userOf(user).userLimit(), held.Sub(w.round.AMAllocated(user)).Sub(size)) &&
		w.exceeds(held, w.share(user), size, w.settings.intraQueue.conservative)
}

// userMayGrow is the scheduler's own test, since a claim may be met from free room.
func (w *intraQueueRound) userMayGrow(k *sched.Ask) bool {
	user := k.Account().Parent
	return !w.calc.less(userOf(user).userLimit(), w.round.Allocated(user))
}

func (w *intraQueueRound) mayOutrank(k *sched.Ask) bool {
	q := leafOf(k.Account())
	line := w.appsInOrder(q)
	return q.ordering != fair && k.App.Priority > line[len(line)-1].App.Priority && w.userMayGrow(k)
}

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

// An intraQueueSelector is a ground on which an application takes from another in its leaf.
type intraQueueSelector struct {
	*intraQueueRound
	cause      string
	isEntitled func(k *sched.Ask) bool
	isVictim   func(a, claimant *sched.Account, size yarn.Resource) bool
}

// WaitBeforeKill implements sched.Ground.
func (g *intraQueueSelector) WaitBeforeKill() (time.Duration, string) {
	return g.settings.waitBeforeKill, g.cause
}

// Claimants implements sched.Ground.
func (g *intraQueueSelector) Claimants() []*sched.Account { return g.pendingApps(g.leaves) }

// IsEntitled implements sched.Ground.
func (g *intraQueueSelector) IsEntitled(k *sched.Ask) bool {
	return g.isEligible(leafOf(k.Account())) && g.isEntitled(k)
}

// Victims implements sched.Ground.
func (g *intraQueueSelector) Victims(k *sched.Ask) iter.Seq[*sched.Account] {
	return func(yield func(*sched.Account) bool) {
		for _, a := range slices.Backward(g.appsInOrder(leafOf(k.Account()))) {
			if a.Containers > 0 && g.isVictim(a, k.Account(), g.calc.minAllocation) && (!g.MayMark(a, k) || !yield(a)) {
				return
			}
		}
	}
}

// CanPreempt implements sched.Ground.
func (g *intraQueueSelector) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	return !c.AM && c.App.Queue == k.App.Queue && g.isVictim(c.Account(), k.Account(), c.Size)
}

// MayMark implements sched.Ground.
func (g *intraQueueSelector) MayMark(app *sched.Account, _ *sched.Ask) bool {
	q := leafOf(app)
	return g.belowMarkLimit(g.root.account, g.roundLimit) && g.belowMarkLimit(q.account, g.calc.timesRoundUp(q.guaranteed, g.settings.intraQueue.perRound))
}
