package yarn

import "strings"

// SplitQueuePath gives the path of a queue's parent, which is empty for root, and the queue's own name.
func SplitQueuePath(path string) (parent, name string) {
	dot := strings.LastIndexByte(path, '.')
	return path[:max(dot, 0)], path[dot+1:]
}

// QueueQuery is a getQueueInfo call. Hadoop: GetQueueInfoRequest.
type QueueQuery struct {
	Name      string
	Apps      bool // list its live applications
	Children  bool
	Recursive bool // and their children in turn
}

// QueueReport describes a queue to a client. Capacities are fractions of the parent's, and 1 is all of it. Hadoop:
// QueueInfo.
type QueueReport struct {
	Name            string // as this policy's Hadoop counterpart gives it
	Path            string
	Policy          string // CapacityScheduler, FairScheduler or FifoScheduler
	State           QueueState
	Capacity        float32
	MaxCapacity     float32
	CurrentCapacity float32 // resource usage, as a fraction of the guaranteed capacity
	Weight          float32 // -1 where capacity is not given by weight
	MaxParallelApps int32
	Stats           QueueStats
	Children        []QueueReport
	Apps            []AppReport

	Labels       []string // those that it may use; AnyLabel is all of them
	DefaultLabel string
	Partitions   []QueuePartition // only under the Capacity scheduler
	// These are nil under a policy that does not report them.
	PreemptionDisabled, IntraQueuePreemptionDisabled *bool
	Shares                                           *QueueShares // only under the Fair scheduler
}

// AnyLabel, among a queue's labels, lets it use every partition.
const AnyLabel = "*"

// QueuePartition is a queue's capacities in one partition. The absolute ones are fractions of the partition, and the
// others of the parent's. Hadoop: QueueConfigurations.
type QueuePartition struct {
	Label                            string
	Capacity, AbsoluteCapacity       float32
	MaxCapacity, AbsoluteMaxCapacity float32
	AMShare                          float32 // the AM limit, as a fraction: maximum-am-resource-percent
	EffectiveMin, EffectiveMax       Resource
	ConfiguredMin, ConfiguredMax     Resource // zero unless capacity is given as amounts
}

// QueueShares is what Fair gives a queue, in memory and vcores. Hadoop: the Fair scheduler's fields of QueueInfo.
type QueueShares struct {
	Min, Max, Steady Resource
	MaxRunningApps   int32
}

// QueueStats counts what is in a queue and below it. Hadoop: QueueStatistics.
type QueueStats struct {
	AppsSubmitted, AppsRunning, AppsPending, AppsCompleted, AppsKilled, AppsFailed int64
	ActiveUsers                                                                    int64
	AllocatedContainers, PendingContainers, ReservedContainers                     int64
	Available, Allocated, Pending, Reserved                                        Resource
}

// QueueUserACLInfo is what one user may do in one queue. Hadoop: QueueUserACLInfo.
type QueueUserACLInfo struct {
	Queue      string
	Submit     bool
	Administer bool
}
