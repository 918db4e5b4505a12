// Package rm is the ResourceManager daemon: the ports, goroutines, clocks and keys around the pure core (rm/core).
//
// The core makes every decision, and does no I/O. This package turns calls into the core's inputs, and carries out the
// effects that the core returns. One goroutine, the event loop, changes the core. A turn is one iteration of that loop: it
// applies a few inputs, schedules, and returns the effects.
//
// # From a submission to a granted container
//
//  1. A client calls clientRMService.Submit. Its RPC goroutine identifies the user, sends core.Submit to the loop, and waits.
//  2. The turn returns a write, which activeServices.carryOut hands to the store. When it is durable, the store sends
//     core.Written. Only then is the client answered, and the container of the ApplicationMaster (AM) asked for.
//  3. A turn places that container on a node and stores the attempt. Once that too is durable, the effects hold a
//     core.AMChange, which opens the AM's session, and a core.Launch.
//  4. amLauncher signs the tokens, calls the node's startContainers on a goroutine of its own, and sends core.Launched.
//  5. The AM connects with its AMRM token, and calls applicationMasterService.Register and then Allocate. Its session checks
//     the responseId, and the call goes to the loop as core.Allocate.
//  6. That turn applies the asks, schedules, and replies with every container that has been granted since the last call. So
//     in global mode a container can come back in the very call that asked for it. In heartbeat mode it is placed at a
//     node's heartbeat, and comes with a later call.
//  7. Back on the RPC goroutine, tokenSigner signs a container token for each container, and an NM token for each node that
//     is new to this AM. The AM takes both to the node, which starts the container.
//  8. The node's next heartbeat lists the container. resourceTrackerService.Heartbeat sees that the report has changed, and
//     sends core.NodeHeartbeat. The container's exit takes the same way, and reaches the AM in an allocate response.
//
// # The node heartbeat's response
//
// A heartbeat does not wait for a turn. Whenever a turn has something for a node, carryOut adds it to that node's session
// (session.Nodes.Deliver), and the node's next heartbeat takes all that has gathered there (session.Node.Respond):
//
//   - containersToCleanup: containers to kill, because they were released, preempted or expired, or are unknown;
//   - containersToBeRemovedFromNM: exited containers that the node may stop reporting, once their AMs have seen the exits;
//   - applicationsToCleanup: ended applications, whose files the node may delete;
//   - signals, resized containers, a size that an operator has given the node, and the action SHUTDOWN.
//
// resourceTrackerService.Heartbeat adds any master key and system credentials that the node has yet to learn, and whether its
// label is accepted.
// The response never tells a node to start a container: AMs do that, and amLauncher does it for AMs. The session keeps the
// response, and sends it again if the next heartbeat's responseId shows that it was lost. A node that is out of step, or has
// no session, gets the action RESYNC and registers again. A heartbeat that says what the last one said is answered without
// entering the loop, unless the scheduler is in heartbeat mode or the node was stale.
//
// # Tokens
//
// Three kinds are always in use, each signed with a master key of its own. tokens.go explains them, NM tokens in most detail,
// and secret_managers.go rolls the keys. Package delegation keeps the tokens that stand in for a client's ticket. With Kerberos,
// package renewal renews the tokens that applications bring, and each attempt has a key for client-to-AM tokens.
//
// # Taking over from Hadoop
//
// state_import.go converts Hadoop's store for `heddle state import`, and hadoop_guard.go refuses a start that would lose the
// applications there. scheduler_conf_start.go does the same for queues that were changed by API.
//
// # Goroutines and locks
//
//   - RPC and HTTP goroutines do all that can be done outside the loop: decoding, looking up groups and racks, signing and
//     encoding. They hold their node's or AM's session lock for the whole call, even while they wait for the loop.
//   - The event loop holds the coreLock during a turn, and calls carryOut after it. It never waits for a session's lock.
//   - A reader takes the coreLock between two turns, and copies what it needs. A long read lets go of it every few items
//     (readlock.go), and first waits for its share of memory (read_budget.go).
//   - The store has a goroutine that writes, and each launch of an AM has one. One goroutine advances the livenessClock and
//     expires sessions, one probes nodes that seem to have been replaced, and one for each master key rolls it.
//
// Locks are taken in this order: adminService's, nodesListManager.admitting, a session's lock, the coreLock, and last the
// private locks of package session.
//
// # Invariants
//
//   - Only the loop changes the core, and nothing that it calls may block.
//   - A change is acknowledged, and an AM is launched, only after it is durable.
//   - The core sees each heartbeat and each allocate call at most once, and in order. Sessions answer the repeats.
//   - Once a call has been sent to the loop, its session waits for the reply even if the caller hangs up.
//   - Time during which the process was frozen expires no node and no AM.
//   - With failover, nothing is answered, launched or deleted unless this ResourceManager is still the leader.
//
// # The parts, and Hadoop's classes
//
//	ResourceManager            rm.go                           ResourceManager
//	activeServices             active_services.go              ResourceManager.RMActiveServices
//	eventLoop                  event_loop.go                   AsyncDispatcher
//	clientRMService            client_rm_service.go            ClientRMService
//	applicationMasterService   application_master_service.go   ApplicationMasterService
//	resourceTrackerService     resource_tracker_service.go     ResourceTrackerService
//	adminService               admin_service.go                AdminService
//	schedulerConf              admin_scheduler_conf.go         MutableCSConfigurationProvider
//	amLauncher                 am_launcher.go                  ApplicationMasterLauncher, AMLauncher
//	nmLivenessMonitor          liveness_monitors.go            NMLivelinessMonitor
//	amLivenessMonitor          liveness_monitors.go            AMLivelinessMonitor
//	nodesListManager           nodes_list_manager.go           NodesListManager
//	secretManagers, keyRoller  secret_managers.go              RMSecretManagerService
//	tokenSigner                tokens.go                       NMTokenSecretManagerInRM, RMContainerTokenSecretManager
//	haService                  failover.go                     ActiveStandbyElectorBasedElectorService
//	audit                      audit.go                        RMAuditLogger
//
// Hadoop's parts find each other through RMContext. Here newActiveServices gives each part what it needs.
package rm
