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

// A member is a user in one leaf.
type member struct {
	weight          userWeight
	active, waiting int           // applications, as the limit on masters has it
	masters         yarn.Resource // those of the active ones
	counted         contribution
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

func memberOf(user *sched.User) *member { return user.Policy.(*member) }

// UserChanged implements sched.Sharing.
func (p *policy) UserChanged(a *sched.Account) {
	q := queueOf(a.Queue)
	if a.User.Policy == nil {
		a.User.Policy = &member{weight: q.weightOf(a.User.Name)}
	}
	m := memberOf(a.User)
	q.users.add(&m.counted, -1)
	m.counted = contribution{
		busy: m.active > 0 && a.PendingContainers > 0, onlyWaiting: m.active == 0 && m.waiting > 0,
		weight: int64(float64(m.weight.value) * weightUnit), used: a.Used,
	}
	m.counted.dimension, _ = p.calc.largest(a.Used, p.calc.cluster)
	q.users.add(&m.counted, 1)
}

// recount follows a change in the cluster, which may change a user's dominant resource, or in their weights.
func (p *policy) recount(q *queue) {
	q.users.fresh = false
	for a := range q.engine.Account().Members() {
		memberOf(a.User).weight = q.weightOf(a.User.Name)
		p.UserChanged(a)
	}
}

// userLimit follows Hadoop's UsersManager.computeUserLimit: an even split among the busy users, but no less than
// minimum-user-limit-percent of the queue as it stands, and no more than user-limit-factor allows.
func (p *policy) userLimit(q *queue, m *member) yarn.Resource {
	u, c := &q.users, &p.calc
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
	return p.weigh(u.limit, m)
}

func (p *policy) weigh(limit yarn.Resource, m *member) yarn.Resource {
	if m.weight.value == 1 {
		return limit
	}
	return p.calc.down(times(limit, m.weight.value))
}

// OverLimit implements sched.Sharing. The next container's size is not added, so a user may end one over.
func (p *policy) OverLimit(user *sched.Account) (over, common bool) {
	m := memberOf(user.User)
	return p.calc.less(p.userLimit(queueOf(user.Queue), m), user.Used), m.weight.value == 1
}

// UserWait implements sched.Sharing.
func (p *policy) UserWait(user *sched.Account) sched.Wait {
	q, m := queueOf(user.Queue), memberOf(user.User)
	top := p.calc.up(q.userTop)
	w := sched.Wait{
		Reason: sched.UserLimit, Queue: user.Queue, User: user.User.Name, Used: user.Used, Limit: p.userLimit(q, m),
		Hopeless: user.User.Apps == 1 && p.calc.less(p.weigh(top, m), user.Masters), // its master alone is over
	}
	switch {
	case m.weight.value < 1:
		w.Setting = m.weight.key
	case p.calc.less(q.users.limit, top):
		w.Setting = q.blame.userPercent
	case q.factorApplies():
		w.Setting = q.blame.factor
	default:
		w.Setting = q.blame.ceiling
	}
	return w
}
