package capacity

import (
	"cmp"
	"math"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A bid is one party's place in the division of some room: a queue's, a user's or an application's.
type bid struct {
	least, most yarn.Resource
	weight      [yarn.Dimensions]float64
	gets        yarn.Resource
}

func evenly(weight float64) (weights [yarn.Dimensions]float64) {
	for i := range weights {
		weights[i] = weight
	}
	return weights
}

// dimensions counts those that matter, which come first.
func (c *contest) dimensions() int {
	if !c.calc.dominant {
		return 1
	}
	return c.config.settings.Types.Len()
}

// level divides each resource on its own: everyone gets their least, and then those who have least for their weight
// rise together, each until it has its most.
func (c *contest) level(bids []*bid, room yarn.Resource) {
	for i := range c.dimensions() {
		height := waterline(bids, i, room[i])
		for _, b := range bids {
			b.gets[i] = max(b.least[i], min(b.most[i], truncate(height*b.weight[i]+1e-6)))
		}
	}
}

// waterline is the amount, for a weight of 1, at which the bids use up the room in dimension i.
func waterline(bids []*bid, i int, room int64) (height float64) {
	type bend struct{ height, slope float64 }
	var bends []bend
	for _, b := range bids {
		if room -= b.least[i]; b.weight[i] > 0 && b.most[i] > b.least[i] {
			w := b.weight[i]
			bends = append(bends, bend{float64(b.least[i]) / w, w}, bend{float64(b.most[i]) / w, -w})
		}
	}
	if room <= 0 {
		return 0
	}
	slices.SortFunc(bends, func(a, b bend) int { return cmp.Compare(a.height, b.height) })
	left, slope := float64(room), 0.0
	for _, next := range bends {
		rise := (next.height - height) * slope
		if rise > left {
			return height + left/slope
		}
		height, left, slope = next.height, left-rise, slope+next.slope
	}
	return height
}

// ideal is what a queue would hold if the partition were dealt out afresh. Hadoop: PreemptableResourceCalculator.
func (c *contest) ideal(q *queue) yarn.Resource {
	if c.bids == nil {
		c.bids = map[*queue]*bid{}
		c.gather(c.root).gets = c.root.ceiling
		for parent := range c.root.all() {
			c.deal(parent)
		}
	}
	return c.bids[q].gets
}

// gather makes the bids from q down. Least is what cannot be taken away, and most is what could be used.
func (c *contest) gather(q *queue) *bid {
	b := &bid{}
	c.bids[q] = b
	for _, child := range q.children {
		below := c.gather(child)
		b.least, b.most = b.least.Add(below.least), b.most.Add(below.most)
	}
	if q.leaf {
		held := c.s.Allocated(q.account)
		for user := range q.account.Members() {
			b.most = b.most.Add(c.userDemand(user))
		}
		if !c.terms.balance {
			b.most = b.most.Min(held.Max(q.guarantee))
		}
		if q.protected {
			b.least = held
		}
	}
	b.most = b.most.Min(q.ceiling).Max(b.least)
	return b
}

// deal gives a parent's ideal to its children in the order in which the scheduler would: guarantees, then spare room
// by priority and in proportion to guarantees, and last evenly to those who have none.
func (c *contest) deal(parent *queue) {
	round := func(children []*queue, most func(*queue) yarn.Resource, weight func(guarantee int64) float64) {
		room := c.bids[parent].gets
		for _, q := range parent.children {
			room = room.Sub(c.bids[q].gets)
		}
		var bids []*bid
		for _, q := range children {
			b := &bid{least: c.bids[q].gets, most: most(q)}
			for i, amount := range q.guarantee {
				b.weight[i] = weight(amount)
			}
			bids, room = append(bids, b), room.Add(b.least)
		}
		c.level(bids, room)
		for i, q := range children {
			c.bids[q].gets = bids[i].gets
		}
	}
	tiers := map[int][]*queue{}
	var priorities []int
	for _, q := range parent.children {
		c.bids[q].gets = c.bids[q].least
		if tiers[q.precedence()] = append(tiers[q.precedence()], q); len(tiers[q.precedence()]) == 1 {
			priorities = append(priorities, q.precedence())
		}
	}
	slices.Sort(priorities)
	wanted := func(q *queue) yarn.Resource { return c.bids[q].most }
	for _, most := range []func(*queue) yarn.Resource{func(q *queue) yarn.Resource { return wanted(q).Min(q.guarantee) }, wanted} {
		for _, priority := range slices.Backward(priorities) {
			round(tiers[priority], most, func(guarantee int64) float64 { return float64(guarantee) })
		}
	}
	round(parent.children, wanted, func(guarantee int64) float64 { return float64(1 - min(guarantee, 1)) })
}

// precedence is a queue's priority, where that counts.
func (q *queue) precedence() int {
	if q.parent.byPriority {
		return q.priority
	}
	return 0
}

// appDemand leaves out the asks of an application that a limit on AMs or on applications holds back.
func (c *contest) appDemand(a *sched.Account) yarn.Resource {
	if !a.App.Active() {
		return c.s.Allocated(a)
	}
	return c.s.Allocated(a).Add(a.Pending)
}

// userDemand is cut to the most that the user's limit can come to. The limit as it stands grows with use, so shares
// that were based on it would move with every kill.
func (c *contest) userDemand(user *sched.Account) (demand yarn.Resource) {
	for a := range user.Members() {
		demand = demand.Add(c.appDemand(a))
	}
	m := memberOf(user)
	if top := m.weigh(c.calc.up(m.leaf.userTop)); c.calc.less(top, demand) {
		return demand.Min(orElse(top, demand))
	}
	return demand
}

// amongUsers divides room among a leaf's users as their limits would. With keep, nobody gets less than they hold.
func (c *contest) amongUsers(q *queue, room yarn.Resource, keep bool) map[*sched.Account]*bid {
	return c.amongMembers(q.account, room, func(user *sched.Account) *bid {
		b := &bid{most: c.userDemand(user), weight: evenly(float64(memberOf(user).weight.value))}
		if keep {
			b.least = c.s.Allocated(user)
		}
		return b
	})
}

// amongApps divides what a user holds as fair ordering would.
func (c *contest) amongApps(user *sched.Account) map[*sched.Account]*bid {
	return c.amongMembers(user, c.s.Allocated(user), func(a *sched.Account) *bid {
		b := &bid{most: c.appDemand(a), weight: evenly(1)}
		if memberOf(user).leaf.bySize {
			b.weight = evenly(math.Log2(1 + float64(b.most[yarn.Memory])))
		}
		return b
	})
}

func (c *contest) amongMembers(of *sched.Account, room yarn.Resource, bidOf func(*sched.Account) *bid) map[*sched.Account]*bid {
	var bids []*bid
	byMember := map[*sched.Account]*bid{}
	for m := range of.Members() {
		byMember[m] = bidOf(m)
		bids = append(bids, byMember[m])
	}
	c.level(bids, room)
	return byMember
}
