package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Inspect implements sched.Inspector, in the words of Hadoop's CapacitySchedulerInfoHelper.
func (p *policy) Inspect(account *sched.Account) sched.Terms {
	engine := account.Queue
	q := queueOf(engine)
	t := sched.Terms{
		Leaf: q.leaf, Ordering: "utilization", Minimum: q.guarantee, Part: q.part, MaxPart: q.maxPart,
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
		t.Ordering = "priority-utilization"
	}
	return t
}

func (p *policy) inspectLeaf(q *queue, t *sched.Terms) {
	if t.Ordering = "fifo"; q.ordering == fair {
		t.Ordering = "fair"
	}
	users := q.users.busy + q.users.onlyWaiting
	t.AppPriority, t.MaxApps, t.MaxAppsPerUser, t.Lifetime = q.appPriority, q.maxApps, q.maxAppsPerUser, q.lifetime
	t.UserPercent, t.UserFactor, t.MasterShare = q.userPercent, q.factor, q.masterShare
	t.Masters, t.MasterLimit = q.masters.used, p.shown(p.masterLimit(q, p.limit(q)))
	t.UserMasterLimit = p.shown(p.userMasterLimit(q, t.MasterLimit, 1, users))
	for a := range q.engine.Account().Members() {
		m := memberOf(a.User)
		t.Users = append(t.Users, sched.UserTerms{
			Name: a.User.Name, Weight: m.weight.value, Active: m.active, Waiting: a.User.Apps - m.active, Busy: m.counted.busy,
			Used: a.Used, Reserved: a.Reserved, Pending: a.Pending, Limit: p.shown(p.userLimit(q, m)),
			Masters: m.masters, MasterLimit: p.shown(p.userMasterLimit(q, t.MasterLimit, m.weight.value, users)),
		})
	}
}

// shown gives a limit on memory alone the one vcore that Hadoop's DefaultResourceCalculator does.
func (p *policy) shown(limit yarn.Resource) yarn.Resource {
	if p.calc.dominant {
		return limit
	}
	return yarn.Size(limit[yarn.Memory], min(limit[yarn.Memory], 1))
}
