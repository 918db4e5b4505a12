package fair

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// removalInterval is how often empty queues that the file does not declare are removed.
const removalInterval = 10 * time.Second

type policy struct {
	s          *sched.Scheduler
	config     *Config
	cluster    yarn.Resource // as of the last Resized
	generation uint64

	users          map[string]*user
	move           move
	rebuildPending bool // a declared queue is waiting for a busy one to get out of its way
	nextRemoval    time.Time
	starvedSince   map[*sched.Account]time.Time // since when: leaves of their minimums, and applications of their shares
}

// queue is the policy's notes on a sched.Queue.
type queue struct {
	*spec
	engine *sched.Queue
	parent *queue
	leaf   bool // as it was made, which is not as its spec says while the policy is unbuilt

	counter appCounter
	running ageList // a leaf's active applications

	maxAllocation yarn.Resource // container
	allDimensions bool          // every ancestor divides all resources, and not just memory
	shareAlone    yarn.Resource // its share if no other queue were active
	fairShare     yarn.Resource // valid while its parent's division is
	division      division
	steady        steadyRates
}

func queueOf(q *sched.Queue) *queue { return q.Policy.(*queue) }

// NewPolicy implements sched.Config.
func (c *Config) NewPolicy(s *sched.Scheduler) sched.Policy {
	p := &policy{s: s, config: c, users: map[string]*user{}}
	root := &queue{engine: s.Root(), counter: appCounter{queue: s.Root()}}
	s.Root().Policy = root
	root.applySpec(c.root)
	p.build(root)
	return p
}

func (q *queue) applySpec(s *spec) {
	q.spec = s
	q.counter.maxRunningApps = s.maxApps
	q.maxAllocation = s.maxSize
	for i := range q.maxAllocation {
		if s.allowsNone(i) { // Hadoop refuses such an ask, instead of letting it wait for ever
			q.maxAllocation[i] = 0
		}
	}
}

func (p *policy) addQueue(parent *queue, s *spec) *queue {
	entry := p.s.AddQueue(parent.engine, s.name)
	q := &queue{engine: entry, parent: parent, leaf: s.leaf, counter: appCounter{queue: entry}}
	entry.Policy = q
	q.applySpec(s)
	return q
}

// build makes the declared queues beneath q. A leaf that is to be a parent, or the reverse, stays as it is until it
// is empty. Hadoop: QueueManager.updateAllocationConfiguration.
func (p *policy) build(q *queue) {
	for _, s := range q.children {
		switch entry := p.s.QueueAt(s.path); {
		case entry == nil:
			p.build(p.addQueue(q, s))
		case queueOf(entry).leaf == s.leaf:
			p.build(queueOf(entry))
		case entry.Apps == 0:
			p.s.RemoveQueue(entry)
			p.build(p.addQueue(q, s))
		default:
			p.rebuildPending = true
		}
	}
}

// nearest returns the deepest queue on a path that exists.
func (p *policy) nearest(path string) *queue {
	for p.s.QueueAt(path) == nil {
		path = path[:strings.LastIndex(path, ".")]
	}
	return queueOf(p.s.QueueAt(path))
}

// leafAt returns the leaf at a path, making it and its ancestors if need be, or nil if another queue is in the way.
func (p *policy) leafAt(path string) *queue {
	q := p.nearest(path)
	if q.leaf != (q.path == path) {
		return nil
	}
	for rest, more := strings.CutPrefix(path, q.path+"."); more; {
		var name string
		name, rest, more = strings.Cut(rest, ".")
		q = p.addQueue(q, p.config.dynamicSpec(q.spec, name, !more))
	}
	return q
}

// Compatible accepts any change of queues, as Hadoop does. But a file that has gone is more likely an accident than
// a wish to drop every limit and access list.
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

func (p *policy) removeEmptyDynamicQueues(parent *sched.Queue) {
	for _, child := range slices.Clone(parent.Children) {
		if child.Apps == 0 && p.config.declared[child.Path] == nil {
			p.s.RemoveQueue(child)
		} else {
			p.removeEmptyDynamicQueues(child)
		}
	}
}

func (p *policy) UpdateLimits() {
	p.cluster = p.s.Cluster()
	p.generation++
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

func (p *policy) Queue(name string) *sched.Queue { return p.s.QueueAt(fullPath(name)) }

// Report gives the instantaneous share as the capacity, and both it and the maximum as parts of the whole cluster.
func (p *policy) Report(a *sched.Account) yarn.QueueReport {
	q := queueOf(a.Queue)
	share := p.fairShare(q)
	part := func(r, of yarn.Resource) float32 { return float32(ratio(r[yarn.Memory], of[yarn.Memory])) }
	return yarn.QueueReport{
		Name: q.path, State: yarn.QueueRunning, Weight: float32(q.weight), MaxParallelApps: int32(q.maxApps.max),
		Capacity: part(share, p.cluster), MaxCapacity: part(a.MaxCapacity.Min(p.cluster), p.cluster), CurrentCapacity: part(a.Used, share),
		PreemptionDisabled: new(!q.preemption.notPreemptable), // Hadoop's Fair has it the wrong way round, and its users' tools know
	}
}
