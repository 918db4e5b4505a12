package local

import (
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestAnyMachineHoldsADefaultSparkJob(t *testing.T) {
	const sparkMB, driverAndExecutors = 1408, 3
	for _, machineMB := range []int64{0, 2048, 7800, 1 << 20} {
		for nodes := 1; nodes <= MaxNodes; nodes++ {
			size := nodeSize(machineMB, nodes)
			if fit := int(size[yarn.Memory]/sparkMB) * nodes; fit < driverAndExecutors {
				t.Errorf("%d nodes of %v on %d MB hold %d containers", nodes, size, machineMB, fit)
			}
		}
	}
}

func TestNodesShareALargeMachine(t *testing.T) {
	if got := nodeSize(64<<10, 4)[yarn.Memory]; got != 12<<10 {
		t.Errorf("each of 4 nodes on 64 GB has %d MB, want a quarter of three quarters", got)
	}
}

func TestADefaultGivesWayToItsDeprecatedName(t *testing.T) {
	const deprecated = "jobclient.completion.poll.interval"
	user, err := conf.Load("", []string{deprecated + "=7"})
	if err != nil {
		t.Fatal(err)
	}
	plan := &configPlan{user: user, dir: &directory{path: t.TempDir()}, hosts: []string{loopback}, ports: map[string]string{}}
	values := plan.frameworkDefaults()
	if values["mapreduce.client.completion.pollinterval"] != "" || values["mapreduce.client.progressmonitor.pollinterval"] != "200" {
		t.Errorf("beside %s, the defaults are %v", deprecated, values)
	}
	if site := siteOf(deprecated); site != mapredSite {
		t.Errorf("%s is written to %s, which mapred-default.xml overrides", deprecated, site)
	}
}
