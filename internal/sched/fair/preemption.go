package fair

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Fair preempts for starved applications. An application is starved if it has pending containers and has held less than
// fairSharePreemptionThreshold of its fair share for fairSharePreemptionTimeout, or if its leaf has been below its
// minimum share for minSharePreemptionTimeout. The victims are the applications above their fair shares. The engine
// pairs the two node by node, marks containers for preemption, and kills them after waitTimeBeforeKill. For fair-share
// starvation the victim may be in the same leaf, so one mechanism covers inter-queue and intra-queue preemption.
// Hadoop: FSLeafQueue.updateStarvedApps, FSPreemptionThread.

// Preemption implements sched.Preemptor.
func (p *policy) Preemption() sched.PreemptionSettings {
	if !p.config.preemption.enabled {
		return sched.PreemptionSettings{}
	}
	return sched.PreemptionSettings{Interval: p.config.preemption.interval}
}

// Selectors implements sched.Preemptor. Nothing is preempted at or below cluster-utilization-threshold.
func (p *policy) Selectors(r *sched.PreemptionRound) []sched.CandidateSelector {
	c := &preemptionRound{policy: p, round: r}
	forMinShare, forFairShare := c.findStarved()
	if len(forMinShare)+len(forFairShare) == 0 || p.utilization() <= p.config.preemption.utilizationThreshold {
		return nil
	}
	return []sched.CandidateSelector{
		c.newSelector(forMinShare, minAndFairShare),
		c.newSelector(forMinShare, minShareOnly),
		c.newSelector(forFairShare, fairShareOnly),
	}
}

// utilization is the larger of the fractions of the cluster's memory and vcores that are in use.
func (p *policy) utilization() float64 {
	used := p.s.Root().Account().Used
	return max(ratio(used[yarn.Memory], p.cluster[yarn.Memory]), ratio(used[yarn.VCores], p.cluster[yarn.VCores]))
}

// MayLose implements sched.Preemptor. The application must be above its fair share, and its leaf above its minimum share.
func (p *policy) MayLose(app *sched.Account, more yarn.Resource) bool {
	q := queueOf(app.Queue)
	return !q.preemption.notPreemptable && p.magnitude(q, app.Used.Add(more)) > p.appFairShare(app.App) &&
		p.magnitude(q, app.Queue.Account().Used.Add(more)) > p.magnitude(q, q.min)
}

// MayTakeFrom implements sched.Preemptor. The application must stay within a share for which its queue preempts.
func (p *policy) MayTakeFrom(app *sched.Account, more yarn.Resource, victim *sched.Account) bool {
	q := queueOf(app.Queue)
	withinFairShare := p.magnitude(q, app.Used.Add(more)) <= q.preemption.fairShareThreshold*p.appFairShare(app.App) &&
		p.s.UsageAllowsPreemption(app.App, victim.App)
	withinMinShare := app.Queue != victim.Queue && p.IsGuaranteed(app, more)
	return q.preemption.fairShareTimeout != never && withinFairShare || q.preemption.minShareTimeout != never && withinMinShare
}

// IsGuaranteed implements sched.Preemptor. A leaf is guaranteed its minimum share.
func (p *policy) IsGuaranteed(app *sched.Account, more yarn.Resource) bool {
	q := queueOf(app.Queue)
	return p.magnitude(q, app.Queue.Account().Used.Add(more)) <= p.magnitude(q, q.min)
}

// A preemptionRound is what the selectors of one round share.
type preemptionRound struct {
	*policy
	round         *sched.PreemptionRound
	victims       []*sched.Account // the applications above their fair shares, furthest first
	victimsListed bool
}

// findStarved lists the applications whose starvation has lasted for its timeout. It also rebuilds starvedSince, so the
// timeout starts again for any leaf or application that a round does not find below its share.
func (c *preemptionRound) findStarved() (forMinShare, forFairShare []*sched.Account) {
	now := c.round.Now
	earlier := c.starvedSince
	c.starvedSince = map[*sched.Account]time.Time{}
	for entry := range c.s.Root().All() {
		q := queueOf(entry)
		leaf := entry.Account()
		if !q.preemption.hasTimeout() || leaf.PendingContainers == 0 {
			continue
		}
		leafStarved := false
		if len(q.running) > 0 && c.belowMinShare(q) {
			since := cmp.Or(earlier[leaf], now)
			c.starvedSince[leaf] = since
			leafStarved = c.round.HasLasted(since, q.preemption.minShareTimeout)
		}
		for _, app := range q.running {
			a := app.Account()
			if a.PendingContainers == 0 {
				continue
			}
			if leafStarved {
				forMinShare = append(forMinShare, a)
			}
			if c.belowFairShare(a, q.preemption.fairShareThreshold) {
				since := cmp.Or(earlier[a], now)
				c.starvedSince[a] = since
				if c.round.HasLasted(since, q.preemption.fairShareTimeout) {
					forFairShare = append(forFairShare, a)
				}
			}
		}
	}
	return forMinShare, forFairShare
}

func (c *preemptionRound) belowMinShare(q *queue) bool {
	return c.magnitude(q, c.round.Allocated(q.engine.Account())) < c.minShare(q)
}

// minShare is the magnitude of a leaf's minResources, capped at its demand.
func (c *preemptionRound) minShare(q *queue) float64 {
	a := q.engine.Account()
	return c.magnitude(q, q.min.Min(a.Used.Add(a.Pending)))
}

// belowFairShare reports whether an application holds less than a fraction of its fair share.
func (c *preemptionRound) belowFairShare(a *sched.Account, fraction float64) bool {
	return c.magnitude(queueOf(a.Queue), c.round.Allocated(a)) < fraction*c.appFairShare(a.App)
}

// excess is how far an application is above its fair share, as a fraction of the cluster. It is negative below the share.
func (c *preemptionRound) excess(a *sched.Account) float64 {
	q := queueOf(a.Queue)
	return (c.magnitude(q, c.round.Allocated(a)) - c.appFairShare(a.App)) / c.magnitude(q, c.cluster)
}

// sortByExcess sorts applications by rising excess, and then oldest first. A sign of -1 reverses both.
func (c *preemptionRound) sortByExcess(accounts []*sched.Account, sign float64) {
	excess := make(map[*sched.Account]float64, len(accounts))
	for _, a := range accounts {
		excess[a] = sign * c.excess(a)
	}
	slices.SortFunc(accounts, func(a, b *sched.Account) int {
		return cmp.Or(cmp.Compare(excess[a], excess[b]), int(sign)*a.App.ID.Compare(b.App.ID))
	})
}

// VictimApps implements sched.CandidateSelector. The application furthest above its fair share comes first.
func (c *preemptionRound) VictimApps(*sched.Ask) iter.Seq[*sched.Account] {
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

// MayMark implements sched.CandidateSelector. Fair has no limit on what one round may mark.
func (*preemptionRound) MayMark(*sched.Account, *sched.Ask) bool { return true }

// A starvationKind says up to which point a selector preempts for an application. A leaf's minimum share goes first to
// those of its applications that are below their own fair shares, and then to any.
type starvationKind uint8

const (
	minAndFairShare starvationKind = iota // while the leaf is below its minimum share, and the application below its fair share
	minShareOnly                          // while the leaf is below its minimum share
	fairShareOnly                         // while the application is below fairSharePreemptionThreshold of its fair share
)

// A starvationSelector preempts for the applications that have one kind of starvation.
type starvationSelector struct {
	*preemptionRound
	kind      starvationKind
	starved   []*sched.Account
	isStarved map[*sched.Account]bool
}

func (c *preemptionRound) newSelector(starved []*sched.Account, kind starvationKind) *starvationSelector {
	sel := &starvationSelector{preemptionRound: c, kind: kind, starved: starved, isStarved: map[*sched.Account]bool{}}
	for _, a := range starved {
		sel.isStarved[a] = true
	}
	return sel
}

// WaitBeforeKill implements sched.CandidateSelector.
func (sel *starvationSelector) WaitBeforeKill() (time.Duration, string) {
	if sel.kind == fairShareOnly {
		return sel.config.preemption.waitBeforeKill, "is below its fair share"
	}
	return sel.config.preemption.waitBeforeKill, "is below its queue's minimum"
}

// ClaimantApps implements sched.CandidateSelector. The application furthest below its fair share comes first.
func (sel *starvationSelector) ClaimantApps() []*sched.Account {
	sel.sortByExcess(sel.starved, 1)
	return sel.starved
}

// IsEntitled implements sched.CandidateSelector.
func (sel *starvationSelector) IsEntitled(k *sched.Ask) bool {
	q := queueOf(k.App.Queue)
	a := k.Account()
	if !sel.isStarved[a] || k.AM && !sel.withinAMLimit(q, k) {
		return false
	}
	switch sel.kind {
	case minAndFairShare:
		return sel.belowMinShare(q) && sel.belowFairShare(a, 1)
	case minShareOnly:
		return sel.belowMinShare(q)
	default:
		return sel.belowFairShare(a, q.preemption.fairShareThreshold)
	}
}

// withinAMLimit applies maxAMShare as if the whole cluster were free. The limit depends in part on what is free, and
// would otherwise rule out every AM on a full cluster.
func (c *preemptionRound) withinAMLimit(q *queue, k *sched.Ask) bool {
	leaf := q.engine.Account()
	return q.maxAMShare.fraction == noAMLimit ||
		c.round.AMAllocated(leaf).Add(k.Size).FitsIn(q.amLimit(c.fairShare(q), leaf.MaxCapacity, c.cluster))
}

// CanPreempt implements sched.CandidateSelector. The victim must keep its fair share.
// Hadoop: FSAppAttempt.canContainerBePreempted. Unlike there, the victim's leaf must also keep its minimum share, or
// two leaves could preempt from each other for ever.
func (sel *starvationSelector) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	q := queueOf(c.App.Queue)
	remaining := func(a *sched.Account) float64 { return sel.magnitude(q, sel.round.Allocated(a).Sub(c.Size)) }
	switch {
	case q.preemption.notPreemptable:
		return false
	case c.AM && !sel.config.preemption.preemptsAMsOf(q.path):
		return false
	case remaining(c.Account()) < sel.appFairShare(c.App):
		return false
	case sel.kind == fairShareOnly && !sel.s.UsageAllowsPreemption(k.App, c.App):
		return false
	case c.App.Queue == k.App.Queue:
		return sel.kind == fairShareOnly // it would not help a leaf toward its minimum share
	}
	return remaining(q.engine.Account()) >= sel.minShare(q)
}
