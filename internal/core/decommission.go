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
	// decommissioning and is not named goes back into service.
	Exclude struct{ Nodes []Exclusion }
	// ResizeNodes is answered with nil. The sizes hold until the ResourceManager restarts.
	ResizeNodes struct{ Sizes []yarn.NodeResize }
)

// An Exclusion sends a node away once it has nothing left to do, or when Patience has passed. Negative is for ever.
type Exclusion struct {
	Node     yarn.NodeID
	Patience time.Duration
}

// ErrExcluded refuses a node that the host lists rule out.
func ErrExcluded(id yarn.NodeID) error {
	return yarn.ErrRefused.Errorf("Disallowed NodeManager %v: the lists in yarn.resourcemanager.nodes.include-path and exclude-path rule its host out", id)
}

func (in Exclude) apply(c *Core, ticket Ticket) {
	named := map[yarn.NodeID]bool{}
	for _, e := range in.Nodes {
		named[e.Node] = true
		if n := c.nodes.byID[e.Node]; n != nil && !n.isGone() {
			n.exclude(e.Patience)
		}
	}
	for _, n := range c.nodes.watched() {
		if n.state == yarn.NodeDecommissioning && !named[n.id] {
			n.fire(nodeIncluded)
		}
	}
	c.reply(ticket, nil, nil)
}

func (n *node) exclude(patience time.Duration) {
	if n.leaveBy = (time.Time{}); patience >= 0 {
		n.leaveBy = n.core.now.Add(patience)
	}
	n.fire(nodeExcluded)
	n.drain()
}

// mayRejoin reports whether an excluded node was in the middle of leaving gracefully, before its own reconnection or
// the ResourceManager's restart. Hadoop sends it away, and so loses the work that it was waiting for.
func (c *Core) mayRejoin(id yarn.NodeID) bool {
	n := c.nodes.byID[id]
	return c.recovery.expected[id] || n != nil && n.state == yarn.NodeDecommissioning
}

// startDraining keeps the node in the engine for the sake of its containers, closed to new ones.
func (n *node) startDraining() {
	n.setQuiet(n.quiet)
	n.core.nodes.watch(n)
	n.known = true
	n.core.nodes.announce(n)
}

// drain sends a decommissioning node away if it is time. Until then, only what it holds counts toward the cluster's size.
func (n *node) drain() {
	if !n.leaveBy.IsZero() && !n.core.now.Before(n.leaveBy) || !n.needed() {
		n.fire(nodeDrained)
	} else if n.entry != nil && n.entry.Size != n.entry.Used {
		n.core.sched.ResizeNode(n.entry, n.entry.Used)
	}
}

// needed reports whether the node has a container, shuffle data of a live application, or logs still to aggregate.
func (n *node) needed() bool {
	for _, a := range n.core.apps {
		if a.visited.has(n.serial) {
			return true
		}
	}
	for _, watch := range n.core.logWatches {
		if watch.nodes[n.id] {
			return true
		}
	}
	return false
}

func (n *node) sendAway() {
	n.order().Shutdown = true
	n.retire()
}

func (n *node) recommission() {
	if n.entry == nil {
		n.open()
	} else {
		n.core.sched.ResizeNode(n.entry, n.size)
		n.core.nodes.announce(n)
	}
	n.setQuiet(n.quiet)
	n.setHealth(n.health)
}

func (in ResizeNodes) apply(c *Core, ticket Ticket) {
	for _, r := range in.Sizes {
		if n := c.nodes.byID[r.ID]; n == nil || n.isGone() {
			c.reply(ticket, nil, yarn.ErrRefused.Errorf("no node was resized, since %v is not in service; `yarn node -list` gives the ids", r.ID))
			return
		}
	}
	for _, r := range in.Sizes {
		n := c.nodes.byID[r.ID]
		if r.Size == yarn.Size(r.Size[yarn.Memory], r.Size[yarn.VCores]) { // the usual command cannot name custom types
			copy(r.Size[yarn.FirstCustom:], n.size[yarn.FirstCustom:])
		}
		c.nodes.givenSizes[n.id], n.order().Size = r.Size, r.Size
		n.setSize(r.Size)
		if n.fitBy = (time.Time{}); r.Grace >= 0 {
			n.fitBy = c.now.Add(r.Grace)
			c.nodes.watch(n)
			n.shed()
		}
	}
	c.reply(ticket, nil, nil)
}

func (n *node) setSize(size yarn.Resource) {
	if n.size = size; n.state == yarn.NodeRunning && n.entry.Size != size {
		n.core.sched.ResizeNode(n.entry, size)
	}
}

// shed ends the containers that a node has had no room for since it shrank: the newest first, and masters last.
func (n *node) shed() {
	if n.fitBy.IsZero() || n.core.now.Before(n.fitBy) {
		return
	}
	n.fitBy = time.Time{}
	newestFirst := n.containers.sorted()
	slices.Reverse(newestFirst)
	for _, masters := range []bool{false, true} {
		for _, ct := range newestFirst {
			if !ct.ended() && ct.Master == masters && !n.core.sched.Fits(n.entry.Used, n.size) {
				ct.end(containerTaken, yarn.ExitPreempted, fmt.Sprintf("Container preempted because an operator shrank %v to %v", n.id, n.size))
			}
		}
	}
}

func (t *nodeTable) watch(n *node) { t.watching[n.serial] = n }

// watched lists the nodes that each tick must look at, in a fixed order.
func (t *nodeTable) watched() []*node {
	return slices.SortedFunc(maps.Values(t.watching), func(a, b *node) int { return a.serial - b.serial })
}

func (c *Core) tendNodes() {
	for _, n := range c.nodes.watched() {
		n.shed()
		if n.state == yarn.NodeDecommissioning {
			n.drain()
		}
		if n.isGone() || n.state != yarn.NodeDecommissioning && n.fitBy.IsZero() {
			delete(c.nodes.watching, n.serial)
		}
	}
}
