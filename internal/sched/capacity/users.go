package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// weightUnit makes weights whole numbers, so that adding and removing them never drifts.
const weightUnit = 1 << 24

// usage is a leaf's running sums over its users. A user is busy while they ask for more and have an active
// application. Hadoop: UsersManager.
type usage struct {
	busy, onlyWaiting int
	busyWeight        int64
	busyUsed          yarn.Resource
	dominant          yarn.Resource // each user's use, in the one dimension of which they have most

	limit yarn.Resource // at weight 1
	fresh bool
}

// A member is a user in one leaf and one partition.
type member struct {
	leaf    *queue
	home    *member // the same user in the default partition
	weight  userWeight
	active  int           // applications in any partition; only home counts them
	waiting int           // applications whose AMs wait for the limit here
	ams     yarn.Resource // those that are charged here
	counted contribution
}

// A contribution is what one member has added to the sums.
type contribution struct {
	busy, onlyWaiting bool
	weight            int64
	used              yarn.Resource
	dimension         int
}

func (u *usage) add(c *contribution, sign int64) {
	u.dominant[c.dimension] += sign * c.used[c.dimension]
	if c.busy {
		u.busy += int(sign)
		u.busyWeight += sign * c.weight
		u.busyUsed = u.busyUsed.Add(c.used.Times(sign))
	}
	if c.onlyWaiting {
		u.onlyWaiting += int(sign)
	}
	u.fresh = false
}

// contenders are the users among whom the limit on AMs is split.
func (u *usage) contenders() int { return u.busy + u.onlyWaiting }

func memberOf(user *sched.Account) *member { return user.Policy.(*member) }

// UserChanged implements sched.Sharing.
func (p *policy) UserChanged(a *sched.Account) {
	m, known := a.Policy.(*member)
	if !known {
		m = p.enrol(a)
	}
	q := m.leaf
	q.users.add(&m.counted, -1)
	m.counted = contribution{
		busy: m.home.active > 0 && a.PendingContainers > 0, onlyWaiting: m.home.active == 0 && m.waiting > 0,
		weight: int64(float64(m.weight.value) * weightUnit), used: a.Used,
	}
	m.counted.dimension, _ = q.calc.largest(a.Used, q.calc.cluster)
	q.users.add(&m.counted, 1)
}

// enrol counts on the engine to announce a user's account in the default partition before any other.
func (p *policy) enrol(a *sched.Account) *member {
	q := p.queueIn(a.Parent)
	m := &member{leaf: q, weight: q.weightOf(a.User.Name)}
	a.Policy = m
	m.home = memberOf(a.User.Account())
	return m
}

// recountUser follows a change in an application's stage, which may make its user busy or idle in any partition. The
// engine looks again only at those in which the application has an account.
func (p *policy) recountUser(a *app) {
	for account := range a.User.Accounts() {
		was := memberOf(account).counted.busy
		if p.UserChanged(account); memberOf(account).counted.busy != was && a.In(account.Partition) == nil {
			p.s.InvalidateLimits()
		}
	}
}

// recount follows a change in the cluster, which may change a user's dominant resource, or in their weights.
func (p *policy) recount(q *queue) {
	q.users.fresh = false
	for a := range q.account.Members() {
		memberOf(a).weight = q.weightOf(a.User.Name)
		p.UserChanged(a)
	}
}

// limit follows Hadoop's UsersManager.computeUserLimit: an even split among the busy users, but no less than
// minimum-user-limit-percent of the queue as it stands, and no more than user-limit-factor allows.
func (m *member) limit() yarn.Resource {
	q := m.leaf
	u, c := &q.users, q.calc
	if !u.fresh {
		var ratio float64
		for i, amount := range u.dominant {
			if amount > 0 && c.cluster[i] > 0 {
				ratio += float64(amount) / float64(c.cluster[i])
			}
		}
		current := q.floor
		if consumed := c.timesUp(c.cluster, ratio); !c.less(consumed, current) {
			current = consumed.Add(c.step)
		}
		even := split(u.busyUsed.Add(c.step), float32(u.busyWeight)/weightUnit)
		least := times(current, q.userPercent)
		for i := range least {
			least[i] = (least[i] + 99) / 100
		}
		u.limit, u.fresh = c.up(c.lesser(c.greater(even, least), q.userTop)), true
	}
	return m.weigh(u.limit)
}

func (m *member) weigh(limit yarn.Resource) yarn.Resource {
	if m.weight.value == 1 {
		return limit
	}
	return m.leaf.calc.down(times(limit, m.weight.value))
}

// OverLimit implements sched.Sharing. The next container's size is not added, so a user may end one over.
func (*policy) OverLimit(user *sched.Account) (over, common bool) {
	m := memberOf(user)
	return m.leaf.calc.less(m.limit(), user.Used), m.weight.value == 1
}

// UserWait implements sched.Sharing.
func (*policy) UserWait(user *sched.Account) sched.Wait {
	m := memberOf(user)
	q := m.leaf
	top := q.calc.up(q.userTop)
	w := sched.Wait{
		Reason: sched.UserLimit, Queue: user.Queue, User: user.User.Name, Used: user.Used, Limit: m.limit(),
		Hopeless: user.User.Apps == 1 && q.calc.less(m.weigh(top), user.AMUsed), // its AM alone is over
	}
	switch {
	case m.weight.value < 1:
		w.Setting = m.weight.key
	case q.calc.less(q.users.limit, top):
		w.Setting = q.blame.userPercent
	case q.factorApplies():
		w.Setting = q.blame.factor
	default:
		w.Setting = q.blame.ceiling
	}
	return w
}
