package fair

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// belowChildrensMinimums ranks a parent after the queues that are below their own minimum, and before the rest.
const belowChildrensMinimums = belowMinimum + 0.5

// UsageWeight implements sched.UsagePolicy. Users have no weights under Fair.
func (*policy) UsageWeight(a *sched.Account) float64 {
	if a.User != nil {
		return 1
	}
	return queueOf(a.Queue).weight
}

// RankByUsage implements sched.UsagePolicy. Queues below their minimum share stay first, and those of weight 0 last.
// A parent is not held back while it has less than its children's minimums, or they could not get theirs.
func (p *policy) RankByUsage(a *sched.Account, arrival float64) (rank sched.Rank, byUsage bool) {
	if a.App != nil {
		return sched.Rank{arrival}, true
	}
	rank = p.Rank(a)
	if rank[0] == belowMinimum {
		return rank, false
	}
	if q := queueOf(a.Queue); !q.childrensMin.IsZero() {
		forChildren := rankByMemory(a.Used[yarn.Memory], min(q.childrensMin[yarn.Memory], demand(a)), q.weight)
		if q.parent.order == drfPolicy {
			forChildren = p.rankByDominant(&a.Used, &q.childrensMin, q.weight)
		}
		if forChildren[0] == belowMinimum {
			forChildren[0] = belowChildrensMinimums
			return forChildren, false
		}
	}
	return sched.Rank{rank[0], arrival}, true
}

// addUpMinimums sets childrensMin in q and all beneath it. It returns that or q's own minimum, whichever is larger.
func (q *queue) addUpMinimums() yarn.Resource {
	q.childrensMin = yarn.Resource{}
	for _, child := range q.engine.Children {
		q.childrensMin = q.childrensMin.Add(queueOf(child).addUpMinimums())
	}
	return q.min.Max(q.childrensMin)
}

// usageAllowsTaking reports whether an application may preempt another leaf for its fair share. The answer is the same for
// all the applications of that leaf.
func (p *policy) usageAllowsTaking(claimant *sched.App, leaf *sched.Queue) bool {
	for victim := range leaf.AllApps() {
		return p.s.UsageAllowsPreemption(claimant, victim)
	}
	return true
}

// firstBlocked is the application that is next under a counter: the oldest, unless recent usage puts another first.
func (p *policy) firstBlocked(counter *appCounter) *sched.App {
	first := counter.blocked[0]
	if p.s.RemembersUsage() {
		for _, app := range counter.blocked[1:] {
			if p.activatesBefore(app, first) {
				first = app
			}
		}
	}
	return first
}

func (p *policy) activatesBefore(a, b *sched.App) bool {
	if byUsage := p.s.CompareByUsage(a, b); byUsage != 0 {
		return byUsage < 0
	}
	return compareAge(a, b) < 0
}
