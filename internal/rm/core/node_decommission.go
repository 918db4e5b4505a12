package core

import (
	"time"

	"heddle/internal/yarn"
)

// An operator's calls about nodes.
type (
	// Exclude names every node that the host lists rule out, and is answered with Done. A node that was
	// decommissioning and is in neither list goes back into service.
	Exclude struct {
		Nodes     []Exclusion
		Undecided []yarn.NodeID // stay as they are
	}
	// ResizeNodes is answered with Done.
	ResizeNodes struct{ Sizes []yarn.NodeResize }
	// AwaitWrites is answered with Done once every earlier write is durable. The two above do not wait for theirs.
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

func (in Exclude) serve(c *Core, from caller[Done]) {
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
