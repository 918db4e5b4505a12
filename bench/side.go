package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"

	"heddle/bench/load"
	"heddle/e2e/harness"
)

// A side is Hadoop or Heddle, and what the run asks of it.
type side struct {
	options
	kind harness.Kind
}

type policy string

const (
	fair     policy = "fair"
	capacity policy = "capacity"
)

const (
	rmPrefix  = "yarn.resourcemanager."
	rmPackage = "org.apache.hadoop.yarn.server.resourcemanager."
)

var schedulerClass = map[policy]string{
	fair:     rmPackage + "scheduler.fair.FairScheduler",
	capacity: rmPackage + "scheduler.capacity.CapacityScheduler",
}

// What makes Hadoop's ResourceManager fastest on a small machine.
var (
	tunedJava     = []string{"-XX:+UseParallelGC", "-Xms6g", "-Xmx6g"}
	tunedSettings = map[string]string{
		rmPrefix + "resource-tracker.client.thread-count": "2",
		rmPrefix + "scheduler.client.thread-count":        "2",
		"ipc.server.handler.queue.size":                   "2500", // for each thread
		"yarn.scheduler.fair.assignmultiple":              "true",
		"yarn.scheduler.fair.dynamic.max.assign":          "false",
		"yarn.scheduler.fair.max.assign":                  "10",
		"yarn.scheduler.fair.update-interval-ms":          "2000",
	}
	tunedCapacity = map[string]string{
		"yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": "10",
		"yarn.scheduler.capacity.schedule-asynchronously.enable":                   "false", // or its shares are far off
	}
)

// hadoopStore turns on Hadoop's fastest store. Ours is on by default.
func hadoopStore(dir string) map[string]string {
	class, key, place := "LeveldbRMStateStore", "leveldb-state-store.path", dir
	if runtime.GOARCH != "amd64" { // its jar has LevelDB for x86 alone
		class, key, place = "FileSystemRMStateStore", "fs.state-store.uri", "file://"+dir
	}
	return map[string]string{
		rmPrefix + "recovery.enabled": "true", rmPrefix + "store.class": rmPackage + "recovery." + class, rmPrefix + key: place,
	}
}

// A cluster is a configuration in a temporary directory.
type cluster struct{ *harness.Cluster }

// newCluster takes Heddle's binary from beside this one, where bench/run has built it.
func newCluster(o harness.Options) (c cluster, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	o.Binary = filepath.Join(filepath.Dir(self), "heddle")
	c.Cluster, err = harness.NewCluster(o)
	if err != nil {
		_ = os.RemoveAll(o.Dir)
	}
	return c, err
}

// plainCluster has each side's own defaults.
func (s side) plainCluster() (cluster, error) {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return cluster{}, err
	}
	o := harness.Options{Dir: dir}
	if s.kind == harness.Hadoop { // or a node that is up first would sleep for a second
		o.Settings = map[string]string{"ipc.client.connect.retry.interval": "20", "ipc.client.connect.max.retries": "10000"}
	}
	return newCluster(o)
}

// tunedCluster has the load's queues, and a state store.
func (s side) tunedCluster(p policy) (cluster, error) {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return cluster{}, err
	}
	o := harness.Options{Dir: dir, Settings: map[string]string{rmPrefix + "scheduler.class": schedulerClass[p]}}
	if p == fair {
		file := filepath.Join(dir, "fair-scheduler.xml")
		o.Settings["yarn.scheduler.fair.allocation.file"] = file
		if err := os.WriteFile(file, []byte(load.FairQueues(s.shape.Queues)), 0o644); err != nil {
			return cluster{}, errors.Join(err, os.RemoveAll(dir))
		}
	} else {
		o.Queues = load.CapacityQueues(s.shape.Queues)
	}
	if s.kind == harness.Hadoop {
		o.JavaOptions, o.JavaLog = tunedJava, "WARN"
		maps.Copy(o.Settings, tunedSettings)
		maps.Copy(o.Settings, hadoopStore(filepath.Join(dir, "state")))
		if p == capacity {
			maps.Copy(o.Queues, tunedCapacity)
		}
	}
	return newCluster(o)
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
