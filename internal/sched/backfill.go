package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// backfill gives what the holds have booked in a partition to the asks that cannot delay them, in the policy's order. It
// runs after the partition's other passes, so it serves only asks that found nothing else. Gangs are backfilled in their turn.
func (gs *gangScheduler) backfill(pass *pass, p *Partition, limit int) {
	if len(p.held.buckets) == 0 && gs.holds.heldLimits == 0 || p.root.PendingContainers == 0 || gs.isOverBudget() {
		return
	}
	pass.begin(p, gs.holds.now)
	defer pass.end()
	apps := gs.backfillCandidates(p)
	for len(apps) > 0 && !gs.isOverBudget() {
		if len(gs.committer.grants) >= limit {
			gs.recheckAt = gs.holds.now
			return
		}
		gs.budget.visits += len(apps)
		first := 0
		for i, a := range apps {
			if gs.before(a, apps[first]) {
				first = i
			}
		}
		granted := slices.ContainsFunc(apps[first].demand.open, gs.tryBackfill)
		if !granted {
			apps = slices.Delete(apps, first, first+1)
		}
	}
}

// backfillCandidates lists the applications with asks that some hold admits.
func (gs *gangScheduler) backfillCandidates(p *Partition) (apps []*Account) {
	consider := func(app *App) {
		a := app.In(p)
		if a == nil || a.demand.sizes == 0 || !app.active {
			return
		}
		admits := func(h *hold) bool { return gs.holds.letsIn(h, a.demand.open[0]) }
		if slices.ContainsFunc(gs.holds.list, admits) {
			apps = append(apps, a)
		}
	}
	for _, h := range gs.holds.list {
		gs.relieveStall(h, p)
		for _, app := range h.exempt {
			consider(app)
		}
	}
	switch {
	case gs.tree.demand.servable == 0:
	case slices.ContainsFunc(gs.holds.list, func(h *hold) bool { return h.preemptable }):
		for app := range p.root.apps() {
			gs.budget.visits++
			consider(app)
		}
	default:
		gs.budget.visits += len(gs.holds.timedApps) / 8
		for _, app := range gs.holds.timedApps {
			consider(app)
		}
	}
	return apps
}

// tryBackfill grants one container, if the holds in its way admit it and every other limit allows it.
func (gs *gangScheduler) tryBackfill(k *Ask) (granted bool) {
	if k.bits == 0 || k.grows != nil || k.hold != nil || userOverLimit(gs.policy, k) || gs.calc.queueAtMaxCapacity(k) != nil {
		return false
	}
	for a := k.user(); a != nil; a = a.Parent {
		if a.held != nil && !gs.calc.fits(k.Size, gs.holds.spare(a.held)) && !gs.holds.letsIn(a.held.hold, k) {
			return false
		}
	}
	p := k.account.Partition
	search := gs.nodes.searchFor(k)
	n := search.nearest()
	switch {
	case n != nil && gs.holds.keepsOut(k) == nil:
		return false // it needs nothing that is booked, and waits only for locality or a heartbeat
	case n == nil && p.hold != nil && gs.holds.letsIn(p.hold, k):
		n = search.inIndex(&p.held, inHeld)
	}
	if n == nil || k.AM && !gs.mayStartAM(k) {
		return false
	}
	gs.noteBackfill(k, n)
	level, _ := k.LocalityOn(n)
	gs.committer.commit(k, n, level)
	return true
}

// noteBackfill comes before a grant that may use what a hold has booked, and records the promise that it must not delay.
func (gs *gangScheduler) noteBackfill(k *Ask, n *Node) {
	h := gs.holds.keepsOut(k)
	if n.pin != nil && (h == nil || n.pin.hold.start.Before(h.start)) {
		h = n.pin.hold
	}
	app := k.App
	if h == nil || h.start.IsZero() || !app.timed || !gs.holds.admits(h, app, k.AM) || app.amBackfilled && !app.backfilledOn.ended {
		return
	}
	app.backfilledOn = h
	app.backfilledUntil = h.start
	app.amBackfilled = k.AM && !app.endsBy(gs.holds.now, h.horizon, true)
	if app.amBackfilled {
		h.guests = append(h.guests, app)
	}
}

// noteShortGrant treats as backfilled a container that needed nothing booked, but that a hold counts on to end by its deadline.
// The hold leaves that much more to others, so a later deadline would delay its start all the same.
func (t *holdTable) noteShortGrant(c *Container) {
	app := c.App
	for _, h := range t.list {
		promised := app.backfilledOn != nil && !app.backfilledOn.ended
		if !promised && h.gang.app != app && !h.start.IsZero() && app.diesBy(h.horizon) && h.addShort(c, yarn.Resource{}) {
			app.backfilledOn = h
			app.backfilledUntil = h.start
			app.amBackfilled = false
		}
	}
}

// evictGuests preempts the backfilled AMs that are still in the way of a gang when its start has come.
func (gs *gangScheduler) evictGuests(containers ContainerRegistry) {
	for _, h := range gs.holds.list {
		if len(h.guests) == 0 || h.start.IsZero() || gs.holds.now.Before(h.start) {
			continue
		}
		g := h.gang
		for _, app := range h.guests {
			am := app.am
			if am != nil && app.amBackfilled && app.backfilledOn == h && h.short[am.lease] && h.addShort(am, yarn.Resource{}) {
				containers.Evict(am, Eviction{For: g.app, Size: g.amount, Cause: "was promised this room before the container was backfilled"})
			}
		}
	}
}
