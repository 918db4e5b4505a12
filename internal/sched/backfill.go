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
	if k.AM {
		gs.holds.admitGuest(k, n)
	}
	level, _ := k.LocalityOn(n)
	gs.committer.commit(k, n, level)
	return true
}

// admitGuest comes before the grant of an AM. One that takes what a hold has booked, with no deadline early enough, is
// that hold's guest until the start that is expected now. Only the hold on the nodes can have a start.
func (t *holdTable) admitGuest(k *Ask, n *Node) {
	app := k.App
	h := n.partition.hold
	if !slices.Contains(t.inTheWay(k, n), h) || h.start.IsZero() || !app.timed || app.diesBy(h.horizon) || !t.admits(h, app, true) {
		return
	}
	app.guestOf = h
	app.guestUntil = h.start
	h.guests = append(h.guests, app)
}

// noteShortGrant records a new container that its application's deadline makes short. It need take nothing that is booked:
// the hold leaves that much more to others, and a later plan may book its node.
func (h *hold) noteShortGrant(c *Container) {
	app := c.App
	if h == nil || h.start.IsZero() || h.gang.app == app || !app.diesBy(h.horizon) {
		return
	}
	if _, noted := h.firstShortGrant[app]; !noted {
		h.firstShortGrant[app] = c.Granted
	}
}

// hasBackfilled reports whether a hold has let in an application because it is due to end first.
func (h *hold) hasBackfilled(app *App) bool {
	_, noted := h.firstShortGrant[app]
	return noted || app.guestOf == h
}

// countsOnDeadline reports whether the hold's plan needs the end of a container that noteShortGrant has recorded, or of a later one.
func (h *hold) countsOnDeadline(app *App) bool {
	first, noted := h.firstShortGrant[app]
	if !noted {
		return false
	}
	counted := func(c *Container) bool { return c.Granted >= first && h.addShort(c, yarn.Resource{}) }
	for l := range h.short {
		if l.app == app && slices.ContainsFunc(l.containers, counted) {
			return true
		}
	}
	return false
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
			if am != nil && app.guestOf == h && h.short[am.lease] && h.addShort(am, yarn.Resource{}) {
				containers.Evict(am, Eviction{For: g.app, Size: g.amount, Cause: "was promised this room before the container was backfilled"})
			}
		}
	}
}
