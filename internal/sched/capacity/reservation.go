package capacity

import "heddle/internal/sched"

// A container reservation keeps a node for an ask that is next to be served but does not fit in what is free, so that
// smaller containers cannot starve it. The engine makes and fulfils reservations; the policy says who may reserve, and
// how many nodes. Under Capacity a reserved container counts as used by its queue and its user (Rules.ChargeReserved).
// In heartbeat mode it is Offer, in delay_scheduling.go, that decides to reserve.
// This is not YARN's ReservationSystem, which Heddle does not have.

// ReserveLimit implements sched.PlacementPolicy. An ask may reserve one node for each pending container. It may reserve
// more as its reserved nodes keep reporting without enough free resources (re-reservations), and the smaller its
// container, the sooner. Only heartbeat mode has re-reservations, so in global mode the limit is the pending count.
// Hadoop: RegularContainerAllocator.shouldAllocOrReserveNewContainer.
func (p *policy) ReserveLimit(k *sched.Ask) int {
	if k.Reservations == 0 || k.ReReservations == 0 {
		return int(k.Count)
	}
	maxAllocation := queueOf(k.App.Queue).maxSize
	_, relativeSize := p.calc.dominantShare(k.Size, maxAllocation)
	// The size is capped below 1, so that even the largest container gains from re-reservations.
	_, sizeCap := p.calc.dominantShare(maxAllocation.Sub(p.calc.minAllocation), maxAllocation)
	retriesPerNode := float32(k.ReReservations) / float32(k.Reservations)
	return int(k.Count) + int(retriesPerNode*(1-float32(min(relativeSize, sizeCap))))
}

// MayReserve implements sched.PlacementPolicy. Any application that is next to be served may reserve.
func (*policy) MayReserve(*sched.App) bool { return true }
