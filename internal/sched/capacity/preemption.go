package capacity

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Preemption runs in rounds, one for each partition in each monitoring_interval. The policy gives the engine a list of
// candidate selectors, in order of precedence. Each names the claimants, which are entitled to more, and the victims,
// which can give containers up. The engine pairs them node by node in claims, each for one pending container. It marks
// the victims' containers for preemption, and kills them after max_wait_before_kill if they are still needed.
// Inter-queue preemption (preemption_inter_queue.go) comes before intra-queue preemption (preemption_intra_queue.go).
// Hadoop: ProportionalCapacityPreemptionPolicy.

// Preemption implements sched.Preemptor.
func (p *policy) Preemption() sched.PreemptionSettings {
	c := &p.config.preemption
	if !c.enabled {
		return sched.PreemptionSettings{}
	}
	return sched.PreemptionSettings{Interval: c.interval, ObserveOnly: c.observeOnly, Negotiable: true}
}

// MayLose implements sched.Preemptor. The leaf must be above its guaranteed capacity, beyond the dead zone.
func (p *policy) MayLose(app *sched.Account, more yarn.Resource) bool {
	q := leafOf(app)
	retained := times(q.guaranteed, float32(1+p.config.preemption.deadZone))
	return !q.preemptionDisabled && q.calc.less(retained, p.s.Allocated(q.account).Add(more))
}

// MayTakeFrom implements sched.Preemptor. Only another leaf may, within its guaranteed capacity.
func (p *policy) MayTakeFrom(app *sched.Account, more yarn.Resource, victim *sched.Account) bool {
	return app.Queue != victim.Queue && p.IsGuaranteed(app, more)
}

// IsGuaranteed implements sched.Preemptor.
func (p *policy) IsGuaranteed(app *sched.Account, more yarn.Resource) bool {
	q := leafOf(app)
	return p.s.Fits(p.s.Allocated(q.account).Add(more), q.guaranteed)
}

// A roundState is what the selectors of one round in one partition share.
//
// There are two views of resource usage. s.Allocated is what is held now, and is constant during the round.
// round.Allocated is what will be held once the claims made so far are met. Ideal assignments are computed on first use
// from the former, so they do not move as claims are made.
type roundState struct {
	*tree      // the partition's
	s          *sched.Scheduler
	settings   *preemptionConfig
	round      *sched.PreemptionRound
	roundLimit yarn.Resource // total_preemption_per_round: the most that the round may newly mark

	pendingLeaves   []*queue                    // the leaves that have pending containers
	ideals          map[*queue]*idealAssignment // filled by ideal
	appOrders       map[*queue][]*sched.Account // filled by appsInOrder
	limitedSelector *interQueueSelector         // the selector that natural_termination_factor has stopped, if any
}

// Selectors implements sched.Preemptor. It also records since when each leaf has been underserved: asking for
// containers while below its guaranteed capacity.
func (p *policy) Selectors(r *sched.PreemptionRound) []sched.CandidateSelector {
	c := &roundState{tree: p.tree, s: p.s, settings: &p.config.preemption, round: r, appOrders: map[*queue][]*sched.Account{}}
	if i := r.Partition.Index; i > 0 {
		c.tree = p.labelTrees[i-1]
	}
	c.roundLimit = c.calc.timesRoundUp(c.calc.cluster, c.settings.perRound)
	for q := range c.root.all() {
		pending := q.leaf && q.account.PendingContainers > 0
		if pending {
			c.pendingLeaves = append(c.pendingLeaves, q)
		}
		if pending && c.isUnder(q, q.guaranteed) {
			q.underservedSince = cmp.Or(q.underservedSince, r.Now)
		} else {
			q.underservedSince = time.Time{}
		}
	}
	if len(c.pendingLeaves) == 0 {
		return nil
	}
	return append(c.interQueueSelectors(), c.intraQueueSelectors()...)
}

// isUnder reports whether a queue is below a target by at least the minimum allocation.
func (c *roundState) isUnder(q *queue, target yarn.Resource) bool {
	return c.s.Fits(c.s.Allocated(q.account).Add(c.calc.minAllocation), target)
}

// fitsWithin reports whether an account would still be within a target with one more container of the ask.
func (c *roundState) fitsWithin(target yarn.Resource, a *sched.Account, k *sched.Ask) bool {
	return c.s.Fits(c.round.Allocated(a).Add(k.Size), target)
}

// exceeds reports whether a is above b in some resource type. Only the types of which inTypesOf has any are compared.
// With all, which is conservative-drf, a must be above b in every one of those.
func (c *roundState) exceeds(a, b, inTypesOf yarn.Resource, all bool) (over bool) {
	for i := range c.dimensions() {
		switch {
		case inTypesOf[i] <= 0:
		case a[i] > b[i]:
			over = true
		case all:
			return false
		}
	}
	return over
}

// belowMarkLimit reports whether this round has marked less than limit beneath an account. It is always true if nothing
// has been marked, so that a round can free one container's worth however small the limit.
func (c *roundState) belowMarkLimit(a *sched.Account, limit yarn.Resource) bool {
	marked := c.round.Marked(a)
	return marked.IsZero() || c.calc.less(marked, limit)
}

// appsInOrder is a leaf's active applications, in the order in which they are served.
func (c *roundState) appsInOrder(q *queue) []*sched.Account {
	apps, known := c.appOrders[q]
	if known {
		return apps
	}
	for user := range q.account.Members() {
		apps = slices.AppendSeq(apps, user.Members())
	}
	apps = slices.DeleteFunc(apps, func(a *sched.Account) bool { return !a.App.Active() })
	slices.SortFunc(apps, func(a, b *sched.Account) int {
		return cmp.Or(cmp.Compare(q.rankApp(a), q.rankApp(b)), a.App.ID.Compare(b.App.ID))
	})
	c.appOrders[q] = apps
	return apps
}

// appsWithAsks lists the active applications that have pending containers, leaf by leaf.
func (c *roundState) appsWithAsks(leaves []*queue) (apps []*sched.Account) {
	for _, q := range leaves {
		for _, a := range c.appsInOrder(q) {
			if a.PendingContainers > 0 {
				apps = append(apps, a)
			}
		}
	}
	return apps
}

// leafOf returns the leaf of an application's account, in that account's partition.
func leafOf(app *sched.Account) *queue { return userOf(app.Parent).leaf }

func filterQueues(queues []*queue, test func(*queue) bool) []*queue {
	return slices.DeleteFunc(slices.Clone(queues), func(q *queue) bool { return !test(q) })
}
