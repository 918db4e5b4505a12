package rest

import (
	"maps"
	"net/http"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/yarn"
)

func (a *api) scheduler(r *http.Request) (answer ws.Answer, err error) {
	var info ws.Object
	partitions := a.rm.Inspect()
	switch root := partitions[0].QueueInspection; root.Policy {
	case "CapacityScheduler":
		info = a.capacityRoot(partitions)
	case "FairScheduler":
		info = ws.Object{"type": "fairScheduler", "rootQueue": a.fairQueue(root, root.Ceiling)}
	default:
		var nodes yarn.ClusterMetrics
		nodes, err = a.rm.Metrics(r.Context())
		info = a.fifo(root, nodes)
	}
	return ws.Answer{Root: "scheduler", Body: ws.Object{"schedulerInfo": info}}, err
}

func (a *api) fifo(root *core.QueueInspection, nodes yarn.ClusterMetrics) ws.Object {
	total, used := root.Ceiling[yarn.Memory], root.Totals.Used[yarn.Memory]
	return ws.Object{
		"type": "fifoScheduler", "capacity": root.Capacity, "usedCapacity": root.CurrentCapacity, "qstate": root.State.String(),
		"minQueueMemoryCapacity": a.MinSize[yarn.Memory], "maxQueueMemoryCapacity": root.MaxSize[yarn.Memory],
		"numNodes": nodes.Active + nodes.Decommissioning, "numContainers": root.Stats.AllocatedContainers,
		"totalNodeCapacity": total, "usedNodeCapacity": used, "availNodeCapacity": total - used,
	}
}

func (a *api) fairQueue(q *core.QueueInspection, cluster yarn.Resource) ws.Object {
	s := q.Stats // in Fair's reports, as in Hadoop's, PreemptionDisabled has the opposite meaning
	shape := ws.Object{
		"queueName": q.Path, "schedulingPolicy": q.Ordering, "maxApps": q.MaxParallelApps, "preemptable": q.PreemptionDisabled == nil || *q.PreemptionDisabled,
		"allocatedContainers": s.AllocatedContainers, "reservedContainers": s.ReservedContainers, "pendingContainers": s.PendingContainers,
	}
	for name, amount := range map[string]yarn.Resource{
		"min": q.Minimum, "max": q.Ceiling, "used": s.Allocated, "amUsed": q.Masters, "amMax": q.MasterLimit, "reserved": s.Reserved,
		"demand": s.Allocated.Add(s.Pending), "steadyFair": q.SteadyShare, "fair": q.Share, "cluster": cluster,
	} {
		shape[name+"Resources"] = a.resource(amount)
	}
	shape["maxContainerAllocation"] = a.resource(q.MaxSize)
	if q.Leaf {
		maps.Copy(shape, ws.Object{"type": "fairSchedulerLeafQueueInfo", "numActiveApps": s.AppsRunning, "numPendingApps": s.AppsPending})
	} else if len(q.Queues) > 0 {
		shape["childQueues"] = ws.List("queue", q.Queues, func(child *core.QueueInspection) ws.Object { return a.fairQueue(child, cluster) })
	}
	return shape
}
