package fair

import (
	"math"

	"heddle/internal/sched"
)

// A container reservation keeps a node for an ask that does not fit in what is free, so that smaller containers cannot
// starve it. The engine makes and fulfils reservations; the policy says who may reserve. Under Fair the ask must be
// large enough, its application must be below its fair share, and it may reserve only the fraction reservable-nodes of
// the nodes. A reserved container does not count as used. This is not YARN's ReservationSystem, which Heddle does not
// have. In heartbeat mode it is Offer, in delay_scheduling.go, that decides to reserve.

// ReserveLimit implements sched.PlacementPolicy. An application's asks share its limit of reserved nodes.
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

// belowReservationLimit applies reservable-nodes in heartbeat mode. A node-local reservation is exempt, and a rack-local one is
// limited by the nodes of its rack.
// Hadoop: FSAppAttempt.reservationExceedsThreshold.
func (p *policy) belowReservationLimit(app *sched.App, n *sched.Node, level sched.Locality) bool {
	switch level {
	case sched.NodeLocal:
		return true
	case sched.RackLocal:
		return app.ReservedOn(n.Rack) < p.reservableNodes(p.s.NodesIn(n.Rack))
	default:
		return int(app.Account().Reservations) < p.reservableNodes(p.s.Nodes())
	}
}

// meetsReservationThreshold reports whether an ask is large enough to reserve a node.
// Hadoop: FairScheduler.isAtLeastReservationThreshold.
func (p *policy) meetsReservationThreshold(k *sched.Ask) bool {
	q := queueOf(k.App.Queue)
	return p.magnitude(q, k.Size) >= p.magnitude(q, p.config.reservationThreshold)
}

// MayReserve implements sched.PlacementPolicy. An application may reserve while it holds less than its fair share.
func (p *policy) MayReserve(app *sched.App) bool {
	held := app.Account().Used
	if !p.s.Rules().HeartbeatMode { // otherwise one pass would reserve every node allowed, far beyond the fair share
		held = held.Add(app.Account().Reserved)
	}
	return p.magnitude(queueOf(app.Queue), held) < p.appFairShare(app)
}
