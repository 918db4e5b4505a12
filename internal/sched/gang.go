package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A gang is containers that wait to be granted in one step: the next so many of an application, after SetGang, or all
// of one ask whose id is a gang request. An application has at most one at a time. Its asks have no bits, so no descent
// serves them, and the gangScheduler does.
//
// The next container of a large ask may be a gang of one, so that it can have a hold. See gangScheduler.holdForLargeAsk.
type gang struct {
	app        *App
	parts      []part // largest first; nil while the application asks for fewer containers than the gang has members
	members    int32
	partitions []*Partition  // those of its parts; it takes its turn in the first
	amount     yarn.Resource // what it needs in the first partition
	largeAsk   bool

	hold *hold
	slot int // in gangScheduler.waiting

	// The holdTable.attemptVersion at which it last failed to start, and to get a hold. It is not tried again in the same one.
	startFailedAt, holdFailedAt uint64

	assessment
	standing
	readyAt   time.Time // when it was first considered for a start
	estimate  time.Time // see gangScheduler.forecast
	amGranted time.Time // when its AM was
	amHeldFor *App      // the earlier gang for whose sake its AM was last held back

	amHeldOnAGuess bool // that gang had not yet asked for its members, so their size was unknown
}

// A part is the members of a gang that come from one ask.
type part struct {
	ask     *Ask
	count   int32
	size    yarn.Resource
	account *Account
}

func partOf(k *Ask, count int32) part { return part{k, count, k.Size, k.account} }

// SetGang makes the application's next so many containers, apart from its AM, one gang. It is granted no others before
// them. They join the members that still run. 0 cancels it, and so does the end of the attempt.
func (s *Scheduler) SetGang(app *App, missing int32) {
	app.gangMissing = missing
	s.gangs.updateAsks(app)
}

// GangMissing is what is left of the count given to SetGang.
func (app *App) GangMissing() int32 { return app.gangMissing }

// inGang reports whether the ask may be served only as part of a gang.
func (k *Ask) inGang() bool {
	return (k.App.gangMissing > 0 || yarn.IsGangRequest(k.key.id)) && !k.AM && k.grows == nil
}

// firstGangRequest returns the application's first open ask whose id is a gang request, or nil.
func (app *App) firstGangRequest() (first *Ask) {
	for _, a := range app.accounts {
		i := slices.IndexFunc(a.demand.open, func(k *Ask) bool { return yarn.IsGangRequest(k.key.id) && k.inGang() })
		if i >= 0 && (first == nil || a.demand.open[i].key.compare(first.key) < 0) {
			first = a.demand.open[i]
		}
	}
	return first
}

// gangAsks lists the open asks that wait to be part of a gang, in the order in which they are served.
func (app *App) gangAsks() (asks []*Ask) {
	for _, a := range app.accounts {
		for _, k := range a.demand.open {
			if k.inGang() {
				asks = append(asks, k)
			}
		}
	}
	slices.SortFunc(asks, func(a, b *Ask) int { return a.key.compare(b.key) })
	return asks
}

// nextGang gives the parts of the application's next gang, and whether it has one. A gang request comes first.
func (app *App) nextGang() (parts []part, waits bool) {
	if k := app.firstGangRequest(); k != nil {
		return []part{partOf(k, k.Count)}, true
	}
	missing := app.gangMissing
	for _, k := range app.gangAsks() {
		if count := min(k.Count, missing); count > 0 {
			parts = append(parts, partOf(k, count))
			missing -= count
		}
	}
	if missing > 0 {
		return nil, true
	}
	// Large members are the hardest to place. But a placement constraint may refer to the tags of an earlier ask.
	if !slices.ContainsFunc(parts, func(p part) bool { return p.ask.Constrained() }) {
		slices.SortStableFunc(parts, func(a, b part) int {
			return cmp.Or(slices.Compare(b.size[yarn.FirstCustom:], a.size[yarn.FirstCustom:]), slices.Compare(b.size[:], a.size[:]))
		})
	}
	return parts, len(parts) > 0
}

func (g *gang) setParts(parts []part) {
	g.parts = parts
	g.members = 0
	g.partitions = nil
	g.amount = yarn.Resource{}
	for _, p := range parts {
		g.members += p.count
		if !slices.Contains(g.partitions, p.account.Partition) {
			g.partitions = append(g.partitions, p.account.Partition)
		}
		if p.account.Partition == g.partitions[0] {
			g.amount = g.amount.Add(p.size.Times(int64(p.count)))
		}
	}
}

// isReady reports whether the gang is asked for in full, by an application that may have containers.
func (g *gang) isReady() bool { return g.parts != nil && g.app.active }

// account is where the gang stands in the order of the queues.
func (g *gang) account() *Account { return g.parts[0].account }

func (g *gang) rackRule() yarn.RackRule {
	if g.largeAsk {
		return yarn.RackAny
	}
	return g.app.rack
}

// forget makes the gang be assessed and tried afresh.
func (g *gang) forget() {
	g.assessedAt = 0
	g.startFailedAt = 0
	g.holdFailedAt = 0
}

// gangID tells an application's running gangs apart.
func gangID(requestID int64) int64 {
	if yarn.IsGangRequest(requestID) {
		return requestID
	}
	return 0
}

func sameGang(a, b *Container) bool {
	return a.Member && b.Member && a.App == b.App && gangID(a.RequestID) == gangID(b.RequestID)
}

// unit lists the containers that are preempted together with c: its whole gang, or c alone. The list must not be changed.
func (c *Container) unit() []*Container {
	if !c.Member {
		return []*Container{c}
	}
	return c.App.members[gangID(c.RequestID)]
}

// findSurvivor returns a running member of the gang, or nil. There is one if the gang replaces members that were lost.
// A gang request replaces none, or any application could pass every hold by using an id again.
func (g *gang) findSurvivor() *Container {
	members := g.app.members[0]
	if g.largeAsk || yarn.IsGangRequest(g.parts[0].ask.key.id) || len(members) == 0 {
		return nil
	}
	return members[0]
}

func (gs *gangScheduler) addMember(c *Container) {
	c.Member = true
	if c.App.members == nil {
		c.App.members = map[int64][]*Container{}
	}
	id := gangID(c.RequestID)
	c.memberSlot = int32(len(c.App.members[id]))
	c.App.members[id] = append(c.App.members[id], c)
	gs.runningMembers++
}

func (gs *gangScheduler) removeMember(c *Container) {
	id := gangID(c.RequestID)
	members := c.App.members[id]
	last := members[len(members)-1]
	members[c.memberSlot] = last
	last.memberSlot = c.memberSlot
	members[len(members)-1] = nil
	c.App.members[id] = members[:len(members)-1]
	if len(members) == 1 {
		delete(c.App.members, id)
	}
	gs.runningMembers--
	if g := c.App.gang; g != nil && g.survivor == c {
		g.forget()
	}
}

// updateAsks follows a change in App.gangMissing, which decides whether the asks have bits.
func (gs *gangScheduler) updateAsks(app *App) {
	gs.reservations.unreserveIf(app, func(n *Node) bool { return n.reservation.ask.inGang() })
	for _, a := range app.accounts {
		for _, k := range a.demand.open {
			if k.inGang() {
				gs.holds.end(k.hold)
				gs.claims.trim(k, 0)
			}
		}
		gs.tree.demand.updateAllBits(a)
	}
	gs.tree.wakeApp(app)
	gs.refresh(app)
}

// refresh brings App.gang up to date. It must follow every change in the asks or the blacklist of an application that
// has a gang, or may have.
func (gs *gangScheduler) refresh(app *App) {
	gs.budget.visits += len(app.asks) / 8
	parts, waits := app.nextGang()
	g := app.gang
	if g == nil && !waits {
		return
	}
	if g == nil {
		g = &gang{app: app, slot: len(gs.waiting)}
		gs.waiting = append(gs.waiting, g)
		app.gang = g
	} else if slices.Equal(parts, g.parts) && waits {
		gs.reconsider(g)
		return
	}
	for _, p := range g.parts {
		gs.claims.trim(p.ask, 0)
	}
	g.setParts(parts)
	if parts == nil {
		gs.holds.end(g.hold)
	} else if g.hold != nil {
		g.hold.placement = nil // it keeps its turn, but not its promise
	}
	if !waits {
		last := gs.waiting[len(gs.waiting)-1]
		gs.waiting[g.slot] = last
		last.slot = g.slot
		gs.waiting = slices.Delete(gs.waiting, len(gs.waiting)-1, len(gs.waiting))
		app.gang = nil
	}
	if app.am != nil {
		gs.holds.reshape()
	}
	gs.blockedAMs.unblockAll()
	gs.reconsider(g)
}

func (gs *gangScheduler) refreshIfAny(app *App) {
	if app.gang != nil || app.hasGangRequests {
		gs.refresh(app)
	}
}

// reconsider has one gang looked at again, though nothing else has changed. g may be nil.
func (gs *gangScheduler) reconsider(g *gang) {
	if g == nil {
		return
	}
	g.forget()
	for _, p := range g.partitions {
		p.gangsSettledAt = 0
	}
	gs.triggers.changed = true
}
