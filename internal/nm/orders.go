package nm

import (
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// maxRemembered bounds the ended containers that the ResourceManager has heard of but not let go. They are kept only
// in case it restarts before their AMs have been told.
const maxRemembered = 1000

// inventory is what the node has, for a registration. A new ResourceManager has heard of none of it.
func (m *manager) inventory() (containers []yarn.NodeContainer, apps []yarn.AppID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, table := range []map[yarn.ContainerID]*container{m.live, m.ended} {
		for _, c := range table {
			c.delivered = false
			report := c.NodeContainer
			report.ContainerStatus = c.status()
			containers = append(containers, report)
		}
	}
	for id, app := range m.apps {
		if !app.over {
			apps = append(apps, id)
		}
	}
	return containers, apps
}

// statuses lists the live containers and the ended ones, leaving out those already delivered unless all are wanted.
func (m *manager) statuses(all bool) []yarn.ContainerStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	statuses := make([]yarn.ContainerStatus, 0, len(m.live))
	for _, table := range []map[yarn.ContainerID]*container{m.live, m.ended} {
		for _, c := range table {
			if all || !c.delivered {
				statuses = append(statuses, c.status())
			}
		}
	}
	return statuses
}

// delivered notes that the ResourceManager has read these statuses.
func (m *manager) delivered(statuses []yarn.ContainerStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, status := range statuses {
		if c := m.ended[status.ID]; c != nil && status.State == yarn.ContainerComplete {
			c.delivered = true
		}
	}
	for _, c := range m.ended {
		if c.delivered && c.app.over {
			m.forget(c)
		}
	}
	if len(m.ended) <= maxRemembered {
		return
	}
	// Going well below the bound keeps the sorting rare.
	for _, id := range slices.SortedFunc(maps.Keys(m.ended), yarn.ContainerID.Compare) {
		if m.ended[id].delivered && len(m.ended) > maxRemembered*9/10 {
			m.forget(m.ended[id])
		}
	}
}

// obey carries out a heartbeat's reply. An order about something that the node does not have is late, not wrong.
func (m *manager) obey(orders yarn.NodeHeartbeatResponse) {
	defer m.journal.Flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range orders.ContainersToBeRemovedFromNM {
		if c := m.ended[id]; c != nil {
			m.forget(c)
		}
	}
	for _, order := range orders.Signals {
		if err := m.signal(order); err != nil {
			m.log.Warn("a signal was not delivered", "cause", err)
		}
	}
	for _, id := range orders.ContainersToCleanup {
		if c := m.live[id]; c != nil {
			c.kill(yarn.ExitKilledByRM, "Container Killed by ResourceManager")
		}
	}
	for _, id := range orders.ApplicationsToCleanup {
		m.finishApp(id)
	}
	for _, resized := range orders.Resized {
		if c := m.live[resized.ID]; c != nil {
			c.resize(resized.Size, resized.Version)
		}
	}
}

// resize takes the size that an operator has given the node, if there is one.
func (m *manager) resize(size yarn.Resource) {
	if size.IsZero() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.size = size
	m.schedule()
}
