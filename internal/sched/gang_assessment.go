package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// An assessment is what holds for a gang whatever is running, until the nodes, the limits or the waiting gangs change.
type assessment struct {
	assessedAt uint64     // 1 + the holdTable.shape, or the version if it is provisional
	limits     []limit    // of its user and its queues in each partition, lowest first
	survivor   *Container // see gang.findSurvivor

	largest  int32  // how many of its members would fit if nothing ran but its own AM
	stopper  *limit // what stops the next; nil for the nodes
	crowded  bool   // it fits, but not beside the AMs of the other waiting gangs
	tookOver bool   // it has ended another's hold, which it does only once, in case it cannot use it
	isBound  bool   // some limit is binding
	tagBound bool   // it has placement constraints, so largest depends on the containers that run
}

// A limit is the most that a user or a queue may hold, and what a gang needs of it.
type limit struct {
	account   *Account
	max, need yarn.Resource
	binding   bool // it is lower than the limits above it, and than the partition
}

func (g *gang) fitsAlone() bool { return g.largest == g.members }

// waitsBeside reports whether an application's AM will run for as long as g waits: because it is g's own, or that of a
// gang that may come after g. One that was backfilled on g's hold, or that is killed by g's promised start, is due to end first.
// One that runs tasks is at work like any other, so its AM is never preempted to break a deadlock.
func (t *holdTable) waitsBeside(g *gang, app *App) bool {
	if app == g.app || app.gang == nil {
		return app == g.app
	}
	endsFirst := g.hold != nil && (g.hold.hasBackfilled(app) || t.isPromised(g.hold) && app.diesBy(g.hold.start))
	return !endsFirst && app.Total().Containers <= 1
}

// stayingAMs lists the AMs that wait beside g, its own first.
func (gs *gangScheduler) stayingAMs(g *gang) (ams []*Container) {
	if g.app.am != nil {
		ams = append(ams, g.app.am)
	}
	if gs.waitingAMsAt != 1+gs.holds.shape {
		gs.waitingAMsAt = 1 + gs.holds.shape
		gs.waitingAMs = nil
		for _, other := range gs.waiting {
			if other.app.am != nil {
				gs.waitingAMs = append(gs.waitingAMs, other.app.am)
			}
		}
	}
	gs.budget.visits += len(gs.waitingAMs)
	for _, am := range gs.waitingAMs {
		if am.App != g.app && gs.holds.waitsBeside(g, am.App) {
			ams = append(ams, am)
		}
	}
	return ams
}

func (gs *gangScheduler) isAssessed(g *gang) bool {
	if g.tagBound && !g.fitsAlone() {
		return g.assessedAt == gs.holds.version()
	}
	return g.assessedAt == 1+gs.holds.shape
}

// assess brings a ready gang's assessment up to date.
func (gs *gangScheduler) assess(g *gang) {
	if gs.isAssessed(g) {
		return
	}
	g.assessment = assessment{limits: gs.limitsOf(g, g.parts), survivor: g.findSurvivor()}
	g.isBound = slices.ContainsFunc(g.limits, func(l limit) bool { return l.binding })
	g.tagBound = slices.ContainsFunc(g.parts, func(p part) bool { return p.ask.Constrained() })
	ams := gs.stayingAMs(g)
	own := ams[:0]
	if g.app.am != nil {
		own = ams[:1]
	}
	g.largest, g.stopper = gs.fitBeside(g, own)
	g.crowded = g.fitsAlone() && len(ams) > len(own) && !gs.fitsBeside(g, ams)
	gs.anyCrowded = gs.anyCrowded || g.crowded
	gs.judge(g)
	g.assessedAt = 1 + gs.holds.shape
	if g.tagBound && !g.fitsAlone() {
		g.assessedAt = gs.holds.version()
	}
}

// limitsOf lists the limits on some parts of a gang. The user's is the most that the user limit can grow to. A large ask
// is under the user limit as any other ask is.
func (gs *gangScheduler) limitsOf(g *gang, parts []part) (limits []limit) {
	for _, p := range parts {
		for a := p.account.Parent; a != nil; a = a.Parent {
			if a.isUser() && g.largeAsk {
				continue
			}
			at := slices.IndexFunc(limits, func(l limit) bool { return l.account == a })
			if at < 0 {
				at = len(limits)
				limits = append(limits, gs.limitOn(a))
			}
			limits[at].need = limits[at].need.Add(p.size.Times(int64(p.count)))
		}
	}
	return limits
}

func (gs *gangScheduler) limitOn(a *Account) limit {
	inherited := a.Partition.size
	for q := a.Parent; q != nil; q = q.Parent {
		inherited = inherited.Min(q.MaxCapacity)
	}
	most := a.MaxCapacity
	if a.isUser() {
		most, _ = gs.policy.MaxUserLimit(a)
	}
	return limit{account: a, max: most.Min(inherited), binding: a.Parent != nil && !gs.calc.fits(inherited, most)}
}

// available is what a limit has left now. Reservations do not count, since a gang that has a hold ends them.
func (gs *gangScheduler) available(l *limit) yarn.Resource {
	return l.max.Sub(gs.calc.allocated(&l.account.ResourceUsage))
}

// shortLimit returns the lowest binding limit that has too little left for the gang now, or nil.
func (gs *gangScheduler) shortLimit(g *gang) *limit {
	for i := range g.limits {
		if l := &g.limits[i]; l.binding && !gs.calc.fits(l.need, gs.available(l)) {
			return l
		}
	}
	return nil
}

// usedUnder adds up the containers that count in an account.
func usedUnder(a *Account, containers []*Container) (used yarn.Resource) {
	for _, c := range containers {
		if c.account.isUnder(a) {
			used = used.Add(c.Size)
		}
	}
	return used
}

// roomBeside is the room on a cluster on which only the given containers run.
func roomBeside(containers []*Container) room {
	used := map[*Node]yarn.Resource{}
	for _, c := range containers {
		used[c.Node] = used[c.Node].Add(c.Size)
	}
	return func(n *Node) yarn.Resource { return n.Size.Sub(used[n]) }
}

// fitBeside says how many members would fit if only the given containers ran, and which limit stops the next, if one does.
func (gs *gangScheduler) fitBeside(g *gang, containers []*Container) (members int32, stopper *limit) {
	members = gs.placer.mostMembers(g, roomBeside(containers))
	for i := range g.limits {
		l := &g.limits[i]
		if !l.binding && l.account.Parent != nil {
			continue
		}
		left := l.max.Sub(usedUnder(l.account, containers))
		fit := int32(0)
		for _, p := range g.parts {
			count := p.count
			if p.account.isUnder(l.account) {
				count = min(count, gs.calc.slots(p.size, left))
				left = left.Sub(p.size.Times(int64(count)))
			}
			fit += count
		}
		if fit < members {
			members = fit
			stopper = l
		}
	}
	return members, stopper
}

func (gs *gangScheduler) fitsBeside(g *gang, containers []*Container) bool {
	members, _ := gs.fitBeside(g, containers)
	return members == g.members
}
