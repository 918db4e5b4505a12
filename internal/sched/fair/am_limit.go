package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// amLimit is what a leaf's AMs may hold together. Of a resource in which the leaf has no share, as is so of
// vcores unless drf divides them, it is a part of what is free. Hadoop: FSLeafQueue.computeMaxAMResource.
func (s *spec) amLimit(share, maxResources, free yarn.Resource) yarn.Resource {
	for i, amount := range share {
		if amount == 0 {
			amount = min(free[i], maxResources[i])
		}
		share[i] = int64(math.Ceil(float64(amount) * s.maxAMShare.fraction))
	}
	return share
}

// MayStartAM makes no exception for a queue's first AM. An unmanaged one counts for nothing.
func (p *policy) MayStartAM(app *sched.App) bool {
	q := queueOf(app.Queue)
	a := app.Queue.Account()
	return q.maxAMShare.fraction == noAMLimit || a.AMUsed.Add(app.AMSize).FitsIn(q.amLimit(p.fairShare(q), a.MaxCapacity, p.free()))
}

func (p *policy) amLimitWait(app *sched.App) sched.Wait {
	q := queueOf(app.Queue)
	a := app.Queue.Account()
	share := p.fairShare(q)
	free := p.free()
	if !app.AMSize.FitsIn(free) && a.AMUsed.Add(app.AMSize).FitsIn(q.amLimit(share, a.MaxCapacity, p.cluster)) {
		// The limit is low only because nothing is free, so raising it would not help.
		root := p.s.Root()
		return sched.Wait{Reason: sched.ClusterFull, Queue: root, Used: root.Account().Used, Limit: p.cluster, MaxCount: p.s.Nodes()}
	}
	return sched.Wait{
		Reason: sched.AMLimit, Queue: app.Queue, Setting: q.maxAMShare.setting,
		Used: a.AMUsed, Asked: app.AMSize, Limit: q.amLimit(share, a.MaxCapacity, free),
		Hopeless: !app.AMSize.FitsIn(q.amLimit(q.shareAlone, a.MaxCapacity, p.cluster)),
	}
}
