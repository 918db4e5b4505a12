package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A loan gives the idle room of a shared partition to asks without a label that the default partition cannot serve.
// No ceiling or user limit holds for it, since its owners get the room back as containers end, or by preemption.
// Hadoop: SchedulingMode.IGNORE_PARTITION_EXCLUSIVITY.
//
// Those asks are in the default partition's tree, and the order is that of the shared one, so no bracket has both.
// A loan sorts the queues and users that it visits instead.
type loan struct {
	s     *Scheduler
	from  *Partition
	node  *Node // in heartbeat mode, the only one
	lines map[*Account][]*Account
}

// lend reports whether it stopped at the limit.
func (s *Scheduler) lend(p *Partition, node *Node, now time.Time, limit int) (more bool) {
	home := s.partitions[0]
	if !p.NonExclusive || home.root.PendingContainers == 0 || !s.hasRoom(p, s.settings.MinSize) {
		return false
	}
	l := loan{s, p, node, map[*Account][]*Account{}}
	s.beginPass(home, now)
	defer s.endPass()
	for ; limit > 0; limit-- {
		s.pass.want = 0
		if s.shapes.unnamed > 0 && s.hasRoom(p, s.settings.MinSize) {
			s.pass.want = anySize
		}
		for bit := range s.shapes.inUse.bits() {
			if s.hasRoom(p, s.shapes.size[bit]) {
				s.pass.want |= 1 << bit
			}
		}
		if s.pass.want == 0 || node != nil && !s.policy.Continue(s.pass.beat) || !l.beneath(home.root) && !l.toReserved(home) {
			return false
		}
	}
	return true
}

// beneath makes one grant beneath a, if it can.
func (l *loan) beneath(a *Account) bool {
	if a.isUser() {
		for app := a.members.first(l.s.pass.want); app != nil; app = a.members.first(l.s.pass.want) {
			if slices.ContainsFunc(app.demand.open, l.grant) {
				return true
			}
			l.s.setAside(app)
		}
		return false
	}
	line, sorted := l.lines[a]
	if !sorted {
		line = slices.DeleteFunc(slices.Collect(a.Members()), func(m *Account) bool { return m.PendingContainers == 0 })
		slices.SortFunc(line, l.compare)
	}
	for len(line) > 0 && !l.beneath(line[0]) {
		line = line[1:]
	}
	if l.lines[a] = line; len(line) == 0 {
		return false
	}
	served := line[0]
	at, _ := slices.BinarySearchFunc(line[1:], served, l.compare)
	copy(line, line[1:at+1])
	line[at] = served
	return true
}

// toReserved makes one grant to an ask that takes no turns, because it has reserved a node for each of its containers.
func (l *loan) toReserved(home *Partition) bool {
	for bit := range (home.holding & l.s.pass.want).bits() {
		for n := home.reserved[bit].head; n != nil; n = n.links[inReserved].next {
			if k := n.held.ask; k.shown == 0 && k.Count > 0 && k.App.active && l.grant(k) {
				return true
			}
		}
	}
	return false
}

func (l *loan) compare(a, b *Account) int {
	if a.isUser() {
		return cmp.Or(cmp.Compare(l.held(a.User), l.held(b.User)), cmp.Compare(a.User.Name, b.User.Name))
	}
	rankA, rankB := l.s.policy.Rank(a.Queue.In(l.from)), l.s.policy.Rank(b.Queue.In(l.from))
	return cmp.Or(slices.Compare(rankA[:], rankB[:]), cmp.Compare(a.Queue.Order, b.Queue.Order))
}

func (l *loan) held(u *User) int64 {
	if a := u.In(l.from); a != nil {
		return a.Used[yarn.Memory]
	}
	return 0
}

func (l *loan) grant(k *Ask) bool {
	s := l.s
	if !s.mayBorrow(k) || k.AM && !s.policy.MayStartAM(k.App) {
		return false
	}
	q, n := search{s: s, partition: l.from, ask: k, room: k.Size, pack: s.settings.Pack}, l.node
	if n == nil {
		n = q.nearest()
	}
	if n == nil || !q.accepts(n) || s.servedAtHome(k) {
		return false
	}
	level, _ := k.Level(n)
	s.pass.beat.count(k.Size, level)
	s.commit(k, n, level)
	return true
}

func (s *Scheduler) mayBorrow(k *Ask) bool {
	return k.account.Partition.Index == 0 && k.grows == nil && (!k.AM || s.settings.AMsOnNonExclusive)
}

// servedAtHome reports whether only a short wait, for locality or for a heartbeat, keeps an ask from its own partition.
func (s *Scheduler) servedAtHome(k *Ask) bool {
	return !s.overLimit(k) && s.hasPlace(k)
}

func (s *Scheduler) overLimit(k *Ask) bool {
	over, _ := s.policy.OverLimit(k.account.Parent)
	return over
}

// hasPlace reports whether an ask has free room in its own partition, and under its queues' ceilings.
func (s *Scheduler) hasPlace(k *Ask) bool {
	q := s.searchFor(k)
	return s.ceilingFor(k) == nil && q.nearest() != nil
}

// mayUse reports whether an ask could be granted in a partition, by right or on loan.
func (s *Scheduler) mayUse(k *Ask, p *Partition) bool {
	return p == k.account.Partition || p.NonExclusive && s.mayBorrow(k)
}
