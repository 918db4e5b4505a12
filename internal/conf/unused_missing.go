package conf

// A missingFeature is something of Hadoop's that Heddle lacks. The settings that ask for it get a warning, unless their
// value is one of asHere. Those that only tune it are harmless.
type missingFeature struct {
	lost   string // follows "not implemented, so"
	fix    string
	asks   patterns
	asHere []string // values with which Hadoop does as Heddle does; a class goes by its simple name
	tunes  patterns
}

var missingFeatures = []missingFeature{
	// The ResourceManager.
	{
		lost: "no events go to a timeline server, and an application's history is only in the ResourceManager",
		asks: patterns{"yarn.timeline-service.enabled"}, asHere: isFalse,
		tunes: patterns{"*system-metrics-publisher.*", nm + "emit-container-events"},
	},
	{
		lost: "the state is kept on this machine's disk or, with failover, in ZooKeeper, and what Hadoop has stored is not read",
		fix:  "choose the folder with heddle.resourcemanager.state-dir",
		asks: patterns{rm + "store.class", rm + "fs.state-store.uri"}, asHere: []string{"LeveldbRMStateStore"},
	},
	{
		lost: "containers go on running through a restart of the ResourceManager",
		asks: patterns{rm + "work-preserving-recovery.enabled"}, asHere: isTrue,
	},
	{
		lost: "this cluster stands alone, outside any federation",
		asks: patterns{"yarn.federation.enabled", nm + "amrmproxy.enabled"}, asHere: isFalse,
		tunes: patterns{nm + "amrmproxy.*", nm + "least-load-policy-selector.*"},
	},
	{
		lost: "a request for opportunistic containers is refused",
		asks: patterns{
			rm + "opportunistic-container-allocation.enabled", nm + "distributed-scheduling.enabled",
			nm + "opportunistic-containers-max-queue-length",
		},
		asHere: []string{"false", "0"},
		tunes:  patterns{rm + "opportunistic*", nm + "opportunistic*", rm + "nm-container-queuing.*"},
	},
	{
		lost: "a submission with a reservation is refused",
		asks: patterns{rm + "reservation-system.enable"}, asHere: isFalse,
		tunes: patterns{rm + "reservation-system.*", "yarn.acl.reservation-enable"},
	},
	{
		lost: "a request for a resource profile is refused", fix: "ask for sizes",
		asks: patterns{rm + "resource-profiles.enabled"}, asHere: isFalse, tunes: patterns{rm + "resource-profiles.*"},
	},
	{
		lost: "nodes have no attributes, and a request that names one is refused", fix: "use node labels",
		asks: patterns{nm + "node-attributes.provider"}, tunes: patterns{nm + "node-attributes.*", "yarn.node-attribute.*"},
	},
	{
		lost: "no provider gives nodes their labels from the ResourceManager's side",
		fix:  "use `yarn rmadmin -replaceLabelsOnNode`, or " + nm + "node-labels.provider",
		asks: patterns{rm + "node-labels.provider"}, tunes: patterns{rm + "node-labels.provider.*"},
	},
	{
		lost: "an application in such a partition may also ask for containers outside it",
		asks: patterns{"yarn.node-labels.exclusive-enforced-partitions"},
	},
	{
		lost: "a new attempt may start on the node where the last one failed",
		asks: patterns{rm + "am-scheduling.node-blacklisting-enabled"}, asHere: isFalse, tunes: patterns{rm + "am-scheduling.*"},
	},
	{
		lost: "an application is placed by the user who submits it, not by a userid= tag",
		asks: patterns{rm + "application-tag-based-placement.enable"}, asHere: isFalse,
		tunes: patterns{rm + "application-tag-based-placement.*"},
	},
	{lost: "an application may have 10 tags", asks: patterns{rm + "application.max-tags"}, asHere: []string{"10"}},
	{lost: "a tag may have 100 characters", asks: patterns{rm + "application.max-tag.length"}, asHere: []string{"100"}},
	{lost: "no workflow gives its applications a priority", asks: patterns{"yarn.workflow-id.tag-prefix"}, asHere: []string{"workflowid:"}},
	{
		lost: "an ApplicationMaster must tell the node itself that a container has grown",
		asks: patterns{rm + "auto-update.containers"}, asHere: isFalse,
	},
	{
		lost: "submissions get no queue, label or tags from the host that they come from",
		asks: patterns{rm + "submission-preprocessor.enabled"}, asHere: isFalse, tunes: patterns{rm + "submission-preprocessor.*"},
	},
	{
		lost: "the configuration is read only from this machine's files, and cannot be changed over HTTP",
		fix:  "edit the files, and run `yarn rmadmin -refreshQueues`",
		asks: patterns{"yarn.scheduler.configuration.store.class", rm + "configuration.provider-class"},

		asHere: []string{"file", "LocalConfigurationProvider"},
		tunes:  patterns{"yarn.scheduler.configuration.*", rm + "configuration.*"},
	},
	{
		lost: "only the scheduler's own mappings or rules choose a queue",
		asks: patterns{"yarn.scheduler.queue-placement-rules"}, asHere: []string{"user-group"},
	},
	{lost: "memory is counted in MiB", asks: patterns{"yarn.resource-types.memory-mb.units"}, asHere: []string{"Mi"}},
	{
		lost: "a request can name a host, but not one of several nodes on it",
		asks: patterns{"yarn.scheduler.include-port-in-node-name"}, asHere: isFalse,
	},
	{
		lost: "heartbeats come at one interval, whatever a node's load",
		asks: patterns{rm + "nodemanagers.heartbeat-interval-scaling-enable"}, asHere: isFalse,
		tunes: patterns{rm + "nodemanagers.heartbeat-interval-*"},
	},
	{
		lost: "a node that has gone stays in the lists, as one of the last 4,096",
		asks: patterns{rm + "node-removal-untracked.*", rm + "enable-node-untracked-without-include-path"}, asHere: isFalse,
	},
	{
		lost: "an included host is listed only once it has registered",
		asks: patterns{rm + "enable-tracking-for-unregistered-nodes"}, asHere: isFalse,
	},
	{
		lost: "a node is admitted even if its address has no name",
		asks: patterns{rm + "resource-tracker.nm.ip-hostname-check"}, asHere: isFalse,
	},
	{
		lost: "no daemon is turned away for its version",
		asks: patterns{rm + "nodemanager.minimum.version", nm + "resourcemanager.minimum.version"}, asHere: []string{"NONE"},
	},
	{
		lost: "racks come only from a script or a table, and have no node groups",
		asks: patterns{"net.topology.*"}, asHere: []string{"NetworkTopology"},
	},
	{
		lost: "tokens name their servers as they do by default",
		asks: patterns{"hadoop.security.token.service.use_ip"}, asHere: isTrue,
	},
	{
		lost: "each RPC port takes up to 100,000 connections",
		asks: patterns{"ipc.server.max.connections"}, asHere: []string{"0"},
	},
	{
		lost: "the Java class is not loaded, and what it does is not done",
		asks: patterns{
			rm + "application-master-service.processors", "yarn.scheduler.app-placement-allocator.class", "yarn.tracking.url.generator",
			nm + "container-state-transition-listener.classes", nm + "containers-launcher.class", "*.http.rmwebapp.*",
			"yarn.webapp.custom.webservice.class",
		},
		asHere: []string{"ContainersLauncher"},
	},

	// The web ports.
	{
		lost: "applications' pages are proxied on the ResourceManager's web port, not at this address",
		asks: patterns{"yarn.web-proxy.address"},
	},
	{
		lost: "pages of other sites, such as Tez's, cannot call the REST API from a browser",
		asks: patterns{"*.cross-origin.enabled"}, asHere: isFalse, tunes: patterns{"hadoop.http.cross-origin.*"},
	},
	{
		lost: "there is no /ui2 or /scheduler-ui", fix: "use Heddle's own pages, at /cluster",
		asks: patterns{"yarn.webapp.ui2.enable", "yarn.webapp.scheduler-ui.enable"}, asHere: isFalse,
		tunes: patterns{"yarn.webapp.ui2.*", "yarn.webapp.scheduler-ui.*"},
	},
	{lost: "there is no API for YARN services", asks: patterns{"yarn.webapp.api-service.enable"}, asHere: isFalse},
	{lost: "the daemons' own logs are not served at /logs", asks: patterns{"hadoop.http.logs.enabled"}, asHere: isFalse},
	{
		lost: "links to an ended container's logs lead to the ResourceManager's pages, not to this server",
		asks: patterns{"yarn.log.server.url"}, tunes: patterns{"yarn.log.server.*"},
	},

	// Logs.
	{
		lost: "logs are aggregated only when their application ends",
		asks: patterns{nm + "log-aggregation.roll-monitoring-interval-seconds"}, asHere: []string{"-1", "0"},
		tunes: patterns{nm + "log-aggregation.roll-*", nm + "log-aggregation.num-log-files-per-app"},
	},
	{
		lost: "the logs of every container are aggregated",
		asks: patterns{nm + "log-aggregation.policy.class"}, asHere: []string{"AllContainerLogAggregationPolicy"},
		tunes: patterns{nm + "log-aggregation.policy.*"},
	},
	{
		lost: "a node deletes its copy of the logs that it has aggregated",
		asks: patterns{"yarn.log-aggregation.enable-local-cleanup"}, asHere: isTrue,
	},
	{
		lost: "the folder of aggregated logs keeps the group that its file system gives it",
		asks: patterns{nm + "remote-app-log-dir.groupname"},
	},
	{
		lost: "aggregated logs in the layout of Hadoop 3.2 and earlier are not found",
		asks: patterns{nm + "remote-app-log-dir-include-older"}, asHere: isFalse,
	},
	{
		lost: "large logs are kept as long as small ones",
		asks: patterns{nm + "log.trigger.delete.by-size.enabled"}, asHere: isFalse, tunes: patterns{nm + "log.delete.threshold"},
	},
	{
		lost: "a container's logs do not include its script and a list of its files",
		asks: patterns{nm + "log-container-debug-info*"}, asHere: isFalse,
	},
	{
		lost: "containers' log folders have the mode 710",
		asks: patterns{nm + "default-container-executor.log-dirs.permissions"}, asHere: []string{"710"},
	},
	{
		lost: "diagnostics quote the newest log with stderr in its name",
		asks: patterns{nm + "container.stderr.pattern"}, asHere: []string{"{*stderr*,*STDERR*}"},
	},

	// Containers.
	{
		lost: "containers run at the node's own priority",
		asks: patterns{nm + "container-executor.os.sched.priority.adjustment"}, asHere: []string{"0"},
	},
	{lost: "nothing is put before a container's PATH", fix: "set PATH in " + nm + "admin-env", asks: patterns{nm + "force.path"}},
	{lost: "a node does not relaunch a container that fails", asks: patterns{nm + "container-retry-minimum-interval-ms"}},
	{
		lost: "/jmx has no bean for each container",
		asks: patterns{nm + "container-metrics.enable"}, asHere: isFalse, tunes: patterns{nm + "container-metrics.*"},
	},
	{
		lost: "memory is not measured from smaps",
		asks: patterns{nm + "container-monitor.procfs-tree.smaps-based-rss.enabled"}, asHere: isFalse,
	},
	{
		lost: "each container is held to its own memory, even while the node has some to spare",
		asks: patterns{nm + "elastic-memory-control.enabled"}, asHere: isFalse, tunes: patterns{nm + "elastic-memory-control.*"},
	},
	{
		lost: "with cgroups a container's memory has a hard limit, and no soft limit or swappiness of your choice",
		asks: patterns{nm + "resource.memory.enforced", nm + "resource.memory.cgroups.*"}, asHere: []string{"true", "0"},
	},
	{
		lost: "the node mounts no cgroups, and uses only those that are mounted",
		asks: patterns{nm + "linux-container-executor.cgroups.mount"}, asHere: isFalse,
	},
	{
		lost: "containers' use of disks and of the network is not limited or tagged",
		asks: patterns{nm + "resource.disk.enabled", nm + "resource.network.enabled", nm + "network-tagging-handler.enabled"},

		asHere: isFalse,
		tunes:  patterns{nm + "resource.network.*", nm + "network-tagging.*"},
	},
	{
		lost: "containers are not bound to NUMA nodes",
		asks: patterns{nm + "numa-awareness.enabled"}, asHere: isFalse, tunes: patterns{nm + "numa-awareness.*"},
	},
	{
		lost: "the node finds no devices but GPUs", fix: "count others with " + nm + "resource-type.NAME",
		asks: patterns{nm + "pluggable-device-framework.enabled"}, asHere: isFalse,
		tunes: patterns{nm + "pluggable-device-framework.*", nm + "resource-plugins.fpga.*"},
	},
	{lost: "containers get no CSI volumes", asks: patterns{nm + "csi-driver.names"}, tunes: patterns{nm + "csi-driver*"}},
	{
		lost: "a disk's check does not read the files on it",
		asks: patterns{nm + "disk-health-checker.working-dir-content-accessibility-validation.enabled"}, asHere: isFalse,
	},
	{
		lost: "containers' files on the nodes are not encrypted",
		asks: patterns{"yarn.intermediate-data-encryption.enable"}, asHere: isFalse,
	},
	{
		lost: "only the services in " + nm + "aux-services run",
		asks: patterns{nm + "aux-services.manifest.enabled"}, asHere: isFalse, tunes: patterns{nm + "aux-services.manifest*"},
	},
	{
		lost: "Spark's executors fetch every block, with no push-based shuffle",
		asks: patterns{"spark.shuffle.push.server.mergedShuffleFileManagerImpl"}, asHere: []string{"NoOpMergedShuffleFileManager"},
		tunes: patterns{"spark.shuffle.push.*"},
	},
}
