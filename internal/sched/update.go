package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// MaxAsks bounds the asks of an application. MaxLocations bounds the hosts and racks under one ask, and in a blacklist.
const (
	MaxAsks      = 200_000
	MaxLocations = 200_000
)

// Update is what an AM says in one allocate call about what it wants.
type Update struct {
	Asks                   []yarn.ResourceRequest
	SchedulingRequests     []yarn.SchedulingRequest
	Blacklist, Unblacklist []string
}

// Validate refuses an Update that Apply must not be given. Hadoop: SchedulerUtils.validateResourceRequest.
func (s *Scheduler) Validate(app *App, u Update) error {
	if slices.Contains(u.Blacklist, yarn.Anywhere) {
		return yarn.ErrInvalidBlacklist.Errorf("Cannot add * to the blacklist: name hosts or racks")
	}
	if len(app.blacklist)+len(u.Blacklist) > MaxLocations {
		return yarn.ErrInvalidBlacklist.Errorf("a blacklist holds at most %d hosts and racks", MaxLocations)
	}
	for _, r := range u.Asks {
		if r.Label != "" && r.ResourceName != yarn.Anywhere {
			return yarn.ErrInvalidLabel.Errorf(
				"Invalid resource request: the request for %q names the label %q, and only the request for * may", r.ResourceName, r.Label)
		}
		if r.Count == 0 {
			continue // withdrawing is always allowed, even after the only node that was large enough has gone
		}
		if _, err := s.normalize(r.Size, app.Queue); err != nil {
			return err
		}
		if r.ResourceName == yarn.Anywhere {
			if _, err := s.partitionFor(app.Queue, s.effectiveLabel(app, r.Label)); err != nil {
				return err
			}
		}
	}
	for _, r := range u.SchedulingRequests {
		if _, err := s.checkSchedulingRequest(app, r); err != nil && r.Count > 0 {
			return err
		}
	}
	if app.wouldOverflow(u.Asks) || len(app.asks)+len(u.SchedulingRequests) > MaxAsks {
		return yarn.ErrInvalidResourceRequest.Errorf(
			"an application may have %d asks open, each with %d hosts and racks; withdraw some first", MaxAsks, MaxLocations)
	}
	return nil
}

// wouldOverflow reports whether the requests, taken together, add more asks or locations than an application may have.
func (app *App) wouldOverflow(requests []yarn.ResourceRequest) bool {
	asks := len(app.asks)
	newLocations := map[schedulerRequestKey]int{}
	for _, r := range requests {
		key := keyOf(r)
		var known map[string]*locationRequest
		if k := app.asks[key]; k != nil {
			known = k.locations
		} else if _, counted := newLocations[key]; !counted {
			if r.Count == 0 {
				continue
			}
			asks++
			if asks > MaxAsks {
				return true
			}
			newLocations[key] = 0
		}
		if r.ResourceName != yarn.Anywhere && known[r.ResourceName] == nil {
			newLocations[key]++
			if len(known)+newLocations[key] > MaxLocations {
				return true
			}
		}
	}
	return false
}

// Apply changes an application's asks and its blacklist. Hadoop: AppSchedulingInfo.updateResourceRequests.
//
// An AM's counts do not allow for the grants that it has not fetched, so each count is lowered by those. Where the AM
// now wants fewer than are on their way, Apply returns the surplus, for the caller to Release.
func (s *Scheduler) Apply(app *App, u Update) (surplus []*Container) {
	s.ensureLimits()
	if len(u.Blacklist)+len(u.Unblacklist) > 0 {
		app.updateBlacklist(u.Blacklist, u.Unblacklist)
		s.reservations.unreserveIf(app, app.Blacklists)
		s.holds.replanAllOf(app)
		s.tree.wakeApp(app)
	}
	for _, r := range u.SchedulingRequests {
		s.applySchedulingRequest(app, r)
	}
	if len(u.Asks) > 0 {
		surplus = s.applyResourceRequests(app, u.Asks, false)
	}
	if len(u.Asks)+len(u.SchedulingRequests)+len(u.Blacklist)+len(u.Unblacklist) > 0 {
		s.gangs.refreshIfAny(app)
		if app.timed { // a plan depends on whether it asks for more
			s.holds.timesChanged(app)
		}
	}
	return surplus
}

// applyResourceRequests enters ResourceRequests, for an application's AM or else for its tasks. It takes those for *
// first, since they may cancel grants that the counts for hosts and racks would be lowered by.
func (s *Scheduler) applyResourceRequests(app *App, requests []yarn.ResourceRequest, forAM bool) (surplus []*Container) {
	var lastAny map[schedulerRequestKey]int // the index of each key's last request for *; earlier ones do not count
	if len(requests) > 1 {
		lastAny = make(map[schedulerRequestKey]int)
		for i, r := range requests {
			if r.ResourceName != yarn.Anywhere {
				continue
			}
			if last, repeated := lastAny[keyOf(r)]; !repeated || !withdrawsAnotherSize(r, requests[last]) {
				lastAny[keyOf(r)] = i
			}
		}
	}
	maxSize := s.MaxSize(app.Queue)
	for i, r := range requests {
		if r.ResourceName != yarn.Anywhere || lastAny[keyOf(r)] != i {
			continue
		}
		k := app.ensureAsk(keyOf(r))
		k.NoRelaxLocality = r.NoRelaxLocality
		k.AM = forAM
		k.spec = nil
		if forAM {
			s.moveAsk(k, app.AMPartition)
			surplus = s.applyAnyRequest(k, app.AMSize, r.Count, surplus)
			continue
		}
		if r.Count > 0 {
			s.moveAsk(k, s.Partition(s.effectiveLabel(app, r.Label)))
		}
		surplus = s.applyAnyRequest(k, s.calc.roundUp(r.Size, maxSize), r.Count, surplus)
	}
	for _, ofAnotherSize := range [...]bool{true, false} { // in this order, so that such a 0 undoes no count of this call
		for _, r := range requests {
			if r.ResourceName == yarn.Anywhere || ofAnotherSize && r.Count > 0 {
				continue
			}
			anyAt, hasAny := lastAny[keyOf(r)]
			withdrawn := hasAny && requests[anyAt].Count == 0
			if !withdrawn && ofAnotherSize == (hasAny && withdrawsAnotherSize(r, requests[anyAt])) {
				s.applyLocationRequest(app, r)
			}
		}
	}
	s.reservations.dropUnusable(app)
	s.tree.wakeApp(app)
	return surplus
}

// withdrawsAnotherSize reports whether r is a 0 that is not meant for an earlier request of the same call. AMRMClient counts each
// size apart, and sends a 0 for one that has been served. A 0 that names no size is meant for any.
func withdrawsAnotherSize(r, earlier yarn.ResourceRequest) bool {
	return r.Count == 0 && r.Size != earlier.Size && r.Size != yarn.Resource{}
}

func (s *Scheduler) applyLocationRequest(app *App, r yarn.ResourceRequest) {
	key := keyOf(r)
	if r.Count == 0 && app.asks[key] == nil {
		return
	}
	k := app.ensureAsk(key)
	location := k.ensureLocation(r.ResourceName)
	location.noRelax = r.NoRelaxLocality
	k.setLocationCount(location, max(r.Count-location.unfetched, 0), false)
	s.demand.updateBits(k)
}

// applyAnyRequest gives an ask the size and count of a request for *, less the grants that the AM has not fetched.
// It appends to surplus those grants that the AM no longer wants, newest first.
func (s *Scheduler) applyAnyRequest(k *Ask, size yarn.Resource, count int32, surplus []*Container) []*Container {
	for _, c := range slices.Backward(k.App.unfetched) {
		tooMany := k.unfetched > count
		wrongSize := k.unfetched > 0 && size != k.Size
		if !tooMany && !wrongSize {
			break
		}
		if c.ask == k {
			c.detachFromAsk()
			if count == 0 || size == k.Size { // a grant of another size answers the earlier request, and is delivered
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

// setDemand changes an ask's size and count for any reason but a grant, and gives up the reservations and preemption
// claims that it no longer needs.
func (s *Scheduler) setDemand(k *Ask, size yarn.Resource, count int32) {
	if k.hold != nil && (count == 0 || size != k.Size) {
		s.holds.end(k.hold)
	}
	change := s.demand.setCount(k, size, count)
	s.tree.addUsage(k.account, &change, 1)
	s.reservations.trim(k)
	s.claims.trim(k, int(count))
	s.triggers.changed = true
}

// moveAsk puts an ask in a partition. If that is a change, its count becomes 0.
func (s *Scheduler) moveAsk(k *Ask, p *Partition) {
	if k.account.Partition != p {
		s.setDemand(k, k.Size, 0)
		s.reservations.unreserveIf(k.App, func(n *Node) bool { return n.reservation.ask == k })
		k.account = s.tree.accountIn(k.App, p)
	}
}

func (s *Scheduler) dropAsk(k *Ask) {
	s.setDemand(k, k.Size, 0)
	delete(k.App.asks, k.key)
}

// Fetched notes that an allocate response has told the AM of every grant so far. In Hadoop those containers go from
// ALLOCATED to ACQUIRED: SchedulerApplicationAttempt.pullNewlyAllocatedContainers.
func (s *Scheduler) Fetched(app *App) {
	for _, c := range app.unfetched {
		if k := c.ask; k != nil {
			c.detachFromAsk()
			k.forgetIfDone()
		}
	}
	clear(app.unfetched)
	app.unfetched = app.unfetched[:0]
}
