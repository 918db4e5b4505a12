package capacity

import (
	"errors"
	"fmt"
	"slices"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Compatible implements sched.Policy.
// Hadoop: CapacitySchedulerConfigValidator.validateQueueHierarchy. Hadoop lets a queue be removed while it has
// applications, and Heddle does not.
func (p *policy) Compatible(config sched.Config, lock sched.ReadLock) error {
	next, ok := config.(*Config)
	if !ok {
		return yarn.ErrRefused.Errorf("a refresh cannot change the scheduler to %s; restart the ResourceManager", config.Rules().Name)
	}
	c := refreshCheck{lock: lock}
	lock.Without(func() { c.next = newTree(next) })
	c.compare(p.root, c.next.root)
	return errors.Join(c.errs...)
}

// A refreshCheck compares the running tree with the one that a refresh would bring, and collects the reasons to refuse
// it.
type refreshCheck struct {
	next *tree
	lock sched.ReadLock
	errs []error
}

func (c *refreshCheck) refuse(key, problem, fix string) {
	at, _ := c.next.config.source.Lookup(key)
	c.errs = append(c.errs, &conf.Error{At: at, Problem: problem, Fix: fix})
}

// compare checks a running queue against the one that is configured at its path.
func (c *refreshCheck) compare(old, next *queue) {
	switch {
	case old.leaf && !next.leaf:
		c.mustBeIdle(old, next.stopped, next.key(childrenKey), "become a parent")
	case !old.leaf && old.managed != next.managed:
		c.refuse(next.key(managedKey), "this cannot be switched for "+old.path+", which is already a parent",
			"stop and remove the queue, then add it again")
	}
	next.stopped = old.stopped
	next.stopped = next.staysStopped(next.spec)
	for _, child := range next.children {
		c.lock.Yield()
		if next.stopped && child.state == yarn.QueueRunning {
			c.refuse(child.key(stateKey), child.path+" cannot be RUNNING, since its parent is still stopped",
				"set "+next.key(stateKey)+" to RUNNING")
		}
	}
	for _, child := range old.children {
		c.lock.Yield()
		switch kept := c.next.byPath[child.path]; {
		case kept != nil:
			c.compare(child, kept)
		case child.origin == fromFile || next.leaf:
			c.mustBeIdle(child, next.stopped || c.next.config.retired[child.path], next.key(childrenKey), "be removed")
		}
	}
}

// mustBeIdle refuses a change to a queue that has applications, or that is configured and not stopped.
func (c *refreshCheck) mustBeIdle(q *queue, stoppedInFile bool, key, what string) {
	switch {
	case q.origin == fromFile && !q.stopped && !stoppedInFile:
		c.refuse(key, fmt.Sprintf("%s cannot %s while it is RUNNING", q.path, what), "first set "+queueKey(q.path, stateKey)+" to STOPPED")
	case q.engine.Apps > 0:
		c.refuse(key, fmt.Sprintf("%s cannot %s while it has applications (%d)", q.path, what, q.engine.Apps),
			"wait for them, or move or kill them")
	}
}

// Reconfigure implements sched.Policy. The calculator and the mode stay as they were at start-up.
func (p *policy) Reconfigure(config sched.Config) {
	p.config = config.(*Config)
	p.update(p.root, p.config.root)
}

// update gives q a new spec, and adds, updates and removes its children to match. An auto-created child stays if it has
// applications, or if q can still auto-create queues.
func (p *policy) update(q *queue, s *spec) {
	q.stopped = q.staysStopped(s)
	q.spec = s
	var children []*queue
	declared := map[*queue]bool{}
	for _, next := range s.declared {
		child := p.byPath[next.path]
		if child == nil {
			child = p.addQueue(q, next)
			p.bind(child)
		} else {
			p.update(child, next)
		}
		children = append(children, child)
		declared[child] = true
	}
	for _, child := range slices.Clone(q.children) {
		switch {
		case declared[child]:
		case child.origin == fromFile, child.engine.Apps == 0 && !s.managed && !s.flexible:
			p.remove(child)
		default:
			p.update(child, p.config.autoCreatedSpec(s, child.name, child.leaf))
			children = append(children, child)
		}
	}
	q.children = children
}
