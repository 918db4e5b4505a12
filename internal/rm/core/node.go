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
	return [...]string{"healthy", "unhealthy", "expired", "unregistered", "excluded", "recommissioned", "idle, or timed out"}[e]
}

// nodeMachine is the life of a node. docs/state-machines.md draws it. Hadoop: RMNodeImpl.stateMachineFactory.
var nodeMachine *fsm.Machine[yarn.NodeState, nodeEvent, *node]

func init() {
	type states = []yarn.NodeState
	otherActive := states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}
	nodeMachine = fsm.New(fsm.Table[yarn.NodeState, nodeEvent, *node]{
		{From: yarn.NodeNew, Also: states{yarn.NodeUnhealthy}, On: nodeHealthy, To: yarn.NodeRunning, Do: (*node).addToScheduler},
		{From: yarn.NodeNew, Also: states{yarn.NodeRunning}, On: nodeUnhealthy, To: yarn.NodeUnhealthy, Do: (*node).removeFromScheduler},
		{From: yarn.NodeRunning, Also: otherActive, On: nodeExpired, To: yarn.NodeLost, Do: (*node).deactivate},
		{From: yarn.NodeRunning, Also: otherActive, On: nodeUnregistered, To: yarn.NodeShutdown, Do: (*node).deactivate},
		{
			From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy}, On: nodeExcluded,
			To: yarn.NodeDecommissioning, Do: (*node).startDecommissioning,
		},
		{From: yarn.NodeDecommissioning, On: nodeRecommissioned, To: yarn.NodeRunning, Do: (*node).recommission},
		{From: yarn.NodeDecommissioning, On: nodeDrained, To: yarn.NodeDecommissioned, Do: (*node).decommission},
		{From: yarn.NodeDecommissioning, On: nodeExcluded, Ignore: true},
		{From: yarn.NodeRunning, Also: states{yarn.NodeDecommissioning}, On: nodeHealthy, Ignore: true},
		{From: yarn.NodeUnhealthy, Also: states{yarn.NodeDecommissioning}, On: nodeUnhealthy, Ignore: true},
	})
}

// A node is a NodeManager as the ResourceManager knows it. Hadoop: RMNodeImpl.
type node struct {
	core             *Core
	id               yarn.NodeID
	serial           int    // its number in the applications' bitsets; see serialPool
	serialRetired    bool   // it has left the cluster, and given up that number
	session          uint64 // the Session.Number of its last registration
	state            yarn.NodeState
	countedState     yarn.NodeState // under which nodeTable.counts has it
	stale            bool           // it has missed its last heartbeats
	reportedUnusable bool           // AMs have been told that it is unusable, so they are told when it is usable again
	http             string
	rack             string
	label            string
	ownLabel         string              // as the NodeManager reports it
	attributes       yarn.NodeAttributes // its host's and its own
	ownAttributes    yarn.NodeAttributes // as the NodeManager reports them
	size             yarn.Resource
	health           yarn.Health
	software         yarn.NodeSoftware
	schedNode        *sched.Node // the scheduler's side; nil unless it is RUNNING, or was when it began to decommission

	decommissionDeadline time.Time // while it is DECOMMISSIONING; zero for none
	overcommitDeadline   time.Time // after it has shrunk: when evictOvercommit preempts what does not fit; zero for never

	containers containerSet // live ones, and those that have exited and that it must still report
	// recoverySeen has the containers from before the restart that it has reported. It is nil once it can report no new ones.
	recoverySeen     map[yarn.ContainerID]bool
	amsAwaitingWrite []yarn.ContainerID    // AMs that have exited, and that it must report until a write is durable; oldest first
	toRemoveFromNM   []yarn.ContainerID    // for the next flushRemovals
	running          int                   // containers in the state RUNNING
	reportCount      uint32                // how often it has reported its containers
	hasResponse      bool                  // it is in Core.nodesWithResponse
	nextResponse     HeartbeatResponsePart // what this turn has for it

	ownSize         yarn.Resource // as the NodeManager reports it, or dynamic-resources.xml lists it
	stored          *NodeRecord   // as last written, or nil
	unconfirmed     []*container  // acquired before it last registered, and not reported by then
	confirmDeadline time.Duration // in Core.uptime: when those of them that are still not reported are killed
}

func (n *node) fire(e nodeEvent) {
	counts := &n.core.nodes.counts
	before := n.state
	must(nodeMachine.Fire(n, &n.state, e))
	if n.state != before {
		n.core.logEvent("node "+n.state.String(), n.id, n.health.Report)
	}
	counts[n.countedState]--
	n.countedState = n.state // a transition may have fired a nested event, which has already moved the count
	counts[n.countedState]++
}

func (n *node) setHealth(health yarn.Health) {
	n.health = health
	if health.Healthy {
		n.fire(nodeHealthy)
	} else {
		n.core.nodes.lastUnhealthyReport = n.id.String() + ": " + health.Report
		n.fire(nodeUnhealthy)
	}
}

// isInactive reports whether the node has left the cluster. If it registers again, it gets a new node value.
func (n *node) isInactive() bool {
	return n.state == yarn.NodeLost || n.state == yarn.NodeShutdown || n.state == yarn.NodeDecommissioned
}

func (n *node) addToScheduler() {
	n.schedNode = n.core.sched.AddNode(n.id, n.rack, n.label, n.size)
	n.schedNode.Owner = n
	if len(n.attributes) > 0 {
		n.core.sched.SetAttributes(n.schedNode, n.attributes)
	}
	if n.reportedUnusable {
		n.core.nodes.addUpdate(n)
	}
}

// removeFromScheduler kills the node's containers, and tells AMs that it is unusable.
// Hadoop: RMNodeImpl.reportNodeUnusable.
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

// deactivate takes the node out of the cluster and the store. It stays in listings for a while.
// Hadoop: RMNodeImpl.deactivateNode.
func (n *node) deactivate() {
	n.removeFromScheduler()
	n.noteLostLogs()
	t := &n.core.nodes
	delete(t.bySerial, n.serial)
	delete(t.watching, n.serial)
	t.serials.retire(n.serial)
	n.serialRetired = true
	n.containers = containerSet{}
	n.core.write(Write{Node: &NodeRecord{ID: n.id, Gone: true}})
	t.inactive = append(t.inactive, n)
	if len(t.inactive) > keptInactiveNodes {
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
