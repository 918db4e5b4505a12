package sched

import (
	"fmt"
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
		w.Start = latest(g.estimate, e.now)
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
	return latest(h.start, e.now)
}

func (e *explainer) addHold(w *Wait, h *hold) {
	w.Saving = true
	w.Start = e.expectedStart(h)
	w.Promised = h.promised && !h.preemptable && e.gangs.holds.isFirm(h)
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

func formatStart(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func (a Advice) gangCause(used, asked, limit string) string {
	gang := fmt.Sprintf("gang of %d containers, %s in all,", a.MaxCount, asked)
	if a.Rack == yarn.RackRequired {
		gang = fmt.Sprintf("gang of %d containers, %s in all on one rack,", a.MaxCount, asked)
	}
	switch {
	case a.Reason == GangTooLarge && a.Setting != "":
		return fmt.Sprintf("The %s can never fit: %s may hold at most %s. The largest gang that would fit has %d.",
			gang, a.scope(), limit, a.Count)
	case a.Reason == GangTooLarge:
		return fmt.Sprintf("The %s does not fit on the nodes that it may use, even when they are idle. "+
			"The largest gang that would fit has %d.", gang, a.Count)
	}
	text := fmt.Sprintf("The %s starts only when all of them fit.", gang)
	if !a.Limit.IsZero() {
		text += fmt.Sprintf(" Its limit has too little left: %s holds %s of at most %s.", a.scope(), used, limit)
	}
	switch {
	case a.Ahead != (yarn.AppID{}) && !a.Start.IsZero():
		return fmt.Sprintf("%s %s This one is expected to start by about %s.", text, a.savedFor(), formatStart(a.Start))
	case a.Ahead != (yarn.AppID{}):
		return text + " " + a.savedFor() + " This one has no expected start yet."
	case a.Saving:
		return text
	case a.PassedOver:
		return text + " It has no expected start, since it needs the room of long-running containers. " +
			"Nothing is saved up for it until they end, so that other work can run."
	case a.Crowded:
		return text + " It has no expected start, since the ApplicationMasters of other waiting gangs hold part of what it needs."
	}
	return text + " It has no expected start, since other requests come first, or nodes that it needs send no heartbeats."
}

// savedFor says whose the hold is.
func (a Advice) savedFor() string {
	if a.AheadStart.IsZero() {
		return fmt.Sprintf("Resources are being saved up for %v, which comes first and has no expected start.", a.aheadName)
	}
	return fmt.Sprintf("Resources are being saved up for %v, which comes first and is expected to start by %s.",
		a.aheadName, formatStart(a.AheadStart))
}

// startSentence is for a request that has a hold.
func (a Advice) startSentence() string {
	switch {
	case !a.Saving || a.Ahead != (yarn.AppID{}):
		return ""
	case a.Start.IsZero():
		return " Resources are being saved up for it. It has no expected start, since it waits for containers that have no time limit."
	}
	return fmt.Sprintf(" Resources are being saved up for it, and it is expected to start by %s.", formatStart(a.Start))
}
