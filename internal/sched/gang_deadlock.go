package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A waiting gang holds none of its members, but it does hold its AM. So two gangs deadlock if each needs what the other's
// AM has. The engine avoids that by holding back the AM of a later gang, and as a last resort preempts one.

// formingTime is how long the AM of a gang is given to ask for its members, before later gangs stop waiting to learn its size.
const formingTime = time.Minute

// formingEnd is when the time to form runs out for a gang that has its AM and is not asked for in full. It is zero for
// any other, or if that time has passed.
func (g *gang) formingEnd(now time.Time) time.Time {
	if end := g.amGranted.Add(formingTime); g.parts == nil && g.app.am != nil && end.After(now) {
		return end
	}
	return time.Time{}
}

// admitsAM reports whether an application's AM may start without leaving too little for an earlier gang.
func (gs *gangScheduler) admitsAM(k *Ask) bool {
	g := k.App.gang
	if g == nil {
		return true
	}
	g.amHeldFor = nil
	if len(k.App.members) > 0 {
		return true // an earlier attempt has left members, which hold their room until this AM has finished
	}
	if h := k.account.Partition.hold; h != nil && !h.start.IsZero() && gs.holds.admits(h, k.App, true) {
		return true // it is due to end before any waiting gang needs the room
	}
	if gs.isOverBudget() {
		return false
	}
	if earlier := gs.crowdedBy(k); earlier != nil {
		g.amHeldFor = earlier.app
		g.amHeldOnAGuess = earlier.parts == nil
	}
	return g.amHeldFor == nil
}

// crowdedBy returns a waiting gang that might not fit beside the AM that k asks for, or nil. Of the gangs that fit so
// far, it tries only the largest.
func (gs *gangScheduler) crowdedBy(k *Ask) *gang {
	var largest *gang
	gs.budget.visits += len(gs.waiting)
	for _, g := range gs.waiting {
		if end := g.formingEnd(gs.holds.now); !end.IsZero() && gs.mightNotFit(g, k) {
			gs.recheckAt = yarn.Earliest(gs.recheckAt, end)
			return g
		}
		if !g.isReady() || !slices.Contains(g.partitions, k.account.Partition) {
			continue
		}
		gs.assess(g)
		if g.passedOver || g.hold == nil && userOverLimit(gs.policy, g.parts[0].ask) {
			continue // it may wait for ever
		}
		if g.crowded {
			return g
		}
		if g.fitsAlone() && (largest == nil || g.amount[yarn.Memory] > largest.amount[yarn.Memory]) {
			largest = g
		}
	}
	if largest == nil {
		return nil
	}
	// The AM goes where a search would put it now. If it fits nowhere, the question comes again when it does.
	search := gs.nodes.searchFor(k)
	n := search.nearest()
	if n == nil {
		return nil
	}
	am := &Container{Node: n, Size: k.Size, account: k.account}
	if gs.fitsBeside(largest, append(gs.stayingAMs(largest), am)) {
		return nil
	}
	return largest
}

// mightNotFit reports whether a gang that is still forming could need the room of the AM that k asks for, if its members
// turn out to be of the maximum allocation.
func (gs *gangScheduler) mightNotFit(g *gang, k *Ask) bool {
	size := gs.policy.MaxSize(g.app.Queue).Min(gs.settings.MaxSize).Min(gs.nodes.largest)[yarn.Memory]
	ams := gs.stayingAMs(g)
	need := size * (int64(g.app.gangMissing) + int64(len(ams)) + 1) // each AM may spoil the room of one member
	for a := g.app.am.account.Parent; a != nil; a = a.Parent {
		if k.account.isUnder(a) && need > gs.limitOn(a).max[yarn.Memory] {
			return true
		}
	}
	return false
}

// breakDeadlock preempts AMs if no waiting gang can start beside the AMs of the others. It takes those of the youngest
// applications, and only as many as the oldest gang needs.
func (gs *gangScheduler) breakDeadlock(containers ContainerRegistry) {
	if !gs.anyCrowded || len(gs.holds.list) > 0 {
		return
	}
	var oldest *gang
	for _, g := range gs.waiting {
		if end := g.formingEnd(gs.holds.now); !end.IsZero() {
			gs.recheckAt = yarn.Earliest(gs.recheckAt, end)
			return
		}
		switch {
		case !g.isReady(), g.passedOver:
		case !gs.isAssessed(g), g.fitsAlone() && !g.crowded:
			return
		case g.crowded && (oldest == nil || g.app.ID.Compare(oldest.app.ID) < 0):
			oldest = g
		}
	}
	if oldest == nil {
		gs.anyCrowded = false
		return
	}
	ams := gs.stayingAMs(oldest)
	slices.SortFunc(ams, func(a, b *Container) int {
		return cmp.Or(trueFirst(a.App == oldest.app, b.App == oldest.app), a.App.ID.Compare(b.App.ID))
	})
	var kept, victims []*Container
	for _, am := range ams {
		if gs.fitsBeside(oldest, append(kept, am)) {
			kept = append(kept, am)
		} else {
			victims = append(victims, am)
		}
	}
	for _, am := range victims {
		containers.Evict(am, Eviction{For: oldest.app, Size: oldest.amount, Cause: "is a gang that cannot start beside this waiting one"})
	}
}

// mayStartAM reports whether both the policy's limit on AMs and the waiting gangs allow an AM's ask.
func (gs *gangScheduler) mayStartAM(k *Ask) bool {
	return gs.policy.MayStartAM(k.App) && gs.admitsAM(k)
}
