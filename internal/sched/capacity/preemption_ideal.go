package capacity

import (
	"cmp"
	"math"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A idealAssignment is one party's place in the division of some room: a queue's, a user's or an application's.
type idealAssignment struct {
	minimum, demand yarn.Resource
	weight          [yarn.Dimensions]float64
	assigned        yarn.Resource
}

func evenly(weight float64) (weights [yarn.Dimensions]float64) {
	for i := range weights {
		weights[i] = weight
	}
	return weights
}

// dimensions counts those that matter, which come first.
func (c *preemptionRound) dimensions() int {
	if !c.calc.dominant {
		return 1
	}
	return c.config.settings.Types.Len()
}

// waterFill divides each resource on its own: everyone gets their least, and then those who have least for their weight
// rise together, each until it has its most.
func (c *preemptionRound) waterFill(bids []*idealAssignment, available yarn.Resource) {
	for i := range c.dimensions() {
		height := waterLevel(bids, i, available[i])
		for _, b := range bids {
			b.assigned[i] = max(b.minimum[i], min(b.demand[i], truncate(height*b.weight[i]+1e-6)))
		}
	}
}

// waterLevel is the amount, for a weight of 1, at which the bids use up the room in dimension i.
func waterLevel(bids []*idealAssignment, i int, available int64) (height float64) {
	type bend struct{ height, slope float64 }
	var bends []bend
	for _, b := range bids {
		available -= b.minimum[i]
		if b.weight[i] > 0 && b.demand[i] > b.minimum[i] {
			w := b.weight[i]
			bends = append(bends, bend{float64(b.minimum[i]) / w, w}, bend{float64(b.demand[i]) / w, -w})
		}
	}
	if available <= 0 {
		return 0
	}
	slices.SortFunc(bends, func(a, b bend) int { return cmp.Compare(a.height, b.height) })
	left := float64(available)
	slope := 0.0
	for _, next := range bends {
		rise := (next.height - height) * slope
		if rise > left {
			return height + left/slope
		}
		height = next.height
		left = left-rise
		slope = slope+next.slope
	}
	return height
}

// ideal is what a queue would hold if the partition were dealt out afresh. Hadoop: PreemptableResourceCalculator.
func (c *preemptionRound) ideal(q *queue) yarn.Resource {
	if c.ideals == nil {
		c.ideals = map[*queue]*idealAssignment{}
		c.collectDemand(c.root).assigned = c.root.maxCapacity
		for parent := range c.root.all() {
			c.assignToChildren(parent)
		}
	}
	return c.ideals[q].assigned
}

// collectDemand makes the bids from q down. Least is what cannot be taken away, and most is what could be used.
func (c *preemptionRound) collectDemand(q *queue) *idealAssignment {
	b := &idealAssignment{}
	c.ideals[q] = b
	for _, child := range q.children {
		below := c.collectDemand(child)
		b.minimum = b.minimum.Add(below.minimum)
		b.demand = b.demand.Add(below.demand)
	}
	if q.leaf {
		held := c.s.Allocated(q.account)
		for user := range q.account.Members() {
			b.demand = b.demand.Add(c.userDemand(user))
		}
		if !c.settings.balance {
			b.demand = b.demand.Min(held.Max(q.guaranteed))
		}
		if q.preemptionDisabled {
			b.minimum = held
		}
	}
	b.demand = b.demand.Min(q.maxCapacity).Max(b.minimum)
	return b
}

// assignToChildren gives a parent's ideal to its children in the order in which the scheduler would: guarantees, then spare room
// by priority and in proportion to guarantees, and last evenly to those who have none.
func (c *preemptionRound) assignToChildren(parent *queue) {
	round := func(children []*queue, most func(*queue) yarn.Resource, weight func(guaranteed int64) float64) {
		available := c.ideals[parent].assigned
		for _, q := range parent.children {
			available = available.Sub(c.ideals[q].assigned)
		}
		var bids []*idealAssignment
		for _, q := range children {
			b := &idealAssignment{minimum: c.ideals[q].assigned, demand: most(q)}
			for i, amount := range q.guaranteed {
				b.weight[i] = weight(amount)
			}
			bids = append(bids, b)
			available = available.Add(b.minimum)
		}
		c.waterFill(bids, available)
		for i, q := range children {
			c.ideals[q].assigned = bids[i].assigned
		}
	}
	tiers := map[int][]*queue{}
	var priorities []int
	for _, q := range parent.children {
		c.ideals[q].assigned = c.ideals[q].minimum
		tiers[q.effectivePriority()] = append(tiers[q.effectivePriority()], q)
		if len(tiers[q.effectivePriority()]) == 1 {
			priorities = append(priorities, q.effectivePriority())
		}
	}
	slices.Sort(priorities)
	wanted := func(q *queue) yarn.Resource { return c.ideals[q].demand }
	for _, most := range []func(*queue) yarn.Resource{func(q *queue) yarn.Resource { return wanted(q).Min(q.guaranteed) }, wanted} {
		for _, priority := range slices.Backward(priorities) {
			round(tiers[priority], most, func(guaranteed int64) float64 { return float64(guaranteed) })
		}
	}
	round(parent.children, wanted, func(guaranteed int64) float64 { return float64(1 - min(guaranteed, 1)) })
}

// effectivePriority is a queue's priority, where that counts.
func (q *queue) effectivePriority() int {
	if q.parent.byPriority {
		return q.priority
	}
	return 0
}

// appDemand leaves out the asks of an application that a limit on AMs or on applications holds back.
func (c *preemptionRound) appDemand(a *sched.Account) yarn.Resource {
	if !a.App.Active() {
		return c.s.Allocated(a)
	}
	return c.s.Allocated(a).Add(a.Pending)
}

// userDemand is cut to the most that the user's limit can come to. The limit as it stands grows with use, so shares
// that were based on it would move with every kill.
func (c *preemptionRound) userDemand(user *sched.Account) (demand yarn.Resource) {
	for a := range user.Members() {
		demand = demand.Add(c.appDemand(a))
	}
	m := userOf(user)
	if top := m.applyWeight(c.calc.roundUp(m.leaf.maxUserLimit)); c.calc.less(top, demand) {
		return demand.Min(orElse(top, demand))
	}
	return demand
}

// divideAmongUsers divides room among a leaf's users as their limits would. With keep, nobody gets less than they hold.
func (c *preemptionRound) divideAmongUsers(q *queue, available yarn.Resource, keep bool) map[*sched.Account]*idealAssignment {
	return c.divideAmongMembers(q.account, available, func(user *sched.Account) *idealAssignment {
		b := &idealAssignment{demand: c.userDemand(user), weight: evenly(float64(userOf(user).weight.value))}
		if keep {
			b.minimum = c.s.Allocated(user)
		}
		return b
	})
}

// divideAmongApps divides what a user holds as fair ordering would.
func (c *preemptionRound) divideAmongApps(user *sched.Account) map[*sched.Account]*idealAssignment {
	return c.divideAmongMembers(user, c.s.Allocated(user), func(a *sched.Account) *idealAssignment {
		b := &idealAssignment{demand: c.appDemand(a), weight: evenly(1)}
		if userOf(user).leaf.sizeBasedWeight {
			b.weight = evenly(math.Log2(1 + float64(b.demand[yarn.Memory])))
		}
		return b
	})
}

func (c *preemptionRound) divideAmongMembers(of *sched.Account, available yarn.Resource, bidOf func(*sched.Account) *idealAssignment) map[*sched.Account]*idealAssignment {
	var bids []*idealAssignment
	byMember := map[*sched.Account]*idealAssignment{}
	for m := range of.Members() {
		byMember[m] = bidOf(m)
		bids = append(bids, byMember[m])
	}
	c.waterFill(bids, available)
	return byMember
}
