package nm

import (
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// This file is the containerManager's side of the node heartbeat: what it reports, and what it does with the response.

// A heartbeatTrigger asks the statusUpdater for an out-of-band heartbeat, one that does not wait for the interval.
// Hadoop: NodeStatusUpdaterImpl.sendOutofBandHeartBeat.
type heartbeatTrigger chan struct{}

func newHeartbeatTrigger() heartbeatTrigger { return make(heartbeatTrigger, 1) }

// trigger never blocks. Requests that come before the next heartbeat share it.
func (t heartbeatTrigger) trigger() {
	select {
	case t <- struct{}{}:
	default:
	}
}

// maxCompleted bounds the completed containers that the ResourceManager has read of, but has not yet listed in
// containersToBeRemovedFromNM. They are kept only in case it restarts before their AMs have been told.
const maxCompleted = 1000

// registrationReports lists every container and every running application, for a registration. A new ResourceManager
// knows none of them, so all completed containers count as undelivered again.
// Hadoop: NodeStatusUpdaterImpl.getNMContainerStatuses.
func (m *containerManager) registrationReports() (containers []yarn.NodeContainer, apps []yarn.AppID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, table := range []map[yarn.ContainerID]*container{m.live, m.completed} {
		for _, c := range table {
			c.delivered = false
			report := c.NodeContainer
			report.ContainerStatus = c.status()
			containers = append(containers, report)
		}
	}
	for id, app := range m.apps {
		if !app.finished {
			apps = append(apps, id)
		}
	}
	return containers, apps
}

// heartbeatStatuses lists the live containers, and the completed ones that the ResourceManager has not read of. With
// includeDelivered, it lists all completed ones. Hadoop: NodeStatusUpdaterImpl.getContainerStatuses.
func (m *containerManager) heartbeatStatuses(includeDelivered bool) []yarn.ContainerStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	statuses := make([]yarn.ContainerStatus, 0, len(m.live))
	for _, table := range []map[yarn.ContainerID]*container{m.live, m.completed} {
		for _, c := range table {
			if includeDelivered || !c.delivered {
				statuses = append(statuses, c.status())
			}
		}
	}
	return statuses
}

// useReportEvery is how many heartbeats there are to one with the use of running containers. The ResourceManager passes over a
// heartbeat that says what the last one said, and the use always changes.
const useReportEvery = 10

func omitUseOfRunning(statuses []yarn.ContainerStatus) {
	for i := range statuses {
		if statuses[i].State != yarn.ContainerComplete {
			statuses[i].Use = nil
		}
	}
}

// applyHeartbeatResponse does what a NodeHeartbeatResponse says about containers and applications. A container or an
// application that the node does not have is passed over, because the response may be older than its end.
// statusUpdater.heartbeat handles the other fields.
func (m *containerManager) applyHeartbeatResponse(response yarn.NodeHeartbeatResponse) {
	defer m.store.flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	// The ResourceManager has no more need of these completed containers.
	for _, id := range response.ContainersToBeRemovedFromNM {
		if c := m.completed[id]; c != nil {
			m.removeCompleted(c)
		}
	}
	for _, signal := range response.Signals {
		if err := m.signalContainer(signal); err != nil {
			m.log.Warn("a signal was not delivered", "cause", err)
		}
	}
	// The ResourceManager no longer counts these as running: they were released, preempted or are unknown to it.
	for _, id := range response.ContainersToCleanup {
		if c := m.live[id]; c != nil {
			c.kill(yarn.ExitKilledByRM, "Container Killed by ResourceManager")
		}
	}
	for _, id := range response.ApplicationsToCleanup {
		m.finishApplication(id)
	}
	for _, resized := range response.Resized {
		if c := m.live[resized.ID]; c != nil {
			c.resize(resized.Size, resized.Version)
		}
	}
}

// markDelivered records that the ResourceManager has read these statuses. It then drops the delivered containers of
// finished applications, and if there are over maxCompleted, the delivered ones with the lowest IDs.
func (m *containerManager) markDelivered(statuses []yarn.ContainerStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, status := range statuses {
		if c := m.completed[status.ID]; c != nil && status.State == yarn.ContainerComplete {
			c.delivered = true
		}
	}
	for _, c := range m.completed {
		if c.delivered && c.app.finished {
			m.removeCompleted(c)
		}
	}
	if len(m.completed) <= maxCompleted {
		return
	}
	// Going well below the bound keeps the sorting rare.
	for _, id := range slices.SortedFunc(maps.Keys(m.completed), yarn.ContainerID.Compare) {
		if m.completed[id].delivered && len(m.completed) > maxCompleted*9/10 {
			m.removeCompleted(m.completed[id])
		}
	}
}

// removeCompleted drops a completed container, which is then no longer reported. Its token stays used. The caller holds
// mu. Hadoop: NodeStatusUpdaterImpl.removeOrTrackCompletedContainersFromContext.
func (m *containerManager) removeCompleted(c *container) {
	delete(m.completed, c.ID)
	m.store.removeContainer(c)
}

// resizeNode applies the node's size as the ResourceManager has it, which an operator can change with
// `rmadmin -updateNodeResource`. A zero size means that the response had none.
func (m *containerManager) resizeNode(size yarn.Resource) {
	if size.IsZero() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scheduler.setCapacity(size)
}
