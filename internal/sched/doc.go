// Package sched is the scheduling engine of the ResourceManager. It knows the queues, the applications with their
// asks, and the nodes, and it decides which ask gets a container on which node.
//
// Hadoop has three schedulers, and each has its own code for all of this. Here there is one engine, and the packages
// capacity, fair and fifo are policies for it. A [Policy] answers questions: who is next, what is a queue's maximum
// capacity, is this user over the user limit, how long does this ask wait for its hosts. The engine keeps the resource
// usage, enforces those answers, and makes every grant.
//
// The package is pure. It has no clock, lock or I/O, and no decision depends on map order, so the same calls give the
// same grants. Its caller is package rm/core, which has the state machines of applications, containers and nodes. That
// calls it from one goroutine, in turns. A turn is one iteration of the ResourceManager's event loop. Between turns,
// readers may call it under a [ReadLock].
//
// # The data
//
// An [Ask] is all of an application's ResourceRequests with one priority and allocation request id. The request for *
// gives its size and its count. The requests for hosts and racks say where it would like those containers.
//
// An [Account] is the scheduler's entry for one queue, user or application in one [Partition]. It holds their
// [ResourceUsage]. The accounts of a partition form a tree:
//
//	root
//	├── root.etl              a leaf queue
//	│   ├── ann               a user in that leaf
//	│   │   ├── application 1
//	│   │   └── application 4
//	│   └── bob
//	│       └── application 2
//	└── root.adhoc
//
// Three structures keep the cost of a grant logarithmic in the size of the cluster:
//
//   - Each account keeps its members in a tournamentTree, by the [Rank] that the policy gives them. Nothing is sorted
//     for a grant. Users are not ranked against each other: a leaf sees each user as that user's best application.
//     The exception is a leaf with a usage half-life; see recent_usage_order.go.
//   - Each distinct container size in demand has one bit of a sizeBitmap. A tournament tree keeps the union of the bits
//     beneath each entry, so a search passes over all who ask only for sizes that fit nowhere.
//   - A nodeIndex keeps the nodes in buckets, by their free resources.
//
// # The two modes
//
// In global mode, the default, [Scheduler.Schedule] runs in every turn in which something has changed. It finds the next
// ask, and that ask picks its node. In heartbeat mode, [Scheduler.Heartbeat] offers the reporting node to each ask in
// order, as Hadoop does without asynchronous scheduling. The order and the limits are the same in both. The types are
// globalMode and heartbeatMode, and what they share is in type pass.
//
// # One grant, from ResourceRequest to container
//
// Application 4 of ann, in root.etl, wants one container of 2,000 MB, if possible on host h1. Its AM sends three
// ResourceRequests in an allocate call, each with a count of 1: for h1, for its rack /r1, and for *. The policy is
// Capacity, in global mode.
//
//  1. [Scheduler.Validate] checks the size and the label. [Scheduler.Apply] then enters the requests, in
//     applyResourceRequests. The one for * makes the Ask, with its size rounded up to 2,048 MB. The other two become
//     its locationRequests.
//  2. demandTracker.setCount puts the ask among the application's open asks, and takes the bit for 2,048 MB.
//     accountTree.addUsage adds 2,048 MB to Pending in the accounts of the application, ann, root.etl and root.
//     accountTree.publish enters each of them, with that bit, in its parent's tournament tree.
//  3. At the end of the same turn, [Scheduler.Schedule] reaches globalMode.schedulePartition, which begins a pass.
//     globalMode.wantedBits asks the node index which of the sizes in demand fit some node. 2,048 MB does.
//  4. globalMode.descend starts at the root, and at each level takes the best child that has a wanted bit. Under
//     Capacity that is the one that uses least of its guaranteed capacity: here root.etl. On the way down it narrows the
//     headroom to what each queue has left under its maximum capacity.
//  5. In the leaf, pass.nextApp takes the best application with a wanted bit, and checks its user against the user limit.
//     Under Fair it would also check an AM's own container against the AM limit; Capacity has done so at activation.
//     globalMode.serveApp takes the application's first open ask, and checks that it fits the headroom.
//  6. globalMode.place calls nodeSearch.nearest, which tries h1, then /r1, then any node. h1 has enough free, so the
//     grant is node-local and delayScheduler.offer accepts it. If only another node had, the ask might decline it for a
//     while. If none had, globalMode.reserveOrWait might reserve one.
//  7. committer.grant makes the [Container], and lowers the counts for h1, /r1 and *. committer.charge adds the size to
//     the node and moves it to another bucket. In one walk up the tree, addUsage moves 2,048 MB from Pending to Used and
//     has each account ranked again. The next descent of the pass starts from the root, in the new order.
//  8. Schedule returns the [Grant]. The caller puts the container in the AM's allocate response and calls
//     [Scheduler.Fetched]. Until then the grant is unfetched: if the AM repeats its request, Apply does not count the
//     container twice, and if the node is lost, it is asked for again.
//
// When the container ends, [Scheduler.Release] takes its size out of the same node and accounts.
//
// # Gangs and backfill
//
// A gang is containers that are granted in one step. Application 7 wants 8 of them, and 5 fit.
//
//  1. [Scheduler.SetGang] takes the bits from its asks, so that no descent serves them. Once they add up to 8,
//     gangScheduler.refresh makes them the parts of a gang.
//  2. gangScheduler.serveNext finds that no ask comes before it. tryStart has the placer put the members on nodes, on
//     paper. Three are left over, so nothing is granted.
//  3. gangScheduler.plan plays the ends of the containers that have time limits, until the gang fits. That is its
//     expected start. holdTable.book pins those nodes, and [Node.Free] then leaves out what the gang will need there.
//  4. gangScheduler.backfill gives that to containers which are due to end by the expected start.
//  5. Whenever something comes free, gangScheduler.serveHolds tries the gang before all else, and otherwise plans again.
//     When all 8 fit, gangScheduler.start passes each to committer.grant.
//  6. If the hold gains nothing for long while others wait, gangScheduler.giveUpHolds ends it.
//
// # Invariants
//
// [Scheduler.Check] verifies most of these, and the tests call it after every step.
//
//   - A parent's ResourceUsage is the sum of its members'. Only accountTree.addUsage changes it.
//   - Only committer.grant makes or increases a container. It never overfills a node, or takes a queue above its maximum
//     capacity in the ask's own partition. Usage can still be above either: after a node has shrunk or a maximum has
//     come down, through containers that were recovered, or in a non-exclusive partition.
//   - The node indexes hold exactly the schedulable nodes: those that are not stale or reserved, and have at least the
//     minimum allocation free.
//   - A node has at most one reservation, and none while it has preemption claims.
//   - A container is marked for preemption exactly while it is a victim on a node that has claims.
//   - A gang is granted whole, and has a preemption claim for every member or for none.
//   - A pinned node is not reserved or stale. Only preemption, or what the hold lets in, takes what is booked there.
//   - Reading changes no later grant.
//
// An account is a candidate for a grant if its entry in its parent's tournament tree has any bit set. Account.published
// is a copy of those bits. An application must be active, and have an open ask, to be one. Three fields take an account
// out of the candidates, so that a pass never visits one that cannot be served again and again. Whoever sets or clears
// one of them must publish the account and its ancestors.
//
//   - skipped: the account can use nothing in this pass. pass.end clears it, so it is never set between passes. The same
//     holds for a queue's heldHeadroom.
//   - blocked: a queue is at its maximum capacity, or an application's AM is at the AM limit. It lasts across passes.
//     Any addUsage at or beneath the account clears it, and so does the republishAll that follows
//     [Scheduler.InvalidateLimits]. Only those can give a queue more headroom of its own. An AM waits for changes
//     elsewhere, so blockedAMs wakes it too.
//   - overLimitSlot >= 0: a user is over the leaf's common user limit, and is in the leaf's usersOverLimit. A change in
//     the user's own usage clears it, as does republishAll, or unblockUsersUnderLimit once the limit has risen.
//
// Three more record work that has been put off:
//
//   - keyDirty: the sort key may be out of date. addUsage sets it, and publish asks the policy for the new Rank. An
//     account that is not a candidate may stay dirty. During a pass, no queue or application that is one does.
//   - rankPending: a queue has changed between passes, and it and its ancestors have not been published since. It is set
//     exactly while the queue is in accountTree.rankPending, which pass.begin empties.
//   - userLimitDirty: usage has changed in a leaf that has users over the limit, so the limit may have moved. It is set
//     exactly while the leaf is in accountTree.userLimitDirty, which is emptied before each descent of the mode's own pass.
//
// # Where to find what
//
// Each line gives the subject, its files, and what Hadoop has for it.
//
//	The entry points              scheduler.go           AbstractYarnScheduler
//	What a policy must answer     policy.go              CapacityScheduler, FairScheduler, FifoScheduler
//	Applications                  app.go                 SchedulerApplicationAttempt
//	ResourceRequests              ask.go, update.go      AppSchedulingInfo, LocalityAppPlacementAllocator
//	Resource usage                usage.go, account*.go  ResourceUsage, QueueMetrics
//	Comparing resources           calculator.go          ResourceCalculator
//	Nodes                         node*.go               SchedulerNode, ClusterNodeTracker
//	Going down the queues         pass.go, mode_*.go     AbstractParentQueue and AbstractLeafQueue.assignContainers
//	Making a container            commit.go              CapacityScheduler.tryCommit
//	The AM limit                  am_limit.go            AbstractLeafQueue.activateApplications, FSLeafQueue.canRunAppAM
//	User limits                   user_limit.go          UsersManager, AbstractLeafQueue.canAssignToUser
//	Delay scheduling              delay_scheduling.go    RegularContainerAllocator.canAssign
//	Reservations                  reservation.go         SchedulerNode.getReservedContainer
//	Inter-queue preemption,       preemption*.go         ProportionalCapacityPreemptionPolicy, FifoCandidatesSelector,
//	  intra-queue preemption                             IntraQueueCandidatesSelector, FSPreemptionThread
//	Gangs                         gang*.go               nothing
//	Backfill, expected starts     hold*.go, backfill.go  nothing
//	Fair share with memory        recent_usage*.go       nothing
//	The heddle.queue.* settings   queue_settings.go      nothing
//	Time limits                   time_limit.go          nothing
//	Node labels                   partition.go           RMNodeLabelsManager
//	Non-exclusive partitions      non_exclusive.go       SchedulingMode.IGNORE_PARTITION_EXCLUSIVITY
//	Placement constraints         constraint.go          PlacementConstraintsUtil
//	Allocation tags               allocation_tags.go     AllocationTagsManager
//	Why an application waits      explain*.go, wait.go   ActivitiesManager
//	The wait in words, remedies   advice*.go             nothing
//	What readers see of a queue   queue_view*.go         CSQueueInfoProvider, FSQueue.getQueueInfo
//
// The files for the two limits, delay scheduling, reservations and preemption hold the mechanism. The formulas are in
// the files of the same names in packages capacity and fair. Inter-queue preemption chooses its queues in
// capacity/preemption_inter_queue.go.
package sched
