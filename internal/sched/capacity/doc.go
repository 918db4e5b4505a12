// Package capacity is Hadoop's CapacityScheduler, written as a [sched.Policy].
//
// The cluster is divided among a tree of queues. Each queue has a guaranteed capacity and a maximum capacity, and the
// queue that uses the smallest part of its guaranteed capacity is served first. The engine, package sched, keeps the
// resource usage, walks the tree and chooses nodes. This package answers the engine's questions: who is next, who is at
// a limit, how long an ask waits for locality, and whose containers may be preempted.
//
// # One grant
//
// Four nodes have 40,960 MB in all, and the minimum allocation is 1,024 MB. The story testdata/worked-example plays
// this section.
//
//	queue  capacity  maximum-capacity  user-limit-factor  guaranteed  maximum
//	etl    75        100               1                  30,720 MB   40,960 MB
//	adhoc  25        50                2                  10,240 MB   20,480 MB
//
// An application in etl holds 20,480 MB when bob submits A to adhoc, with an ApplicationMaster (AM) of 1,024 MB.
//
//  1. Place chooses the leaf, and checks its ACLs, its state and maximum-applications (admission.go).
//  2. AppAdded finds that no max-parallel-apps is reached, so A is runnable (max_parallel_apps.go).
//  3. activateApplications applies the AM limit (am_limit.go). The leaf could hold 20,480 MB now, and
//     maximum-am-resource-percent is 0.1, so its AMs may hold 2,048 MB. A is activated. A second application with an AM
//     of 2,048 MB stays pending.
//  4. Some time later A holds 4,096 MB, and both applications ask for more containers of 1,024 MB.
//  5. Rank orders the queues (ordering.go). adhoc uses 4,096/10,240 = 0.4 of its guaranteed capacity and etl
//     20,480/30,720 = 0.67, so the engine descends into adhoc, after checking that one more container fits under its
//     maximum capacity.
//  6. OverUserLimit applies the user limit (user_limit.go). bob is the only active user. An even split gives (4,096 +
//     1,024)/1 = 5,120 MB, minimum-user-limit-percent raises that to 100% of 10,240 MB, and user-limit-factor would cap
//     it at 20,480 MB. His limit is 10,240 MB, and he is below it.
//  7. The ask names no host or rack, so no locality delay applies (delay_scheduling.go). The engine grants a container
//     on a node that has 1,024 MB free. If none had, the ask would reserve a node (reservation.go).
//  8. The engine adds the container to the resource usage, and calls UserChanged and Rank again. adhoc is at 0.5, so it
//     gets two more containers; at 0.7 it is behind etl.
//
// If etl had filled the cluster, adhoc would wait for containers to end. With preemption on, it would take them back,
// up to its guaranteed capacity (preemption.go).
//
// # From settings to limits
//
// Load visits every key under yarn.scheduler.capacity once, and turns a queue's key into an edit. A queue's spec is
// what it inherits plus its edits. An auto-created queue takes its template's edits too, so nothing is parsed later.
// Whenever the cluster's size or the tree changes, the engine calls UpdateLimits, which resolves each spec into an
// effectiveCapacity. Each node label has a tree of its own, of the same shape, whose specs hold that label's
// capacities, so one body of code serves every partition.
//
// # Invariants
//
//   - A Config and its specs never change after Load. A refresh gives each queue a new spec.
//   - Effective capacities change only in UpdateLimits. They use Hadoop's float32 arithmetic, so that they agree with
//     Hadoop's to the megabyte.
//   - Rank, UserChanged and OverUserLimit take constant time, because a leaf keeps running totals over its users.
//   - No grant takes a queue above its maximum capacity. A user may end one container above the user limit.
//   - A leaf's AM usage is the sum of its active applications' AM sizes, whether or not those AMs have containers.
//   - The loser of a preempted container never becomes entitled to preempt it back, so preemption comes to an end.
//   - The package reads no clock and starts no goroutine. Its only I/O is the file of mapping rules that Load may read.
//
// # Files, and their counterparts in Hadoop
//
//	admission.go               CapacityScheduler.addApplication, AbstractLeafQueue.validateSubmitApplication
//	mapping/                   CSMappingPlacementRule
//	auto_creation.go           CapacitySchedulerQueueManager.createQueue, GuaranteedOrZeroCapacityOverTimePolicy
//	priority.go                AppPriorityACLsManager
//	activation.go, app_list.go AbstractLeafQueue's non-runnable, pending and active applications
//	max_parallel_apps.go       CSMaxRunningAppsEnforcer
//	am_limit.go                AbstractLeafQueue.activateApplications
//	ordering.go                PriorityUtilizationQueueOrderingPolicy, FifoOrderingPolicy, FairOrderingPolicy
//	user_limit.go              UsersManager
//	headroom.go                AbstractLeafQueue.getHeadroom
//	delay_scheduling.go        RegularContainerAllocator.canAssign
//	reservation.go             RegularContainerAllocator.shouldAllocOrReserveNewContainer
//	heartbeat.go               CapacityScheduler.canAllocateMore
//	preemption.go              ProportionalCapacityPreemptionPolicy, with its settings in preemption_config.go
//	preemption_ideal.go        PreemptableResourceCalculator
//	preemption_inter_queue.go  FifoCandidatesSelector, QueuePriorityContainerCandidateSelector
//	preemption_intra_queue.go  IntraQueueCandidatesSelector, FifoIntraQueuePreemptionPlugin
//	policy.go, tree.go         CapacityScheduler, CSQueueStore
//	effective_capacity.go      QueueCapacities, ResourceCalculationDriver
//	calculator.go              DefaultResourceCalculator, DominantResourceCalculator
//	labels.go, partition.go    QueueNodeLabelsSettings
//	config.go, keys.go         CapacitySchedulerConfiguration
//	settings.go, spec.go       AbstractCSQueue.setupQueueConfigs, AutoCreatedQueueTemplate
//	capacity_vector.go         QueueCapacityVector
//	validate.go, refresh.go    AbstractParentQueue.setChildQueues, CapacitySchedulerConfigValidator
//	queue_view.go, declared.go CapacitySchedulerInfoHelper
//	recent_usage.go            none: weights and ranks under a usage half-life
//	advice.go                  none: the settings that would end a wait, for `heddle why`
//	lint.go, describe.go       none: the warnings and the limits that `heddle check` prints
package capacity
