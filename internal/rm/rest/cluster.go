package rest

import (
	"net/http"

	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (a *api) info(*http.Request) (webapp.Answer, error) {
	const noElection = "Could not find leader elector. Verify both HA and automatic failover are enabled."
	return Info(a.Cluster, "ACTIVE", noElection), nil
}

// Info is the answer to /info, which a standby gives too. Started is in milliseconds.
func Info(started int64, haState, zooKeeperState string) webapp.Answer {
	build, builtOn := webapp.Build(yarn.HadoopVersion)
	return webapp.Answer{Root: "clusterInfo", Body: webapp.Object{
		"id": started, "startedOn": started, "state": "STARTED", "rmStateStoreName": "heddle",
		"haState": haState, "haZooKeeperConnectionState": zooKeeperState,
		"resourceManagerVersion": yarn.HadoopVersion, "resourceManagerBuildVersion": build, "resourceManagerVersionBuiltOn": builtOn,
		"hadoopVersion": yarn.HadoopVersion, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": builtOn,
	}}
}

// metrics gives Hadoop's ClusterMetricsInfo.
func (a *api) metrics(r *http.Request) (webapp.Answer, error) {
	counts, err := a.rm.Metrics(r.Context())
	if err != nil {
		return webapp.Answer{}, err
	}
	var measuredMB int64
	var cores float32
	labelled := false
	err = a.eachUsableNode(r, func(n *yarn.NodeReport) {
		measuredMB += int64(n.ContainersUse.MemoryMB)
		cores += n.ContainersUse.CPU
		labelled = labelled || len(n.Labels) > 0
	})
	if err != nil {
		return webapp.Answer{}, err
	}
	whole, all := a.rm.Totals()
	size := whole
	stats := all
	if labelled && len(a.rm.Partitions()) > 1 { // nodes may have labels under a scheduler that has no partitions
		readQueue, err := a.rm.ReadQueues(r.Context(), 0)
		if err != nil {
			return webapp.Answer{}, err
		}
		var root sched.QueueView
		readQueue(sched.RootName, sched.ViewScope{Stats: true, Labels: []string{""}}, &root)
		size = root.Partitions[0].Size
		stats = defaultPartitionStats(&root)
	}
	status := a.rm.SchedulerStatus()
	body := webapp.Object{
		"appsSubmitted": stats.AppsSubmitted, "appsCompleted": stats.AppsCompleted, "appsPending": stats.AppsPending,
		"appsRunning": stats.AppsRunning, "appsFailed": stats.AppsFailed, "appsKilled": stats.AppsKilled,
		"containersAllocated": stats.AllocatedContainers, "containersReserved": stats.ReservedContainers,
		"containersPending": stats.PendingContainers,
		"utilizedMB":        measuredMB, "utilizedMBPercent": int(percentOf(measuredMB, size[yarn.Memory])),
		"utilizedVirtualCores": int64(cores), "utilizedVirtualCoresPercent": int(percentOf(int64(cores), size[yarn.VCores])),
		"activeNodes": counts.Active, "lostNodes": counts.Lost, "unhealthyNodes": counts.Unhealthy, "rebootedNodes": counts.Rebooted,
		"decommissioningNodes": counts.Decommissioning, "decommissionedNodes": counts.Decommissioned, "shutdownNodes": counts.Shutdown,
		"totalNodes": counts.Nodes + counts.Lost + counts.Decommissioned + counts.Rebooted + counts.Shutdown,

		"crossPartitionMetricsAvailable": true, "totalAllocatedContainersAcrossPartition": all.AllocatedContainers,
		"totalUsedResourcesAcrossPartition": a.resource(all.Allocated), "totalClusterResourcesAcrossPartition": a.resource(whole),
		"totalReservedResourcesAcrossPartition": a.resource(all.Reserved),

		"containerAssignedPerSecond": status.GrantsPerSecond, "rmSchedulerBusyPercent": status.BusyPercent,
		"rmEventQueueSize": status.Priority, "schedulerEventQueueSize": status.Inbox,
	}
	for name, amount := range map[string]yarn.Resource{
		"total": size, "available": stats.Available, "allocated": stats.Allocated, "reserved": stats.Reserved, "pending": stats.Pending,
	} {
		body[name+"MB"] = amount[yarn.Memory]
		body[name+"VirtualCores"] = amount[yarn.VCores]
	}
	return webapp.Answer{Root: "clusterMetrics", Body: body}, nil
}

// eachUsableNode visits the nodes whose resources count in the cluster's size.
func (a *api) eachUsableNode(r *http.Request, visit func(*yarn.NodeReport)) error {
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

// defaultPartitionStats replaces the root's figures for containers and resources with those of the default partition,
// which is what Hadoop's plain fields describe.
func defaultPartitionStats(root *sched.QueueView) yarn.QueueStats {
	p := &root.Partitions[0]
	stats := root.Stats
	stats.AllocatedContainers = p.Containers
	stats.ReservedContainers = p.Reservations
	stats.PendingContainers = p.PendingContainers
	stats.Allocated = p.Allocated
	stats.Reserved = p.Reserved
	stats.Pending = p.Pending
	stats.Available = p.Size.Sub(p.Used).Max(yarn.Resource{})
	return stats
}
