package capacity

import (
	"heddle/internal/sched"
)

// Each node label is a partition, with its own capacities, user limits and AM limits. The policy keeps one tree for the
// default partition, and for each label a tree of the same shape. A queue's counterpart in a label's tree is a label
// queue.

// buildLabelTrees gives each label a tree in the shape of t. Label queues that exist already keep their users and AM
// usage.
func (t *tree) buildLabelTrees(labels []string) {
	for i, label := range labels {
		if i == len(t.labelTrees) {
			t.labelTrees = append(t.labelTrees, &tree{config: t.config, calc: t.calc})
		}
		labelTree := t.labelTrees[i]
		for q := range t.root.all() {
			if i == len(q.labelQueues) {
				q.labelQueues = append(q.labelQueues, &queue{calc: &labelTree.calc, engine: q.engine})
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
		labelTree.config = t.config
		labelTree.root = t.root.labelQueues[i]
	}
}

// resolveNominal resolves a tree that has no engine. The sizes of the partitions are unknown, so they are nominal.
func (t *tree) resolveNominal() {
	for _, labelTree := range t.labelTrees {
		labelTree.resolve(nominal)
	}
	t.resolve(nominal)
}

// syncPartitions makes sure that every queue has a label queue for each of its accounts in the engine.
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

// queueIn returns the queue or label queue that an account belongs to. It may have to create it, since a node may bring
// containers into a new partition before the next UpdateLimits.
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
