package fair

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Headroom implements sched.SharingPolicy. It is the least of three amounts: what is left of the leaf's fair share,
// what is left under its maximum, and what is free outside the application's blacklist.
// Hadoop: FSAppAttempt.getHeadroom.
func (p *policy) Headroom(app *sched.App) yarn.Resource {
	q := queueOf(app.Queue)
	a := app.Queue.Account()
	headroom := p.free().Sub(p.s.FreeOnBlacklistedNodes(app)).Min(a.Available())
	unused := p.fairShare(q).Sub(a.Used)
	if q.order == drfPolicy && q.allDimensions {
		return headroom.Min(unused)
	}
	headroom[yarn.Memory] = min(headroom[yarn.Memory], unused[yarn.Memory])
	return headroom
}
