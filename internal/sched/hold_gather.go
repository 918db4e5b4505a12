package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Where time limits give a gang no start, its hold gathers resources as they come free.

// widenTime is how often a hold with no start doubles the further nodes, or racks, that it drains.
const widenTime = time.Minute

// allAMs lists the AMs that run in the gang's partitions.
func (gs *gangScheduler) allAMs(g *gang) (ams []*Container) {
	for _, p := range g.partitions {
		for app := range p.root.apps() {
			gs.budget.visits++
			if app.am != nil && app.am.account.Partition == p {
				ams = append(ams, app.am)
			}
		}
	}
	return ams
}

// gather places a gang for which no time limit says where room will come first. It takes what is idle, then one more member
// on the nodes that are nearest to holding one, then whatever tasks use, and last what the AMs of other applications do.
//
// A container on those nodes may never end. So the longer the gang waits, the more further nodes are drained for it.
func (gs *gangScheduler) gather(g *gang, ams, staying []*Container) (placed, extra placement) {
	size := g.parts[0].size
	besideAMs := roomBeside(ams)
	rooms := []room{
		(*Node).idle,
		func(n *Node) yarn.Resource { return n.idle().Max(yarn.Resource{}).Add(size).Min(besideAMs(n)) },
		besideAMs,
		roomBeside(staying),
	}
	nodes := gs.nearestToFree(g)
	doublings := 0
	if g.hold != nil {
		doublings = min(int(gs.holds.now.Sub(g.hold.since)/widenTime), 20)
	}
	further := int32(1)<<doublings - 1

	if g.rackRule() == yarn.RackRequired {
		for _, rack := range gs.placer.byRack(g, slices.Values(nodes), (*Node).idle) {
			inRack := gs.placer.fill(g.parts, slices.Values(rack), rooms...)
			switch {
			case inRack.members() < g.members:
			case placed == nil:
				placed = inRack
			case further > 0:
				extra = append(extra, inRack...)
				further--
			}
		}
		return placed, extra
	}
	placed = gs.placer.fill(g.parts, slices.Values(nodes), rooms...)
	if placed.members() < g.members {
		placed = gs.placer.fill(g.parts, slices.Values(nodes), rooms[len(rooms)-1])
	}
	if placed.members() < g.members {
		return nil, nil
	}
	if further > 0 {
		taken := placed.byNode()
		oneMore := func(n *Node) yarn.Resource { return besideAMs(n).Sub(taken[n]).Min(size) }
		extra = gs.placer.fill([]part{partOf(g.parts[0].ask, further)}, slices.Values(nodes), oneMore)
	}
	return placed, extra
}

func (p placement) byNode() map[*Node]yarn.Resource {
	amounts := make(map[*Node]yarn.Resource, len(p))
	for _, a := range p {
		amounts[a.node] = amounts[a.node].Add(a.amount())
	}
	return amounts
}

// nearestToFree lists the nodes that the gang may book, by how little they lack for one more of its largest members. Among
// equals the pinned ones come first, so that the hold does not wander.
func (gs *gangScheduler) nearestToFree(g *gang) []*Node {
	type entry struct {
		node *Node
		lack float64
	}
	size := gs.calc.counted(g.parts[0].size)
	entries := make([]entry, 0, len(gs.nodes.all))
	for _, n := range gs.nodes.all {
		if n.stale || n.isReserved() && g.largeAsk || !slices.Contains(g.partitions, n.partition) {
			continue
		}
		idle := n.idle()
		leftOver := idle.Sub(size.Times(int64(gs.calc.slots(size, idle))))
		e := entry{node: n}
		for i, amount := range size {
			if amount > 0 {
				e.lack = max(e.lack, 1-float64(leftOver[i])/float64(amount))
			}
		}
		if n.isReserved() {
			e.lack++
		}
		if n.pin == nil {
			e.lack += 1e-9
		}
		entries = append(entries, e)
	}
	gs.budget.visits += 2 * len(gs.nodes.all)
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.lack, b.lack) })
	nodes := make([]*Node, len(entries))
	for i, e := range entries {
		nodes[i] = e.node
	}
	return nodes
}

// awaitedApps lists the applications whose AMs are in the way of a plan. They must go on getting containers, or they
// would never finish. No new AM is let in, so there are ever fewer of them.
func (gs *gangScheduler) awaitedApps(g *gang, p plan, ams []*Container) (apps []*App) {
	need := p.placement.byNode()
	besideAMs := roomBeside(ams)
	limits := p.binding
	if p.placement != nil {
		limits = g.limits
	}
	for _, am := range ams {
		inTheWay := !gs.calc.fits(need[am.Node], besideAMs(am.Node)) && !need[am.Node].IsZero()
		for _, l := range limits {
			inTheWay = inTheWay || am.account.isUnder(l.account) && !gs.calc.fits(l.need, l.max.Sub(l.account.AMUsed))
		}
		if inTheWay && !gs.holds.waitsBeside(g, am.App) {
			apps = append(apps, am.App)
		}
	}
	return apps
}

// stallTime is how long a hold with no start, or a contested one, goes without gaining anything before it counts as stalled.
const stallTime = 2 * time.Minute

func (h *hold) mayStall() bool { return h.start.IsZero() || h.contested }

// noteProgress follows each plan.
func (gs *gangScheduler) noteProgress(h *hold) {
	var lacking int64
	if h.mayStall() || gs.holds.mayGiveUp(h) {
		lacking = gs.lacking(h)
	}
	if !h.mayStall() || lacking < h.lacking {
		h.progressAt = gs.holds.now
	}
	h.lacking = lacking
	gs.noteGain(h, lacking)
}

// lacking adds up what a hold has booked that is still in use.
func (gs *gangScheduler) lacking(h *hold) (lacking int64) {
	addLack := func(need, available yarn.Resource) {
		for i, amount := range gs.calc.counted(need) {
			lacking += min(max(amount-available[i], 0), amount)
		}
	}
	for n, need := range h.placement.byNode() {
		addLack(need, n.idle())
	}
	for i := range h.binding {
		addLack(h.binding[i].need, gs.available(&h.binding[i]))
	}
	return lacking
}

// relieveStall ends the deadlock in which a gang waits for containers whose application waits for a few more, as the
// reducers of a job wait for its last maps. Once a hold has stalled, running applications whose whole demand fits in what
// is idle may take it. The hold is twice as patient each time, so that in the end it outlasts tasks that are merely long.
func (gs *gangScheduler) relieveStall(h *hold, p *Partition) {
	if !h.mayStall() || gs.holds.now.Sub(h.progressAt) < h.patience || h.gang.partitions[0] != p {
		return
	}
	idle := p.size.Sub(p.root.Used)
	var apps []*App
	for app := range p.root.apps() {
		gs.budget.visits++
		a := app.In(p)
		keepsPromise := h.start.IsZero() || app.diesBy(h.start)
		if keepsPromise && a.demand.sizes != 0 && a.Used != a.AMUsed && gs.calc.fits(a.Pending, idle) && !app.exemptFrom[h] {
			apps = append(apps, app)
		}
	}
	if len(apps) > 0 {
		h.setExempt(append(apps, h.exempt...)) // until the next plan
		h.plannedAt = 0
		h.progressAt = gs.holds.now
		h.patience *= 2
		gs.triggers.changed = true
	}
}
