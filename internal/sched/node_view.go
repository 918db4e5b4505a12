package sched

import "heddle/internal/yarn"

// A Booking is what a node keeps for an application that is waiting. Its App is nil if there is none.
type Booking struct {
	App  *App
	Size yarn.Resource
}

// Bookings gives the node's reservation, and what a hold has booked on it for a gang or a large request.
func (n *Node) Bookings() (reserved, held Booking) {
	if n.isReserved() {
		reserved = Booking{n.reservation.ask.App, n.reservation.size}
	}
	if n.pin != nil {
		held = Booking{n.pin.hold.gang.app, n.pin.need}
	}
	return reserved, held
}
