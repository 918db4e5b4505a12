package fair

import (
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Inspect implements sched.Inspector.
func (p *policy) Inspect(entry *sched.Queue) sched.Terms {
	q, a := queueOf(entry), entry.Account()
	t := sched.Terms{
		Leaf: q.leaf, Ordering: [...]string{byMemory: "fair", byDominant: "DRF", byAge: "FIFO"}[q.order], Minimum: q.min,
		Share: p.share(q), SteadyShare: p.steadyShare(q),
	}
	if q.leaf {
		if t.Masters, t.MasterLimit = a.Masters, p.cluster; q.masters.part != anyShare {
			t.MasterLimit = q.masterLimit(t.Share, a.Ceiling, p.free())
		}
	}
	return t
}

// steadyShare is a queue's share if every queue were active.
func (p *policy) steadyShare(q *queue) yarn.Resource {
	if q.parent == nil {
		return p.cluster
	}
	siblings := q.parent.entry.Children
	claims := make([]claim, len(siblings))
	for i, sibling := range siblings {
		claims[i] = queueOf(sibling).claim()
	}
	return divide(p.steadyShare(q.parent), q.parent.order, claims)[slices.Index(siblings, q.entry)]
}
