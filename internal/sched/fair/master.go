package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// masterLimit is what a leaf's masters may hold together. Of a resource in which the leaf has no share, as is so of
// vcores unless drf divides them, it is a part of what is free. Hadoop: FSLeafQueue.computeMaxAMResource.
func (s *spec) masterLimit(share, ceiling, free yarn.Resource) yarn.Resource {
	for i, amount := range share {
		if amount == 0 {
			amount = min(free[i], ceiling[i])
		}
		share[i] = int64(math.Ceil(float64(amount) * s.masters.part))
	}
	return share
}

// MayStartMaster makes no exception for a queue's first master. An unmanaged one counts for nothing.
func (p *policy) MayStartMaster(app *sched.App) bool {
	q, a := queueOf(app.Queue), app.Queue.Account()
	return q.masters.part == anyShare || a.Masters.Add(app.MasterSize).FitsIn(q.masterLimit(p.share(q), a.Ceiling, p.free()))
}

func (p *policy) masterWait(app *sched.App) sched.Wait {
	q, a := queueOf(app.Queue), app.Queue.Account()
	share, free := p.share(q), p.free()
	if !app.MasterSize.FitsIn(free) && a.Masters.Add(app.MasterSize).FitsIn(q.masterLimit(share, a.Ceiling, p.cluster)) {
		// The limit is low only because nothing is free, so raising it would not help.
		root := p.s.Root()
		return sched.Wait{Reason: sched.ClusterFull, Queue: root, Used: root.Account().Used, Limit: p.cluster, MaxCount: p.s.Nodes()}
	}
	return sched.Wait{
		Reason: sched.MasterLimit, Queue: app.Queue, Setting: q.masters.setting,
		Used: a.Masters, Asked: app.MasterSize, Limit: q.masterLimit(share, a.Ceiling, free),
		Hopeless: !app.MasterSize.FitsIn(q.masterLimit(q.shareAlone, a.Ceiling, p.cluster)),
	}
}
