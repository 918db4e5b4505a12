package sched

import (
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A gang may need the room of a container that never ends, such as a streaming job's. Its hold would then keep resources
// idle for ever. So a hold that gains nothing, while it keeps others waiting, is given up.
//
// The containers that outlasted it are stuck. A gang that does not fit beside them is passed over: it gets no hold and holds
// back no AM, though it starts if it fits. Once enough of them have ended, it may have a hold again, for four times as long.
// So a container that never ends costs one hold, however many gangs need its room, and one that is merely long is outlasted.

const (
	firstHoldTime = 15 * time.Minute // how long a hold may gain nothing, if its gang has never been passed over
	maxSetbacks   = 3                // after which that time grows no further, at 16 hours

	// guaranteeTime is how long a gang that is beyond its leaf's guarantee may keep another leaf from its own, whatever it gains.
	guaranteeTime = time.Hour

	nearTime    = time.Hour          // a hold whose start is this near is never given up
	distantTime = 7 * 24 * time.Hour // one whose start is further off is given up even if it keeps little idle
)

// A tenure is what decides whether a hold is given up.
type tenure struct {
	// A gain is to lack less than ever before, so containers that come and go are none.
	leastLacking int64
	hadNodes     bool // leastLacking includes them
	gainedAt     time.Time
	freedAtGain  uint64    // the nodeTracker.timesFreed
	nearSince    time.Time // when its start was first near

	// The applications are searched for one that is kept waiting only after a change, and at most once a second.
	searched   searchState
	nextSearch time.Time
	searchOwed bool
}

type searchState struct {
	changes                uint64 // of the accountTree
	fruitless, overreaches bool
}

// noteGain follows each plan.
func (gs *gangScheduler) noteGain(h *hold, lacking int64) {
	t := gs.holds
	if h.nearSince.IsZero() && !t.isFar(h.start) {
		h.nearSince = t.now
	}
	mayGiveUp := t.mayGiveUp(h)
	if mayGiveUp && lacking >= h.leastLacking && (h.placement == nil || h.hadNodes) {
		return
	}
	h.gainedAt = t.now
	h.freedAtGain = gs.nodes.timesFreed
	if mayGiveUp {
		h.leastLacking = lacking
		h.hadNodes = h.hadNodes || h.placement != nil
	}
}

// A stuckTable is the containers that have outlasted a hold, and still run.
type stuckTable struct {
	since    map[*Container]int // the number of the first hold that each outlasted
	givenUp  int                // counts those holds
	setbacks int                // of the gang whose hold was the last
	version  uint64             // counts the containers that have left
	nextNear time.Time          // when the end of one may have come near; zero if none has an end
}

// A standing is how the stuck containers bear on a gang.
type standing struct {
	passedOver bool
	setbacks   int    // the times that it has been passed over
	judgedBy   int    // the stuckTable.givenUp whose containers count against it
	judgedAt   uint64 // the stuckTable.version
}

func (t *stuckTable) remove(c *Container) {
	c.stuck = false
	delete(t.since, c)
	t.version++
}

// isFar reports whether a start or an end is too far off to be waited for in any case. So is the zero time, which is none.
func (t *holdTable) isFar(at time.Time) bool { return at.IsZero() || at.Sub(t.now) > nearTime }

// isFirm reports whether a hold's start is near, and has not kept moving, as it does with a lifetime that is renewed.
func (t *holdTable) isFirm(h *hold) bool {
	return !t.isFar(h.start) && (h.nearSince.IsZero() || h.start.Sub(h.nearSince) <= nearTime)
}

// isPromised reports whether users are told that they can rely on a hold's start.
func (t *holdTable) isPromised(h *hold) bool { return h.enforced && !h.preemptable && t.isFirm(h) }

// mayGiveUp leaves out a hold that is pure EASY backfill: its start rests on time limits, and every application has one.
func (t *holdTable) mayGiveUp(h *hold) bool {
	return (t.unlimitedApps > 0 || !h.enforced) && !t.isFirm(h)
}

func (h *hold) fruitlessAt() time.Time { return h.gainedAt.Add(firstHoldTime << (2 * h.gang.setbacks)) }

// giveUpWake is when time alone may next make giveUpHolds act, or the zero time.
func (gs *gangScheduler) giveUpWake() (wake time.Time) {
	if len(gs.waiting) > 0 {
		wake = gs.stuck.nextNear
	}
	for _, h := range gs.holds.list {
		if !gs.holds.mayGiveUp(h) {
			continue
		}
		if h.searchOwed && h.nextSearch.After(gs.holds.now) {
			wake = yarn.Earliest(wake, h.nextSearch)
		}
		for _, at := range [...]time.Time{h.fruitlessAt(), h.since.Add(guaranteeTime)} {
			if at.After(gs.holds.now) {
				wake = yarn.Earliest(wake, at)
			}
		}
	}
	return wake
}

// giveUpHolds ends the holds that have kept others waiting for too long.
func (gs *gangScheduler) giveUpHolds(containers ContainerRegistry) {
	if at := gs.stuck.nextNear; !at.IsZero() && !gs.holds.now.Before(at) {
		gs.forgetNearEnds()
	}
	for _, h := range gs.holds.list {
		if !gs.holds.mayGiveUp(h) || !gs.costsTooMuch(h) {
			continue
		}
		if h.gang.largeAsk {
			h.gang.parts[0].ask.holdGivenUp = true
		} else {
			gs.markStuck(h, containers)
		}
		gs.holds.end(h)
		gs.blockedAMs.unblockAll()
	}
}

// costsTooMuch reports whether a hold has lasted too long for some application that waits.
func (gs *gangScheduler) costsTooMuch(h *hold) bool {
	g := h.gang
	now := gs.holds.now
	fruitless := !now.Before(h.fruitlessAt())
	old := now.Sub(h.since) >= guaranteeTime && gs.holds.preemptor != nil
	if !fruitless && !old {
		return false
	}
	idle := gs.idleShare(h)
	if h.start.IsZero() || h.start.Sub(now) > distantTime {
		// On a cluster where nothing comes free, the hold is in nobody's way.
		fruitless = fruitless && (idle > 0 || gs.nodes.timesFreed != h.freedAtGain)
	} else {
		fruitless = fruitless && idle >= 0.25
	}
	overreaches := old && idle > 0 && !gs.holds.preemptor.IsGuaranteed(g.account(), g.amount)
	state := searchState{gs.tree.changes, fruitless, overreaches}
	h.searchOwed = (fruitless || overreaches) && state != h.searched
	if !h.searchOwed || now.Before(h.nextSearch) {
		return false
	}
	h.searchOwed = false
	h.searched = state
	h.nextSearch = now.Add(time.Second)
	return gs.keepsAnyWaiting(h, fruitless, overreaches)
}

// keepsAnyWaiting looks for an application for whose sake a hold is given up, for either reason. One with a time limit
// has to wait for a far start, as in EASY backfill.
func (gs *gangScheduler) keepsAnyWaiting(h *hold, fruitless, overreaches bool) bool {
	g := h.gang
	farStart := !h.start.IsZero() && gs.holds.isFar(h.start)
	for _, p := range g.partitions {
		if p.root.PendingContainers == g.app.In(p).PendingContainers {
			continue
		}
		for app := range p.root.apps() {
			a := app.In(p)
			if len(a.demand.open) == 0 || app == g.app || !gs.isKeptWaiting(a.demand.open[0], h) {
				continue
			}
			if fruitless && (!farStart || app.timeLimit == 0) {
				return true
			}
			if overreaches && app.Queue != g.app.Queue && gs.holds.preemptor.IsGuaranteed(a, a.demand.open[0].Size) {
				return true
			}
		}
	}
	return false
}

// isKeptWaiting leaves out the asks that would wait with or without a hold.
func (gs *gangScheduler) isKeptWaiting(k *Ask, h *hold) bool {
	if g := k.App.gang; k.inGang() && (!g.isReady() || !g.fitsAlone() || g.passedOver) {
		return false
	}
	return k.App.active && !gs.holds.letsIn(h, k) && !userOverLimit(gs.policy, k)
}

// idleShare is the most that a hold keeps idle of a partition or a limit, as a fraction of its memory.
func (gs *gangScheduler) idleShare(h *hold) (share float64) {
	for _, p := range h.partitions {
		share = max(share, float64(p.withheld[yarn.Memory])/float64(max(p.size[yarn.Memory], 1)))
	}
	for _, l := range h.limits {
		idle := gs.available(&l.limit)[yarn.Memory] - max(gs.holds.spare(l)[yarn.Memory], 0)
		share = max(share, float64(idle)/float64(max(l.max[yarn.Memory], 1)))
	}
	return share
}

// markStuck enters what runs in the partitions of a hold that is given up, or under its limits if it has only those.
func (gs *gangScheduler) markStuck(h *hold, containers ContainerRegistry) {
	t := &gs.stuck
	t.givenUp++
	t.setbacks = h.gang.setbacks
	if t.since == nil {
		t.since = map[*Container]int{}
	}
	for _, n := range gs.nodes.all {
		for _, c := range containers.On(n) {
			isUnder := func(l *heldLimit) bool { return c.account.isUnder(l.account) }
			if !c.stuck && (slices.Contains(h.partitions, n.partition) || slices.ContainsFunc(h.limits, isUnder)) {
				c.stuck = true
				t.since[c] = t.givenUp
			}
		}
	}
	gs.forgetNearEnds()
	gs.holds.reshape()
}

// forgetNearEnds takes out the stuck containers that are due to end soon, so that a gang has its hold again in time.
// An end may be put off again and again, so each container is believed once.
func (gs *gangScheduler) forgetNearEnds() {
	t := &gs.stuck
	now := gs.holds.now
	t.nextNear = time.Time{}
	for c := range t.since {
		if c.lease == nil || c.seemedToEnd {
			continue
		}
		c.lease.update(now, true)
		if due := c.lease.due; !gs.holds.isFar(due) {
			c.seemedToEnd = true
			t.remove(c)
		} else if !due.IsZero() {
			t.nextNear = yarn.Earliest(t.nextNear, yarn.Latest(due.Add(-nearTime), now.Add(time.Minute)))
		}
	}
	gs.holds.changes++
	gs.triggers.changed = true
}

// judge decides whether a gang is passed over. One that is answers only to the containers that were stuck at the time, and
// none answers to a hold that was shorter than its own would be. So the holds of later gangs cannot starve it.
func (gs *gangScheduler) judge(g *gang) {
	t := &gs.stuck
	g.judgedAt = t.version
	if g.largeAsk || !g.fitsAlone() {
		return
	}
	g.passedOver = g.passedOver && !gs.fitsBesideStuck(g)
	if g.passedOver || g.judgedBy == t.givenUp {
		return
	}
	g.judgedBy = t.givenUp
	g.passedOver = g.hold == nil && g.setbacks <= t.setbacks && !gs.fitsBesideStuck(g)
	if g.passedOver {
		g.setbacks = min(g.setbacks+1, maxSetbacks)
	}
}

// fitsBesideStuck leaves the AMs of other waiting gangs to gangScheduler.breakDeadlock.
func (gs *gangScheduler) fitsBesideStuck(g *gang) bool {
	var containers []*Container
	if g.app.am != nil {
		containers = append(containers, g.app.am)
	}
	gs.budget.visits += len(gs.stuck.since)
	for c, since := range gs.stuck.since {
		if since <= g.judgedBy && (!c.AM || !gs.holds.waitsBeside(g, c.App)) {
			containers = append(containers, c)
		}
	}
	return gs.fitsBeside(g, containers)
}
