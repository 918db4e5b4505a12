package core

import (
	"maps"
	"slices"

	"heddle/internal/yarn"
)

const (
	keptInactiveNodes = 4096 // that are still listed after they have left the cluster
	keptNodeUpdates   = 4096 // at least, for AMs that are slow to call
)

// nodeTable holds the nodes, active and inactive.
type nodeTable struct {
	byID                map[yarn.NodeID]*node
	bySerial            map[int]*node // the active ones
	serials             serialPool
	watching            map[int]*node // by serial: those that are decommissioning, overcommitted, or have unconfirmed containers
	sizeOverrides       map[yarn.NodeID]SizeOverride
	listedSizes         NodeSizes
	inactive            []*node                      // oldest first
	counts              [yarn.NodeShutdown + 1]int32 // by state
	updates             []yarn.NodeReport            // the last changes, for updatedNodes in allocate responses
	updateCount         uint64                       // of all that there have been
	lastUnhealthyReport string                       // for the explanation of why there are no nodes
}

func newNodeTable() nodeTable {
	return nodeTable{
		byID:          map[yarn.NodeID]*node{},
		bySerial:      map[int]*node{},
		watching:      map[int]*node{},
		sizeOverrides: map[yarn.NodeID]SizeOverride{},
	}
}

// addNode makes a node in the state NEW. earlier is the inactive node with the same id, or nil.
func (c *Core) addNode(id yarn.NodeID, rack string, earlier *node) *node {
	t := &c.nodes
	if earlier != nil {
		t.remove(earlier)
	}
	n := &node{
		core: c, id: id, serial: c.newSerial(), state: yarn.NodeNew, countedState: yarn.NodeNew, reportedUnusable: earlier != nil, rack: rack,
	}
	if earlier != nil {
		n.recoverySeen = earlier.recoverySeen // containers that were lost with it must not be recovered again
	} else if c.recovery.epoch > 0 {
		n.recoverySeen = map[yarn.ContainerID]bool{}
	}
	t.counts[yarn.NodeNew]++
	t.byID[id] = n
	t.bySerial[n.serial] = n
	n.stored = c.recovery.awaitedNodes[id]
	if n.stored != nil && !n.stored.FitBy.IsZero() {
		n.overcommitDeadline = n.stored.FitBy
		t.watch(n)
	}
	return n
}

// nodeOfSession returns the node if it is active and the session is its latest, and else nil.
func (c *Core) nodeOfSession(s Session) *node {
	if n := c.nodes.byID[s.Node]; n != nil && n.session == s.Number && !n.isInactive() {
		return n
	}
	return nil
}

// knownIDs has the id of each node, active or not, and that of its host, whose port is 0.
func (t *nodeTable) knownIDs() map[yarn.NodeID]bool {
	known := map[yarn.NodeID]bool{}
	for id := range t.byID {
		known[id] = true
		known[yarn.NodeID{Host: id.Host}] = true
	}
	return known
}

func (t *nodeTable) remove(n *node) {
	if t.byID[n.id] == n {
		delete(t.byID, n.id)
		t.counts[n.state]--
	}
}

// addUpdate records a change of state that every AM is to hear of. All AMs read one list; Hadoop keeps one for each
// application (RMAppImpl.pullRMNodeUpdates).
func (t *nodeTable) addUpdate(n *node) {
	if len(t.updates) == 2*keptNodeUpdates {
		t.updates = slices.Clone(t.updates[keptNodeUpdates:])
	}
	t.updates = append(t.updates, n.report())
	t.updateCount++
}

// updatesSince returns the updates made since updateCount had the value seen, as far as they are kept. It shares the table's own
// slice, whose elements never change.
func (t *nodeTable) updatesSince(seen uint64) []yarn.NodeReport {
	if seen == t.updateCount {
		return nil
	}
	unseen := int(min(t.updateCount-seen, uint64(len(t.updates))))
	return slices.Clip(t.updates[len(t.updates)-unseen:])
}

func (t *nodeTable) watch(n *node) { t.watching[n.serial] = n }

// watched lists the nodes that each tick must look at, in a fixed order.
func (t *nodeTable) watched() []*node {
	return slices.SortedFunc(maps.Values(t.watching), func(a, b *node) int { return a.serial - b.serial })
}

// checkWatchedNodes acts on the deadlines of nodes, once a tick.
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
