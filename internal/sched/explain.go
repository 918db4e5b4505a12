package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

const examples = 5 // places or holders that an explanation names

// Explain says what keeps an application's first ask from being granted. It looks at that application alone, so it
// is cheap enough to ask of all of them every second.
func (s *Scheduler) Explain(app *App, now time.Time) Wait {
	a := app.Account()
	if len(a.demand.open) == 0 {
		return Wait{}
	}
	s.settle()
	k := a.demand.open[0]
	w := s.explain(k, now)
	if w.Asked.IsZero() {
		w.Asked = k.Size
	}
	return w
}

func (s *Scheduler) explain(k *Ask, now time.Time) Wait {
	app := k.App
	switch {
	case s.paused:
		return Wait{Reason: Recovering, Setting: "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"}
	case s.Nodes() == s.quiet:
		return Wait{Reason: NoNodes}
	case !s.someNodeHolds(k.Size):
		return Wait{Reason: NoLargeNode, Limit: s.largest, Hopeless: true, Setting: s.nodeSizeKey(k.Size, s.largest)}
	case s.masterInTheWay(k):
		left := app.master.Node.Size.Sub(app.master.Size)
		return Wait{Reason: NoLargeNode, Used: app.master.Size, Limit: left, Hopeless: true, Setting: s.nodeSizeKey(k.Size, left)}
	case !app.active, k.Master && !s.policy.MayStartMaster(app):
		return s.policy.Held(app)
	}
	if k.Reservations < int(k.Count) {
		if over, _ := s.policy.OverLimit(k.account.Parent); over {
			return s.policy.UserWait(k.account.Parent)
		}
		if q := s.ceilingToBlame(k); q != nil {
			return Wait{
				Reason: QueueCeiling, Queue: q.Queue, Used: q.Used, Limit: q.Ceiling.Min(s.Cluster()),
				Hopeless: !s.Fits(k.Size.Add(app.Account().Masters), q.Ceiling), Setting: s.policy.CeilingSetting(q.Queue),
			}
		}
	}
	return s.explainPlace(k, now)
}

// ceilingToBlame returns the queue whose own ceiling stops the ask. One that merely inherits its parent's ceiling, or
// has the whole cluster as its ceiling, is not to blame.
func (s *Scheduler) ceilingToBlame(k *Ask) *Account {
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		above := s.Cluster()
		if q.Parent != nil {
			above = above.Min(q.Parent.Ceiling)
		}
		if !s.Fits(k.Size, q.Room()) && !s.Fits(above, q.Ceiling) {
			return q
		}
	}
	return nil
}

// masterInTheWay reports whether only one node is large enough for the ask, and its own master leaves too little of it.
func (s *Scheduler) masterInTheWay(k *Ask) bool {
	m := k.App.master
	if m == nil || k.grows != nil || !s.Fits(k.Size, m.Node.Size) || s.Fits(k.Size, m.Node.Size.Sub(m.Size)) {
		return false
	}
	large := 0
	for size, nodes := range s.partitions[0].sizes {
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

// explainPlace is for an ask that no limit holds back.
func (s *Scheduler) explainPlace(k *Ask, now time.Time) Wait {
	p := s.partitions[0]
	full := Wait{
		Reason: ClusterFull, Queue: s.root, Used: s.Allocated(p.root), Limit: p.size, Count: k.Reservations, MaxCount: p.nodes,
		Quiet: s.quiet, Kept: int(p.root.Reservations) - k.Reservations,
	}
	if k.grows != nil {
		return full
	}
	q := search{s: s, ask: k, room: k.Size}
	if n := q.nearest(p); n != nil {
		level, _ := k.Level(n)
		if patience := s.policy.Patience(k); k.liveRows > 0 && level != NodeLocal && s.shortfall(k, patience, level, now) >= 0 {
			return Wait{Reason: LocalityDelay, Places: k.wantedPlaces(), Setting: patience.Setting}
		}
		return s.behind(k)
	}
	if k.Strict {
		return Wait{Reason: StrictLocality, Places: k.wantedPlaces(), Hopeless: !s.hasLiveHost(k) && !s.hasLiveRack(k)}
	}
	if !s.hasRoom(p, k.Size) {
		return full
	}
	if len(k.App.blacklist) == 0 { // the room is on a rack whose row does not relax
		return Wait{Reason: StrictLocality, Places: k.wantedPlaces()}
	}
	listed := slices.Sorted(maps.Keys(k.App.blacklist))
	return Wait{Reason: Blacklisted, Places: listed[:min(len(listed), examples)], Hopeless: s.blacklistsAll(k)}
}

// behind is for an ask that has room. It names the other application, if that room is being kept for one.
func (s *Scheduler) behind(k *Ask) Wait {
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		if first := q.keptFor; first != nil && first.Count > 0 && first.App != k.App && s.ceilingFor(first, yarn.Resource{}) != nil {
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
func (s *Scheduler) Holders(w Wait) (holders []Holder) {
	if w.Queue == nil && w.User == "" {
		return nil
	}
	for app := range cmp.Or(w.Queue, s.root).AllApps() {
		holds := app.Account().Used
		if w.Reason == MasterLimit && app.active {
			holds = app.Account().Masters
			if app.Unmanaged && !s.rules.UnmanagedFree {
				holds = app.MasterSize
			}
		}
		if (w.User == "" || w.User == app.User.Name) && (!holds.IsZero() || w.Reason == AppCount && app.active) {
			holders = append(holders, Holder{app, holds})
		}
	}
	slices.SortFunc(holders, func(a, b Holder) int {
		return cmp.Or(slices.Compare(b.Holds[:], a.Holds[:]), a.App.ID.Compare(b.App.ID))
	})
	return holders[:min(len(holders), examples)]
}
