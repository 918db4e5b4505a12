package fifo

import (
	"math"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The methods here implement sched.ReportingPolicy. The one queue has the whole cluster, and no limits.

func (p *policy) QueueSettings(q *sched.Queue) sched.QueueSettings {
	return sched.QueueSettings{Leaf: q == p.queue, State: yarn.QueueRunning, MaxParallelApps: math.MaxInt32}
}

func (p *policy) Guaranteed(*sched.Account) yarn.Resource { return p.s.Cluster() }

func (p *policy) UsedCapacity(a *sched.Account) float32 {
	total := p.s.Cluster()[yarn.Memory]
	if total == 0 {
		return 0
	}
	return float32(a.Used[yarn.Memory]) / float32(total)
}

func (p *policy) QueueCapacities(a *sched.Account, _ sched.ReadLock) sched.QueueCapacities {
	return sched.QueueCapacities{
		RelativeCapacity: 1,
		RelativeMax:      1,
		AbsoluteCapacity: 1,
		AbsoluteMax:      1,
		UsedCapacity:     p.UsedCapacity(a),
		Weight:           -1,
	}
}

func (*policy) AMLimits(*sched.Account) sched.AMLimits     { return sched.AMLimits{} }
func (*policy) UserLimits(*sched.Account) sched.UserLimits { return sched.UserLimits{} }
