package rest

import (
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// service is the daemon's name in the names of its JMX beans.
const service = "NodeManager"

func (s Status) allocation() (allocated yarn.Resource, live, running int) {
	for _, c := range s.Containers {
		if c.State != yarn.ContainerComplete {
			allocated = allocated.Add(c.Size)
			live++
		}
		if c.NodeState == "RUNNING" {
			running++
		}
	}
	return allocated, live, running
}

// beans is what /jmx shows. Hadoop: NodeManagerMetrics.
func (s Status) beans() []webapp.Object {
	const gb = 1024
	allocated, live, running := s.allocation()
	free := s.Size.Sub(allocated)
	return []webapp.Object{webapp.Bean(service, "NodeManagerMetrics", webapp.Object{
		"tag.Context": "yarn", "ContainersLaunched": s.Launched, "ContainersRunning": running, "AllocatedContainers": live,
		"AllocatedGB": (allocated[yarn.Memory] + gb - 1) / gb, "AvailableGB": free[yarn.Memory] / gb,
		"AllocatedVCores": allocated[yarn.VCores], "AvailableVCores": free[yarn.VCores], "ContainerUsedMemGB": s.Use.MemoryMB / gb,
	})}
}

func (s Status) collect(m *webapp.Metrics) {
	const mb = 1 << 20
	allocated, live, _ := s.allocation()
	healthy := 0.0
	if s.Health.Healthy {
		healthy = 1
	}
	m.Family("heddle_node_healthy", "1 if the node's disks and health scripts pass.").Add(healthy)
	m.Family("heddle_node_containers", "Live containers.").Add(float64(live))
	m.Family("heddle_node_containers_launched_total", "Containers launched.").Add(float64(s.Launched))
	m.Family("heddle_node_memory_bytes", "Memory for containers.")
	m.Add(float64(s.Size[yarn.Memory])*mb, "state", "total")
	m.Add(float64(allocated[yarn.Memory])*mb, "state", "allocated")
	m.Add(float64(s.Use.MemoryMB)*mb, "state", "used")
	m.Family("heddle_node_vcores", "Virtual cores for containers.")
	m.Add(float64(s.Size[yarn.VCores]), "state", "total")
	m.Add(float64(allocated[yarn.VCores]), "state", "allocated")
	s.Activity.collect(m)
}
