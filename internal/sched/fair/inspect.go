package fair

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Inspect implements sched.Inspector.
func (p *policy) Inspect(a *sched.Account, lock sched.ReadLock) sched.QueueLimits {
	q := queueOf(a.Queue)
	t := sched.QueueLimits{
		Leaf: q.leaf, Ordering: [...]string{fairPolicy: "fair", drfPolicy: "DRF", fifoPolicy: "FIFO"}[q.order], Minimum: q.min,
		Share: p.fairShare(q),
	}
	if q.leaf {
		t.AMUsed = a.AMUsed
		t.AMLimit = p.cluster
		if q.maxAMShare.fraction != noAMLimit {
			t.AMLimit = q.amLimit(t.Share, a.MaxCapacity, p.free())
		}
	}
	t.SteadyShare = p.steadyShare(q, lock)
	return t
}

// Guarantee implements sched.Inspector.
func (*policy) Guarantee(a *sched.Account) yarn.Resource { return queueOf(a.Queue).min }

// CompleteReport implements sched.Inspector.
func (p *policy) CompleteReport(report *yarn.QueueReport, entry *sched.Queue, lock sched.ReadLock) {
	q := queueOf(entry)
	report.Shares = &yarn.QueueShares{Min: q.min, Max: entry.Account().MaxCapacity.Min(p.cluster), MaxRunningApps: int32(q.maxApps.max)}
	report.Shares.Steady = p.steadyShare(q, lock)
}

// steadyRates say what a weight of 1 is worth among a queue's children if all of them are active. Only readers need them.
type steadyRates struct {
	rates      rates
	generation uint64 // they hold while this is the policy's count
}

// steadyShare is a queue's share if every queue were active.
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
