package rm

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestTheAllocationsOfResourceTypesWinUnderEachScheduler(t *testing.T) {
	for _, scheduler := range []string{"CapacityScheduler", "FairScheduler", "FifoScheduler"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, map[string]string{
				ClassKey: scheduler, "yarn.scheduler.increment-allocation-mb": "100",
				"yarn.scheduler.minimum-allocation-mb": "512", "yarn.resource-types.memory-mb.minimum-allocation": "300",
				"yarn.scheduler.maximum-allocation-mb": "2048", "yarn.resource-types.memory-mb.maximum-allocation": "3000",
				"yarn.scheduler.maximum-allocation-vcores": "3", "yarn.resource-types.vcores.maximum-allocation": "-1",
			})
			small := yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: "small"}, Size: yarn.Size(299, 1)}
			registration, _ := r.resourceTracker.RegisterNode(as("yarn"), small)
			if !strings.HasSuffix(registration.Diagnostics, "lower yarn.resource-types.memory-mb.minimum-allocation") {
				t.Errorf("%s tells a small node %q", scheduler, registration.Diagnostics)
			}
			n := r.node(1)
			m := r.submit("default").register()
			ask := func(size yarn.Resource) yarn.AllocateRequest {
				return yarn.AllocateRequest{ResponseID: m.responseID, Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: size, Count: 1}}}
			}
			for asked, want := range map[int64]int64{100: 300, 3000: 3000} {
				granted := m.allocate(ask(yarn.Size(asked, 1))).Allocated
				n.heartbeat()
				granted = append(granted, m.allocate(yarn.AllocateRequest{}).Allocated...)
				if len(granted) != 1 || granted[0].Size[yarn.Memory] != want {
					t.Errorf("%s grants %v for %d MB, want %d", scheduler, granted, asked, want)
				}
			}
			for size, key := range map[yarn.Resource]string{
				yarn.Size(3001, 1): "yarn.resource-types.memory-mb.maximum-allocation",
				yarn.Size(300, 4):  "yarn.scheduler.maximum-allocation-vcores",
			} {
				if _, err := m.applicationMasters.Allocate(m.ctx, ask(size)); !strings.HasSuffix(fmt.Sprint(err), "raise "+key) {
					t.Errorf("%s answers %v with %v, want it to name %s", scheduler, size, err, key)
				}
			}
		})
	}
}

func TestProblemsWithAllocationsNameTheSettingThatApplies(t *testing.T) {
	const types = "yarn.resource-types.vcores."
	for _, c := range []struct {
		settings map[string]string
		want     string
	}{
		{map[string]string{types + "minimum-allocation": "3", types + "maximum-allocation": "2"},
			"above the largest, 2; lower it, or raise " + types + "maximum-allocation"},
		{map[string]string{types + "maximum-allocation": "2", "yarn.scheduler.maximum-allocation-vcores": "8"},
			"yarn.scheduler.maximum-allocation-vcores: ignored, since " + types + "maximum-allocation is set"},
		{map[string]string{types + "maximum-allocation": "2", "yarn.scheduler.capacity.root.maximum-allocation-vcores": "3"},
			"lower it, or raise " + types + "maximum-allocation"},
		{map[string]string{types + "maximum-allocation": "-2"}, types + "maximum-allocation: "},
	} {
		_, warnings, err := ParseSettings(conf.FromMap(c.settings))
		if got := fmt.Sprint(warnings, err); !strings.Contains(got, c.want) {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}
