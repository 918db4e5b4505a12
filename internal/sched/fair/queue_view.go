package fair

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// policyNames are those of Hadoop's SchedulingPolicy classes.
var policyNames = [...]string{fairPolicy: "fair", drfPolicy: "DRF", fifoPolicy: "FIFO"}

// QueueSettings implements sched.ReportingPolicy.
func (*policy) QueueSettings(schedQueue *sched.Queue) sched.QueueSettings {
	q := queueOf(schedQueue)
	return sched.QueueSettings{
		Leaf:            q.leaf,
		State:           yarn.QueueRunning,
		Ordering:        policyNames[q.order],
		MaxParallelApps: int32(q.maxApps.max),
		Preemptable:     !q.preemption.notPreemptable,
	}
}

// Guaranteed implements sched.ReportingPolicy.
func (*policy) Guaranteed(a *sched.Account) yarn.Resource { return queueOf(a.Queue).min }

// UsedCapacity implements sched.ReportingPolicy.
func (p *policy) UsedCapacity(a *sched.Account) float32 {
	return memoryFraction(a.Used, p.fairShare(queueOf(a.Queue)))
}

// QueueCapacities implements sched.ReportingPolicy.
func (p *policy) QueueCapacities(a *sched.Account, lock sched.ReadLock) sched.QueueCapacities {
	q := queueOf(a.Queue)
	share := p.fairShare(q)
	capacities := sched.QueueCapacities{
		AbsoluteCapacity: memoryFraction(share, p.cluster),
		AbsoluteMax:      memoryFraction(a.EffectiveMaxCapacity(), p.cluster),
		UsedCapacity:     memoryFraction(a.Used, share),
		Weight:           float32(q.weight),
		ConfiguredMax:    a.MaxCapacity.Min(p.cluster),
		FairShare:        share,
	}
	capacities.SteadyFairShare = p.steadyShare(q, lock) // last, since it may yield the lock
	return capacities
}

func memoryFraction(part, whole yarn.Resource) float32 {
	return float32(ratio(part[yarn.Memory], whole[yarn.Memory]))
}

// AMLimits implements sched.ReportingPolicy.
func (p *policy) AMLimits(a *sched.Account) sched.AMLimits {
	q := queueOf(a.Queue)
	limits := sched.AMLimits{AMCharged: a.AMUsed, AMLimit: p.cluster}
	if q.maxAMShare.fraction != noAMLimit {
		limits.AMLimit = q.amLimit(p.fairShare(q), a.MaxCapacity, p.free())
	}
	return limits
}

// UserLimits implements sched.ReportingPolicy. Fair limits only the number of a user's applications.
func (*policy) UserLimits(*sched.Account) sched.UserLimits { return sched.UserLimits{} }

// steadyRates say what a weight of 1 is worth among a queue's children if all of them are active. Only readers need them.
type steadyRates struct {
	rates      rates
	generation uint64 // they are valid while this equals policy.generation
}

// steadyShare is a queue's steady fair share: its share if every queue were active.
// Hadoop: FSParentQueue.recomputeSteadyShares.
func (p *policy) steadyShare(q *queue, lock sched.ReadLock) yarn.Resource {
	parent := q.parent
	if parent == nil {
		return p.cluster
	}
	if parent.steady.generation != p.generation {
		p.findSteadyRates(parent, lock)
	}
	return q.shareInput().share(parent.steady.rates, parent.order)
}

func (p *policy) findSteadyRates(parent *queue, lock sched.ReadLock) {
	found := steadyRates{generation: p.generation}
	total := p.steadyShare(parent, lock)
	order := parent.order
	inputs := make([]shareInput, 0, len(parent.engine.Children))
	for _, child := range parent.engine.Children {
		inputs = append(inputs, queueOf(child).shareInput())
		lock.Yield()
	}
	lock.Without(func() { found.rates = findRates(total, order, inputs) })
	parent.steady = found
}
