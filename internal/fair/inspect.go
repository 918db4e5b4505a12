package fair

import (
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Inspect implements sched.Inspector.
func (p *policy) Inspect(a *sched.Account) sched.Terms {
	q := queueOf(a.Queue)
	t := sched.Terms{
		Leaf: q.leaf, Ordering: [...]string{byMemory: "fair", byDominant: "DRF", byAge: "FIFO"}[q.order], Minimum: q.min,
		Share: p.share(q),
	}
	if !q.leaf {
		t.SteadyShares = p.steadyShares(q)
	} else if t.Masters, t.MasterLimit = a.Masters, p.cluster; q.masters.part != anyShare {
		t.MasterLimit = q.masterLimit(t.Share, a.Ceiling, p.free())
	}
	return t
}

// steadyShare is a queue's share if every queue were active.
func (p *policy) steadyShare(q *queue) yarn.Resource {
	if q.parent == nil {
		return p.cluster
	}
	return p.steadyShares(q.parent)[slices.Index(q.parent.entry.Children, q.entry)]
}

// steadyShares are those of a queue's children. They hold until the next Resized.
func (p *policy) steadyShares(q *queue) []yarn.Resource {
	if q.steady == nil {
		claims := make([]claim, len(q.entry.Children))
		for i, child := range q.entry.Children {
			claims[i] = queueOf(child).claim()
		}
		q.steady = divide(p.steadyShare(q), q.order, claims)
	}
	return q.steady
}
