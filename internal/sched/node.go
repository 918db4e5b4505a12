package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// A Partition is a set of nodes with a ledger of its own. Every node is in the default one.
type Partition struct {
	size   yarn.Resource
	nodes  int
	added  int                   // nodes ever, to deal them out among the shards
	sizes  map[yarn.Resource]int // nodes, by size
	root   *Account
	shards []nodeIndex // one for each proposer

	reserved [sizeBits + 1]nodeList // reserved nodes, by the bit of the size that they wait for, oldest first
	holding  shapeSet               // the bits whose lists are not empty
	ripening []*Node                // reserved nodes that have gained room since the last pass
}

func newPartition(shards int) *Partition {
	return &Partition{sizes: map[yarn.Resource]int{}, shards: make([]nodeIndex, shards)}
}

type host struct{ nodes []*Node }

type rack struct {
	nodes []*Node
	index *nodeIndex // kept only once some ask has named the rack
}

// A Node is a usable node's share of the ledger.
type Node struct {
	ID         yarn.NodeID
	Rack       string
	Size, Used yarn.Resource
	Containers int

	partition *Partition
	shard     *nodeIndex
	rack      *rack
	quiet     bool
	gone      bool
	links     [lists]link
	held      reservation
}

// Free is what the node has left. It is negative in a dimension that is not counted, or after the node has shrunk.
func (n *Node) Free() yarn.Resource { return n.Size.Sub(n.Used) }

// Cluster is the sum of the usable nodes.
func (s *Scheduler) Cluster() yarn.Resource { return s.partitions[0].size }

// Nodes counts the usable nodes.
func (s *Scheduler) Nodes() int { return s.partitions[0].nodes }

// NodesIn counts the usable nodes of a rack.
func (s *Scheduler) NodesIn(name string) int {
	if r := s.racks[name]; r != nil {
		return len(r.nodes)
	}
	return 0
}

// AddNode makes a node usable.
func (s *Scheduler) AddNode(id yarn.NodeID, rackName string, size yarn.Resource) *Node {
	if s.hosts[id.Host] == nil {
		s.hosts[id.Host] = &host{}
	}
	if s.racks[rackName] == nil {
		s.racks[rackName] = &rack{}
	}
	p, h := s.partitions[0], s.hosts[id.Host]
	n := &Node{ID: id, Rack: rackName, Size: size, partition: p, shard: &p.shards[p.added%len(p.shards)], rack: s.racks[rackName]}
	p.added++
	h.nodes, n.rack.nodes = append(h.nodes, n), append(n.rack.nodes, n)
	s.countNode(n, 1)
	s.gainRoom(n)
	return n
}

// RemoveNode takes out a node whose containers have all been released.
func (s *Scheduler) RemoveNode(n *Node) {
	s.SetQuiet(n, false)
	n.gone = true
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

// SetQuiet says that a node has missed its heartbeats, or is heard again. A quiet node gets nothing.
func (s *Scheduler) SetQuiet(n *Node, quiet bool) {
	if n.quiet == quiet {
		return
	}
	if n.quiet = quiet; quiet {
		s.quiet++
		s.unreserve(n)
	} else {
		s.quiet--
	}
	s.gainRoom(n)
}

func (s *Scheduler) countNode(n *Node, sign int) {
	p := n.partition
	p.nodes += sign
	p.size = p.size.Add(n.Size.Times(int64(sign)))
	if p.sizes[n.Size] += sign; sign > 0 {
		s.largest = s.largest.Max(n.Size)
	} else if p.sizes[n.Size] == 0 {
		delete(p.sizes, n.Size)
		s.largest = yarn.Resource{}
		for size := range p.sizes {
			s.largest = s.largest.Max(size)
		}
	}
	s.Reshape()
}

// someNodeHolds reports whether size would fit any node if it were empty.
func (s *Scheduler) someNodeHolds(size yarn.Resource) bool {
	for total := range s.partitions[0].sizes {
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

func (s *Scheduler) indexOf(r *rack) *nodeIndex {
	if r.index == nil {
		r.index = &nodeIndex{}
		for _, n := range r.nodes {
			r.index.update(n, inRack, s.isOpen(n), s.counted(n.Free()))
		}
	}
	return r.index
}
