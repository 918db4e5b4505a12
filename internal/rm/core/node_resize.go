package core

import (
	"fmt"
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
		n.response().Size = r.Size
		n.setSize(r.Size)
		n.overcommitDeadline = time.Time{}
		if r.OverCommitTimeout >= 0 {
			n.overcommitDeadline = c.now.Add(r.OverCommitTimeout)
			c.nodes.watch(n)
			n.evictOvercommit()
		}
		n.save()
	}
	from.reply(Done{})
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
