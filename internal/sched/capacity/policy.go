package capacity

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// policy is the running scheduler. The embedded tree is the default partition's.
type policy struct {
	*tree
	s *sched.Scheduler

	nonRunnable    appList        // applications that max-parallel-apps holds back
	runnableByUser map[string]int // counts each user's applications that it has let through
	recovered      yarn.AppID     // the last application that Place recovered, for the AppAdded that follows
}

// NewPolicy implements sched.Config.
func (c *Config) NewPolicy(s *sched.Scheduler) sched.Policy {
	p := &policy{tree: newTree(c), s: s, runnableByUser: map[string]int{}}
	p.nonRunnable.order = olderFirst
	p.bind(p.root)
	return p
}

// bind creates the engine's queues for a new queue and all beneath it.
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

// UpdateLimits implements sched.SharingPolicy. Any limit may have risen, so it also reconsiders the applications that
// wait.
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

// Tick implements sched.Policy. A leaf's AM limit grows as other queues release containers, so it is applied again
// here. Hadoop notices that only when an application or a node comes or goes.
func (p *policy) Tick(now time.Time) {
	p.activateAll()
	p.removeExpired(p.root, now)
}

// MaxCapacitySetting implements sched.ReportingPolicy.
func (p *policy) MaxCapacitySetting(a *sched.Account) string {
	return p.queueIn(a).limitKeys.maxCapacity
}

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

// Rights implements sched.AdmissionPolicy.
func (p *policy) Rights(q *sched.Queue, user acl.User) (submit, administer bool) {
	s := queueOf(q)
	open := !p.s.Settings().ACLs
	return open || s.submit.Allows(user), open || s.administer.Allows(user)
}

// MaxSize implements sched.AdmissionPolicy.
func (*policy) MaxSize(q *sched.Queue) yarn.Resource { return queueOf(q).maxSize }

// MaxLifetime implements sched.AdmissionPolicy.
func (*policy) MaxLifetime(q *sched.Queue) time.Duration { return queueOf(q).maxLifetime }
