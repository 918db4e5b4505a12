package sched

import (
	"time"

	"heddle/internal/yarn"
)

// maxFailedReservations bounds, in one pass, the asks that fit nowhere and turn out to be unable to reserve. They are
// visited best first, so later ones are unlikely to do better, and there may be thousands.
const maxFailedReservations = 8

// globalMode schedules whenever something has changed, without waiting for heartbeats. It descends the tree to the
// next ask, and the ask picks its node from the indexes. Hadoop's nearest equivalent is asynchronous scheduling with
// multi-node placement: CapacityScheduler.allocateContainersOnMultiNodes.
type globalMode struct {
	policy       PlacementPolicy
	rules        *Rules
	calc         *calculator
	triggers     *triggers
	nodes        *nodeTracker
	sizes        *sizeTable
	reservations *reservationManager
	committer    *committer
	gangs        *gangScheduler

	pass               pass
	failedReservations int // in this pass
	delay              delayScheduler
	proposers          *proposers // nil if there is only one
	nonExclusive       nonExclusiveAllocator
}

func newGlobalMode(s *Scheduler) *globalMode {
	g := &globalMode{
		policy: s.policy, rules: &s.rules, calc: &s.calc, triggers: &s.triggers,
		nodes: &s.nodes, sizes: &s.demand.sizes, reservations: &s.reservations, committer: &s.committer, gangs: &s.gangs,
		pass:      newPass(s),
		delay:     delayScheduler{policy: s.policy, nodes: &s.nodes, interval: s.settings.Heartbeat},
		proposers: newProposers(s),
	}
	g.nonExclusive = newNonExclusiveAllocator(s, &g.pass)
	return g
}

// globalModeBits gives the bits of an open ask.
func globalModeBits(k *Ask, policy PlacementPolicy) sizeBitmap {
	switch {
	case k.Reservations >= int(k.Count): // each container has a node reserved, so fulfilReservations serves it
		return 0
	case k.grows != nil:
		return k.sizeBit | wantsIncrease
	case policy.ReserveLimit(k) > k.Reservations:
		return k.sizeBit | mayReserve
	}
	return k.sizeBit
}

// hasWork reports whether schedule could grant anything.
func (g *globalMode) hasWork(now time.Time) bool {
	return g.triggers.changed || !g.delay.nextRelax.IsZero() && !now.Before(g.delay.nextRelax)
}

// nextWake says when there will next be work even if nothing happens. The zero time means never.
func (g *globalMode) nextWake(now time.Time) time.Time {
	ams := g.pass.blockedAMs
	switch {
	case g.triggers.changed:
		return now
	case len(ams.apps) > 0 && !ams.fastForwarded && (g.delay.nextRelax.IsZero() || ams.nextCheck.Before(g.delay.nextRelax)):
		return ams.nextCheck
	}
	return g.delay.nextRelax
}

// schedule makes up to about limit grants in each partition. It leaves triggers.changed set if there may be more to do.
func (g *globalMode) schedule(partitions []*Partition, now time.Time, limit int) {
	g.delay.addIdleOpportunities(now)
	again := false
	for _, p := range partitions {
		more := g.schedulePartition(p, now, limit)
		if !more && len(g.gangs.holds.list) > 0 {
			g.gangs.backfill(&g.pass, p, len(g.committer.grants)+limit)
			more = g.triggers.changed
		}
		if !more {
			more = g.nonExclusive.allocate(p, nil, now, limit)
		}
		// A new allocation tag, or a reservation that has ended, may let an earlier partition make a grant.
		again = again || more || !p.isDefault() && g.triggers.changed
	}
	g.delay.planNextRelax(now)
	*g.triggers = triggers{changed: again}
}

// schedulePartition runs one pass. It reports whether another is needed: because it stopped at the limit, or because
// a grant may have helped someone whom it had already passed over. A grant can raise a user limit or end a reservation,
// and some asks may not have been visited because of maxFailedReservations.
func (g *globalMode) schedulePartition(p *Partition, now time.Time, limit int) (more bool) {
	g.fulfilReservations(p)
	g.pass.begin(p, now)
	g.failedReservations = 0
	g.triggers.changed = false
	gangsWait := g.gangs.beginPass(p)
	for limit > 0 {
		g.pass.tree.unblockUsersUnderLimit()
		g.pass.wanted = g.wantedBits(p)
		before := len(g.committer.grants)
		result := g.serveNext(gangsWait)
		if result != served {
			break
		}
		limit -= max(len(g.committer.grants)-before, 1)
		more = more || len(g.pass.skipped) > 0 || g.failedReservations > 0
	}
	g.pass.end()
	if limit <= 0 || g.gangs.hasUnseenChange() {
		return true
	}
	return (more || g.triggers.changed) && (p.reservedSizes != 0 || g.wantedBits(p) != 0)
}

// serveNext serves the next ask or gang. A descent skips the asks that can use nothing, so after one that has failed a gang
// may be next after all.
func (g *globalMode) serveNext(gangsWait bool) outcome {
	if gangsWait && g.gangs.serveNext(&g.pass, false) {
		return served
	}
	if g.pass.wanted != 0 {
		result, _ := g.descend(g.pass.partition.root, Unlimited)
		if result == served {
			return served
		}
	}
	if gangsWait && g.gangs.serveNext(&g.pass, true) {
		return served
	}
	return notServed
}

// fulfilReservations runs before each pass, since a reservation comes before all other asks for newly freed resources.
func (g *globalMode) fulfilReservations(p *Partition) {
	// First on the reserved nodes themselves.
	for _, n := range p.reservedWithFreed {
		if !n.reservation.listedAsFreed {
			continue // the reservation has ended meanwhile
		}
		n.reservation.listedAsFreed = false
		if g.calc.fits(n.reservation.size, n.Free()) {
			g.committer.fulfilReservation(n, n)
		}
	}
	clear(p.reservedWithFreed)
	p.reservedWithFreed = p.reservedWithFreed[:0]

	// Then on any other node. Each node that this unreserves may suit another reservation, so it is repeated.
	for again := true; again; {
		again = false
		for bit := range p.reservedSizes.bits() {
			n := p.reserved[bit].head
			// The reservations of one list have one size, except in the list of otherSizes.
			for n != nil && n.isReserved() && (bit == sizeBits || g.nodes.hasFree(p, n.reservation.size)) {
				next := n.links[inReserved].next
				search := g.nodes.searchFor(n.reservation.ask)
				search.minFree = n.reservation.size
				if target := search.nearest(); target != nil {
					g.committer.fulfilReservation(n, target)
					again = true
				}
				n = next
			}
		}
	}
}

// wantedBits says which asks are worth a visit: those whose size fits some schedulable node, and container increases.
// While any node is schedulable, so are those that may reserve one.
func (g *globalMode) wantedBits(p *Partition) (wanted sizeBitmap) {
	inDemand := p.root.members.top().sizes
	if inDemand == 0 {
		return 0
	}
	for bit := range inDemand.exactSizes().bits() {
		if g.nodes.hasFree(p, g.sizes.size[bit]) {
			wanted |= 1 << bit
		}
	}
	if inDemand&^wanted != 0 && g.nodes.hasFree(p, g.calc.minSize) {
		wanted |= inDemand & otherSizes
		if g.failedReservations < maxFailedReservations {
			wanted |= inDemand & mayReserve
		}
	}
	return wanted | inDemand&wantsIncrease
}

// descend serves the best ask beneath queue q that can be served, within the headroom that q's ancestors leave it.
// After notServed, no later descent of this pass will choose q. With outOfHeadroom it also returns the headroom that
// is to be held further up. Hadoop: AbstractParentQueue.assignContainers.
//
// Hadoop holds headroom for a large ask all the way up the tree, even where only a lower maximum capacity stops the
// ask, and so leaves resources idle. This mode holds it only in the lowest queue that is short.
func (g *globalMode) descend(q *Account, headroom yarn.Resource) (outcome, yarn.Resource) {
	var available, forMembers yarn.Resource // computed in place, since each grant comes through here at each level
	for i := range available {
		available[i] = q.MaxCapacity[i] - q.Used[i]
		headroom[i] = min(headroom[i], available[i])
	}
	if g.atMaxCapacity(q, available) {
		g.pass.tree.block(q)
		return notServed, yarn.Resource{}
	}
	for {
		for i := range forMembers {
			forMembers[i] = headroom[i] - q.heldHeadroom[i]
		}
		if !g.calc.fitsMinimum(forMembers) {
			g.pass.skip(q)
			return notServed, yarn.Resource{}
		}
		if len(q.Queue.Children) == 0 {
			return g.descendLeaf(q, headroom)
		}
		child := q.members.first(g.pass.wanted)
		if child == nil {
			return notServed, yarn.Resource{}
		}
		result, toHold := g.descend(child, forMembers)
		switch {
		case result == served:
			return served, yarn.Resource{}
		case result == notServed: // try the next child
		case q.Parent != nil && g.calc.fits(g.pass.tooLarge.Size, available.Sub(q.heldHeadroom)):
			return outOfHeadroom, toHold // the queue that is short is further up
		default:
			g.pass.holdHeadroom(q, toHold)
		}
	}
}

// atMaxCapacity reports whether what q has available under its own maximum capacity is too little for every ask
// beneath it.
func (g *globalMode) atMaxCapacity(q *Account, available yarn.Resource) bool {
	switch {
	case q.Parent == nil:
		return false
	case g.pass.hasSkippedUnder(q): // its tournament tree then lacks the sizes of the skipped accounts
		return !g.calc.fitsMinimum(available)
	case g.rules.HoldForLargeAsk && g.gangs.holdsLargeAsks(q.Partition): // the ask that is too large must be reached
		return !g.calc.fitsMinimum(available)
	}
	return g.sizes.fitting(q.members.top().sizes, available) == 0
}

func (g *globalMode) descendLeaf(leaf *Account, headroom yarn.Resource) (outcome, yarn.Resource) {
	for {
		app, _ := g.pass.nextApp(leaf, false)
		if app == nil {
			return notServed, yarn.Resource{}
		}
		result := g.serveApp(app, headroom)
		switch result {
		case served:
			return served, yarn.Resource{}
		case outOfHeadroom:
			return g.stopLeaf(leaf, app, headroom)
		case notServed:
			g.pass.skip(app)
		}
	}
}

// stopLeaf takes a leaf out of the candidates, because the next ask in it, that of app, is too large for the headroom.
func (g *globalMode) stopLeaf(leaf, app *Account, headroom yarn.Resource) (outcome, yarn.Resource) {
	k := g.pass.tooLarge
	leaf.heldFor = k
	switch {
	case g.calc.fits(k.Size, leaf.Available()): // the queue that is short is further up
		g.pass.skip(leaf)
		return outOfHeadroom, headroom.Min(k.Size)
	case g.pass.hasSkippedUnder(leaf), g.pass.tree.firstApp(leaf, ^sizeBitmap(0)) != app, app.demand.open[0] != k:
		// An ask before k may find a node later, without any change in this leaf that would unblock it.
		g.pass.skip(leaf)
	default:
		g.pass.tree.block(leaf)
	}
	return notServed, yarn.Resource{}
}

// serveApp tries an application's asks in order, until one is served or holds back the rest.
func (g *globalMode) serveApp(app *Account, headroom yarn.Resource) outcome {
	for _, k := range app.demand.open {
		if k.bits == 0 { // it is part of a gang, or each of its containers has a node reserved
			if k.needsParticularNodes() || k.inGang() {
				continue
			}
			return notServed
		}
		if k.hold != nil || g.pass.holds.keepsOut(k) != nil {
			return notServed
		}
		if !g.calc.fits(k.Size, headroom) {
			if !g.rules.HoldForLargeAsk {
				continue
			}
			if g.neverFits(k) || !g.pass.mayHoldHeadroom(k) { // Hadoop holds headroom even if it never fits, and starves the rest
				return notServed
			}
			held := g.gangs.holdForLargeAsk(k)
			if held {
				return served
			}
			g.pass.tooLarge = k
			return outOfHeadroom
		}
		verdict := g.place(k)
		switch verdict {
		case Take, Reserve:
			return served
		case NextApp:
			return notServed
		case NextAsk:
		}
	}
	return notServed
}

// needsParticularNodes reports whether the ask can use only some nodes. While it waits for those, its application's
// later asks may use others.
func (k *Ask) needsParticularNodes() bool { return k.NoRelaxLocality || k.Constrained() }

// neverFits reports whether an ask is too large for every node, or for one of its queues, even when that is empty.
func (g *globalMode) neverFits(k *Ask) bool {
	for q := k.leaf(); q != nil; q = q.Parent {
		if !g.calc.fits(k.Size, q.MaxCapacity) {
			return true
		}
	}
	return !g.nodes.fitsEmptyNode(k.account.Partition, k.Size)
}

// place finds an ask the nearest node that has enough free, and grants it a container there if delay scheduling allows.
func (g *globalMode) place(k *Ask) Verdict {
	if k.grows != nil {
		n := k.grows.Node
		if n.stale || n.isReserved() || !g.calc.fits(k.Size, n.Free()) {
			return NextAsk
		}
		g.committer.commit(k, n, NodeLocal)
		return Take
	}
	n := g.findNode(k)
	if n == nil {
		return g.reserveOrWait(k)
	}
	level, _ := k.LocalityOn(n)
	freedAndUnused := max(g.triggers.freed-len(g.committer.grants), 0)
	accepted := g.delay.offer(k, level, &g.pass, freedAndUnused)
	if !accepted {
		return g.waitVerdict()
	}
	g.committer.commit(k, n, level)
	return Take
}

func (g *globalMode) findNode(k *Ask) *Node {
	search := g.nodes.searchFor(k)
	search.proposers = g.proposers
	return search.nearest()
}

// reserveOrWait deals with an ask for which no node has enough free. If the policy allows, it reserves the nearest
// node, and among those the one with the most free memory.
func (g *globalMode) reserveOrWait(k *Ask) Verdict {
	if k.bits&mayReserve != 0 && g.failedReservations < maxFailedReservations {
		if g.policy.MayReserve(k.App) {
			held := g.gangs.holdForLargeAsk(k)
			if held {
				return Reserve
			}
			search := nodeSearch{nodes: g.nodes, partition: g.pass.partition, ask: k, minFree: g.calc.minSize, reserving: true}
			if n := search.nearest(); n != nil {
				g.reservations.reserve(k, n)
				return Reserve
			}
		}
		g.failedReservations++
	}
	switch {
	case k.needsParticularNodes():
		return NextAsk
	case !g.nodes.fitsEmptyNode(g.pass.partition, k.Size):
		return g.waitVerdict()
	}
	return NextApp
}

// waitVerdict is the verdict of an ask that waits for better locality, or for a larger node to join.
func (g *globalMode) waitVerdict() Verdict {
	if g.rules.InOrder {
		return NextApp
	}
	return NextAsk
}
