package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// maxExamined bounds the containers that one round looks at in one partition, and so the time for which it holds up
// the event loop. If a round reaches it, the next one starts with the claimants that this one did not get to.
const maxExamined = 200_000

// A PreemptionRound is one round of preemption in one partition. It chooses the victims, and projects each account's
// resource usage as it will be once the claims so far are granted and their victims have gone.
type PreemptionRound struct {
	Partition *Partition
	Now       time.Time

	monitor     *preemptionMonitor
	containers  ContainerRegistry
	observeOnly bool

	deltas          map[*Account]*usageDelta
	chosen          map[*Container]bool       // the victims so far
	claimed         map[*Ask]int              // the claims so far
	preemptionOrder map[*Account][]*Container // each application's tasks, in the order in which they are preempted
	projectedFree   map[*Node]yarn.Resource   // for each node with claims, what will be free once they are granted
	leftoverNodes   []*Node                   // those of them that may have enough left over for another container
	examined        int                       // see maxExamined
	observed        int                       // under observeOnly: the victims that would have been marked

	trial       *gangTrial // nil unless the claims of a gang are being made
	takingGangs bool       // running gangs may be victims
}

// A usageDelta is what the round's claims change beneath an account.
type usageDelta struct {
	allocated yarn.Resource
	am        yarn.Resource // the part of allocated that is for AMs
	marked    yarn.Resource // the victims that no earlier round had marked
}

// Allocated is what an account's containers will hold. Reservations are left out.
func (r *PreemptionRound) Allocated(a *Account) yarn.Resource {
	return r.monitor.calc.allocated(&a.ResourceUsage).Add(r.delta(a).allocated)
}

// AMAllocated is the part of Allocated that AMs will hold.
func (r *PreemptionRound) AMAllocated(a *Account) yarn.Resource { return a.AMUsed.Add(r.delta(a).am) }

// Marked adds up the victims beneath an account that this round is the first to mark.
func (r *PreemptionRound) Marked(a *Account) yarn.Resource { return r.delta(a).marked }

var noDelta usageDelta

func (r *PreemptionRound) delta(a *Account) *usageDelta { return cmp.Or(r.deltas[a], &noDelta) }

// addDelta adds a change to the projection of a and all its ancestors.
func (r *PreemptionRound) addDelta(a *Account, change usageDelta) {
	for ; a != nil; a = a.Parent {
		sum := r.deltas[a]
		if sum == nil {
			sum = &usageDelta{}
			r.deltas[a] = sum
		}
		sum.allocated = sum.allocated.Add(change.allocated)
		sum.am = sum.am.Add(change.am)
		sum.marked = sum.marked.Add(change.marked)
	}
}

// project adds a container to an application's projection, or with -1 takes one out.
func (r *PreemptionRound) project(app *Account, size yarn.Resource, am bool, sign int64) {
	change := usageDelta{allocated: size.Times(sign)}
	if am {
		change.am = change.allocated
	}
	r.addDelta(app, change)
}

// run renews those of the last round's claims that are still justified. A regular round then makes new ones.
func (r *PreemptionRound) run(earlier []*preemptionClaim, regular bool) {
	selectors := r.monitor.policy.(Preemptor).Selectors(r)
	if len(selectors) == 0 {
		return
	}
	r.deltas = map[*Account]*usageDelta{}
	r.chosen = map[*Container]bool{}
	r.claimed = map[*Ask]int{}
	r.preemptionOrder = map[*Account][]*Container{}
	r.projectedFree = map[*Node]yarn.Resource{}
	gangsRenewed := map[*App]bool{}
	for _, cl := range earlier {
		switch app := cl.ask.App; {
		case cl.node.partition != r.Partition:
		case !cl.ask.inGang():
			r.renew(cl, selectors)
		case !gangsRenewed[app]:
			gangsRenewed[app] = true
			r.renewGang(app.gang, earlier, selectors)
		}
	}
	if !regular {
		return
	}
	r.examined = 0
	r.runSelectors(selectors)
	// A gang loses the work of all its members, so it is a victim only once a round finds no other.
	if r.monitor.gangs.runningMembers > 0 && r.Marked(r.Partition.root).IsZero() {
		r.takingGangs = true
		r.runSelectors(selectors)
	}
}

func (r *PreemptionRound) runSelectors(selectors []CandidateSelector) {
	for _, selector := range selectors {
		if r.examined <= maxExamined {
			r.runSelector(selector)
		}
	}
}

// renew makes a claim again, on the same node and with victims that are already marked, under the first selector that
// allows it.
func (r *PreemptionRound) renew(cl *preemptionClaim, selectors []CandidateSelector) {
	if userOverLimit(r.monitor.policy, cl.ask) && r.monitor.nodes.canPlace(cl.ask) {
		return // free resources are there for it, and only its user limit keeps it waiting
	}
	for _, selector := range selectors {
		if !r.needsClaim(selector, cl.ask) {
			continue
		}
		renewed := r.tryClaim(selector, cl.ask, cl.node, nil, r.wasMarked)
		if renewed {
			return
		}
	}
}

// wasMarked reports whether an earlier round has marked the container.
func (r *PreemptionRound) wasMarked(c *Container) bool {
	_, marked := r.monitor.markedAt[c.ID]
	return marked
}

// needsClaim reports whether an ask has a container without a claim, and is entitled to it.
func (r *PreemptionRound) needsClaim(selector CandidateSelector, k *Ask) bool {
	wanted := int(k.Count)
	if r.trial != nil {
		wanted = r.trial.wanted[k]
	} else if k.inGang() {
		return false
	}
	return k.account.Partition == r.Partition && k.App.active && k.grows == nil && r.claimed[k] < wanted && selector.IsEntitled(k)
}

// runSelector selects victims for each ask of a selector's claimants that cannot be placed without preemption.
func (r *PreemptionRound) runSelector(selector CandidateSelector) {
	m := r.monitor
	claimants := selector.ClaimantApps()
	first := max(slices.Index(claimants, m.resumeAt), 0)
	for _, app := range slices.Concat(claimants[first:], claimants[:first]) {
		if r.examined > maxExamined {
			m.resumeAt = app
			return
		}
		if app == m.resumeAt {
			m.resumeAt = nil
		}
		r.selectForGang(selector, app.App.gang)
		for _, k := range app.demand.open {
			if r.takingGangs && r.claimed[k] > 0 {
				continue // what it is about to get may be enough
			}
			if r.examined <= maxExamined && r.needsClaim(selector, k) && !m.nodes.canPlace(k) {
				r.selectVictims(selector, k)
			}
		}
	}
}

// The kinds of container that selectVictims takes, in the order in which it tries them.
func noContainer(*Container) bool          { return false }
func isNonExclusiveTask(c *Container) bool { return c.NonExclusive && isTask(c) }
func isTask(c *Container) bool             { return !c.AM && !c.Member }
func isTaskOrAM(c *Container) bool         { return !c.Member }
func isTaskOrMember(c *Container) bool     { return !c.AM }

// selectVictims makes claims for an ask for as long as it is entitled to them. It first uses what other claims leave
// over. Then it takes tasks that run in this partition without its label, then any tasks, and last AMs, or
// else gangs.
func (r *PreemptionRound) selectVictims(selector CandidateSelector, k *Ask) {
	r.leftoverNodes = slices.DeleteFunc(r.leftoverNodes, func(n *Node) bool { return !r.monitor.calc.fitsMinimum(r.projectedFree[n]) })
	for _, n := range r.leftoverNodes {
		satisfied := r.claimLeftover(selector, k, n)
		if satisfied {
			return
		}
	}
	kinds := []func(*Container) bool{isNonExclusiveTask, isTask, isTaskOrAM}
	if r.takingGangs {
		kinds[len(kinds)-1] = isTaskOrMember
	}
	if r.Partition.isDefault() {
		kinds = kinds[1:]
	}
	for i, eligible := range kinds {
		takingAMs := i == len(kinds)-1 && !r.takingGangs
		failed := map[*Node]bool{} // the nodes on which containers of this kind do not free enough
		for victimApp := range selector.VictimApps(k) {
			for _, c := range r.candidatesOf(victimApp, takingAMs) {
				r.examined++
				if r.chosen[c] || failed[c.Node] || !eligible(c) || !r.mayPreempt(selector, c, k) {
					continue
				}
				claimed := r.tryClaim(selector, k, c.Node, c, eligible)
				if !claimed {
					failed[c.Node] = true
					continue
				}
				satisfied := r.claimLeftover(selector, k, c.Node)
				if c.Member { // the rest of its gang makes room too
					satisfied = slices.ContainsFunc(r.leftoverNodes, func(n *Node) bool { return r.claimLeftover(selector, k, n) }) || satisfied
				}
				if satisfied {
					return
				}
			}
		}
	}
}

// claimLeftover makes as many claims on a node as need no further victim. It reports whether the ask then needs no more.
func (r *PreemptionRound) claimLeftover(selector CandidateSelector, k *Ask, n *Node) (satisfied bool) {
	for r.needsClaim(selector, k) {
		claimed := r.tryClaim(selector, k, n, nil, noContainer)
		if !claimed {
			return false
		}
	}
	return true
}

// candidatesOf lists an application's AM, or else its tasks in the order in which they are preempted.
func (r *PreemptionRound) candidatesOf(app *Account, am bool) []*Container {
	if am {
		c := app.App.am
		if c == nil || c.account != app {
			return nil
		}
		return []*Container{c}
	}
	list, listed := r.preemptionOrder[app]
	if !listed {
		list = slices.DeleteFunc(r.containers.Of(app.App), func(c *Container) bool { return c.account != app || c.AM })
		slices.SortFunc(list, compareVictims)
		r.examined += len(list)
	}
	for len(list) > 0 && r.chosen[list[0]] {
		list = list[1:]
	}
	r.preemptionOrder[app] = list
	return list
}

// compareVictims puts first the container that is to be preempted first. Hadoop: PreemptionCandidatesSelector.sortContainers.
func compareVictims(a, b *Container) int {
	return cmp.Or(
		trueFirst(!a.AM, !b.AM),
		trueFirst(!a.Member, !b.Member),
		trueFirst(a.NonExclusive, b.NonExclusive),
		b.App.ID.Compare(a.App.ID),          // the newer application
		cmp.Compare(b.Priority, a.Priority), // the higher number, which is the lower priority
		b.ID.Compare(a.ID),                  // the newer container
	)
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

// mayPreempt reports whether c may be a victim for k. An AM may only once all of its tasks are victims, since they
// would end with it. Nor may a container that k has affinity to, since it may be why the node suits k.
func (r *PreemptionRound) mayPreempt(selector CandidateSelector, c *Container, k *Ask) bool {
	if c.App == k.App || k.Constrained() && hasAffinity(k.spec.constraints, c.Tags()) {
		return false
	}
	if c.AM {
		var remaining yarn.Resource
		for _, a := range c.App.accounts {
			remaining = remaining.Add(r.Allocated(a))
		}
		if remaining != c.Size {
			return false
		}
	}
	return selector.CanPreempt(c, k) && (r.wasMarked(c) || selector.MayMark(c.account, k))
}

// tryClaim tries to free enough on a node for one container of k. It takes eligible containers, beginning with first
// if that is not nil, and keeps as victims only those that are needed. If it fails, the projection is as it was.
func (r *PreemptionRound) tryClaim(selector CandidateSelector, k *Ask, n *Node, first *Container, eligible func(*Container) bool) bool {
	claims := k.claims
	if r.trial != nil {
		claims = r.trial.claims
	}
	if !r.monitor.nodes.wouldSuit(k, n) || r.trial != nil && r.trial.rack != nil && r.trial.rack != n.rack {
		return false
	}
	if k.Constrained() && slices.ContainsFunc(claims, func(cl *preemptionClaim) bool { return cl.node == n && cl.ask == k }) {
		return false // the first container's tags may rule out a second on the same node
	}
	free := r.willBeFree(n)
	change := func(victim *Container, sign int64) {
		for _, c := range victim.unit() {
			if c.Node == n {
				free = free.Sub(c.Size.Times(sign))
			}
			r.project(c.account, c.Size, c.AM, sign)
		}
	}
	take := func(c *Container) { change(c, -1) }
	putBack := func(c *Container) { change(c, 1) }
	var victims []*Container // one member stands for a whole gang
	if !r.fits(k, free) {
		for _, c := range r.candidatesOn(n, first, eligible) {
			taken := c.Member && slices.ContainsFunc(victims, func(v *Container) bool { return sameGang(c, v) })
			if taken || !r.mayPreempt(selector, c, k) {
				continue
			}
			take(c)
			victims = append(victims, c)
			if r.fits(k, free) {
				break
			}
		}
	}
	enough := r.fits(k, free)
	for i, c := range slices.Backward(victims) { // a large later victim may have made an earlier one needless
		putBack(c)
		if enough && !r.fits(k, free) {
			take(c)
		} else {
			victims = slices.Delete(victims, i, i+1)
		}
	}
	if enough {
		r.projectedFree[n] = free.Sub(k.Size)
		cl := &preemptionClaim{ask: k, node: n, size: k.Size}
		for _, c := range withWholeGangs(victims) {
			if c.Node == n {
				cl.victims = append(cl.victims, c)
			} else {
				cl.elsewhere = append(cl.elsewhere, c)
			}
		}
		r.addClaim(selector, cl)
	}
	return enough
}

// willBeFree is what a node will have left once the claims so far are granted. A claim comes before a hold.
func (r *PreemptionRound) willBeFree(n *Node) yarn.Resource {
	if free, known := r.projectedFree[n]; known {
		return free
	}
	return n.idle()
}

// candidatesOn lists a node's eligible containers in the order in which they are preempted.
func (r *PreemptionRound) candidatesOn(n *Node, first *Container, eligible func(*Container) bool) []*Container {
	list := r.containers.On(n)
	r.examined += len(list)
	list = slices.DeleteFunc(list, func(c *Container) bool { return r.chosen[c] || !eligible(c) })
	slices.SortFunc(list, func(a, b *Container) int {
		return cmp.Or(trueFirst(!a.AM, !b.AM), trueFirst(a == first, b == first), compareVictims(a, b))
	})
	return list
}

// fits reports whether an ask fits what will be free on a node, and under its queues' maximum capacities.
func (r *PreemptionRound) fits(k *Ask, free yarn.Resource) bool {
	calc := r.monitor.calc
	for q := k.leaf(); q != nil && calc.fits(k.Size, free); q = q.Parent {
		free = free.Min(q.MaxCapacity.Sub(r.Allocated(q)))
	}
	return calc.fits(k.Size, free)
}

// addClaim works out when a claim is due, and adds it to the projection. Its victims are already out of that.
func (r *PreemptionRound) addClaim(selector CandidateSelector, cl *preemptionClaim) {
	wait, cause := selector.WaitBeforeKill()
	cl.cause = cause
	if onNode := cl.node.claims; onNode != nil && len(cl.victims) == 0 {
		cl.due = onNode.list[len(onNode.list)-1].due // it uses what the node's last claim leaves over
	}
	for _, c := range cl.elsewhere {
		r.projectedFree[c.Node] = r.willBeFree(c.Node).Add(c.Size)
		r.noteLeftover(c.Node)
	}
	for _, c := range cl.allVictims() {
		r.chosen[c] = true
		cl.due = yarn.Latest(cl.due, r.monitor.markedAt.since(c, r.Now).Add(wait))
	}
	r.claimed[cl.ask]++
	r.project(cl.ask.account, cl.size, cl.ask.AM, 1)
	r.noteLeftover(cl.node)
	if r.trial != nil {
		r.trial.claims = append(r.trial.claims, cl)
	} else {
		r.enter(cl)
	}
}

func (r *PreemptionRound) noteLeftover(n *Node) {
	if r.monitor.calc.fitsMinimum(r.projectedFree[n]) && !slices.Contains(r.leftoverNodes, n) {
		r.leftoverNodes = append(r.leftoverNodes, n)
	}
}

// enter counts a claim's new victims against the round's quotas and, unless the round only observes, marks them.
func (r *PreemptionRound) enter(cl *preemptionClaim) {
	victims := cl.allVictims()
	for _, c := range victims {
		if !r.wasMarked(c) {
			r.addDelta(c.account, usageDelta{marked: c.Size})
		}
	}
	if r.observeOnly {
		r.observed += len(victims)
	} else {
		r.monitor.claims.add(cl)
	}
}
