// Package nm is the NodeManager: it runs the containers that a ResourceManager grants on one machine.
//
// A [Node] has two sides. AMs, and the ResourceManager when it launches an AM, call its container port to start and stop
// containers: that is containerProtocol. The node itself calls the ResourceManager, to register and to send heartbeats:
// that is statusUpdater. Between the two stands the containerManager, which holds every container and application. The
// packages beneath this one do the work on files and processes, and know nothing of the containerManager.
//
// # One launch, from startContainers to clean-up
//
// An AM has been granted a container of 2 GB on this node. Its allocate response held a container token for that
// container, and an NM token for this node. It wants to run "python3 job.py" with an archive from HDFS.
//
// 1. The NM token. The AM connects to the container port (serveContainers), which demands SASL with an NM token.
// tokenVerifier.nmTokenAuthenticator reads the token's identifier, computes its password with the master key that the
// identifier names, and checks that the token is for this node. Package rpc checks that the AM has the same password.
// From then on, every call on the connection is known to come from that application attempt.
//
// 2. The container token. The AM calls startContainers, which is containerProtocol.Start. That verifies the signature of
// the container token, and checkContainerToken checks that the token is for this node, has not expired, comes from the
// ResourceManager that the node is registered with, and belongs to the NM token's application.
// containerManager.startContainer refuses a token that has been used before. It creates the application if this is its
// first container here, registers it with the auxiliary services that the launch context names, and creates the
// container in state NEW. The call returns as soon as the journal is written. The rest happens in the background.
//
// 3. Localization. In LOCALIZING, container.localize asks the executor.Executor which Unix user the container runs as.
// All work on its files and processes has that user's rights. It then calls localize.Cache.Localize with the LocalResources
// of the launch context. The cache fetches and unpacks the archive, unless it has a copy already or another container is fetching one,
// and returns a lease that keeps the copy on disk.
//
// 4. Waiting for resources. In SCHEDULED, the containerScheduler checks that the node has 2 GB free, and any GPUs that
// were granted. It nearly always has, and the container goes straight on. It waits only if the ResourceManager has granted
// the resources of a container that is still dying.
//
// 5. The launch. In RUNNING, container.launch chooses a working directory and a log directory on good disks.
// container.run writes these to the journal, and calls limits.Monitor.Start, which makes a cgroup if the node has one and
// calls launch.Start. That links the archive into the working directory, writes the credentials and launch_container.sh,
// and runs the script in a session of its own.
//
// 6. Monitoring. Once a second, the limits.Monitor adds up the memory of the container's process tree. Above 2 GB it calls
// container.killOverLimit. Package space calls container.killForFullDisk if the container fills a disk. Every kill, be it
// one of these or from the AM or the ResourceManager, goes through container.kill: that records the exit status, enters
// KILLING, and cancels the context of the step in progress.
//
// 7. The exit. container.awaitExit waits in launch.Process.Wait, which returns when the command has exited or has been
// killed, and all other processes of the container have gone too. If the command failed, diagnoseFailure adds the end of
// its stderr. In DONE, container.finish frees the 2 GB, moves the container from the live table to the completed one,
// and asks for an out-of-band heartbeat, so that the ResourceManager learns of the exit at once.
//
// 8. Clean-up. container.cleanUp deletes the working directory and releases the lease. The logs stay, and so does what
// the container wrote in LOCAL_DIRS, which the shuffle services go on serving. When the application finishes,
// containerManager.cleanUpIfFinished deletes its directories, and aggregates its logs or keeps them for a while.
//
// # Launching again
//
// A container whose command fails may have a retry left, and its AM may restart it or give it a new launch context. It then goes
// from RUNNING, through REINITIALIZING if its processes must be stopped first, to RELAUNCHING, and from there to step 5 again with
// the same directories, memory and GPUs. container.planRelaunch decides that. The fetching of new resources is not a step: it goes
// on beside the running processes, in container.runLate.
//
// # The heartbeat and its response
//
// statusUpdater.heartbeat sends the status of each container, the node's health and utilization, reports of log
// aggregation, and the IDs of its master keys. It does so at the interval that the ResourceManager gives, and at once
// when a container ends or the node's health changes. The node acts on the NodeHeartbeatResponse as follows.
//
//	nodeAction SHUTDOWN           Node.Run kills the containers, and returns ErrShutdownByRM.
//	nodeAction RESYNC             The node registers again. Its containers keep running.
//	responseId, interval          The next heartbeat echoes the first, and waits for the second.
//	master keys                   tokenVerifier.applyHeartbeatResponse makes them current.
//	containersToBeRemovedFromNM   These completed containers are dropped, and are no longer reported.
//	containersToSignal            signalContainer signals their process groups.
//	containersToCleanup           These are killed, with the exit status KILLED_BY_RESOURCEMANAGER.
//	applicationsToCleanup         finishApplication kills their containers, and begins step 8.
//	containersToUpdate            container.resize changes their limits.
//	resource                      resizeNode changes the capacity of the containerScheduler.
//
// The rows about containers and applications are in containerManager.applyHeartbeatResponse.
//
// # Invariants
//
//   - A container is in the live table until it is DONE, and is reported as RUNNING for all that time. It is DONE only
//     when its processes have gone, or have outlasted SIGKILL for ten seconds, which is logged.
//   - The first exit status that a container is given is the one that is reported.
//   - A container token starts one container, once. With recovery, that holds across restarts.
//   - The end of a container is repeated in heartbeats until the ResourceManager has certainly read it.
//   - No two live containers have the same GPU.
//   - With recovery, a change is written to the journal before it takes effect outside the node's process: a start
//     before it is acknowledged, a launch before the process starts, the reason for a kill before the signal, and an
//     exit status before the exit code file is deleted.
//   - A local directory belongs to one node, which holds a file lock on it.
//
// # Locks
//
// containerManager.mu guards the tables, every container and application, and the containerScheduler. State changes
// happen under it, and nothing that waits for the network or the journal's disk does.
//
// The deletionService, dirLocks, tokenVerifier, the journal's queue, localize.Cache and the auxiliary
// services have locks of their own, and so have the findings of health.Checker and the list of containers in
// limits.Monitor. None of these calls the containerManager while it holds its lock, so they may be used under mu.
// So may the methods of logs.Aggregator that do not block.
//
// A disk check, the freeing of a full disk and the enforcement of the process limit do call the containerManager with a
// lock held, to list or kill containers. So what may begin or wait for one of those is never called under mu:
// diskManager.check and its callers, limits.Monitor.Start, limits.Monitor.ForkRefused and limits.Guard.FailureCause.
//
// # Restarts
//
// With yarn.nodemanager.recovery.enabled, the stateStore writes each change to package journal. In the node's next run,
// recoverState reads it back, and recovery.resume adopts the containers that are still running. Without recovery,
// diskManager.prepareLocalDir kills whatever an earlier run has left, and deletes its files.
//
// One process may run several Nodes, as `heddle local` does. They share only the watch on the process limit (package
// limits) and on the disks that they have in common (package space).
//
// # Hadoop's classes
//
//	NodeManager                          Node                                  node.go
//	ContainerManagerImpl                 containerProtocol                     container_protocol.go
//	                                     containerManager                      container_manager.go
//	NodeStatusUpdaterImpl                statusUpdater                         status_updater.go, heartbeat.go
//	NMTokenSecretManagerInNM             tokenVerifier, auth.NodeKeys          tokens.go, token_keys.go
//	NMContainerTokenSecretManager        the same, and application.usedTokens
//	ApplicationImpl                      application                           application.go
//	ContainerImpl                        container                             container.go
//	ResourceLocalizationService          container.localize, localize.Cache    container_localization.go, localize/
//	ContainerScheduler                   containerScheduler                    container_scheduler.go
//	ContainerLaunch                      container.launch, launch.Start        container_launch.go, launch/
//	ContainerRelaunch                    container.prepareRelaunch             container_relaunch.go
//	DefaultContainerExecutor             launch.Start, launch.Process          launch/
//	LinuxContainerExecutor               executor.Executor, executor.User      owners.go, executor/
//	OCIContainerRuntime                  oci.Runtime, image.Store              images.go, oci/, image/
//	ContainersMonitorImpl                limits.Monitor                        limits/
//	NodeResourceMonitorImpl              limits.Monitor                        limits/
//	LocalDirsHandlerService              diskManager, health.Checker           disks.go, health/, dirs/
//	NodeHealthCheckerService             health.Checker                        health/
//	DeletionService                      deletionService                       deletion.go
//	LogAggregationService                logs.Aggregator                       log_aggregation.go, logs/
//	NMStateStoreService                  stateStore, journal.Journal           state_store.go, recovery.go, journal/
//	AuxServices, ShuffleHandler          shuffle.Services                      shuffle/
//	GpuDiscoverer, GpuResourceAllocator  gpu.Devices                           gpus.go, gpu/
//	NodeLabelsProvider                   provider                              node_provider.go, node_label.go
//	NodeAttributesProvider               provider                              node_provider.go, node_attributes.go
//	NMWebServices                        rest.Serve                            web.go, rest/
//
// Packages space, which frees a full disk, and threads, which keeps the node alive at the process limit, have no
// counterpart in Hadoop.
package nm
