package sched

import (
	"cmp"
	"strings"

	"heddle/internal/yarn"
)

// partitionFor returns the partition that a node label expression names, or the reason why a leaf's applications may
// not ask for it. Hadoop: SchedulerUtils.validateResourceRequest.
func (s *Scheduler) partitionFor(q *Queue, label string) (*Partition, error) {
	if label == "" {
		return s.partitions[0], nil
	}
	refuse := func(why string, args ...any) (*Partition, error) {
		return nil, yarn.ErrInvalidLabel.Errorf("Invalid resource request: it names the label %q, "+why, append([]any{label}, args...)...)
	}
	policy, partitioned := s.policy.(Partitioner)
	p := s.Partition(label)
	switch {
	case !s.settings.Labels:
		return refuse("but node labels are off; set %s to true", LabelsKey)
	case !partitioned:
		return refuse("but %s has no partitions; use CapacityScheduler", s.rules.Name)
	case p == nil:
		return refuse("which the cluster does not have; add it with `yarn rmadmin -addToClusterNodeLabels`%s", suggestLabels(s.partitions))
	case !policy.MayUse(q, label):
		return refuse("which queue %s may not use; add it to that queue's accessible-node-labels, or use another queue", q.Path)
	}
	return p, nil
}

// suggestLabels ends the refusal of an unknown label with some that exist.
func suggestLabels(partitions []*Partition) string {
	var labels []string
	for _, p := range partitions[1:] {
		if !p.removed && len(labels) < 20 {
			labels = append(labels, p.Label)
		}
	}
	if labels == nil {
		return ""
	}
	return ", or name one of " + strings.Join(labels, ", ")
}

func (s *Scheduler) defaultLabel(q *Queue) string {
	if policy, ok := s.policy.(Partitioner); ok && s.settings.Labels {
		return policy.DefaultLabel(q)
	}
	return ""
}

// effectiveLabel is the label that counts for an ask: its own, else the application's, else the queue's.
func (s *Scheduler) effectiveLabel(app *App, own string) string {
	if !s.settings.Labels {
		return own
	}
	return cmp.Or(own, app.Label, s.defaultLabel(app.Queue))
}
