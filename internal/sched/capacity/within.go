package capacity

import (
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// within is what the grounds inside a leaf have in common. AMs are never taken. Hadoop: IntraQueueCandidatesSelector.
type within struct {
	*contest
	leaves []*queue
	shares map[*sched.Account]map[*sched.Account]*bid // by the account that is divided
}

// withinLeaves lists two grounds that cannot undo each other. With user limits first, order counts only among one
// user's applications. With priorities first, a user limit never takes from a higher priority.
func (c *contest) withinLeaves() []sched.CandidateSelector {
	if !c.terms.within.on {
		return nil
	}
	w := &within{contest: c, shares: map[*sched.Account]map[*sched.Account]*bid{}}
	if w.leaves = those(c.asking, w.isOpen); len(w.leaves) == 0 {
		return nil
	}
	users := &inLeaf{w, "belongs to a user below their limit", w.belowUserShare, w.aboveUserShare}
	priority := &inLeaf{w, "has a higher priority", w.mayOutrank, w.isOutranked}
	fairness := &inLeaf{w, "is below its fair share", w.belowAppShare, w.aboveAppShare}
	if c.terms.within.priorityFirst {
		return []sched.CandidateSelector{priority, users, fairness}
	}
	return []sched.CandidateSelector{users, priority, fairness}
}

func (w *within) isOpen(q *queue) bool {
	return !q.protected && !q.protectedWithin && q.engine.Apps > 1 && q.account.Containers > 0 &&
		w.calc.divide(w.s.Allocated(q.account), q.floor) >= float32(w.terms.within.threshold)
}

// share is a user's part of what their leaf holds, or an application's of what its user does.
func (w *within) share(a *sched.Account) yarn.Resource {
	switch {
	case w.shares[a.Parent] != nil:
	case a.App == nil:
		w.shares[a.Parent] = w.amongUsers(memberOf(a).leaf, w.s.Allocated(a.Parent), false)
	default:
		w.shares[a.Parent] = w.amongApps(a.Parent)
	}
	return w.shares[a.Parent][a].gets
}

func (w *within) belowUserShare(k *sched.Ask) bool {
	user := k.Account().Parent
	return user.Queue.Users() > 1 && (w.covers(memberOf(user).limit(), user, k) || w.covers(w.share(user), user, k))
}

// aboveUserShare leaves a user their AMs, and the one container over the limit that the scheduler allows.
func (w *within) aboveUserShare(a, asker *sched.Account, size yarn.Resource) bool {
	user := a.Parent
	if user == asker.Parent || w.terms.within.priorityFirst && leafOf(a).ordering != fair && a.App.Priority > asker.App.Priority {
		return false
	}
	held := w.round.Allocated(user)
	return w.calc.less(memberOf(user).limit(), held.Sub(w.round.AMAllocated(user)).Sub(size)) &&
		w.exceeds(held, w.share(user), size, w.terms.within.conservative)
}

// userMayGrow is the scheduler's own test, since a claim may be met from free room.
func (w *within) userMayGrow(k *sched.Ask) bool {
	user := k.Account().Parent
	return !w.calc.less(memberOf(user).limit(), w.round.Allocated(user))
}

func (w *within) mayOutrank(k *sched.Ask) bool {
	q := leafOf(k.Account())
	line := w.line(q)
	return q.ordering != fair && k.App.Priority > line[len(line)-1].App.Priority && w.userMayGrow(k)
}

func (w *within) isOutranked(a, asker *sched.Account, _ yarn.Resource) bool {
	return a.App.Priority < asker.App.Priority && (a.Parent == asker.Parent || w.terms.within.priorityFirst)
}

// belowAppShare and aboveAppShare count memory alone, as fair ordering does.
func (w *within) belowAppShare(k *sched.Ask) bool {
	a := k.Account()
	return leafOf(a).ordering == fair && a.User.Apps > 1 && w.userMayGrow(k) &&
		w.round.Allocated(a)[yarn.Memory]+k.Size[yarn.Memory] <= w.share(a)[yarn.Memory]
}

func (w *within) aboveAppShare(a, asker *sched.Account, _ yarn.Resource) bool {
	return a.Parent == asker.Parent && w.round.Allocated(a)[yarn.Memory] > w.share(a)[yarn.Memory]
}

// An inLeaf is a ground on which an application takes from another in its leaf.
type inLeaf struct {
	*within
	cause    string
	deserves func(k *sched.Ask) bool
	pays     func(a, asker *sched.Account, size yarn.Resource) bool
}

// WaitBeforeKill implements sched.Ground.
func (g *inLeaf) WaitBeforeKill() (time.Duration, string) { return g.terms.wait, g.cause }

// Claimants implements sched.Ground.
func (g *inLeaf) Claimants() []*sched.Account { return g.askers(g.leaves) }

// IsEntitled implements sched.Ground.
func (g *inLeaf) IsEntitled(k *sched.Ask) bool { return g.isOpen(leafOf(k.Account())) && g.deserves(k) }

// Victims implements sched.Ground.
func (g *inLeaf) Victims(k *sched.Ask) iter.Seq[*sched.Account] {
	return func(yield func(*sched.Account) bool) {
		for _, a := range slices.Backward(g.line(leafOf(k.Account()))) {
			if a.Containers > 0 && g.pays(a, k.Account(), g.calc.step) && (!g.MayMark(a, k) || !yield(a)) {
				return
			}
		}
	}
}

// CanPreempt implements sched.Ground.
func (g *inLeaf) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	return !c.AM && c.App.Queue == k.App.Queue && g.pays(c.Account(), k.Account(), c.Size)
}

// MayMark implements sched.Ground.
func (g *inLeaf) MayMark(app *sched.Account, _ *sched.Ask) bool {
	q := leafOf(app)
	return g.hasQuota(g.root.account, g.quota) && g.hasQuota(q.account, g.calc.timesUp(q.guarantee, g.terms.within.perRound))
}
