package main

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"runtime"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/sasl"
)

// A build is a column of the table.
type build string

const (
	shipped build = "Hadoop as shipped"
	tuned   build = "Hadoop tuned"
	heddle  build = "Heddle"
)

func (b build) kind() harness.Kind {
	if b == heddle {
		return harness.Heddle
	}
	return harness.Hadoop
}

type policy string

const (
	fair     policy = "fair"
	capacity policy = "capacity"
)

const (
	rmPrefix  = "yarn.resourcemanager."
	rmPackage = "org.apache.hadoop.yarn.server.resourcemanager."

	offSwitchKey = "yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments"
)

var schedulerClass = map[policy]string{
	fair:     rmPackage + "scheduler.fair.FairScheduler",
	capacity: rmPackage + "scheduler.capacity.CapacityScheduler",
}

// What makes Hadoop fastest on a small machine.
var (
	tunedJava     = []string{"-XX:+UseParallelGC", "-Xms6g", "-Xmx6g"}
	tunedSettings = map[string]string{
		rmPrefix + "resource-tracker.client.thread-count":   "2",
		rmPrefix + "scheduler.client.thread-count":          "2",
		"ipc.server.handler.queue.size":                     "2500", // for each thread
		"yarn.scheduler.fair.assignmultiple":                "true",
		"yarn.scheduler.fair.dynamic.max.assign":            "false",
		"yarn.scheduler.fair.max.assign":                    "10",
		"yarn.scheduler.fair.update-interval-ms":            "2000",
		"yarn.nodemanager.log-container-debug-info.enabled": "false",
		"yarn.nodemanager.container-monitor.enabled":        "false",
	}
	tunedCapacity = map[string]string{
		offSwitchKey: "10",
		"yarn.scheduler.capacity.schedule-asynchronously.enable": "false", // or its shares are far off
	}
)

// longExpiries let a cluster be stopped while the others have their turns.
var longExpiries = map[string]string{
	"yarn.nm.liveness-monitor.expiry-interval-ms":           "7200000",
	"yarn.am.liveness-monitor.expiry-interval-ms":           "7200000",
	rmPrefix + "rm.container-allocation.expiry-interval-ms": "7200000",
}

// hadoopStore turns on Hadoop's fastest store. Ours is on by default.
func hadoopStore(dir string) map[string]string {
	class := "LeveldbRMStateStore"
	key := "leveldb-state-store.path"
	place := dir
	if runtime.GOARCH != "amd64" { // its jar has LevelDB for x86 alone
		class = "FileSystemRMStateStore"
		key = "fs.state-store.uri"
		place = "file://" + dir
	}
	return map[string]string{
		rmPrefix + "recovery.enabled": "true", rmPrefix + "store.class": rmPackage + "recovery." + class, rmPrefix + key: place,
	}
}

// A setup is one way to configure a cluster.
type setup struct {
	build    build
	policy   policy
	binary   string            // in place of this checkout's, if not empty
	variant  string            // what tells its figures from those of the same build
	settings map[string]string // on top of the build's
	capacity map[string]string // likewise, for capacity-scheduler.xml
	failover bool
	queues   int  // to start with, in place of -queues, if not 0
	oneQueue bool // the default one, in place of the load's

	unixUsers  bool            // see harness.Options
	protection sasl.Protection // of RPC under Kerberos; 0 for no Kerberos
	scraped    bool            // its /metrics are read each second while its rate is measured
}

// A cluster is a configuration in a temporary directory.
type cluster struct{ *harness.Cluster }

// sibling is a program that bench/run has built beside this one.
func sibling(name string) string { return filepath.Join(filepath.Dir(os.Args[0]), name) }

func newCluster(o harness.Options) (c cluster, err error) {
	c.Cluster, err = harness.NewCluster(o)
	if err != nil {
		_ = os.RemoveAll(o.Dir)
	}
	return c, err
}

// configure makes a cluster with the load's queues, and a state store.
func (o options) configure(u setup) (cluster, error) {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return cluster{}, err
	}
	queues := cmp.Or(u.queues, o.shape.Queues)
	h := harness.Options{Dir: dir, Binary: sibling("heddle"), Failover: u.failover, Settings: maps.Clone(longExpiries)}
	h.UnixUsers = u.unixUsers
	if u.protection != 0 {
		h.Kerberos = true
		h.CoreSite = kerberosSettings(u.protection)
	}
	h.Settings[rmPrefix+"scheduler.class"] = schedulerClass[u.policy]
	if u.policy == fair {
		h.Settings["yarn.scheduler.fair.allocation.file"] = filepath.Join(dir, "conf", "fair-scheduler.xml")
	}
	if !u.oneQueue {
		h.Queues = u.capacityQueues(queues)
	}
	if o.profile {
		h.Binary = sibling("profiled")
	}
	h.Binary = cmp.Or(u.binary, h.Binary)
	if u.build != heddle {
		h.Settings["ipc.client.idlethreshold"] = "1000000" // or it hangs up on peers that it is slow to get round to
		if !u.failover {
			maps.Copy(h.Settings, hadoopStore(filepath.Join(dir, "state")))
		}
	}
	if u.build == tuned {
		h.JavaOptions = tunedJava
		h.JavaLog = "WARN"
		maps.Copy(h.Settings, tunedSettings)
	}
	maps.Copy(h.Settings, u.settings)
	c, err := newCluster(h)
	if err != nil {
		return c, err
	}
	return c, c.writeFairQueues(queues)
}

func (c cluster) writeFairQueues(queues int) error {
	return os.WriteFile(filepath.Join(c.ConfDir, "fair-scheduler.xml"), []byte(load.FairQueues(queues)), 0o644)
}

func (u setup) capacityQueues(queues int) map[string]string {
	settings := load.CapacityQueues(queues)
	if u.build == tuned {
		maps.Copy(settings, tunedCapacity)
	}
	maps.Copy(settings, u.capacity)
	return settings
}

// A side is Hadoop or Heddle, in a benchmark that has one configuration for each.
type side struct {
	options
	kind harness.Kind
}

// plainCluster has each side's own defaults.
func (s side) plainCluster() (cluster, error) {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return cluster{}, err
	}
	o := harness.Options{Dir: dir, Binary: sibling("heddle")}
	if s.kind == harness.Hadoop { // or a node that is up first would sleep for a second
		o.Settings = map[string]string{"ipc.client.connect.retry.interval": "20", "ipc.client.connect.max.retries": "10000"}
	}
	return newCluster(o)
}

func (s side) tunedCluster(p policy) (cluster, error) {
	if s.kind == harness.Heddle {
		return s.configure(setup{build: heddle, policy: p})
	}
	return s.configure(setup{build: tuned, policy: p})
}

func (c cluster) startResourceManager(ctx context.Context, kind harness.Kind) (*harness.Daemon, error) {
	rm, err := c.ResourceManager(kind)
	if err != nil {
		return nil, err
	}
	return rm, rm.Start(ctx)
}

func (c cluster) addresses() load.Addresses {
	return load.Addresses{
		Client: c.Settings[harness.ClientAddress], Scheduler: c.Settings[harness.SchedulerAddress], Tracker: c.Settings[harness.TrackerAddress],
	}
}

// discard stops the daemons and removes their files.
func (c cluster) discard() {
	c.Close()
	_ = os.RemoveAll(c.Dir)
}
