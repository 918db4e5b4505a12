package fair

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Preemption implements sched.Preemptor.
func (p *policy) Preemption() sched.PreemptionSettings {
	if !p.config.preemption.enabled {
		return sched.PreemptionSettings{}
	}
	return sched.PreemptionSettings{Interval: p.config.preemption.interval}
}

// Selectors implements sched.Preemptor. It also keeps the clocks of those who are starved. Hadoop: FSLeafQueue.updateStarvedApps.
func (p *policy) Selectors(r *sched.PreemptionRound) []sched.CandidateSelector {
	earlier := p.starvedSince
	p.starvedSince = map[*sched.Account]time.Time{}
	overdue := func(a *sched.Account, timeout time.Duration) bool {
		p.starvedSince[a] = cmp.Or(earlier[a], r.Now)
		return r.Now.Sub(p.starvedSince[a]) >= timeout
	}
	c := &preemptionRound{policy: p, round: r}
	var belowShare, belowMin []*sched.Account
	for entry := range p.s.Root().All() {
		q := queueOf(entry)
		if !q.preemption.hasTimeout() || entry.Account().PendingContainers == 0 {
			continue
		}
		lacksMin := len(q.running) > 0 && c.belowMinShare(q) && overdue(entry.Account(), q.preemption.minShareTimeout)
		for _, app := range q.running {
			a := app.Account()
			if a.PendingContainers > 0 && c.belowFairShare(a, q.preemption.fairShareThreshold) && overdue(a, q.preemption.fairShareTimeout) {
				belowShare = append(belowShare, a)
			}
			if a.PendingContainers > 0 && lacksMin {
				belowMin = append(belowMin, a)
			}
		}
	}
	used := p.s.Root().Account().Used
	utilization := max(ratio(used[yarn.Memory], p.cluster[yarn.Memory]), ratio(used[yarn.VCores], p.cluster[yarn.VCores]))
	if len(belowShare)+len(belowMin) == 0 || utilization <= p.config.preemption.utilizationThreshold {
		return nil
	}
	// A leaf's minimum goes first to those of its applications that are below their own shares.
	return []sched.CandidateSelector{c.newSelector(belowMin, true, true), c.newSelector(belowMin, true, false), c.newSelector(belowShare, false, true)}
}

// A preemptionRound is one round. Whoever loses a container keeps at least their share, so they are never starved by it.
type preemptionRound struct {
	*policy
	round         *sched.PreemptionRound
	victims       []*sched.Account // those above their shares, furthest first
	victimsListed bool
}

func (c *preemptionRound) belowMinShare(q *queue) bool {
	return c.magnitude(q, c.round.Allocated(q.engine.Account())) < c.minShare(q)
}

// minShare is a leaf's, as far as it wants that much.
func (c *preemptionRound) minShare(q *queue) float64 {
	a := q.engine.Account()
	return c.magnitude(q, q.min.Min(a.Used.Add(a.Pending)))
}

func (c *preemptionRound) belowFairShare(a *sched.Account, part float64) bool {
	return c.magnitude(queueOf(a.Queue), c.round.Allocated(a)) < part*c.appFairShare(a.App)
}

// excess is how far an application is above its share, as a part of the cluster.
func (c *preemptionRound) excess(a *sched.Account) float64 {
	q := queueOf(a.Queue)
	return (c.magnitude(q, c.round.Allocated(a)) - c.appFairShare(a.App)) / c.magnitude(q, c.cluster)
}

func (c *preemptionRound) sortByExcess(accounts []*sched.Account, sign float64) {
	excess := make(map[*sched.Account]float64, len(accounts))
	for _, a := range accounts {
		excess[a] = sign * c.excess(a)
	}
	slices.SortFunc(accounts, func(a, b *sched.Account) int {
		return cmp.Or(cmp.Compare(excess[a], excess[b]), int(sign)*a.App.ID.Compare(b.App.ID))
	})
}

// Victims implements sched.Ground.
func (c *preemptionRound) Victims(*sched.Ask) iter.Seq[*sched.Account] {
	if !c.victimsListed {
		c.victimsListed = true
		for app := range c.s.Root().AllApps() {
			if a := app.Account(); !queueOf(app.Queue).preemption.notPreemptable && a.Containers > 0 && c.excess(a) > 0 {
				c.victims = append(c.victims, a)
			}
		}
		c.sortByExcess(c.victims, -1)
	}
	return func(yield func(*sched.Account) bool) {
		for _, a := range c.victims {
			if c.excess(a) > 0 && !yield(a) {
				return
			}
		}
	}
}

// MayMark implements sched.Ground: Fair has no quota.
func (*preemptionRound) MayMark(*sched.Account, *sched.Ask) bool { return true }

// A ground is the starvation of some applications, of their leaf's minimum or of their own shares.
type starvationSelector struct {
	*preemptionRound
	starved            []*sched.Account
	isStarved          map[*sched.Account]bool
	forMinShare        bool
	onlyBelowFairShare bool
}

func (c *preemptionRound) newSelector(starved []*sched.Account, forMinShare, onlyBelowFairShare bool) *starvationSelector {
	g := &starvationSelector{c, starved, map[*sched.Account]bool{}, forMinShare, onlyBelowFairShare}
	for _, a := range starved {
		g.isStarved[a] = true
	}
	return g
}

func (g *starvationSelector) WaitBeforeKill() (time.Duration, string) {
	if g.forMinShare {
		return g.config.preemption.waitBeforeKill, "is below its queue's minimum"
	}
	return g.config.preemption.waitBeforeKill, "is below its fair share"
}

func (g *starvationSelector) Claimants() []*sched.Account {
	g.sortByExcess(g.starved, 1)
	return g.starved
}

// IsEntitled holds an AM to its limit as that will be once there is room, since a part of it depends on what is free.
func (g *starvationSelector) IsEntitled(k *sched.Ask) bool {
	q := queueOf(k.App.Queue)
	a := k.Account()
	if leaf := q.engine.Account(); !g.isStarved[a] || k.AM && q.maxAMShare.fraction != noAMLimit &&
		!g.round.AMAllocated(leaf).Add(k.Size).FitsIn(q.amLimit(g.fairShare(q), leaf.MaxCapacity, g.cluster)) {
		return false
	}
	if g.forMinShare {
		return g.belowMinShare(q) && (!g.onlyBelowFairShare || g.belowFairShare(a, 1))
	}
	return g.belowFairShare(a, q.preemption.fairShareThreshold)
}

// CanPreempt follows Hadoop's FSAppAttempt.canContainerBePreempted. It also leaves a leaf its minimum, or two leaves could
// take turns.
func (g *starvationSelector) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	q := queueOf(c.App.Queue)
	left := func(a *sched.Account) float64 { return g.magnitude(q, g.round.Allocated(a).Sub(c.Size)) }
	switch {
	case q.preemption.notPreemptable, c.AM && !g.config.preemption.preemptsAMsOf(q.path), left(c.Account()) < g.appFairShare(c.App):
		return false
	case c.App.Queue == k.App.Queue:
		return !g.forMinShare
	}
	return left(q.engine.Account()) >= g.minShare(q)
}
