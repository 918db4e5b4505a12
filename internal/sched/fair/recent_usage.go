package fair

import "heddle/internal/sched"

// UsageWeight implements sched.UsagePolicy. Users have no weights under Fair.
func (*policy) UsageWeight(a *sched.Account) float64 {
	if a.User != nil {
		return 1
	}
	return queueOf(a.Queue).weight
}

// RankByUsage implements sched.UsagePolicy. Queues below their minimum share stay first, and those of weight 0 last.
func (p *policy) RankByUsage(a *sched.Account, arrival float64) (rank sched.Rank, byUsage bool) {
	if a.App != nil {
		return sched.Rank{arrival}, true
	}
	rank = p.Rank(a)
	if rank[0] == belowMinimum {
		return rank, false
	}
	return sched.Rank{rank[0], arrival}, true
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
