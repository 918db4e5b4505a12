package nm

import (
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// maxCompleted bounds the ended containers that the ResourceManager has heard of but not let go. They are kept only
// in case it restarts before their AMs have been told.
const maxCompleted = 1000

// registrationReports is what the node has, for a registration. A new ResourceManager has heard of none of it.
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

// heartbeatStatuses lists the live containers and the ended ones, leaving out those already delivered unless all are wanted.
func (m *containerManager) heartbeatStatuses(all bool) []yarn.ContainerStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	statuses := make([]yarn.ContainerStatus, 0, len(m.live))
	for _, table := range []map[yarn.ContainerID]*container{m.live, m.completed} {
		for _, c := range table {
			if all || !c.delivered {
				statuses = append(statuses, c.status())
			}
		}
	}
	return statuses
}

// markDelivered notes that the ResourceManager has read these statuses.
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

// applyHeartbeatResponse carries out a heartbeat's reply. An order about something that the node does not have is late, not wrong.
func (m *containerManager) applyHeartbeatResponse(response yarn.NodeHeartbeatResponse) {
	defer m.journal.Flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range response.ContainersToBeRemovedFromNM {
		if c := m.completed[id]; c != nil {
			m.removeCompleted(c)
		}
	}
	for _, order := range response.Signals {
		if err := m.signalContainer(order); err != nil {
			m.log.Warn("a signal was not delivered", "cause", err)
		}
	}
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

// resizeNode takes the size that an operator has given the node, if there is one.
func (m *containerManager) resizeNode(size yarn.Resource) {
	if size.IsZero() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.size = size
	m.schedule()
}
