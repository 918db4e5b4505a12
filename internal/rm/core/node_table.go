package core

import (
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// keptNodeUpdates bounds both the nodes that are listed after they have gone, and the changes that wait for slow AMs.
const keptNodeUpdates = 4096

type nodeTable struct {
	byID                map[yarn.NodeID]*node
	bySerial            map[int]*node // those that have not gone
	serials             serialPool
	watching            map[int]*node // those that are decommissioning, or have containers to shed or to confirm
	sizeOverrides       map[yarn.NodeID]GivenSize
	inactive            []*node                      // oldest first
	counts              [yarn.NodeShutdown + 1]int32 // by state
	updates             []yarn.NodeReport            // the last changes that AMs should hear of
	updateCount         uint64
	lastUnhealthyReport string // the last report of an unhealthy node, for explanations
}

func newNodeTable() nodeTable {
	return nodeTable{
		byID:          map[yarn.NodeID]*node{},
		bySerial:      map[int]*node{},
		watching:      map[int]*node{},
		sizeOverrides: map[yarn.NodeID]GivenSize{},
	}
}

func (c *Core) addNode(id yarn.NodeID, rack string, earlier *node) *node {
	t := &c.nodes
	if earlier != nil {
		t.remove(earlier)
	}
	n := &node{
		core: c, id: id, serial: c.newSerial(), state: yarn.NodeNew, countedState: yarn.NodeNew, reportedUnusable: earlier != nil, rack: rack,
	}
	if earlier != nil {
		n.recoverySeen = earlier.recoverySeen // what was written off with it stays so
	} else if c.recovery.epoch > 0 {
		n.recoverySeen = map[yarn.ContainerID]bool{}
	}
	t.counts[yarn.NodeNew]++
	t.byID[id], t.bySerial[n.serial] = n, n
	n.stored = c.recovery.awaitedNodes[id]
	if n.stored != nil && !n.stored.FitBy.IsZero() {
		n.overcommitDeadline = n.stored.FitBy
		t.watch(n)
	}
	return n
}

// nodeOfSession finds the node of a session that still stands, or returns nil.
func (c *Core) nodeOfSession(s Session) *node {
	if n := c.nodes.byID[s.Node]; n != nil && n.session == s.Number && !n.isInactive() {
		return n
	}
	return nil
}

func (t *nodeTable) remove(n *node) {
	if t.byID[n.id] == n {
		delete(t.byID, n.id)
		t.counts[n.state]--
	}
}

func (t *nodeTable) addUpdate(n *node) {
	if len(t.updates) == 2*keptNodeUpdates {
		t.updates = slices.Clone(t.updates[keptNodeUpdates:])
	}
	t.updates = append(t.updates, n.report())
	t.updateCount++
}

// updatesSince shares the table's own slice, whose elements never change.
func (t *nodeTable) updatesSince(seen uint64) []yarn.NodeReport {
	if seen == t.updateCount {
		return nil
	}
	return slices.Clip(t.updates[len(t.updates)-int(min(t.updateCount-seen, uint64(len(t.updates)))):])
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
