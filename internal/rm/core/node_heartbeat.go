package core

import (
	"slices"

	"heddle/internal/yarn"
)

// apply takes in a heartbeat: the node's containers, log aggregation reports, label, attributes and health. In heartbeat
// mode the scheduler then fills the node. Hadoop: RMNodeImpl.StatusUpdateWhenHealthyTransition.
func (in NodeHeartbeat) apply(c *Core, _ Ticket) {
	n := c.nodeOfSession(in.Session)
	if n == nil {
		return
	}
	n.recoverFromFirstHeartbeat(in.Heartbeat.Containers)
	n.reconcileContainers(in.Heartbeat.Containers)
	n.handleLogReports(in.Heartbeat.Logs)
	n.setOwnLabel(in.Heartbeat.Label)
	n.setOwnAttributes(in.Heartbeat.Attributes)
	n.setStale(false)
	n.setHealth(in.Heartbeat.Health)
	if n.state == yarn.NodeRunning {
		c.reviewGangs()
		grants := c.sched.Heartbeat(n.schedNode, c.now)
		c.addGrants(grants)
	}
}

// reconcileContainers compares the core's containers with the node's complete list. It finds those that have been
// launched, those that have exited, those that the core does not know, and those that have vanished.
// Hadoop: RMNodeImpl.handleContainerStatus.
func (n *node) reconcileContainers(statuses []yarn.ContainerStatus) {
	n.reportCount++
	seen := 0         // running containers in this report
	amExited := false // an AM's exit may kill tasks that seen has counted
	for i := range statuses {
		status := &statuses[i]
		switch ct := n.containers.get(status.ID); {
		case ct == nil:
			n.handleUnknownContainer(status)
		case ct.ended(), ct.state == containerAllocated, ct.lastReport == n.reportCount:
			// Its end is known, or no AM can have launched it, or the report lists it twice.
		case status.State == yarn.ContainerComplete:
			ct.noteMeasurements(status)
			ct.end(containerFinish, status.ExitStatus, status.Diagnostics)
			amExited = amExited || ct.AM
		default:
			if ct.state == containerAcquired {
				ct.fire(containerLaunch)
			}
			ct.noteMeasurements(status)
			ct.lastReport = n.reportCount
			seen++
		}
	}
	if seen == n.running && !amExited {
		return
	}
	// Some running container may be missing from the report. Hadoop: RMNodeImpl.findLostContainers.
	for _, ct := range n.containers.sorted() {
		if ct.state == containerRunning && ct.lastReport != n.reportCount {
			ct.end(containerKill, yarn.ExitAborted, "Container is no longer reported by its node")
		}
	}
}

// handleUnknownContainer deals with a reported container that the core does not have: it was released, expired or
// preempted, or its application has ended. The node is to kill it, or to stop reporting it if it has exited.
func (n *node) handleUnknownContainer(status *yarn.ContainerStatus) {
	if status.State == yarn.ContainerComplete {
		n.removeFromNM(status.ID, n.core.apps[status.ID.Attempt.App])
	} else {
		response := n.response()
		response.ContainersToCleanup = append(response.ContainersToCleanup, status.ID)
	}
	n.holdsFilesOf(status.ID.Attempt.App)
}

// holdsFilesOf makes sure that the node gets the application in ApplicationsToCleanup: when it ends, or now if it has.
// Hadoop: RMNodeImpl.handleRunningAppOnNode.
func (n *node) holdsFilesOf(id yarn.AppID) {
	if a := n.core.apps[id]; a != nil {
		a.nodesWithFiles.add(n.serial)
		return
	}
	response := n.response()
	if !slices.Contains(response.ApplicationsToCleanup, id) {
		response.ApplicationsToCleanup = append(response.ApplicationsToCleanup, id)
	}
}

// response returns this turn's part of the node's next heartbeat response, to add to.
func (n *node) response() *HeartbeatResponsePart {
	if !n.hasResponse {
		n.hasResponse = true
		n.core.nodesWithResponse = append(n.core.nodesWithResponse, n)
	}
	return &n.nextResponse
}

// flushHeartbeatResponses puts this turn's heartbeat responses in the effects. An inactive node gets none, unless it is
// to shut down.
func (c *Core) flushHeartbeatResponses() {
	for _, n := range c.nodesWithResponse {
		if !n.isInactive() || n.nextResponse.Shutdown {
			n.nextResponse.Session = Session{n.id, n.session}
			c.effects.HeartbeatResponseParts = append(c.effects.HeartbeatResponseParts, n.nextResponse)
		}
		n.nextResponse = HeartbeatResponsePart{}
		n.hasResponse = false
	}
	c.nodesWithResponse = emptied(c.nodesWithResponse)
}

func (in NodeStale) apply(c *Core, _ Ticket) {
	if n := c.nodeOfSession(in.Session); n != nil {
		n.setStale(true)
	}
}

// setStale records whether the node has missed its last heartbeats. The scheduler grants nothing on a stale node, so it
// is also told that a decommissioning one is stale.
func (n *node) setStale(stale bool) {
	n.stale = stale
	if n.schedNode != nil {
		n.core.sched.SetStale(n.schedNode, stale || n.state == yarn.NodeDecommissioning)
	}
}
