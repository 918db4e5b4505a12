package sched

import (
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A waiting gang has a preemption claim for every member, or has none. Its claims are made in a trial, which is taken back
// unless it is complete. They are due together, and are granted together.

// A gangTrial is the claims that a round has found so far for one gang.
type gangTrial struct {
	wanted map[*Ask]int
	rack   *rack // the one that all must be in, or nil
	claims []*preemptionClaim
}

// mayClaim reports whether preemption could complete a gang. It does not serve one that spans partitions.
func (r *PreemptionRound) mayClaim(selector CandidateSelector, g *gang) bool {
	if g == nil || !g.isReady() || len(g.partitions) > 1 || g.partitions[0] != r.Partition {
		return false
	}
	k := g.parts[0].ask
	if r.claimed[k] > 0 || !selector.IsEntitled(k) {
		return false
	}
	r.monitor.gangs.assess(g)
	user := g.limits[0]
	return g.fitsAlone() && (!user.binding || r.monitor.calc.fits(user.need, user.max.Sub(r.Allocated(user.account))))
}

// selectForGang makes the claims of a gang: first on what is idle, and then with victims.
func (r *PreemptionRound) selectForGang(selector CandidateSelector, g *gang) {
	if !r.mayClaim(selector, g) {
		return
	}
	gangs := r.monitor.gangs
	groups := [][]*Node{gangs.nodes.all}
	if g.rackRule() == yarn.RackRequired {
		groups = gangs.placer.byRack(g, slices.Values(gangs.nodes.all), (*Node).idle)
	}
	for _, nodes := range groups {
		complete := r.examined <= maxExamined && r.tryGang(g, true, func() {
			if g.rackRule() == yarn.RackRequired {
				r.trial.rack = nodes[0].rack
			}
			for _, p := range g.parts {
				r.examined += len(nodes)
				satisfied := slices.ContainsFunc(nodes, func(n *Node) bool { return r.claimLeftover(selector, p.ask, n) })
				if !satisfied {
					r.selectVictims(selector, p.ask)
				}
				if r.claimed[p.ask] < int(p.count) || r.examined > maxExamined {
					return
				}
			}
		})
		if complete {
			return
		}
	}
}

// renewGang makes all the claims of a gang again, with victims that are already marked, or none of them.
func (r *PreemptionRound) renewGang(g *gang, earlier []*preemptionClaim, selectors []CandidateSelector) {
	for _, selector := range selectors {
		complete := r.mayClaim(selector, g) && r.tryGang(g, false, func() {
			for _, cl := range earlier {
				if cl.ask.App == g.app && r.needsClaim(selector, cl.ask) {
					r.tryClaim(selector, cl.ask, cl.node, nil, r.wasMarked)
				}
			}
		})
		if complete {
			return
		}
	}
}

// tryGang runs a search for claims, and keeps them if they complete the gang. With needsVictim it also drops them if they
// would preempt nothing, since the gang then waits only for its turn.
func (r *PreemptionRound) tryGang(g *gang, needsVictim bool, search func()) (complete bool) {
	before := r.snapshot()
	trial := &gangTrial{wanted: map[*Ask]int{}}
	for _, p := range g.parts {
		trial.wanted[p.ask] = int(p.count)
	}
	r.trial = trial
	search()
	r.trial = nil

	claimed := map[*Node]yarn.Resource{}
	var due time.Time
	for _, cl := range trial.claims {
		claimed[cl.node] = claimed[cl.node].Add(cl.size)
		due = yarn.Latest(due, cl.due)
		needsVictim = needsVictim && len(cl.victims) == 0
	}
	room := func(n *Node) yarn.Resource { return claimed[n] }
	if needsVictim || len(trial.claims) < int(g.members) || r.monitor.placeOnClaims(g, trial.claims, room) == nil {
		before.examined = r.examined
		*r = before
		return false
	}
	for _, cl := range trial.claims {
		cl.due = due
		r.enter(cl)
	}
	return true
}

// snapshot copies the round's projection.
func (r *PreemptionRound) snapshot() PreemptionRound {
	r.examined += len(r.deltas) + len(r.chosen) + len(r.projectedFree)
	c := *r
	c.deltas = make(map[*Account]*usageDelta, len(r.deltas))
	for a, delta := range r.deltas {
		c.deltas[a] = new(*delta)
	}
	c.chosen = maps.Clone(r.chosen)
	c.claimed = maps.Clone(r.claimed)
	c.preemptionOrder = maps.Clone(r.preemptionOrder)
	c.projectedFree = maps.Clone(r.projectedFree)
	c.leftoverNodes = slices.Clone(r.leftoverNodes)
	return c
}

// placeOnClaims places a whole gang on the nodes of its claims, or returns nil. The claims were made one by one, so this
// checks what depends on the members together: placement constraints, and the counts for hosts and racks.
func (m *preemptionMonitor) placeOnClaims(g *gang, claims []*preemptionClaim, room room) placement {
	var placed placement
	var nodes []*Node
	for _, cl := range claims {
		placed = append(placed, assignment{cl.ask, cl.node, 1})
		nodes = append(nodes, cl.node)
	}
	if slices.ContainsFunc(g.parts, func(p part) bool { return p.ask.isParticular() }) {
		placed = m.gangs.placer.fill(g.parts, slices.Values(nodes), room)
	}
	if placed.members() != g.members || !m.gangs.placer.stillFits(placed, room) {
		return nil
	}
	return placed
}

func (g *gang) claims() (claims []*preemptionClaim) {
	for _, p := range g.parts {
		claims = append(claims, p.ask.claims...)
	}
	return claims
}

// leadingClaim is the one that stands for all the claims of a gang, or nil.
func (g *gang) leadingClaim() *preemptionClaim {
	if claims := g.parts[0].ask.claims; len(claims) > 0 {
		return claims[0]
	}
	return nil
}

// placeWithout says where a gang's claims would put it if the given containers were gone, or returns nil.
func (m *preemptionMonitor) placeWithout(g *gang, without []*Container) placement {
	m.gangs.assess(g)
	for i := range g.limits {
		if l := &g.limits[i]; !m.calc.fits(l.need, m.gangs.available(l).Add(usedUnder(l.account, without))) {
			return nil
		}
	}
	freed := map[*Node]yarn.Resource{}
	for _, c := range without {
		freed[c.Node] = freed[c.Node].Add(c.Size)
	}
	return m.placeOnClaims(g, g.claims(), func(n *Node) yarn.Resource { return n.Size.Sub(n.Used).Add(freed[n]) })
}

// enforceGang kills the victims of all a gang's claims and grants it. It kills nothing if that is not needed, or would not
// be enough.
func (m *preemptionMonitor) enforceGang(g *gang, containers ContainerRegistry) {
	placed := m.placeWithout(g, nil)
	if placed == nil {
		claims := g.claims()
		var victims []*Container
		for _, cl := range claims {
			victims = append(victims, cl.runningVictims()...)
		}
		victims = withWholeGangs(victims)
		if m.placeWithout(g, victims) == nil {
			return
		}
		for _, c := range victims {
			containers.Evict(c, Eviction{For: g.app, Size: g.amount, Cause: claims[0].cause})
		}
		m.ensureLimits()
		placed = m.placeWithout(g, nil)
		if placed == nil {
			m.killedForNothing(claims[0])
			return
		}
	}
	m.committer.startBatch()
	m.gangs.start(g, placed)
	containers.AddGrants(m.committer.grants)
}

// withWholeGangs adds the other members of the gangs that some containers belong to, and puts AMs last, since the end of
// one may end other containers.
func withWholeGangs(containers []*Container) (all []*Container) {
	listed := map[*Container]bool{}
	for _, c := range containers {
		if listed[c] {
			continue
		}
		for _, member := range c.unit() {
			listed[member] = true
			all = append(all, member)
		}
	}
	slices.SortStableFunc(all, func(a, b *Container) int { return trueFirst(!a.AM, !b.AM) })
	return all
}
