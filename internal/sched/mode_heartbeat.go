package sched

import (
	"time"

	"heddle/internal/yarn"
)

// heartbeatMode schedules when a node reports, as Hadoop does without asynchronous scheduling. It descends the tree and
// offers that one node to each ask in order. Policy.Offer decides whether an ask takes it, which includes delay scheduling.
//
// Where reservations count as used, an ask may trade one of its reservations for a container on the reporting node,
// even if a maximum capacity or the user limit would otherwise stop it. Hadoop calls this continuous looking:
// reservations-continue-look-all-nodes.
type heartbeatMode struct {
	policy       PlacementPolicy
	rules        *Rules
	calc         *calculator
	sizes        *sizeTable
	reservations *reservationManager
	committer    *committer
	gangs        *gangScheduler

	pass         pass
	progress     HeartbeatProgress
	nonExclusive nonExclusiveAllocator
}

func newHeartbeatMode(s *Scheduler) *heartbeatMode {
	h := &heartbeatMode{
		policy: s.policy, rules: &s.rules, calc: &s.calc,
		sizes: &s.demand.sizes, reservations: &s.reservations, committer: &s.committer, gangs: &s.gangs,
		pass: newPass(s),
	}
	h.nonExclusive = newNonExclusiveAllocator(s, &h.pass)
	return h
}

// heartbeatModeBits gives the bits of an open ask.
func heartbeatModeBits(k *Ask, policy PlacementPolicy) sizeBitmap {
	if k.grows != nil {
		return k.sizeBit | wantsIncrease
	}
	bits := k.sizeBit
	if policy.ReserveLimit(k) > 0 {
		bits |= mayReserve
	}
	if len(k.locations) > 0 {
		bits |= countsOpportunities
	}
	return bits
}

// nodeUpdate schedules one heartbeat. A reserved node serves only its reservation. Any other is offered for as long as
// the policy wishes. Hadoop: CapacityScheduler.allocateContainersToNode and FairScheduler.attemptScheduling.
func (h *heartbeatMode) nodeUpdate(n *Node, now time.Time) {
	h.progress = HeartbeatProgress{Node: n, FreeAtStart: n.Free(), WasReserved: n.isReserved()}
	if n.isReserved() && n.reservationUsable() {
		if h.calc.fits(n.reservation.size, n.Free()) {
			h.committer.fulfilReservation(n, n)
		} else {
			n.reservation.ask.ReReservations++
		}
		return
	}
	h.reservations.unreserve(n)
	for !n.isReserved() && h.policy.ContinueHeartbeat(h.progress) {
		result := h.offerOnce(n, now)
		if result != served {
			break
		}
	}
	h.nonExclusive.allocate(n.partition, &h.progress, now, yarn.MaxCount)
}

// offerOnce is one descent. Each is a pass of its own, because each counts as a scheduling opportunity for the asks
// that decline the node.
func (h *heartbeatMode) offerOnce(n *Node, now time.Time) outcome {
	root := n.partition.root
	h.pass.tree.unblockUsersUnderLimit()
	h.pass.begin(n.partition, now)
	h.pass.wanted = h.sizes.fitting(root.members.top().sizes, n.Free()) | mayReserve | countsOpportunities
	gangsWait := h.gangs.beginPass(n.partition)
	result := served
	gangServed := gangsWait && h.gangs.serveNext(&h.pass, false)
	if !gangServed {
		result, _ = h.descend(root, Unlimited)
		// The asks that have declined the node are skipped now, so a gang may be next after all.
		gangServed = gangsWait && h.gangs.serveNext(&h.pass, true)
	}
	h.pass.end()
	if gangServed {
		return served
	}
	return result
}

// serveGangs is all that is scheduled between heartbeats: gangs and backfill, which depend on no one node.
func (h *heartbeatMode) serveGangs(partitions []*Partition, limit int) {
	for _, p := range partitions {
		h.gangs.serveAll(&h.pass, p, limit)
		if len(h.gangs.holds.list) > 0 {
			h.gangs.backfill(&h.pass, p, limit)
		}
	}
}

// mayUnreserve reports whether a has reservations beneath it that could be traded for a container.
func (h *heartbeatMode) mayUnreserve(a *Account) bool {
	return h.calc.chargeReserved && a.Reservations > 0
}

// descend offers the node to the asks beneath queue q, best first, within the headroom that q's ancestors leave it.
// Unless one is served, this pass will not choose q again. With outOfHeadroom it also returns the headroom that q's
// parent is to hold. Hadoop: AbstractParentQueue.assignContainers.
func (h *heartbeatMode) descend(q *Account, headroom yarn.Resource) (outcome, yarn.Resource) {
	var available, forMembers yarn.Resource // computed in place, since each grant comes through here at each level
	for i := range available {
		available[i] = q.MaxCapacity[i] - q.Used[i]
		headroom[i] = min(headroom[i], available[i])
	}
	if q.Parent != nil && !h.mayUnreserve(q) && !h.calc.fitsMinimum(available) {
		h.pass.tree.block(q) // it is at its maximum capacity
		return notServed, yarn.Resource{}
	}
	for {
		for i := range forMembers {
			forMembers[i] = headroom[i] - q.heldHeadroom[i]
		}
		if !h.calc.fitsMinimum(forMembers) && !h.mayUnreserve(q) {
			h.pass.skip(q)
			break
		}
		if len(q.Queue.Children) == 0 {
			return h.descendLeaf(q, headroom)
		}
		child := q.members.first(h.pass.wanted)
		if child == nil {
			break
		}
		result, toHold := h.descend(child, forMembers)
		switch result {
		case served:
			return served, yarn.Resource{}
		case outOfHeadroom:
			h.pass.holdHeadroom(q, toHold)
		case notServed:
		}
	}
	if !q.heldHeadroom.IsZero() { // as in Hadoop, it is held all the way up the tree
		return outOfHeadroom, q.heldHeadroom
	}
	return notServed, yarn.Resource{}
}

func (h *heartbeatMode) descendLeaf(leaf *Account, headroom yarn.Resource) (outcome, yarn.Resource) {
	for {
		app, overLimit := h.pass.nextApp(leaf, h.calc.chargeReserved)
		if app == nil {
			return notServed, yarn.Resource{}
		}
		result := h.serveApp(app, headroom, overLimit)
		switch result {
		case served:
			return served, yarn.Resource{}
		case outOfHeadroom:
			leaf.heldFor = h.pass.tooLarge
			h.pass.skip(leaf)
			return outOfHeadroom, headroom
		case notServed:
			h.pass.skip(app)
		}
	}
}

// serveApp offers the node to an application's asks in order, until one is served or holds back the rest. If its user
// is over the user limit, it may only trade a reservation for a container.
func (h *heartbeatMode) serveApp(app *Account, headroom yarn.Resource, overLimit bool) outcome {
	for _, k := range app.demand.open {
		if k.inGang() {
			continue
		}
		if overLimit && k.Reservations == 0 || k.hold != nil || h.pass.holds.keepsOut(k) != nil {
			return notServed
		}
		tooLarge := !h.calc.fits(k.Size, headroom)
		if tooLarge && !h.fitsAfterUnreserving(k, headroom) {
			if !h.rules.HoldForLargeAsk {
				continue
			}
			if !h.pass.mayHoldHeadroom(k) {
				return notServed
			}
			held := h.gangs.holdForLargeAsk(k)
			if held {
				return served
			}
			h.pass.tooLarge = k
			return outOfHeadroom
		}
		verdict := h.offer(k, tooLarge || overLimit)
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

// fitsAfterUnreserving reports whether the ask would fit the headroom once it had given up its oldest reservation.
func (h *heartbeatMode) fitsAfterUnreserving(k *Ask, headroom yarn.Resource) bool {
	if k.Reservations == 0 || !h.calc.chargeReserved {
		return false
	}
	n := k.oldestReservation()
	return n != nil && h.calc.fits(k.Size, headroom.Add(n.reservation.size))
}

// offer puts the reporting node to one ask, and acts on the answer. With mustUnreserve, the ask is within its limits
// only if it gives up a reservation.
func (h *heartbeatMode) offer(k *Ask, mustUnreserve bool) Verdict {
	n := h.progress.Node
	verdict := Take
	level := NodeLocal
	switch {
	case k.grows != nil:
		if k.grows.Node != n || !h.calc.fits(k.Size, n.Free()) {
			return NextAsk
		}
	case k.App.Blacklists(n):
		return NextApp
	default:
		verdict, level = h.policy.Offer(k, n, h.pass.now)
	}
	switch {
	case verdict == Reserve && (mustUnreserve || n.claims != nil || n.pin != nil):
		return NextApp
	case verdict == Reserve:
		held := h.gangs.holdForLargeAsk(k)
		if !held {
			h.reservations.reserve(k, n)
		}
	case verdict == Take:
		if mustUnreserve || k.Reservations >= int(k.Count) {
			h.reservations.unreserve(k.oldestReservation())
		}
		h.progress.addGrant(k.Size, level)
		h.committer.commit(k, n, level)
	}
	return verdict
}

func (p *HeartbeatProgress) addGrant(size yarn.Resource, level Locality) {
	p.Granted++
	p.Amount = p.Amount.Add(size)
	if level == OffSwitch {
		p.OffSwitch++
	}
}
