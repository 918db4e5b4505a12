package rest

import (
	"net/http"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (a *api) info(*http.Request) (webapp.Answer, error) {
	const noElection = "Could not find leader elector. Verify both HA and automatic failover are enabled."
	return Info(a.HadoopVersion, a.Cluster, "ACTIVE", noElection), nil
}

// Info is the answer to /info, which a standby gives too. Started is in milliseconds.
func Info(hadoopVersion string, started int64, haState, zooKeeperState string) webapp.Answer {
	build, builtOn := webapp.Build(hadoopVersion)
	return webapp.Answer{Root: "clusterInfo", Body: webapp.Object{
		"id": started, "startedOn": started, "state": "STARTED", "rmStateStoreName": "heddle",
		"haState": haState, "haZooKeeperConnectionState": zooKeeperState,
		"resourceManagerVersion": hadoopVersion, "resourceManagerBuildVersion": build, "resourceManagerVersionBuiltOn": builtOn,
		"hadoopVersion": hadoopVersion, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": builtOn,
	}}
}

func (a *api) metrics(r *http.Request) (webapp.Answer, error) {
	counts, err := a.rm.Metrics(r.Context())
	if err != nil {
		return webapp.Answer{}, err
	}
	var measuredMB int64
	var cores float32
	labelled := false
	err = a.eachWorkingNode(r, func(n *yarn.NodeReport) {
		measuredMB += int64(n.ContainersUse.MemoryMB)
		cores += n.ContainersUse.CPU
		labelled = labelled || len(n.Labels) > 0
	})
	if err != nil {
		return webapp.Answer{}, err
	}
	whole, all := a.rm.Totals()
	size, s := whole, all
	if labelled && len(a.rm.Partitions()) > 1 { // nodes keep their labels under any scheduler
		inspect, err := a.rm.ReadQueues(r.Context(), 0)
		if err != nil {
			return webapp.Answer{}, err
		}
		var root core.QueueInspection
		inspect(sched.RootName, core.QueueScope{}, &root)
		size, s = unlabelled(&root)
	}
	body := webapp.Object{
		"appsSubmitted": s.AppsSubmitted, "appsCompleted": s.AppsCompleted, "appsPending": s.AppsPending,
		"appsRunning": s.AppsRunning, "appsFailed": s.AppsFailed, "appsKilled": s.AppsKilled,
		"containersAllocated": s.AllocatedContainers, "containersReserved": s.ReservedContainers, "containersPending": s.PendingContainers,
		"utilizedMB": measuredMB, "utilizedMBPercent": int(part(measuredMB, size[yarn.Memory])),
		"utilizedVirtualCores": int64(cores), "utilizedVirtualCoresPercent": int(part(int64(cores), size[yarn.VCores])),
		"activeNodes": counts.Active, "lostNodes": counts.Lost, "unhealthyNodes": counts.Unhealthy, "rebootedNodes": counts.Rebooted,
		"decommissioningNodes": counts.Decommissioning, "decommissionedNodes": counts.Decommissioned, "shutdownNodes": counts.Shutdown,
		"totalNodes": counts.Nodes + counts.Lost + counts.Decommissioned + counts.Rebooted + counts.Shutdown,

		"crossPartitionMetricsAvailable": true, "totalAllocatedContainersAcrossPartition": all.AllocatedContainers,
		"totalUsedResourcesAcrossPartition": a.resource(all.Allocated), "totalClusterResourcesAcrossPartition": a.resource(whole),
		"totalReservedResourcesAcrossPartition": a.resource(all.Reserved),
	}
	for name, amount := range map[string]yarn.Resource{
		"total": size, "available": s.Available, "allocated": s.Allocated, "reserved": s.Reserved, "pending": s.Pending,
	} {
		body[name+"MB"], body[name+"VirtualCores"] = amount[yarn.Memory], amount[yarn.VCores]
	}
	return webapp.Answer{Root: "clusterMetrics", Body: body}, nil
}

func (a *api) eachWorkingNode(r *http.Request, visit func(*yarn.NodeReport)) error {
	for page, err := range a.rm.NodePages(r.Context(), []yarn.NodeState{yarn.NodeRunning, yarn.NodeDecommissioning}) {
		if err != nil {
			return err
		}
		for i := range page {
			visit(&page[i])
		}
	}
	return nil
}

// unlabelled gives the figures of the default partition, which are those of Hadoop's plain fields.
func unlabelled(root *core.QueueInspection) (size yarn.Resource, s yarn.QueueStats) {
	size = root.Partitions[0].Size
	s, t := root.Stats, root.Partitions[0].Totals
	s.AllocatedContainers, s.ReservedContainers, s.PendingContainers = t.Containers, t.Reservations, t.PendingContainers
	s.Allocated, s.Reserved, s.Pending = t.Used.Sub(t.Reserved), t.Reserved, t.Pending // only Capacity has partitions, and it charges for reservations
	s.Available = size.Sub(t.Used).Max(yarn.Resource{})
	return size, s
}
