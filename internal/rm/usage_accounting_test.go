package rm

import (
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func (r *rig) wantUsage(want map[string]core.ResourceTime) (total core.Figures) {
	r.t.Helper()
	byQueue := map[string]*core.Figures{}
	for page, err := range r.reader.usage(r.t.Context(), time.Time{}, time.Time{}) {
		ok(r.t, err)
		for i := range page {
			if byQueue[page[i].Queue] == nil {
				byQueue[page[i].Queue] = new(core.Figures)
			}
			byQueue[page[i].Queue].Add(&page[i].Figures)
			total.Add(&page[i].Figures)
		}
	}
	if !maps.EqualFunc(byQueue, want, func(got *core.Figures, want core.ResourceTime) bool { return got.Allocated == want }) {
		r.t.Fatalf("the usage is %+v in all, in %d queues; want %+v", total.Allocated, len(byQueue), want)
	}
	return total
}

func TestUsageFollowsAnApplicationFromQueueToQueueAndAcrossRestarts(t *testing.T) {
	site := map[string]string{
		capacityRoot + "queues": "a,b", capacityRoot + "a.capacity": "50", capacityRoot + "b.capacity": "50",
		"yarn.resource-types": yarn.GPUName, "yarn.scheduler.capacity.resource-calculator": "DominantResourceCalculator",
	}
	held := func(seconds float64) core.ResourceTime {
		return core.ResourceTime{MemorySeconds: 1024 * seconds, VCoreSeconds: seconds, GPUSeconds: 2 * seconds}
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, site)
		node := yarn.RegisterNodeManagerRequest{
			ID: yarn.NodeID{Host: "127.0.0.1", Port: 1}, Size: yarn.Resource{8192, 8, 8}, Health: yarn.Health{Healthy: true},
		}
		n := &fakeNode{rig: r, id: node.ID}
		var err error
		n.registration, err = r.resourceTracker.RegisterNode(as("yarn"), node)
		ok(t, err)
		m := r.submit("a").register()
		ask := asking(1)
		ask.Asks[0].Size = yarn.Resource{1024, 1, 2}
		status := running(m.allocate(ask).Allocated[0])
		n.heartbeatFor(25*time.Second, status)
		r.wantUsage(map[string]core.ResourceTime{"root.a": held(25)})

		ok(t, r.clients.Move(as("ann"), m.id, "b"))
		n.heartbeatFor(3*time.Second, status)
		status.Use = &yarn.ContainerUse{Millis: 28_000, MemoryMBMillis: 2_800_000, CPUMillis: 7000, GPUMillis: 40_000, GPUBusyMillis: 9000}
		n.heartbeat(status) // only the use is new
		total := r.wantUsage(map[string]core.ResourceTime{"root.a": held(25), "root.b": held(3)})
		if total.Used != (core.ResourceTime{MemorySeconds: 2800, VCoreSeconds: 7, GPUSeconds: 9}) || total.Measured.GPUSeconds != 40 {
			t.Errorf("it has used %+v of %+v", total.Used, total.Measured)
		}

		r.stop()
		time.Sleep(time.Minute)
		r = r.restart(site)
		node.Containers = []yarn.NodeContainer{{ContainerStatus: status}}
		_, err = r.resourceTracker.RegisterNode(as("yarn"), node)
		ok(t, err)
		_, err = r.clients.Kill(as("ann"), m.id, "")
		ok(t, err)
		if line := r.logged.line("application ended"); !strings.Contains(line, "queue=root.b") || !strings.Contains(line, "gpu_seconds=176") {
			t.Errorf("the log has %q", line)
		}
		time.Sleep(11 * time.Minute) // in which the journal is folded
		r.restart(site).wantUsage(map[string]core.ResourceTime{"root.a": held(25), "root.b": held(63)})
	})
}
