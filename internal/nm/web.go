package nm

import (
	"maps"
	"slices"

	"heddle/internal/nm/rest"
	"heddle/internal/yarn"
)

// restStatus copies what the web services show.
func (m *containerManager) restStatus() rest.Status {
	s := rest.Status{
		Version: hadoopVersion, Types: m.settings.types, Health: m.health.Health(),
		Services: slices.Sorted(maps.Keys(m.services.Meta())),
	}
	_, s.Use = m.monitor.Utilization()
	m.mu.Lock()
	s.Size, s.Launched = m.size, m.launched
	for id, app := range m.apps {
		s.Apps = append(s.Apps, rest.App{ID: id, User: app.User, Finished: app.finished})
	}
	for _, c := range slices.AppendSeq(slices.Collect(maps.Values(m.live)), maps.Values(m.completed)) {
		s.Containers = append(s.Containers, rest.Container{ContainerStatus: c.status(), NodeState: c.state.String(), User: c.app.User})
	}
	m.mu.Unlock()
	s.ChecksPhysical, s.ChecksVirtual, s.VirtualMB = m.settings.limits.MemoryChecks(s.Size[yarn.Memory])
	slices.SortFunc(s.Apps, func(a, b rest.App) int { return a.ID.Compare(b.ID) })
	slices.SortFunc(s.Containers, func(a, b rest.Container) int { return a.ID.Compare(b.ID) })
	return s
}
