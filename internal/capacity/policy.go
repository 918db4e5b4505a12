package capacity

import (
	"math"
	"time"

	"heddle/internal/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type policy struct {
	*tree
	s *sched.Scheduler

	surplus       line           // applications that max-parallel-apps holds back
	runningByUser map[string]int // those that it has let through
	recovered     yarn.AppID     // from Place, for Joined
}

// NewPolicy implements sched.Config.
func (c *Config) NewPolicy(s *sched.Scheduler) sched.Policy {
	p := &policy{tree: newTree(c), s: s, runningByUser: map[string]int{}}
	p.surplus.order = olderFirst
	p.bind(p.root)
	return p
}

// bind gives a new queue, and those beneath it, their places in the engine.
func (p *policy) bind(top *queue) {
	for q := range top.all() {
		if q.engine = p.s.Root(); q.parent != nil {
			q.engine = p.s.AddQueue(q.parent.engine, q.name)
		}
		q.engine.Policy, q.masters.waiting.order = q, activationOrder
	}
}

func (p *policy) remove(q *queue) {
	p.uproot(q)
	p.s.RemoveQueue(q.engine)
}

func queueOf(q *sched.Queue) *queue { return q.Policy.(*queue) }

// Resized implements sched.Sharing.
func (p *policy) Resized() {
	for q := range p.root.all() {
		if q.managed {
			p.entitle(q)
		}
	}
	p.resolve(p.s.Cluster())
	for q := range p.root.all() {
		q.engine.Account().Ceiling = q.ceiling
		for i, child := range q.children {
			child.engine.Order = i
		}
		if q.leaf {
			p.recount(q)
		}
	}
	p.admitSurplus()
	for q := range p.root.all() {
		p.activateWaiting(q)
	}
}

// Tick implements sched.Policy. The limit on masters grows as other queues shrink, which Hadoop notices only when
// an application comes or goes.
func (p *policy) Tick(now time.Time) {
	for q := range p.root.all() {
		p.activateWaiting(q)
	}
	p.expire(p.root, now)
}

// Rank implements sched.Sharing.
func (p *policy) Rank(a *sched.Account) sched.Rank {
	q := queueOf(a.Queue)
	switch {
	case a.User == nil:
		return p.rankQueue(q, a.Used)
	case a.App == nil:
		return p.calc.rank(a.Used)
	case q.ordering != fair:
		return sched.Rank{-float64(a.App.Priority)}
	}
	used := float64(a.Used[yarn.Memory])
	if q.bySize && used > 0 {
		used /= math.Log2(1 + used + float64(a.Pending[yarn.Memory]))
	}
	return sched.Rank{used}
}

// rankQueue follows Hadoop's PriorityUtilizationQueueOrderingPolicy.
func (p *policy) rankQueue(q *queue, used yarn.Resource) sched.Rank {
	class, priority, against := 0.0, 0.0, q.floor
	if q.part == 0 {
		class, against = 2, p.calc.cluster
	}
	use := p.calc.divide(used, against)
	if q.parent.byPriority {
		if priority = float64(q.priority); use >= 1 {
			class++
		}
	}
	return sched.Rank{class, -priority, float64(use), -float64(q.part)}
}

// limit is the most that a leaf could hold now, with all that it might borrow.
func (p *policy) limit(q *queue) yarn.Resource {
	room := sched.Unlimited
	for a := q.engine.Account(); a != nil; a = a.Parent {
		room = room.Min(a.Room())
	}
	return p.calc.down(room.Add(q.engine.Account().Used).Max(yarn.Resource{}))
}

// Headroom implements sched.Sharing.
func (p *policy) Headroom(app *sched.App) yarn.Resource {
	q, user := queueOf(app.Queue), app.User
	forUser := p.userLimit(q, memberOf(user)).Sub(user.Account().Used)
	forQueue := p.limit(q).Sub(app.Queue.Account().Used)
	return p.calc.down(forUser.Min(forQueue).Max(yarn.Resource{}))
}

// CeilingSetting implements sched.Sharing.
func (*policy) CeilingSetting(a *sched.Account) string { return queueOf(a.Queue).blame.ceiling }

// Queue implements sched.Policy.
func (p *policy) Queue(name string) *sched.Queue {
	if q := p.byPath[p.fullPath(name)]; q != nil {
		return q.engine
	}
	return nil
}

// Report implements sched.Policy.
func (p *policy) Report(a *sched.Account) yarn.QueueReport {
	q := queueOf(a.Queue)
	report := yarn.QueueReport{
		Name: q.name, State: q.currentState(), Capacity: q.fraction, MaxCapacity: q.maxFraction,
		CurrentCapacity: p.calc.divide(a.Used, q.floor), Weight: -1, MaxParallelApps: int32(q.maxParallel),
	}
	if q.capacity.all(weight) {
		report.Weight = q.capacity.value()
	}
	return report
}

func (q *queue) currentState() yarn.QueueState {
	switch {
	case !q.stopped:
		return yarn.QueueRunning
	case q.engine != nil && q.engine.Apps > 0:
		return yarn.QueueDraining
	}
	return yarn.QueueStopped
}

// Rights implements sched.Admission.
func (p *policy) Rights(q *sched.Queue, user acl.User) (submit, administer bool) {
	s, open := queueOf(q), !p.s.Settings().ACLs
	return open || s.submit.Allows(user), open || s.administer.Allows(user)
}

// MaxSize implements sched.Admission.
func (*policy) MaxSize(q *sched.Queue) yarn.Resource { return queueOf(q).maxSize }

// MaxLifetime implements sched.Admission.
func (*policy) MaxLifetime(q *sched.Queue) time.Duration { return queueOf(q).maxLifetime }
