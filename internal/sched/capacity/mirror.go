package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// mirror gives each label a tree of the main one's shape. Twins that exist already keep their users and AMs.
func (t *tree) mirror(labels []string) {
	for i, label := range labels {
		if i == len(t.mirrors) {
			t.mirrors = append(t.mirrors, &tree{config: t.config, calc: t.calc})
		}
		in := t.mirrors[i]
		for q := range t.root.all() {
			if i == len(q.twins) {
				q.twins = append(q.twins, &queue{calc: &in.calc, engine: q.engine})
			}
			twin := q.twins[i]
			if twin.source != q.spec || twin.label != label {
				twin.source, twin.spec = q.spec, q.in(label)
			}
			if twin.children, twin.stopped = nil, q.stopped; q.parent != nil {
				twin.parent = q.parent.twins[i]
				twin.parent.children = append(twin.parent.children, twin)
			}
		}
		in.config, in.root = t.config, t.root.twins[i]
	}
}

// resolveNominal is for a tree without an engine, where only the default partition's size may be known.
func (t *tree) resolveNominal(cluster yarn.Resource) {
	for _, mirror := range t.mirrors {
		mirror.resolve(nominal)
	}
	t.resolve(cluster)
}

// mirrorPartitions gives every queue a twin for each of its accounts in the engine.
func (p *policy) mirrorPartitions() {
	labelled := p.s.Partitions()[1:]
	var labels []string
	for _, partition := range labelled {
		labels = append(labels, partition.Label)
	}
	p.mirror(labels)
	for i, partition := range labelled {
		for twin := range p.mirrors[i].root.all() {
			twin.open(twin.engine.In(partition))
		}
	}
}

// queueIn finds the queue, or the twin, that has an account. A node may bring containers into a new partition before
// the next Resized.
func (p *policy) queueIn(a *sched.Account) *queue {
	if a.Policy == nil {
		p.mirrorPartitions()
	}
	return a.Policy.(*queue)
}

// MayUse implements sched.Partitioner.
func (*policy) MayUse(q *sched.Queue, label string) bool { return queueOf(q).access.has(label) }

// DefaultLabel implements sched.Partitioner.
func (*policy) DefaultLabel(q *sched.Queue) string { return queueOf(q).defaultLabel }

// QueueUsingLabel implements sched.Partitioner.
func (p *policy) QueueUsingLabel(label string) *sched.Queue {
	for q := range p.root.all() {
		if q.access.lists(label) {
			return q.engine
		}
	}
	return nil
}
