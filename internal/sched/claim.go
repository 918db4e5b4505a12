package sched

import (
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A claim is one container of one ask, on a node where room is being made for it. It lasts from one round of
// preemption to the next, unless it is granted first.
type claim struct {
	ask     *Ask
	node    *Node
	size    yarn.Resource
	victims []*Container // beside those of the node's earlier claims
	due     time.Time    // when they may all be killed
	cause   string
	gone    bool
}

// A clearing is the claims on one node, oldest first, and the containers that are to make way for them.
type clearing struct {
	claims  []*claim
	victims []*Container
	kept    yarn.Resource // free room that the claims count on, and that nobody else may have
	ripe    bool
}

// balance is what the victims hold, less what is claimed.
func (c *clearing) balance() (r yarn.Resource) {
	for _, victim := range c.victims {
		r = r.Add(victim.Size)
	}
	for _, cl := range c.claims {
		r = r.Sub(cl.size)
	}
	return r
}

// addClaim warns the victims that are not warned yet. A claim comes before any reservation.
func (s *Scheduler) addClaim(cl *claim) {
	n := cl.node
	s.unreserve(n)
	if n.clearing == nil {
		n.clearing = &clearing{}
	}
	n.clearing.claims, n.clearing.victims = append(n.clearing.claims, cl), append(n.clearing.victims, cl.victims...)
	for _, c := range cl.victims {
		if c.App.warned == nil {
			c.App.warned = map[*Container]bool{}
		}
		c.App.warned[c] = true
	}
	cl.ask.claims, s.claims = append(cl.ask.claims, cl), append(s.claims, cl)
	s.reckon(n)
}

// dropClaim leaves the victims warned while the node has other claims, which may count on them.
func (s *Scheduler) dropClaim(cl *claim) {
	same := func(o *claim) bool { return o == cl }
	n, k := cl.node, cl.ask
	cl.gone, n.clearing.claims = true, slices.DeleteFunc(n.clearing.claims, same)
	if last := len(k.claims) - 1; k.claims[last] == cl {
		k.claims = k.claims[:last]
	} else {
		k.claims = slices.DeleteFunc(k.claims, same)
	}
	if len(n.clearing.claims) == 0 {
		for _, c := range n.clearing.victims {
			delete(c.App.warned, c)
		}
		n.clearing = nil
	}
	s.reckon(n)
	s.changed = true
}

func (s *Scheduler) dropClaimsOn(n *Node) {
	for n.clearing != nil {
		s.dropClaim(n.clearing.claims[0])
	}
}

// trimClaims drops the newest of an ask's claims, until it has no more than most.
func (s *Scheduler) trimClaims(k *Ask, most int) {
	for len(k.claims) > max(most, 0) {
		s.dropClaim(k.claims[len(k.claims)-1])
	}
}

func (s *Scheduler) reckon(n *Node) {
	if n.clearing != nil {
		n.clearing.kept = n.clearing.balance().Times(-1).Max(yarn.Resource{})
	}
	s.reindex(n)
}

// vacate follows a change in the size of a container, or its end, on a node that has claims.
func (s *Scheduler) vacate(c *Container, ended bool) {
	n := c.Node
	if ended {
		n.clearing.victims = slices.DeleteFunc(n.clearing.victims, func(o *Container) bool { return o == c })
		delete(c.App.warned, c)
	}
	s.reckon(n)
	if !n.clearing.ripe {
		n.clearing.ripe, s.ripe = true, append(s.ripe, n)
	}
}

// redeemClaims runs before each pass, so that room which comes free by itself spares a victim.
func (s *Scheduler) redeemClaims() {
	for _, n := range s.ripe {
		if n.clearing == nil {
			continue
		}
		clearing := n.clearing
		for _, cl := range slices.Clone(clearing.claims) {
			if s.meetable(cl, nil) {
				s.meet(cl)
			}
		}
		clearing.ripe = false // only now, or a grant would list the node again
	}
	clear(s.ripe)
	s.ripe = s.ripe[:0]
}

// suits reports whether an ask could be granted on a node that had the room.
func (s *Scheduler) suits(k *Ask, n *Node) bool {
	q := s.searchFor(k)
	return k.App.active && !n.gone && !n.quiet && q.suits(n)
}

// meetable reports whether a claim could be granted at once if some containers were gone.
func (s *Scheduler) meetable(cl *claim, without []*Container) bool {
	k, room := cl.ask, cl.node.Size.Sub(cl.node.Used)
	if cl.gone || k.Size != cl.size || !s.suits(k, cl.node) {
		return false
	}
	for _, c := range without {
		room = room.Add(c.Size)
	}
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		held := s.Allocated(q)
		for _, c := range without {
			if c.account.beneath(q) {
				held = held.Sub(c.Size)
			}
		}
		room = room.Min(q.MaxCapacity.Sub(held))
	}
	return s.Fits(k.Size, room)
}

func (a *Account) beneath(q *Account) bool {
	for ; a != nil && a != q; a = a.Parent {
	}
	return a != nil
}

// meet grants a claim that is meetable. Reservations that use up the room in its queues give way.
func (s *Scheduler) meet(cl *claim) {
	k, p := cl.ask, cl.node.partition
	for s.ceilingFor(k) != nil && p.holding != 0 { // a queue further up may be short too
		for bit := range p.holding.bits() {
			for n := p.reserved[bit].head; n != nil; {
				next := n.links[inReserved].next
				if q := s.ceilingFor(k); q == nil {
					break
				} else if n.held.ask.account.beneath(q) {
					s.unreserve(n)
				}
				n = next
			}
		}
	}
	s.dropClaim(cl)
	level, _ := k.Level(cl.node)
	s.grant(k, cl.node, level)
}

// MarkedForPreemption lists, in the order of their ids, the containers that are to be taken from an application.
func (app *App) MarkedForPreemption() []*Container {
	if len(app.warned) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(app.warned), func(a, b *Container) int { return a.ID.Compare(b.ID) })
}
