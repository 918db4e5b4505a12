package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// ResizeNodes is an operator's updateNodeResource. It resizes all of the nodes or none. The reply does not wait for the
// writes: see AwaitWrites.
type ResizeNodes struct{ Sizes []yarn.NodeResize }

func (in ResizeNodes) serve(c *Core, from sender[Done]) {
	for _, r := range in.Sizes {
		if n := c.nodes.byID[r.ID]; n == nil || n.isInactive() {
			from.fail(yarn.ErrRefused.Errorf("no node was resized, since %v is not in service; `yarn node -list` gives the ids", r.ID))
			return
		}
	}
	for _, r := range in.Sizes {
		n := c.nodes.byID[r.ID]
		if r.Size == yarn.Size(r.Size[yarn.Memory], r.Size[yarn.VCores]) { // the usual command cannot name custom types
			copy(r.Size[yarn.FirstCustom:], n.size[yarn.FirstCustom:])
		}
		c.nodes.sizeOverrides[n.id] = SizeOverride{Size: r.Size, Own: n.ownSize}
		n.resize(r.Size, r.OverCommitTimeout)
	}
	from.reply(Done{})
}

// NodeSizes are the memory and vcores that dynamic-resources.xml gives to nodes. They take the place of a node's own.
type NodeSizes map[yarn.NodeID]yarn.NodeResize

// sizeOf gives the size of a node whose own is given. It keeps the amounts of custom types, which the file cannot name.
func (sizes NodeSizes) sizeOf(id yarn.NodeID, own yarn.Resource) yarn.Resource {
	if entry, listed := sizes[id]; listed {
		copy(own[:yarn.FirstCustom], entry.Size[:])
	}
	return own
}

// ListNodeSizes is an operator's refreshNodesResources. A node that is not in service gets its size when it registers, and
// one that has left the list keeps its size until then. The reply does not wait for the writes: see AwaitWrites.
type ListNodeSizes struct{ Sizes NodeSizes }

func (in ListNodeSizes) serve(c *Core, from sender[Done]) {
	c.nodes.listedSizes = in.Sizes
	for _, id := range slices.SortedFunc(maps.Keys(in.Sizes), yarn.NodeID.Compare) {
		n := c.nodes.byID[id]
		if n == nil || n.isInactive() {
			continue
		}
		delete(c.nodes.sizeOverrides, id)
		n.ownSize = in.Sizes.sizeOf(id, n.ownSize)
		n.resize(n.ownSize, in.Sizes[id].OverCommitTimeout)
	}
	from.reply(Done{})
}

// resize tells the NodeManager too. If overCommitTimeout is negative, containers that do not fit stay to their end.
func (n *node) resize(size yarn.Resource, overCommitTimeout time.Duration) {
	n.response().Size = size
	n.setSize(size)
	n.overcommitDeadline = time.Time{}
	if overCommitTimeout >= 0 {
		n.overcommitDeadline = n.core.now.Add(overCommitTimeout)
		n.core.nodes.watch(n)
		n.evictOvercommit()
	}
	n.save()
}

// givenSize is the size that an operator has given the node, by a call or in the file. It is zero if there is none.
func (n *node) givenSize() yarn.Resource {
	if _, listed := n.core.nodes.listedSizes[n.id]; listed {
		return n.size
	}
	return n.core.nodes.sizeOverrides[n.id].Size
}

// setRegisteredSize takes the size that a node registers with. An operator's size overrides it, unless the node's
// settings have changed since. A Java NodeManager that has been resized registers with the operator's size until it
// restarts.
func (n *node) setRegisteredSize(size yarn.Resource) {
	override, resized := n.core.nodes.sizeOverrides[n.id]
	if resized && (size == override.Own || size == override.Size) {
		n.ownSize = override.Own
		n.setSize(override.Size)
		return
	}
	delete(n.core.nodes.sizeOverrides, n.id)
	n.overcommitDeadline = time.Time{}
	n.ownSize = size
	n.setSize(size)
}

func (n *node) setSize(size yarn.Resource) {
	n.size = size
	if n.state == yarn.NodeRunning && n.schedNode.Size != size {
		n.core.sched.ResizeNode(n.schedNode, size)
	}
}

// evictOvercommit preempts containers until the rest fit a node that has shrunk, once the overcommit timeout has
// passed: the newest first, and AMs last. Hadoop: AbstractYarnScheduler.signalContainersIfOvercommitted.
func (n *node) evictOvercommit() {
	if n.overcommitDeadline.IsZero() || n.core.now.Before(n.overcommitDeadline) {
		return
	}
	n.overcommitDeadline = time.Time{}
	newestFirst := n.containers.sorted()
	slices.Reverse(newestFirst)
	for _, ams := range []bool{false, true} {
		for _, ct := range newestFirst {
			if !ct.ended() && ct.AM == ams && !n.core.sched.Fits(n.schedNode.Used, n.size) {
				ct.end(containerKill, yarn.ExitPreempted, fmt.Sprintf("Container preempted because an operator shrank %v to %v", n.id, n.size))
			}
		}
	}
}
