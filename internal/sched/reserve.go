package sched

import (
	"math/bits"
	"slices"

	"heddle/internal/yarn"
)

// A reservation keeps a node's room, as it comes free, for an ask too large for what is free now.
type reservation struct {
	ask      *Ask
	size     yarn.Resource
	bit      int
	ripening bool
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

func (s *Scheduler) reserve(k *Ask, n *Node) {
	p, d := n.partition, k.account.demand
	n.held = reservation{ask: k, size: k.Size, bit: bits.TrailingZeros64(uint64(k.shape))}
	p.reserved[n.held.bit].push(n, inReserved)
	p.holding |= k.shape
	d.reserved = append(d.reserved, n)
	k.Retries = 0
	s.postReservation(n.held, 1)
	s.reindex(n)
}

// unreserve gives up n's reservation, if it has one.
func (s *Scheduler) unreserve(n *Node) {
	held, p := n.held, n.partition
	if held.ask == nil {
		return
	}
	if p.reserved[held.bit].remove(n, inReserved); p.reserved[held.bit].head == nil {
		p.holding &^= 1 << held.bit
	}
	d := held.ask.account.demand
	d.reserved = slices.DeleteFunc(d.reserved, func(o *Node) bool { return o == n })
	n.held = reservation{}
	s.postReservation(held, -1)
	s.gainRoom(n)
}

func (s *Scheduler) postReservation(held reservation, sign int64) {
	k, change := held.ask, ResourceUsage{Reserved: held.size, Reservations: 1}
	if s.rules.ChargeReserved {
		change.Used = held.size
	}
	k.Reservations += int(sign)
	s.post(k.account, &change, sign)
	s.reviewAsks(k.account) // ReserveLimit may depend on what has just been posted
	s.publishUp(k.account)
}

// trimReservations gives up those that an ask no longer needs. In heartbeat mode, as in Hadoop, each stays until its
// node reports.
func (s *Scheduler) trimReservations(k *Ask) {
	if k.Reservations == 0 || s.rules.HeartbeatMode {
		return
	}
	s.unreserveIf(k.App, func(n *Node) bool { return n.held.ask == k && (k.Reservations > int(k.Count) || !n.wanted()) })
}

// unreserveIf gives up those of an application's reservations that pass the test, newest first.
func (s *Scheduler) unreserveIf(app *App, test func(*Node) bool) {
	for _, a := range app.accounts {
		for i := len(a.demand.reserved) - 1; i >= 0; i-- {
			if n := a.demand.reserved[i]; test(n) {
				s.unreserve(n)
			}
		}
	}
}

// wanted reports whether the ask that reserved n could still be granted there.
func (n *Node) wanted() bool {
	k := n.held.ask
	_, allowed := k.Level(n)
	return allowed && k.Count > 0 && k.Size == n.held.size
}

// credit is the room in its queues that an ask has already paid for with a reservation.
func (s *Scheduler) credit(k *Ask) yarn.Resource {
	if k.Reservations == 0 || !s.rules.ChargeReserved {
		return yarn.Resource{}
	}
	if n := k.oldestReservation(); n != nil {
		return n.held.size
	}
	return yarn.Resource{}
}

func (k *Ask) oldestReservation() *Node {
	for _, n := range k.account.demand.reserved {
		if n.held.ask == k {
			return n
		}
	}
	return nil
}

// redeem trades the reservation on one node for a grant on another, or on the same. The ask has had its turn, but a
// ceiling or a limit on AMs may have come down meanwhile; then the reservation is simply given up.
func (s *Scheduler) redeem(reserved, on *Node) {
	k, wanted := reserved.held.ask, reserved.wanted()
	s.unreserve(reserved)
	if !wanted || !k.App.active || s.ceilingFor(k) != nil || k.AM && !s.policy.MayStartAM(k.App) {
		return
	}
	level, _ := k.Level(on)
	s.commit(k, on, level)
}

// redeemReservations runs before each pass of global mode, since a reservation has the first claim on new room.
func (s *Scheduler) redeemReservations(p *Partition) {
	for _, n := range p.ripening {
		if !n.held.ripening {
			continue
		}
		if n.held.ripening = false; s.Fits(n.held.size, n.Free()) {
			s.redeem(n, n)
		}
	}
	clear(p.ripening)
	p.ripening = p.ripening[:0]

	for again := true; again; { // each node that is given up may suit another reservation
		again = false
		for bit := range p.holding.bits() {
			for n := p.reserved[bit].head; n != nil && n.held.ask != nil && (bit == sizeBits || s.hasRoom(p, n.held.size)); {
				next := n.links[inReserved].next
				q := s.searchFor(n.held.ask)
				q.room = n.held.size
				if on := q.nearest(); on != nil {
					s.redeem(n, on)
					again = true
				}
				n = next
			}
		}
	}
}
