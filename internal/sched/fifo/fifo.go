package fifo

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Config is FIFO's settings. It has none of its own, and rounds sizes up to the minimum allocation.
type Config struct{ MinSize yarn.Resource }

// Rules implements sched.Config.
func (c Config) Rules() sched.Rules {
	return sched.Rules{Name: sched.FifoScheduler, Step: c.MinSize, InOrder: true}
}

// NewPolicy implements sched.Config.
func (Config) NewPolicy(s *sched.Scheduler) sched.Policy {
	return &policy{s: s, queue: s.AddQueue(s.Root(), yarn.DefaultQueue)}
}

// Describe implements sched.Config.
func (Config) Describe(yarn.Resource) []sched.QueueSummary {
	return []sched.QueueSummary{{Path: sched.RootName}, {
		Path: sched.RootName + "." + yarn.DefaultQueue, Leaf: true,
		Limits: []sched.Limit{{Name: "ceiling", Value: "100% of the cluster"}, {Name: "submit", Value: "anyone"}},
	}}
}

type policy struct {
	s     *sched.Scheduler
	queue *sched.Queue
}

func (p *policy) Place(r sched.AppSubmission) (sched.QueuePlacement, error) {
	return sched.QueuePlacement{Queue: p.queue, Lifetime: r.Lifetime}, nil
}

func (p *policy) AppAdded(app *sched.App)         { p.s.Activate(app) }
func (*policy) AppRemoved(*sched.App)             {}
func (*policy) WhyInactive(*sched.App) sched.Wait { return sched.Wait{} }

func (*policy) CheckMove(*sched.App, string, acl.User) (*sched.Queue, error) {
	return nil, yarn.ErrRefused.Errorf("FifoScheduler has one queue, so an application cannot move")
}

func (*policy) Priority(*sched.App, int32, acl.User) (int32, error) { return 0, nil }

// Rights allows everything, as Hadoop does, since the one queue has no ACLs to set. With Kerberos it has no administrators.
func (p *policy) Rights(*sched.Queue, acl.User) (submit, administer bool) {
	return true, !p.s.Settings().Kerberos
}

func (*policy) MaxSize(*sched.Queue) yarn.Resource     { return sched.Unlimited }
func (*policy) MaxLifetime(*sched.Queue) time.Duration { return 0 }

func (*policy) UpdateLimits()                                    {}
func (*policy) Rank(*sched.Account) sched.Rank                   { return sched.Rank{} } // ties go to the oldest
func (*policy) UserChanged(*sched.Account)                       {}
func (*policy) OverUserLimit(*sched.Account) (over, common bool) { return false, true }
func (*policy) WhyOverUserLimit(*sched.Account) sched.Wait       { return sched.Wait{} }
func (*policy) MaxCapacitySetting(*sched.Account) string         { return "" }
func (*policy) MayStartAM(*sched.App) bool                       { return true }

func (*policy) MaxUserLimit(*sched.Account) (yarn.Resource, string) { return sched.Unlimited, "" }

// Headroom is all that is free in the cluster.
func (p *policy) Headroom(*sched.App) yarn.Resource {
	return p.s.Cluster().Sub(p.queue.Account().Used)
}

func (*policy) ReserveLimit(*sched.Ask) int                            { return 0 }
func (*policy) LocalityThresholds(*sched.Ask) sched.LocalityThresholds { return sched.NoLocalityDelay }
func (*policy) MayReserve(*sched.App) bool                             { return false }

// ContinueHeartbeat lets one heartbeat fill the node.
func (p *policy) ContinueHeartbeat(b sched.HeartbeatProgress) bool {
	return p.s.Fits(p.s.Settings().MinSize, b.Node.Free())
}

// Offer takes any node that the ask allows and fits. Unlike Hadoop's FifoScheduler, it honours relaxLocality.
func (p *policy) Offer(k *sched.Ask, n *sched.Node, _ time.Time) (sched.Verdict, sched.Locality) {
	level, allowed := k.LocalityOn(n)
	switch {
	case !allowed:
		return sched.NextAsk, level
	case !p.s.Fits(k.Size, n.Free()):
		return sched.NextApp, level
	}
	return sched.Take, level
}

func (*policy) Compatible(sched.Config, sched.ReadLock) error { return nil }
func (*policy) Reconfigure(sched.Config)                      {}
func (*policy) Tick(time.Time)                                {}

// Queue returns the one leaf for any name, as Hadoop does. Only root is itself, so that a listing of all queues works.
func (p *policy) Queue(name string) *sched.Queue {
	if name == sched.RootName {
		return p.s.Root()
	}
	return p.queue
}
