package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The AM limit, maximum-am-resource-percent, bounds the resources that a leaf's ApplicationMasters (AMs) hold in each
// partition, so that AMs cannot fill a queue and leave nothing for their tasks. Each user has an AM limit too. Both are
// applied once, when an application is activated; until then it gets no container, and it is never deactivated. A leaf
// that has no active application in the partition activates one whatever its size.

// amUsage is a leaf's use of its AM limit in one partition.
type amUsage struct {
	activeApps int
	used       yarn.Resource // charged on activation, before the AM has a container
	pending    appList       // runnable applications that wait for the limit
}

// activateApplications activates, in activationOrder, the pending applications whose AMs fit both the leaf's AM limit
// and their user's. One that does not fit does not hold back those after it.
// Hadoop: AbstractLeafQueue.activateApplications.
func (p *policy) activateApplications(q *queue) {
	ams := &q.ams
	if len(ams.pending.groups) == 0 {
		return
	}
	limit := q.amLimit(q.currentLimit())
	users := q.users.usersForAMLimit()
	fitsQueue := func(size yarn.Resource) bool { return ams.activeApps == 0 || p.s.Fits(ams.used.Add(size), limit) }
	fitsUser := func(a *app) bool {
		return ams.activeApps == 0 || p.s.Fits(a.user.amUsed.Add(a.AMSize), q.userAMLimit(limit, a.user.weight.value, users))
	}
	if ams.pending.anySize(fitsQueue) {
		ams.pending.admit(p.s, func(a *app) bool { return fitsQueue(a.AMSize) && fitsUser(a) }, p.activate)
	}
}

// activateAll runs activateApplications for every leaf, in every partition.
func (p *policy) activateAll() {
	for q := range p.root.all() {
		p.activateApplications(q)
		for _, labelQueue := range q.labelQueues {
			p.activateApplications(labelQueue)
		}
	}
}

func (p *policy) activate(a *app) {
	a.stage = active
	a.user.pendingApps--
	a.chargeAM(1)
	p.recountUser(a)
	p.s.Activate(a.App)
}

// chargeAM adds the application's AM to the AM usage of its leaf and its user, or with -1 takes it out.
func (a *app) chargeAM(sign int) {
	size := a.AMSize.Times(int64(sign))
	ams := &a.user.leaf.ams
	ams.activeApps += sign
	ams.used = ams.used.Add(size)
	a.user.inDefault.activeApps += sign
	a.user.amUsed = a.user.amUsed.Add(size)
}

// amLimit is the leaf's AM limit: maximum-am-resource-percent of its guaranteed capacity, rounded up to the minimum
// allocation. In the default partition the base is the leaf's current limit if that is larger (under the dominant
// calculator, in every resource), so the leaf's AM limit grows while other queues are idle. A user's AM limit does not.
// Hadoop: AbstractLeafQueue.calculateAndGetAMResourceLimitPerPartition.
func (q *queue) amLimit(currentLimit yarn.Resource) yarn.Resource {
	shortInSomeResource := q.calc.dominant && !q.guaranteed.FitsIn(currentLimit)
	belowGuarantee := shortInSomeResource || q.calc.less(currentLimit, q.guaranteed)
	base := currentLimit
	if q.label != "" || belowGuarantee {
		base = q.guaranteed
	}
	return q.calc.timesRoundUp(base, float64(q.maxAMPercent))
}

// userAMLimit is the AM limit of one user among so many: maximum-am-resource-percent of the guaranteed capacity, times
// the user's part of the leaf, times user-limit-factor. The user's part is an even split or minimum-user-limit-percent,
// whichever is more, times their weight. With a user-limit-factor of -1 neither multiplier applies. The result is never
// above the leaf's AM limit.
// Hadoop: AbstractLeafQueue.getUserAMResourceLimitPerPartition.
func (q *queue) userAMLimit(queueLimit yarn.Resource, weight float32, users int) yarn.Resource {
	fraction := q.maxAMPercent
	if q.userLimitFactor != noFactor {
		userPart := min(weight*max(q.minUserLimitPercent/100, 1/float32(max(users, 1))), 1)
		fraction = fraction * userPart * q.userLimitFactor
	}
	return q.calc.lesser(q.calc.timesRoundUp(q.guaranteed, float64(fraction)), queueLimit)
}

// MayStartAM implements sched.SharingPolicy. It always agrees, because the AM limit was applied on activation.
func (*policy) MayStartAM(*sched.App) bool { return true }

// amLimitWait explains why a runnable application is not active: by the leaf's AM limit, or else by its user's.
func (p *policy) amLimitWait(a *app) sched.Wait {
	q := a.user.leaf
	w := sched.Wait{
		Reason: sched.AMLimit, Setting: q.limitKeys.maxAMPercent, Queue: q.engine,
		Used: q.ams.used, Asked: a.AMSize, Limit: q.amLimit(q.currentLimit()),
	}
	if p.s.Fits(w.Used.Add(w.Asked), w.Limit) {
		w.User = a.User.Name
		w.Used = a.user.amUsed
		w.Limit = q.userAMLimit(w.Limit, a.user.weight.value, q.users.usersForAMLimit())
	}
	if p.s.Fits(w.Used.Add(w.Asked), w.Limit) { // the limit has grown since the last Tick
		return sched.Wait{Reason: sched.BehindOthers, Queue: q.engine}
	}
	return w
}
