package rest

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// capacityQueue writes the root (Hadoop: CapacitySchedulerInfo), another parent (CapacitySchedulerQueueInfo) or a leaf
// (CapacitySchedulerLeafQueueInfo). Each has the fields of the one before, and more. For the root, parent is the root itself.
// The plain fields describe the default partition.
func (w *writer) capacityQueue(walk *queueWalk, q, parent *sched.QueueView) {
	p := &q.Partitions[0]
	child := q != parent
	leaf := q.Leaf
	class := ""
	kind := "parent"
	if !child {
		class = "capacityScheduler"
	} else if leaf {
		class = "capacitySchedulerLeafQueueInfo"
		kind = "leaf"
	}
	if class != "" {
		w.Subclass(class)
	}
	if leaf {
		w.Resource("AMResourceLimit", p.AMLimit)
	}
	if child {
		w.absoluteCapacities(p)
		w.Int("allocatedContainers", p.Containers)
		w.Bool("autoCreateChildQueueEnabled", q.AutoCreation == "legacy")
	}
	w.Text("autoCreationEligibility", q.AutoCreation)
	w.template("autoQueueLeafTemplateProperties", q.Declared.LeafTemplate)
	w.template("autoQueueParentTemplateProperties", q.Declared.ParentTemplate)
	w.template("autoQueueTemplateProperties", q.Declared.CommonTemplate)
	w.capacities(q, parent)
	w.Float("capacity", webapp.Percent(p.RelativeCapacity))
	if leaf {
		w.Float("configuredMaxAMResourceLimit", p.MaxAMPercent)
	}
	w.Text("creationMethod", q.CreationMethod)
	if leaf {
		w.Int("defaultApplicationLifetime", lifetimeSeconds(q.DefaultLifetime))
	}
	if child && q.DefaultLabel != "" {
		w.Text("defaultNodeLabelExpression", q.DefaultLabel)
	}
	if leaf {
		w.Int("defaultPriority", int64(q.DefaultAppPriority))
	}
	if child {
		w.Bool("hideReservationQueues", false)
	} else {
		w.health(w.rm.SchedulerStatus().Health)
	}
	if leaf {
		w.Bool("intraQueuePreemptionDisabled", !q.IntraQueuePreemptable)
	}
	w.Bool("isAbsoluteResource", q.Mode == "absolute")
	if leaf {
		w.Bool("isAutoCreatedLeafQueue", q.CreationMethod == "dynamicLegacy")
	}
	if child {
		w.template("leafQueueTemplate", q.Declared.ManagedTemplate)
	}
	if leaf {
		w.Int("maxApplicationLifetime", lifetimeSeconds(q.MaxLifetime))
		w.Int("maxApplications", int64(q.MaxApps))
		w.Int("maxApplicationsPerUser", int64(q.MaxAppsPerUser))
	}
	w.Float("maxCapacity", webapp.Percent(p.RelativeMax))
	if child {
		w.Resource("maxEffectiveCapacity", p.MaxCapacity)
	}
	w.Int("maxParallelApps", int64(q.MaxParallelApps))
	w.Resource("maximumAllocation", q.MaxSize)
	if child {
		w.Resource("minEffectiveCapacity", p.Guaranteed)
	}
	w.Text("mode", q.Mode)
	if child {
		w.Texts("nodeLabels", q.AccessibleLabels)
	}
	w.Float("normalizedWeight", normalizedWeight(p, parent))
	if child {
		w.appCounts(q)
	}
	w.Text("orderingPolicyInfo", q.Ordering)
	if child {
		w.Int("pendingContainers", p.PendingContainers)
	}
	if leaf {
		w.Bool("preemptionDisabled", !q.Preemptable)
	}
	w.queueACLs(&q.Declared)
	if !child {
		w.capacityVector(&p.Vector)
	}
	w.Text("queueName", q.Name)
	w.Text("queuePath", q.Path)
	w.Int("queuePriority", int64(q.Priority))
	w.Text("queueType", kind)
	if !leaf {
		w.capacityChildren(walk, q)
	}
	if child {
		w.capacityUsage(q)
	}
	if class != "" {
		w.Type(class)
	}
	if leaf {
		w.Resource("usedAMResource", p.AMCharged)
	}
	w.Float("usedCapacity", webapp.Percent(p.UsedCapacity))
	if leaf {
		w.capacityUsers(q)
	}
	w.Float("weight", p.Weight)
}

func lifetimeSeconds(d time.Duration) int64 {
	if d <= 0 {
		return -1
	}
	return int64(d.Seconds())
}

// normalizedWeight is a queue's weight as a fraction of the sum over it and its siblings.
func normalizedWeight(p *sched.PartitionView, parent *sched.QueueView) float32 {
	if p.Weight <= 0 {
		return 0
	}
	for i := range parent.Partitions {
		if above := &parent.Partitions[i]; above.Label == p.Label {
			return p.Weight / max(above.ChildWeights, p.Weight)
		}
	}
	return 1 // the label was removed for a moment, while the parent was read
}

func (w *writer) absoluteCapacities(p *sched.PartitionView) {
	w.Float("absoluteCapacity", webapp.Percent(p.AbsoluteCapacity))
	w.Float("absoluteMaxCapacity", webapp.Percent(p.AbsoluteMax))
	w.Float("absoluteUsedCapacity", percentOf(p.Used[yarn.Memory], p.Size[yarn.Memory]))
}

func (w *writer) capacities(q, parent *sched.QueueView) {
	w.Open("capacities")
	w.List("queueCapacitiesByPartition")
	for i := range q.Partitions {
		p := &q.Partitions[i]
		w.Item()
		w.absoluteCapacities(p)
		w.Float("capacity", webapp.Percent(p.RelativeCapacity))
		w.Resource("configuredMaxResource", p.ConfiguredMax)
		w.Resource("configuredMinResource", p.ConfiguredMin)
		w.Resource("effectiveMaxResource", p.MaxCapacity)
		w.Resource("effectiveMinResource", p.Guaranteed)
		var maxAMPercent float32 // Hadoop shows it only for a leaf
		if q.Leaf {
			maxAMPercent = p.MaxAMPercent
		}
		w.Float("maxAMLimitPercentage", webapp.Percent(maxAMPercent))
		w.Float("maxCapacity", webapp.Percent(p.RelativeMax))
		w.Float("normalizedWeight", normalizedWeight(p, parent))
		w.Text("partitionName", p.Label)
		w.capacityVector(&p.Vector)
		w.Float("usedCapacity", webapp.Percent(p.UsedCapacity))
		w.Float("weight", p.Weight)
		w.Close()
	}
	w.EndList()
	w.Close()
}

func (w *writer) appCounts(q *sched.QueueView) {
	leaf := q.Leaf
	if leaf {
		w.Int("numActiveApplications", int64(q.ActiveApps))
	}
	w.Int("numApplications", int64(q.Apps))
	if leaf {
		w.Int("numContainers", q.Stats.AllocatedContainers+q.Stats.ReservedContainers)
		w.Int("numPendingApplications", int64(q.Apps-q.ActiveApps))
	}
}

// capacityChildren writes the leaves first, as Hadoop does.
func (w *writer) capacityChildren(walk *queueWalk, parent *sched.QueueView) {
	w.Open("queues")
	w.List("queue")
	for _, leaves := range []bool{true, false} {
		for _, child := range parent.Children {
			if child.Leaf == leaves {
				w.queueItem(walk, child.Path, func(child *sched.QueueView) { w.capacityQueue(walk, child, parent) })
			}
		}
	}
	w.EndList()
	w.Close()
}

func (w *writer) capacityUsage(q *sched.QueueView) {
	p := &q.Partitions[0]
	w.Int("reservedContainers", p.Reservations)
	w.usages("resources", func() {
		for i := range q.Partitions {
			w.usage(queueUsage(&q.Partitions[i]))
		}
	})
	w.Resource("resourcesUsed", p.Used)
	w.Text("state", q.State.String())
}

func queueUsage(p *sched.PartitionView) usage {
	return usage{
		label:       p.Label,
		used:        p.Used,
		reserved:    p.Reserved,
		pending:     p.Pending,
		amUsed:      p.AMCharged,
		amLimit:     p.AMLimit,
		userAMLimit: p.UserAMLimit,
	}
}

func (w *writer) capacityUsers(q *sched.QueueView) {
	p := &q.Partitions[0]
	userAMLimit := p.UserAMLimit
	if len(p.Users) == 0 { // as Hadoop shows it
		userAMLimit = p.AMLimit
	}
	w.Resource("userAMResourceLimit", userAMLimit)
	w.Float("userLimit", q.MinUserLimitPercent)
	w.Float("userLimitFactor", q.UserLimitFactor)

	labelled := map[string][]labelledUser{} // by user, in the partitions after the default one
	for i := 1; i < len(q.Partitions); i++ {
		other := &q.Partitions[i]
		for j := range other.Users {
			user := &other.Users[j]
			labelled[user.Name] = append(labelled[user.Name], labelledUser{other.Label, user})
		}
	}
	w.Open("users")
	writeList(w, "user", p.Users, func(u *sched.UserView) { w.capacityUser(u, labelled[u.Name]) })
	w.Close()
}

// A labelledUser is a user in a partition other than the default one.
type labelledUser struct {
	label string
	*sched.UserView
}

func userUsage(label string, u *sched.UserView) usage {
	return usage{label: label, used: u.Used, reserved: u.Reserved, pending: u.Pending, amUsed: u.AMCharged, amLimit: u.AMLimit}
}

// reportedUserLimit is the user's limit in the first partition that they use. Hadoop keeps one figure for each user, from
// the partition that it scheduled them in last. Hadoop: UsersManager.getComputedResourceLimitForActiveUsers.
func reportedUserLimit(u *sched.UserView, labelled []labelledUser) yarn.Resource {
	if !u.Used.IsZero() || !u.Pending.IsZero() {
		return u.ReportedLimit
	}
	for _, other := range labelled {
		if !other.Used.IsZero() || !other.Pending.IsZero() {
			return other.ReportedLimit
		}
	}
	return u.ReportedLimit
}

// capacityUser writes Hadoop's UserInfo.
func (w *writer) capacityUser(u *sched.UserView, labelled []labelledUser) {
	w.Resource("AMResourceUsed", u.AMCharged)
	w.Bool("isActive", u.Active)
	w.Int("numActiveApplications", int64(u.ActiveApps))
	w.Int("numPendingApplications", int64(u.Apps-u.ActiveApps))
	used := u.Used // Hadoop's one plain figure that spans the partitions
	w.usages("resources", func() {
		w.usage(userUsage("", u))
		for _, more := range labelled {
			w.usage(userUsage(more.label, more.UserView))
			used = used.Add(more.Used)
		}
	})
	w.Resource("resourcesUsed", used)
	w.Resource("userResourceLimit", reportedUserLimit(u, labelled))
	w.Float("userWeight", u.Weight)
	w.Text("username", u.Name)
}
