package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// An operator's calls about nodes.
type (
	// Exclude names every node that the host lists rule out, and is answered with nil. A node that was
	// decommissioning and is in neither list goes back into service.
	Exclude struct {
		Nodes     []Exclusion
		Undecided []yarn.NodeID // stay as they are
	}
	// ResizeNodes is answered with nil.
	ResizeNodes struct{ Sizes []yarn.NodeResize }
	// AwaitWrites is answered with nil once every earlier write is durable. The two above do not wait for theirs.
	AwaitWrites struct{}
)

// An Exclusion sends a node away once it has nothing left to do, or when Patience has passed. Negative is for ever.
type Exclusion struct {
	Node    yarn.NodeID
	Timeout time.Duration
}

func (e *Exclusion) deadline(now time.Time) time.Time {
	if e.Timeout < 0 {
		return time.Time{}
	}
	return now.Add(e.Timeout)
}

func (AwaitWrites) apply(c *Core, ticket Ticket) {
	if c.durableSeq == c.lastWriteSeq {
		c.reply(ticket, nil, nil)
	} else {
		c.onceWritten(func() { c.reply(ticket, nil, nil) })
	}
}

// ErrExcluded refuses a node that the host lists rule out.
func ErrExcluded(id yarn.NodeID) error {
	return yarn.ErrRefused.Errorf("Disallowed NodeManager %v: the lists in yarn.resourcemanager.nodes.include-path and exclude-path rule its host out", id)
}

func (in Exclude) apply(c *Core, ticket Ticket) {
	named := map[yarn.NodeID]bool{}
	for _, id := range in.Undecided {
		named[id] = true
	}
	for _, e := range in.Nodes {
		named[e.Node] = true
		if n := c.nodes.byID[e.Node]; n != nil && !n.isInactive() {
			n.exclude(e.deadline(c.now))
			n.save()
		}
	}
	for _, n := range c.nodes.watched() {
		if n.state == yarn.NodeDecommissioning && !named[n.id] {
			n.fire(nodeRecommissioned)
			n.save()
		}
	}
	c.reply(ticket, nil, nil)
}

func (n *node) exclude(leaveBy time.Time) {
	n.decommissionDeadline = leaveBy
	n.fire(nodeExcluded)
	n.checkDecommissioning()
}

// excludeAfterRestart keeps the time limit that the node had before, if it was decommissioning then.
func (n *node) excludeAfterRestart(e *Exclusion) {
	if n.stored != nil && n.stored.Decommissioning {
		n.exclude(n.stored.LeaveBy)
	} else {
		n.exclude(e.deadline(n.core.now))
	}
}

// wasLeavingGracefully reports whether an excluded node was in the middle of leaving gracefully, before its own reconnection or
// the ResourceManager's restart. Hadoop sends it away, and so loses the work that it was waiting for.
func (c *Core) wasLeavingGracefully(id yarn.NodeID) bool {
	n := c.nodes.byID[id]
	return c.recovery.awaitedNodes[id] != nil || n != nil && n.state == yarn.NodeDecommissioning
}

// startDecommissioning keeps the node in the engine for the sake of its containers, closed to new ones.
func (n *node) startDecommissioning() {
	n.setStale(n.stale)
	n.core.nodes.watch(n)
	n.reportedUnusable = true
	n.core.nodes.addUpdate(n)
}

// checkDecommissioning sends a decommissioning node away if it is time. Until then, only what it holds counts toward the cluster's size.
func (n *node) checkDecommissioning() {
	if !n.decommissionDeadline.IsZero() && !n.core.now.Before(n.decommissionDeadline) || !n.hasWorkLeft() {
		n.fire(nodeDrained)
	} else if n.schedNode != nil && n.schedNode.Size != n.schedNode.Used {
		n.core.sched.ResizeNode(n.schedNode, n.schedNode.Used)
	}
}

// hasWorkLeft reports whether the node has a container, shuffle data of a live application, or logs still to aggregate.
func (n *node) hasWorkLeft() bool {
	for _, a := range n.core.apps {
		if a.nodesWithFiles.has(n.serial) {
			return true
		}
	}
	for _, watch := range n.core.logAggregations {
		if watch.pendingNodes[n.id] {
			return true
		}
	}
	return false
}

func (n *node) decommission() {
	n.response().Shutdown = true
	n.deactivate()
}

func (n *node) recommission() {
	if n.schedNode == nil {
		n.addToScheduler()
	} else {
		n.core.sched.ResizeNode(n.schedNode, n.size)
		n.core.nodes.addUpdate(n)
	}
	n.setStale(n.stale)
	n.setHealth(n.health)
}

func (in ResizeNodes) apply(c *Core, ticket Ticket) {
	for _, r := range in.Sizes {
		if n := c.nodes.byID[r.ID]; n == nil || n.isInactive() {
			c.reply(ticket, nil, yarn.ErrRefused.Errorf("no node was resized, since %v is not in service; `yarn node -list` gives the ids", r.ID))
			return
		}
	}
	for _, r := range in.Sizes {
		n := c.nodes.byID[r.ID]
		if r.Size == yarn.Size(r.Size[yarn.Memory], r.Size[yarn.VCores]) { // the usual command cannot name custom types
			copy(r.Size[yarn.FirstCustom:], n.size[yarn.FirstCustom:])
		}
		c.nodes.sizeOverrides[n.id] = GivenSize{Size: r.Size, Own: n.ownSize}
		n.response().Size = r.Size
		n.setSize(r.Size)
		if n.overcommitDeadline = (time.Time{}); r.Grace >= 0 {
			n.overcommitDeadline = c.now.Add(r.Grace)
			c.nodes.watch(n)
			n.evictOvercommit()
		}
		n.save()
	}
	c.reply(ticket, nil, nil)
}

// setRegisteredSize takes the size that a node registers with. An operator's size overrules it, unless the node's settings have
// changed since. A Java node that has been resized registers with the operator's size until it restarts.
func (n *node) setRegisteredSize(size yarn.Resource) {
	given, resized := n.core.nodes.sizeOverrides[n.id]
	if resized && (size == given.Own || size == given.Size) {
		n.ownSize = given.Own
		n.setSize(given.Size)
		return
	}
	delete(n.core.nodes.sizeOverrides, n.id)
	n.overcommitDeadline = time.Time{}
	n.ownSize = size
	n.setSize(size)
}

func (n *node) setSize(size yarn.Resource) {
	if n.size = size; n.state == yarn.NodeRunning && n.schedNode.Size != size {
		n.core.sched.ResizeNode(n.schedNode, size)
	}
}

// evictOvercommit ends the containers that a node has had no room for since it shrank: the newest first, and AMs last.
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

func (t *nodeTable) watch(n *node) { t.watching[n.serial] = n }

// watched lists the nodes that each tick must look at, in a fixed order.
func (t *nodeTable) watched() []*node {
	return slices.SortedFunc(maps.Values(t.watching), func(a, b *node) int { return a.serial - b.serial })
}

func (c *Core) checkWatchedNodes() {
	for _, n := range c.nodes.watched() {
		n.evictOvercommit()
		n.expireUnconfirmed()
		if n.state == yarn.NodeDecommissioning {
			n.checkDecommissioning()
		}
		n.save()
		if n.state != yarn.NodeDecommissioning && n.overcommitDeadline.IsZero() && len(n.unconfirmed) == 0 {
			delete(c.nodes.watching, n.serial)
		}
	}
}
