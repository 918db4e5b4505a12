package sched

import (
	"math"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A hold saves up resources for a gang that is next in turn and does not fit yet. It is the reservation of EASY backfill.
// It books what the gang will need on some nodes, and under each limit of its queues and its user. Nothing is granted or
// charged for it.
//
// Other work may have whatever the booking leaves over. It may also have booked resources if it is short: due to end by
// the hold's horizon. Node.Free leaves out what only short work may have, so the two modes need know nothing of holds on nodes.
//
// The nodes of a partition have one hold at most, and so has each limit. A hold takes all the limits that bind its gang or
// none, and takes the nodes only together with them. So no two holds wait for each other.
type hold struct {
	gang        *gang
	home        *Partition // where the gang took its turn
	since       time.Time
	ended       bool
	outOfTurn   bool // its gang was overdue
	preemptable bool // its gang could be preempted once it ran

	plan
	plannedAt  uint64    // the holdTable.version
	seenTime   time.Time // of the last turn, so that each timeout counts once
	nodes      []*Node
	partitions []*Partition // those whose nodes it has
	limits     []*heldLimit
	short      map[*lease]bool // the leases that end by the horizon
	enforced   bool            // start rests on no estimate

	exempt []*App // these may take booked resources whatever their time limits, since the gang waits for them to finish
	guests []*App // their AMs were backfilled with no deadline

	firstShortGrant map[*App]int64 // a Container.Granted; see noteShortGrant

	// See gangScheduler.relieveStall.
	lacking    int64
	progressAt time.Time
	patience   time.Duration

	tenure
}

// A pin is what a hold has booked on one node.
type pin struct {
	hold     *hold
	need     yarn.Resource
	short    yarn.Resource // what the node's short containers use
	withheld yarn.Resource // what is idle there and not free, as counted in Partition.withheld
}

// A heldLimit is what a hold has booked under the limit of a queue or a user.
type heldLimit struct {
	limit
	hold  *hold
	short yarn.Resource // what the account's short containers use
}

// A holdTable keeps the holds, and the leases by which they are planned, in step with the nodes and the accounts.
type holdTable struct {
	calc         *calculator
	triggers     *triggers
	nodes        *nodeTracker
	tree         *accountTree
	reservations *reservationManager
	preemptor    Preemptor // nil if the policy is none

	now        time.Time // of the turn
	list       []*hold   // oldest first
	heldLimits int       // in all of them
	sparePins  []*pin

	unlimitedApps    int // those with no time limit for their tasks
	timedApps        []*App
	leases           []*lease
	leasedTaskMemory int64

	changes uint64 // see version
	plans   uint64 // see attemptVersion
	shape   uint64 // counts the changes in the nodes, the limits, and the AMs of waiting gangs
}

// version changes whenever a plan may come out otherwise. It is never 0.
func (t *holdTable) version() uint64 { return 1 + t.changes + t.shape + t.nodes.timesFreed }

// attemptVersion also changes with each plan, since that decides what the other gangs may have.
func (t *holdTable) attemptVersion() uint64 { return t.version() + t.plans }

func (t *holdTable) reshape() { t.shape++ }

// begin enters a hold that has booked nothing yet.
func (t *holdTable) begin(g *gang) *hold {
	h := &hold{gang: g, home: g.partitions[0], since: t.now, seenTime: t.now, progressAt: t.now, patience: stallTime, short: map[*lease]bool{}}
	h.firstShortGrant = map[*App]int64{}
	h.leastLacking = math.MaxInt64
	t.list = append(t.list, h)
	g.hold = h
	if g.largeAsk {
		g.parts[0].ask.hold = h
	}
	return h
}

// end gives up a hold, which may be nil.
func (t *holdTable) end(h *hold) {
	if h == nil {
		return
	}
	if h.outOfTurn {
		h.home.nextOverdue = t.now.Add(max(overdueTime, overdueSpacing*t.now.Sub(h.since)))
	}
	t.book(h, plan{})
	t.list = slices.DeleteFunc(slices.Clone(t.list), func(o *hold) bool { return o == h })
	if g := h.gang; g.largeAsk {
		g.parts[0].ask.hold = nil
	}
	h.gang.hold = nil
	h.gang.assessedAt = 0 // which AMs wait beside it depends on its hold
	*h = hold{ended: true}
	t.changes++
	t.triggers.changed = true
}

func (t *holdTable) endAllOf(app *App) {
	for _, h := range t.list {
		if h.gang.app == app {
			t.end(h)
		}
	}
}

func (t *holdTable) replanAllOf(app *App) {
	for _, h := range t.list {
		if h.gang.app == app {
			h.gang.forget()
		}
	}
}

// book replaces what a hold has booked with what a plan says. It ends any reservation on those nodes.
func (t *holdTable) book(h *hold, p plan) {
	h.plan = p
	h.setExempt(p.awaited)
	t.tree.changes++
	t.bookLimits(h)
	for _, partition := range h.partitions {
		partition.hold = nil
	}
	h.partitions = nil
	if p.placement != nil {
		h.partitions = h.gang.partitions
	}
	for _, partition := range h.partitions {
		partition.hold = h
	}

	before := slices.DeleteFunc(h.nodes, func(n *Node) bool { return n.pin == nil || n.pin.hold != h })
	for _, n := range before {
		n.pin.need = yarn.Resource{}
		n.pin.short = yarn.Resource{}
	}
	h.nodes = before
	for _, placed := range []placement{p.placement, p.extra} {
		for _, a := range placed {
			if a.node.pin == nil {
				t.reservations.unreserve(a.node)
				a.node.pin = t.newPin(h)
				h.nodes = append(h.nodes, a.node)
			}
			a.node.pin.need = a.node.pin.need.Add(a.amount())
		}
	}
	t.countShort(h)
	h.nodes = slices.DeleteFunc(h.nodes, func(n *Node) bool {
		if n.pin.need.IsZero() {
			t.unpin(n)
		} else if n.links[inHeld].bucket != nil || t.calc.fitsMinimum(n.idle()) { // a full node is in no index, before or after
			t.nodes.reindex(n)
		}
		return n.pin == nil
	})
}

func (t *holdTable) bookLimits(h *hold) {
	for _, l := range h.limits {
		l.account.held = nil
	}
	t.heldLimits -= len(h.limits)
	h.limits = nil
	for _, l := range h.binding {
		l.account.held = &heldLimit{limit: l, hold: h}
		h.limits = append(h.limits, l.account.held)
	}
	t.heldLimits += len(h.limits)
}

// countShort adds up what the containers that end by the horizon use of what the hold has booked.
func (t *holdTable) countShort(h *hold) {
	clear(h.short)
	h.enforced = !h.start.IsZero()
	if h.horizon.IsZero() {
		return
	}
	for _, l := range t.leases {
		if !l.endsBy(h.horizon) || l.am && t.waitsBeside(h.gang, l.app) {
			continue
		}
		h.short[l] = true
		for _, c := range l.containers {
			counted := h.addShort(c, c.Size)
			h.enforced = h.enforced && (!counted || !l.estimated)
		}
	}
}

// addShort counts a change in a short container, and reports whether it uses anything that the hold has booked.
func (h *hold) addShort(c *Container, amount yarn.Resource) (counted bool) {
	if pin := c.Node.pin; pin != nil && pin.hold == h {
		pin.short = pin.short.Add(amount)
		counted = true
	}
	for _, l := range h.limits {
		if c.account.isUnder(l.account) {
			l.short = l.short.Add(amount)
			counted = true
		}
	}
	return counted
}

func (t *holdTable) newPin(h *hold) *pin {
	last := len(t.sparePins) - 1
	if last < 0 {
		return &pin{hold: h}
	}
	p := t.sparePins[last]
	t.sparePins = t.sparePins[:last]
	p.hold = h
	return p
}

// unpin takes a node out of its hold, if it is in one.
func (t *holdTable) unpin(n *Node) {
	if n.pin == nil {
		return
	}
	n.partition.withheld = n.partition.withheld.Sub(n.pin.withheld)
	n.partition.held.update(n, inHeld, false, yarn.Resource{})
	*n.pin = pin{}
	t.sparePins = append(t.sparePins, n.pin)
	n.pin = nil
	if t.calc.fitsMinimum(n.idle()) {
		t.nodes.reindex(n)
	}
}

// reindexPinned keeps the index in which short work finds the pinned nodes.
func (t *nodeTracker) reindexPinned(n *Node) {
	idle := n.idle()
	usable := t.calc.fitsMinimum(idle)
	var withheld yarn.Resource
	if usable {
		withheld = idle.Sub(n.Free().Max(yarn.Resource{})).Max(yarn.Resource{})
	}
	p := n.partition
	p.withheld = p.withheld.Add(withheld).Sub(n.pin.withheld)
	n.pin.withheld = withheld
	p.held.update(n, inHeld, usable, t.calc.counted(idle))
}

// spare is what work that is not short may still take under a held limit.
func (t *holdTable) spare(l *heldLimit) yarn.Resource {
	return l.max.Sub(l.need).Sub(t.calc.allocated(&l.account.ResourceUsage)).Add(l.short)
}

// keepsOut returns a hold that has booked what one more container of the ask would need under a limit, or nil.
func (t *holdTable) keepsOut(k *Ask) *hold {
	if t.heldLimits == 0 {
		return nil
	}
	for a := k.user(); a != nil; a = a.Parent {
		if a.held != nil && !t.calc.fits(k.Size, t.spare(a.held)) {
			return a.held.hold
		}
	}
	return nil
}

// inTheWay lists the holds that have booked what one more container of the ask would need on a node.
func (t *holdTable) inTheWay(k *Ask, n *Node) (holds []*hold) {
	if n.pin != nil && !t.calc.fits(k.Size, n.Free()) {
		holds = append(holds, n.pin.hold)
	}
	for a := k.user(); a != nil && a.Partition == n.partition; a = a.Parent {
		if a.held != nil && !t.calc.fits(k.Size, t.spare(a.held)) {
			holds = append(holds, a.held.hold)
		}
	}
	return holds
}

// admits reports whether a container of the application may take what a hold has booked.
func (t *holdTable) admits(h *hold, app *App, am bool) bool {
	switch {
	case len(h.exempt) > 0 && app.exemptFrom[h]: // also its next AM, without which the containers that it has kept would never end
		return true
	case h.contested && app.deadline.Equal(h.horizon):
		return false
	case app.endsBy(t.now, h.horizon, am):
		return true
	}
	return am && app.timeLimit > 0 && !t.now.Add(app.timeLimit+amExitTime).After(h.start)
}

// yieldsTo reports whether an application may take an amount of what a hold has booked, because preemption would take it
// from the gang anyway.
func (t *holdTable) yieldsTo(h *hold, app *Account, amount yarn.Resource) bool {
	return h.preemptable && app.App != h.gang.app && t.preemptor.MayTakeFrom(app, amount, h.gang.account())
}

// letsIn reports whether one container of an ask may take what a hold has booked, for either reason.
func (t *holdTable) letsIn(h *hold, k *Ask) bool {
	return t.admits(h, k.App, k.AM) || t.yieldsTo(h, k.account, k.Size)
}

// updatePreemptable must follow each change in the applications or the queues.
func (t *holdTable) updatePreemptable(h *hold) {
	was := h.preemptable
	h.preemptable = false
	if t.preemptor != nil {
		settings := t.preemptor.Preemption()
		h.preemptable = settings.Interval > 0 && !settings.ObserveOnly && t.preemptor.MayLose(h.gang.account(), h.gang.amount)
	}
	if h.preemptable != was {
		t.plans++
	}
}

// setExempt replaces the applications that are exempt from a hold.
func (h *hold) setExempt(apps []*App) {
	for _, app := range h.exempt {
		delete(app.exemptFrom, h)
	}
	h.exempt = apps
	for _, app := range apps {
		if app.exemptFrom == nil {
			app.exemptFrom = map[*hold]bool{}
		}
		app.exemptFrom[h] = true
	}
}
