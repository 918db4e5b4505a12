package sched

import (
	"cmp"
	"slices"

	"heddle/internal/yarn"
)

// The lists that a node can be on at once.
const (
	inShard = iota
	inRack
	inReserved
	lists
)

type link struct {
	prev, next *Node
	bucket     *bucket
}

// A nodeList is threaded through the nodes' own links, so that joining and leaving allocate nothing.
type nodeList struct{ head, tail *Node }

func (l *nodeList) push(n *Node, which int) {
	n.links[which].prev, n.links[which].next = l.tail, nil
	if l.tail == nil {
		l.head = n
	} else {
		l.tail.links[which].next = n
	}
	l.tail = n
}

func (l *nodeList) remove(n *Node, which int) {
	prev, next := n.links[which].prev, n.links[which].next
	if prev == nil {
		l.head = next
	} else {
		prev.links[which].next = next
	}
	if next == nil {
		l.tail = prev
	} else {
		next.links[which].prev = prev
	}
	n.links[which] = link{}
}

// A bucket holds the nodes that have exactly the same room, longest unchanged first.
type bucket struct {
	free yarn.Resource
	nodeList
}

// A nodeIndex finds nodes by their room. Sizes are rounded, so there are far fewer buckets than nodes.
type nodeIndex struct {
	buckets []*bucket // none empty; by free memory, then the other dimensions, least first
	spare   []*bucket
}

func (x *nodeIndex) position(free *yarn.Resource) (int, bool) {
	return slices.BinarySearchFunc(x.buckets, free, func(b *bucket, free *yarn.Resource) int {
		if more := b.free[yarn.Memory] - free[yarn.Memory]; more != 0 {
			return cmp.Compare(more, 0)
		}
		return slices.Compare(b.free[:], free[:])
	})
}

func (x *nodeIndex) update(n *Node, which int, open bool, free yarn.Resource) {
	if b := n.links[which].bucket; b != nil {
		if b.remove(n, which); b.head == nil {
			at, _ := x.position(&b.free)
			x.buckets, x.spare = slices.Delete(x.buckets, at, at+1), append(x.spare, b)
		}
	}
	if !open {
		return
	}
	if len(x.spare) == 0 {
		x.spare = append(x.spare, &bucket{})
	}
	fresh := x.spare[len(x.spare)-1]
	fresh.free = free
	at, found := x.position(&fresh.free)
	if !found {
		x.buckets, x.spare = slices.Insert(x.buckets, at, fresh), x.spare[:len(x.spare)-1]
	}
	x.buckets[at].push(n, which)
	n.links[which].bucket = x.buckets[at]
}

// A search is a question put to an index. Answering it writes nothing, so proposers may search at once.
type search struct {
	s         *Scheduler
	partition *Partition
	ask       *Ask          // whose blacklist and rows the node must suit; nil for any node
	room      yarn.Resource // that the node must have free
	pack      bool
	skip      map[*Node]bool

	reserving bool // a node that has claims will not do
}

// searchFor looks for room for an ask in its own partition.
func (s *Scheduler) searchFor(k *Ask) search {
	return search{s: s, partition: k.account.Partition, ask: k, room: k.Size, pack: s.settings.Pack}
}

func (q *search) suits(n *Node) bool {
	if q.ask == nil {
		return true
	}
	if n.partition != q.partition || q.reserving && n.clearing != nil {
		return false
	}
	_, allowed := q.ask.Level(n)
	return allowed && !q.ask.App.Blacklists(n) && q.s.Fits(q.ask.Size, n.Size) && !q.skip[n]
}

// accepts is suits for a node that did not come from an index.
func (q *search) accepts(n *Node) bool {
	return n.links[inShard].bucket != nil && q.s.Fits(q.room, n.Free()) && q.suits(n)
}

// in returns the emptiest node that suits, or the fullest when packing.
func (q *search) in(x *nodeIndex, which int) *Node {
	i, step := len(x.buckets)-1, -1
	if q.pack {
		i, _ = slices.BinarySearchFunc(x.buckets, q.room[yarn.Memory], func(b *bucket, memory int64) int {
			return int(b.free[yarn.Memory] - memory)
		})
		step = 1
	}
	for ; i >= 0 && i < len(x.buckets) && x.buckets[i].free[yarn.Memory] >= q.room[yarn.Memory]; i += step {
		if !q.s.Fits(q.room, x.buckets[i].free) {
			continue
		}
		for n := x.buckets[i].head; n != nil; n = n.links[which].next {
			if q.suits(n) {
				return n
			}
		}
	}
	return nil
}

// better returns whichever node the search prefers. Either may be nil.
func (q *search) better(a, b *Node) *Node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	if freeA, freeB := a.Free()[yarn.Memory], b.Free()[yarn.Memory]; freeA != freeB && (freeB < freeA) == q.pack {
		return b
	}
	return a
}

// anywhere searches the whole partition.
func (q *search) anywhere() (best *Node) {
	for i := range q.partition.shards {
		best = q.better(best, q.in(&q.partition.shards[i], inShard))
	}
	return best
}

// onHosts returns a node of the wanted host with the largest remaining count.
func (q *search) onHosts() (best *Node) {
	var most int32
	for _, r := range q.ask.hosts {
		if r.count <= most {
			continue
		}
		if h := q.s.hosts[r.place]; h != nil {
			for _, n := range h.nodes {
				if q.accepts(n) {
					if onRack, _ := q.ask.Row(n.Rack); onRack > 0 {
						best, most = n, r.count
						break
					}
				}
			}
		}
	}
	return best
}

// onRacks returns a node of the wanted rack with the largest remaining count.
func (q *search) onRacks() (best *Node) {
	var most int32
	for _, r := range q.ask.racks {
		if rack := q.s.racks[r.place]; rack != nil && r.count > most && !r.strict && !q.ask.App.blacklist[r.place] {
			if n := q.in(rack.index, inRack); n != nil {
				best, most = n, r.count
			}
		}
	}
	return best
}

// nearest returns the best node at any level that the ask's rows allow.
func (q *search) nearest() *Node {
	if n := q.onHosts(); n != nil {
		return n
	}
	if n := q.onRacks(); n != nil || q.ask.NoRelaxLocality {
		return n
	}
	return q.anywhere()
}

// hasRoom reports whether any open node has this much free.
func (s *Scheduler) hasRoom(p *Partition, room yarn.Resource) bool {
	q := search{s: s, room: room}
	for i := range p.shards {
		if q.in(&p.shards[i], inShard) != nil {
			return true
		}
	}
	return false
}
