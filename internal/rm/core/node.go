package core

import (
	"slices"
	"time"

	"heddle/internal/fsm"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type nodeEvent uint8

const (
	nodeHealthy nodeEvent = iota
	nodeUnhealthy
	nodeExpired
	nodeUnregistered
	nodeExcluded
	nodeRecommissioned
	nodeDrained
)

func (e nodeEvent) String() string {
	return [...]string{"healthy", "unhealthy", "silent too long", "unregistered", "excluded", "included again", "idle, or out of time"}[e]
}

var nodeMachine *fsm.Machine[yarn.NodeState, nodeEvent, *node]

func init() {
	type states = []yarn.NodeState
	nodeMachine = fsm.New(fsm.Table[yarn.NodeState, nodeEvent, *node]{
		{From: yarn.NodeNew, Also: states{yarn.NodeUnhealthy}, On: nodeHealthy, To: yarn.NodeRunning, Do: (*node).addToScheduler},
		{From: yarn.NodeNew, Also: states{yarn.NodeRunning}, On: nodeUnhealthy, To: yarn.NodeUnhealthy, Do: (*node).removeFromScheduler},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}, On: nodeExpired, To: yarn.NodeLost, Do: (*node).deactivate},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}, On: nodeUnregistered, To: yarn.NodeShutdown, Do: (*node).deactivate},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy}, On: nodeExcluded, To: yarn.NodeDecommissioning, Do: (*node).startDecommissioning},
		{From: yarn.NodeDecommissioning, On: nodeRecommissioned, To: yarn.NodeRunning, Do: (*node).recommission},
		{From: yarn.NodeDecommissioning, On: nodeDrained, To: yarn.NodeDecommissioned, Do: (*node).decommission},
		{From: yarn.NodeDecommissioning, On: nodeExcluded, Ignore: true},
		{From: yarn.NodeRunning, Also: states{yarn.NodeDecommissioning}, On: nodeHealthy, Ignore: true},
		{From: yarn.NodeUnhealthy, Also: states{yarn.NodeDecommissioning}, On: nodeUnhealthy, Ignore: true},
	})
}

type node struct {
	core                 *Core
	id                   yarn.NodeID
	serial               int
	session              uint64
	state                yarn.NodeState
	countedState         yarn.NodeState // as in nodeTable.counts
	stale                bool           // it has missed its last heartbeats
	reportedUnusable     bool           // AMs have been told that it is unusable, so they hear when it is usable again
	http                 string
	rack                 string
	label                string
	ownLabel             string // as the node says
	size                 yarn.Resource
	health               yarn.Health
	schedNode            *sched.Node // nil unless it is running, or was when it began to decommission
	decommissionDeadline time.Time   // while it is decommissioning; zero for no limit
	overcommitDeadline   time.Time   // after it has shrunk, when containers that do not fit are ended

	containers       containerSet              // live ones, and those that have exited until an AM has seen it
	recoverySeen     map[yarn.ContainerID]bool // those from before the restart that it has listed; nil once it can start no more
	amsAwaitingWrite []yarn.ContainerID        // AMs that have exited, and are to be forgotten after a write; oldest first
	toRemoveFromNM   []yarn.ContainerID        // until the next flushForgotten
	running          int
	reportCount      uint32
	hasResponse      bool // it has orders from this turn
	nextResponse     HeartbeatResponse

	ownSize         yarn.Resource // as the node says
	stored          *NodeRecord   // as last written, or nil
	unconfirmed     []*container  // fetched before it last registered, and not seen by then
	confirmDeadline time.Duration // of Core.uptime
}

func (n *node) fire(e nodeEvent) {
	counts, before := &n.core.nodes.counts, n.state
	must(nodeMachine.Fire(n, &n.state, e))
	if n.state != before {
		n.core.logEvent("node "+n.state.String(), n.id, n.health.Report)
	}
	counts[n.countedState]--
	n.countedState = n.state // a move may have made another
	counts[n.countedState]++
}

func (n *node) setHealth(health yarn.Health) {
	if n.health = health; health.Healthy {
		n.fire(nodeHealthy)
	} else {
		n.core.nodes.lastUnhealthyReport = n.id.String() + ": " + health.Report
		n.fire(nodeUnhealthy)
	}
}

func (n *node) isInactive() bool {
	return n.state == yarn.NodeLost || n.state == yarn.NodeShutdown || n.state == yarn.NodeDecommissioned
}

func (n *node) addToScheduler() {
	n.schedNode = n.core.sched.AddNode(n.id, n.rack, n.label, n.size)
	n.schedNode.Owner = n
	if n.reportedUnusable {
		n.core.nodes.addUpdate(n)
	}
}

func (n *node) removeFromScheduler() {
	for _, ct := range n.containers.sorted() {
		if !ct.ended() { // the end of one may have ended others
			ct.end(containerKill, yarn.ExitAborted, "Container released on a *lost* node")
		}
	}
	if n.schedNode != nil {
		n.core.sched.RemoveNode(n.schedNode)
		n.schedNode = nil
	}
	n.reportedUnusable = true
	n.core.nodes.addUpdate(n)
}

func (n *node) deactivate() {
	n.removeFromScheduler()
	t := &n.core.nodes
	delete(t.bySerial, n.serial)
	delete(t.watching, n.serial)
	t.serials.retire(n.serial)
	n.containers = containerSet{}
	n.core.write(Write{Node: &NodeRecord{ID: n.id, Gone: true}})
	if t.inactive = append(t.inactive, n); len(t.inactive) > keptNodeUpdates {
		t.remove(t.inactive[0])
		t.inactive = slices.Delete(t.inactive, 0, 1)
	}
}

// save writes the node's record, if that has changed.
func (n *node) save() {
	record := NodeRecord{ID: n.id, Given: n.core.nodes.sizeOverrides[n.id], FitBy: n.overcommitDeadline}
	if n.state == yarn.NodeDecommissioning {
		record.Decommissioning = true
		record.LeaveBy = n.decommissionDeadline
	}
	if n.isInactive() || n.stored != nil && *n.stored == record {
		return
	}
	n.stored = &record
	n.core.write(Write{Node: n.stored})
}
