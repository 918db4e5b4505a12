package core

import (
	"slices"

	"heddle/internal/yarn"
)

func (in NodeReported) apply(c *Core, _ Ticket) {
	n := c.nodeOfSession(in.Session)
	if n == nil {
		return
	}
	n.recoverFromFirstHeartbeat(in.Heartbeat.Containers)
	n.reconcileContainers(in.Heartbeat.Containers)
	n.handleLogReports(in.Heartbeat.Logs)
	n.setOwnLabel(in.Heartbeat.Label)
	n.setStale(false)
	if n.setHealth(in.Heartbeat.Health); n.state == yarn.NodeRunning {
		c.addGrants(c.sched.Heartbeat(n.schedNode, c.now))
	}
}

// reconcileContainers squares the books with a node's complete list of its containers.
func (n *node) reconcileContainers(statuses []yarn.ContainerStatus) {
	n.prefetchReported(statuses)
	n.reportCount++
	seen, amExited := 0, false // an AM's exit may end tasks that have been counted
	for i := range statuses {
		status := &statuses[i]
		switch ct := n.containers.get(status.ID); {
		case ct == nil:
			n.handleUnknownContainer(status)
		case ct.ended(), ct.state == containerAllocated, ct.lastReport == n.reportCount:
		case status.State == yarn.ContainerComplete:
			ct.notePeak(status)
			ct.end(containerFinish, status.ExitStatus, status.Diagnostics)
			amExited = amExited || ct.AM
		default:
			if ct.state == containerAcquired {
				ct.fire(containerLaunch)
			}
			ct.notePeak(status)
			ct.lastReport = n.reportCount
			seen++
		}
	}
	if seen == n.running && !amExited {
		return
	}
	for _, ct := range n.containers.sorted() {
		if ct.state == containerRunning && ct.lastReport != n.reportCount {
			ct.end(containerKill, yarn.ExitAborted, "Container is no longer reported by its node")
		}
	}
}

// handleUnknownContainer deals with a container that is on no ledger: released, expired, or of an application that has ended.
func (n *node) handleUnknownContainer(status *yarn.ContainerStatus) {
	if status.State == yarn.ContainerComplete {
		n.removeFromNM(status.ID, n.core.apps[status.ID.Attempt.App])
	} else {
		response := n.response()
		response.ContainersToCleanup = append(response.ContainersToCleanup, status.ID)
	}
	n.holdsFilesOf(status.ID.Attempt.App)
}

// holdsFilesOf makes sure that the node hears of the application's end: now, or when it comes.
func (n *node) holdsFilesOf(id yarn.AppID) {
	if a := n.core.apps[id]; a != nil {
		a.nodesWithFiles.add(n.serial)
	} else if response := n.response(); !slices.Contains(response.ApplicationsToCleanup, id) {
		response.ApplicationsToCleanup = append(response.ApplicationsToCleanup, id)
	}
}

// response returns the node's orders of this turn, to add to.
func (n *node) response() *HeartbeatResponse {
	if !n.hasResponse {
		n.hasResponse = true
		n.core.nodesWithResponse = append(n.core.nodesWithResponse, n)
	}
	return &n.nextResponse
}

func (c *Core) flushHeartbeatResponses() {
	for _, n := range c.nodesWithResponse {
		if !n.isInactive() || n.nextResponse.Shutdown {
			n.nextResponse.Session = Session{n.id, n.session}
			c.effects.HeartbeatResponses = append(c.effects.HeartbeatResponses, n.nextResponse)
		}
		n.nextResponse, n.hasResponse = HeartbeatResponse{}, false
	}
	c.nodesWithResponse = emptied(c.nodesWithResponse)
}

func (in NodeStale) apply(c *Core, _ Ticket) {
	if n := c.nodeOfSession(in.Session); n != nil {
		n.setStale(true)
	}
}

// setStale notes whether the node is heard. A decommissioning one is closed in the engine either way.
func (n *node) setStale(stale bool) {
	if n.stale = stale; n.schedNode != nil {
		n.core.sched.SetStale(n.schedNode, stale || n.state == yarn.NodeDecommissioning)
	}
}
