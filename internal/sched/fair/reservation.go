package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// ReserveLimit shares the application's allowance of nodes among its asks.
func (p *policy) ReserveLimit(k *sched.Ask) int {
	if !p.meetsReservationThreshold(k) {
		return 0
	}
	byOtherAsks := int(k.App.Account().Reservations) - k.Reservations
	return max(p.reservableNodes(p.s.Nodes())-byOtherAsks, 0)
}

func (p *policy) reservableNodes(nodes int) int {
	return int(math.Ceil(float64(float32(nodes) * p.config.reservableNodes)))
}

// mayReserve applies the allowance in heartbeat mode, where a wanted host is exempt and a wanted rack has its own.
func (p *policy) mayReserve(app *sched.App, n *sched.Node, level sched.Locality) bool {
	switch level {
	case sched.NodeLocal:
		return true
	case sched.RackLocal:
		return app.ReservedOn(n.Rack) < p.reservableNodes(p.s.NodesIn(n.Rack))
	default:
		return int(app.Account().Reservations) < p.reservableNodes(p.s.Nodes())
	}
}

// meetsReservationThreshold reports whether an ask is large enough to be starved by smaller ones.
func (p *policy) meetsReservationThreshold(k *sched.Ask) bool {
	q := queueOf(k.App.Queue)
	return p.magnitude(q, k.Size) >= p.magnitude(q, p.config.reservationThreshold)
}

// magnitude is the figure by which a leaf's policy compares amounts: memory, or the largest part of the cluster.
func (p *policy) magnitude(q *queue, r yarn.Resource) (largest float64) {
	if q.order != drfPolicy {
		return float64(r[yarn.Memory])
	}
	for i, amount := range r {
		largest = max(largest, ratio(amount, p.cluster[i]))
	}
	return largest
}

// appFairShare is the magnitude of an application's part of its leaf's share.
func (p *policy) appFairShare(app *sched.App) float64 {
	q := queueOf(app.Queue)
	share := p.magnitude(q, p.fairShare(q))
	apps := float64(len(q.running))
	switch {
	case !app.Active(), q.order == fifoPolicy && q.running[0] != app:
		return 0
	case q.order == fifoPolicy:
		return share
	case p.config.sizeBasedWeight: // the weight of the mean demand stands in for the mean weight, which would take a scan
		return share * (sizeWeight(float64(demand(app.Account()))) / sizeWeight(float64(demand(app.Queue.Account()))/apps) / apps)
	}
	return share / apps
}

// Starved reports whether an application holds less than its share.
func (p *policy) Starved(app *sched.App) bool {
	held := app.Account().Used
	if !p.s.Rules().HeartbeatMode { // or one turn would reserve every node that it may, far beyond its share
		held = held.Add(app.Account().Reserved)
	}
	return p.magnitude(queueOf(app.Queue), held) < p.appFairShare(app)
}
