package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Gangs have no bits, so no descent meets them. Before each descent, the first gang that has something to do is compared
// with the candidates that the descent would meet.

// beginPass reports whether any gang may have something to do in a pass that has just begun.
func (gs *gangScheduler) beginPass(p *Partition) bool {
	if len(gs.waiting) == 0 {
		return false
	}
	gs.nextKnown = false
	gs.holdsBarred = false
	gs.unsettled = false
	return p.gangsSettledAt != gs.holds.attemptVersion()
}

// serveNext starts the first gang that can start, or gives it a hold, provided that no candidate of the pass comes before
// it. It reports whether it did either. With last, the pass has nothing more to grant.
func (gs *gangScheduler) serveNext(pass *pass, last bool) (served bool) {
	p := pass.partition
	gs.nextKnown = gs.nextKnown && !last
	for {
		if !gs.nextKnown {
			gs.next, gs.nextIsOverdue = gs.nominate(p)
			gs.nextKnown = true
		}
		g := gs.next
		if g == nil || !gs.nextIsOverdue && !gs.isInTurn(g, pass.wanted) {
			return false
		}
		gs.nextKnown = false
		if gs.nextIsOverdue {
			p.nextOverdue = gs.holds.now.Add(overdueTime)
		}
		if gs.mayStart(g) {
			started := gs.tryStart(g)
			if started {
				return true
			}
			g.startFailedAt = gs.holds.attemptVersion()
		}
		if !gs.mayHold(g) {
			continue
		}
		if !gs.nextIsOverdue && !gs.isInTurn(g, gs.possibleSizes(p)) {
			gs.holdsBarred = true
			gs.unsettled = true
			continue
		}
		if h := p.hold; h != nil && gs.outranks(g, h) {
			gs.holds.end(h)
			g.tookOver = true
		}
		held := gs.tryHold(g, false)
		if held {
			if g.hold != nil {
				g.hold.outOfTurn = gs.nextIsOverdue
			}
			return true
		}
		g.holdFailedAt = gs.holds.attemptVersion()
	}
}

// serveAll is a pass for gangs alone, in heartbeat mode, where they need not wait for any one node.
func (gs *gangScheduler) serveAll(pass *pass, p *Partition, limit int) {
	pass.begin(p, gs.holds.now)
	defer pass.end()
	for served := gs.beginPass(p); served; {
		if len(gs.committer.grants) >= limit {
			gs.recheckAt = gs.holds.now
			return
		}
		pass.wanted = 0
		for bit := range gs.sizes.inUse.bits() {
			if gs.nodes.hasFree(p, gs.sizes.size[bit]) {
				pass.wanted |= 1 << bit
			}
		}
		served = gs.serveNext(pass, false)
	}
}

// The policy's order might never reach a gang: under fair sharing there may always be someone who holds less than its AM.
// So a gang that has waited for overdueTime may have a vacant hold out of turn. The next may do so only after overdueTime,
// and after overdueSpacing times as long as that hold lasted, which leaves the order four fifths of the time.
const (
	overdueTime    = 5 * time.Minute
	overdueSpacing = 4
)

// nominate returns the gang of a partition that is to be tried next, or nil: one that is overdue, or else the first.
func (gs *gangScheduler) nominate(p *Partition) (first *gang, overdue bool) {
	gs.budget.visits += len(gs.waiting) / 8
	if gs.isOverBudget() {
		return nil, false
	}
	now := gs.holds.now
	mayJump := p.hold == nil && !now.Before(p.nextOverdue)
	var oldest *gang
	for _, g := range gs.waiting {
		if !g.isReady() || g.partitions[0] != p || g.hold != nil {
			continue
		}
		if !gs.isAssessed(g) {
			if gs.isOverBudget() {
				return nil, false
			}
			gs.assess(g)
		}
		if g.passedOver && g.judgedAt != gs.stuck.version {
			if gs.isOverBudget() {
				gs.unsettled = true
			} else {
				gs.judge(g)
				gs.anyCrowded = gs.anyCrowded || g.crowded
			}
		}
		if g.readyAt.IsZero() {
			g.readyAt = now
		}
		if mayJump && now.Sub(g.readyAt) >= overdueTime && gs.isMoreOverdue(g, oldest) && g.fitsAlone() && gs.mayHold(g) &&
			!userOverLimit(gs.policy, g.parts[0].ask) {
			oldest = g
		}
		switch {
		case !g.fitsAlone(), !gs.mayStart(g) && !gs.mayHold(g):
		case first != nil && !gs.before(g.account(), first.account()):
		case userOverLimit(gs.policy, g.parts[0].ask):
			gs.unsettled = true
		default:
			first = g
		}
	}
	if first == nil && !gs.unsettled {
		p.gangsSettledAt = gs.holds.attemptVersion()
	}
	if oldest != nil && (first == nil || mayJumpAhead(oldest, first)) {
		return oldest, true
	}
	return first, false
}

// mayJumpAhead reports whether an overdue gang may go before the first. In one leaf it yields to a higher priority.
func mayJumpAhead(overdue, first *gang) bool {
	return first.app.Queue != overdue.app.Queue || first.app.Priority <= overdue.app.Priority && !areRivalUsers(overdue, first)
}

// areRivalUsers reports whether two gangs are of different users in a leaf with a usage half-life. That order counts their
// waits already, and starves neither.
func areRivalUsers(a, b *gang) bool {
	return a.app.Queue == b.app.Queue && a.app.User != b.app.User && a.app.User.recent != nil && a.app.Priority == b.app.Priority
}

// isMoreOverdue reports whether g has waited longer than another gang, which may be nil.
func (gs *gangScheduler) isMoreOverdue(g, o *gang) bool {
	switch {
	case o == nil:
		return true
	case areRivalUsers(g, o):
		return gs.before(g.account(), o.account())
	}
	return cmp.Or(g.readyAt.Compare(o.readyAt), g.app.ID.Compare(o.app.ID)) < 0
}

// mayStart is a quick test, by sums alone, that rules out most gangs that cannot start.
func (gs *gangScheduler) mayStart(g *gang) bool {
	p := g.partitions[0]
	memory := g.amount[yarn.Memory]
	idle := p.size[yarn.Memory] - p.root.Used[yarn.Memory]
	if memory > idle || g.startFailedAt == gs.holds.attemptVersion() {
		return false
	}
	return memory <= idle-p.withheld[yarn.Memory] || p.hold == nil || gs.mayTake(p.hold, g)
}

// mayHold is a quick test of whether a gang could have a hold.
func (gs *gangScheduler) mayHold(g *gang) bool {
	if gs.holdsBarred || g.crowded || g.passedOver || g.holdFailedAt == gs.holds.attemptVersion() {
		return false
	}
	h := g.partitions[0].hold
	if h != nil && gs.outranks(g, h) {
		return true
	}
	if !g.isBound {
		return h == nil
	}
	taken := slices.ContainsFunc(g.limits, func(l limit) bool { return l.binding && l.account.held != nil })
	return !taken && (h == nil || gs.shortLimit(g) != nil)
}

// outranks reports whether a gang takes over the hold of one that comes after it. A large ask's is no stronger than the
// reservation that it stands for. Another gang's it takes only by a higher priority in the same leaf.
func (gs *gangScheduler) outranks(g *gang, h *hold) bool {
	holder := h.gang.app
	stronger := h.gang.largeAsk || g.app.Priority > holder.Priority && g.app.Queue == holder.Queue
	return stronger && !g.tookOver && g.partitions[0] == h.home && gs.before(g.account(), h.gang.account())
}

// possibleSizes gives the sizes in demand that some node of a partition could hold.
func (gs *gangScheduler) possibleSizes(p *Partition) (sizes sizeBitmap) {
	for bit := range p.root.members.top().sizes.exactSizes().bits() {
		if gs.nodes.fitsEmptyNode(p, gs.sizes.size[bit]) {
			sizes |= 1 << bit
		}
	}
	return sizes
}

// isInTurn reports whether no candidate with one of the wanted bits comes before a gang.
func (gs *gangScheduler) isInTurn(g *gang, wanted sizeBitmap) bool {
	app := g.account()
	leaf := app.Parent.Parent
	if first := gs.tree.firstApp(leaf, wanted); first != nil && first != app && gs.before(first, app) {
		return false
	}
	for q := leaf; q.Parent != nil; q = q.Parent {
		gs.tree.updateKey(q)
		switch first := q.Parent.members.first(wanted); {
		case first == nil, first == q:
		case q.recent() != nil:
			if gs.tree.byUsage.before(first, nil, q, app) {
				return false
			}
		case first.before(q):
			return false
		}
	}
	return true
}

// before reports whether one application is served before another of the same partition, during a pass. Two in one leaf
// that run no tasks yet go by priority and age alone. Fair ordering would otherwise put a gang behind every newcomer
// whose AM is smaller, or has not started. Recent usage, where it counts, comes before age.
func (gs *gangScheduler) before(a, b *Account) bool {
	runNoTasks := a.Queue == b.Queue && a.Used == a.AMUsed && b.Used == b.AMUsed
	if byUsage := gs.tree.byUsage; byUsage != nil && (!runNoTasks || a.App.Priority == b.App.Priority) {
		if ofA, ofB := branches(a, b); ofA != nil {
			return byUsage.before(ofA, a, ofB, b)
		}
	}
	if runNoTasks {
		return cmp.Or(cmp.Compare(b.App.Priority, a.App.Priority), a.App.ID.Compare(b.App.ID)) < 0
	}
	if a.Queue != b.Queue {
		a, b = siblingsAbove(a.Parent.Parent, b.Parent.Parent)
	}
	gs.tree.updateKey(a)
	gs.tree.updateKey(b)
	return a.before(b)
}

// siblingsAbove returns the ancestors of two leaves that have the same parent.
func siblingsAbove(a, b *Account) (*Account, *Account) {
	for !b.isUnder(a.Parent) {
		a = a.Parent
	}
	for b.Parent != a.Parent {
		b = b.Parent
	}
	return a, b
}
