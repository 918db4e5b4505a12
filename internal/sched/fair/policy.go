package fair

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// policy is the running scheduler.
type policy struct {
	s          *sched.Scheduler
	config     *Config
	cluster    yarn.Resource // as of the last UpdateLimits
	generation uint64        // counts the calls of UpdateLimits, to invalidate steady fair shares

	users          map[string]*user
	move           move
	rebuildPending bool                         // some queue is to change between leaf and parent, and still has applications
	nextRemoval    time.Time                    // of empty dynamic queues
	starvedSince   map[*sched.Account]time.Time // leaves below their minimum shares, and applications below their fair shares
}

// NewPolicy implements sched.Config.
func (c *Config) NewPolicy(s *sched.Scheduler) sched.Policy {
	p := &policy{s: s, config: c, users: map[string]*user{}}
	root := &queue{engine: s.Root(), counter: appCounter{queue: s.Root()}}
	s.Root().Policy = root
	root.applySpec(c.root)
	p.build(root)
	return p
}

// Compatible implements sched.Policy. It accepts any change of queues, as Hadoop does. It refuses an allocation file
// that has disappeared, since that is more likely an accident than a wish to drop every limit and ACL.
func (p *policy) Compatible(config sched.Config, _ sched.ReadLock) error {
	next, ok := config.(*Config)
	switch {
	case !ok:
		return yarn.ErrRefused.Errorf("the scheduler cannot change from FairScheduler to %s without a restart", config.Rules().Name)
	case p.config.found && !next.found:
		return &conf.Error{
			At: conf.Property{Name: fileKey}, Problem: next.file + " is missing",
			Fix: "put it back, or write <allocations/> in it to drop all queues and limits",
		}
	}
	return nil
}

// Reconfigure implements sched.Policy. A queue that the file no longer declares becomes dynamic.
func (p *policy) Reconfigure(config sched.Config) {
	p.config = config.(*Config)
	p.rebuildPending = false
	for entry := range p.s.Root().All() {
		q := queueOf(entry)
		if s := p.config.declared[q.path]; s != nil {
			q.applySpec(s)
		} else {
			q.applySpec(p.config.dynamicSpec(q.parent.spec, q.name, q.leaf))
		}
	}
	p.build(queueOf(p.s.Root()))
	p.reapplyAppLimits()
}

// Tick implements sched.Policy.
func (p *policy) Tick(now time.Time) {
	p.divideForReaders(p.s.Root())
	if now.Before(p.nextRemoval) {
		return
	}
	p.nextRemoval = now.Add(removalInterval)
	p.removeEmptyDynamicQueues(p.s.Root())
	if p.rebuildPending {
		p.rebuildPending = false
		p.build(queueOf(p.s.Root()))
	}
}

// UpdateLimits implements sched.SharingPolicy.
func (p *policy) UpdateLimits() {
	p.cluster = p.s.Cluster()
	p.generation++
	if p.s.RemembersUsage() {
		queueOf(p.s.Root()).addUpMinimums()
	}
	for entry := range p.s.Root().All() {
		q := queueOf(entry)
		entry.Account().MaxCapacity = q.maxResources(p.cluster)
		q.division.valid = false
		if up := q.parent; up == nil {
			q.allDimensions = true
			q.shareAlone = p.cluster
		} else {
			q.allDimensions = up.allDimensions && up.order == drfPolicy
			q.shareAlone = q.shareInput().alone(up.shareAlone, up.order)
		}
		byName := func(a, b *sched.Queue) int { return cmp.Compare(a.Name, b.Name) }
		for i, child := range slices.SortedFunc(slices.Values(entry.Children), byName) {
			child.Order = i // Hadoop breaks ties between queues by name
		}
	}
}

// Queue implements sched.Policy.
func (p *policy) Queue(name string) *sched.Queue { return p.s.QueueAt(fullPath(name)) }
