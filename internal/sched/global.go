package sched

import "time"

// reserveTries bounds, in one pass, the asks that fit nowhere and turn out unable to reserve. They come in order of
// merit, so those further back are unlikely to do better, and there may be thousands.
const reserveTries = 8

// Schedule makes up to about limit grants, in global mode, and says when it next has work even if nothing happens:
// now if it stopped at the limit, and the zero time for never. The grants are valid until the next call.
func (s *Scheduler) Schedule(now time.Time, limit int) (grants []Grant, wake time.Time) {
	clear(s.grants)
	s.grants = s.grants[:0]
	if s.paused {
		return nil, time.Time{}
	}
	if len(s.ripe) > 0 {
		s.settle()
		s.redeemClaims()
	}
	if s.rules.HeartbeatMode {
		return s.grants, time.Time{}
	}
	s.recheckAMs(now)
	if s.changed || !s.relax.IsZero() && !now.Before(s.relax) {
		s.settle()
		s.accrueMisses(now)
		more := false
		for _, p := range s.partitions {
			more = s.fill(p, now, limit) || s.lend(p, nil, now, limit) || more
			more = more || p.Index > 0 && s.changed // a tag, or a node given up, may serve an earlier partition
		}
		s.planRelaxing(now)
		s.changed, s.freed = more, 0
	}
	switch {
	case s.changed:
		return s.grants, now
	case len(s.heldAMs) > 0 && (s.relax.IsZero() || s.recheck.Before(s.relax)):
		return s.grants, s.recheck
	}
	return s.grants, s.relax
}

// TakeOverhead counts the accounts that were visited for no grant since its last call: set aside, or ranked afresh.
func (s *Scheduler) TakeOverhead() (visits int) {
	visits, s.overhead = s.overhead, 0
	return visits
}

// recheckAMs puts held AMs to the policy once in each heartbeat interval, since its answer may depend on
// what is free in the whole cluster.
func (s *Scheduler) recheckAMs(now time.Time) {
	if len(s.heldAMs) == 0 || !now.Before(s.recheck) {
		s.releaseAMs()
		s.recheck = now.Add(s.settings.Heartbeat)
	}
}

// fill is one pass. It reports whether another is needed: because it stopped at the limit, or because a grant may
// have raised the limit of someone who was already set aside, used up their tries, or given up a reserved node.
func (s *Scheduler) fill(p *Partition, now time.Time, limit int) (more bool) {
	s.redeemReservations(p)
	s.beginPass(p, now)
	s.changed = false
	for ; limit > 0; limit-- {
		s.readmitUsers()
		if s.pass.want = s.worthVisiting(p); s.pass.want == 0 {
			break
		}
		if result, _ := s.descend(p.root, Unlimited); result != served {
			break
		}
		more = more || len(s.pass.aside) > 0 || s.pass.refused > 0
	}
	s.dropProposals()
	s.endPass()
	return limit == 0 || (more || s.changed) && (p.holding != 0 || s.worthVisiting(p) != 0)
}

// worthVisiting is the sizes in demand that fit some open node. While any node is open, those who would reserve are
// worth a visit too.
func (s *Scheduler) worthVisiting(p *Partition) (want shapeSet) {
	inDemand := p.root.members.top().shapes
	if inDemand == 0 {
		return 0
	}
	for bit := range inDemand.sizes().bits() {
		if s.hasRoom(p, s.shapes.size[bit]) {
			want |= 1 << bit
		}
	}
	if inDemand&^want != 0 && s.hasRoom(p, s.settings.MinSize) {
		want |= inDemand & anySize
		if s.pass.refused < reserveTries {
			want |= inDemand & wouldHold
		}
	}
	return want | inDemand&growth
}

// place lets an ask pick its node: a wanted host, then its rack, then any, as far as its wait has run.
func (s *Scheduler) place(k *Ask) Verdict {
	if k.grows != nil {
		if n := k.grows.Node; n.quiet || n.held.ask != nil || !s.Fits(k.Size, n.Free()) {
			return NextAsk
		}
		s.commit(k, k.grows.Node, NodeLocal)
		return Take
	}
	n := s.find(k)
	if n == nil {
		return s.placeNowhere(k)
	}
	level, _ := k.Level(n)
	if !s.accepts(k, level) {
		return s.stall()
	}
	s.commit(k, n, level)
	return Take
}

func (s *Scheduler) find(k *Ask) *Node {
	q := s.searchFor(k)
	if s.rules.Proposers > 1 && k.liveRows == 0 && !k.NoRelaxLocality {
		if n := s.proposal(&q); n != nil {
			return n
		}
	}
	return q.nearest()
}

// placeNowhere deals with an ask for which no node has room. It reserves the one with the least shortfall, if it may.
func (s *Scheduler) placeNowhere(k *Ask) Verdict {
	if k.shown&wouldHold != 0 && s.pass.refused < reserveTries {
		q := search{s: s, partition: s.pass.partition, ask: k, room: s.settings.MinSize, reserving: true}
		if s.policy.Starved(k.App) {
			if n := q.nearest(); n != nil {
				s.reserve(k, n)
				return Reserve
			}
		}
		s.pass.refused++
	}
	switch {
	case k.NoRelaxLocality, k.Constrained():
		return NextAsk
	case !s.someNodeHolds(s.pass.partition, k.Size):
		return s.stall()
	}
	return NextApp
}

// stall is the verdict of an ask that waits for something other than room.
func (s *Scheduler) stall() Verdict {
	if s.rules.InOrder {
		return NextApp
	}
	return NextAsk
}
