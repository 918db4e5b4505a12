package sched

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// The gangScheduler starts gangs, in both modes. A gang takes its turn among the other asks in the policy's order. If all
// its members fit then, they are granted; if not, it gets a hold unless another gang has it. A gang with a hold is tried
// before anything else, so later arrivals cannot starve it.
type gangScheduler struct {
	settings     *Settings
	policy       Policy
	root         *Queue
	calc         *calculator
	triggers     *triggers
	nodes        *nodeTracker
	sizes        *sizeTable
	tree         *accountTree
	blockedAMs   *blockedAMs
	reservations *reservationManager
	claims       *claimTable
	holds        *holdTable
	committer    *committer

	placer    placer
	budget    budget
	stuck     stuckTable
	timelines uint64 // counts them

	waiting        []*gang
	runningMembers int
	waitingAMs     []*Container // those of the waiting gangs
	waitingAMsAt   uint64       // 1 + the holdTable.shape at which they were listed
	anyCrowded     bool         // some gang may be crowded
	nextForecast   time.Time
	recheckAt      time.Time // when work that was put off is due; zero if there is none

	// For the pass that is running.
	next          *gang // the first gang that has something to do, if nextKnown
	nextIsOverdue bool
	nextKnown     bool
	holdsBarred   bool // an ask that comes first is waiting for room, so no gang may have a new hold
	unsettled     bool // a gang was passed over for a reason that may end while holdTable.version stays the same
}

// isIdle reports whether there is nothing for the gangScheduler to do, as on a cluster without gangs or time limits.
func (gs *gangScheduler) isIdle() bool {
	return len(gs.waiting) == 0 && len(gs.holds.list) == 0 && gs.recheckAt.IsZero()
}

// wake says when there will be work even if nothing happens, or gives the zero time.
func (gs *gangScheduler) wake() time.Time {
	wake := yarn.Earliest(gs.recheckAt, gs.giveUpWake())
	for _, h := range gs.holds.list {
		if at := h.nextTimeout(); at.After(gs.holds.now) {
			wake = yarn.Earliest(wake, at)
		}
	}
	return wake
}

// nextTimeout is when the hold will have stalled, or when an AM that it counts on should have ended. It is zero for neither.
func (h *hold) nextTimeout() time.Time {
	var timeout time.Time
	if stallAt := h.progressAt.Add(h.patience); h.mayStall() && stallAt.After(h.seenTime) {
		timeout = stallAt
	}
	if (!h.enforced || len(h.guests) > 0) && h.start.After(h.seenTime) {
		timeout = yarn.Earliest(timeout, h.start)
	}
	return timeout
}

// serveHolds starts the gangs that have holds and now fit, and plans again for the others if anything has changed.
func (gs *gangScheduler) serveHolds() {
	now := gs.holds.now
	if !gs.recheckAt.IsZero() && !now.Before(gs.recheckAt) {
		gs.recheckAt = time.Time{}
		gs.blockedAMs.unblockAll()
		gs.triggers.changed = true
	}
	for _, h := range gs.holds.list {
		if h.ended {
			continue
		}
		g := h.gang
		if g.largeAsk && userOverLimit(gs.policy, g.parts[0].ask) {
			gs.holds.end(h)
			continue
		}
		if timeout := h.nextTimeout(); !timeout.IsZero() && !now.Before(timeout) {
			h.plannedAt = 0
		}
		h.seenTime = now
		gs.holds.updatePreemptable(h)
		if h.plannedAt == gs.holds.version() && gs.isAssessed(g) {
			continue
		}
		if gs.isOverBudget() && !gs.placer.stillFits(h.placement, (*Node).idle) {
			continue
		}
		gs.assess(g)
		started := g.fitsAlone() && gs.tryStart(g)
		if !started {
			gs.triggers.changed = true // a new plan may leave other resources free
			gs.renewHold(g)
		}
	}
}

// renewHold plans for a gang again, and ends its hold if that fails.
func (gs *gangScheduler) renewHold(g *gang) {
	held := g.fitsAlone() && gs.tryHold(g, false)
	if !held {
		gs.holds.end(g.hold)
	}
}

// tryHold gives a gang a hold, or a new plan for the one that it has. If the plan is for now, the gang starts.
func (gs *gangScheduler) tryHold(g *gang, needsStart bool) bool {
	p, ok := gs.plan(g, needsStart)
	// A hold drains one node at a time, and reservations several. That is too much to give up for a far start, such as a
	// queue's lifetime gives to every request.
	if !ok || needsStart && g.parts[0].ask.Count > 1 && gs.holds.isFar(p.start) {
		return false
	}
	h := g.hold
	if h == nil {
		h = gs.holds.begin(g)
	}
	gs.holds.book(h, p)
	gs.holds.updatePreemptable(h)
	gs.noteProgress(h)
	gs.holds.plans++
	h.plannedAt = gs.holds.version()
	if !p.start.IsZero() && !p.start.After(gs.holds.now) { // only reservations were in the way, or containers are overdue
		gs.tryStart(g)
	}
	return true
}

// holdForLargeAsk gives an ask that is next in turn, and fits no node, a hold in place of a reservation or held headroom.
// It does so if time limits give a start, since other work can then be backfilled; or if gangs are waiting, whose holds
// would take its reservations.
func (gs *gangScheduler) holdForLargeAsk(k *Ask) (held bool) {
	switch {
	case !gs.holdsLargeAsks(k.account.Partition), k.hold != nil, k.AM, k.grows != nil, k.Reservations > 0, len(k.claims) > 0,
		k.holdGivenUp, k.holdFailedAt == gs.holds.version(), userOverLimit(gs.policy, k), gs.isOverBudget():
		return false
	}
	gs.budget.visits += len(gs.waiting) / 8
	gangsWait := slices.ContainsFunc(gs.waiting, func(g *gang) bool { return g.isReady() && g.fitsAlone() && !g.passedOver })
	if gangsWait || len(gs.holds.leases) > 0 {
		g := &gang{app: k.App, largeAsk: true}
		g.setParts([]part{partOf(k, 1)})
		gs.assess(g)
		held = g.fitsAlone() && gs.tryHold(g, !gangsWait)
	}
	if !held {
		k.holdFailedAt = gs.holds.version()
	}
	return held
}

// holdsLargeAsks reports whether holdForLargeAsk may do anything in a partition.
func (gs *gangScheduler) holdsLargeAsks(p *Partition) bool {
	return (len(gs.holds.leases) > 0 || len(gs.waiting) > 0) && p.hold == nil
}

// tryStart grants all the members of an assessed gang, if they fit now.
func (gs *gangScheduler) tryStart(g *gang) (started bool) {
	if !gs.limitsAllow(g) {
		return false
	}
	idle := func(n *Node) yarn.Resource {
		if n.pin != nil && gs.mayTake(n.pin.hold, g) {
			return n.idle()
		}
		return n.Free()
	}
	nodes := gs.placer.idleNodes(g.partitions)
	var placed placement
	if p := g.partitions[0]; p.hold != nil && p.hold != g.hold && !p.withheld.IsZero() && gs.mayTake(p.hold, g) {
		// A backfilled gang first takes what only it may have, and so leaves the rest to work that is not short.
		withheld := func(n *Node) yarn.Resource { return idle(n).Sub(n.Free().Max(yarn.Resource{})) }
		placed = gs.placer.placeNow(g, nodes, withheld, idle)
	}
	if placed.members() < g.members {
		placed = gs.placer.placeNow(g, nodes, idle)
	}
	if placed.members() < g.members {
		if g.hold == nil || !gs.stillPlaceable(g, g.hold.placement) {
			return false
		}
		placed = g.hold.placement
	}
	gs.start(g, placed)
	return true
}

// stillPlaceable reports whether a gang can start on the nodes that were planned for it.
func (gs *gangScheduler) stillPlaceable(g *gang, placed placement) bool {
	particular := slices.ContainsFunc(g.parts, func(p part) bool { return p.ask.isParticular() })
	return !particular && gs.placer.stillFits(placed, (*Node).idle)
}

// mayTake reports whether a gang may take what a hold has booked. One that replaces lost members may, since its survivors
// would otherwise hold their resources for nothing.
func (gs *gangScheduler) mayTake(h *hold, g *gang) bool {
	return h == g.hold || g.survivor != nil || gs.holds.admits(h, g.app, false) || gs.holds.yieldsTo(h, g.account(), g.amount)
}

func (gs *gangScheduler) limitsAllow(g *gang) bool {
	for i := range g.limits {
		l := &g.limits[i]
		available := l.max.Sub(l.account.Used)
		if g.hold != nil {
			available = gs.available(l)
		}
		if held := l.account.held; held != nil && !gs.mayTake(held.hold, g) {
			available = available.Min(gs.holds.spare(held))
		}
		if !gs.calc.fits(l.need, available) {
			return false
		}
	}
	return true
}

// start grants a whole gang.
func (gs *gangScheduler) start(g *gang, placed placement) {
	app := g.app
	cm := gs.committer
	if gs.settings.Checked && cm.violation == nil {
		cm.violation = gs.verify(g, placed)
	}
	gs.holds.end(g.hold)
	g.standing = standing{} // the application's next gang has a wait of its own
	g.readyAt = time.Time{}
	for _, p := range g.parts {
		gs.claims.trim(p.ask, 0)
	}
	cm.grantingGang = true
	for _, a := range placed {
		for range a.count {
			gs.reservations.unreserveFor(a.ask, a.node.partition)
			level, _ := a.ask.LocalityOn(a.node)
			cm.grant(a.ask, a.node, level)
			if !g.largeAsk {
				gs.addMember(cm.grants[len(cm.grants)-1].Container)
			}
		}
	}
	cm.grantingGang = false
	gs.triggers.changed = true
	switch {
	case g.largeAsk:
	case app.gangMissing > 0:
		app.gangMissing = max(app.gangMissing-g.members, 0)
		gs.updateAsks(app)
	default:
		gs.refresh(app)
	}
}

// verify repeats the checks of a gang as a whole. The committer verifies each member.
func (gs *gangScheduler) verify(g *gang, placed placement) error {
	if placed.members() != g.members {
		return fmt.Errorf("%v was granted %d of a gang of %d", g.app.ID, placed.members(), g.members)
	}
	for _, l := range gs.limitsOf(g, g.parts) {
		if !gs.calc.fits(l.need, gs.available(&l)) {
			return fmt.Errorf("the gang of %v was granted %v, past a limit of %v in %s", g.app.ID, l.need, l.max, l.account.Queue.Path)
		}
	}
	otherRack := func(a assignment) bool { return a.node.rack != placed[0].node.rack }
	if g.rackRule() == yarn.RackRequired && slices.ContainsFunc(placed, otherRack) {
		return fmt.Errorf("the gang of %v requires one rack, and was granted several", g.app.ID)
	}
	return nil
}

// hasUnseenChange reports whether something has come free, or a hold has ended, since a hold was last planned. A pass can
// cause that itself.
func (gs *gangScheduler) hasUnseenChange() bool {
	stale := func(h *hold) bool { return h.plannedAt != gs.holds.version() }
	return slices.ContainsFunc(gs.holds.list, stale) && !gs.isOverBudget()
}
