package sched_test

import (
	"cmp"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The reference is heartbeat mode written the obvious way, and shares no logic with the engine or the policies. For
// each offer it adds up every queue, works out every limit, and sorts every queue and application.
//
// It leaves out admission: it is told which applications are active. It also leaves out Fair's reservations.
type reference struct {
	*testConfig
	cluster yarn.Resource
	nodes   int
	history refHistory
}

// queueState is what the reference knows of a queue. All but apps is worked out afresh for each offer.
type queueState struct {
	apps   []*refApp
	sorted []*queue

	used, demand                          yarn.Resource
	reservations                          int
	guaranteed, maxCapacity               yarn.Resource
	absoluteCapacity, absoluteMaxCapacity float32 // of the cluster
	rank                                  []float64
}

type refNode struct {
	host, rack   string
	size, used   yarn.Resource
	reservedBy   *refAsk
	reservedSize yarn.Resource
}

func (n *refNode) free() yarn.Resource { return n.size.Sub(n.used) }

type refApp struct {
	seq        int
	user       string
	leaf       *queue
	priority   int
	active     bool
	asks       []*refAsk // in the order of service
	blacklist  map[string]bool
	containers []*refContainer // oldest first

	used         yarn.Resource // with its reservations
	reservations int
	pending      yarn.Resource
	rank         []float64
}

type refAsk struct {
	app          *refApp
	priority, id int
	size         yarn.Resource
	count        int
	locations    map[string]int
	noRelax      map[string]bool // by host or rack, and for *

	reserved                     []*refNode
	missedOpportunities, retries int
	level                        sched.Locality // the worst that Fair now accepts
	offered                      bool
}

type refContainer struct {
	ask   *refAsk
	node  *refNode
	size  yarn.Resource
	level sched.Locality
}

func (r *reference) fits(size, available yarn.Resource) bool {
	return size[yarn.Memory] <= available[yarn.Memory] && (!r.fair && !r.dominant || size[yarn.VCores] <= available[yarn.VCores])
}

func (r *reference) addNode(host, rack string, size yarn.Resource) *refNode {
	r.cluster = r.cluster.Add(size)
	r.nodes++
	return &refNode{host: host, rack: rack, size: size}
}

// removeNode is for a node whose containers have been released.
func (r *reference) removeNode(n *refNode) {
	n.unreserve()
	r.cluster = r.cluster.Sub(n.size)
	r.nodes--
}

func (a *refApp) join(leaf *queue) {
	a.leaf = leaf
	leaf.apps = append(leaf.apps, a)
}

func (a *refApp) leave() {
	a.leaf.apps = slices.DeleteFunc(a.leaf.apps, func(o *refApp) bool { return o == a })
}

// ask sets the counts for the given locations, which end with *.
func (r *reference) ask(a *refApp, priority, id, count int, size yarn.Resource, locations []string, noRelax map[string]bool) {
	if !r.fair && !r.dominant {
		size[yarn.VCores] = 1
	}
	at, found := slices.BinarySearchFunc(a.asks, 0, func(k *refAsk, _ int) int { return cmp.Or(k.priority-priority, k.id-id) })
	if !found {
		a.asks = slices.Insert(a.asks, at, &refAsk{app: a, priority: priority, id: id, locations: map[string]int{}, noRelax: map[string]bool{}})
	}
	k := a.asks[at]
	k.size = size
	k.count = count
	for _, location := range locations {
		k.noRelax[location] = noRelax[location]
		if location != yarn.Anywhere {
			k.locations[location] = count
		}
	}
	if count == 0 {
		k.forget()
	}
}

func (k *refAsk) forget() {
	k.app.asks = slices.DeleteFunc(k.app.asks, func(o *refAsk) bool { return o == k })
}

func (a *refApp) blacklists(n *refNode) bool { return a.blacklist[n.host] || a.blacklist[n.rack] }

// locality is the best level that the requests give a node, and whether relaxLocality allows it.
func (k *refAsk) locality(n *refNode) (level sched.Locality, allowed bool) {
	switch {
	case k.locations[n.rack] > 0 && k.locations[n.host] > 0:
		return sched.NodeLocal, true
	case k.locations[n.rack] > 0:
		return sched.RackLocal, !k.noRelax[n.rack]
	}
	return sched.OffSwitch, !k.noRelax[yarn.Anywhere]
}

func (k *refAsk) grant(n *refNode, level sched.Locality) *refContainer {
	for _, location := range []string{n.host, n.rack}[level:] {
		k.locations[location]--
		if k.locations[location] == 0 {
			delete(k.locations, location)
		}
	}
	k.count--
	if k.count == 0 && len(k.locations) == 0 {
		k.forget()
	}
	c := &refContainer{k, n, k.size, level}
	n.used = n.used.Add(k.size)
	k.app.used = k.app.used.Add(k.size)
	k.app.containers = append(k.app.containers, c)
	return c
}

func (a *refApp) release(which func(*refContainer) bool) {
	a.containers = slices.DeleteFunc(a.containers, func(c *refContainer) bool {
		if !which(c) {
			return false
		}
		c.node.used = c.node.used.Sub(c.size)
		a.used = a.used.Sub(c.size)
		return true
	})
}

func (k *refAsk) reserve(n *refNode) {
	n.reservedBy = k
	n.reservedSize = k.size
	k.reserved = append(k.reserved, n)
	k.retries = 0
	k.app.used = k.app.used.Add(k.size)
	k.app.reservations++
}

func (n *refNode) unreserve() {
	if k := n.reservedBy; k != nil {
		k.reserved = slices.DeleteFunc(k.reserved, func(o *refNode) bool { return o == n })
		k.app.used = k.app.used.Sub(n.reservedSize)
		k.app.reservations--
		n.reservedBy = nil
	}
}

// recompute works out the queueState of q and all beneath it.
func (r *reference) recompute(q *queue) {
	r.setLimits(q)
	q.used = yarn.Resource{}
	q.demand = yarn.Resource{}
	q.reservations = 0
	for _, a := range q.apps {
		a.pending = yarn.Resource{}
		for _, k := range a.asks {
			a.pending = a.pending.Add(k.size.Times(int64(k.count)))
		}
		q.used = q.used.Add(a.used)
		q.demand = q.demand.Add(a.used).Add(a.pending)
		q.reservations += a.reservations
		a.rank = r.rankApp(a, a.rank[:0])
		if q.halfLife > 0 {
			a.rank = r.rankAppByUsage(a, a.rank)
		}
	}
	for _, child := range q.children {
		r.recompute(child)
		q.used = q.used.Add(child.used)
		q.demand = q.demand.Add(child.demand)
		q.reservations += child.reservations
		child.rank = r.rankQueue(child, child.rank[:0])
		if q.halfLife > 0 {
			child.rank = r.rankQueueByUsage(child, child.rank)
		}
	}
	slices.SortFunc(q.apps, func(a, b *refApp) int { return cmp.Or(slices.Compare(a.rank, b.rank), a.seq-b.seq) })
	q.sorted = append(q.sorted[:0], q.children...)
	slices.SortStableFunc(q.sorted, func(a, b *queue) int { return slices.Compare(a.rank, b.rank) })
}

func (r *reference) setLimits(q *queue) {
	if !r.fair {
		r.setCapacities(q)
		return
	}
	q.maxCapacity = q.max
	if q.max.IsZero() {
		q.maxCapacity = sched.Unlimited
	}
}

func (r *reference) rankApp(a *refApp, rank []float64) []float64 {
	switch {
	case r.fair:
		return r.fairRank(rank, a.leaf.order, a.used, a.used.Add(a.pending), yarn.Resource{}, 1)
	case a.leaf.order == "fair":
		return append(rank, float64(a.used[yarn.Memory]))
	}
	return append(rank, float64(-a.priority))
}

func (r *reference) rankQueue(q *queue, rank []float64) []float64 {
	if r.fair {
		return r.fairRank(rank, q.parent.order, q.used, q.demand.Min(q.maxCapacity), q.min, float64(q.weight))
	}
	return append(rank, float64(r.divide(q.used, r.larger(q.guaranteed, minSize))), -float64(q.absoluteCapacity))
}

func (r *reference) heartbeat(n *refNode) []*refContainer {
	if r.fair {
		return r.fairHeartbeat(n)
	}
	return r.capacityHeartbeat(n)
}
