package rest

import (
	"maps"
	"slices"
	"time"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A standing is a queue in one partition, with what its figures are parts of.
type standing struct {
	Partition
	parent *core.QueueInspection // the root's is itself
	whole  yarn.Resource
}

// standings are those of one queue. The first is in the default partition, which Hadoop's plain fields describe.
type standings []standing

// children come leaves first.
func (all standings) children() []standings {
	var leaves, parents []standings
	for i, child := range all[0].Queues {
		var below standings
		for _, s := range all {
			below = append(below, standing{Partition{s.Label, s.Queues[i]}, s.QueueInspection, s.whole})
		}
		if child.Leaf {
			leaves = append(leaves, below)
		} else {
			parents = append(parents, below)
		}
	}
	return append(leaves, parents...)
}

// open leaves out the partitions that the queue may not ask for, unless it has borrowed there.
func (all standings) open() standings {
	return slices.DeleteFunc(slices.Clone(all), func(s standing) bool {
		return s.Label != "" && s.Totals.Used.IsZero() && !slices.Contains(s.Labels, s.Label) && !slices.Contains(s.Labels, yarn.AnyLabel)
	})
}

func (a *api) capacityRoot(partitions []Partition) ws.Object {
	var root standings
	for _, p := range partitions {
		root = append(root, standing{p, p.QueueInspection, p.Ceiling})
	}
	shape := a.capacityShared(root)
	shape["type"] = "capacityScheduler"
	return shape
}

// capacityShared gives the fields that the root has too.
func (a *api) capacityShared(all standings) ws.Object {
	q := all[0]
	shape := q.capacities()
	maps.Copy(shape, ws.Object{
		"queueName": q.Name, "queuePath": q.Path, "maxParallelApps": q.MaxParallelApps, "queuePriority": q.Priority,
		"mode": q.Mode, "isAbsoluteResource": q.Mode == "absolute", "orderingPolicyInfo": q.Ordering, "queueType": "leaf",
		"creationMethod": q.Creation, "autoCreationEligibility": q.Creates, "maximumAllocation": a.resource(q.MaxSize),
		"capacities": ws.List("queueCapacitiesByPartition", all.open(), a.partitionCapacities),
	})
	if !q.Leaf {
		shape["queueType"], shape["queues"] = "parent", ws.List("queue", all.children(), a.capacityQueue)
	}
	return shape
}

func (q standing) capacities() ws.Object {
	var weights, normalized float32
	for _, sibling := range q.parent.Queues {
		weights += max(sibling.Weight, 0)
	}
	if q.Weight > 0 {
		normalized = q.Weight / max(weights, q.Weight)
	}
	return ws.Object{
		"capacity": ws.Percent(q.Capacity), "usedCapacity": ws.Percent(q.CurrentCapacity), "maxCapacity": ws.Percent(q.MaxCapacity),
		"weight": q.Weight, "normalizedWeight": normalized,
	}
}

func (q standing) absoluteCapacities() ws.Object {
	return ws.Object{
		"absoluteCapacity": ws.Percent(q.Part), "absoluteMaxCapacity": ws.Percent(q.MaxPart),
		"absoluteUsedCapacity": part(q.Totals.Used[yarn.Memory], q.whole[yarn.Memory]),
	}
}

func (a *api) partitionCapacities(q standing) ws.Object {
	shape := q.capacities()
	maps.Copy(shape, q.absoluteCapacities())
	maps.Copy(shape, ws.Object{
		"partitionName": q.Label, "maxAMLimitPercentage": ws.Percent(q.MasterShare),
		"configuredMinResource": a.resource(q.SetMin), "configuredMaxResource": a.resource(q.SetMax),
		"effectiveMinResource": a.resource(q.Minimum), "effectiveMaxResource": a.resource(q.Ceiling),
	})
	return shape
}

func (a *api) capacityQueue(all standings) ws.Object {
	q, shape := all[0], a.capacityShared(all)
	var usages []usage
	for _, s := range all.open() {
		usages = append(usages, usage{s.Label, s.Totals.Used, s.Totals.Reserved, s.Totals.Pending, s.Masters, s.MasterLimit, s.UserMasterLimit})
	}
	maps.Copy(shape, q.absoluteCapacities())
	maps.Copy(shape, ws.Object{
		"state": q.State.String(), "numApplications": q.Active + q.Inactive, "resourcesUsed": a.resource(q.Totals.Used),
		"allocatedContainers": q.Totals.Containers, "reservedContainers": q.Totals.Reservations, "pendingContainers": q.Totals.PendingContainers,
		"minEffectiveCapacity": a.resource(q.Minimum), "maxEffectiveCapacity": a.resource(q.Ceiling), "resources": a.resources(usages...),
		"hideReservationQueues": false, "autoCreateChildQueueEnabled": q.Creates == "legacy",
	})
	if len(q.Labels) > 0 {
		shape["nodeLabels"] = slices.Sorted(slices.Values(q.Labels))
	}
	if q.DefaultLabel != "" {
		shape["defaultNodeLabelExpression"] = q.DefaultLabel
	}
	if q.Leaf {
		maps.Copy(shape, a.capacityLeaf(all))
	}
	return shape
}

func (a *api) capacityLeaf(all standings) ws.Object {
	q := all[0]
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
		"userLimit": q.UserPercent, "userLimitFactor": q.UserFactor,
		"users":                        ws.List("user", q.Users, func(u sched.UserTerms) ws.Object { return a.capacityUser(all, u) }),
		"configuredMaxAMResourceLimit": q.MasterShare, "AMResourceLimit": a.resource(q.MasterLimit),
		"usedAMResource": a.resource(q.Masters), "userAMResourceLimit": a.resource(userMasterLimit),
		"preemptionDisabled": q.PreemptionDisabled, "intraQueuePreemptionDisabled": q.IntraQueuePreemptionDisabled,
		"defaultPriority":        q.AppPriority,
		"isAutoCreatedLeafQueue": q.Creation == "dynamicLegacy",
		"maxApplicationLifetime": seconds(q.MaxLifetime), "defaultApplicationLifetime": seconds(q.Lifetime),
	}
}

func (a *api) capacityUser(all standings, u sched.UserTerms) ws.Object {
	var usages []usage
	var used yarn.Resource // Hadoop's one plain figure that spans the partitions
	for _, s := range all.open() {
		if i := slices.IndexFunc(s.Users, func(other sched.UserTerms) bool { return other.Name == u.Name }); i >= 0 {
			t := s.Users[i]
			used = used.Add(t.Used)
			usages = append(usages, usage{label: s.Label, used: t.Used, reserved: t.Reserved, pending: t.Pending, masters: t.Masters, masterLimit: t.MasterLimit})
		}
	}
	return ws.Object{
		"username": u.Name, "userWeight": u.Weight, "isActive": u.Busy, "numActiveApplications": u.Active, "numPendingApplications": u.Waiting,
		"resourcesUsed": a.resource(used), "AMResourceUsed": a.resource(u.Masters), "userResourceLimit": a.resource(u.Limit),
		"resources": a.resources(usages...),
	}
}
