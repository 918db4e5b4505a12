package sched

import (
	"time"

	"heddle/internal/yarn"
)

// gangWait explains an ask that waits as part of a gang. It reads only what the last turn has worked out.
func (e *explainer) gangWait() Wait {
	gs := e.gangs
	app := e.ask.App
	g := app.gang
	if g.parts == nil {
		return Wait{Reason: GangIncomplete, Count: int(app.Total().PendingContainers), MaxCount: int(app.gangMissing)}
	}
	w := Wait{Reason: GangWaiting, Asked: g.amount, MaxCount: int(g.members), Rack: g.rackRule()}
	if g.assessedAt == 0 {
		return w
	}
	k := g.parts[0].ask
	switch {
	case !g.fitsAlone():
		w.Reason = GangTooLarge
		w.Count = int(g.largest)
		w.Hopeless = !g.tagBound
		if g.stopper != nil && g.stopper.binding {
			e.nameLimit(&w, g.stopper)
		}
		return w
	case len(k.claims) > 0:
		return Wait{Reason: Preempting, Count: int(g.members), For: max(k.claims[0].due.Sub(e.now), 0)}
	case g.hold == nil && userOverLimit(e.policy, k):
		return e.policy.WhyOverUserLimit(k.user())
	}
	w.Queue = gs.root
	w.Crowded = g.crowded
	w.PassedOver = g.passedOver
	ahead := g.partitions[0].hold
	if l := gs.shortLimit(g); l != nil {
		e.nameLimit(&w, l)
		if l.account.held != nil {
			ahead = l.account.held.hold
		}
	}
	switch {
	case g.hold != nil:
		e.addHold(&w, g.hold)
		if g.hold.placement == nil && w.Limit.IsZero() && ahead != nil {
			e.addAhead(&w, ahead)
		}
	case ahead != nil && !g.passedOver:
		e.addAhead(&w, ahead)
	}
	if w.Start.IsZero() && w.Ahead != (yarn.AppID{}) && !g.estimate.IsZero() {
		w.Start = yarn.Latest(g.estimate, e.now)
	}
	return w
}

// isAMHeldBack reports whether the last decision to hold back the application's AM still explains its wait. No pass renews that
// decision while the AM fits nowhere, as when the earlier gang has since asked for its members, or has started.
func (e *explainer) isAMHeldBack() bool {
	g := e.ask.App.gang
	if g == nil || g.amHeldFor == nil || g.amHeldFor.gang == nil {
		return false
	}
	earlier := g.amHeldFor.gang
	if !g.amHeldOnAGuess || earlier.parts == nil {
		return true
	}
	together := earlier.amount.Add(e.ask.Size)
	if am := earlier.app.am; am != nil {
		together = together.Add(am.Size)
	}
	return !e.calc.fits(together, e.partition.size)
}

func (e *explainer) nameLimit(w *Wait, l *limit) {
	a := l.account
	w.Queue = a.Queue
	w.Used = e.calc.allocated(&a.ResourceUsage)
	w.Limit = l.max
	if a.isUser() {
		w.User = a.User.Name
		_, w.Setting = e.policy.MaxUserLimit(a)
	} else {
		w.Setting = e.policy.MaxCapacitySetting(a)
	}
}

// expectedStart is the hold's start, which is never in the past.
func (e *explainer) expectedStart(h *hold) time.Time {
	if h.start.IsZero() {
		return time.Time{}
	}
	return yarn.Latest(h.start, e.now)
}

func (e *explainer) addHold(w *Wait, h *hold) {
	w.Saving = true
	w.Start = e.expectedStart(h)
	w.Promised = e.gangs.holds.isPromised(h)
}

func (e *explainer) addAhead(w *Wait, h *hold) {
	w.Ahead = h.gang.app.ID
	w.AheadStart = e.expectedStart(h)
}

// savedForOther explains an ask that would fit but for another's hold. Its reason is NotWaiting for any other ask.
func (e *explainer) savedForOther() (w Wait) {
	k := e.ask
	if len(e.gangs.holds.list) == 0 || k.hold != nil || k.grows != nil {
		return w
	}
	h := e.gangs.holds.keepsOut(k)
	if p := e.partition; h == nil && p.hold != nil && !e.nodes.hasFree(p, k.Size) {
		search := nodeSearch{nodes: e.nodes, minFree: k.Size}
		if search.inIndex(&p.held, inHeld) != nil {
			h = p.hold
		}
	}
	if h != nil {
		w = Wait{Reason: SavedForOther, Queue: e.gangs.root}
		e.addAhead(&w, h)
	}
	return w
}
