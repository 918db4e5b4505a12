package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// buildLabelTrees gives each label a tree of the main one's shape. Twins that exist already keep their users and AMs.
func (t *tree) buildLabelTrees(labels []string) {
	for i, label := range labels {
		if i == len(t.labelTrees) {
			t.labelTrees = append(t.labelTrees, &tree{config: t.config, calc: t.calc})
		}
		in := t.labelTrees[i]
		for q := range t.root.all() {
			if i == len(q.labelQueues) {
				q.labelQueues = append(q.labelQueues, &queue{calc: &in.calc, engine: q.engine})
			}
			labelQueue := q.labelQueues[i]
			if labelQueue.source != q.spec || labelQueue.label != label {
				labelQueue.source = q.spec
				labelQueue.spec = q.forLabel(label)
			}
			labelQueue.children = nil
			labelQueue.stopped = q.stopped
			if q.parent != nil {
				labelQueue.parent = q.parent.labelQueues[i]
				labelQueue.parent.children = append(labelQueue.parent.children, labelQueue)
			}
		}
		in.config = t.config
		in.root = t.root.labelQueues[i]
	}
}

// resolveNominal is for a tree without an engine, where only the default partition's size may be known.
func (t *tree) resolveNominal(cluster yarn.Resource) {
	for _, labelTree := range t.labelTrees {
		labelTree.resolve(nominal)
	}
	t.resolve(cluster)
}

// syncPartitions gives every queue a twin for each of its accounts in the engine.
func (p *policy) syncPartitions() {
	labelled := p.s.Partitions()[1:]
	var labels []string
	for _, partition := range labelled {
		labels = append(labels, partition.Label)
	}
	p.buildLabelTrees(labels)
	for i, partition := range labelled {
		for labelQueue := range p.labelTrees[i].root.all() {
			labelQueue.attach(labelQueue.engine.In(partition))
		}
	}
}

// queueIn finds the queue, or the twin, that has an account. A node may bring containers into a new partition before
// the next Resized.
func (p *policy) queueIn(a *sched.Account) *queue {
	if a.Policy == nil {
		p.syncPartitions()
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
