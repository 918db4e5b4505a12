package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Report implements sched.Policy.
func (p *policy) Report(a *sched.Account) yarn.QueueReport {
	q, main, preemption := p.queueIn(a), queueOf(a.Queue), &p.config.preemption
	protected := q.protected || !preemption.on
	report := yarn.QueueReport{
		Name: q.name, State: main.currentState(), Capacity: q.fraction, MaxCapacity: q.maxFraction,
		CurrentCapacity: q.calc.divide(a.Used, q.floor), Weight: -1, MaxParallelApps: int32(q.maxParallel),
		Labels: q.access, DefaultLabel: q.defaultLabel,
		PreemptionDisabled: &protected, IntraQueuePreemptionDisabled: new(protected || q.protectedWithin || !preemption.within.on),
	}
	if q.capacity.all(weight) {
		report.Weight = q.capacity.value()
	}
	return report
}

// CompleteReport implements sched.Inspector.
func (p *policy) CompleteReport(report *yarn.QueueReport, q *sched.Queue, lock sched.ReadLock) {
	main := queueOf(q)
	report.Partitions = append(make([]yarn.QueuePartition, 0, 1+len(main.twins)), main.partitionReport())
	for _, twin := range main.twins {
		lock.Yield()
		if main.access.has(twin.label) && p.s.Partition(twin.label) != nil {
			report.Partitions = append(report.Partitions, twin.partitionReport())
		}
	}
}

func (q *queue) partitionReport() yarn.QueuePartition {
	return yarn.QueuePartition{
		Label: q.label, Capacity: q.fraction, AbsoluteCapacity: q.part, MaxCapacity: q.maxFraction, AbsoluteMaxCapacity: q.maxPart,
		AMShare: q.amShare, EffectiveMin: q.guarantee, EffectiveMax: q.ceiling,
		ConfiguredMin: q.capacity.resource(), ConfiguredMax: q.maximum.resource(),
	}
}

// Inspect implements sched.Inspector, in the words of Hadoop's CapacitySchedulerInfoHelper.
func (p *policy) Inspect(account *sched.Account, _ sched.ReadLock) sched.QueueLimits {
	q := p.queueIn(account)
	t := sched.QueueLimits{
		Leaf: q.leaf, Ordering: utilization, Minimum: q.guarantee, Part: q.part, MaxPart: q.maxPart,
		Mode:     [...]string{absolute: "absolute", percent: "percentage", weight: "weight"}[q.capacity.unit()],
		Creation: [...]string{fromFile: "static", fromManaged: "dynamicLegacy", fromFlexible: "dynamicFlexible"}[q.origin],
		Creates:  "off", Priority: q.priority, SetMin: q.capacity.resource(), SetMax: q.maximum.resource(),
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
func (p *policy) Guarantee(account *sched.Account) yarn.Resource { return p.queueIn(account).guarantee }

func (p *policy) inspectLeaf(q *queue, t *sched.QueueLimits) {
	if t.Ordering = fifo; q.ordering == fair {
		t.Ordering = fair
	}
	users, main := q.users.contenders(), queueOf(q.engine)
	t.AppPriority, t.MaxApps, t.MaxAppsPerUser, t.Lifetime = q.appPriority, main.maxApps, main.maxAppsPerUser, q.lifetime
	t.UserPercent, t.UserFactor, t.AMShare = q.userPercent, q.factor, q.amShare
	t.AMUsed, t.AMLimit = q.ams.used, p.shown(q.amLimit(q.limit()))
	t.UserAMLimit = p.shown(q.userAMLimit(t.AMLimit, 1, users))
}

// InspectUser implements sched.UserInspector.
func (p *policy) InspectUser(a *sched.Account) sched.UserLimits {
	m := memberOf(a)
	q := m.leaf
	ofQueue := p.shown(q.amLimit(q.limit()))
	return sched.UserLimits{
		Name: a.User.Name, Weight: m.weight.value, Active: m.home.active, Waiting: a.User.Apps - m.home.active, Busy: m.counted.busy,
		Used: a.Used, Reserved: a.Reserved, Pending: a.Pending, Limit: p.shown(m.limit()),
		AMUsed: m.ams, AMLimit: p.shown(q.userAMLimit(ofQueue, m.weight.value, q.users.contenders())),
	}
}

// shown gives a limit on memory alone the one vcore that Hadoop's DefaultResourceCalculator does.
func (p *policy) shown(limit yarn.Resource) yarn.Resource {
	if p.calc.dominant {
		return limit
	}
	return yarn.Size(limit[yarn.Memory], min(limit[yarn.Memory], 1))
}
