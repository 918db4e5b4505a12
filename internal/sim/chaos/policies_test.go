package chaos

import (
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/capacity"
	"heddle/internal/conf"
	"heddle/internal/fair"
	"heddle/internal/fifo"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var schedSettings = sched.Settings{
	MinSize: yarn.Size(1024, 1), MaxSize: yarn.Size(8192, 4), Heartbeat: beat, MaxPriority: 2, Checked: true,
}

// A policy has several versions of its queues, for refreshes and restarts. Queues a and b are in all of them, and c
// in some. Their limits bind, but always leave room for one task beside the masters.
type policy struct {
	name     string
	versions []sched.Config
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

var fairVersions = []string{
	`<queue name="a"/><queue name="b"><weight>3</weight></queue>`,
	`<queue name="a"><maxResources>16384 mb, 16 vcores</maxResources><maxRunningApps>2</maxRunningApps></queue>
	<queue name="b"><minResources>8192 mb, 8 vcores</minResources><schedulingPolicy>fifo</schedulingPolicy></queue>
	<queue name="c"><maxAMShare>0.3</maxAMShare></queue>`,
	`<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy><userMaxAppsDefault>2</userMaxAppsDefault>
	<queue name="a"/><queue name="b"><maxRunningApps>1</maxRunningApps></queue><queue name="c"><weight>2</weight></queue>`,
}

func loadPolicies(t *testing.T) []policy {
	capacities, fairs := policy{name: "capacity"}, policy{name: "fair"}
	for _, version := range capacityVersions {
		values := map[string]string{}
		for key, value := range version {
			values["yarn.scheduler.capacity."+key] = value
		}
		config, _, err := capacity.Load(conf.FromMap(values), schedSettings)
		if err != nil {
			t.Fatal(err)
		}
		capacities.versions = append(capacities.versions, config)
	}
	for _, version := range fairVersions {
		file := filepath.Join(t.TempDir(), "fair-scheduler.xml")
		if err := os.WriteFile(file, []byte("<allocations>"+version+"</allocations>"), 0o600); err != nil {
			t.Fatal(err)
		}
		config, _, err := fair.Load(conf.FromMap(map[string]string{
			"yarn.scheduler.fair.allocation.file": file, "yarn.scheduler.fair.assignmultiple": "true",
			"yarn.scheduler.fair.locality.threshold.node": "0.5",
		}), schedSettings)
		if err != nil {
			t.Fatal(err)
		}
		fairs.versions = append(fairs.versions, config)
	}
	return []policy{{"fifo", []sched.Config{fifo.Config{MinSize: schedSettings.MinSize}}}, capacities, fairs}
}
