package capacity

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Preemption implements sched.Preemptor.
func (p *policy) Preemption() sched.PreemptionSettings {
	c := &p.config.preemption
	if !c.on {
		return sched.PreemptionSettings{}
	}
	return sched.PreemptionSettings{Interval: c.interval, ObserveOnly: c.observeOnly, Negotiable: true}
}

// A contest is one round of preemption in one partition. It works out shares only when a ground needs them, and from
// the ledger as it stands, so that they hold still while claims are made.
type contest struct {
	*tree // the partition's
	s     *sched.Scheduler
	terms *preemption
	round *sched.PreemptionRound
	quota yarn.Resource // that the round may newly warn

	asking    []*queue // leaves
	bids      map[*queue]*bid
	lines     map[*queue][]*sched.Account
	throttled *crossing // the first ground that a quota has held back
}

// Selectors implements sched.Preemptor.
func (p *policy) Selectors(r *sched.PreemptionRound) []sched.CandidateSelector {
	c := &contest{tree: p.tree, s: p.s, terms: &p.config.preemption, round: r, lines: map[*queue][]*sched.Account{}}
	if i := r.Partition.Index; i > 0 {
		c.tree = p.mirrors[i-1]
	}
	c.quota = c.calc.timesUp(c.calc.cluster, c.terms.perRound)
	for q := range c.root.all() {
		asks := q.leaf && q.account.PendingContainers > 0
		if asks {
			c.asking = append(c.asking, q)
		}
		if asks && c.hasRoomUnder(q, q.guarantee) {
			q.shortSince = cmp.Or(q.shortSince, r.Now)
		} else {
			q.shortSince = time.Time{}
		}
	}
	if len(c.asking) == 0 {
		return nil
	}
	return append(c.betweenQueues(), c.withinLeaves()...)
}

func (c *contest) hasRoomUnder(q *queue, due yarn.Resource) bool {
	return c.s.Fits(c.s.Allocated(q.account).Add(c.calc.step), due)
}

// covers reports whether what is due to an account has room for one more whole container.
func (c *contest) covers(due yarn.Resource, a *sched.Account, k *sched.Ask) bool {
	return c.s.Fits(c.round.Allocated(a).Add(k.Size), due)
}

// exceeds reports whether held is above due in a resource that size has. With all, it must be so in each of them.
func (c *contest) exceeds(held, due, size yarn.Resource, all bool) (over bool) {
	for i := range c.dimensions() {
		switch {
		case size[i] <= 0:
		case held[i] > due[i]:
			over = true
		case all:
			return false
		}
	}
	return over
}

// hasQuota reports whether more may be warned beneath an account. The first claim always may.
func (c *contest) hasQuota(a *sched.Account, quota yarn.Resource) bool {
	warned := c.round.Marked(a)
	return warned.IsZero() || c.calc.less(warned, quota)
}

// line is a leaf's active applications, in the order in which they are served.
func (c *contest) line(q *queue) []*sched.Account {
	apps, known := c.lines[q]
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
	c.lines[q] = apps
	return apps
}

// askers lists the applications that ask for more, leaf by leaf.
func (c *contest) askers(leaves []*queue) (apps []*sched.Account) {
	for _, q := range leaves {
		for _, a := range c.line(q) {
			if a.PendingContainers > 0 {
				apps = append(apps, a)
			}
		}
	}
	return apps
}

// leafOf is for an application's account.
func leafOf(app *sched.Account) *queue { return memberOf(app.Parent).leaf }

func those(queues []*queue, test func(*queue) bool) []*queue {
	return slices.DeleteFunc(slices.Clone(queues), func(q *queue) bool { return !test(q) })
}
