package sched

import (
	"cmp"
	"slices"

	"heddle/internal/yarn"
)

// A listKind selects one of a node's links. A node can be on one list of each kind at once.
type listKind int

const (
	inPartition listKind = iota // a bucket of its partition's index
	inRack                      // a bucket of its rack's index
	inReserved                  // one of Partition.reserved
	inHeld                      // a bucket of Partition.held
	listKinds
)

type link struct {
	prev, next *Node
	bucket     *bucket // nil unless the list is a bucket of an index
}

// A nodeList is a doubly linked list through the nodes' own links, so that adding and removing allocate nothing.
type nodeList struct{ head, tail *Node }

func (l *nodeList) push(n *Node, kind listKind) {
	n.links[kind].prev = l.tail
	n.links[kind].next = nil
	if l.tail == nil {
		l.head = n
	} else {
		l.tail.links[kind].next = n
	}
	l.tail = n
}

func (l *nodeList) remove(n *Node, kind listKind) {
	prev := n.links[kind].prev
	next := n.links[kind].next
	if prev == nil {
		l.head = next
	} else {
		prev.links[kind].next = next
	}
	if next == nil {
		l.tail = prev
	} else {
		next.links[kind].prev = prev
	}
	n.links[kind] = link{}
}

// A bucket holds the nodes that have exactly the same free resources, longest unchanged first.
type bucket struct {
	free yarn.Resource
	nodeList
}

// A nodeIndex finds nodes by their free resources. Container sizes are rounded, so there are far fewer buckets than
// nodes. Hadoop's multi-node placement sorts the nodes instead: MultiNodeSortingManager.
type nodeIndex struct {
	buckets []*bucket // none empty; by free memory, then the other dimensions, least first
	spare   []*bucket // empty ones, for reuse
}

// position returns where the bucket for some free resources is, or would be inserted.
func (x *nodeIndex) position(free *yarn.Resource) (at int, found bool) {
	return slices.BinarySearchFunc(x.buckets, free, func(b *bucket, free *yarn.Resource) int {
		if more := b.free[yarn.Memory] - free[yarn.Memory]; more != 0 {
			return cmp.Compare(more, 0)
		}
		return slices.Compare(b.free[:], free[:])
	})
}

// update takes a node out of its bucket and, if it is schedulable, puts it at the end of the bucket for free.
func (x *nodeIndex) update(n *Node, kind listKind, schedulable bool, free yarn.Resource) {
	if b := n.links[kind].bucket; b != nil {
		b.remove(n, kind)
		if b.head == nil {
			at, _ := x.position(&b.free)
			x.buckets = slices.Delete(x.buckets, at, at+1)
			x.spare = append(x.spare, b)
		}
	}
	if !schedulable {
		return
	}
	if len(x.spare) == 0 {
		x.spare = append(x.spare, &bucket{})
	}
	fresh := x.spare[len(x.spare)-1]
	fresh.free = free
	at, found := x.position(&fresh.free)
	if !found {
		x.buckets = slices.Insert(x.buckets, at, fresh)
		x.spare = x.spare[:len(x.spare)-1]
	}
	x.buckets[at].push(n, kind)
	n.links[kind].bucket = x.buckets[at]
}
