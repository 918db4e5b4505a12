package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// MaxAsks bounds an application's ask table, and MaxRows the hosts and racks under one ask, and in its blacklist.
const (
	MaxAsks = 200_000
	MaxRows = 200_000
)

// Update is what an AM says in one allocate call about what it wants.
type Update struct {
	Asks                   []yarn.ResourceRequest
	SchedulingRequests     []yarn.SchedulingRequest
	Blacklist, Unblacklist []string
}

// Validate refuses an Update that Apply must not be given.
func (s *Scheduler) Validate(app *App, u Update) error {
	if slices.Contains(u.Blacklist, yarn.Anywhere) {
		return yarn.ErrInvalidBlacklist.Errorf("Cannot add * to the blacklist: name hosts or racks")
	}
	if len(app.blacklist)+len(u.Blacklist) > MaxRows {
		return yarn.ErrInvalidBlacklist.Errorf("a blacklist holds at most %d places", MaxRows)
	}
	for _, r := range u.Asks {
		if r.Label != "" && r.ResourceName != yarn.Anywhere {
			return yarn.ErrInvalidLabel.Errorf("Invalid resource request: the row for %q names the label %q, and only the * row may", r.ResourceName, r.Label)
		}
		if r.Count == 0 {
			continue // withdrawing is always allowed, even after the only node that was large enough has gone
		}
		if _, err := s.normalize(r.Size, app.Queue); err != nil {
			return err
		}
		if r.ResourceName == yarn.Anywhere {
			if _, err := s.partitionFor(app.Queue, s.labelOf(app, r.Label)); err != nil {
				return err
			}
		}
	}
	for _, r := range u.SchedulingRequests {
		if _, err := s.checkPlaced(app, r); err != nil && r.Count > 0 {
			return err
		}
	}
	if app.wouldOverflow(u.Asks) || len(app.asks)+len(u.SchedulingRequests) > MaxAsks {
		return yarn.ErrInvalidResourceRequest.Errorf("an application may have %d asks open, each with %d places; withdraw some first", MaxAsks, MaxRows)
	}
	return nil
}

// wouldOverflow reports whether the rows, taken together, add more asks or places than the table may hold.
func (app *App) wouldOverflow(rows []yarn.ResourceRequest) bool {
	asks, places := len(app.asks), map[askKey]int{} // those that the rows add
	for _, r := range rows {
		key := askKey{priority: r.Priority, id: r.RequestID}
		var known map[string]*row
		if k := app.asks[key]; k != nil {
			known = k.rows
		} else if _, added := places[key]; !added {
			if r.Count == 0 {
				continue
			}
			if asks++; asks > MaxAsks {
				return true
			}
			places[key] = 0
		}
		if r.ResourceName != yarn.Anywhere && known[r.ResourceName] == nil {
			if places[key]++; len(known)+places[key] > MaxRows {
				return true
			}
		}
	}
	return false
}

// Apply changes the ask table and the blacklist.
//
// An AM's counts do not know of the grants that it has not fetched, so each row is lowered by those. Where the
// AM now wants fewer than are on their way, Apply returns the surplus, for the caller to Release.
func (s *Scheduler) Apply(app *App, u Update) (surplus []*Container) {
	s.settle()
	for _, place := range u.Blacklist {
		if app.blacklist == nil {
			app.blacklist = map[string]bool{}
		}
		app.blacklist[place] = true
	}
	for _, place := range u.Unblacklist {
		delete(app.blacklist, place)
	}
	if len(u.Blacklist)+len(u.Unblacklist) > 0 {
		s.unreserveIf(app, app.Blacklists)
		s.wakeApp(app)
	}
	for _, r := range u.SchedulingRequests {
		s.applyPlaced(app, r)
	}
	if len(u.Asks) == 0 {
		return nil
	}
	limit := s.MaxSize(app.Queue)
	return s.applyAsks(app, u.Asks, func(r yarn.ResourceRequest) yarn.Resource { return s.round(r.Size, limit) }, false)
}

// applyAsks takes the * rows first, since they may cancel grants that the other rows would be lowered by.
func (s *Scheduler) applyAsks(app *App, rows []yarn.ResourceRequest, size func(yarn.ResourceRequest) yarn.Resource, am bool) (surplus []*Container) {
	var last map[askKey]int // of two * rows for one key, only the later counts
	if len(rows) > 1 {
		last = make(map[askKey]int)
		for i, r := range rows {
			if r.ResourceName == yarn.Anywhere {
				last[askKey{priority: r.Priority, id: r.RequestID}] = i
			}
		}
	}
	for i, r := range rows {
		if key := (askKey{priority: r.Priority, id: r.RequestID}); r.ResourceName == yarn.Anywhere && last[key] == i {
			k := app.ask(key)
			k.NoRelaxLocality, k.AM, k.placement = r.NoRelaxLocality, am, nil
			if am {
				s.moveAsk(k, app.AMPartition)
			} else if r.Count > 0 {
				s.moveAsk(k, s.Partition(s.labelOf(app, r.Label)))
			}
			surplus = s.setTotal(k, size(r), r.Count, surplus)
		}
	}
	for _, r := range rows {
		key := askKey{priority: r.Priority, id: r.RequestID}
		if at, given := last[key]; r.ResourceName == yarn.Anywhere || given && rows[at].Count == 0 || r.Count == 0 && app.asks[key] == nil {
			continue
		}
		k := app.ask(key)
		place := k.row(r.ResourceName)
		place.strict = r.NoRelaxLocality
		k.setRow(place, max(r.Count-place.unfetched, 0), false)
		s.reviewAsk(k)
	}
	if !s.rules.HeartbeatMode {
		s.unreserveIf(app, func(n *Node) bool { return !n.wanted() })
	}
	s.wakeApp(app)
	return surplus
}

func (s *Scheduler) setTotal(k *Ask, size yarn.Resource, count int32, surplus []*Container) []*Container {
	for i := len(k.App.unfetched) - 1; i >= 0 && (k.unfetched > count || k.unfetched > 0 && size != k.Size); i-- {
		if c := k.App.unfetched[i]; c.ask == k {
			c.settle()
			if count == 0 || size == k.Size { // one of another size answers the earlier ask, and is delivered
				surplus = append(surplus, c)
			}
		}
	}
	if count == 0 {
		s.dropAsk(k)
	} else {
		s.setDemand(k, size, count-k.unfetched)
	}
	return surplus
}

// Fetched notes that the AM now knows of every grant so far.
func (s *Scheduler) Fetched(app *App) {
	for _, c := range app.unfetched {
		if k := c.ask; k != nil {
			c.settle()
			k.forgetIfDone()
		}
	}
	clear(app.unfetched)
	app.unfetched = app.unfetched[:0]
}

// Blacklists reports whether the AM has ruled out n's host or rack.
func (app *App) Blacklists(n *Node) bool {
	return len(app.blacklist) > 0 && (app.blacklist[n.ID.Host] || app.blacklist[n.Rack])
}

// BlacklistedFree is the free room on the nodes that the AM has ruled out.
func (s *Scheduler) BlacklistedFree(app *App) (free yarn.Resource) {
	for place := range app.blacklist {
		if r := s.racks[place]; r != nil {
			for _, n := range r.nodes {
				free = free.Add(n.Free())
			}
		} else if h := s.hosts[place]; h != nil {
			for _, n := range h.nodes {
				if !app.blacklist[n.Rack] {
					free = free.Add(n.Free())
				}
			}
		}
	}
	return free
}
