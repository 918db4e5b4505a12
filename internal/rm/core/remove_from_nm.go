package core

import (
	"slices"

	"heddle/internal/yarn"
)

// removeFromNM lets the node stop reporting a container that has exited, by way of ContainersToBeRemovedFromNM. For an
// AM's container that waits until the consequences of its exit are durable, or a restart would take the AM for one that
// never ran. a is nil if the core no longer has the application.
func (n *node) removeFromNM(id yarn.ContainerID, a *app) {
	switch {
	case a == nil || a.lastWriteSeq <= n.core.durableSeq || !a.wasAM(id):
		n.queueRemoval(id)
	case !slices.Contains(n.amsAwaitingWrite, id):
		n.containers.remove(id)
		n.amsAwaitingWrite = append(n.amsAwaitingWrite, id)
		n.core.onceWritten(func() {
			n.amsAwaitingWrite = n.amsAwaitingWrite[1:]
			n.queueRemoval(id)
		})
	}
}

// queueRemoval gathers a node's removals for RemoveFromNMDelay. AMs acknowledge exits one by one, and a
// HeartbeatResponsePart for each would cost as much as scheduling the container did.
func (n *node) queueRemoval(id yarn.ContainerID) {
	if c := n.core; len(n.toRemoveFromNM) == 0 {
		if len(c.nodesWithRemovals) == 0 {
			c.removalsDue = c.now.Add(c.settings.RemoveFromNMDelay)
		}
		c.nodesWithRemovals = append(c.nodesWithRemovals, n)
	}
	n.toRemoveFromNM = append(n.toRemoveFromNM, id)
}

// flushRemovals puts the queued removals in the heartbeat responses, once they are due.
func (c *Core) flushRemovals() {
	if c.now.Before(c.removalsDue) {
		return
	}
	for _, n := range c.nodesWithRemovals {
		for _, id := range n.toRemoveFromNM {
			n.containers.remove(id)
		}
		n.response().ContainersToBeRemovedFromNM = slices.Clone(n.toRemoveFromNM)
		n.toRemoveFromNM = n.toRemoveFromNM[:0]
	}
	c.nodesWithRemovals = emptied(c.nodesWithRemovals)
}
