package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Report implements sched.Policy.
func (p *policy) Report(a *sched.Account) yarn.QueueReport {
	q := p.queueIn(a)
	main := queueOf(a.Queue)
	preemption := &p.config.preemption
	protected := q.preemptionDisabled || !preemption.enabled
	report := yarn.QueueReport{
		Name: q.name, State: main.currentState(), Capacity: q.relativeCapacity, MaxCapacity: q.relativeMax,
		CurrentCapacity: q.calc.divide(a.Used, q.nonZeroGuaranteed), Weight: -1, MaxParallelApps: int32(q.maxParallel),
		Labels: q.access, DefaultLabel: q.defaultLabel,
		PreemptionDisabled: &protected, IntraQueuePreemptionDisabled: new(protected || q.intraQueueDisabled || !preemption.intraQueue.enabled),
	}
	if q.configured.all(weight) {
		report.Weight = q.configured.value()
	}
	return report
}

// CompleteReport implements sched.Inspector.
func (p *policy) CompleteReport(report *yarn.QueueReport, q *sched.Queue, lock sched.ReadLock) {
	main := queueOf(q)
	report.Partitions = append(make([]yarn.QueuePartition, 0, 1+len(main.labelQueues)), main.partitionReport())
	for _, labelQueue := range main.labelQueues {
		lock.Yield()
		if main.access.has(labelQueue.label) && p.s.Partition(labelQueue.label) != nil {
			report.Partitions = append(report.Partitions, labelQueue.partitionReport())
		}
	}
}

func (q *queue) partitionReport() yarn.QueuePartition {
	return yarn.QueuePartition{
		Label: q.label, Capacity: q.relativeCapacity, AbsoluteCapacity: q.absoluteCapacity, MaxCapacity: q.relativeMax, AbsoluteMaxCapacity: q.absoluteMax,
		AMShare: q.maxAMPercent, EffectiveMin: q.guaranteed, EffectiveMax: q.maxCapacity,
		ConfiguredMin: q.configured.resource(), ConfiguredMax: q.configuredMax.resource(),
	}
}

// Inspect implements sched.Inspector, in the words of Hadoop's CapacitySchedulerInfoHelper.
func (p *policy) Inspect(account *sched.Account, _ sched.ReadLock) sched.QueueLimits {
	q := p.queueIn(account)
	t := sched.QueueLimits{
		Leaf: q.leaf, Ordering: utilization, Minimum: q.guaranteed, Part: q.absoluteCapacity, MaxPart: q.absoluteMax,
		Mode:     [...]string{absolute: "absolute", percent: "percentage", weight: "weight"}[q.configured.unit()],
		Creation: [...]string{fromFile: "static", fromManaged: "dynamicLegacy", fromFlexible: "dynamicFlexible"}[q.origin],
		Creates:  "off", Priority: q.priority, SetMin: q.configured.resource(), SetMax: q.configuredMax.resource(),
	}
	switch {
	case q.managed:
		t.Creates = "legacy"
	case q.flexible:
		t.Creates = "flexible"
	}
	switch {
	case q.leaf:
		p.inspectLeaf(q, &t)
	case q.byPriority:
		t.Ordering = byPriority
	}
	return t
}

// Guarantee implements sched.Inspector.
func (p *policy) Guarantee(account *sched.Account) yarn.Resource {
	return p.queueIn(account).guaranteed
}

func (p *policy) inspectLeaf(q *queue, t *sched.QueueLimits) {
	t.Ordering = fifo
	if q.ordering == fair {
		t.Ordering = fair
	}
	users := q.users.sharingAMLimit()
	main := queueOf(q.engine)
	t.AppPriority = q.appPriority
	t.MaxApps = main.maxApps
	t.MaxAppsPerUser = main.maxAppsPerUser
	t.Lifetime = q.lifetime
	t.UserPercent = q.minUserLimitPercent
	t.UserFactor = q.userLimitFactor
	t.AMShare = q.maxAMPercent
	t.AMUsed = q.ams.used
	t.AMLimit = p.asReported(q.amLimit(q.currentLimit()))
	t.UserAMLimit = p.asReported(q.userAMLimit(t.AMLimit, 1, users))
}

// InspectUser implements sched.UserInspector.
func (p *policy) InspectUser(a *sched.Account) sched.UserLimits {
	m := userOf(a)
	q := m.leaf
	ofQueue := p.asReported(q.amLimit(q.currentLimit()))
	return sched.UserLimits{
		Name: a.User.Name, Weight: m.weight.value, Active: m.inDefault.activeApps, Waiting: a.User.Apps - m.inDefault.activeApps, Busy: m.counted.active,
		Used: a.Used, Reserved: a.Reserved, Pending: a.Pending, Limit: p.asReported(m.userLimit()),
		AMUsed: m.amUsed, AMLimit: p.asReported(q.userAMLimit(ofQueue, m.weight.value, q.users.sharingAMLimit())),
	}
}

// asReported gives a limit on memory alone the one vcore that Hadoop's DefaultResourceCalculator does.
func (p *policy) asReported(limit yarn.Resource) yarn.Resource {
	if p.calc.dominant {
		return limit
	}
	return yarn.Size(limit[yarn.Memory], min(limit[yarn.Memory], 1))
}
