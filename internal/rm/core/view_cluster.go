package core

import (
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// MaxSize is the largest container that any queue may be asked for.
func (c *Core) MaxSize() yarn.Resource { return c.sched.MaxSize(nil) }

// DefaultPartitionSize is the sum of the usable nodes that are in no label's partition.
func (c *Core) DefaultPartitionSize() yarn.Resource { return c.sched.Partition("").Size() }

// Size is the sum of the usable nodes.
func (c *Core) Size() yarn.Resource { return c.sched.Cluster() }

// HeartbeatMode reports whether grants wait for heartbeats, so that every heartbeat must be passed on.
func (c *Core) HeartbeatMode() bool { return c.sched.Rules().HeartbeatMode }

// Compatible reports why Reconfigure would refuse the queues, if it would.
func (c *Core) Compatible(queues sched.Config, lock sched.ReadLock) error {
	return c.sched.Compatible(queues, lock)
}

// Metrics counts the nodes in each state. Hadoop: YarnClusterMetrics.
func (c *Core) Metrics() yarn.ClusterMetrics {
	counts := c.nodes.counts
	return yarn.ClusterMetrics{
		Nodes:           counts[yarn.NodeRunning] + counts[yarn.NodeUnhealthy] + counts[yarn.NodeDecommissioning],
		Active:          counts[yarn.NodeRunning],
		Unhealthy:       counts[yarn.NodeUnhealthy],
		Lost:            counts[yarn.NodeLost],
		Shutdown:        counts[yarn.NodeShutdown],
		Decommissioning: counts[yarn.NodeDecommissioning],
		Decommissioned:  counts[yarn.NodeDecommissioned],
	}
}

// ObjectCounts counts the things that a read may have to list, so that its memory can be estimated first.
type ObjectCounts struct{ Apps, Nodes, Queues, Partitions, Containers int }

// CountObjects returns the counts. The containers are those of the application id.
func (c *Core) CountObjects(id yarn.AppID) ObjectCounts {
	counts := ObjectCounts{Apps: len(c.apps), Nodes: len(c.nodes.byID), Queues: c.sched.Queues(), Partitions: len(c.sched.Partitions())}
	if a := c.apps[id]; a != nil {
		counts.Containers = a.containers.count
	}
	return counts
}

// A ClusterSummary is the whole cluster in a few figures.
type ClusterSummary struct {
	Scheduler           string
	Size, Used, Pending yarn.Resource
	Reserved            yarn.Resource // the part of Pending for which nodes are reserved
	Containers          int64
	PendingContainers   int64
	Running, Accepted   int // applications
	Nodes               yarn.ClusterMetrics
}

// Summary sums up the cluster.
func (c *Core) Summary(lock sched.ReadLock) ClusterSummary {
	root := c.RootStats()
	s := ClusterSummary{
		Scheduler:         c.sched.Rules().Name,
		Size:              c.Size(),
		Used:              root.Allocated,
		Pending:           root.Pending,
		Reserved:          root.Reserved,
		Containers:        root.AllocatedContainers,
		PendingContainers: root.PendingContainers,
		Nodes:             c.Metrics(),
	}
	for _, a := range c.apps {
		switch a.reportedState {
		case yarn.AppRunning:
			s.Running++
		case yarn.AppAccepted:
			s.Accepted++
		default:
		}
		lock.Yield()
	}
	return s
}

// A PartitionReport sums up the nodes that have one label, and what is allocated and pending there.
type PartitionReport struct {
	yarn.Label
	Size, Used, Pending yarn.Resource
	Reserved            yarn.Resource
	Nodes               int
}

// Partitions lists the default partition, and then those of the labels, which only the Capacity Scheduler has.
func (c *Core) Partitions(lock sched.ReadLock) (reports []PartitionReport) {
	for _, label := range slices.Concat([]yarn.Label{{Exclusive: true}}, c.labels.labels) {
		if p := c.sched.Partition(label.Name); p != nil {
			root := c.sched.Root().In(p)
			reports = append(reports, PartitionReport{label, p.Size(), c.sched.Allocated(root), root.Pending, root.Reserved, p.Nodes()})
		}
		lock.Yield()
	}
	return reports
}

// LabelsOf lists the partitions' labels, for a sched.ViewScope.
func LabelsOf(partitions []PartitionReport) (labels []string) {
	for _, p := range partitions {
		labels = append(labels, p.Name)
	}
	return labels
}
