package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// weightUnit makes weights whole numbers, so that adding and removing them never drifts.
const weightUnit = 1 << 24

// userTotals is a leaf's running sums over its users. A user is busy while they ask for more and have an active
// application. Hadoop: UsersManager.
type userTotals struct {
	activeUsers, usersWithOnlyPendingApps int
	activeWeight                          int64
	activeUsed                            yarn.Resource
	dominantUsed                          yarn.Resource // each user's use, in the one dimension of which they have most

	limit      yarn.Resource // at weight 1
	limitValid bool
}

// A leafUser is a user in one leaf and one partition.
type leafUser struct {
	leaf        *queue
	inDefault   *leafUser // the same user in the default partition
	weight      userWeight
	activeApps  int           // applications in any partition; only home counts them
	pendingApps int           // applications whose AMs wait for the limit here
	amUsed      yarn.Resource // those that are charged here
	counted     contribution
}

// A contribution is what one member has added to the sums.
type contribution struct {
	active, onlyPendingApps bool
	weight                  int64
	used                    yarn.Resource
	dimension               int
}

func (u *userTotals) add(c *contribution, sign int64) {
	u.dominantUsed[c.dimension] += sign * c.used[c.dimension]
	if c.active {
		u.activeUsers += int(sign)
		u.activeWeight += sign * c.weight
		u.activeUsed = u.activeUsed.Add(c.used.Times(sign))
	}
	if c.onlyPendingApps {
		u.usersWithOnlyPendingApps += int(sign)
	}
	u.limitValid = false
}

// sharingAMLimit are the users among whom the limit on AMs is split.
func (u *userTotals) sharingAMLimit() int { return u.activeUsers + u.usersWithOnlyPendingApps }

func userOf(user *sched.Account) *leafUser { return user.Policy.(*leafUser) }

// UserChanged implements sched.Sharing.
func (p *policy) UserChanged(a *sched.Account) {
	m, known := a.Policy.(*leafUser)
	if !known {
		m = p.addUser(a)
	}
	q := m.leaf
	q.users.add(&m.counted, -1)
	m.counted = contribution{
		active: m.inDefault.activeApps > 0 && a.PendingContainers > 0, onlyPendingApps: m.inDefault.activeApps == 0 && m.pendingApps > 0,
		weight: int64(float64(m.weight.value) * weightUnit), used: a.Used,
	}
	m.counted.dimension, _ = q.calc.dominantShare(a.Used, q.calc.cluster)
	q.users.add(&m.counted, 1)
}

// addUser counts on the engine to announce a user's account in the default partition before any other.
func (p *policy) addUser(a *sched.Account) *leafUser {
	q := p.queueIn(a.Parent)
	m := &leafUser{leaf: q, weight: q.weightOf(a.User.Name)}
	a.Policy = m
	m.inDefault = userOf(a.User.Account())
	return m
}

// recountUser follows a change in an application's stage, which may make its user busy or idle in any partition. The
// engine looks again only at those in which the application has an account.
func (p *policy) recountUser(a *app) {
	for account := range a.User.Accounts() {
		was := userOf(account).counted.active
		p.UserChanged(account)
		if userOf(account).counted.active != was && a.In(account.Partition) == nil {
			p.s.InvalidateLimits()
		}
	}
}

// recountUsers follows a change in the cluster, which may change a user's dominant resource, or in their weights.
func (p *policy) recountUsers(q *queue) {
	q.users.limitValid = false
	for a := range q.account.Members() {
		userOf(a).weight = q.weightOf(a.User.Name)
		p.UserChanged(a)
	}
}

// userLimit follows Hadoop's UsersManager.computeUserLimit: an even split among the busy users, but no less than
// minimum-user-limit-percent of the queue as it stands, and no more than user-limit-factor allows.
func (m *leafUser) userLimit() yarn.Resource {
	q := m.leaf
	u := &q.users
	c := q.calc
	if !u.limitValid {
		var ratio float64
		for i, amount := range u.dominantUsed {
			if amount > 0 && c.cluster[i] > 0 {
				ratio += float64(amount) / float64(c.cluster[i])
			}
		}
		current := q.nonZeroGuaranteed
		if consumed := c.timesRoundUp(c.cluster, ratio); !c.less(consumed, current) {
			current = consumed.Add(c.minAllocation)
		}
		even := divideAndCeil(u.activeUsed.Add(c.minAllocation), float32(u.activeWeight)/weightUnit)
		least := times(current, q.minUserLimitPercent)
		for i := range least {
			least[i] = (least[i] + 99) / 100
		}
		u.limit = c.roundUp(c.lesser(c.greater(even, least), q.maxUserLimit))
		u.limitValid = true
	}
	return m.applyWeight(u.limit)
}

func (m *leafUser) applyWeight(limit yarn.Resource) yarn.Resource {
	if m.weight.value == 1 {
		return limit
	}
	return m.leaf.calc.roundDown(times(limit, m.weight.value))
}

// OverLimit implements sched.Sharing. The next container's size is not added, so a user may end one over.
func (*policy) OverLimit(user *sched.Account) (over, common bool) {
	m := userOf(user)
	return m.leaf.calc.less(m.userLimit(), user.Used), m.weight.value == 1
}

// UserWait implements sched.Sharing.
func (*policy) UserWait(user *sched.Account) sched.Wait {
	m := userOf(user)
	q := m.leaf
	top := q.calc.roundUp(q.maxUserLimit)
	w := sched.Wait{
		Reason: sched.UserLimit, Queue: user.Queue, User: user.User.Name, Used: user.Used, Limit: m.userLimit(),
		Hopeless: user.User.Apps == 1 && q.calc.less(m.applyWeight(top), user.AMUsed), // its AM alone is over
	}
	switch {
	case m.weight.value < 1:
		w.Setting = m.weight.key
	case q.calc.less(q.users.limit, top):
		w.Setting = q.limitKeys.minUserLimitPercent
	case q.factorApplies():
		w.Setting = q.limitKeys.userLimitFactor
	default:
		w.Setting = q.limitKeys.ceiling
	}
	return w
}
