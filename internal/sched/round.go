package sched

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// roundEffort bounds the containers that one round looks at in one partition, and so its hold on the loop. A round
// that runs out has the next one start with those whom it did not reach.
const roundEffort = 200_000

// A PreemptionRound is one round of preemption in one partition: the ledger as it will be once the claims so far are met.
type PreemptionRound struct {
	Partition *Partition
	Now       time.Time

	s         *Scheduler
	holdings  ContainerRegistry
	warned    warnings // by earlier rounds
	observing bool
	renewOnly bool

	shifts     map[*Account]*shift
	chosen     map[*Container]bool
	claimed    map[*Ask]int
	candidates map[*Account][]*Container // each application's containers, in the order in which they go
	cleared    map[*Node]yarn.Resource   // the room on the nodes that have claims
	roomy      []*Node                   // those of them that have had room to spare
	effort     int
	observed   int
}

type shift struct{ used, ams, warned yarn.Resource }

// Allocated is what an account's containers will hold. Reservations are left out.
func (r *PreemptionRound) Allocated(a *Account) yarn.Resource {
	return r.s.Allocated(a).Add(r.shift(a).used)
}

// AMs is the part of Held that AMs will hold.
func (r *PreemptionRound) AMAllocated(a *Account) yarn.Resource { return a.AMUsed.Add(r.shift(a).ams) }

// Marked is what this round has been the first to choose, beneath an account.
func (r *PreemptionRound) Marked(a *Account) yarn.Resource { return r.shift(a).warned }

// Account is the standing of the container's application in its node's partition.
func (c *Container) Account() *Account { return c.account }

// Account is the standing of the ask's application in the partition that it asks of.
func (k *Ask) Account() *Account { return k.account }

var noShift shift

func (r *PreemptionRound) shift(a *Account) *shift { return cmp.Or(r.shifts[a], &noShift) }

func (r *PreemptionRound) book(a *Account, change shift) {
	for ; a != nil; a = a.Parent {
		sum := r.shifts[a]
		if sum == nil {
			sum = &shift{}
			r.shifts[a] = sum
		}
		*sum = shift{sum.used.Add(change.used), sum.ams.Add(change.ams), sum.warned.Add(change.warned)}
	}
}

func (r *PreemptionRound) hold(a *Account, size yarn.Resource, am bool, sign int64) {
	change := shift{used: size.Times(sign)}
	if am {
		change.ams = change.used
	}
	r.book(a, change)
}

func (r *PreemptionRound) run(earlier []*claim) {
	grounds := r.s.policy.(Preemptor).Selectors(r)
	if len(grounds) == 0 {
		return
	}
	r.shifts, r.chosen, r.claimed = map[*Account]*shift{}, map[*Container]bool{}, map[*Ask]int{}
	r.candidates, r.cleared = map[*Account][]*Container{}, map[*Node]yarn.Resource{}
	for _, cl := range earlier {
		if cl.node.partition != r.Partition || r.s.overLimit(cl.ask) && r.s.hasPlace(cl.ask) {
			continue
		}
		for _, g := range grounds {
			if r.wants(g, cl.ask) && r.claim(g, cl.ask, cl.node, nil, r.wasWarned) {
				break
			}
		}
	}
	if !r.renewOnly {
		r.effort = 0
		for _, g := range grounds {
			if r.effort <= roundEffort {
				r.serve(g)
			}
		}
	}
}

func (r *PreemptionRound) wasWarned(c *Container) bool {
	_, warned := r.warned[c.ID]
	return warned
}

func (r *PreemptionRound) wants(g CandidateSelector, k *Ask) bool {
	return k.account.Partition == r.Partition && k.App.active && k.grows == nil && r.claimed[k] < int(k.Count) && g.IsEntitled(k)
}

func (r *PreemptionRound) serve(g CandidateSelector) {
	owed := g.Claimants()
	first := max(slices.Index(owed, r.s.unreached), 0)
	for _, a := range slices.Concat(owed[first:], owed[:first]) {
		if r.effort > roundEffort {
			r.s.unreached = a
			return
		}
		if a == r.s.unreached {
			r.s.unreached = nil
		}
		for _, k := range a.demand.open {
			if r.effort <= roundEffort && r.wants(g, k) && !r.s.hasPlace(k) {
				r.hunt(g, k)
			}
		}
	}
}

// hunt makes claims for an ask while it deserves them: in the room that other claims leave over, then at the cost of
// borrowers, then of other tasks, and last of AMs.
func (r *PreemptionRound) hunt(g CandidateSelector, k *Ask) {
	nobody := func(*Container) bool { return false }
	// fill reports whether the ask still wants more.
	fill := func(n *Node) bool {
		for r.wants(g, k) {
			if !r.claim(g, k, n, nil, nobody) {
				return true
			}
		}
		return false
	}
	r.roomy = slices.DeleteFunc(r.roomy, func(n *Node) bool { return !r.s.Fits(r.s.settings.MinSize, r.cleared[n]) })
	for _, n := range r.roomy {
		if !fill(n) {
			return
		}
	}
	sweeps := []func(*Container) bool{
		func(c *Container) bool { return c.NonExclusive && !c.AM },
		func(c *Container) bool { return !c.AM },
		func(*Container) bool { return true },
	}
	if r.Partition.Index == 0 {
		sweeps = sweeps[1:]
	}
	for i, eligible := range sweeps {
		barren, last := map[*Node]bool{}, i == len(sweeps)-1
		for payer := range g.Victims(k) {
			for _, c := range r.containersOf(payer, last) {
				if r.effort++; r.chosen[c] || barren[c.Node] || !eligible(c) || !r.mayTake(g, c, k) {
					continue
				}
				if !r.claim(g, k, c.Node, c, eligible) {
					barren[c.Node] = true
				} else if !fill(c.Node) {
					return
				}
			}
		}
	}
}

// containersOf lists an application's AM, or else its tasks in the order in which they go.
func (r *PreemptionRound) containersOf(a *Account, am bool) []*Container {
	if m := a.App.am; am {
		if m == nil || m.account != a {
			return nil
		}
		return []*Container{m}
	}
	list, listed := r.candidates[a]
	if !listed {
		list = slices.DeleteFunc(r.holdings.Of(a.App), func(c *Container) bool { return c.account != a || c.AM })
		slices.SortFunc(list, goesFirst)
		r.effort += len(list)
	}
	for len(list) > 0 && r.chosen[list[0]] {
		list = list[1:]
	}
	r.candidates[a] = list
	return list
}

// goesFirst puts AMs last and borrowers first; then the newer application, the higher priority number, and the
// newer container. Hadoop: PreemptionCandidatesSelector.sortContainers.
func goesFirst(a, b *Container) int {
	return cmp.Or(
		trueFirst(b.AM, a.AM), trueFirst(a.NonExclusive, b.NonExclusive), b.App.ID.Compare(a.App.ID), cmp.Compare(b.Priority, a.Priority),
		b.ID.Compare(a.ID))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// mayTake spares an AM until all of its tasks are going, since they would go with it. For an ask with a constraint
// it spares the containers that it is to be near, as those may be why the node suits.
func (r *PreemptionRound) mayTake(g CandidateSelector, c *Container, k *Ask) bool {
	if c.App == k.App || k.Constrained() && wantsNear(k.placement.rules, c.Tags()) {
		return false
	}
	if c.AM {
		var held yarn.Resource
		for _, a := range c.App.accounts {
			held = held.Add(r.Allocated(a))
		}
		if held != c.Size {
			return false
		}
	}
	return g.CanPreempt(c, k) && (r.wasWarned(c) || g.MayMark(c.account, k))
}

// claim tries to make room for one container on a node, starting with lead if there is one.
func (r *PreemptionRound) claim(g CandidateSelector, k *Ask, n *Node, lead *Container, eligible func(*Container) bool) bool {
	room, hasClaims := r.cleared[n]
	if !hasClaims {
		room = n.Free()
	}
	if !r.s.suits(k, n) || k.Constrained() && slices.ContainsFunc(k.claims, func(cl *claim) bool { return cl.node == n }) {
		return false // a second on one node may be ruled out by the first
	}
	var victims []*Container
	take := func(c *Container, sign int64) {
		room = room.Add(c.Size.Times(sign))
		r.hold(c.account, c.Size, c.AM, -sign)
	}
	if !r.fits(k, room) {
		for _, c := range r.lineUp(n, lead, eligible) {
			if r.mayTake(g, c, k) {
				take(c, 1)
				if victims = append(victims, c); r.fits(k, room) {
					break
				}
			}
		}
	}
	enough := r.fits(k, room)
	for i, c := range slices.Backward(victims) { // spare whoever is not needed after all
		take(c, -1)
		if enough && !r.fits(k, room) {
			take(c, 1)
		} else {
			victims = slices.Delete(victims, i, i+1)
		}
	}
	if enough {
		r.cleared[n] = room.Sub(k.Size)
		r.enter(g, &claim{ask: k, node: n, size: k.Size, victims: victims})
	}
	return enough
}

func (r *PreemptionRound) lineUp(n *Node, lead *Container, eligible func(*Container) bool) []*Container {
	list := r.holdings.On(n)
	r.effort += len(list)
	list = slices.DeleteFunc(list, func(c *Container) bool { return r.chosen[c] || !eligible(c) })
	slices.SortFunc(list, func(a, b *Container) int {
		return cmp.Or(trueFirst(b.AM, a.AM), trueFirst(a == lead, b == lead), goesFirst(a, b))
	})
	return list
}

// fits reports whether an ask fits the room on a node, and under its queues' ceilings.
func (r *PreemptionRound) fits(k *Ask, room yarn.Resource) bool {
	for q := k.account.Parent.Parent; q != nil && r.s.Fits(k.Size, room); q = q.Parent {
		room = room.Min(q.MaxCapacity.Sub(r.Allocated(q)))
	}
	return r.s.Fits(k.Size, room)
}

func (r *PreemptionRound) enter(g CandidateSelector, cl *claim) {
	wait, cause := g.WaitBeforeKill()
	cl.cause = cause
	if clearing := cl.node.clearing; clearing != nil && len(cl.victims) == 0 { // it lives on what the last one leaves over
		cl.due = clearing.claims[len(clearing.claims)-1].due
	}
	for _, c := range cl.victims {
		if r.chosen[c] = true; !r.wasWarned(c) {
			r.book(c.account, shift{warned: c.Size})
		}
		if due := r.warned.since(c, r.Now).Add(wait); due.After(cl.due) {
			cl.due = due
		}
	}
	r.claimed[cl.ask]++
	r.hold(cl.ask.account, cl.size, cl.ask.AM, 1)
	if r.s.Fits(r.s.settings.MinSize, r.cleared[cl.node]) && !slices.Contains(r.roomy, cl.node) {
		r.roomy = append(r.roomy, cl.node)
	}
	if r.observing {
		r.observed += len(cl.victims)
	} else {
		r.s.addClaim(cl)
	}
}

func errNoBeneficiary(cl *claim) error {
	return fmt.Errorf("containers on %v were killed for %v, which could not use the room", cl.node.ID, cl.ask.App.ID)
}
