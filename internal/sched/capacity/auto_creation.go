package capacity

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Queues are auto-created in two ways. A managed parent (auto-create-child-queue, Hadoop's ManagedParentQueue) creates
// leaves for mapping rules, from one template. A flexible parent (auto-queue-creation-v2) creates parents and leaves
// for any submission. Both kinds are removed once they have been empty for queue-expiration-time.

// draftQueues builds a chain of queues under parent, and returns its leaf. They are drafts: not yet in the tree, so
// that a refused submission leaves none behind.
func (p *policy) draftQueues(parent *queue, names []string) *queue {
	for i, name := range names {
		q := &queue{spec: p.config.autoCreatedSpec(parent.spec, name, i == len(names)-1), parent: parent}
		q.stopped = q.staysStopped(q.spec)
		parent = q
	}
	return parent
}

// whyCannotCreate says why a draft cannot join the tree, if it cannot.
func (p *policy) whyCannotCreate(leaf *queue) string {
	for q := leaf; q.engine == nil; q = q.parent {
		parent := q.parent
		kind := flexiblePrefix
		why := ""
		if parent.managed {
			kind = managedPrefix
		}
		switch {
		case len(parent.children) >= parent.maxChildren:
			why = fmt.Sprintf("%s already has %d children; raise %s", parent.path, len(parent.children), parent.key(kind+"max-queues"))
		case parent.managed && parent.noOverflow && len(parent.children) >= p.maxEntitled(parent, q.spec):
			why = fmt.Sprintf("all the capacity of %s is given out, and %s is true", parent.path, parent.key(overflowKey))
		case parent.flexible:
			why = p.config.whyNotAllWeights(parent, q.spec)
		}
		if why != "" {
			return fmt.Sprintf("queue %s cannot be made: %s", q.path, why)
		}
	}
	return ""
}

// createDraft puts a draft and its drafted ancestors into the tree. A queue that is there already is returned as it is.
// Hadoop: CapacitySchedulerQueueManager.createQueue.
func (p *policy) createDraft(q *queue) *queue {
	if q.engine == nil {
		q = p.addQueue(p.createDraft(q.parent), q.spec)
		p.bind(q)
		p.s.Policy() // has the engine call UpdateLimits now, so that the new queue has its limits
	}
	return q
}

// maxEntitled is how many leaves of a managed parent can have the template's capacity at once.
func (p *policy) maxEntitled(parent *queue, leaf *spec) int {
	each := leaf.configured.values[yarn.Memory]
	all := 100.0
	if leaf.configured.unit() == absolute {
		all = float64(parent.configured.resource()[yarn.Memory])
		if all == 0 {
			return unlimited
		}
	}
	if each == 0 || leaf.configured.unit() == weight {
		return unlimited
	}
	return int(min(all/each+tolerance, unlimited))
}

// assignEntitlements chooses the leaves of a managed parent that have the template's capacity; the others have none. An
// entitled leaf stays so while it has applications. Next come the other leaves that have applications, oldest first.
// Hadoop: GuaranteedOrZeroCapacityOverTimePolicy.
func (p *policy) assignEntitlements(parent *queue) {
	if len(parent.children) == 0 {
		return
	}
	var keeping, wanting, idle []*queue
	for _, q := range parent.children {
		switch {
		case q.engine.Apps == 0:
			idle = append(idle, q)
		case q.entitled:
			keeping = append(keeping, q)
		default:
			wanting = append(wanting, q)
		}
	}
	entitled := p.maxEntitled(parent, parent.children[0].spec)
	for i, q := range slices.Concat(keeping, wanting, idle) {
		q.entitled = i < entitled
	}
}

// noteArrival follows an application's arrival in a leaf. It stops the expiry of auto-created queues, and has
// entitlements assigned again if a managed leaf without capacity has got its first application.
func (p *policy) noteArrival(leaf *queue) {
	for q := leaf; q.origin != fromFile; q = q.parent {
		q.idleSince = time.Time{}
	}
	lacks := func(q *queue) bool { return !q.entitled }
	if leaf.origin == fromManaged && leaf.engine.Apps == 1 && (lacks(leaf) || slices.ContainsFunc(leaf.labelQueues, lacks)) {
		p.s.InvalidateLimits()
	}
}

// noteDeparture has entitlements assigned again if an entitled leaf is now empty while a sibling waits for capacity.
func (p *policy) noteDeparture(leaf *queue) {
	wanting := func(q *queue) bool { return !q.entitled && q.engine.Apps > 0 }
	canHandOver := func(q *queue) bool { return q.entitled && slices.ContainsFunc(q.parent.children, wanting) }
	if leaf.engine.Apps == 0 && (canHandOver(leaf) || slices.ContainsFunc(leaf.labelQueues, canHandOver)) {
		p.s.InvalidateLimits()
	}
}

// removeExpired removes the auto-created queues under parent that have been empty for queue-expiration-time.
// Hadoop: AutoCreatedQueueDeletionPolicy.
func (p *policy) removeExpired(parent *queue, now time.Time) {
	for i := len(parent.children) - 1; i >= 0; i-- {
		q := parent.children[i]
		p.removeExpired(q, now)
		switch {
		case q.origin == fromFile || q.engine.Apps > 0:
		case q.idleSince.IsZero():
			q.idleSince = now
		case q.expires && len(q.children) == 0 && now.Sub(q.idleSince) >= p.config.expiry:
			p.remove(q)
		}
	}
}

// NextTickTimeout implements sched.TickTimer. It is when removeExpired will next remove a queue.
func (p *policy) NextTickTimeout() (next time.Time) {
	for q := range p.root.all() {
		if q.expires && len(q.children) == 0 && !q.idleSince.IsZero() {
			next = yarn.Earliest(next, q.idleSince.Add(p.config.expiry))
		}
	}
	return next
}
