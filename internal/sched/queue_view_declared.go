package sched

import "heddle/internal/yarn"

// A Declarer is a policy whose settings Hadoop's REST API repeats as they are written. Only the Capacity Scheduler is one.
type Declarer interface {
	Declared(q *Queue) Declared
}

// Declared is the settings of one queue, as they are written and without those of its ancestors.
type Declared struct {
	SubmitACL, AdministerACL, PriorityACL string

	ManagedTemplate                              []TemplateSetting // leaf-queue-template
	CommonTemplate, LeafTemplate, ParentTemplate []TemplateSetting // auto-queue-creation-v2

	Labels []DeclaredLabel
}

// A TemplateSetting is one that auto-created queues get.
type TemplateSetting struct{ Name, Value string }

// A DeclaredLabel is a queue's capacities in a partition that its settings name, while that has no nodes.
type DeclaredLabel struct {
	Label string
	QueueCapacities
	ChildWeights float32
}

// A CapacityVector is a capacity as it is configured, for each resource. Hadoop: QueueCapacityVector.
type CapacityVector struct {
	Values   [yarn.Dimensions]float64
	Suffixes [yarn.Dimensions]byte // % or w, or 0 for an amount
}

// viewDeclared also adds the partitions that the queue's settings name and the cluster lacks, as Hadoop shows them.
func (s *Scheduler) viewDeclared(q *Queue, view *QueueView) {
	policy, declares := s.Policy().(Declarer)
	if !declares {
		return
	}
	view.Declared = policy.Declared(q)
	for _, named := range view.Declared.Labels {
		if s.Partition(named.Label) == nil {
			absent := PartitionView{Label: named.Label, QueueCapacities: named.QueueCapacities, ChildWeights: named.ChildWeights}
			view.Partitions = append(view.Partitions, absent)
		}
	}
}
