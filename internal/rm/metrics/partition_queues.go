package metrics

import (
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// partitionStates name the amounts of a queueInPartition.
var partitionStates = [...]string{"allocated", "reserved", "pending", "guaranteed", "ceiling"}

// A queueInPartition is what the metrics say of a queue in one partition.
type queueInPartition struct {
	path, label string
	amounts     [len(partitionStates)]yarn.Resource
}

// appendPartitions leaves out the partitions in which a queue is guaranteed nothing, and neither has nor asks for anything.
func appendPartitions(list []queueInPartition, q *sched.QueueView) []queueInPartition {
	for i := range q.Partitions {
		p := &q.Partitions[i]
		if !p.Guaranteed.IsZero() || !p.Used.IsZero() || !p.Pending.IsZero() {
			amounts := [...]yarn.Resource{p.Allocated, p.Reserved, p.Pending, p.Guaranteed, p.MaxCapacity}
			list = append(list, queueInPartition{q.Path, p.Label, amounts})
		}
	}
	return list
}

func collectQueuesByPartition(m *webapp.Metrics, list []queueInPartition, types yarn.ResourceTypes) {
	if len(list) == 0 {
		return
	}
	m.Family("heddle_queue_partition_resource", "Each resource type of a queue, by label, if there are labels. Memory is in MiB.")
	for _, q := range list {
		for i := range types.Len() {
			for j, state := range partitionStates {
				m.Add(float64(q.amounts[j][i]), "queue", q.path, "label", q.label, "resource", types.Name(i), "state", state)
			}
		}
	}
}

// partitionBytesPerQueue is what these metrics may add to scrapeBytesPerQueue.
func (s Source) partitionBytesPerQueue(partitions int) int {
	if partitions == 1 {
		return 0
	}
	return partitions * len(partitionStates) * s.Types.Len() * bytesPerSample
}
