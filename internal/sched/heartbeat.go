package sched

import (
	"time"

	"heddle/internal/yarn"
)

// Heartbeat offers a reporting node down the tree, in heartbeat mode. The grants are valid until the next call of
// Heartbeat or Schedule.
func (s *Scheduler) Heartbeat(n *Node, now time.Time) []Grant {
	s.grants = s.grants[:0]
	if !s.rules.HeartbeatMode || s.paused {
		return nil
	}
	s.settle()
	s.recheckAMs(now)
	s.pass.beat = HeartbeatProgress{Node: n, FreeAtStart: n.Free(), WasReserved: n.held.ask != nil}
	if n.held.ask != nil && n.wanted() {
		if s.Fits(n.held.size, n.Free()) {
			s.redeem(n, n)
		} else {
			n.held.ask.Retries++
		}
		return s.grants
	}
	s.unreserve(n)
	for n.held.ask == nil && s.policy.Continue(s.pass.beat) && s.offerOnce(n, now) {
	}
	s.lend(n.partition, n, now, yarn.MaxCount)
	return s.grants
}

// offerOnce is one descent. Each is a pass of its own, because every descent counts as an offer to those who decline.
func (s *Scheduler) offerOnce(n *Node, now time.Time) bool {
	p := n.partition
	s.readmitUsers()
	s.beginPass(p, now)
	s.pass.want = s.fitting(p.root.members.top().shapes, n.Free()) | wouldHold | countsOffer
	result, _ := s.descend(p.root, Unlimited)
	s.endPass()
	return result == served
}

func (b *HeartbeatProgress) count(size yarn.Resource, level Locality) {
	b.Granted++
	b.Amount = b.Amount.Add(size)
	if level == OffSwitch {
		b.OffSwitch++
	}
}

// offer puts the reporting node to one ask. With needsCredit, the ask is within its limits only by giving up a reservation.
func (s *Scheduler) offer(k *Ask, needsCredit bool) Verdict {
	n := s.pass.beat.Node
	verdict, level := Take, NodeLocal
	switch {
	case k.grows != nil:
		if k.grows.Node != n || !s.Fits(k.Size, n.Free()) {
			return NextAsk
		}
	case k.App.Blacklists(n):
		return NextApp
	default:
		verdict, level = s.policy.Offer(k, n, s.pass.now)
	}
	switch {
	case verdict == Reserve && (needsCredit || n.clearing != nil):
		return NextApp
	case verdict == Reserve:
		s.reserve(k, n)
	case verdict == Take:
		if needsCredit || k.Reservations >= int(k.Count) {
			s.unreserve(k.oldestReservation())
		}
		s.pass.beat.count(k.Size, level)
		s.commit(k, n, level)
	}
	return verdict
}
