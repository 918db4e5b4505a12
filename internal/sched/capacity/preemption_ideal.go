package capacity

import (
	"cmp"
	"math"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An idealAssignment is what one queue, user or application would hold if some resources were divided afresh. It has
// the inputs of waterFill, and its result.
// Hadoop: TempQueuePerPartition, TempUserPerPartition, TempAppPerPartition.
type idealAssignment struct {
	minimum  yarn.Resource // what cannot be taken from it
	demand   yarn.Resource // the most that it could use
	weight   [yarn.Dimensions]float64
	assigned yarn.Resource // the result
}

// assignments has an idealAssignment for each user of a leaf, or for each application of a user.
type assignments map[*sched.Account]*idealAssignment

// evenly gives every dimension the same weight.
func evenly(weight float64) (weights [yarn.Dimensions]float64) {
	for i := range weights {
		weights[i] = weight
	}
	return weights
}

// dimensions is the number of resource types that the calculator counts. Memory is the first.
func (c *roundState) dimensions() int {
	if !c.calc.dominant {
		return 1
	}
	return c.config.settings.Types.Len()
}

// waterFill divides each resource on its own, by weighted max-min fairness. Every party gets its minimum. Then those
// that have least for their weight rise together, each until its demand is met or nothing is left.
func (c *roundState) waterFill(parties []*idealAssignment, available yarn.Resource) {
	for i := range c.dimensions() {
		level := waterLevel(parties, i, available[i])
		for _, party := range parties {
			party.assigned[i] = max(party.minimum[i], min(party.demand[i], truncate(level*party.weight[i]+1e-6)))
		}
	}
}

// waterLevel is the amount, for a weight of 1, at which the parties use up what is available in dimension i. Their
// total is a piecewise linear function of the level: a party adds its weight to the slope from its minimum until its
// demand.
func waterLevel(parties []*idealAssignment, i int, available int64) (level float64) {
	type breakpoint struct{ level, slopeChange float64 }
	var points []breakpoint
	for _, party := range parties {
		available -= party.minimum[i]
		if w := party.weight[i]; w > 0 && party.demand[i] > party.minimum[i] {
			points = append(points, breakpoint{float64(party.minimum[i]) / w, w}, breakpoint{float64(party.demand[i]) / w, -w})
		}
	}
	if available <= 0 {
		return 0
	}
	slices.SortFunc(points, func(a, b breakpoint) int { return cmp.Compare(a.level, b.level) })
	left := float64(available)
	slope := 0.0
	for _, next := range points {
		needed := (next.level - level) * slope
		if needed > left {
			return level + left/slope
		}
		level = next.level
		left -= needed
		slope += next.slopeChange
	}
	return level
}

// ideal is a queue's ideal assignment: what it would hold if the partition were divided afresh, from root down.
// Hadoop: PreemptableResourceCalculator.computeIdealAllocation.
func (c *roundState) ideal(q *queue) yarn.Resource {
	if c.ideals == nil {
		c.ideals = map[*queue]*idealAssignment{}
		root := c.collectDemand(c.root)
		root.assigned = c.root.maxCapacity
		for parent := range c.root.all() {
			c.assignToChildren(parent)
		}
	}
	return c.ideals[q].assigned
}

// collectDemand computes the minimum and the demand of q and all beneath it. Unless queues are to be balanced, a leaf
// demands no more than its guaranteed capacity or what it already holds, whichever is more.
func (c *roundState) collectDemand(q *queue) *idealAssignment {
	ideal := &idealAssignment{}
	c.ideals[q] = ideal
	for _, child := range q.children {
		below := c.collectDemand(child)
		ideal.minimum = ideal.minimum.Add(below.minimum)
		ideal.demand = ideal.demand.Add(below.demand)
	}
	if q.leaf {
		held := c.s.Allocated(q.account)
		for user := range q.account.Members() {
			ideal.demand = ideal.demand.Add(c.userDemand(user))
		}
		if !c.settings.balance {
			ideal.demand = ideal.demand.Min(held.Max(q.guaranteed))
		}
		if q.preemptionDisabled {
			ideal.minimum = held
		}
	}
	ideal.demand = ideal.demand.Min(q.maxCapacity).Max(ideal.minimum)
	return ideal
}

// assignToChildren divides a parent's ideal assignment among its children, in the order in which the scheduler would
// serve them. First come their guaranteed capacities and then the rest of their demands, each by queue priority and
// then in proportion to guaranteed capacity. What is still left is split evenly among the children that have no
// capacity.
// Hadoop: AbstractPreemptableResourceCalculator.computeFixpointAllocation.
func (c *roundState) assignToChildren(parent *queue) {
	tiers := map[int][]*queue{} // by priority
	var priorities []int
	for _, q := range parent.children {
		c.ideals[q].assigned = c.ideals[q].minimum
		priority := q.effectivePriority()
		if tiers[priority] == nil {
			priorities = append(priorities, priority)
		}
		tiers[priority] = append(tiers[priority], q)
	}
	slices.Sort(priorities)

	demand := func(q *queue) yarn.Resource { return c.ideals[q].demand }
	guaranteedDemand := func(q *queue) yarn.Resource { return demand(q).Min(q.guaranteed) }
	byCapacity := func(guaranteed int64) float64 { return float64(guaranteed) }
	onlyWithoutCapacity := func(guaranteed int64) float64 { return float64(1 - min(guaranteed, 1)) }
	for _, priority := range slices.Backward(priorities) {
		c.raise(parent, tiers[priority], guaranteedDemand, byCapacity)
	}
	for _, priority := range slices.Backward(priorities) {
		c.raise(parent, tiers[priority], demand, byCapacity)
	}
	c.raise(parent, parent.children, demand, onlyWithoutCapacity)
}

// raise gives what a parent has not yet assigned to some of its children, each up to a limit.
func (c *roundState) raise(parent *queue, children []*queue, upTo func(*queue) yarn.Resource, weight func(guaranteed int64) float64) {
	available := c.ideals[parent].assigned
	for _, q := range parent.children {
		available = available.Sub(c.ideals[q].assigned)
	}
	var parties []*idealAssignment
	for _, q := range children {
		party := &idealAssignment{minimum: c.ideals[q].assigned, demand: upTo(q)}
		for i, amount := range q.guaranteed {
			party.weight[i] = weight(amount)
		}
		parties = append(parties, party)
		available = available.Add(party.minimum)
	}
	c.waterFill(parties, available)
	for i, q := range children {
		c.ideals[q].assigned = parties[i].assigned
	}
}

// effectivePriority is a queue's priority if its parent orders by priority-utilization, and otherwise 0.
func (q *queue) effectivePriority() int {
	if q.parent.byPriority {
		return q.priority
	}
	return 0
}

// appDemand is what an application holds, plus what it asks for if it is active.
func (c *roundState) appDemand(a *sched.Account) yarn.Resource {
	if !a.App.Active() {
		return c.s.Allocated(a)
	}
	return c.s.Allocated(a).Add(a.Pending)
}

// userDemand is the demand of a user's applications, capped at the most that the user limit can become. The current
// user limit would be the wrong cap: it follows usage, so ideal assignments would move with every kill.
func (c *roundState) userDemand(account *sched.Account) (demand yarn.Resource) {
	for a := range account.Members() {
		demand = demand.Add(c.appDemand(a))
	}
	if maxLimit := userOf(account).maxLimit(); c.calc.less(maxLimit, demand) {
		return demand.Min(orElse(maxLimit, demand))
	}
	return demand
}

// divideAmongUsers divides resources among a leaf's users by their weights. With keepHeld, none gets less than they hold.
func (c *roundState) divideAmongUsers(q *queue, available yarn.Resource, keepHeld bool) assignments {
	return c.divideAmongMembers(q.account, available, func(user *sched.Account) *idealAssignment {
		party := &idealAssignment{demand: c.userDemand(user), weight: evenly(float64(userOf(user).weight.value))}
		if keepHeld {
			party.minimum = c.s.Allocated(user)
		}
		return party
	})
}

// divideAmongApps divides what a user holds among their applications, as the fair ordering-policy would.
func (c *roundState) divideAmongApps(user *sched.Account) assignments {
	return c.divideAmongMembers(user, c.s.Allocated(user), func(a *sched.Account) *idealAssignment {
		party := &idealAssignment{demand: c.appDemand(a), weight: evenly(1)}
		if userOf(user).leaf.sizeBasedWeight {
			party.weight = evenly(math.Log2(1 + float64(party.demand[yarn.Memory])))
		}
		return party
	})
}

func (c *roundState) divideAmongMembers(
	parent *sched.Account, available yarn.Resource, newParty func(*sched.Account) *idealAssignment,
) assignments {
	var parties []*idealAssignment
	byMember := assignments{}
	for member := range parent.Members() {
		byMember[member] = newParty(member)
		parties = append(parties, byMember[member])
	}
	c.waterFill(parties, available)
	return byMember
}
