package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A pass walks down the tree, again and again, to whoever is next. Those who can use nothing now are set aside until
// it ends. The two modes differ only in how an ask finds its node.
type pass struct {
	open      bool
	now       time.Time
	partition *Partition
	want      shapeSet // who is worth visiting
	aside     []*Account
	blocking  []*Account // those whose blocked is not zero
	tooLarge  *Ask       // the ask behind the last noRoom

	beat    HeartbeatProgress // heartbeat mode; its Node is nil in global mode
	refused int               // global mode: asks that could not reserve
	peeking bool              // global mode: the descent only lists who is next, in batch
	batch   []*Ask
	spent   int // searches since the batch was made
}

type outcome uint8

const (
	nothing outcome = iota
	served          // a grant, or a reservation
	noRoom          // an ask is too large for the room in its queues, which is to be kept for it
)

func (s *Scheduler) beginPass(p *Partition, now time.Time) {
	s.rankLate()
	s.passes++
	s.pass.open = true
	s.pass.now, s.pass.partition, s.pass.refused = now, p, 0
}

// restore brings back all who were set aside after the first keep of them.
func (s *Scheduler) restore(keep int) {
	for _, a := range s.pass.aside[keep:] {
		a.aside = false
		s.publishUp(a)
	}
	clear(s.pass.aside[keep:])
	s.pass.aside = s.pass.aside[:keep]
}

func (s *Scheduler) endPass() {
	s.restore(0)
	for _, a := range s.pass.blocking {
		a.blocked = yarn.Resource{}
	}
	s.pass.blocking, s.pass.tooLarge, s.pass.open = s.pass.blocking[:0], nil, false
}

func (s *Scheduler) setAside(a *Account) {
	a.aside = true
	s.overhead++
	s.pass.aside = append(s.pass.aside, a)
	for ; a != nil; a = a.Parent {
		a.asideIn = s.passes
		s.publish(a)
	}
}

func (s *Scheduler) park(q *Account) {
	q.parked = true
	s.publishUp(q)
}

// descend serves the best ask beneath queue q that can be served, given the room that q's ancestors leave it.
// With nothing, it leaves q out of the running. With noRoom it also returns the room that q's parent is to keep.
func (s *Scheduler) descend(q *Account, room yarn.Resource) (outcome, yarn.Resource) {
	var own, left yarn.Resource // worked out in place, since a grant comes through here at each level
	for i := range own {
		own[i] = q.MaxCapacity[i] - q.Used[i]
		room[i] = min(room[i], own[i])
	}
	if s.atCeiling(q, own) {
		s.park(q)
		return nothing, yarn.Resource{}
	}
	for {
		for i := range left {
			left[i] = room[i] - q.blocked[i]
		}
		if !s.Fits(s.settings.MinSize, left) && !s.hasCredit(q) {
			s.setAside(q)
			break
		}
		if len(q.Queue.Children) == 0 {
			return s.descendLeaf(q, room)
		}
		child := q.members.first(s.pass.want)
		if child == nil {
			break
		}
		switch result, keep := s.descend(child, left); {
		case result == served:
			return served, yarn.Resource{}
		case result == nothing, s.pass.peeking:
		case !s.rules.HeartbeatMode && q.Parent != nil && s.Fits(s.pass.tooLarge.Size, own.Sub(q.blocked)):
			return noRoom, keep // it is short further up
		default:
			s.pass.blocking = append(s.pass.blocking, q)
			q.blocked, q.keptFor = q.blocked.Add(keep.Max(yarn.Resource{})), s.pass.tooLarge
		}
	}
	// Hadoop keeps the room all the way up, even where only a lower ceiling makes it useless, and so leaves it idle.
	// Global mode keeps it in the lowest queue that is short.
	if s.rules.HeartbeatMode && !q.blocked.IsZero() {
		return noRoom, q.blocked
	}
	return nothing, yarn.Resource{}
}

// hasCredit reports whether reservations beneath q may be traded for grants in this descent. Global mode trades
// them beforehand.
func (s *Scheduler) hasCredit(q *Account) bool {
	return s.rules.HeartbeatMode && s.rules.ChargeReserved && q.Reservations > 0
}

// atCeiling reports whether q's own ceiling rules out all that is wanted beneath it.
func (s *Scheduler) atCeiling(q *Account, own yarn.Resource) bool {
	switch {
	case q.Parent == nil, s.hasCredit(q):
		return false
	case s.rules.HeartbeatMode, q.asideIn == s.passes: // the shapes on show are then not all that matter
		return !s.Fits(s.settings.MinSize, own)
	}
	return s.fitting(q.members.top().shapes, own) == 0
}

func (s *Scheduler) descendLeaf(leaf *Account, room yarn.Resource) (outcome, yarn.Resource) {
	for a := leaf.members.first(s.pass.want); a != nil; a = leaf.members.first(s.pass.want) {
		over, common := s.policy.OverLimit(a.Parent)
		if over && !s.hasCredit(a.Parent) {
			if common {
				s.parkUser(a.Parent)
			} else {
				s.setAside(a.Parent)
			}
			continue
		}
		if a.demand.open[0].AM && !s.policy.MayStartAM(a.App) {
			s.holdAM(a)
			continue
		}
		switch s.serve(a, room, over) {
		case served:
			return served, yarn.Resource{}
		case noRoom:
			return s.saveRoom(leaf, a, room)
		case nothing:
			s.setAside(a)
		}
	}
	return nothing, yarn.Resource{}
}

// saveRoom ends the turn of a leaf, in which application a has an ask too large for the room.
func (s *Scheduler) saveRoom(leaf, a *Account, room yarn.Resource) (outcome, yarn.Resource) {
	leaf.keptFor = s.pass.tooLarge
	switch k := s.pass.tooLarge; {
	case s.rules.HeartbeatMode:
		s.setAside(leaf)
		return noRoom, room
	case s.Fits(k.Size, leaf.Available()):
		s.setAside(leaf)
		return noRoom, room.Min(k.Size)
	case leaf.asideIn == s.passes, leaf.members.top().lead != a, a.demand.open[0] != k:
		s.setAside(leaf) // an ask before it may come to have a node, through no change in this leaf
	default:
		s.park(leaf)
	}
	return nothing, yarn.Resource{}
}

// neverFits reports whether an ask is too large for every node, or for one of its queues even when that is empty.
func (s *Scheduler) neverFits(k *Ask) bool {
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		if !s.Fits(k.Size, q.MaxCapacity) {
			return true
		}
	}
	return !s.someNodeHolds(k.account.Partition, k.Size)
}

// serve gives an application its turn: its asks in order, until one is served or ends the turn. If its user is over
// the limit, it may only trade a reservation for a grant.
func (s *Scheduler) serve(a *Account, room yarn.Resource, over bool) outcome {
	for _, k := range a.demand.open {
		if k.shown == 0 { // all its containers have a node reserved
			if k.NoRelaxLocality || k.Constrained() {
				continue
			}
			return nothing
		}
		if over && k.Reservations == 0 {
			return nothing
		}
		short := !s.Fits(k.Size, room)
		if short && (!s.hasCredit(a) || !s.Fits(k.Size, room.Add(s.credit(k)))) {
			if !s.rules.HoldForLargeAsk {
				continue
			}
			if !s.rules.HeartbeatMode && s.neverFits(k) { // Hadoop keeps room even for these, and starves the rest
				return nothing
			}
			s.pass.tooLarge = k
			return noRoom
		}
		var verdict Verdict
		switch {
		case s.pass.peeking:
			verdict = s.peek(k)
		case s.rules.HeartbeatMode:
			verdict = s.offer(k, short || over)
		default:
			verdict = s.place(k)
		}
		switch verdict {
		case Take, Reserve:
			return served
		case NextApp:
			return nothing
		case NextAsk:
		}
	}
	return nothing
}
