package sched

import "heddle/internal/yarn"

// Reserved sums up some reservations, and names the last of them.
type Reserved struct {
	Count int64
	Size  yarn.Resource
	Node  yarn.NodeID
	Queue string
}

func (r *Reserved) add(k *Ask, n *Node) {
	r.Count++
	r.Size = r.Size.Add(k.Size)
	r.Node = n.ID
	r.Queue = k.App.Queue.Path
}

// TakeReserved moves the reservations that have been made since the last call into last, if there are any.
func (s *Scheduler) TakeReserved(last *Reserved) {
	if s.reservations.made.Count > 0 {
		*last = s.reservations.made
		s.reservations.made = Reserved{}
	}
}
