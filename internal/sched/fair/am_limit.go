package fair

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The AM limit, maxAMShare, bounds the resources that a leaf's ApplicationMasters (AMs) hold, as a fraction of the
// leaf's instantaneous fair share. Unlike Capacity's, it is checked each time an AM is about to be placed, it counts
// only AMs that have containers, and it makes no exception for a leaf's first AM. An unmanaged AM counts for nothing.

// amLimit is what a leaf's AMs may hold together. For a resource of which the leaf has no fair share, such as vcores
// unless drf divides them, the fraction applies to what is free in the cluster, capped at the leaf's maximum.
// Hadoop: FSLeafQueue.computeMaxAMResource.
func (s *spec) amLimit(fairShare, maxResources, free yarn.Resource) (limit yarn.Resource) {
	for i, amount := range fairShare {
		if amount == 0 {
			amount = min(free[i], maxResources[i])
		}
		limit[i] = int64(math.Ceil(float64(amount) * s.maxAMShare.fraction))
	}
	return limit
}

// MayStartAM implements sched.SharingPolicy. Hadoop: FSLeafQueue.canRunAppAM.
func (p *policy) MayStartAM(app *sched.App) bool {
	q := queueOf(app.Queue)
	if q.maxAMShare.fraction == noAMLimit {
		return true
	}
	leaf := app.Queue.Account()
	return leaf.AMUsed.Add(app.AMSize).FitsIn(q.amLimit(p.fairShare(q), leaf.MaxCapacity, p.free()))
}

// amLimitWait explains why an active application's AM may not start.
func (p *policy) amLimitWait(app *sched.App) sched.Wait {
	q := queueOf(app.Queue)
	leaf := app.Queue.Account()
	share := p.fairShare(q)
	free := p.free()
	if !app.AMSize.FitsIn(free) && leaf.AMUsed.Add(app.AMSize).FitsIn(q.amLimit(share, leaf.MaxCapacity, p.cluster)) {
		// The limit is low only because nothing is free, so raising it would not help.
		root := p.s.Root()
		return sched.Wait{Reason: sched.ClusterFull, Queue: root, Used: root.Account().Used, Limit: p.cluster, MaxCount: p.s.Nodes()}
	}
	return sched.Wait{
		Reason: sched.AMLimit, Queue: app.Queue, Setting: q.maxAMShare.setting,
		Used: leaf.AMUsed, Asked: app.AMSize, Limit: q.amLimit(share, leaf.MaxCapacity, free),
		Hopeless: !app.AMSize.FitsIn(q.amLimit(q.shareAlone, leaf.MaxCapacity, p.cluster)),
	}
}
