package sched

import (
	"cmp"
	"slices"

	"heddle/internal/yarn"
)

type host struct{ nodes []*Node }

type rack struct {
	nodes []*Node
	index *nodeIndex // nil until some ask has named a rack
	tags  tagCounts
}

// A Node is a usable node's share of the ledger.
type Node struct {
	ID         yarn.NodeID
	Rack       string
	Size, Used yarn.Resource
	Containers int
	Owner      any // the caller's own notes

	partition *Partition
	shard     *nodeIndex
	rack      *rack
	quiet     bool
	gone      bool
	links     [lists]link
	held      reservation
	clearing  *clearing // nil unless room is being made on it
	tags      tagCounts
}

// Free is what the node has left, apart from room that is kept for a claim. It is negative in a dimension that is not
// counted, or after the node has shrunk.
func (n *Node) Free() (free yarn.Resource) {
	for i := range free {
		free[i] = n.Size[i] - n.Used[i]
	}
	if n.clearing != nil {
		return free.Sub(n.clearing.kept)
	}
	return free
}

// Cluster is the sum of the usable nodes, in all partitions.
func (s *Scheduler) Cluster() yarn.Resource { return s.size }

// Nodes counts the usable nodes, in all partitions.
func (s *Scheduler) Nodes() int { return s.nodes }

// NodesIn counts the usable nodes of a rack.
func (s *Scheduler) NodesIn(name string) int {
	if r := s.racks[name]; r != nil {
		return len(r.nodes)
	}
	return 0
}

// AddNode makes a node usable.
func (s *Scheduler) AddNode(id yarn.NodeID, rackName, label string, size yarn.Resource) *Node {
	if s.hosts[id.Host] == nil {
		s.hosts[id.Host] = &host{}
	}
	if s.racks[rackName] == nil {
		s.racks[rackName] = &rack{}
		if s.racksIndexed {
			s.racks[rackName].index = &nodeIndex{}
		}
	}
	h, n := s.hosts[id.Host], &Node{ID: id, Rack: rackName, Size: size, rack: s.racks[rackName]}
	n.enter(cmp.Or(s.Partition(label), s.partitions[0]))
	h.nodes, n.rack.nodes = append(h.nodes, n), append(n.rack.nodes, n)
	s.countNode(n, 1)
	s.gainRoom(n)
	return n
}

func (n *Node) enter(p *Partition) {
	n.partition, n.shard = p, &p.shards[p.added%len(p.shards)]
	p.added++
}

// RemoveNode takes out a node whose containers have all been released.
func (s *Scheduler) RemoveNode(n *Node) {
	s.SetStale(n, false)
	n.gone = true
	s.dropClaimsOn(n)
	s.unreserve(n)
	s.reindex(n)
	same := func(o *Node) bool { return o == n }
	h := s.hosts[n.ID.Host]
	if h.nodes = slices.DeleteFunc(h.nodes, same); len(h.nodes) == 0 {
		delete(s.hosts, n.ID.Host)
	}
	if n.rack.nodes = slices.DeleteFunc(n.rack.nodes, same); len(n.rack.nodes) == 0 {
		delete(s.racks, n.Rack)
	}
	s.countNode(n, -1)
}

// ResizeNode changes a node's size. Containers that no longer fit go on running.
func (s *Scheduler) ResizeNode(n *Node, size yarn.Resource) {
	s.unreserve(n)
	s.countNode(n, -1)
	n.Size = size
	s.countNode(n, 1)
	s.gainRoom(n)
}

// SetStale says that a node has missed its heartbeats, or is heard again. A quiet node gets nothing.
func (s *Scheduler) SetStale(n *Node, quiet bool) {
	if n.quiet == quiet {
		return
	}
	if n.quiet = quiet; quiet {
		s.quiet++
		n.partition.quiet++
		s.unreserve(n)
	} else {
		s.quiet--
		n.partition.quiet--
	}
	s.gainRoom(n)
}

func (s *Scheduler) countNode(n *Node, sign int) {
	p := n.partition
	p.nodes, s.nodes = p.nodes+sign, s.nodes+sign
	p.size, s.size = p.size.Add(n.Size.Times(int64(sign))), s.size.Add(n.Size.Times(int64(sign)))
	if p.sizes[n.Size] += sign; sign > 0 {
		s.largest = s.largest.Max(n.Size)
	} else if p.sizes[n.Size] == 0 {
		delete(p.sizes, n.Size)
		s.largest = yarn.Resource{}
		for _, p := range s.partitions {
			s.largest = s.largest.Max(p.largest())
		}
	}
	s.InvalidateLimits()
}

// largest is the most that any node has, in each dimension.
func (p *Partition) largest() (most yarn.Resource) {
	for size := range p.sizes {
		most = most.Max(size)
	}
	return most
}

// someNodeHolds reports whether size would fit any node of a partition if it were empty.
func (s *Scheduler) someNodeHolds(p *Partition, size yarn.Resource) bool {
	for total := range p.sizes {
		if s.Fits(size, total) {
			return true
		}
	}
	return false
}

func (s *Scheduler) gainRoom(n *Node) {
	s.reindex(n)
	s.changed = true
	s.freed++
	if n.held.ask != nil && !n.held.ripening && !s.rules.HeartbeatMode {
		n.held.ripening = true
		n.partition.ripening = append(n.partition.ripening, n)
	}
}

// isOpen reports whether the node could take some container now. The indexes hold exactly the open nodes.
func (s *Scheduler) isOpen(n *Node) bool {
	return !n.gone && !n.quiet && n.held.ask == nil && s.Fits(s.settings.MinSize, n.Free())
}

func (s *Scheduler) reindex(n *Node) {
	open, free := s.isOpen(n), s.counted(n.Free())
	n.shard.update(n, inShard, open, free)
	if n.rack.index != nil {
		n.rack.index.update(n, inRack, open, free)
	}
}

// indexRacks is called when an ask names a rack. The order of an index depends on when it was built, and breaks ties
// between nodes, so a search must never be what builds one: an explanation searches too.
func (s *Scheduler) indexRacks() {
	if s.racksIndexed {
		return
	}
	s.racksIndexed = true
	for _, r := range s.racks {
		r.index = &nodeIndex{}
		for _, n := range r.nodes {
			r.index.update(n, inRack, s.isOpen(n), s.counted(n.Free()))
		}
	}
}
