package capacity

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A crossing is a ground on which one leaf takes from another. A leaf gains only whole containers within what it is
// due, and loses only while it is above what it keeps, which is never less than its guarantee. Queue priority alone
// goes below that, and only downhill.
type crossing struct {
	*contest
	wait         time.Duration
	cause        string
	owed, payers []*queue
	due, keeps   func(*queue) yarn.Resource
	byPriority   bool

	sorted bool
	users  map[*queue]map[*sched.Account]*bid
}

// betweenQueues lists the grounds that have both parties. Guarantees are restored from those above their ideal shares.
// Their containers may be on the wrong nodes, so next comes anyone who is above their guarantee.
func (c *contest) betweenQueues() (grounds []sched.CandidateSelector) {
	add := func(g crossing) {
		if len(g.owed) > 0 && len(g.payers) > 0 {
			g.contest, g.payers, g.users = c, slices.Clone(g.payers), map[*queue]map[*sched.Account]*bid{}
			grounds = append(grounds, &g)
		}
	}
	var open []*queue
	for q := range c.root.all() {
		if q.leaf && !q.protected && q.account.Containers > 0 {
			open = append(open, q)
		}
	}
	over, short := those(open, c.beyondDeadZone), those(c.asking, func(q *queue) bool { return !q.shortSince.IsZero() })
	guarantee := func(q *queue) yarn.Resource { return q.guarantee }
	ideal := func(q *queue) yarn.Resource { return c.ideal(q).Max(q.guarantee) }
	for _, keeps := range []func(*queue) yarn.Resource{ideal, guarantee} {
		add(crossing{wait: c.terms.wait, cause: "is in a queue below its guarantee", owed: short, payers: over, due: guarantee, keeps: keeps})
	}
	if c.terms.byPriority {
		add(crossing{
			wait: c.terms.wait, cause: "is in a queue of higher priority that is below its guarantee", byPriority: true,
			owed:   those(short, func(q *queue) bool { return c.round.Now.Sub(q.shortSince) >= c.terms.priorityDelay }),
			payers: open, due: guarantee, keeps: func(*queue) yarn.Resource { return yarn.Resource{} },
		})
	}
	if c.terms.balance && len(over) > 0 {
		add(crossing{
			wait: c.terms.balanceWait, cause: "is in a queue below its share of the spare room",
			owed:   those(c.asking, func(q *queue) bool { return c.hasRoomUnder(q, c.ideal(q)) }),
			payers: over, due: c.ideal, keeps: ideal,
		})
	}
	return grounds
}

// beyondDeadZone looks at the ledger and not at the round, so a leaf that is beyond it pays all that it owes.
func (c *contest) beyondDeadZone(q *queue) bool {
	held := c.s.Allocated(q.account)
	return c.exceeds(held, times(q.guarantee, float32(1+c.terms.deadZone)), held, c.terms.conservative)
}

// WaitBeforeKill implements sched.Ground.
func (g *crossing) WaitBeforeKill() (time.Duration, string) { return g.wait, g.cause }

// Claimants implements sched.Ground.
func (g *crossing) Claimants() []*sched.Account {
	return g.askers(sortedBy(g.owed, func(q *queue) float32 { return g.calc.divide(g.round.Allocated(q.account), q.floor) }))
}

func sortedBy(queues []*queue, key func(*queue) float32) []*queue {
	keys := make(map[*queue]float32, len(queues))
	for _, q := range queues {
		keys[q] = key(q)
	}
	return slices.SortedStableFunc(slices.Values(queues), func(a, b *queue) int { return cmp.Compare(keys[a], keys[b]) })
}

// IsEntitled implements sched.Ground. A user's limit grows with the leaf, so it is taken as it will be once the leaf
// has its due.
func (g *crossing) IsEntitled(k *sched.Ask) bool {
	q, user := leafOf(k.Account()), k.Account().Parent
	if !g.covers(g.due(q), q.account, k) || g.byPriority && g.round.Now.Sub(q.shortSince) < g.terms.priorityDelay {
		return false
	}
	held := g.round.Allocated(user)
	if g.calc.less(held, memberOf(user).limit()) {
		return true
	}
	if g.users[q] == nil {
		g.users[q] = g.amongUsers(q, g.due(q), true)
	}
	return g.calc.less(held, g.users[q][user].gets)
}

// Victims implements sched.Ground: the leaf with the largest excess first, and in it whoever is served last.
func (g *crossing) Victims(k *sched.Ask) iter.Seq[*sched.Account] {
	if !g.sorted {
		g.payers = those(g.payers, func(q *queue) bool { return !g.s.Fits(g.round.Allocated(q.account), g.keeps(q)) })
		g.payers, g.sorted = sortedBy(g.payers, func(q *queue) float32 { return -g.calc.divide(g.excess(q), g.calc.cluster) }), true
	}
	return func(yield func(*sched.Account) bool) {
		for _, q := range g.payers {
			if !g.roundIsOpen() {
				return
			}
			for _, a := range slices.Backward(g.line(q)) {
				if !g.yields(q, leafOf(k.Account()), g.round.Allocated(q.account)) || !g.MayMark(a, k) {
					break
				}
				if a.Containers > 0 && !yield(a) {
					return
				}
			}
		}
	}
}

// excess is what a leaf has to spare, beyond what earlier rounds have warned.
func (g *crossing) excess(q *queue) yarn.Resource {
	return g.round.Allocated(q.account).Add(g.round.Marked(q.account)).Sub(g.keeps(q)).Max(yarn.Resource{})
}

// CanPreempt implements sched.Ground. AMs go only while they hold more than their part of the guarantee.
func (g *crossing) CanPreempt(c *sched.Container, k *sched.Ask) bool {
	q := leafOf(c.Account())
	if c.AM && (g.byPriority || !g.calc.less(times(q.guarantee, q.amShare), g.round.AMAllocated(q.account))) {
		return false
	}
	return !q.protected && (g.byPriority || g.beyondDeadZone(q)) && g.yields(q, leafOf(k.Account()), c.Size)
}

// yields reports whether one leaf must give up something of a size to another. Each queue above it that would be the
// poorer must be above its own guarantee too.
func (g *crossing) yields(from, to *queue, size yarn.Resource) bool {
	if from == to || !g.exceeds(g.round.Allocated(from.account), g.keeps(from), size, g.terms.conservative) {
		return false
	}
	for ; to.under(from.parent) == nil; from = from.parent {
		if above := from.parent; !g.byPriority && !g.exceeds(g.round.Allocated(above.account), above.guarantee, size, false) {
			return false
		}
	}
	return !g.byPriority || from.precedence() < to.under(from.parent).precedence()
}

// under is the child of parent that q is or is beneath, or nil.
func (q *queue) under(parent *queue) *queue {
	for q != nil && q.parent != parent {
		q = q.parent
	}
	return q
}

// roundIsOpen keeps a weaker ground from doing what a stronger one is only waiting for its quota to do.
func (g *crossing) roundIsOpen() bool {
	return (g.throttled == nil || g.throttled == g) && g.hasQuota(g.root.account, g.quota)
}

// MayMark implements sched.Ground.
func (g *crossing) MayMark(app *sched.Account, _ *sched.Ask) bool {
	if !g.roundIsOpen() {
		return false
	}
	q := leafOf(app)
	quota, warned := g.calc.timesUp(g.excess(q).Min(g.quota), g.terms.termination), g.round.Marked(q.account)
	if warned.IsZero() || g.exceeds(quota, warned, quota, false) {
		return true
	}
	g.throttled = g
	return false
}
