package rest

import (
	"maps"
	"net/http"
	"time"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (a *api) scheduler(r *http.Request) (answer ws.Answer, err error) {
	var info ws.Object
	switch root := a.rm.Inspect(); root.Policy {
	case "CapacityScheduler":
		info = a.capacityRoot(root)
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
	total, used := root.Ceiling[yarn.Memory], root.Used[yarn.Memory]
	return ws.Object{
		"type": "fifoScheduler", "capacity": root.Capacity, "usedCapacity": root.CurrentCapacity, "qstate": root.State.String(),
		"minQueueMemoryCapacity": a.MinSize[yarn.Memory], "maxQueueMemoryCapacity": root.MaxSize[yarn.Memory],
		"numNodes": nodes.Active + nodes.Decommissioning, "numContainers": root.Stats.AllocatedContainers,
		"totalNodeCapacity": total, "usedNodeCapacity": used, "availNodeCapacity": total - used,
	}
}

func (a *api) fairQueue(q *core.QueueInspection, cluster yarn.Resource) ws.Object {
	s := q.Stats
	shape := ws.Object{
		"queueName": q.Path, "schedulingPolicy": q.Ordering, "maxApps": q.MaxParallelApps, "preemptable": true,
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

func (a *api) capacityRoot(root *core.QueueInspection) ws.Object {
	shape := a.capacityShared(root, root, root.Ceiling)
	shape["type"] = "capacityScheduler"
	return shape
}

// capacityShared gives the fields that the root has too.
func (a *api) capacityShared(q, parent *core.QueueInspection, cluster yarn.Resource) ws.Object {
	var weights, normalized float32
	for _, sibling := range parent.Queues {
		weights += max(sibling.Weight, 0)
	}
	if q.Weight > 0 {
		normalized = q.Weight / max(weights, q.Weight)
	}
	capacities := ws.Object{
		"capacity": ws.Percent(q.Capacity), "usedCapacity": ws.Percent(q.CurrentCapacity), "maxCapacity": ws.Percent(q.MaxCapacity),
		"weight": q.Weight, "normalizedWeight": normalized,
	}
	shape := maps.Clone(capacities)
	maps.Copy(capacities, absoluteCapacities(q, cluster))
	maps.Copy(capacities, ws.Object{
		"partitionName": "", "maxAMLimitPercentage": ws.Percent(q.MasterShare),
		"configuredMinResource": a.resource(q.SetMin), "configuredMaxResource": a.resource(q.SetMax),
		"effectiveMinResource": a.resource(q.Minimum), "effectiveMaxResource": a.resource(q.Ceiling),
	})
	maps.Copy(shape, ws.Object{
		"queueName": q.Name, "queuePath": q.Path, "maxParallelApps": q.MaxParallelApps, "queuePriority": q.Priority,
		"mode": q.Mode, "isAbsoluteResource": q.Mode == "absolute", "orderingPolicyInfo": q.Ordering, "queueType": "leaf",
		"creationMethod": q.Creation, "autoCreationEligibility": q.Creates, "maximumAllocation": a.resource(q.MaxSize),
		"capacities": ws.Object{"queueCapacitiesByPartition": []ws.Object{capacities}},
	})
	if !q.Leaf {
		shape["queueType"] = "parent"
		shape["queues"] = ws.List("queue", leavesFirst(q.Queues), func(child *core.QueueInspection) ws.Object { return a.capacityQueue(child, q, cluster) })
	}
	return shape
}

func leavesFirst(queues []*core.QueueInspection) (leaves []*core.QueueInspection) {
	var parents []*core.QueueInspection
	for _, q := range queues {
		if q.Leaf {
			leaves = append(leaves, q)
		} else {
			parents = append(parents, q)
		}
	}
	return append(leaves, parents...)
}

func absoluteCapacities(q *core.QueueInspection, cluster yarn.Resource) ws.Object {
	return ws.Object{
		"absoluteCapacity": ws.Percent(q.Part), "absoluteMaxCapacity": ws.Percent(q.MaxPart),
		"absoluteUsedCapacity": part(q.Used[yarn.Memory], cluster[yarn.Memory]),
	}
}

func (a *api) capacityQueue(q, parent *core.QueueInspection, cluster yarn.Resource) ws.Object {
	s, shape := q.Stats, a.capacityShared(q, parent, cluster)
	maps.Copy(shape, absoluteCapacities(q, cluster))
	maps.Copy(shape, ws.Object{
		"state": q.State.String(), "numApplications": q.Active + q.Inactive, "resourcesUsed": a.resource(q.Used),
		"allocatedContainers": s.AllocatedContainers, "reservedContainers": s.ReservedContainers, "pendingContainers": s.PendingContainers,
		"minEffectiveCapacity": a.resource(q.Minimum), "maxEffectiveCapacity": a.resource(q.Ceiling),
		"resources": a.resources(usage{q.Used, s.Reserved, s.Pending, q.Masters, q.MasterLimit, q.UserMasterLimit}), "nodeLabels": []string{"*"},
		"hideReservationQueues": false, "autoCreateChildQueueEnabled": q.Creates == "legacy",
	})
	if q.Leaf {
		maps.Copy(shape, a.capacityLeaf(q))
	}
	return shape
}

func (a *api) capacityLeaf(q *core.QueueInspection) ws.Object {
	seconds := func(d time.Duration) int64 {
		if d <= 0 {
			return -1
		}
		return int64(d.Seconds())
	}
	userMasterLimit := q.UserMasterLimit
	if len(q.Users) == 0 { // as Hadoop shows it
		userMasterLimit = q.MasterLimit
	}
	return ws.Object{
		"type": "capacitySchedulerLeafQueueInfo", "numActiveApplications": q.Active, "numPendingApplications": q.Inactive,
		"numContainers": q.Stats.AllocatedContainers + q.Stats.ReservedContainers, "maxApplications": q.MaxApps, "maxApplicationsPerUser": q.MaxAppsPerUser,
		"userLimit": q.UserPercent, "userLimitFactor": q.UserFactor, "users": ws.List("user", q.Users, a.capacityUser),
		"configuredMaxAMResourceLimit": q.MasterShare, "AMResourceLimit": a.resource(q.MasterLimit),
		"usedAMResource": a.resource(q.Masters), "userAMResourceLimit": a.resource(userMasterLimit),
		"preemptionDisabled": true, "intraQueuePreemptionDisabled": true, "defaultPriority": q.AppPriority,
		"isAutoCreatedLeafQueue": q.Creation == "dynamicLegacy",
		"maxApplicationLifetime": seconds(q.MaxLifetime), "defaultApplicationLifetime": seconds(q.Lifetime),
	}
}

func (a *api) capacityUser(u sched.UserTerms) ws.Object {
	return ws.Object{
		"username": u.Name, "userWeight": u.Weight, "isActive": u.Busy, "numActiveApplications": u.Active, "numPendingApplications": u.Waiting,
		"resourcesUsed": a.resource(u.Used), "AMResourceUsed": a.resource(u.Masters), "userResourceLimit": a.resource(u.Limit),
		"resources": a.resources(usage{used: u.Used, reserved: u.Reserved, pending: u.Pending, masters: u.Masters, masterLimit: u.MasterLimit}),
	}
}
