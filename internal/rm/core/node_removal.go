package core

import (
	"slices"

	"heddle/internal/yarn"
)

// removeFromNM lets the node drop a container that has exited. An AM's stays until what came of its exit is durable, or a
// restart would take it for one that never ran. The application is nil if it has gone.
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

// queueRemoval gathers a node's containers for a moment. Their AMs acknowledge them one by one, and an order for
// each would cost as much as scheduling it.
func (n *node) queueRemoval(id yarn.ContainerID) {
	if c := n.core; len(n.toRemoveFromNM) == 0 {
		if len(c.nodesWithRemovals) == 0 {
			c.removalsDue = c.now.Add(c.settings.RemoveFromNMDelay)
		}
		c.nodesWithRemovals = append(c.nodesWithRemovals, n)
	}
	n.toRemoveFromNM = append(n.toRemoveFromNM, id)
}

func (c *Core) flushRemovals() {
	if c.now.Before(c.removalsDue) {
		return
	}
	for _, n := range c.nodesWithRemovals {
		n.prefetchForgotten()
		for _, id := range n.toRemoveFromNM {
			n.containers.remove(id)
		}
		n.response().ContainersToBeRemovedFromNM, n.toRemoveFromNM = slices.Clone(n.toRemoveFromNM), n.toRemoveFromNM[:0]
	}
	c.nodesWithRemovals = emptied(c.nodesWithRemovals)
}
