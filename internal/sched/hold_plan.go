package sched

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"heddle/internal/yarn"
)

// A plan is what a hold books, and until when other work may use that.
type plan struct {
	start     time.Time // when the time limits will have made room; zero if they cannot
	horizon   time.Time // the gang cannot start before it, by the time limits; zero if it might start at any moment
	binding   []limit
	placement placement // nil if only the limits are booked
	extra     placement // further nodes that are drained, in case those of the placement never come free
	awaited   []*App    // those whose AMs must end first

	// contested means that start is the deadline of an application that asks for more. Its containers may end long before
	// that, so it is not let in to replace them, and the hold gathers what they give back.
	contested bool
}

// plan decides what a hold is to book for g. It fails if another hold has what g needs, or if no wait would make room.
//
// If the time limits give a start, the plan is the earliest. If not, it gathers resources as they come free: first under
// the gang's limits, and once those have room, on the nodes.
func (gs *gangScheduler) plan(g *gang, needsStart bool) (p plan, ok bool) {
	for _, l := range g.limits {
		if l.binding && l.account.held != nil && l.account.held.hold != g.hold {
			return plan{}, false
		}
		if l.binding {
			p.binding = append(p.binding, l)
		}
	}
	nodesVacant := !slices.ContainsFunc(g.partitions, func(p *Partition) bool { return p.hold != nil && p.hold != g.hold })
	// A plan that counts on an estimate leaves more to other work, and could not keep a promise if the estimate failed.
	promised := g.hold != nil && gs.holds.isPromised(g.hold)
	t := gs.newTimeline(g, !promised)
	if nodesVacant {
		p.start, p.placement = t.earliestStart()
	}
	if nodesVacant && promised && (p.placement == nil || p.start.After(g.hold.start)) { // something else has broken the promise
		t = gs.newTimeline(g, true)
		p.start, p.placement = t.earliestStart()
	}
	if p.placement != nil && !t.contested && t.isContested(p.start) {
		t.contested = true
		t.seek(0)
		p.start, p.placement = t.earliestStart()
	}
	if p.placement != nil {
		p.horizon = p.start
		p.contested = t.contested
		if p.contested {
			p.awaited = slices.DeleteFunc(gs.awaitedApps(g, p, gs.allAMs(g)), func(app *App) bool { return !app.diesBy(p.start) })
		}
		return p, true
	}
	if needsStart || g.crowded {
		return plan{}, false
	}
	staying := gs.stayingAMs(g)
	p.horizon = t.lowerBound(staying)
	ams := gs.allAMs(g)
	if nodesVacant && gs.shortLimit(g) == nil {
		p.placement, p.extra = gs.gather(g, ams, staying)
		if p.placement == nil {
			return plan{}, false
		}
	}
	p.awaited = gs.awaitedApps(g, p, ams)
	return p, p.placement != nil || gs.shortLimit(g) != nil || g.hold != nil && p.binding != nil
}

// A timeline plays the ends of the leases forward and back, on paper.
type timeline struct {
	gs        *gangScheduler
	gang      *gang
	leases    []*lease        // soonest first
	ended     int             // how many of them are over
	freed     []yarn.Resource // by those, under each of the gang's limits
	touched   []*Node         // the nodes on which any lease has been ended
	contested bool            // see plan.contested; it lasts as long as the hold
}

func (gs *gangScheduler) newTimeline(g *gang, mayEstimate bool) *timeline {
	gs.timelines++
	t := &timeline{gs: gs, gang: g, freed: make([]yarn.Resource, len(g.limits)), contested: g.hold != nil && g.hold.contested}
	gs.budget.visits += len(gs.holds.leases)
	for _, l := range gs.holds.leases {
		l.update(gs.holds.now, mayEstimate)
		if !l.due.IsZero() && (!l.am || !gs.holds.waitsBeside(g, l.app)) {
			t.leases = append(t.leases, l)
		}
	}
	slices.SortFunc(t.leases, func(a, b *lease) int { return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.slot, b.slot)) })
	return t
}

func (t *timeline) isContested(start time.Time) bool {
	return slices.ContainsFunc(t.leases, func(l *lease) bool {
		return l.app.deadline.Equal(start) && l.due.Equal(start) && l.app.Total().PendingContainers > 0
	})
}

// seek ends the first count leases, and no others.
func (t *timeline) seek(count int) {
	for ; t.ended < count; t.ended++ {
		t.release(t.leases[t.ended], 1)
	}
	for ; t.ended > count; t.ended-- {
		t.release(t.leases[t.ended-1], -1)
	}
}

// seekTime ends the leases that are due by a time.
func (t *timeline) seekTime(at time.Time) {
	t.seek(sort.Search(len(t.leases), func(i int) bool { return t.leases[i].due.After(at) }))
}

func (t *timeline) release(l *lease, sign int64) {
	t.gs.budget.visits += len(l.containers)
	var sum yarn.Resource
	for i, c := range l.containers {
		size := c.Size.Times(sign)
		paper := c.Node.onPaper()
		if paper.timeline != t.gs.timelines {
			paper.timeline = t.gs.timelines
			paper.released = yarn.Resource{}
			t.touched = append(t.touched, c.Node)
		}
		paper.released = paper.released.Add(size)
		sum = sum.Add(size)
		if i+1 < len(l.containers) && l.containers[i+1].account == c.account {
			continue
		}
		for j, limit := range t.gang.limits {
			if c.account.isUnder(limit.account) {
				t.freed[j] = t.freed[j].Add(sum)
			}
		}
		sum = yarn.Resource{}
	}
}

// released and room are rooms: what the ended leases have given back, and that together with what is idle now.
func (t *timeline) released(n *Node) yarn.Resource {
	if n.paper == nil || n.paper.timeline != t.gs.timelines {
		return yarn.Resource{}
	}
	return n.paper.released.Min(t.room(n))
}

func (t *timeline) room(n *Node) yarn.Resource {
	switch {
	case n.stale, n.isReserved() && t.gang.largeAsk:
		return yarn.Resource{}
	case n.paper == nil || n.paper.timeline != t.gs.timelines:
		return n.idle()
	}
	return n.idle().Add(n.paper.released)
}

// nodes yields those that may have room, busy ones first and reserved ones last.
func (t *timeline) nodes() iter.Seq[*Node] {
	others := concat(t.gs.placer.idleNodes(t.gang.partitions), reservedNodes(t.gang.partitions))
	return concat(slices.Values(t.touched), func(yield func(*Node) bool) {
		for n := range others {
			touched := n.paper != nil && n.paper.timeline == t.gs.timelines
			if !touched && !yield(n) {
				return
			}
		}
	})
}

func reservedNodes(partitions []*Partition) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, p := range partitions {
			for bit := range p.reservedSizes.bits() {
				for n := p.reserved[bit].head; n != nil; n = n.links[inReserved].next {
					if !yield(n) {
						return
					}
				}
			}
		}
	}
}

func (t *timeline) limitsHaveRoom() bool {
	for i := range t.gang.limits {
		if l := &t.gang.limits[i]; !t.gs.calc.fits(l.need, t.gs.available(l).Add(t.freed[i])) {
			return false
		}
	}
	return true
}

// place returns where the whole gang would go with the leases so far ended, or nil.
//
// It books busy resources before idle ones, which leaves as much as possible to other work, as EASY does. But while
// tasks run that have no limit, or the start is contested, it books idle ones first, since the gang may then start early.
func (t *timeline) place() placement {
	if !t.limitsHaveRoom() {
		return nil
	}
	g := t.gang
	first := t.released
	nodes := t.nodes()
	if t.contested || t.gs.hasUnlimitedTasks() {
		first = func(n *Node) yarn.Resource { return n.idle().Min(t.room(n)) }
		if g.hold != nil { // the nodes that are being drained stay so
			pinned := slices.DeleteFunc(slices.Clone(g.hold.nodes), func(n *Node) bool { return n.pin == nil })
			nodes = concat(slices.Values(pinned), nodes)
		}
	}
	placed := t.gs.placer.placeLater(g, nodes, first, t.room)
	if placed.members() < g.members && len(g.parts) > 1 { // two rooms may have packed its sizes badly
		placed = t.gs.placer.placeLater(g, t.nodes(), t.room)
	}
	if placed.members() < g.members {
		return nil
	}
	return placed
}

func (gs *gangScheduler) hasUnlimitedTasks() bool {
	var memory int64
	for _, a := range gs.root.accounts {
		memory += gs.calc.allocated(&a.ResourceUsage)[yarn.Memory] - a.AMUsed[yarn.Memory]
	}
	return memory > gs.holds.leasedTaskMemory
}

// earliestStart gives the first time at which the gang fits, and where. The placement is nil if there is none.
func (t *timeline) earliestStart() (time.Time, placement) {
	start, placed := t.search()
	// Packing is not exact, so a search may miss the placement that an earlier one found and promised.
	if h := t.gang.hold; h != nil && !h.start.IsZero() && (placed == nil || start.After(h.start)) {
		t.seekTime(h.start)
		if t.limitsHaveRoom() && t.gs.placer.stillFits(h.placement, t.room) {
			return h.start, h.placement
		}
	}
	return start, placed
}

// search first finds when the sums suffice, which is usually the answer, and only then tries the nodes.
func (t *timeline) search() (time.Time, placement) {
	for t.ended < len(t.leases) && !t.limitsHaveRoom() {
		t.seek(t.ended + 1)
	}
	low := t.ended
	placeAt := func(count int) (time.Time, placement) {
		at := t.gs.holds.now
		if count > 0 {
			at = t.leases[count-1].due
		}
		t.seekTime(at)
		return at, t.place()
	}
	start, placed := placeAt(low)
	if placed == nil && low < len(t.leases) {
		start, placed = placeAt(len(t.leases))
		for high := len(t.leases); placed != nil && high-low > 1; {
			middle := (low + high) / 2
			at, earlier := placeAt(middle)
			if earlier == nil {
				low = middle
				continue
			}
			high = middle
			start = at
			placed = earlier
		}
	}
	if placed == nil {
		return time.Time{}, nil
	}
	return start, placed
}

// lowerBound is a time before which the leases leave too little for the gang, even if all other containers end at once.
func (t *timeline) lowerBound(staying []*Container) time.Time {
	t.seek(len(t.leases))
	left := make([]yarn.Resource, len(t.freed)) // under each limit, beside the staying AMs and all the leases
	for i, l := range t.gang.limits {
		left[i] = l.max.Sub(usedUnder(l.account, staying)).Sub(t.freed[i])
	}
	for t.ended > 0 {
		t.seek(t.ended - 1)
		for i, l := range t.gang.limits {
			if !t.gs.calc.fits(l.need, left[i].Add(t.freed[i])) {
				return t.leases[t.ended].due
			}
		}
	}
	return time.Time{}
}
