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

	nonRunnable    appList        // applications that max-parallel-apps holds back
	runnableByUser map[string]int // those that it has let through
	recovered      yarn.AppID     // from Place, for Joined
}

// NewPolicy implements sched.Config.
func (c *Config) NewPolicy(s *sched.Scheduler) sched.Policy {
	p := &policy{tree: newTree(c), s: s, runnableByUser: map[string]int{}}
	p.nonRunnable.order = olderFirst
	p.bind(p.root)
	return p
}

// bind gives a new queue, and those beneath it, their places in the engine.
func (p *policy) bind(top *queue) {
	for q := range top.all() {
		q.engine = p.s.Root()
		if q.parent != nil {
			q.engine = p.s.AddQueue(q.parent.engine, q.name)
		}
		q.engine.Policy = q
		q.attach(q.engine.Account())
	}
}

func (q *queue) attach(account *sched.Account) {
	q.account = account
	account.Policy = q
	q.ams.pending.order = activationOrder
}

func (p *policy) remove(q *queue) {
	p.removeQueue(q)
	p.s.RemoveQueue(q.engine)
}

func queueOf(q *sched.Queue) *queue { return q.Policy.(*queue) }

// UpdateLimits implements sched.Sharing.
func (p *policy) UpdateLimits() {
	p.syncPartitions()
	partitions := p.s.Partitions()
	for i, labelTree := range p.labelTrees {
		p.updateTreeLimits(labelTree, partitions[i+1].Size())
	}
	p.updateTreeLimits(p.tree, partitions[0].Size())
	p.admitNonRunnable()
	p.activateAll()
}

func (p *policy) updateTreeLimits(t *tree, size yarn.Resource) {
	for q := range t.root.all() {
		if q.managed {
			p.assignEntitlements(q)
		}
	}
	t.resolve(size)
	for q := range t.root.all() {
		q.account.MaxCapacity = q.maxCapacity
		for i, child := range q.children {
			child.engine.Order = i
		}
		if q.leaf {
			p.recountUsers(q)
		}
	}
}

func (p *policy) activateAll() {
	for q := range p.root.all() {
		p.activateApplications(q)
		for _, labelQueue := range q.labelQueues {
			p.activateApplications(labelQueue)
		}
	}
}

// Tick implements sched.Policy. The limit on AMs grows as other queues shrink, which Hadoop notices only when
// an application comes or goes.
func (p *policy) Tick(now time.Time) {
	p.activateAll()
	p.removeExpired(p.root, now)
}

// Rank implements sched.Sharing.
func (p *policy) Rank(a *sched.Account) sched.Rank {
	switch {
	case a.User == nil:
		return p.queueIn(a).rank(a.Used)
	case a.App == nil:
		return userOf(a).leaf.calc.rank(a.Used)
	}
	return sched.Rank{queueOf(a.Queue).rankApp(a)}
}

func (q *queue) rankApp(a *sched.Account) float64 {
	if q.ordering != fair {
		return -float64(a.App.Priority)
	}
	used := float64(a.Used[yarn.Memory])
	if q.sizeBasedWeight && used > 0 {
		used /= math.Log2(1 + used + float64(a.Pending[yarn.Memory]))
	}
	return used
}

// rank follows Hadoop's PriorityUtilizationQueueOrderingPolicy.
func (q *queue) rank(used yarn.Resource) sched.Rank {
	class := 0.0
	priority := 0.0
	against := q.nonZeroGuaranteed
	if q.absoluteCapacity == 0 {
		class = 2
		against = q.calc.cluster
		if !q.access.has(q.label) {
			class = 4
		}
	}
	use := q.calc.divide(used, against)
	if q.parent.byPriority {
		priority = float64(q.priority)
		if use >= 1 {
			class++
		}
	}
	return sched.Rank{class, -priority, float64(use), -float64(q.absoluteCapacity)}
}

// limit is the most that a leaf could hold now, with all that it might borrow.
func (q *queue) currentLimit() yarn.Resource {
	available := sched.Unlimited
	for a := q.account; a != nil; a = a.Parent {
		available = available.Min(a.Available())
	}
	return q.calc.roundDown(available.Add(q.account.Used).Max(yarn.Resource{}))
}

// Headroom implements sched.Sharing. It adds up the partitions that the application has a stake in.
func (*policy) Headroom(app *sched.App) (available yarn.Resource) {
	for a := range app.Accounts() {
		if a.Partition != app.AMPartition && a.Partition.Index == 0 && a.Containers+a.PendingContainers == 0 {
			continue
		}
		m := userOf(a.Parent)
		forUser := m.userLimit().Sub(a.Parent.Used)
		forQueue := m.leaf.currentLimit().Sub(m.leaf.account.Used)
		available = available.Add(m.leaf.calc.roundDown(forUser.Min(forQueue).Max(yarn.Resource{})))
	}
	return available
}

// MaxCapacitySetting implements sched.Sharing.
func (p *policy) MaxCapacitySetting(a *sched.Account) string { return p.queueIn(a).limitKeys.ceiling }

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
	s := queueOf(q)
	open := !p.s.Settings().ACLs
	return open || s.submit.Allows(user), open || s.administer.Allows(user)
}

// MaxSize implements sched.Admission.
func (*policy) MaxSize(q *sched.Queue) yarn.Resource { return queueOf(q).maxSize }

// MaxLifetime implements sched.Admission.
func (*policy) MaxLifetime(q *sched.Queue) time.Duration { return queueOf(q).maxLifetime }
