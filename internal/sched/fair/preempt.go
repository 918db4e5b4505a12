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
	if !p.config.preemption.on {
		return sched.PreemptionSettings{}
	}
	return sched.PreemptionSettings{Interval: p.config.preemption.interval}
}

// Selectors implements sched.Preemptor. It also keeps the clocks of those who are starved. Hadoop: FSLeafQueue.updateStarvedApps.
func (p *policy) Selectors(r *sched.PreemptionRound) []sched.CandidateSelector {
	earlier := p.starved
	p.starved = map[*sched.Account]time.Time{}
	overdue := func(a *sched.Account, timeout time.Duration) bool {
		p.starved[a] = cmp.Or(earlier[a], r.Now)
		return r.Now.Sub(p.starved[a]) >= timeout
	}
	c := &contest{policy: p, round: r}
	var belowShare, belowMin []*sched.Account
	for entry := range p.s.Root().All() {
		q := queueOf(entry)
		if !q.starvation.takes() || entry.Account().PendingContainers == 0 {
			continue
		}
		lacksMin := len(q.running) > 0 && c.lacksMinimum(q) && overdue(entry.Account(), q.starvation.minTimeout)
		for _, app := range q.running {
			a := app.Account()
			if a.PendingContainers > 0 && c.holdsUnder(a, q.starvation.threshold) && overdue(a, q.starvation.fairTimeout) {
				belowShare = append(belowShare, a)
			}
			if a.PendingContainers > 0 && lacksMin {
				belowMin = append(belowMin, a)
			}
		}
	}
	used := p.s.Root().Account().Used
	utilization := max(ratio(used[yarn.Memory], p.cluster[yarn.Memory]), ratio(used[yarn.VCores], p.cluster[yarn.VCores]))
	if len(belowShare)+len(belowMin) == 0 || utilization <= p.config.preemption.utilization {
		return nil
	}
	// A leaf's minimum goes first to those of its applications that are below their own shares.
	return []sched.CandidateSelector{c.ground(belowMin, true, true), c.ground(belowMin, true, false), c.ground(belowShare, false, true)}
}

// A contest is one round. Whoever loses a container keeps at least their share, so they are never starved by it.
type contest struct {
	*policy
	round  *sched.PreemptionRound
	payers []*sched.Account // those above their shares, furthest first
	listed bool
}

func (c *contest) lacksMinimum(q *queue) bool {
	return c.magnitude(q, c.round.Allocated(q.entry.Account())) < c.minimum(q)
}

// minimum is a leaf's, as far as it wants that much.
func (c *contest) minimum(q *queue) float64 {
	a := q.entry.Account()
	return c.magnitude(q, q.min.Min(a.Used.Add(a.Pending)))
}

func (c *contest) holdsUnder(a *sched.Account, part float64) bool {
	return c.magnitude(queueOf(a.Queue), c.round.Allocated(a)) < part*c.shareOf(a.App)
}

// surplus is how far an application is above its share, as a part of the cluster.
func (c *contest) surplus(a *sched.Account) float64 {
	q := queueOf(a.Queue)
	return (c.magnitude(q, c.round.Allocated(a)) - c.shareOf(a.App)) / c.magnitude(q, c.cluster)
}

func (c *contest) bySurplus(accounts []*sched.Account, sign float64) {
	surplus := make(map[*sched.Account]float64, len(accounts))
	for _, a := range accounts {
		surplus[a] = sign * c.surplus(a)
	}
	slices.SortFunc(accounts, func(a, b *sched.Account) int {
		return cmp.Or(cmp.Compare(surplus[a], surplus[b]), int(sign)*a.App.ID.Compare(b.App.ID))
	})
}

// Victims implements sched.Ground.
func (c *contest) Victims(*sched.Ask) iter.Seq[*sched.Account] {
	if !c.listed {
		c.listed = true
		for app := range c.s.Root().AllApps() {
			if a := app.Account(); !queueOf(app.Queue).starvation.shielded && a.Containers > 0 && c.surplus(a) > 0 {
				c.payers = append(c.payers, a)
			}
		}
		c.bySurplus(c.payers, -1)
	}
	return func(yield func(*sched.Account) bool) {
		for _, a := range c.payers {
			if c.surplus(a) > 0 && !yield(a) {
				return
			}
		}
	}
}

// MayMark implements sched.Ground: Fair has no quota.
func (*contest) MayMark(*sched.Account, *sched.Ask) bool { return true }

// A ground is the starvation of some applications, of their leaf's minimum or of their own shares.
type ground struct {
	*contest
	owed        []*sched.Account
	isOwed      map[*sched.Account]bool
	ofMinimum   bool
	withinShare bool
}

func (c *contest) ground(owed []*sched.Account, ofMinimum, withinShare bool) *ground {
	g := &ground{c, owed, map[*sched.Account]bool{}, ofMinimum, withinShare}
	for _, a := range owed {
		g.isOwed[a] = true
	}
	return g
}

func (g *ground) WaitBeforeKill() (time.Duration, string) {
	if g.ofMinimum {
		return g.config.preemption.wait, "is below its queue's minimum"
	}
	return g.config.preemption.wait, "is below its fair share"
}

func (g *ground) Claimants() []*sched.Account {
	g.bySurplus(g.owed, 1)
	return g.owed
}

// IsEntitled holds an AM to its limit as that will be once there is room, since a part of it depends on what is free.
func (g *ground) IsEntitled(k *sched.Ask) bool {
	q, a := queueOf(k.App.Queue), k.Account()
	if leaf := q.entry.Account(); !g.isOwed[a] || k.AM && q.ams.part != anyShare &&
		!g.round.AMAllocated(leaf).Add(k.Size).FitsIn(q.amLimit(g.share(q), leaf.MaxCapacity, g.cluster)) {
		return false
	}
	if g.ofMinimum {
		return g.lacksMinimum(q) && (!g.withinShare || g.holdsUnder(a, 1))
	}
	return g.holdsUnder(a, q.starvation.threshold)
}

// CanPreempt follows Hadoop's FSAppAttempt.canContainerBePreempted. It also leaves a leaf its minimum, or two leaves could
// take turns.
func (g *ground) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	q := queueOf(c.App.Queue)
	left := func(a *sched.Account) float64 { return g.magnitude(q, g.round.Allocated(a).Sub(c.Size)) }
	switch {
	case q.starvation.shielded, c.AM && !g.config.preemption.takesAMsOf(q.path), left(c.Account()) < g.shareOf(c.App):
		return false
	case c.App.Queue == k.App.Queue:
		return !g.ofMinimum
	}
	return left(q.entry.Account()) >= g.minimum(q)
}
