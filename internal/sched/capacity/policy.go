package capacity

import (
	"math"
	"time"

	"heddle/internal/auth/acl"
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
		q.engine.Policy = q
		q.open(q.engine.Account())
	}
}

func (q *queue) open(account *sched.Account) {
	q.account, account.Policy, q.ams.waiting.order = account, q, activationOrder
}

func (p *policy) remove(q *queue) {
	p.uproot(q)
	p.s.RemoveQueue(q.engine)
}

func queueOf(q *sched.Queue) *queue { return q.Policy.(*queue) }

// UpdateLimits implements sched.Sharing.
func (p *policy) UpdateLimits() {
	p.mirrorPartitions()
	partitions := p.s.Partitions()
	for i, mirror := range p.mirrors {
		p.resize(mirror, partitions[i+1].Size())
	}
	p.resize(p.tree, partitions[0].Size())
	p.admitSurplus()
	p.activateAll()
}

func (p *policy) resize(t *tree, size yarn.Resource) {
	for q := range t.root.all() {
		if q.managed {
			p.entitle(q)
		}
	}
	t.resolve(size)
	for q := range t.root.all() {
		q.account.MaxCapacity = q.ceiling
		for i, child := range q.children {
			child.engine.Order = i
		}
		if q.leaf {
			p.recount(q)
		}
	}
}

func (p *policy) activateAll() {
	for q := range p.root.all() {
		p.activateWaiting(q)
		for _, twin := range q.twins {
			p.activateWaiting(twin)
		}
	}
}

// Tick implements sched.Policy. The limit on AMs grows as other queues shrink, which Hadoop notices only when
// an application comes or goes.
func (p *policy) Tick(now time.Time) {
	p.activateAll()
	p.expire(p.root, now)
}

// Rank implements sched.Sharing.
func (p *policy) Rank(a *sched.Account) sched.Rank {
	switch {
	case a.User == nil:
		return p.queueIn(a).rank(a.Used)
	case a.App == nil:
		return memberOf(a).leaf.calc.rank(a.Used)
	}
	return sched.Rank{queueOf(a.Queue).rankApp(a)}
}

func (q *queue) rankApp(a *sched.Account) float64 {
	if q.ordering != fair {
		return -float64(a.App.Priority)
	}
	used := float64(a.Used[yarn.Memory])
	if q.bySize && used > 0 {
		used /= math.Log2(1 + used + float64(a.Pending[yarn.Memory]))
	}
	return used
}

// rank follows Hadoop's PriorityUtilizationQueueOrderingPolicy.
func (q *queue) rank(used yarn.Resource) sched.Rank {
	class, priority, against := 0.0, 0.0, q.floor
	if q.part == 0 {
		class, against = 2, q.calc.cluster
		if !q.access.has(q.label) {
			class = 4
		}
	}
	use := q.calc.divide(used, against)
	if q.parent.byPriority {
		if priority = float64(q.priority); use >= 1 {
			class++
		}
	}
	return sched.Rank{class, -priority, float64(use), -float64(q.part)}
}

// limit is the most that a leaf could hold now, with all that it might borrow.
func (q *queue) limit() yarn.Resource {
	room := sched.Unlimited
	for a := q.account; a != nil; a = a.Parent {
		room = room.Min(a.Available())
	}
	return q.calc.down(room.Add(q.account.Used).Max(yarn.Resource{}))
}

// Headroom implements sched.Sharing. It adds up the partitions that the application has a stake in.
func (*policy) Headroom(app *sched.App) (room yarn.Resource) {
	for a := range app.Accounts() {
		if a.Partition != app.AMPartition && a.Partition.Index == 0 && a.Containers+a.PendingContainers == 0 {
			continue
		}
		m := memberOf(a.Parent)
		forUser, forQueue := m.limit().Sub(a.Parent.Used), m.leaf.limit().Sub(m.leaf.account.Used)
		room = room.Add(m.leaf.calc.down(forUser.Min(forQueue).Max(yarn.Resource{})))
	}
	return room
}

// MaxCapacitySetting implements sched.Sharing.
func (p *policy) MaxCapacitySetting(a *sched.Account) string { return p.queueIn(a).blame.ceiling }

// Queue implements sched.Policy.
func (p *policy) Queue(name string) *sched.Queue {
	if q := p.byPath[p.fullPath(name)]; q != nil {
		return q.engine
	}
	return nil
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
