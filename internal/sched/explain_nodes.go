package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// A NodeFit is why one node does not take a container of an ask now.
type NodeFit uint8

// A node gets the first of these that applies.
const (
	NodeInOtherPartition NodeFit = iota
	NodeUnusable                 // it is stale, or has just been removed
	NodeTooSmall
	NodeBlacklisted
	NodeAgainstConstraint
	NodeAgainstLocality
	NodeReserved // for another ask
	NodeFull
	NodeSaved   // a hold of another application has booked what is free
	NodeHasRoom // so the ask waits for something else
)

func (s *Scheduler) nodeFit(k *Ask, n *Node) NodeFit {
	_, localityAllows := k.LocalityOn(n)
	_, held := n.Bookings()
	switch {
	case !k.mayRunIn(n.partition, &s.settings):
		return NodeInOtherPartition
	case n.stale || n.removed:
		return NodeUnusable
	case !s.calc.fits(k.Size, n.Size):
		return NodeTooSmall
	case k.App.Blacklists(n):
		return NodeBlacklisted
	case k.spec != nil && !k.satisfiesAll(k.spec.constraints, n):
		return NodeAgainstConstraint
	case !localityAllows:
		return NodeAgainstLocality
	case n.isReserved() && n.reservation.ask != k:
		return NodeReserved
	case !s.calc.fits(k.Size, n.idle()):
		return NodeFull
	case held.App != k.App && !s.calc.fits(k.Size, n.Free()):
		return NodeSaved
	}
	return NodeHasRoom
}

// NodeFits is how one node stands with each of some requests, in their order.
type NodeFits struct {
	Node yarn.NodeID
	Fits []NodeFit
}

// ExplainNodes tries the requests on each node, in order of name. It leaves out the nodes of partitions that none may use.
func (s *Scheduler) ExplainNodes(requests []RequestAdvice, lock ReadLock) (all []NodeFits) {
	for _, h := range s.nodes.hosts {
		for _, n := range slices.Clone(h.nodes) {
			fits := make([]NodeFit, len(requests))
			for i := range requests {
				fits[i] = s.nodeFit(requests[i].ask, n)
				lock.Yield()
			}
			if slices.ContainsFunc(fits, func(fit NodeFit) bool { return fit != NodeInOtherPartition }) {
				all = Append(lock, all, NodeFits{n.ID, fits})
			}
		}
		lock.Yield()
	}
	Sort(lock, all, func(a, b NodeFits) int { return a.Node.Compare(b.Node) })
	return all
}

// A RequestFit is how one request stands with one node.
type RequestFit struct {
	Priority  int32
	RequestID int64
	Fit       NodeFit
}

// FirstRequestOn tries the ask that Explain speaks of on a node. It is nil if either is missing, or if the ask is for an increase.
func (s *Scheduler) FirstRequestOn(app *App, id yarn.NodeID) *RequestFit {
	k := app.firstOpenAsk()
	h := s.nodes.hosts[id.Host]
	if k == nil || k.key.grows || h == nil {
		return nil
	}
	for _, n := range h.nodes {
		if n.ID == id {
			return &RequestFit{k.key.priority, k.key.id, s.nodeFit(k, n)}
		}
	}
	return nil
}
