package rest

import (
	"iter"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// openPartitions leaves out those that the queue may not ask for, unless it has borrowed there.
func openPartitions(in *core.QueueInspection) iter.Seq[*core.QueueInPartition] {
	return func(yield func(*core.QueueInPartition) bool) {
		for i := range in.Partitions {
			q := &in.Partitions[i]
			mayAsk := q.Label == "" || slices.Contains(q.Labels, q.Label) || slices.Contains(q.Labels, yarn.AnyLabel)
			if (mayAsk || !q.Totals.Used.IsZero()) && !yield(q) {
				return
			}
		}
	}
}

// capacityQueue writes the root, whose parent is itself, or another parent, or a leaf. Each has the fields of the one before
// and more. The plain fields describe the default partition.
func (w *writer) capacityQueue(walk *queueWalk, in, parent *core.QueueInspection) {
	q := &in.Partitions[0]
	child, leaf := in != parent, q.Leaf
	class, kind := "", "parent"
	if !child {
		class = "capacityScheduler"
	} else if leaf {
		class, kind = "capacitySchedulerLeafQueueInfo", "leaf"
	}
	if class != "" {
		w.Subclass(class)
	}
	if leaf {
		w.Resource("AMResourceLimit", q.AMLimit)
	}
	if child {
		w.absoluteCapacities(q)
		w.Int("allocatedContainers", q.Totals.Containers)
		w.Bool("autoCreateChildQueueEnabled", q.Creates == "legacy")
	}
	w.Text("autoCreationEligibility", q.Creates)
	w.capacities(in, parent)
	w.Float("capacity", webapp.Percent(q.Capacity))
	if leaf {
		w.Float("configuredMaxAMResourceLimit", q.AMShare)
	}
	w.Text("creationMethod", q.Creation)
	if leaf {
		w.Int("defaultApplicationLifetime", lifetimeSeconds(q.Lifetime))
	}
	if child && q.DefaultLabel != "" {
		w.Text("defaultNodeLabelExpression", q.DefaultLabel)
	}
	if leaf {
		w.Int("defaultPriority", int64(q.AppPriority))
	}
	if child {
		w.Bool("hideReservationQueues", false)
	}
	if leaf {
		w.Bool("intraQueuePreemptionDisabled", *q.IntraQueuePreemptionDisabled)
	}
	w.Bool("isAbsoluteResource", q.Mode == "absolute")
	if leaf {
		w.Bool("isAutoCreatedLeafQueue", q.Creation == "dynamicLegacy")
		w.Int("maxApplicationLifetime", lifetimeSeconds(in.MaxLifetime))
		w.Int("maxApplications", int64(q.MaxApps))
		w.Int("maxApplicationsPerUser", int64(q.MaxAppsPerUser))
	}
	w.Float("maxCapacity", webapp.Percent(q.MaxCapacity))
	if child {
		w.Resource("maxEffectiveCapacity", q.MaxResource)
	}
	w.Int("maxParallelApps", int64(q.MaxParallelApps))
	w.Resource("maximumAllocation", in.MaxSize)
	if child {
		w.Resource("minEffectiveCapacity", q.Minimum)
	}
	w.Text("mode", q.Mode)
	if child {
		w.Texts("nodeLabels", q.Labels)
	}
	w.Float("normalizedWeight", normalizedWeight(q, parent))
	if child {
		w.appCounts(in)
	}
	w.Text("orderingPolicyInfo", q.Ordering)
	if child {
		w.Int("pendingContainers", q.Totals.PendingContainers)
	}
	if leaf {
		w.Bool("preemptionDisabled", *q.PreemptionDisabled)
	}
	w.Text("queueName", q.Name)
	w.Text("queuePath", in.Path)
	w.Int("queuePriority", int64(q.Priority))
	w.Text("queueType", kind)
	if !leaf {
		w.capacityChildren(walk, in)
	}
	if child {
		w.capacityUse(in)
	}
	if class != "" {
		w.Type(class)
	}
	if leaf {
		w.Resource("usedAMResource", q.AMUsed)
	}
	w.Float("usedCapacity", webapp.Percent(q.CurrentCapacity))
	if leaf {
		w.capacityUsers(in)
	}
	w.Float("weight", q.Weight)
}

func lifetimeSeconds(d time.Duration) int64 {
	if d <= 0 {
		return -1
	}
	return int64(d.Seconds())
}

func normalizedWeight(q *core.QueueInPartition, parent *core.QueueInspection) float32 {
	if q.Weight <= 0 {
		return 0
	}
	for i := range parent.Partitions {
		if above := &parent.Partitions[i]; above.Label == q.Label {
			return q.Weight / max(above.ChildWeights, q.Weight)
		}
	}
	return 1 // the label was removed for a moment, while the parent was read
}

func (w *writer) absoluteCapacities(q *core.QueueInPartition) {
	w.Float("absoluteCapacity", webapp.Percent(q.Part))
	w.Float("absoluteMaxCapacity", webapp.Percent(q.MaxPart))
	w.Float("absoluteUsedCapacity", part(q.Totals.Used[yarn.Memory], q.Size[yarn.Memory]))
}

func (w *writer) capacities(in, parent *core.QueueInspection) {
	w.Open("capacities")
	w.List("queueCapacitiesByPartition")
	for q := range openPartitions(in) {
		w.Item()
		w.absoluteCapacities(q)
		w.Float("capacity", webapp.Percent(q.Capacity))
		w.Resource("configuredMaxResource", q.SetMax)
		w.Resource("configuredMinResource", q.SetMin)
		w.Resource("effectiveMaxResource", q.MaxResource)
		w.Resource("effectiveMinResource", q.Minimum)
		w.Float("maxAMLimitPercentage", webapp.Percent(q.AMShare))
		w.Float("maxCapacity", webapp.Percent(q.MaxCapacity))
		w.Float("normalizedWeight", normalizedWeight(q, parent))
		w.Text("partitionName", q.Label)
		w.Float("usedCapacity", webapp.Percent(q.CurrentCapacity))
		w.Float("weight", q.Weight)
		w.Close()
	}
	w.EndList()
	w.Close()
}

func (w *writer) appCounts(in *core.QueueInspection) {
	leaf := in.Partitions[0].Leaf
	if leaf {
		w.Int("numActiveApplications", int64(in.Active))
	}
	w.Int("numApplications", int64(in.Active+in.Inactive))
	if leaf {
		w.Int("numContainers", in.Stats.AllocatedContainers+in.Stats.ReservedContainers)
		w.Int("numPendingApplications", int64(in.Inactive))
	}
}

// capacityChildren has the leaves first.
func (w *writer) capacityChildren(walk *queueWalk, parent *core.QueueInspection) {
	w.Open("queues")
	w.List("queue")
	for _, leaves := range []bool{true, false} {
		for _, child := range parent.Children {
			if child.Leaf == leaves {
				w.queueItem(walk, child.Path, func(child *core.QueueInspection) { w.capacityQueue(walk, child, parent) })
			}
		}
	}
	w.EndList()
	w.Close()
}

func (w *writer) capacityUse(in *core.QueueInspection) {
	q := &in.Partitions[0]
	w.Int("reservedContainers", q.Totals.Reservations)
	w.usages("resources", func() {
		for p := range openPartitions(in) {
			w.usage(usage{p.Label, p.Totals.Used, p.Totals.Reserved, p.Totals.Pending, p.AMUsed, p.AMLimit, p.UserAMLimit})
		}
	})
	w.Resource("resourcesUsed", q.Totals.Used)
	w.Text("state", q.State.String())
}

func (w *writer) capacityUsers(in *core.QueueInspection) {
	q := &in.Partitions[0]
	userAMLimit := q.UserAMLimit
	if len(q.Users) == 0 { // as Hadoop shows it
		userAMLimit = q.AMLimit
	}
	w.Resource("userAMResourceLimit", userAMLimit)
	w.Float("userLimit", q.UserPercent)
	w.Float("userLimitFactor", q.UserFactor)

	labelled := map[string][]usage{} // by user
	for p := range openPartitions(in) {
		for i := 0; i < len(p.Users) && p != q; i++ {
			labelled[p.Users[i].Name] = append(labelled[p.Users[i].Name], userUsage(p.Label, &p.Users[i]))
		}
	}
	w.Open("users")
	writeList(w, "user", q.Users, func(u *sched.UserLimits) { w.capacityUser(u, labelled[u.Name]) })
	w.Close()
}

func userUsage(label string, u *sched.UserLimits) usage {
	return usage{label: label, used: u.Used, reserved: u.Reserved, pending: u.Pending, amUsed: u.AMUsed, amLimit: u.AMLimit}
}

func (w *writer) capacityUser(u *sched.UserLimits, labelled []usage) {
	w.Resource("AMResourceUsed", u.AMUsed)
	w.Bool("isActive", u.Busy)
	w.Int("numActiveApplications", int64(u.Active))
	w.Int("numPendingApplications", int64(u.Waiting))
	used := u.Used // Hadoop's one plain figure that spans the partitions
	w.usages("resources", func() {
		w.usage(userUsage("", u))
		for _, more := range labelled {
			w.usage(more)
			used = used.Add(more.used)
		}
	})
	w.Resource("resourcesUsed", used)
	w.Resource("userResourceLimit", u.Limit)
	w.Float("userWeight", u.Weight)
	w.Text("username", u.Name)
}
