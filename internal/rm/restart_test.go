package rm

import (
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

func (r *rig) restart(site map[string]string) *rig {
	r.stop()
	return startRig(r.t, r.dir, site)
}

func TestACleanStopKeepsAllResourceSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		granted := m.allocate(asking(2)).Allocated
		n.heartbeatFor(3*time.Second, running(granted[0]), running(granted[1]))
		n.heartbeat(running(granted[0]), exited(granted[1]))
		n.heartbeatFor(2*time.Second, running(granted[0]))
		r.stop()
		time.Sleep(time.Minute)

		r = r.restart(nil)
		if got := r.report(m.id).Usage; got.MemorySeconds != 8*1024 || got.VCoreSeconds != 8 {
			t.Errorf("before the node is back, the usage is %+v", got)
		}
		r.node(1, yarn.NodeContainer{ContainerStatus: running(granted[0])})
		if got := r.report(m.id).Usage; got.MemorySeconds != 68*1024 || got.VCoreSeconds != 68 {
			t.Errorf("with a container that ran through the outage, the usage is %+v", got)
		}
	})
}

func TestAGivenSizeOutlastsARestartUntilTheNodesOwnChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		var containers []yarn.NodeContainer
		var statuses []yarn.ContainerStatus
		for _, c := range m.allocate(asking(3)).Allocated {
			containers = append(containers, yarn.NodeContainer{ContainerStatus: running(c)})
			statuses = append(statuses, running(c))
		}
		given := yarn.Size(2048, 2)
		ok(t, r.admin.ResizeNodes(as("ann"), []yarn.NodeResize{{ID: n.id, Size: given, OverCommitTimeout: 5 * time.Second}}))

		r = r.restart(nil)
		n = r.node(1, containers...)
		n.heartbeatFor(7*time.Second, statuses...)
		if report := r.reader.nodes(nil)[0]; n.registration.Size != given || report.Size != given || report.Used != given {
			t.Fatalf("the node is told %v, and is reported as %+v", n.registration.Size, report)
		}

		for _, c := range []struct {
			why       string
			own, want yarn.Resource
		}{
			{"a Java node repeats the given size", given, given},
			{"it has restarted", yarn.Size(4096, 4), given},
			{"its settings have changed", yarn.Size(8192, 8), yarn.Size(8192, 8)},
			{"they have changed back", yarn.Size(4096, 4), yarn.Size(4096, 4)},
		} {
			r = r.restart(nil)
			request := yarn.RegisterNodeManagerRequest{ID: n.id, Size: c.own, Health: yarn.Health{Healthy: true}}
			_, err := r.resourceTracker.RegisterNode(as("yarn"), request)
			ok(t, err)
			if got := r.reader.nodes(nil)[0].Size; got != c.want {
				t.Errorf("%s: it has %v, want %v", c.why, got, c.want)
			}
		}
	})
}

func TestADecommissionKeepsItsTimeLimitAcrossARestart(t *testing.T) {
	for limit, want := range map[time.Duration]yarn.NodeState{
		20 * time.Second: yarn.NodeDecommissioned,
		-time.Second:     yarn.NodeDecommissioning,
	} {
		synctest.Test(t, func(t *testing.T) {
			r, site, exclude := excluding(t)
			n := r.node(1)
			c := r.submit("default").register().allocate(asking(1)).Allocated[0]
			exclude("127.0.0.1")
			ok(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{Graceful: true, Timeout: limit, HasTimeout: true}))
			n.heartbeatFor(10*time.Second, running(c))

			site[prefix+"nodemanager-graceful-decommission-timeout-secs"] = "3"
			n = r.restart(site).node(1, yarn.NodeContainer{ContainerStatus: running(c)})
			n.heartbeatFor(9*time.Second, running(c))
			n.expectState(yarn.NodeDecommissioning)
			n.heartbeatFor(2*time.Second, running(c))
			n.expectState(want)
		})
	}
}

func TestChangesToNodesAreAcknowledgedOnlyOnceStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, exclude := excluding(t)
		n := r.node(1)
		r.stallStore()
		resize := yarn.NodeResize{ID: n.id, Size: yarn.Size(2048, 2), OverCommitTimeout: -1}
		refused(t, r.admin.ResizeNodes(as("ann"), []yarn.NodeResize{resize}), yarn.ErrRetriable)
		exclude("127.0.0.1")
		refused(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{}), yarn.ErrRetriable)
	})
}
