package core

import (
	"slices"

	"heddle/internal/yarn"
)

// forget lets the node drop a container that has exited. An AM's stays until what came of its exit is durable, or a
// restart would take it for one that never ran. The application is nil if it has gone.
func (n *node) forget(id yarn.ContainerID, a *app) {
	switch {
	case a == nil || a.lastWrite <= n.core.durable || !a.wasAM(id):
		n.forgetSoon(id)
	case !slices.Contains(n.withheld, id):
		n.containers.remove(id)
		n.withheld = append(n.withheld, id)
		n.core.onceWritten(func() {
			n.withheld = n.withheld[1:]
			n.forgetSoon(id)
		})
	}
}

// forgetSoon gathers a node's containers for a moment. Their AMs acknowledge them one by one, and an order for
// each would cost as much as scheduling it.
func (n *node) forgetSoon(id yarn.ContainerID) {
	if c := n.core; len(n.forgotten) == 0 {
		if len(c.forgetful) == 0 {
			c.forgetAt = c.now.Add(c.settings.RemoveFromNMDelay)
		}
		c.forgetful = append(c.forgetful, n)
	}
	n.forgotten = append(n.forgotten, id)
}

func (c *Core) flushForgotten() {
	if c.now.Before(c.forgetAt) {
		return
	}
	for _, n := range c.forgetful {
		n.prefetchForgotten()
		for _, id := range n.forgotten {
			n.containers.remove(id)
		}
		n.order().ContainersToBeRemovedFromNM, n.forgotten = slices.Clone(n.forgotten), n.forgotten[:0]
	}
	c.forgetful = emptied(c.forgetful)
}
