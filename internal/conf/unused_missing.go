package conf

// A missingFeature is something of Hadoop's that Heddle lacks. A setting in enabledBy gets a warning, unless its value
// is one of equivalentValues. Those in tunedBy are harmless.
type missingFeature struct {
	consequence      string // follows "not implemented, so"
	affects          string // who would miss it; follows "For"
	fix              string
	enabledBy        patterns
	equivalentValues []string           // values with which Hadoop does as Heddle does; a class goes by its simple name
	onlyIf           func(*Config) bool // if set, whether Hadoop would use the feature; if not, harmlessSettings says why
	tunedBy          patterns
}

var missingFeatures = []missingFeature{
	// The ResourceManager.
	{
		consequence:      "the ResourceManager sends no events to the timeline server, whose history gets no new applications or containers",
		affects:          "people and tools that look up ended applications in the timeline server",
		fix:              "look them up in the ResourceManager",
		enabledBy:        patterns{"*.system-metrics-publisher.enabled"},
		equivalentValues: isFalse,
		onlyIf:           usesTimeline,
		tunedBy:          patterns{"*system-metrics-publisher.*", nm + "emit-container-events"},
	},
	{
		consequence: "no node runs a collector for version 2 of the timeline service, and a job that publishes to one waits for it in vain",
		affects:     "DistributedShell, YARN services, and MapReduce jobs with mapreduce.job.emit-timeline-data",
		fix:         "use version 1.5, which needs no collector",
		enabledBy:   patterns{"yarn.timeline-service.version*"},
		onlyIf:      usesTimelineV2,
	},
	{
		consequence: "the state is kept on the ResourceManager's own disk, not in this store, and is lost with that disk",
		affects:     "operators who would start the ResourceManager on another machine",
		fix:         "turn on failover, or put heddle.resourcemanager.state-dir on a disk that can move",
		enabledBy:   patterns{rm + "store.class", rm + "fs.state-store.uri"},
		onlyIf:      losesRemoteStore,
	},
	{
		consequence:      "containers go on running through a restart of the ResourceManager",
		affects:          "operators who restart the ResourceManager to end what runs",
		enabledBy:        patterns{rm + "work-preserving-recovery.enabled"},
		equivalentValues: isTrue,
	},
	{
		consequence:      "this cluster stands alone, outside any federation",
		affects:          "clients of the federation's router",
		enabledBy:        patterns{"yarn.federation.enabled", nm + "amrmproxy.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "amrmproxy.*", nm + "least-load-policy-selector.*"},
	},
	{
		consequence: "a request for opportunistic containers is refused",
		affects:     "applications that ask for opportunistic containers",
		enabledBy: patterns{
			rm + "opportunistic-container-allocation.enabled", nm + "distributed-scheduling.enabled",
			nm + "opportunistic-containers-max-queue-length",
		},
		equivalentValues: []string{"false", "0"},
		tunedBy:          patterns{rm + "opportunistic*", nm + "opportunistic*", rm + "nm-container-queuing.*"},
	},
	{
		consequence:      "a submission with a reservation is refused",
		affects:          "users of the reservation system",
		enabledBy:        patterns{rm + "reservation-system.enable"},
		equivalentValues: isFalse,
		tunedBy:          patterns{rm + "reservation-system.*", "yarn.acl.reservation-enable"},
	},
	{
		consequence: "no provider gives nodes their labels from the ResourceManager's side",
		affects:     "applications that ask for a label",
		fix:         "use `yarn rmadmin -replaceLabelsOnNode`, or " + nm + "node-labels.provider",
		enabledBy:   patterns{rm + "node-labels.provider"},
		tunedBy:     patterns{rm + "node-labels.provider.*"},
	},
	{
		consequence: "an application in such a partition may also ask for containers outside it",
		affects:     "the users of other partitions",
		enabledBy:   patterns{"yarn.node-labels.exclusive-enforced-partitions"},
	},
	{
		consequence:      "a new attempt may start on the node where the last one failed",
		affects:          "applications whose ApplicationMaster fails on a bad node",
		enabledBy:        patterns{rm + "am-scheduling.node-blacklisting-enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{rm + "am-scheduling.*"},
	},
	{
		consequence:      "an application is placed by the user who submits it, not by a userid= tag",
		affects:          "users whose jobs a service such as Hive submits",
		enabledBy:        patterns{rm + "application-tag-based-placement.enable"},
		equivalentValues: isFalse,
		tunedBy:          patterns{rm + "application-tag-based-placement.*"},
	},
	{
		consequence:      "an application may have 10 tags",
		affects:          "applications with many tags",
		enabledBy:        patterns{rm + "application.max-tags"},
		equivalentValues: []string{"10"},
	},
	{
		consequence:      "a tag may have 100 characters",
		affects:          "applications with long tags",
		enabledBy:        patterns{rm + "application.max-tag.length"},
		equivalentValues: []string{"100"},
	},
	{
		consequence:      "no workflow gives its applications a priority",
		affects:          "applications that are tagged with a workflow",
		enabledBy:        patterns{"yarn.workflow-id.tag-prefix"},
		equivalentValues: []string{"workflowid:"},
	},
	{
		consequence:      "an ApplicationMaster must tell the node itself that a container has grown",
		affects:          "applications that resize their containers",
		enabledBy:        patterns{rm + "auto-update.containers"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "submissions get no queue, label or tags from the host that they come from",
		affects:          "users who count on the submission preprocessor",
		enabledBy:        patterns{rm + "submission-preprocessor.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{rm + "submission-preprocessor.*"},
	},
	{
		consequence:      "the configuration is read only from this machine's files",
		affects:          "operators who keep the configuration files on a shared file system",
		fix:              "copy the files to each ResourceManager",
		enabledBy:        patterns{rm + "configuration.provider-class"},
		equivalentValues: []string{"LocalConfigurationProvider"},
		tunedBy:          patterns{rm + "configuration.*"},
	},
	{
		consequence:      "only the scheduler's own mappings or rules choose a queue",
		affects:          "users whose queue a placement rule of the site's chooses",
		enabledBy:        patterns{"yarn.scheduler.queue-placement-rules"},
		equivalentValues: []string{"user-group"},
	},
	{
		consequence:      "memory is counted in MiB",
		affects:          "everyone who asks for memory",
		enabledBy:        patterns{"yarn.resource-types.memory-mb.units"},
		equivalentValues: []string{"Mi"},
	},
	{
		consequence:      "a request can name a host, but not one of several nodes on it",
		affects:          "applications on hosts with several nodes",
		enabledBy:        patterns{"yarn.scheduler.include-port-in-node-name"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "heartbeats come at one interval, whatever a node's load",
		affects:          "jobs on nodes whose load differs widely",
		enabledBy:        patterns{rm + "nodemanagers.heartbeat-interval-scaling-enable"},
		equivalentValues: isFalse,
		tunedBy:          patterns{rm + "nodemanagers.heartbeat-interval-*"},
	},
	{
		consequence:      "a node that has gone stays in the lists, as one of the last 4,096",
		affects:          "operators and autoscalers that read the lists of nodes",
		enabledBy:        patterns{rm + "node-removal-untracked.*", rm + "enable-node-untracked-without-include-path"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "an included host is listed only once it has registered",
		affects:          "operators who look for hosts that have not registered",
		enabledBy:        patterns{rm + "enable-tracking-for-unregistered-nodes"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "a node is admitted even if its address has no name",
		affects:          "operators who count on the check of nodes' names",
		enabledBy:        patterns{rm + "resource-tracker.nm.ip-hostname-check"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "no daemon is turned away for its version",
		affects:          "operators who keep old daemons out by their version",
		enabledBy:        patterns{rm + "nodemanager.minimum.version", nm + "resourcemanager.minimum.version"},
		equivalentValues: []string{"NONE"},
	},
	{
		consequence:      "racks come only from a script or a table, and have no node groups",
		affects:          "applications that ask for locality",
		enabledBy:        patterns{"net.topology.*"},
		equivalentValues: []string{"NetworkTopology"},
	},
	{
		consequence:      "tokens name their servers as they do by default",
		affects:          "clients that reach a host by more than one address",
		enabledBy:        patterns{"hadoop.security.token.service.use_ip"},
		equivalentValues: isTrue,
	},
	{
		consequence:      "each RPC port takes up to 100,000 connections",
		affects:          "operators who count on a limit of connections",
		enabledBy:        patterns{"ipc.server.max.connections"},
		equivalentValues: []string{"0"},
	},
	{
		consequence: "the Java class is not loaded, and what it does is not done",
		affects:     "whoever depends on a plug-in of the site's",
		enabledBy: patterns{
			rm + "application-master-service.processors", "yarn.scheduler.app-placement-allocator.class", "yarn.tracking.url.generator",
			nm + "container-state-transition-listener.classes", nm + "containers-launcher.class", "*.http.rmwebapp.*",
			"yarn.webapp.custom.webservice.class",
		},
		equivalentValues: []string{"ContainersLauncher"},
	},

	// The web ports.
	{
		consequence: "tracking URLs lead to the ResourceManager's web port, not to this proxy",
		affects:     "users who can reach only the proxy's port",
		fix:         "let them reach the web port, and remove the setting, by which ApplicationMasters send browsers to the proxy",
		enabledBy:   patterns{"yarn.web-proxy.address"},
	},
	{
		consequence:      "a request is answered even if its host is not in the daemon's certificate",
		affects:          "operators who count on the check of SNI",
		enabledBy:        patterns{"hadoop.http.sni.host.check.enabled"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "there is no /ui2 or /scheduler-ui",
		affects:          "users of Hadoop's newer web pages",
		fix:              "use Heddle's own pages, at /cluster",
		enabledBy:        patterns{"yarn.webapp.ui2.enable", "yarn.webapp.scheduler-ui.enable"},
		equivalentValues: isFalse,
		tunedBy:          patterns{"yarn.webapp.ui2.*", "yarn.webapp.scheduler-ui.*"},
	},
	{
		consequence:      "there is no /app/v1/services, and the services in yarn.service.system-service.dir are not started",
		affects:          "users of `yarn app -launch` and `-flex`, and tools that manage YARN services by REST",
		enabledBy:        patterns{"yarn.webapp.api-service.enable"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "the daemons' own logs are not served at /logs",
		affects:          "operators who read the daemons' logs in a browser",
		enabledBy:        patterns{"hadoop.http.logs.enabled"},
		equivalentValues: isFalse,
	},
	{
		consequence: "a node's REST API answers 404 for logs that have left it, and does not redirect to this server",
		affects:     "scripts that ask a node for an ended application's logs",
		fix:         "have them ask that server, or use `yarn logs`",
		enabledBy:   patterns{"yarn.log.server.web-service.url"},
	},

	// Logs.
	{
		consequence:      "a node deletes its copy of the logs that it has aggregated",
		affects:          "users who read logs on the nodes' disks",
		enabledBy:        patterns{"yarn.log-aggregation.enable-local-cleanup"},
		equivalentValues: isTrue,
	},
	{
		consequence:      "aggregated logs in the layout of Hadoop 3.2 and earlier are not found",
		affects:          "users who read old logs",
		enabledBy:        patterns{nm + "remote-app-log-dir-include-older"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "large logs are kept as long as small ones",
		affects:          "operators whose log disks are small",
		enabledBy:        patterns{nm + "log.trigger.delete.by-size.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "log.delete.threshold"},
	},
	{
		consequence:      "a container's logs do not include its script and a list of its files",
		affects:          "users who debug a container's launch",
		enabledBy:        patterns{nm + "log-container-debug-info*"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "containers' log folders have the mode 710",
		affects:          "programs that read containers' logs on the nodes",
		enabledBy:        patterns{nm + "default-container-executor.log-dirs.permissions"},
		equivalentValues: []string{"710"},
	},
	{
		consequence:      "diagnostics quote the newest log with stderr in its name",
		affects:          "applications that write errors to another file",
		enabledBy:        patterns{nm + "container.stderr.pattern"},
		equivalentValues: []string{"{*stderr*,*STDERR*}"},
	},

	// Containers.
	{
		consequence:      "a container in an image has no capability, even in a setuid program",
		affects:          "images that use sudo, su or ping",
		enabledBy:        patterns{nm + "runtime.linux.docker.capabilities"},
		equivalentValues: []string{"none"},
		onlyIf:           allowsRuntime("docker"),
	},
	{
		consequence: "images that were imported to HDFS as squashfs layers are not found",
		affects:     "jobs that run in such an image",
		fix:         "push the images to a registry",
		enabledBy:   patterns{nm + "runtime.linux.runc.image-toplevel-dir", nm + "runtime.linux.runc.*-hash-file"},
		onlyIf:      allowsRuntime("runc"),
	},
	{
		consequence:      "containers run at the node's own priority",
		affects:          "daemons that share a machine with busy containers",
		enabledBy:        patterns{nm + "container-executor.os.sched.priority.adjustment"},
		equivalentValues: []string{"0"},
	},
	{
		consequence: "nothing is put before a container's PATH",
		affects:     "jobs that need a program from the forced PATH",
		fix:         "set PATH in " + nm + "admin-env",
		enabledBy:   patterns{nm + "force.path"},
	},
	{
		consequence:      "/jmx has no bean for each container",
		affects:          "monitoring that reads containers' metrics",
		enabledBy:        patterns{nm + "container-metrics.enable"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "container-metrics.*"},
	},
	{
		consequence:      "memory is not measured from smaps",
		affects:          "jobs whose processes share much memory",
		enabledBy:        patterns{nm + "container-monitor.procfs-tree.smaps-based-rss.enabled"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "each container is held to its own memory, even while the node has some to spare",
		affects:          "jobs that use more memory than they ask for",
		enabledBy:        patterns{nm + "elastic-memory-control.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "elastic-memory-control.*"},
	},
	{
		consequence:      "the node mounts no cgroups, and uses only those that are mounted",
		affects:          "nodes whose system mounts none",
		enabledBy:        patterns{nm + "linux-container-executor.cgroups.mount"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "containers' use of disks and of the network is not limited or tagged",
		affects:          "jobs beside one that saturates a disk or the network",
		enabledBy:        patterns{nm + "resource.disk.enabled", nm + "resource.network.enabled", nm + "network-tagging-handler.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "resource.network.*", nm + "network-tagging.*"},
	},
	{
		consequence:      "containers are not bound to NUMA nodes",
		affects:          "jobs that are sensitive to the latency of memory",
		enabledBy:        patterns{nm + "numa-awareness.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "numa-awareness.*"},
	},
	{
		consequence:      "the node finds no devices but GPUs",
		affects:          "applications that ask for devices other than GPUs",
		fix:              "count others with " + nm + "resource-type.NAME",
		enabledBy:        patterns{nm + "pluggable-device-framework.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "pluggable-device-framework.*", nm + "resource-plugins.fpga.*"},
	},
	{
		consequence: "containers get no CSI volumes",
		affects:     "services that ask for volumes",
		enabledBy:   patterns{nm + "csi-driver.names"},
		tunedBy:     patterns{nm + "csi-driver*"},
	},
	{
		consequence:      "a disk's check does not read the files on it",
		affects:          "jobs on a disk with damaged files",
		enabledBy:        patterns{nm + "disk-health-checker.working-dir-content-accessibility-validation.enabled"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "containers' files on the nodes are not encrypted",
		affects:          "jobs whose data must be encrypted at rest",
		enabledBy:        patterns{"yarn.intermediate-data-encryption.enable"},
		equivalentValues: isFalse,
	},
	{
		consequence:      "only the services in " + nm + "aux-services run",
		affects:          "jobs that use a service from the manifest",
		enabledBy:        patterns{nm + "aux-services.manifest.enabled"},
		equivalentValues: isFalse,
		tunedBy:          patterns{nm + "aux-services.manifest*"},
	},
	{
		consequence:      "Spark's executors fetch every block, with no push-based shuffle",
		affects:          "Spark jobs with spark.shuffle.push.enabled",
		enabledBy:        patterns{"spark.shuffle.push.server.mergedShuffleFileManagerImpl"},
		equivalentValues: []string{"NoOpMergedShuffleFileManager"},
		tunedBy:          patterns{"spark.shuffle.push.*"},
	},
}
