package chaos

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity"
	"heddle/internal/sched/fair"
	"heddle/internal/sched/fifo"
	"heddle/internal/sched/schedtest"
	"heddle/internal/yarn"
)

var schedSettings = sched.Settings{
	MinSize: yarn.Size(1024, 1), MaxSize: yarn.Size(8192, 4), Heartbeat: heartbeatInterval, MaxPriority: 2, Checked: true, Labels: true,
}

// A policy has several versions of its queues, for refreshes and restarts. Queues a and b are in all of them, and c
// in some. Their limits bind, but always leave enough for one task beside the AMs.
type policy struct {
	name     string
	labelled bool
	versions []version
	gangGB   map[string]int // by queue: a gang of this size fits beside its AM in every version, and that of a fits in c too
}

type version struct {
	sched.Config
	preempts bool
}

var capacityVersions = []map[string]string{
	{"root.queues": "a,b", "root.a.capacity": "50", "root.b.capacity": "50", "maximum-am-resource-percent": "0.3"},
	{
		"root.queues": "a,b,c", "root.a.capacity": "40", "root.b.capacity": "40", "root.c.capacity": "20",
		"root.a.maximum-capacity": "50", "root.a.minimum-user-limit-percent": "50", "root.b.ordering-policy": "fair",
		"root.c.user-limit-factor": "3", "root.b.max-parallel-apps": "1",
	},
	{
		"root.queues": "a,b,c", "root.a.capacity": "30", "root.b.capacity": "30", "root.c.capacity": "40",
		"root.a.user-limit-factor": "2", "root.b.user-limit-factor": "4", "root.c.state": "STOPPED", "max-parallel-apps": "2",
		"maximum-am-resource-percent": "0.5", "node-locality-delay": "2",
		"resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
	},
}

// Every version but the first comes with and without preempting.
var preempting = map[string]string{
	"yarn.resourcemanager.scheduler.monitor.enable":                                   "true",
	"yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval":            "500",
	"yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill":           "1500",
	"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled": "true",
	"yarn.scheduler.fair.preemption":                                                  "true",
	"yarn.scheduler.fair.preemption.cluster-utilization-threshold":                    "0.3",
	"yarn.scheduler.fair.waitTimeBeforeKill":                                          "1500",
}

const (
	label    = "x"
	timeouts = `<defaultFairSharePreemptionTimeout>0</defaultFairSharePreemptionTimeout>` +
		`<defaultMinSharePreemptionTimeout>1</defaultMinSharePreemptionTimeout>`
)

var fairVersions = []string{
	`<queue name="a"/><queue name="b"><weight>3</weight></queue>`,
	`<queue name="a"><maxResources>16384 mb, 16 vcores</maxResources><maxRunningApps>2</maxRunningApps></queue>
	<queue name="b"><minResources>8192 mb, 8 vcores</minResources><schedulingPolicy>fifo</schedulingPolicy></queue>
	<queue name="c"><maxAMShare>0.3</maxAMShare></queue>`,
	`<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy><userMaxAppsDefault>2</userMaxAppsDefault>
	<queue name="a"/><queue name="b"><maxRunningApps>1</maxRunningApps></queue><queue name="c"><weight>2</weight></queue>`,
}

func loadPolicies(t *testing.T) []policy {
	capacities := policy{name: "capacity", labelled: true, gangGB: map[string]int{"a": 10, "b": 10}}
	fairs := policy{name: "fair", gangGB: map[string]int{"a": 14, "b": 20}}
	for i, settings := range capacityVersions {
		values := map[string]string{}
		for key, value := range settings {
			values["yarn.scheduler.capacity."+key] = value
		}
		for queue, part := range map[string]string{"root": "100", "root.a": "60", "root.b": "40"} {
			values["yarn.scheduler.capacity."+queue+".accessible-node-labels."+label+".capacity"] = part
		}
		addVersion(t, &capacities, capacity.Load, values, i > 0)
	}
	for i, queues := range fairVersions {
		file := filepath.Join(t.TempDir(), "fair-scheduler.xml")
		if err := os.WriteFile(file, []byte("<allocations>"+timeouts+queues+"</allocations>"), 0o600); err != nil {
			t.Fatal(err)
		}
		addVersion(t, &fairs, fair.Load, map[string]string{
			"yarn.scheduler.fair.allocation.file": file, "yarn.scheduler.fair.assignmultiple": "true",
			"yarn.scheduler.fair.locality.threshold.node": "0.5",
		}, i > 0)
	}
	fifos := policy{name: "fifo", gangGB: map[string]int{"a": 20, "b": 20}}
	fifos.versions = []version{{Config: fifo.Config{MinSize: schedSettings.MinSize}}}
	return []policy{fifos, capacities, fairs}
}

func addVersion[C sched.Config](t *testing.T, p *policy, load schedtest.Loader[C], values map[string]string, preempts bool) {
	if preempts {
		values["heddle.queue.root.c.max-wait-ms"] = "4000"
		values["heddle.queue.root.a.usage-half-life"] = "20s"
		addVersion(t, p, load, maps.Clone(values), false)
		if len(p.versions)%4 == 0 { // so one version that preempts orders its queues by recent usage, and one does not
			values["heddle.queue.root.usage-half-life"] = "5s"
		}
		maps.Copy(values, preempting)
	}
	c := conf.FromMap(values)
	config, _, err := load(c, schedSettings)
	if err != nil {
		t.Fatal(err)
	}
	p.versions = append(p.versions, version{sched.WithQueueSettings(config, c.Reader()), preempts})
}
