package sched

import (
	"cmp"
	"strings"

	"heddle/internal/yarn"
)

// A schedulerRequestKey identifies an ask within an application, and orders its asks. Hadoop: SchedulerRequestKey.
type schedulerRequestKey struct {
	grows    bool // the ask is for a container increase; such asks come after all others
	priority int32
	id       int64 // the allocation request id
}

func keyOf(r yarn.ResourceRequest) schedulerRequestKey {
	return schedulerRequestKey{priority: r.Priority, id: r.RequestID}
}

func (k schedulerRequestKey) compare(o schedulerRequestKey) int {
	switch {
	case k.grows == o.grows:
		return cmp.Or(cmp.Compare(k.priority, o.priority), cmp.Compare(k.id, o.id))
	case k.grows:
		return 1
	}
	return -1
}

// An Ask is all of an application's ResourceRequests with one priority and allocation request id. Only the request for
// * (ANY) is demand, and it gives Size and Count. The requests for hosts and racks say where those same containers are
// wanted. An ask is open while its Count is above zero. Hadoop: LocalityAppPlacementAllocator.
type Ask struct {
	App             *App
	Size            yarn.Resource
	Count           int32
	NoRelaxLocality bool // the request for * has relaxLocality=false, so only the named hosts and racks will do
	AM              bool // it is for the application's AM

	Reservations   int // the nodes that it has reserved
	ReReservations int // heartbeats of its reserved nodes that brought nothing, since it last reserved one
	HeartbeatDelay DelayState

	key     schedulerRequestKey
	account *Account // the application's, in the partition that it asks for

	locations     map[string]*locationRequest // by host or rack name
	hosts, racks  []*locationRequest          // the same, in order of arrival
	liveLocations int                         // how many of them are not exhausted

	unfetched   int32      // its grants that the AM has not fetched yet
	holdGivenUp bool       // its hold has been given up since its last grant, so it reserves nodes instead
	grows       *Container // for a container increase: the container that is to take Size more
	hold        *hold      // for its next container; see gangScheduler.holdForLargeAsk
	sizeBit     sizeBitmap // the bit of its size, while it is open
	bits        sizeBitmap // what it adds to demand.sizes; see demandTracker.updateBits

	globalDelay localityWait // delay scheduling in global mode

	spec   *constraintSpec
	claims []*preemptionClaim // oldest first

	holdFailedAt uint64 // the holdTable.version at which it last got none
}

// A locationRequest is the ResourceRequest for one host or rack under an ask.
type locationRequest struct {
	name      string
	count     int32
	noRelax   bool  // relaxLocality=false
	exhausted bool  // grants took it to 0, where Hadoop deletes it; one that the AM sets to 0 is not exhausted
	unfetched int32 // the grants that came out of it, and that the AM has not fetched yet
}

func isRack(location string) bool { return strings.HasPrefix(location, "/") }

// Account is the application's account in the partition that the ask is for.
func (k *Ask) Account() *Account { return k.account }

// user and leaf are the accounts above that one.
func (k *Ask) user() *Account { return k.account.Parent }
func (k *Ask) leaf() *Account { return k.account.Parent.Parent }

// Locations counts the ask's requests for hosts and racks.
func (k *Ask) Locations() int { return k.liveLocations }

// RequestAt gives the count of the ask's ResourceRequest for a host or rack, and whether it has relaxLocality=false.
func (k *Ask) RequestAt(location string) (count int32, noRelax bool) {
	if r := k.locations[location]; r != nil && !r.exhausted {
		return r.count, r.noRelax
	}
	return 0, false
}

// LocalityOn is the locality that a grant on n would have, and whether relaxLocality and the placement constraints allow
// one there at all.
func (k *Ask) LocalityOn(n *Node) (level Locality, allowed bool) {
	if k.spec != nil && !k.satisfiesAll(k.spec.constraints, n) {
		return OffSwitch, false
	}
	if k.liveLocations > 0 {
		if onRack, noRelax := k.RequestAt(n.Rack); onRack > 0 {
			if onHost, _ := k.RequestAt(n.ID.Host); onHost > 0 {
				return NodeLocal, true
			}
			return RackLocal, !noRelax
		}
	}
	return OffSwitch, !k.NoRelaxLocality
}

// ensureLocation returns the ask's request for a host or rack, and adds an empty one if there is none.
func (k *Ask) ensureLocation(name string) *locationRequest {
	r := k.locations[name]
	if r != nil {
		return r
	}
	if k.locations == nil {
		k.locations = map[string]*locationRequest{}
	}
	r = &locationRequest{name: name, exhausted: true}
	k.locations[name] = r
	if isRack(name) {
		k.racks = append(k.racks, r)
		k.App.nodes.indexRacks()
	} else {
		k.hosts = append(k.hosts, r)
	}
	return r
}

func (k *Ask) setLocationCount(r *locationRequest, count int32, exhausted bool) {
	switch {
	case r.exhausted && !exhausted:
		k.liveLocations++
	case !r.exhausted && exhausted:
		k.liveLocations--
	}
	r.count = count
	r.exhausted = exhausted
}

// forgetIfDone deletes an ask that has nothing left in it, so that an AM with a new id for each container leaks none.
func (k *Ask) forgetIfDone() {
	if k.Count == 0 && k.unfetched == 0 && k.liveLocations == 0 && k.App.asks[k.key] == k {
		delete(k.App.asks, k.key)
	}
}

// ensureAsk returns the application's ask with a key, and adds an empty one if there is none.
func (app *App) ensureAsk(key schedulerRequestKey) *Ask {
	k := app.asks[key]
	if k == nil {
		if app.asks == nil {
			app.asks = map[schedulerRequestKey]*Ask{}
		}
		k = &Ask{App: app, key: key, account: app.Account()}
		app.asks[key] = k
		app.hasGangRequests = app.hasGangRequests || yarn.IsGangRequest(key.id)
	}
	return k
}
