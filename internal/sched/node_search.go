package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// A nodeSearch looks for a node in the indexes. It writes nothing, so proposers may search at the same time.
type nodeSearch struct {
	nodes     *nodeTracker
	partition *Partition
	ask       *Ask          // whose blacklist, locality and constraints the node must suit; nil for any node
	minFree   yarn.Resource // what the node must have free
	pack      bool          // prefer the fullest node, instead of the emptiest
	reserving bool          // the node is to be reserved, so one with preemption claims or a pin will not do
	proposers *proposers    // nil to search on this thread alone
}

// searchFor looks for a node for one container of an ask, in the ask's own partition.
func (t *nodeTracker) searchFor(k *Ask) nodeSearch {
	return nodeSearch{nodes: t, partition: k.account.Partition, ask: k, minFree: k.Size, pack: t.pack}
}

// suits makes every check of a node but that of its free resources.
func (q *nodeSearch) suits(n *Node) bool {
	if q.ask == nil {
		return true
	}
	if n.partition != q.partition || q.reserving && (n.claims != nil || n.pin != nil) {
		return false
	}
	_, allowed := q.ask.LocalityOn(n)
	return allowed && !q.ask.App.Blacklists(n) && q.nodes.calc.fits(q.ask.Size, n.Size)
}

// accepts makes every check of a node that did not come from an index.
func (q *nodeSearch) accepts(n *Node) bool {
	schedulable := n.links[inPartition].bucket != nil
	return schedulable && q.nodes.calc.fits(q.minFree, n.Free()) && q.suits(n)
}

// inIndex returns the emptiest node of an index that suits, or the fullest when packing.
func (q *nodeSearch) inIndex(x *nodeIndex, kind listKind) *Node {
	nodes := nodeCursor{index: x, kind: kind, calc: q.nodes.calc, minFree: q.minFree, bucket: len(x.buckets) - 1, step: -1}
	if q.pack {
		nodes.bucket, _ = slices.BinarySearchFunc(x.buckets, q.minFree[yarn.Memory], func(b *bucket, memory int64) int {
			return int(b.free[yarn.Memory] - memory)
		})
		nodes.step = 1
	}
	for checked := 0; checked < longSearch || q.proposers == nil; checked++ {
		if n := nodes.next(); n == nil || q.suits(n) {
			return n
		}
	}
	return q.proposers.finish(*q, nodes)
}

// A nodeCursor goes through the nodes of an index that have minFree, bucket by bucket.
type nodeCursor struct {
	index        *nodeIndex
	kind         listKind
	calc         *calculator
	minFree      yarn.Resource
	bucket, step int   // the next bucket, and the direction
	node         *Node // the next in the bucket before that one, or nil
}

// next returns nil after the last node.
func (c *nodeCursor) next() *Node {
	buckets := c.index.buckets
	for ; c.node == nil; c.bucket += c.step {
		if c.bucket < 0 || c.bucket >= len(buckets) || buckets[c.bucket].free[yarn.Memory] < c.minFree[yarn.Memory] {
			return nil
		}
		if c.calc.fits(c.minFree, buckets[c.bucket].free) {
			c.node = buckets[c.bucket].head
		}
	}
	n := c.node
	c.node = n.links[c.kind].next
	return n
}

// nodeLocal returns a node of the requested host with the largest remaining count.
func (q *nodeSearch) nodeLocal() (best *Node) {
	var largestCount int32
	for _, r := range q.ask.hosts {
		if r.count <= largestCount {
			continue
		}
		h := q.nodes.hosts[r.name]
		if h == nil {
			continue
		}
		for _, n := range h.nodes {
			if !q.accepts(n) {
				continue
			}
			if onRack, _ := q.ask.RequestAt(n.Rack); onRack > 0 { // a host counts only while its rack is requested too
				best = n
				largestCount = r.count
				break
			}
		}
	}
	return best
}

// rackLocal returns a node of the requested rack with the largest remaining count.
func (q *nodeSearch) rackLocal() (best *Node) {
	var largestCount int32
	for _, r := range q.ask.racks {
		rack := q.nodes.racks[r.name]
		if rack == nil || r.count <= largestCount || r.noRelax || q.ask.App.blacklist[r.name] {
			continue
		}
		if n := q.inIndex(rack.index, inRack); n != nil {
			best = n
			largestCount = r.count
		}
	}
	return best
}

// nearest returns a node with the best locality that the ask can have now, or nil.
func (q *nodeSearch) nearest() *Node {
	if n := q.nodeLocal(); n != nil {
		return n
	}
	if n := q.rackLocal(); n != nil || q.ask.NoRelaxLocality {
		return n
	}
	return q.inIndex(&q.partition.index, inPartition)
}

// hasFree reports whether any schedulable node of a partition has this much free.
func (t *nodeTracker) hasFree(p *Partition, size yarn.Resource) bool {
	q := nodeSearch{nodes: t, minFree: size}
	return q.inIndex(&p.index, inPartition) != nil
}

// canPlace reports whether a container of an ask fits a node of its own partition now, and under the maximum capacity
// of each of its queues.
func (t *nodeTracker) canPlace(k *Ask) bool {
	q := t.searchFor(k)
	return t.calc.queueAtMaxCapacity(k) == nil && q.nearest() != nil
}

// wouldSuit reports whether an ask could be granted on a node if the node had enough free.
func (t *nodeTracker) wouldSuit(k *Ask, n *Node) bool {
	q := t.searchFor(k)
	return k.App.active && !n.removed && !n.stale && q.suits(n)
}

// hasUsableHost reports whether a host that the ask still requests has a node that it could use, once that had enough free.
func (t *nodeTracker) hasUsableHost(k *Ask) bool {
	for _, r := range k.hosts {
		if r.count > 0 && t.hosts[r.name] != nil && t.anyUsable(k, t.hosts[r.name].nodes) {
			return true
		}
	}
	return false
}

// hasUsableRack is hasUsableHost for the racks that the ask may relax to.
func (t *nodeTracker) hasUsableRack(k *Ask) bool {
	for _, r := range k.racks {
		if r.count > 0 && !r.noRelax && t.racks[r.name] != nil && t.anyUsable(k, t.racks[r.name].nodes) {
			return true
		}
	}
	return false
}

func (t *nodeTracker) anyUsable(k *Ask, nodes []*Node) bool {
	for _, n := range nodes {
		if !n.stale && n.partition == k.account.Partition && !k.App.Blacklists(n) && t.calc.fits(k.Size, n.Size) {
			return true
		}
	}
	return false
}
