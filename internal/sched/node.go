package sched

import (
	"cmp"

	"heddle/internal/yarn"
)

// A Node is the scheduler's view of a usable NodeManager. Hadoop: SchedulerNode.
type Node struct {
	ID         yarn.NodeID
	Rack       string
	Size, Used yarn.Resource
	Containers int
	Owner      any // the caller's own data

	partition   *Partition
	rack        *rack
	stale       bool // see SetStale
	removed     bool
	links       [listKinds]link
	reservation reservation // its ask is nil unless the node is reserved
	claims      *nodeClaims // nil unless preemption is freeing resources on it
	pin         *pin        // nil unless a hold has booked resources on it
	tags        tagCounts
	attributes  yarn.NodeAttributes
	paper       *nodePaper
}

// Free is what the node has left, apart from what preemption claims and a hold need. It is negative in a dimension that
// is not counted, after the node has shrunk, or while a hold waits for more.
func (n *Node) Free() (free yarn.Resource) {
	for i := range free {
		free[i] = n.Size[i] - n.Used[i]
	}
	if n.claims != nil {
		free = free.Sub(n.claims.heldFree)
	}
	if n.pin != nil {
		return free.Min(n.Size.Sub(n.Used).Add(n.pin.short).Sub(n.pin.need))
	}
	return free
}

// idle is what would be free if the node were not pinned.
func (n *Node) idle() (idle yarn.Resource) {
	for i := range idle {
		idle[i] = n.Size[i] - n.Used[i]
	}
	if n.claims != nil {
		return idle.Sub(n.claims.heldFree)
	}
	return idle
}

// Cluster is the sum of the usable nodes, in all partitions.
func (s *Scheduler) Cluster() yarn.Resource { return s.nodes.size }

// Nodes counts the usable nodes, in all partitions.
func (s *Scheduler) Nodes() int { return s.nodes.count }

// NodesIn counts the usable nodes of a rack.
func (s *Scheduler) NodesIn(rackName string) int {
	if r := s.nodes.racks[rackName]; r != nil {
		return len(r.nodes)
	}
	return 0
}

// AddNode makes a node usable.
func (s *Scheduler) AddNode(id yarn.NodeID, rackName, label string, size yarn.Resource) *Node {
	n := &Node{ID: id, Rack: rackName, Size: size}
	n.partition = cmp.Or(s.Partition(label), s.partitions[0])
	s.nodes.add(n)
	s.nodes.addToTotals(n)
	s.InvalidateLimits()
	s.nodes.resourcesFreed(n)
	return n
}

// RemoveNode takes out a node whose containers have all been released.
func (s *Scheduler) RemoveNode(n *Node) {
	s.SetStale(n, false) // so that it leaves the counts of stale nodes
	s.holds.unpin(n)
	n.removed = true
	s.claims.dropOn(n)
	s.reservations.unreserve(n)
	s.nodes.remove(n)
	s.nodes.subtractFromTotals(n, s.partitions)
	s.InvalidateLimits()
}

// ResizeNode changes a node's size. Containers that no longer fit go on running.
func (s *Scheduler) ResizeNode(n *Node, size yarn.Resource) {
	s.reservations.unreserve(n)
	s.nodes.subtractFromTotals(n, s.partitions)
	n.Size = size
	s.nodes.addToTotals(n)
	s.InvalidateLimits()
	s.nodes.resourcesFreed(n)
}

// SetStale says that a node has missed its heartbeats or is decommissioning, or that this is over. A stale node still
// counts in the cluster's size, but loses its reservation, and no search finds it.
func (s *Scheduler) SetStale(n *Node, stale bool) {
	if n.stale == stale {
		return
	}
	n.stale = stale
	if stale {
		s.holds.unpin(n)
		s.nodes.staleCount++
		n.partition.staleNodes++
		s.reservations.unreserve(n)
	} else {
		s.nodes.staleCount--
		n.partition.staleNodes--
	}
	s.nodes.resourcesFreed(n)
}
