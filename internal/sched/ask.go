package sched

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"heddle/internal/yarn"
)

type askKey struct {
	grows    bool // such asks come after all others
	priority int32
	id       int64
}

func (k askKey) compare(o askKey) int {
	switch {
	case k.grows == o.grows:
		return cmp.Or(cmp.Compare(k.priority, o.priority), cmp.Compare(k.id, o.id))
	case k.grows:
		return 1
	}
	return -1
}

// An Ask is all the rows under one priority and request id. Only its Count is demand: the host and rack rows say
// where those same containers are wanted.
type Ask struct {
	App             *App
	Size            yarn.Resource
	Count           int32
	NoRelaxLocality bool // the * row forbids relaxing to it
	AM              bool // it is for the application's AM

	Reservations int
	Retries      int // heartbeats of its reserved nodes that brought nothing, since it last reserved one
	Delay        DelayState

	key          askKey
	account      *Account
	rows         map[string]*row
	hosts, racks []*row
	liveRows     int // those not spent
	unfetched    int32
	grows        *Container // the container that is to take Size more
	shape, shown shapeSet   // the bit of its size while it is open; and what it adds to its application's shapes
	wait         localityWait
	proposals    []*Node
	placement    *placement
	claims       []*claim
}

// DelayState is the policy's count for delay scheduling in heartbeat mode. It starts at zero.
type DelayState struct {
	MissedOpportunities int
	Level               Locality
	Since               time.Time
}

type row struct {
	place     string
	count     int32
	strict    bool
	spent     bool // grants took it to 0, where Hadoop deletes it; one that the AM sets to 0 stays
	unfetched int32
}

func isRack(place string) bool { return strings.HasPrefix(place, "/") }

// Locations counts the host and rack rows.
func (k *Ask) Locations() int { return k.liveRows }

// Row gives the count of a host or rack row, and whether it forbids relaxing to it.
func (k *Ask) Row(place string) (count int32, strict bool) {
	if r := k.rows[place]; r != nil && !r.spent {
		return r.count, r.strict
	}
	return 0, false
}

// Level is the locality of a grant on n, and whether the rows and the constraint allow one there at all.
func (k *Ask) Level(n *Node) (level Locality, allowed bool) {
	if k.placement != nil && !k.meetsAll(k.placement.rules, n) {
		return OffSwitch, false
	}
	if k.liveRows > 0 {
		if onRack, strict := k.Row(n.Rack); onRack > 0 {
			if onHost, _ := k.Row(n.ID.Host); onHost > 0 {
				return NodeLocal, true
			}
			return RackLocal, !strict
		}
	}
	return OffSwitch, !k.NoRelaxLocality
}

func (k *Ask) row(place string) *row {
	r := k.rows[place]
	if r != nil {
		return r
	}
	if k.rows == nil {
		k.rows = map[string]*row{}
	}
	r = &row{place: place, spent: true}
	k.rows[place] = r
	if isRack(place) {
		k.racks = append(k.racks, r)
		k.App.s.indexRacks()
	} else {
		k.hosts = append(k.hosts, r)
	}
	return r
}

func (k *Ask) setRow(r *row, count int32, spent bool) {
	switch {
	case r.spent && !spent:
		k.liveRows++
	case !r.spent && spent:
		k.liveRows--
	}
	r.count, r.spent = count, spent
}

// demand is an application's open asks in one partition.
type demand struct {
	shapes   shapeSet
	open     []*Ask  // those with a Count, in the order of service
	few      [2]*Ask // holds open while it is short, which saves a cache miss in each grant
	reserved []*Node
	showing  [64]int32 // asks, for each bit of shapes
}

// setCount changes an ask's demand, and returns what the caller must post to its account.
func (s *Scheduler) setCount(k *Ask, size yarn.Resource, count int32) (change ResourceUsage) {
	d := k.account.demand
	for i := range size {
		change.Pending[i] = size[i]*int64(count) - k.Size[i]*int64(k.Count)
	}
	change.PendingContainers = int64(count - k.Count)
	if (k.Count > 0) != (count > 0) {
		at, _ := slices.BinarySearchFunc(d.open, k.key, func(o *Ask, key askKey) int { return o.key.compare(key) })
		if count > 0 {
			d.open = slices.Insert(d.open, at, k)
		} else {
			d.open = slices.Delete(d.open, at, at+1)
			k.wait, k.proposals = localityWait{}, nil
		}
	}
	if k.shape != 0 && (count == 0 || size != k.Size) {
		s.shapes.release(k.shape)
		k.shape = 0
	}
	if k.shape == 0 && count > 0 {
		k.shape = s.shapes.acquire(size)
	}
	k.Size, k.Count = size, count
	s.reviewAsk(k)
	return change
}

// reviewAsk works out which searches should reach the ask.
func (s *Scheduler) reviewAsk(k *Ask) {
	shown := k.shape
	heartbeat := s.rules.HeartbeatMode
	switch {
	case k.Count == 0:
	case !heartbeat && k.Reservations >= int(k.Count): // it needs no more turns
		shown = 0
	case k.grows != nil:
		shown |= growth
	default:
		if limit := s.policy.ReserveLimit(k); limit > k.Reservations || heartbeat && limit > 0 {
			shown |= wouldHold
		}
		if heartbeat && len(k.rows) > 0 {
			shown |= countsOffer
		}
	}
	d := k.account.demand
	for bit := range (k.shown &^ shown).bits() {
		if d.showing[bit]--; d.showing[bit] == 0 {
			d.shapes &^= 1 << bit
		}
	}
	for bit := range (shown &^ k.shown).bits() {
		d.showing[bit]++
		d.shapes |= 1 << bit
	}
	k.shown = shown
}

func (s *Scheduler) reviewAsks(a *Account) {
	for _, k := range a.demand.open {
		s.reviewAsk(k)
	}
}

// setDemand is setCount for a change that is no grant.
func (s *Scheduler) setDemand(k *Ask, size yarn.Resource, count int32) {
	change := s.setCount(k, size, count)
	s.post(k.account, &change, 1)
	s.trimReservations(k)
	s.trimClaims(k, int(count))
	s.changed = true
}

// moveAsk puts an ask in a partition, and leaves it without demand if that is another.
func (s *Scheduler) moveAsk(k *Ask, p *Partition) {
	if k.account.Partition != p {
		s.setDemand(k, k.Size, 0)
		s.unreserveIf(k.App, func(n *Node) bool { return n.held.ask == k })
		k.account = s.accountIn(k.App, p)
	}
}

func (s *Scheduler) dropAsk(k *Ask) {
	s.setDemand(k, k.Size, 0)
	delete(k.App.asks, k.key)
}

// forgetIfDone drops an ask that says nothing any more, so that an AM with a new id for each container leaks none.
func (k *Ask) forgetIfDone() {
	if k.Count == 0 && k.unfetched == 0 && k.liveRows == 0 && k.App.asks[k.key] == k {
		delete(k.App.asks, k.key)
	}
}

func (app *App) ask(key askKey) *Ask {
	k := app.asks[key]
	if k == nil {
		if app.asks == nil {
			app.asks = map[askKey]*Ask{}
		}
		k = &Ask{App: app, key: key, account: app.Account()}
		app.asks[key] = k
	}
	return k
}
