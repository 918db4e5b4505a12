package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

const examples = 5 // places or holders that an explanation names

// Explain says what keeps an application's first ask from being granted. It looks at that application alone, so it
// is cheap enough to ask of all of them every second.
func (s *Scheduler) Explain(app *App, now time.Time) Wait {
	if !s.reading {
		app.searched = nil
	}
	var k *Ask
	for _, a := range app.accounts {
		if open := a.demand.open; len(open) > 0 && (k == nil || open[0].key.compare(k.key) < 0) {
			k = open[0]
		}
	}
	if k == nil {
		return Wait{}
	}
	s.settle()
	w := s.explain(k, now)
	if w.Asked.IsZero() {
		w.Asked = k.Size
	}
	w.Label = k.account.Partition.Label
	return w
}

func (s *Scheduler) explain(k *Ask, now time.Time) Wait {
	app, p := k.App, k.account.Partition
	lender := s.lenderFor(k)
	switch {
	case s.paused:
		return Wait{Reason: Recovering, Setting: "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"}
	case s.Nodes() == s.quiet:
		return Wait{Reason: NoNodes}
	case lender == nil && p.nodes == p.quiet:
		return Wait{Reason: EmptyPartition, Stale: p.quiet, Hopeless: p.nodes == 0}
	case lender == nil && !s.someNodeHolds(p, k.Size):
		return Wait{Reason: NoLargeNode, Limit: p.largest(), Hopeless: true, Setting: s.nodeSizeKey(k.Size, p.largest())}
	case lender == nil && s.amInTheWay(k):
		left := app.am.Node.Size.Sub(app.am.Size)
		return Wait{Reason: NoLargeNode, Used: app.am.Size, Limit: left, Hopeless: true, Setting: s.nodeSizeKey(k.Size, left)}
	case !app.active, k.AM && !s.policy.MayStartAM(app):
		return s.policy.WhyInactive(app)
	case len(k.claims) > 0:
		return Wait{Reason: Preempting, Count: len(k.claims), For: max(k.claims[0].due.Sub(now), 0)}
	case lender != nil && !s.someNodeHolds(p, k.Size):
		w := s.full(lender, k)
		w.NonExclusiveLabel = lender.Label
		return w
	}
	if k.Reservations < int(k.Count) {
		if over, _ := s.policy.OverLimit(k.account.Parent); over {
			return s.policy.UserWait(k.account.Parent)
		}
		if q := s.ceilingToBlame(k); q != nil {
			return Wait{
				Reason: QueueMaxCapacity, Queue: q.Queue, Used: q.Used, Limit: q.MaxCapacity.Min(p.size),
				Hopeless: !s.Fits(k.Size.Add(k.account.AMUsed), q.MaxCapacity) && lender == nil, Setting: s.policy.MaxCapacitySetting(q),
			}
		}
	}
	if s.isLongSearch(k) {
		return s.explainLongSearch(k, now)
	}
	return s.explainPlace(k, now)
}

// isLongSearch reports whether the ask may refuse many nodes that have room, or has long lists of its own.
func (s *Scheduler) isLongSearch(k *Ask) bool {
	places := len(k.App.blacklist) + len(k.hosts) + len(k.racks)
	return (places > 0 || k.Constrained()) && s.nodes+places > YieldsPerHold
}

// A searchedWait is what a turn has found, for the readers that follow.
type searchedWait struct {
	ask  *Ask
	wait Wait
}

// explainLongSearch is explainPlace, but a reader does not search.
func (s *Scheduler) explainLongSearch(k *Ask, now time.Time) Wait {
	app, p := k.App, k.account.Partition
	if !s.reading {
		app.searched = &searchedWait{k, s.explainPlace(k, now)}
	}
	switch {
	case app.searched != nil && app.searched.ask == k:
		return app.searched.wait
	case s.hasRoom(p, k.Size):
		return s.behind(k)
	}
	return s.full(p, k)
}

// lenderFor returns a shared partition in which the ask could borrow a node, or nil.
func (s *Scheduler) lenderFor(k *Ask) *Partition {
	for _, p := range s.partitions[1:] {
		if p != k.account.Partition && s.mayUse(k, p) && s.someNodeHolds(p, k.Size) {
			return p
		}
	}
	return nil
}

// ceilingToBlame returns the queue whose own ceiling stops the ask. One that merely inherits its parent's ceiling, or
// has the whole cluster as its ceiling, is not to blame.
func (s *Scheduler) ceilingToBlame(k *Ask) *Account {
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		above := q.Partition.size
		if q.Parent != nil {
			above = above.Min(q.Parent.MaxCapacity)
		}
		if !s.Fits(k.Size, q.Available()) && !s.Fits(above, q.MaxCapacity) {
			return q
		}
	}
	return nil
}

// amInTheWay reports whether only one node is large enough for the ask, and its own AM leaves too little of it.
func (s *Scheduler) amInTheWay(k *Ask) bool {
	m := k.App.am
	if m == nil || m.account != k.account || k.grows != nil || !s.Fits(k.Size, m.Node.Size) || s.Fits(k.Size, m.Node.Size.Sub(m.Size)) {
		return false
	}
	large := 0
	for size, nodes := range k.account.Partition.sizes {
		if s.Fits(k.Size, size) {
			large += nodes
		}
	}
	return large == 1
}

func (s *Scheduler) nodeSizeKey(size, offered yarn.Resource) string {
	for i, amount := range s.counted(size) {
		if amount > offered[i] && i != yarn.Memory {
			if i == yarn.VCores {
				return "yarn.nodemanager.resource.cpu-vcores"
			}
			return "yarn.nodemanager.resource-type." + s.settings.Types.Name(i)
		}
	}
	return "yarn.nodemanager.resource.memory-mb"
}

func (s *Scheduler) full(p *Partition, k *Ask) Wait {
	return Wait{
		Reason: ClusterFull, Queue: s.root, Used: s.Allocated(p.root), Limit: p.size, Count: k.Reservations, MaxCount: p.nodes,
		Stale: p.quiet, ReservedForOthers: int(p.root.Reservations) - k.Reservations, Labelled: s.nodes > s.partitions[0].nodes,
	}
}

// explainPlace is for an ask that no limit holds back.
func (s *Scheduler) explainPlace(k *Ask, now time.Time) Wait {
	p := k.account.Partition
	full := s.full(p, k)
	if k.grows != nil {
		return full
	}
	q := s.searchFor(k)
	if n := q.nearest(); n != nil {
		level, _ := k.Level(n)
		if patience := s.policy.LocalityThresholds(k); k.liveRows > 0 && level != NodeLocal && s.shortfall(k, patience, level, now) >= 0 {
			return Wait{Reason: LocalityDelay, Locations: k.wantedPlaces(), Setting: patience.Setting}
		}
		return s.behind(k)
	}
	if k.NoRelaxLocality {
		return Wait{Reason: StrictLocality, Locations: k.wantedPlaces(), Hopeless: !s.hasLiveHost(k) && !s.hasLiveRack(k)}
	}
	if k.Constrained() {
		if w := s.explainConstraint(k); w.Hopeless || s.hasRoom(p, k.Size) && !s.blacklistsAll(k) {
			return w
		}
	}
	if !s.hasRoom(p, k.Size) {
		return full
	}
	if len(k.App.blacklist) == 0 { // the room is on a rack whose row does not relax
		return Wait{Reason: StrictLocality, Locations: k.wantedPlaces()}
	}
	return Wait{Reason: Blacklisted, Locations: k.App.firstBlacklisted(), Hopeless: s.blacklistsAll(k)}
}

// firstBlacklisted gives a few places in order of name, without sorting a list that may be very long.
func (app *App) firstBlacklisted() (places []string) {
	for place := range app.blacklist {
		if at, _ := slices.BinarySearch(places, place); at < examples {
			places = slices.Insert(places[:min(len(places), examples-1)], at, place)
		}
	}
	return places
}

// behind is for an ask that has room. It names the other application, if that room is being kept for one.
func (s *Scheduler) behind(k *Ask) Wait {
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		if first := q.keptFor; first != nil && first.Count > 0 && first.App != k.App && s.ceilingFor(first) != nil {
			return Wait{Reason: BehindOthers, Queue: q.Queue, Ahead: first.App.ID, Limit: first.Size}
		}
	}
	return Wait{Reason: BehindOthers, Queue: s.root}
}

func (s *Scheduler) blacklistsAll(k *Ask) bool {
	for _, r := range s.racks {
		if s.anyUsable(k, r.nodes) {
			return false
		}
	}
	return true
}

func (k *Ask) wantedPlaces() (places []string) {
	for _, rows := range [][]*row{k.hosts, k.racks} {
		for _, r := range rows {
			if r.count > 0 && len(places) < examples && (!r.strict || !isRack(r.place)) {
				places = append(places, r.place)
			}
		}
	}
	return places
}

// A Holder is an application that has part of what another waits for.
type Holder struct {
	App   *App
	Holds yarn.Resource
}

// Holders lists the applications that hold most of what w is about. It visits every application under the limit.
func (s *Scheduler) Holders(w Wait, lock ReadLock) (holders []Holder) {
	if w.Queue == nil && w.User == "" {
		return nil
	}
	p := cmp.Or(s.Partition(cmp.Or(w.NonExclusiveLabel, w.Label)), s.partitions[0])
	if w.Reason == AppCount {
		p = s.partitions[0] // where all have an account
	}
	cmp.Or(w.Queue, s.root).In(p).ReadApps(lock, func(app *App) {
		holds := app.In(p).Used
		if w.Reason == AMLimit && app.active {
			holds = app.In(p).AMUsed
			if app.Unmanaged && !s.rules.UnmanagedFree {
				holds = app.AMSize
			}
		}
		if (w.User == "" || w.User == app.User.Name) && (!holds.IsZero() || w.Reason == AppCount && app.active) {
			holders = keepLargest(holders, Holder{app, holds})
		}
	})
	return holders
}

// keepLargest adds a holder to a list of those few that hold most.
func keepLargest(holders []Holder, h Holder) []Holder {
	holders = slices.DeleteFunc(holders, func(seen Holder) bool { return seen.App == h.App })
	at, _ := slices.BinarySearchFunc(holders, h, func(a, b Holder) int {
		return cmp.Or(slices.Compare(b.Holds[:], a.Holds[:]), a.App.ID.Compare(b.App.ID))
	})
	holders = slices.Insert(holders, at, h)
	return holders[:min(len(holders), examples)]
}
