// Package core holds the ResourceManager's state, and makes its decisions. It has the state machines of applications,
// attempts, containers and nodes, and it drives the scheduler (package sched).
//
// It has no clock, lock, goroutine or I/O. [Core.Turn] takes the time and a list of inputs, and returns [Effects]: what
// to store, launch and answer. The caller, which is package rm in the daemon, carries those out, and reports what came of
// them as further inputs. The daemon, the simulator and the tests drive this same code, so a list of inputs reproduces
// any bug. Where Hadoop's state machines send each other events through a dispatcher, these call each other directly.
//
// # A turn
//
// A turn is one iteration of the event loop. It takes these steps:
//
//  1. Act on the deadlines that have passed.
//  2. Apply each [Input], in order.
//  3. Let the scheduler grant containers, and run a round of preemption if one is due.
//  4. Answer the turn's allocate calls, and hand over what the turn has for each node.
//
// An input whose sender waits for an answer is a [Call]. Its type says what the [Reply] holds.
//
// Storing is an effect too. The core asks for a [Write], and goes on. Whatever must not happen before that write is
// durable waits in Core.afterWrites until the input [Written] arrives.
//
// # One application
//
// The package's example runs this with real values. A NodeManager (NM) has registered, and the scheduler is in its
// default, global mode. In heartbeat mode each grant would wait for a heartbeat of its node. Each step is one input.
//
//  1. [Submit] puts the application in a queue, as NEW_SAVING. Effect: a Write of the submission.
//  2. [Written] makes it ACCEPTED. Its first attempt asks for a container for the ApplicationMaster (AM), and the
//     scheduler grants one, so the attempt is ALLOCATED_SAVING. Effects: a Write of the attempt, and the Reply to the
//     client.
//  3. [Written] makes the attempt ALLOCATED. Effects: an [AMChange], which lets the AM call, and a [Launch].
//  4. [Launched] says that the NM has accepted the AM's container. The attempt is LAUNCHED.
//  5. [Register] makes the attempt and the application RUNNING. Effects: a Write, and the Reply to the AM.
//  6. [Allocate] asks for a container for a task. The scheduler grants it (ALLOCATED), and the response hands it over
//     (ACQUIRED). Effect: a Reply with the container, and an NM token for its node. The AM starts the task on the NM.
//  7. [NodeHeartbeat], a heartbeat, lists the container, which is then RUNNING.
//  8. [NodeHeartbeat] lists its exit. It is COMPLETED, and its resources can be granted again in this same turn.
//  9. [Allocate] collects that. Effect: a Reply with the exit status.
//  10. [Allocate] shows that the AM has had that response. Effect, a moment later: a [HeartbeatResponsePart] with the
//     container in ContainersToBeRemovedFromNM.
//  11. [Unregister] decides the outcome, and the application is FINAL_SAVING. Effect: a Write of its end.
//  12. [Written] makes it FINISHING, which clients see as FINISHED. Effect: the Reply to the AM.
//  13. [NodeHeartbeat] lists the exit of the AM's container. The application is FINISHED, and leaves its queue. Effects:
//     a Write with its final usage, and an AMChange, after which the AM may not call.
//  14. [Written] drops it from the core, so that only the store has it. Effect: a HeartbeatResponsePart with the
//     application in ApplicationsToCleanup.
//
// # The node heartbeat's response
//
// The core does not answer heartbeats. Whenever it has something for a node, it adds that to node.response, and the turn
// ends with one [HeartbeatResponsePart] for each such node. The caller gathers them, and sends them all in its
// answer to the node's next heartbeat. So a heartbeat never waits for a turn, and what follows from one heartbeat
// usually reaches the node in the answer to the next. The caller also keeps the responseId, repeats a response that was
// lost, and adds new master keys.
//
//   - containersToCleanup: kill these. See container.end and node.handleUnknownContainer.
//   - containersToBeRemovedFromNM: stop reporting these exits. See remove_from_nm.go.
//   - applicationsToCleanup: these applications have ended; delete their files. See app.cleanUp and node.holdsFilesOf.
//
// # NM tokens
//
// An AM needs an NM token for a node to start containers there. It gets one in the response that first gives it a
// container on that node, and not again. That may be an allocate response, or the response to its registration if
// earlier attempts have left containers. See app.acquireWithNMTokens in nmtoken.go.
//
// The record of the tokens that an AM has is cleared when an AM registers, which it also does after the ResourceManager
// restarts, and when a new master key is activated ([NMTokenKeyActivated]). A node that has been lost, shut down or
// decommissioned counts as a new one when it returns. In each case the token comes with the next container on the node.
// The core only names the nodes. The caller signs the tokens, as it does container tokens, outside the event loop.
// The ResourceManager starts the AM's own container with an NM token that its launcher makes for that one use.
//
// # The PreemptionMessage
//
// The scheduler chooses victims, and first marks them for preemption. While a container is marked, each allocate response
// lists it in the PreemptionMessage (app.preemptionMessage in preempt.go). If the AM has not released it when the policy's
// wait is over, and it is still needed, the scheduler calls containerRegistry.Evict. Then the container is KILLED, its node
// gets it in containersToCleanup, and the AM gets a completed container with the exit status PREEMPTED.
//
// # Gangs and time limits
//
// The scheduler grants a gang in one step. The core keeps it whole from then on (gang.go): it stores the members before their
// AM hears of them, has lost ones replaced together, and releases the rest if that takes too long. It also enforces the limits
// that backfill relies on (time_limit.go).
//
// # Usage
//
// An application's charges, by hour and queue, go to the store with the next write of its record (accounting.go). One that holds
// containers is written every few seconds for that (usage.go).
//
// # Restart
//
// Recovery is work-preserving (recovery.go). [New] gets the stored applications and the ids of the nodes. Containers are
// recovered from what each NM reports as it registers again, and requests from what each AM asks again. Nothing is
// granted until all of those nodes have registered, or Settings.SchedulingWait has passed.
//
// # Invariants
//
//   - A submission, a kill, a finish and any other change to an application is acknowledged only once it is durable.
//     Clients see an acceptance or an end only then, too.
//   - An attempt is durable before its AM is launched, so no restart launches a second AM for it.
//   - A node reports an exit until the AM has acknowledged it, or no AM needs it. For an AM's own container it does so until
//     the consequences are durable. So a restart loses no exit.
//   - An application's files stay on the nodes until its end is durable.
//   - A container that has not ended is in its application's set, in its node's set, and in the scheduler's resource usage.
//     Its resources are free from the moment that it ends, even if its processes have yet to be killed.
//   - Every state changes through its machine's table. An event for which the table has no row is a bug, and panics.
//   - Effects depend only on the inputs and their times, never on the order of a map.
//
// [Core.Check] verifies those about containers. Package sim/chaos checks the rest under injected faults.
//
// # Reading
//
// Apart from Turn, RestoreUsage and FastForward, the exported methods only read. They run between turns, under the caller's lock,
// and return copies. One that may take long has a sched.ReadLock, through which it lets turns run now and then. The views are in
// view_*.go. All that they say of a queue comes from one read model, sched.QueueView.
//
// # Hadoop's classes
//
//	RMAppImpl                      app.go, with the stored part in record.go
//	RMAppManager                   submit.go, recovery.go
//	ClientRMService                app_change.go, acl.go
//	RMAppAttemptImpl               attempt.go
//	DefaultAMSProcessor            am_register.go, allocate.go, container_resize.go, preempt.go
//	NMTokenSecretManagerInRM       nmtoken.go, for which AM has which token; the keys are in package auth
//	RMContainerImpl                container.go
//	RMNodeImpl                     node.go, node_register.go, node_heartbeat.go, remove_from_nm.go, node_resize.go
//	DecommissioningNodesWatcher    node_decommission.go
//	ContainerAllocationExpirer     deadline.go
//	RMAppLifetimeMonitor           time_limit.go, deadline.go
//	RMAppLogAggregation            logaggregation.go
//	RMNodeLabelsManager            labels.go, labels_check.go
//	NodeAttributesManagerImpl      attributes.go
//	RMStateStore                   write.go and record.go, for what to store; package store does it
//
// ApplicationMasterService, ResourceTrackerService, AMLauncher and the liveliness monitors deal with the network and the
// clock, and so are in package rm.
package core
