package conf

const (
	onlyWithKerberos = "it counts only with Kerberos"
	forHadoopsStore  = "`heddle state import` and the guard at start-up find Hadoop's store by it, so keep it until that store is deleted"
)

// harmlessSettings make no difference here, whatever their values. The first group that lists a name gives the reason.
var harmlessSettings = []struct {
	reason string
	names  patterns
}{
	{"there are no pools of threads to size", patterns{
		"*thread-count", "*threads-count", "*pool-size", "*threadpool.size", "*.threads", "*ThreadsPercent", "*Threads",
		"ipc.server.handler.queue.size", "ipc.server.read.connection-queue.size",
	}},
	{"it is for Java, which the daemons do not run on", patterns{
		nm + "container-localizer.*", "hadoop.security.java.*", "hadoop.security.secure.random.*", "hadoop.security.random.*",
		"hadoop.security.openssl.*", "hadoop.security.uid.cache.secs", "hadoop.security.resolver.impl", "hadoop.rpc.socket.factory.*",
		nm + "resource-calculator.class", nm + "container-monitor.*.class", "yarn.node-labels.fs-store.impl.class",
		"yarn.node-attribute.fs-store.impl.class",
		"yarn.log-aggregation.file-controller.*", "yarn.is.minicluster", "yarn.registry.class",
	}},
	{"it is for Hadoop's dispatcher of events", patterns{"yarn.dispatcher.*", nm + "dispatcher.*"}},
	{"it is for jobs, which call the timeline server themselves", patterns{
		"yarn.timeline-service.enabled", "yarn.timeline-service.version*",
	}},
	{"it counts only with yarn.timeline-service.enabled", patterns{"*.system-metrics-publisher.enabled"}},
	{forHadoopsStore, patterns{
		rm + "store.class", rm + "fs.state-store.uri", rm + "leveldb-state-store.path", rm + "zk-state-store.parent-path",
		"yarn.scheduler.configuration.*path",
	}},
	{"the history of the queues is bounded by yarn.scheduler.configuration.store.max-logs", patterns{
		"yarn.scheduler.configuration.max.version",
	}},
	{"it counts only with CORS, which is off for this daemon", patterns{"hadoop.http.cross-origin.*"}},
	{"it is for Windows", patterns{nm + "windows-*"}},
	{onlyWithKerberos, patterns{
		"*.keytab", "*.principal", "*.spnego-*", "hadoop.http.authentication.*", "hadoop.security.kerberos.*", "hadoop.security.dns.*",
		"*.principal.pattern", "hadoop.security.service.user.name.key", rm + "webapp.delegation-token-*",
	}},
	{"it counts only when a password is read from a store in " + ProviderPathKey, patterns{"hadoop.security.credstore.*"}},
	{"it counts only with HTTPS or TLS", patterns{
		"*.https.address", "hadoop.zk.ssl.*", "mapreduce.shuffle.ssl.*", "tez.shuffle.ssl.*",
	}},
	{"it counts only with a group mapping other than the operating system's", patterns{"hadoop.security.group.mapping.*"}},
	{"it counts only with LinuxContainerExecutor", patterns{nm + "linux-container-executor.nonsecure-mode.*"}},
	{"it is for the program container-executor, whose work the node does itself", patterns{
		nm + "linux-container-executor.group", nm + "linux-container-executor.path",
	}},
	{"the node finds out which version of cgroups the machine has, and removes a cgroup as soon as it is empty", patterns{
		nm + "linux-container-executor.cgroups.v2.enabled", nm + "linux-container-executor.cgroups.delete-*",
	}},
	{"it is for a runtime that is not allowed, or for a Docker daemon, squashfs layers or privileges, which Heddle does without", patterns{
		nm + "runtime.linux.*",
	}},
	{"it is for clients, and a node never stops trying to reach its ResourceManager", patterns{
		rm + "connect.*", nm + "resourcemanager.connect.*",
	}},
	{"there is no such port", patterns{nm + "localizer.address", nm + "collector-service.*", "yarn.web-proxy.bind-host"}},
	{"it is done when it is due, without this interval", patterns{
		"*liveness-monitor.interval-ms", "*liveliness-monitor.interval-ms", rm + "application-timeouts.monitor.interval-ms",
		rm + "decommissioning-nodes-watcher.*", rm + "delayed.delegation-token.*",
		nm + "localizer.cache.cleanup.interval-ms", "*.compaction-interval-secs",
		"yarn.scheduler.capacity.schedule-asynchronously.scheduling-interval-ms", "yarn.scheduler.capacity.*.sorting-interval.ms",
	}},
	{"it tunes how Hadoop keeps its state", patterns{
		rm + "fs.state-store.*retr*", rm + "nodestore-rootdir.*", "yarn.node-labels.fs-store.retry-policy-spec", "yarn.fs-store.*",
		rm + "leveldb-state-store.*", rm + "zk-appid-node.*", rm + "zk-num-retries",
		"hadoop.zk.num-retries", rm + "ha.failover-controller.*", rm + "ha.curator-leader-elector.enabled", rm + "epoch*",
		"yarn.fail-fast", rm + "fail-fast", rm + "zk-delegation-token-*", "spark.shuffle.service.db.*",
	}},
	{"it tunes a cache, a buffer or a wait inside Hadoop", patterns{
		"ipc.server.*", "hadoop.http.idle_timeout.ms", "yarn.apps.cache.*", "hadoop.security.groups.*", "hadoop.security.hostname.cache.*",
		rm + "node-ip-cache.*", rm + "activities-manager.*", rm + "nodemanager-connect-retries", rm + "proxy.*timeout*",
		rm + "placement-constraints.*", rm + "max-log-aggregation-diagnostics-in-memory", rm + "scheduler.autocorrect.*",
		nm + "local-cache.max-files-per-directory", nm + "process-kill-wait.ms", nm + "container-executor.exit-code-file.*",
		nm + "container-diagnostics-maximum-size", nm + "disk-validator", nm + "resource-plugins.gpu.discovery-max-errors",
		"mapreduce.shuffle.*cache*", "mapreduce.shuffle.transfer*", "mapreduce.shuffle.listen.queue.size", "mapreduce.shuffle.readahead.*",
		"mapreduce.shuffle.max.session-open-files", "spark.shuffle.io.*", "spark.shuffle.*cache*", "spark.shuffle.maxChunks*",
		"tez.shuffle.*cache*", "tez.shuffle.transfer*", "tez.shuffle.listen.queue.size", "tez.shuffle.readahead.*",
		"tez.shuffle.max.session-open-files",
	}},
	{"it tunes Hadoop's own log, metrics or pages", patterns{
		"hadoop.http.jmx.*", "hadoop.http.metrics.enabled", "hadoop.user.group.metrics.*", rm + "metrics.*", "yarn.log-aggregation.debug.*",
		"yarn.webapp.filter-invalid-xml-chars", "yarn.webapp.ui1.*",
		"spark.yarn.shuffle.service.*.namespace",
	}},
	{"it is done anyway", patterns{"spark.shuffle.service.enabled", "spark.yarn.shuffle.stopOnFailure"}},
}
