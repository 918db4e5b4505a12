package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// A nodeTracker knows the usable nodes by host and by rack, keeps their totals, and keeps the node indexes up to date.
// Hadoop: ClusterNodeTracker.
type nodeTracker struct {
	calc     *calculator
	triggers *triggers
	pack     bool // Settings.Pack

	all          []*Node // oldest first
	hosts        map[string]*host
	racks        map[string]*rack
	racksIndexed bool // see indexRacks

	count, staleCount int
	size              yarn.Resource // of all partitions
	largest           yarn.Resource // the most that any node has, in each dimension
	capToLargest      bool          // see Scheduler.CapToNodes
	tags              tagCounts     // of the whole cluster
	timesFreed        uint64        // see resourcesFreed
}

// A host may run several NodeManagers, on different ports.
type host struct{ nodes []*Node }

type rack struct {
	nodes []*Node
	index *nodeIndex // nil until some ask has named a rack
	tags  tagCounts
	paper rackPaper
}

func newNodeTracker(calc *calculator, triggers *triggers, pack bool) nodeTracker {
	return nodeTracker{calc: calc, triggers: triggers, pack: pack, hosts: map[string]*host{}, racks: map[string]*rack{}}
}

// add lists a node under its host and its rack.
func (t *nodeTracker) add(n *Node) {
	t.all = append(t.all, n)
	h := t.hosts[n.ID.Host]
	if h == nil {
		h = &host{}
		t.hosts[n.ID.Host] = h
	}
	h.nodes = append(h.nodes, n)

	n.rack = t.racks[n.Rack]
	if n.rack == nil {
		n.rack = &rack{}
		if t.racksIndexed {
			n.rack.index = &nodeIndex{}
		}
		t.racks[n.Rack] = n.rack
	}
	n.rack.nodes = append(n.rack.nodes, n)
}

// remove takes a node that is marked as removed out of the indexes, and undoes add.
func (t *nodeTracker) remove(n *Node) {
	t.reindex(n)
	same := func(o *Node) bool { return o == n }
	t.all = slices.DeleteFunc(t.all, same)
	h := t.hosts[n.ID.Host]
	h.nodes = slices.DeleteFunc(h.nodes, same)
	if len(h.nodes) == 0 {
		delete(t.hosts, n.ID.Host)
	}
	n.rack.nodes = slices.DeleteFunc(n.rack.nodes, same)
	if len(n.rack.nodes) == 0 {
		delete(t.racks, n.Rack)
	}
}

// addToTotals counts a node in the cluster and in its partition. The caller must invalidate the limits.
func (t *nodeTracker) addToTotals(n *Node) {
	p := n.partition
	p.nodes++
	p.size = p.size.Add(n.Size)
	p.nodesBySize[n.Size]++
	t.count++
	t.size = t.size.Add(n.Size)
	t.largest = t.largest.Max(n.Size)
}

// subtractFromTotals undoes addToTotals. It needs all the partitions, to find the largest node that is left.
func (t *nodeTracker) subtractFromTotals(n *Node, partitions []*Partition) {
	p := n.partition
	p.nodes--
	p.size = p.size.Sub(n.Size)
	p.nodesBySize[n.Size]--
	t.count--
	t.size = t.size.Sub(n.Size)
	if p.nodesBySize[n.Size] > 0 {
		return
	}
	delete(p.nodesBySize, n.Size)
	t.largest = yarn.Resource{}
	for _, p := range partitions {
		t.largest = t.largest.Max(p.largestNode())
	}
}

// fitsEmptyNode reports whether size would fit some node of a partition if that node were empty.
func (t *nodeTracker) fitsEmptyNode(p *Partition, size yarn.Resource) bool {
	for nodeSize := range p.nodesBySize {
		if t.calc.fits(size, nodeSize) {
			return true
		}
	}
	return false
}

// resourcesFreed is reindex for a node that may be able to take more than before.
func (t *nodeTracker) resourcesFreed(n *Node) {
	t.reindex(n)
	t.triggers.changed = true
	t.triggers.freed++
	t.timesFreed++
}

// isSchedulable reports whether the node could take some container now. The indexes hold exactly these nodes.
func (t *nodeTracker) isSchedulable(n *Node) bool {
	return !n.removed && !n.stale && !n.isReserved() && t.calc.fitsMinimum(n.Free())
}

// reindex must follow every change in a node's free resources, or in whether it is schedulable.
func (t *nodeTracker) reindex(n *Node) {
	schedulable := t.isSchedulable(n)
	free := t.calc.counted(n.Free())
	n.partition.index.update(n, inPartition, schedulable, free)
	if n.rack.index != nil {
		n.rack.index.update(n, inRack, schedulable, free)
	}
	if n.pin != nil {
		t.reindexPinned(n)
	}
}

// indexRacks builds an index for each rack, when an ask first names one. The order within an index depends on when it
// was built, and breaks ties between nodes. So a search must never be what builds one: explanations search too, and
// reading must not change a later grant.
func (t *nodeTracker) indexRacks() {
	if t.racksIndexed {
		return
	}
	t.racksIndexed = true
	for _, r := range t.racks {
		r.index = &nodeIndex{}
		for _, n := range r.nodes {
			r.index.update(n, inRack, t.isSchedulable(n), t.calc.counted(n.Free()))
		}
	}
}
