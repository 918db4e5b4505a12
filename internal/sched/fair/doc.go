// Package fair is Hadoop's FairScheduler, written as a [sched.Policy].
//
// An allocation file declares a tree of queues with weights, minimums and maximums, and placement rules may add dynamic
// queues as applications arrive. A queue below its minimum share is served first, and otherwise the one that holds
// least for its weight. The engine, package sched, keeps the resource usage, walks the tree and chooses nodes. This
// package answers the engine's questions: who is next, who is at a limit, how long an ask waits for locality, and whose
// containers may be preempted.
//
// Fair shares do not decide who is next. They feed only the AM limit, reservations, headroom and preemption, so they
// are computed when one of those needs them. There is no counterpart of Hadoop's update thread.
//
// # One grant
//
// Four nodes have 40,960 MB in all. The queue prod has weight 3, and adhoc has weight 1 and a maxRunningApps of 1. An
// application in prod holds 18,432 MB when bob submits A to adhoc, with an ApplicationMaster (AM) of 1,024 MB. The
// story testdata/worked-example plays this section.
//
//  1. Place tries the placement rules. The first, specified, chooses root.adhoc, whose ACLs admit bob (admission.go).
//  2. AppAdded finds that no maxRunningApps is reached, of bob, adhoc or root, and activates A. A second application in
//     adhoc waits until A ends (max_running_apps.go).
//  3. adhoc is now active, so the instantaneous fair share of prod falls from 40,960 MB to 30,720 MB, and that of adhoc
//     is 10,240 MB (fair_share.go).
//  4. Before the engine places the AM, MayStartAM applies the AM limit. maxAMShare is 0.5, so the AMs of adhoc may hold
//     5,120 MB (am_limit.go).
//  5. Some time later A holds 4,096 MB, and both applications ask for more containers of 1,024 MB.
//  6. Rank orders the queues (ordering.go). Neither is below a minimum share. For each unit of weight adhoc holds 4,096
//     MB and prod 18,432/3 = 6,144 MB, so the engine descends into adhoc, after checking its maxResources.
//  7. Delay scheduling is off by default (delay_scheduling.go). The engine grants a container on a node that has 1,024
//     MB free. If none had, a large enough ask could reserve a node (reservation.go).
//  8. adhoc gets a second container, which brings it level with prod, and a third, because ties go by name. Then prod
//     is next.
//
// If prod had filled the cluster, adhoc would wait for containers to end. With preemption on and a timeout set, A would
// be starved, and would take containers from prod (preemption.go).
//
// # Invariants
//
//   - A Config and its specs never change after Load. A spec has the file's defaults and all inheritance applied.
//   - An application is active only if it has passed the maxRunningApps of its user, its leaf and every ancestor. It is
//     never deactivated, so a lowered limit may be exceeded until applications end.
//   - A queue's cached fair share is valid while its parent's division is. That ends when a sibling becomes active or
//     idle, when the parent's share changes, and in UpdateLimits.
//   - Rank takes constant time, and depends on no other queue.
//   - Preemption leaves an application at least its fair share, and another leaf at least its minimum share, so it
//     never makes a victim starved.
//   - The package reads no clock and starts no goroutine. Only Load touches a file.
//
// # Files, and their counterparts in Hadoop
//
//	admission.go                    FairScheduler.addApplication
//	placement_rules.go, path.go     QueuePlacementPolicy, FSPlacementRule
//	max_running_apps.go             MaxRunningAppsEnforcer
//	am_limit.go                     FSLeafQueue.canRunAppAM
//	ordering.go                     FairSharePolicy, DominantResourceFairnessPolicy, FifoPolicy
//	fair_share.go                   ComputeFairShares
//	headroom.go                     FSAppAttempt.getHeadroom
//	delay_scheduling.go             FSAppAttempt.getAllowedLocalityLevel
//	reservation.go                  FSAppAttempt.isReservable
//	heartbeat.go                    FairScheduler.shouldContinueAssigning
//	preemption.go                   FSLeafQueue.updateStarvedApps, FSPreemptionThread; its settings are in preemption_config.go
//	policy.go, tree.go              FairScheduler, QueueManager
//	config.go, spec.go              AllocationFileLoaderService, AllocationConfiguration
//	allocation_file.go, element.go  AllocationFileParser, AllocationFileQueueParser
//	resource_bound.go               ConfigurableResource
//	site_settings.go                FairSchedulerConfiguration
//	queue_view.go                   FairSchedulerQueueInfo
//	recent_usage.go                 none: weights and ranks under a usage half-life
//	advice.go                       none: the settings that would end a wait, for `heddle why`
//	lint.go, describe.go            none: the warnings and the limits that `heddle check` prints
package fair
