package fair

import (
	"slices"
	"strings"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// removalInterval is how often empty dynamic queues are removed.
const removalInterval = 10 * time.Second

// A queue is the policy's state for one sched.Queue.
type queue struct {
	*spec
	engine *sched.Queue
	parent *queue
	leaf   bool // as it was created; this differs from spec.leaf while a change of type waits for it to empty

	counter appCounter
	running ageList // a leaf's active applications

	maxAllocation yarn.Resource // the largest container that it accepts
	allDimensions bool          // every ancestor divides all resources, and not only memory
	shareAlone    yarn.Resource // its fair share if no other queue were active
	childrensMin  yarn.Resource // the sum of their minimums, while some queue has a usage half-life
	fairShare     yarn.Resource // its instantaneous fair share, while its parent's division is valid
	division      division      // of its own fair share among its children
	steady        steadyRates
}

func queueOf(q *sched.Queue) *queue { return q.Policy.(*queue) }

func (q *queue) applySpec(s *spec) {
	q.spec = s
	q.counter.maxRunningApps = s.maxApps
	q.maxAllocation = s.maxSize
	for i := range q.maxAllocation {
		if s.allowsNone(i) { // as in Hadoop, an ask for it is refused instead of waiting for ever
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

// leafAt returns the leaf at a path, and creates it and its ancestors if need be. It returns nil if the path is a
// parent, or lies beneath a leaf.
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

func (p *policy) removeEmptyDynamicQueues(parent *sched.Queue) {
	for _, child := range slices.Clone(parent.Children) {
		if child.Apps == 0 && p.config.declared[child.Path] == nil {
			p.s.RemoveQueue(child)
		} else {
			p.removeEmptyDynamicQueues(child)
		}
	}
}
