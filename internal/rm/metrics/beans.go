// Package metrics gives the ResourceManager's figures to monitoring: as the beans that Hadoop's exporters read from
// /jmx, and as Prometheus metrics. Both are made from one Reading of the books, at the time of the request.
package metrics

import (
	"encoding/json"
	"fmt"
	"strings"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/yarn"
)

// Service is the daemon's name in those of its beans.
const Service = "ResourceManager"

// A Reading is the cluster at one time.
type Reading struct {
	Root   *core.QueueInspection
	Counts yarn.ClusterMetrics
	Nodes  []yarn.NodeReport // those that are running, unhealthy or decommissioning

	Types      yarn.ResourceTypes
	Partitions []core.PartitionReport
}

// Add takes in the queues of one partition. A queue's guarantee and ceiling are the sums over all of them.
func (r *Reading) Add(root *core.QueueInspection) {
	if r.Root == nil {
		r.Root = root
		return
	}
	sums := r.Root.All()
	for i, q := range root.All() {
		sums[i].Minimum, sums[i].Ceiling = sums[i].Minimum.Add(q.Minimum), sums[i].Ceiling.Add(q.Ceiling)
	}
}

// Beans gives ClusterMetrics, RMNMInfo, and QueueMetrics for each queue.
func (r Reading) Beans(version string) []ws.Object {
	c, size := r.Counts, r.Root.Ceiling
	beans := []ws.Object{
		ws.Bean(Service, "ClusterMetrics", ws.Object{
			"tag.ClusterMetrics": Service, "tag.Context": "yarn",
			"NumActiveNMs": c.Active, "NumDecommissioningNMs": c.Decommissioning, "NumDecommissionedNMs": c.Decommissioned,
			"NumLostNMs": c.Lost, "NumUnhealthyNMs": c.Unhealthy, "NumRebootedNMs": c.Rebooted, "NumShutdownNMs": c.Shutdown,
			"CapabilityMB": size[yarn.Memory], "CapabilityVirtualCores": size[yarn.VCores],
		}),
		ws.Bean(Service, "RMNMInfo", ws.Object{"LiveNodeManagers": r.liveNodes(version)}),
	}
	for _, q := range r.Root.All() {
		beans = append(beans, r.queueBean(q))
	}
	return beans
}

// liveNodes is JSON in a string, as in Hadoop.
func (r Reading) liveNodes(version string) string {
	nodes := make([]ws.Object, len(r.Nodes))
	for i, n := range r.Nodes {
		nodes[i] = ws.Object{
			"HostName": n.ID.Host, "Rack": n.Rack, "State": n.State.String(), "NodeId": n.ID.String(), "NodeHTTPAddress": n.HTTPAddress,
			"LastHealthUpdate": ws.Millis(n.HealthChecked), "HealthReport": n.HealthReport, "NodeManagerVersion": version,
			"NumContainers": n.Containers, "UsedMemoryMB": n.Used[yarn.Memory], "AvailableMemoryMB": n.Size.Sub(n.Used)[yarn.Memory],
		}
	}
	text, _ := json.Marshal(nodes) // strings and integers always encode
	return string(text)
}

func (r Reading) queueBean(q *core.QueueInspection) ws.Object {
	s, name := q.Stats, "QueueMetrics"
	for level, part := range strings.Split(q.Path, ".") {
		name += fmt.Sprintf(",q%d=%s", level, part)
	}
	bean := ws.Object{
		"tag.Queue": q.Path, "tag.Context": "yarn",
		"AppsSubmitted": s.AppsSubmitted, "AppsRunning": s.AppsRunning, "AppsPending": s.AppsPending, "AppsCompleted": s.AppsCompleted,
		"AppsKilled": s.AppsKilled, "AppsFailed": s.AppsFailed, "ActiveUsers": s.ActiveUsers,
		"AllocatedContainers": s.AllocatedContainers, "PendingContainers": s.PendingContainers, "ReservedContainers": s.ReservedContainers,
	}
	amounts := map[string]yarn.Resource{"Allocated": s.Allocated, "Available": s.Available, "Pending": s.Pending, "Reserved": s.Reserved}
	for i, custom := range r.Types {
		for state, amount := range amounts {
			bean[state+"Resource."+custom] = amount[yarn.FirstCustom+i]
		}
	}
	switch q.Policy {
	case "CapacityScheduler":
		amounts["Guaranteed"], amounts["MaxCapacity"], amounts["AMResourceLimit"], amounts["UsedAMResource"] = q.Minimum, q.Ceiling, q.MasterLimit, q.Masters
		bean["UsedCapacity"], bean["GuaranteedCapacity"], bean["GuaranteedAbsoluteCapacity"] = ws.Percent(q.CurrentCapacity)/100, q.Capacity, q.Part
		bean["MaxCapacity"], bean["MaxAbsoluteCapacity"] = q.MaxCapacity, q.MaxPart
	case "FairScheduler":
		amounts["FairShare"], amounts["SteadyFairShare"], amounts["MinShare"], amounts["MaxShare"] = q.Share, q.SteadyShare, q.Minimum, q.Ceiling
		amounts["MaxAMShare"], amounts["AmResourceUsage"] = q.MasterLimit, q.Masters
	}
	for name, amount := range amounts {
		bean[name+"MB"], bean[name+"VCores"] = amount[yarn.Memory], amount[yarn.VCores]
	}
	lost := q.Preempted
	bean["AggregateContainersPreempted"] = lost.Containers + lost.Masters
	bean["AggregateMemoryMBPreempted"], bean["AggregateVcoresPreempted"] = lost.Size[yarn.Memory], lost.Size[yarn.VCores]
	bean["AggregateMemoryMBSecondsPreempted"], bean["AggregateVcoreSecondsPreempted"] = lost.MemorySeconds, lost.VCoreSeconds
	return ws.Bean(Service, name, bean)
}
