package sched

import (
	"slices"
	"time"

	"heddle/internal/yarn"
)

// maxExamples bounds the locations, tags or holders that an explanation names.
const maxExamples = 5

// Explain says what keeps an application's first open ask from being granted. It looks at that application alone, so
// it is cheap enough to call for all of them every second. Hadoop records its allocations instead: ActivitiesManager.
func (s *Scheduler) Explain(app *App, now time.Time) Wait {
	if !s.reading {
		app.cachedWait = nil
	}
	k := app.firstOpenAsk()
	if k == nil {
		return Wait{}
	}
	return s.explainAsk(k, now)
}

// firstOpenAsk is nil if the application asks for nothing.
func (app *App) firstOpenAsk() (k *Ask) {
	for _, a := range app.accounts {
		if open := a.demand.open; len(open) > 0 && (k == nil || open[0].key.compare(k.key) < 0) {
			k = open[0]
		}
	}
	return k
}

func (s *Scheduler) explainAsk(k *Ask, now time.Time) Wait {
	s.ensureLimits()
	w := Wait{Reason: Recovering, Setting: "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"}
	if !s.paused {
		e := explainer{
			settings: &s.settings, policy: s.policy, calc: &s.calc, nodes: &s.nodes, partitions: s.partitions, reading: s.reading,
			gangs: &s.gangs, ask: k, partition: k.account.Partition, now: now,
		}
		w = e.explain()
		if k.hold != nil {
			e.addHold(&w, k.hold)
		}
	}
	if s.hasManyQueues() && !s.reading && (w.Reason == ClusterFull || w.Reason == GangWaiting) {
		s.noteBorrowers(k.account.Partition, now)
	}
	if w.Asked.IsZero() {
		w.Asked = k.Size
	}
	w.Label = k.account.Partition.Label
	return w
}

// An explainer finds why one ask waits. It changes nothing that a grant depends on.
type explainer struct {
	settings   *Settings
	policy     Policy
	calc       *calculator
	nodes      *nodeTracker
	gangs      *gangScheduler
	partitions []*Partition
	reading    bool // see Scheduler.Reading

	ask       *Ask
	partition *Partition // the ask's
	now       time.Time
}

// explain looks first for what no wait can mend, then at the limits, and last at the nodes.
func (e *explainer) explain() Wait {
	k := e.ask
	app := k.App
	p := e.partition
	nonExclusive := e.usableNonExclusive()
	switch {
	case e.nodes.count == e.nodes.staleCount:
		return Wait{Reason: NoNodes}
	case nonExclusive == nil && p.nodes == p.staleNodes:
		return Wait{Reason: EmptyPartition, Stale: p.staleNodes, Hopeless: p.nodes == 0}
	case nonExclusive == nil && !e.nodes.fitsEmptyNode(p, k.Size):
		return Wait{Reason: NoLargeNode, Limit: p.largestNode(), Hopeless: true, Setting: e.nodeSizeKey(p.largestNode())}
	case nonExclusive == nil && e.amInTheWay():
		left := app.am.Node.Size.Sub(app.am.Size)
		return Wait{Reason: NoLargeNode, Used: app.am.Size, Limit: left, Hopeless: true, Setting: e.nodeSizeKey(left)}
	case !app.active, k.AM && !e.policy.MayStartAM(app):
		return e.policy.WhyInactive(app)
	case k.AM && e.isAMHeldBack():
		return Wait{Reason: GangAMHeld, Ahead: app.gang.amHeldFor.ID}
	case k.inGang():
		return e.gangWait()
	case len(k.claims) > 0:
		return Wait{Reason: Preempting, Count: len(k.claims), For: max(k.claims[0].due.Sub(e.now), 0)}
	case nonExclusive != nil && !e.nodes.fitsEmptyNode(p, k.Size):
		w := e.fullWait(nonExclusive)
		w.NonExclusiveLabel = nonExclusive.Label
		return w
	}
	if k.Reservations < int(k.Count) {
		if userOverLimit(e.policy, k) {
			return e.policy.WhyOverUserLimit(k.user())
		}
		if q := e.limitingQueue(); q != nil {
			return Wait{
				Reason: QueueMaxCapacity, Queue: q.Queue, Used: q.Used, Limit: q.MaxCapacity.Min(p.size),
				Hopeless: !e.calc.fits(k.Size.Add(k.account.AMUsed), q.MaxCapacity) && nonExclusive == nil,
				Setting:  e.policy.MaxCapacitySetting(q),
			}
		}
	}
	if w := e.savedForOther(); w.Reason != NotWaiting {
		return w
	}
	if e.isLongSearch() {
		return e.explainLongSearch()
	}
	return e.explainPlacement()
}

// usableNonExclusive returns a non-exclusive partition, other than its own, with a node that the ask could use, or nil.
func (e *explainer) usableNonExclusive() *Partition {
	for _, p := range e.partitions[1:] {
		if p != e.partition && e.ask.mayRunIn(p, e.settings) && e.nodes.fitsEmptyNode(p, e.ask.Size) {
			return p
		}
	}
	return nil
}

// limitingQueue returns the queue whose own maximum capacity stops the ask, or nil. It passes over a queue whose
// maximum is merely that of its parent, or the whole partition.
func (e *explainer) limitingQueue() *Account {
	for q := e.ask.leaf(); q != nil; q = q.Parent {
		inherited := q.Partition.size
		if q.Parent != nil {
			inherited = inherited.Min(q.Parent.MaxCapacity)
		}
		if !e.calc.fits(e.ask.Size, q.Available()) && !e.calc.fits(inherited, q.MaxCapacity) {
			return q
		}
	}
	return nil
}

// amInTheWay reports whether only one node is large enough for the ask, and its own AM leaves too little of it.
func (e *explainer) amInTheWay() bool {
	k := e.ask
	am := k.App.am
	if am == nil || am.account != k.account || k.grows != nil {
		return false
	}
	if !e.calc.fits(k.Size, am.Node.Size) || e.calc.fits(k.Size, am.Node.Size.Sub(am.Size)) {
		return false
	}
	largeEnough := 0
	for size, nodes := range e.partition.nodesBySize {
		if e.calc.fits(k.Size, size) {
			largeEnough += nodes
		}
	}
	return largeEnough == 1
}

// nodeSizeKey names the NodeManager's setting for a dimension in which the ask is larger than offered.
func (e *explainer) nodeSizeKey(offered yarn.Resource) string {
	for i, amount := range e.calc.counted(e.ask.Size) {
		if amount > offered[i] && i != yarn.Memory {
			if i == yarn.VCores {
				return "yarn.nodemanager.resource.cpu-vcores"
			}
			return "yarn.nodemanager.resource-type." + e.settings.Types.Name(i)
		}
	}
	return "yarn.nodemanager.resource.memory-mb"
}

// isLongSearch reports whether the ask may refuse many nodes that have enough free, or has long lists of its own.
func (e *explainer) isLongSearch() bool {
	k := e.ask
	locations := len(k.App.blacklist) + len(k.hosts) + len(k.racks)
	return (locations > 0 || k.Constrained()) && e.nodes.count+locations > YieldsPerHold
}

// A cachedWait is the result of a long search in a turn, kept for the readers that follow.
type cachedWait struct {
	ask  *Ask
	wait Wait
}

// explainLongSearch is explainPlacement, except that a reader does not search. It is given the result of the last
// search for the same ask, or else a rough answer.
func (e *explainer) explainLongSearch() Wait {
	app := e.ask.App
	if !e.reading {
		app.cachedWait = &cachedWait{e.ask, e.explainPlacement()}
	}
	switch {
	case app.cachedWait != nil && app.cachedWait.ask == e.ask:
		return app.cachedWait.wait
	case e.nodes.hasFree(e.partition, e.ask.Size):
		return e.behindOthersWait()
	}
	return e.fullWait(e.partition)
}

// explainPlacement is for an ask that no limit holds back.
func (e *explainer) explainPlacement() Wait {
	k := e.ask
	if k.grows != nil {
		return e.fullWait(e.partition)
	}
	search := e.nodes.searchFor(k)
	if n := search.nearest(); n != nil {
		level, _ := k.LocalityOn(n)
		thresholds := e.policy.LocalityThresholds(k)
		if k.liveLocations > 0 && level != NodeLocal && k.remainingDelay(thresholds, level, e.now) >= 0 {
			return Wait{Reason: LocalityDelay, Locations: k.someLocations(), Setting: thresholds.Setting}
		}
		return e.behindOthersWait()
	}
	if k.NoRelaxLocality {
		return Wait{Reason: StrictLocality, Locations: k.someLocations(), Hopeless: !e.nodes.hasUsableHost(k) && !e.nodes.hasUsableRack(k)}
	}
	hasFree := e.nodes.hasFree(e.partition, k.Size)
	if k.Constrained() {
		if w := e.constraintWait(); w.Hopeless || hasFree && !e.blacklistsAll() {
			return w
		}
	}
	if !hasFree {
		return e.fullWait(e.partition)
	}
	if len(k.App.blacklist) == 0 { // what is free is on a rack whose request has relaxLocality=false
		return Wait{Reason: StrictLocality, Locations: k.someLocations()}
	}
	return Wait{Reason: Blacklisted, Locations: k.App.someBlacklisted(), Hopeless: e.blacklistsAll()}
}

// fullWait says that no node of p has enough free.
func (e *explainer) fullWait(p *Partition) Wait {
	return Wait{
		Reason: ClusterFull, Queue: p.root.Queue, Used: e.calc.allocated(&p.root.ResourceUsage), Limit: p.size,
		Count: e.ask.Reservations, MaxCount: p.nodes,
		Stale: p.staleNodes, ReservedForOthers: int(p.root.Reservations) - e.ask.Reservations,
		Labelled: e.nodes.count > e.partitions[0].nodes,
	}
}

// behindOthersWait is for an ask that fits some node. It names the other application, if headroom is held for one.
func (e *explainer) behindOthersWait() Wait {
	for q := e.ask.leaf(); q != nil; q = q.Parent {
		ahead := q.heldFor
		if ahead != nil && ahead.Count > 0 && ahead.App != e.ask.App && e.calc.queueAtMaxCapacity(ahead) != nil {
			return Wait{Reason: BehindOthers, Queue: q.Queue, Ahead: ahead.App.ID, Limit: ahead.Size}
		}
	}
	return Wait{Reason: BehindOthers, Queue: e.partition.root.Queue}
}

// blacklistsAll reports whether the application has blacklisted every node that the ask could otherwise use.
func (e *explainer) blacklistsAll() bool {
	for _, r := range e.nodes.racks {
		if e.nodes.anyUsable(e.ask, r.nodes) {
			return false
		}
	}
	return true
}

// someBlacklisted gives the first few hosts and racks in order of name, without sorting a list that may be very long.
func (app *App) someBlacklisted() (locations []string) {
	for location := range app.blacklist {
		if at, _ := slices.BinarySearch(locations, location); at < maxExamples {
			locations = slices.Insert(locations[:min(len(locations), maxExamples-1)], at, location)
		}
	}
	return locations
}

// someLocations gives the first few hosts and racks that the ask would take.
func (k *Ask) someLocations() (locations []string) {
	for _, requests := range [][]*locationRequest{k.hosts, k.racks} {
		for _, r := range requests {
			if r.count > 0 && len(locations) < maxExamples && (!r.noRelax || !isRack(r.name)) {
				locations = append(locations, r.name)
			}
		}
	}
	return locations
}
