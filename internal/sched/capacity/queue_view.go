package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The names that Hadoop's CapacitySchedulerInfoHelper gives.
var (
	modeNames     = [...]string{absolute: "absolute", percent: "percentage", weight: "weight"}
	creationNames = [...]string{fromFile: "static", fromManaged: "dynamicLegacy", fromFlexible: "dynamicFlexible"}
)

// QueueSettings implements sched.ReportingPolicy.
func (p *policy) QueueSettings(schedQueue *sched.Queue) sched.QueueSettings {
	q := queueOf(schedQueue)
	preemption := &p.config.preemption
	preemptable := preemption.enabled && !q.preemptionDisabled
	settings := sched.QueueSettings{
		Leaf:                  q.leaf,
		State:                 q.currentState(),
		Ordering:              q.orderingName(),
		MaxParallelApps:       int32(q.maxParallel),
		Preemptable:           preemptable,
		IntraQueuePreemptable: preemptable && preemption.intraQueue.enabled && !q.intraQueueDisabled,
		AccessibleLabels:      q.access,
		DefaultLabel:          q.defaultLabel,
		Mode:                  modeNames[q.configured.unit()],
		CreationMethod:        creationNames[q.origin],
		AutoCreation:          q.autoCreationName(),
		Priority:              q.priority,
	}
	if q.leaf {
		settings.DefaultAppPriority = q.appPriority
		settings.DefaultLifetime = q.lifetime
		settings.MaxApps = q.maxApps
		settings.MaxAppsPerUser = q.maxAppsPerUser
		settings.MinUserLimitPercent = q.minUserLimitPercent
		settings.UserLimitFactor = q.userLimitFactor
	}
	return settings
}

func (q *queue) orderingName() string {
	switch {
	case q.leaf && q.ordering == fair:
		return fair
	case q.leaf:
		return fifo
	case q.byPriority:
		return byPriority
	}
	return utilization
}

func (q *queue) autoCreationName() string {
	switch {
	case q.managed:
		return "legacy"
	case q.flexible:
		return "flexible"
	}
	return "off"
}

// Guaranteed implements sched.ReportingPolicy.
func (p *policy) Guaranteed(account *sched.Account) yarn.Resource {
	return p.queueIn(account).guaranteed
}

// UsedCapacity implements sched.ReportingPolicy.
func (p *policy) UsedCapacity(account *sched.Account) float32 {
	q := p.queueIn(account)
	return q.calc.divide(account.Used, q.nonZeroGuaranteed)
}

// QueueCapacities implements sched.ReportingPolicy.
func (p *policy) QueueCapacities(account *sched.Account, _ sched.ReadLock) sched.QueueCapacities {
	capacities := p.queueIn(account).capacities()
	capacities.UsedCapacity = p.UsedCapacity(account)
	return capacities
}

// capacities leaves out what depends on the resource usage.
func (q *queue) capacities() sched.QueueCapacities {
	capacities := sched.QueueCapacities{
		RelativeCapacity: q.relativeCapacity,
		RelativeMax:      q.relativeMax,
		AbsoluteCapacity: q.absoluteCapacity,
		AbsoluteMax:      q.absoluteMax,
		Weight:           -1,
		MaxAMPercent:     q.maxAMPercent,
		ConfiguredMin:    q.configured.resource(),
		ConfiguredMax:    q.configuredMax.resource(),
		Vector:           q.reportedVector(),
	}
	if q.configured.all(weight) {
		capacities.Weight = q.configured.value()
	}
	return capacities
}

// AMLimits implements sched.ReportingPolicy.
func (p *policy) AMLimits(account *sched.Account) sched.AMLimits {
	q := p.queueIn(account)
	ofQueue := p.asReported(q.amLimit(q.currentLimit()))
	return sched.AMLimits{
		AMCharged:   q.ams.used,
		AMLimit:     ofQueue,
		UserAMLimit: p.asReported(q.userAMLimit(ofQueue, 1, q.users.usersForAMLimit())),
	}
}

// UserLimits implements sched.ReportingPolicy.
func (p *policy) UserLimits(account *sched.Account) sched.UserLimits {
	user := userOf(account)
	q := user.leaf
	limit := user.limitOnceActive()
	queueAMLimit := p.asReported(q.amLimit(q.currentLimit()))
	return sched.UserLimits{
		Limit:         q.calc.byResource(limit).Min(account.Parent.EffectiveMaxCapacity()),
		OverUserLimit: q.calc.less(limit, account.Used),
		ReportedLimit: p.asReported(user.userLimit()),
		Weight:        user.weight.value,
		ActiveApps:    user.inDefault.activeApps,
		Active:        user.counted.active,
		AMCharged:     user.amUsed,
		AMLimit:       p.asReported(q.userAMLimit(queueAMLimit, user.weight.value, q.users.usersForAMLimit())),
	}
}

// limitOnceActive is the user limit that applies once the user asks for a container. The limit is an even split among
// the active users, so a user who is not asking now is first added to a copy of the totals. The limit of
// the only active user grows with each grant, so theirs is the one at which it stops.
func (u *leafUser) limitOnceActive() yarn.Resource {
	active := u.counted
	active.active = true
	totals := u.leaf.users
	totals.add(&u.counted, -1)
	totals.add(&active, 1)
	if totals.activeUsers == 1 {
		return u.maxLimit()
	}
	return u.applyWeight(u.leaf.computeUserLimit(&totals))
}

// byResource gives how much of each resource is within a limit. The dominant calculator compares the largest shares of
// the partition, whichever resources they are of, so that is the limit's largest share of every resource.
func (c *calculator) byResource(limit yarn.Resource) (most yarn.Resource) {
	if !c.dominant {
		return yarn.Size(limit[yarn.Memory], 0)
	}
	const roundingError = 1e-6
	_, share := c.dominantShare(limit, c.cluster)
	for i, size := range c.cluster {
		most[i] = truncate(share*float64(size) + roundingError)
	}
	return most
}

// asReported gives a limit on memory alone the one vcore that Hadoop's DefaultResourceCalculator does.
func (p *policy) asReported(limit yarn.Resource) yarn.Resource {
	if p.calc.dominant {
		return limit
	}
	return yarn.Size(limit[yarn.Memory], min(limit[yarn.Memory], 1))
}
