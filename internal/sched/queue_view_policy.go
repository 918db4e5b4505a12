package sched

import (
	"time"

	"heddle/internal/yarn"
)

// The values of Rules.Name, which are the names of Hadoop's classes.
const (
	CapacityScheduler = "CapacityScheduler"
	FairScheduler     = "FairScheduler"
	FifoScheduler     = "FifoScheduler"
)

// QueueViewPolicy is the part of a ReportingPolicy that supplies the figures of a QueueView. Readers call it between turns,
// so it must change no decision. A policy leaves zero the fields that mean nothing to it.
type QueueViewPolicy interface {
	QueueSettings(q *Queue) QueueSettings
	// Guaranteed is a queue's guaranteed capacity. It is called for every queue in every partition, so it must be quick.
	Guaranteed(queue *Account) yarn.Resource
	// UsedCapacity is QueueCapacities.UsedCapacity alone. Each application's report needs it, so it must be quick.
	UsedCapacity(queue *Account) float32
	// QueueCapacities may yield the lock.
	QueueCapacities(queue *Account, lock ReadLock) QueueCapacities
	AMLimits(leaf *Account) AMLimits
	UserLimits(user *Account) UserLimits
}

// QueueSettings are those of a queue's effective settings that hold in all partitions.
type QueueSettings struct {
	Leaf            bool
	State           yarn.QueueState
	Ordering        string // the ordering or scheduling policy, as Hadoop's REST API names it
	MaxParallelApps int32  // under Fair, maxRunningApps
	Preemptable     bool   // other queues may preempt its containers

	// Only the Capacity Scheduler has the rest. The strings are those of Hadoop's CapacitySchedulerInfoHelper.
	AccessibleLabels []string // yarn.AnyLabel stands for all
	DefaultLabel     string
	Mode             string // percentage, weight or absolute
	CreationMethod   string // static, dynamicLegacy or dynamicFlexible
	AutoCreation     string // of children: off, legacy or flexible
	Priority         int

	IntraQueuePreemptable bool

	// Only its leaves have these.
	DefaultAppPriority      int
	DefaultLifetime         time.Duration
	MaxApps, MaxAppsPerUser int
	MinUserLimitPercent     float32
	UserLimitFactor         float32
}

// QueueCapacities are a queue's capacities in one partition, in the forms that Hadoop reports. In a fraction, 1 is the whole.
// Hadoop: QueueCapacities and QueueResourceQuotas.
type QueueCapacities struct {
	RelativeCapacity, RelativeMax float32 // of the parent's guaranteed and maximum capacity; Fair has none
	AbsoluteCapacity, AbsoluteMax float32 // of the partition; under Fair, the capacity is the instantaneous fair share
	UsedCapacity                  float32 // of the guaranteed capacity, or under Fair of the instantaneous fair share
	Weight                        float32 // -1 if the capacity is not given as a weight
	MaxAMPercent                  float32 // Capacity's maximum-am-resource-percent, which is a fraction despite its name

	// ConfiguredMin and ConfiguredMax are the queue's own settings, whatever its ancestors allow. Capacity has them only
	// where they are written as amounts. Fair has its maxResources, on a cluster of the present size.
	ConfiguredMin, ConfiguredMax yarn.Resource
	Vector                       CapacityVector // only under Capacity

	FairShare, SteadyFairShare yarn.Resource
}

// AMLimits are a leaf's limits on ApplicationMasters, in one partition.
type AMLimits struct {
	AMCharged   yarn.Resource // what counts against the limit; under Capacity, from an application's activation on
	AMLimit     yarn.Resource
	UserAMLimit yarn.Resource // Capacity's, for a user of weight 1
}

// UserLimits are a user's limits in a leaf, in one partition. Only the Capacity Scheduler has any.
type UserLimits struct {
	// Limit is how much of each resource the user may hold and still be granted more. It is 0 for one that is not limited.
	Limit         yarn.Resource
	OverUserLimit bool // the user's next ask would have to wait
	// ReportedLimit is Hadoop's userResourceLimit. It is an even split among the users who are asking now, so for a user
	// who is not asking it may be below Limit.
	ReportedLimit yarn.Resource

	Weight             float32
	ActiveApps         int
	Active             bool // the user has an active application and pending containers, and so shares in the split
	AMCharged, AMLimit yarn.Resource
}
