package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The user limit bounds what one user holds in a leaf, in each partition. It is set by minimum-user-limit-percent,
// user-limit-factor and the user's weight, and changes as users become active and idle. A user is active while they
// have an active application and pending containers. computeUserLimit has the formula, and OverUserLimit applies it.
// Hadoop: UsersManager.

// weightUnit scales user weights to integers, so that adding and removing them leaves no rounding error.
const weightUnit = 1 << 24

// userTotals is a leaf's running totals over its users, from which the user limit follows in constant time.
type userTotals struct {
	activeUsers              int
	usersWithOnlyPendingApps int           // all of their runnable applications wait for the AM limit
	activeWeight             int64         // of the active users, times weightUnit
	activeUsed               yarn.Resource // by the active users
	dominantUsed             yarn.Resource // by all users, each counted only in their dominant resource

	limit      yarn.Resource // the user limit for a weight of 1
	limitValid bool
}

// A leafUser is the policy's state for one user in one leaf and one partition.
type leafUser struct {
	leaf        *queue
	inDefault   *leafUser // the same user in the default partition
	weight      userWeight
	activeApps  int           // in all partitions; kept only in inDefault
	pendingApps int           // those that wait for the AM limit in this partition
	amUsed      yarn.Resource // by the AMs of the active applications, in this partition
	counted     contribution
}

// A contribution is what one user has added to the userTotals. It is kept so that it can be subtracted again.
type contribution struct {
	active          bool
	onlyPendingApps bool
	weight          int64
	used            yarn.Resource
	dimension       int // the user's dominant resource
}

func (t *userTotals) add(c *contribution, sign int64) {
	t.dominantUsed[c.dimension] += sign * c.used[c.dimension]
	if c.active {
		t.activeUsers += int(sign)
		t.activeWeight += sign * c.weight
		t.activeUsed = t.activeUsed.Add(c.used.Times(sign))
	}
	if c.onlyPendingApps {
		t.usersWithOnlyPendingApps += int(sign)
	}
	t.limitValid = false
}

// usersForAMLimit counts the users among whom the leaf's AM limit is split.
func (t *userTotals) usersForAMLimit() int { return t.activeUsers + t.usersWithOnlyPendingApps }

func userOf(account *sched.Account) *leafUser { return account.Policy.(*leafUser) }

// UserChanged implements sched.SharingPolicy. It replaces the user's contribution to the leaf's totals.
func (p *policy) UserChanged(a *sched.Account) {
	user, known := a.Policy.(*leafUser)
	if !known {
		user = p.addUser(a)
	}
	q := user.leaf
	q.users.add(&user.counted, -1)
	user.counted = contribution{
		active:          user.inDefault.activeApps > 0 && a.PendingContainers > 0,
		onlyPendingApps: user.inDefault.activeApps == 0 && user.pendingApps > 0,
		weight:          int64(float64(user.weight.value) * weightUnit),
		used:            a.Used,
	}
	user.counted.dimension, _ = q.calc.dominantShare(a.Used, q.calc.cluster)
	q.users.add(&user.counted, 1)
}

// addUser relies on the engine calling UserChanged for a user's account in the default partition before any other.
func (p *policy) addUser(a *sched.Account) *leafUser {
	q := p.queueIn(a.Parent)
	user := &leafUser{leaf: q, weight: q.weightOf(a.User.Name)}
	a.Policy = user
	user.inDefault = userOf(a.User.Account())
	return user
}

// recountUser follows a change in an application's stage, which may make its user active or idle in any partition. The
// engine itself reconsiders only the partitions in which the application has an account, so a change in another
// invalidates all limits.
func (p *policy) recountUser(a *app) {
	for account := range a.User.Accounts() {
		wasActive := userOf(account).counted.active
		p.UserChanged(account)
		if userOf(account).counted.active != wasActive && a.In(account.Partition) == nil {
			p.s.InvalidateLimits()
		}
	}
}

// recountUsers follows a refresh, which may change users' weights, or a change in the partition's size, which may
// change their dominant resources.
func (p *policy) recountUsers(q *queue) {
	q.users.limitValid = false
	for a := range q.account.Members() {
		userOf(a).weight = q.weightOf(a.User.Name)
		p.UserChanged(a)
	}
}

// userLimit is the most that the user may hold before they get no further container.
func (u *leafUser) userLimit() yarn.Resource {
	totals := &u.leaf.users
	if !totals.limitValid {
		totals.limit = u.leaf.computeUserLimit(totals)
		totals.limitValid = true
	}
	return u.applyWeight(totals.limit)
}

// computeUserLimit gives the limit of a user of weight 1, rounded up to the minimum allocation:
//
//	min(max(even split, minimum-user-limit-percent of the base capacity), user-limit-factor * guaranteed capacity)
//
// The even split divides what the active users hold, plus one minimum allocation, by the sum of their weights. The
// base capacity (Hadoop's currentCapacity) is the guaranteed capacity until the leaf has used that up, and then its usage
// plus one minimum allocation, so the limit grows with the leaf. That usage is the partition's size times the sum of the
// users' dominant shares. With a user-limit-factor of -1, or no guaranteed capacity, the cap is
// the maximum capacity.
// Hadoop: UsersManager.computeUserLimit, for getComputedResourceLimitForActiveUsers.
func (q *queue) computeUserLimit(totals *userTotals) yarn.Resource {
	calc := q.calc
	var usedFraction float64 // of the partition: the sum of the users' dominant shares
	for i, amount := range totals.dominantUsed {
		if amount > 0 && calc.cluster[i] > 0 {
			usedFraction += float64(amount) / float64(calc.cluster[i])
		}
	}
	baseCapacity := q.nonZeroGuaranteed
	if consumed := calc.timesRoundUp(calc.cluster, usedFraction); !calc.less(consumed, baseCapacity) {
		baseCapacity = consumed.Add(calc.minAllocation)
	}
	evenSplit := divideAndCeil(totals.activeUsed.Add(calc.minAllocation), float32(totals.activeWeight)/weightUnit)
	minLimit := times(baseCapacity, q.minUserLimitPercent)
	for i := range minLimit {
		minLimit[i] = (minLimit[i] + 99) / 100
	}
	return calc.roundUp(calc.lesser(calc.greater(evenSplit, minLimit), q.maxUserLimit))
}

// maxLimit is the most that userLimit can grow to.
func (u *leafUser) maxLimit() yarn.Resource {
	return u.applyWeight(u.leaf.calc.roundUp(u.leaf.maxUserLimit))
}

// applyWeight multiplies a limit by the user's weight, user-settings.NAME.weight.
func (u *leafUser) applyWeight(limit yarn.Resource) yarn.Resource {
	if u.weight.value == 1 {
		return limit
	}
	return u.leaf.calc.roundDown(times(limit, u.weight.value))
}

// OverUserLimit implements sched.SharingPolicy. A user is over the limit only if they already hold more than it. The size
// of the next container is not added, so a user may end one container above the limit. The limit is common if the user
// has weight 1, and so shares it with the leaf's other such users.
// Hadoop: AbstractLeafQueue.canAssignToUser.
func (*policy) OverUserLimit(a *sched.Account) (over, common bool) {
	user := userOf(a)
	return user.leaf.calc.less(user.userLimit(), a.Used), user.weight.value == 1
}

// MaxUserLimit implements sched.SharingPolicy. A resource of which the leaf is guaranteed nothing is not limited.
func (*policy) MaxUserLimit(a *sched.Account) (most yarn.Resource, setting string) {
	user := userOf(a)
	q := user.leaf
	most = user.maxLimit()
	for i, amount := range most {
		if amount == 0 && i != yarn.Memory {
			most[i] = sched.Unlimited[i]
		}
	}
	switch {
	case user.weight.value < 1:
		return most, user.weight.key
	case q.factorApplies():
		return most, q.limitKeys.userLimitFactor
	}
	return most, q.limitKeys.maxCapacity
}

// WhyOverUserLimit implements sched.ReportingPolicy. It names the setting that decides the user's limit now.
func (*policy) WhyOverUserLimit(a *sched.Account) sched.Wait {
	user := userOf(a)
	q := user.leaf
	w := sched.Wait{
		Reason: sched.UserLimit, Queue: a.Queue, User: a.User.Name, Used: a.Used, Limit: user.userLimit(),
		Hopeless: a.User.Apps == 1 && q.calc.less(user.maxLimit(), a.AMUsed), // the AM alone is over the limit
	}
	switch {
	case user.weight.value < 1:
		w.Setting = user.weight.key
	case q.calc.less(q.users.limit, q.calc.roundUp(q.maxUserLimit)):
		w.Setting = q.limitKeys.minUserLimitPercent
	case q.factorApplies():
		w.Setting = q.limitKeys.userLimitFactor
	default:
		w.Setting = q.limitKeys.maxCapacity
	}
	return w
}
