package core

import (
	"time"

	"heddle/internal/yarn"
)

// Exclude is an operator's refreshNodes. It names every node that the host lists rule out. A node that was
// decommissioning and is in neither Nodes nor Undecided is recommissioned. The reply does not wait for the writes: see
// AwaitWrites. Hadoop: NodesListManager.
type Exclude struct {
	Nodes     []Exclusion
	Undecided []yarn.NodeID // stay as they are
}

// An Exclusion decommissions a node once it has no work left, or when Timeout has passed. A negative Timeout is for ever.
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

func (in Exclude) serve(c *Core, from sender[Done]) {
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
	from.reply(Done{})
}

func (n *node) exclude(deadline time.Time) {
	n.decommissionDeadline = deadline
	n.fire(nodeExcluded)
	n.checkDecommissioning()
}

// excludeAfterRestart keeps the deadline that the node had before the restart, if it was decommissioning then.
func (n *node) excludeAfterRestart(e *Exclusion) {
	if n.stored != nil && n.stored.Decommissioning {
		n.exclude(n.stored.LeaveBy)
	} else {
		n.exclude(e.deadline(n.core.now))
	}
}

// wasLeavingGracefully reports whether an excluded node that registers may have been in a graceful decommission, before
// its own reconnection or the ResourceManager's restart. Such a node is let in. Hadoop shuts it down, and so loses the
// work that it was waiting for.
func (c *Core) wasLeavingGracefully(id yarn.NodeID) bool {
	n := c.nodes.byID[id]
	return c.recovery.awaitedNodes[id] != nil || n != nil && n.state == yarn.NodeDecommissioning
}

// startDecommissioning keeps the node in the scheduler for the sake of its containers, but stops grants on it.
func (n *node) startDecommissioning() {
	n.setStale(n.stale)
	n.core.nodes.watch(n)
	n.reportedUnusable = true
	n.core.nodes.addUpdate(n)
}

// checkDecommissioning decommissions the node if it has no work left, or its deadline has passed. Until then, only what
// its containers use counts toward the cluster's size.
// Hadoop: DecommissioningNodesWatcher.checkReadyToBeDecommissioned.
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
		if isUnfinished(watch.nodes.byNode[n.http]) {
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
