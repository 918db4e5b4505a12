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
	if !c.enabled {
		return sched.PreemptionSettings{}
	}
	return sched.PreemptionSettings{Interval: c.interval, ObserveOnly: c.observeOnly, Negotiable: true}
}

// A preemptionRound is one round of preemption in one partition. It works out shares only when a ground needs them, and from
// the ledger as it stands, so that they hold still while claims are made.
type preemptionRound struct {
	*tree      // the partition's
	s          *sched.Scheduler
	settings   *preemptionConfig
	round      *sched.PreemptionRound
	roundLimit yarn.Resource // that the round may newly warn

	pendingLeaves   []*queue // leaves
	ideals          map[*queue]*idealAssignment
	appOrders       map[*queue][]*sched.Account
	limitedSelector *interQueueSelector // the first ground that a quota has held back
}

// Selectors implements sched.Preemptor.
func (p *policy) Selectors(r *sched.PreemptionRound) []sched.CandidateSelector {
	c := &preemptionRound{tree: p.tree, s: p.s, settings: &p.config.preemption, round: r, appOrders: map[*queue][]*sched.Account{}}
	if i := r.Partition.Index; i > 0 {
		c.tree = p.labelTrees[i-1]
	}
	c.roundLimit = c.calc.timesRoundUp(c.calc.cluster, c.settings.perRound)
	for q := range c.root.all() {
		asks := q.leaf && q.account.PendingContainers > 0
		if asks {
			c.pendingLeaves = append(c.pendingLeaves, q)
		}
		if asks && c.isUnder(q, q.guaranteed) {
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

func (c *preemptionRound) isUnder(q *queue, due yarn.Resource) bool {
	return c.s.Fits(c.s.Allocated(q.account).Add(c.calc.minAllocation), due)
}

// fitsWithin reports whether what is due to an account has room for one more whole container.
func (c *preemptionRound) fitsWithin(due yarn.Resource, a *sched.Account, k *sched.Ask) bool {
	return c.s.Fits(c.round.Allocated(a).Add(k.Size), due)
}

// exceeds reports whether held is above due in a resource that size has. With all, it must be so in each of them.
func (c *preemptionRound) exceeds(held, due, size yarn.Resource, all bool) (over bool) {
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

// belowMarkLimit reports whether more may be warned beneath an account. The first claim always may.
func (c *preemptionRound) belowMarkLimit(a *sched.Account, quota yarn.Resource) bool {
	marked := c.round.Marked(a)
	return marked.IsZero() || c.calc.less(marked, quota)
}

// appsInOrder is a leaf's active applications, in the order in which they are served.
func (c *preemptionRound) appsInOrder(q *queue) []*sched.Account {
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

// pendingApps lists the applications that ask for more, leaf by leaf.
func (c *preemptionRound) pendingApps(leaves []*queue) (apps []*sched.Account) {
	for _, q := range leaves {
		for _, a := range c.appsInOrder(q) {
			if a.PendingContainers > 0 {
				apps = append(apps, a)
			}
		}
	}
	return apps
}

// leafOf is for an application's account.
func leafOf(app *sched.Account) *queue { return userOf(app.Parent).leaf }

func filterQueues(queues []*queue, test func(*queue) bool) []*queue {
	return slices.DeleteFunc(slices.Clone(queues), func(q *queue) bool { return !test(q) })
}
