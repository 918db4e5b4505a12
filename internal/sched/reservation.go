package sched

import (
	"math/bits"
	"slices"

	"heddle/internal/yarn"
)

// A reservation keeps a node for an ask that is too large for what the node has free. The node grants nothing else
// meanwhile, so its free resources add up as containers end, and small containers cannot starve a large one. A node
// has at most one. This is Hadoop's reserved container (SchedulerNode.getReservedContainer), and has nothing to do with
// its ReservationSystem, which books capacity in advance.
//
// It is made in globalMode.reserveOrWait, or when Policy.Offer answers Reserve. Policy.ReserveLimit bounds how many an
// ask may have. It ends when it is fulfilled, which in global mode may be on another node; when the ask needs fewer
// containers than it has reserved, or can no longer use the node; or when a preemption claim takes the node.
type reservation struct {
	ask           *Ask
	size          yarn.Resource // the ask's, when it reserved
	sizeBit       int           // the number of that size's bit, which selects one of Partition.reserved
	listedAsFreed bool          // the node is listed in Partition.reservedWithFreed
}

// A reservationManager makes and ends reservations. The nodes and partitions hold them.
type reservationManager struct {
	calc   *calculator
	nodes  *nodeTracker
	demand *demandTracker
	tree   *accountTree

	// onlyAtHeartbeat is true in heartbeat mode. As in Hadoop, a reservation is then fulfilled, or found to be of no more use, only
	// when its node reports.
	onlyAtHeartbeat bool

	made Reserved // since the last TakeReserved
}

func (n *Node) isReserved() bool { return n.reservation.ask != nil }

// reservationUsable reports whether the ask that reserved n could still be granted there.
func (n *Node) reservationUsable() bool {
	k := n.reservation.ask
	_, allowed := k.LocalityOn(n)
	return allowed && k.Count > 0 && k.Size == n.reservation.size
}

// ReservedOn counts the nodes of a rack that the application has reserved.
func (app *App) ReservedOn(rack string) (count int) {
	for _, n := range app.Account().demand.reserved {
		if n.Rack == rack {
			count++
		}
	}
	return count
}

// oldestReservation returns the node that the ask has had reserved for longest, or nil.
func (k *Ask) oldestReservation() *Node {
	for _, n := range k.account.demand.reserved {
		if n.reservation.ask == k {
			return n
		}
	}
	return nil
}

// reserve gives an ask a node that is not reserved. Hadoop: SchedulerApplicationAttempt.reserve.
func (m *reservationManager) reserve(k *Ask, n *Node) {
	n.reservation = reservation{ask: k, size: k.Size, sizeBit: bits.TrailingZeros64(uint64(k.sizeBit))}
	p := n.partition
	p.reserved[n.reservation.sizeBit].push(n, inReserved)
	p.reservedSizes |= k.sizeBit
	d := k.account.demand
	d.reserved = append(d.reserved, n)
	m.made.add(k, n)
	k.ReReservations = 0
	m.addUsage(n.reservation, 1)
	m.nodes.reindex(n)
}

// unreserve ends n's reservation, if it has one.
func (m *reservationManager) unreserve(n *Node) {
	if !n.isReserved() {
		return
	}
	r := n.reservation
	p := n.partition
	p.reserved[r.sizeBit].remove(n, inReserved)
	if p.reserved[r.sizeBit].head == nil {
		p.reservedSizes &^= 1 << r.sizeBit
	}
	d := r.ask.account.demand
	d.reserved = slices.DeleteFunc(d.reserved, func(o *Node) bool { return o == n })
	n.reservation = reservation{}
	m.addUsage(r, -1)
	m.nodes.resourcesFreed(n)
}

// usageOf is what a reservation adds to its application's account.
func (m *reservationManager) usageOf(r reservation) ResourceUsage {
	u := ResourceUsage{Reserved: r.size, Reservations: 1}
	if m.calc.chargeReserved {
		u.Used = r.size
	}
	return u
}

func (m *reservationManager) addUsage(r reservation, sign int64) {
	k := r.ask
	k.Reservations += int(sign)
	change := m.usageOf(r)
	m.tree.addUsage(k.account, &change, sign)
	m.demand.updateAllBits(k.account) // Policy.ReserveLimit may depend on the usage that has just changed
	m.tree.publishUp(k.account)
}

// unreserveIf ends those of an application's reservations that pass the test, newest first.
func (m *reservationManager) unreserveIf(app *App, test func(*Node) bool) {
	for _, a := range app.accounts {
		for i := len(a.demand.reserved) - 1; i >= 0; i-- {
			if n := a.demand.reserved[i]; test(n) {
				m.unreserve(n)
			}
		}
	}
}

// trim ends the reservations that an ask no longer needs, or can no longer use.
func (m *reservationManager) trim(k *Ask) {
	if k.Reservations == 0 || m.onlyAtHeartbeat {
		return
	}
	m.unreserveIf(k.App, func(n *Node) bool {
		return n.reservation.ask == k && (k.Reservations > int(k.Count) || !n.reservationUsable())
	})
}

// dropUnusable ends the reservations that an application's asks can no longer use.
func (m *reservationManager) dropUnusable(app *App) {
	if !m.onlyAtHeartbeat {
		m.unreserveIf(app, func(n *Node) bool { return !n.reservationUsable() })
	}
}

// unreserveFor ends reservations that count as used in an ask's queues, until the ask fits under their maximum
// capacities. It repeats, because once one queue has enough headroom, another further up may still be short.
func (m *reservationManager) unreserveFor(k *Ask, p *Partition) {
	for m.calc.queueAtMaxCapacity(k) != nil && p.reservedSizes != 0 {
		for bit := range p.reservedSizes.bits() {
			for n := p.reserved[bit].head; n != nil; {
				next := n.links[inReserved].next
				q := m.calc.queueAtMaxCapacity(k)
				if q == nil {
					return
				}
				if n.reservation.ask.account.isUnder(q) {
					m.unreserve(n)
				}
				n = next
			}
		}
	}
}

// resourcesFreed lists a reserved node that has gained free resources, for globalMode.fulfilReservations.
func (m *reservationManager) resourcesFreed(n *Node) {
	if n.isReserved() && !n.reservation.listedAsFreed && !m.onlyAtHeartbeat {
		n.reservation.listedAsFreed = true
		n.partition.reservedWithFreed = append(n.partition.reservedWithFreed, n)
	}
}

// fulfilReservation ends the reservation of one node, and grants its ask a container on target, which may be the same
// node. The ask does not go through the queues' order, the user limit or delay scheduling again. But a maximum
// capacity or Fair's AM limit may have come down since it reserved, and then it is granted nothing.
// Hadoop: CapacityScheduler.allocateFromReservedContainer.
func (cm *committer) fulfilReservation(reserved, target *Node) {
	k := reserved.reservation.ask
	usable := reserved.reservationUsable()
	cm.reservations.unreserve(reserved)
	if !usable || !k.App.active || cm.calc.queueAtMaxCapacity(k) != nil || k.AM && !cm.policy.MayStartAM(k.App) {
		return
	}
	if cm.holds.keepsOut(k) != nil {
		return
	}
	level, _ := k.LocalityOn(target)
	cm.commit(k, target, level)
}
