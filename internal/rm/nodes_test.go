package rm

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth"
	"heddle/internal/yarn"
)

// excluding starts a daemon with an exclude file, and gives a function that rewrites it.
func excluding(t *testing.T) (r *rig, site map[string]string, exclude func(string)) {
	dir := t.TempDir()
	path := filepath.Join(dir, "exclude")
	exclude = func(hosts string) { ok(t, os.WriteFile(path, []byte(hosts), 0o600)) }
	exclude("")
	site = map[string]string{prefix + "nodes.exclude-path": path}
	return startRig(t, dir, site), site, exclude
}

func (n *fakeNode) expectState(want yarn.NodeState) {
	n.t.Helper()
	if !slices.Contains(n.reader.nodeIDs(want), n.id) {
		n.t.Fatalf("the node is not %v: %+v", want, n.reader.nodes(nil))
	}
}

// heartbeatFor keeps the node alive, and returns the first action other than NORMAL.
func (n *fakeNode) heartbeatFor(d time.Duration, containers ...yarn.ContainerStatus) yarn.NodeAction {
	for range d / time.Second {
		time.Sleep(time.Second)
		if action := n.heartbeat(containers...).Action; action != yarn.NodeActionNormal {
			return action
		}
	}
	return yarn.NodeActionNormal
}

func exited(c yarn.Container) yarn.ContainerStatus {
	return yarn.ContainerStatus{ID: c.ID, State: yarn.ContainerComplete}
}

func TestAnExcludedNodeIsDecommissionedAndKeptOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, exclude := excluding(t)
		n := r.node(1)
		m := r.submit("default").register()
		c := m.allocate(asking(1)).Allocated[0]
		exclude("127.0.0.1")
		ok(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{}))
		n.expectState(yarn.NodeDecommissioned)
		if done := m.allocate(yarn.AllocateRequest{}).Completed; len(done) != 1 || done[0].ExitStatus != yarn.ExitAborted {
			t.Errorf("the ApplicationMaster is told %+v", done)
		}
		if action := n.heartbeat(running(c)).Action; action != yarn.NodeActionShutdown {
			t.Errorf("the node got action %v", action)
		}
		if action := r.node(1).registration.Action; action != yarn.NodeActionShutdown {
			t.Errorf("registering again got action %v", action)
		}
		exclude("")
		ok(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{}))
		r.node(1).expectState(yarn.NodeRunning)
	})
}

func TestAGracefulDecommissionWaitsForShuffleDataEvenAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, site, exclude := excluding(t)
		n := r.node(1)
		m := r.submit("default").register()
		c := m.allocate(asking(1)).Allocated[0]
		n.heartbeat(running(c))
		exclude("127.0.0.1")
		ok(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{Graceful: true}))
		n.heartbeat(running(c))
		if granted := m.allocate(asking(1)).Allocated; len(granted) != 0 {
			t.Fatalf("a decommissioning node was given %v", granted)
		}
		r.stop()

		r = startRig(t, r.dir, site)
		m.rig = r
		n = r.node(1, yarn.NodeContainer{ContainerStatus: running(c)})
		n.heartbeat(exited(c))
		if done := m.register().allocate(yarn.AllocateRequest{}).Completed; len(done) != 1 || done[0].ExitStatus != 0 {
			t.Fatalf("the ApplicationMaster is told %+v", done)
		}
		n.heartbeatFor(time.Minute)
		n.expectState(yarn.NodeDecommissioning)
		_, err := r.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{})
		ok(t, err)
		action := n.heartbeatFor(3 * time.Second)
		if action != yarn.NodeActionShutdown {
			t.Error("the node stays after the application's end")
		}
		n.expectState(yarn.NodeDecommissioned)
	})
}

func TestAGracefulDecommissionCanBeCalledOffOrRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, exclude := excluding(t)
		n := r.node(1)
		m := r.submit("default").register()
		c := m.allocate(asking(1)).Allocated[0]
		graceful := yarn.NodeRefresh{Graceful: true, Timeout: 20 * time.Second, HasTimeout: true}
		exclude("127.0.0.1")
		ok(t, r.admin.RefreshNodes(as("ann"), graceful))
		n.heartbeatFor(5*time.Second, running(c))
		exclude("")
		ok(t, r.admin.RefreshNodes(as("ann"), graceful))
		if granted := m.allocate(asking(3)).Allocated; len(granted) != 3 {
			t.Fatalf("back in service, the node was given %v", granted)
		}
		exclude("127.0.0.1")
		ok(t, r.admin.RefreshNodes(as("ann"), graceful))
		before := n.heartbeatFor(19*time.Second, running(c))
		after := n.heartbeatFor(3*time.Second, running(c))
		if before != yarn.NodeActionNormal || after != yarn.NodeActionShutdown {
			t.Error("the node did not leave at the end of its 20 seconds")
		}
	})
}

func TestAResizedNodeEvictsItsNewestContainersAndKeepsItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		granted := m.allocate(asking(3)).Allocated
		size := yarn.Size(2048, 2)
		refused(t, r.admin.ResizeNodes(as("ann"), []yarn.NodeResize{{ID: yarn.NodeID{Host: "absent"}, Size: size}}), yarn.ErrRefused)
		ok(t, r.admin.ResizeNodes(as("ann"), []yarn.NodeResize{{ID: n.id, Size: size, OverCommitTimeout: 5 * time.Second}}))
		if told := n.heartbeat().Size; told != size || len(m.allocate(yarn.AllocateRequest{}).Completed) != 0 {
			t.Fatalf("the node is told %v, or a container has ended early", told)
		}
		n.heartbeatFor(7 * time.Second)
		done := m.allocate(yarn.AllocateRequest{}).Completed
		if len(done) != 1 || done[0].ID != granted[2].ID || done[0].ExitStatus != yarn.ExitPreempted {
			t.Errorf("the ApplicationMaster is told %+v", done)
		}
		if told := r.node(1).registration.Size; told != size || r.reader.nodes(nil)[0].Size != size {
			t.Errorf("registering again, the node is told %v", told)
		}
	})
}

func TestKeysRollWithoutAnyoneBeingLockedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := map[string]string{"yarn.nm.liveness-monitor.expiry-interval-ms": "10000", "yarn.am.liveness-monitor.expiry-interval-ms": "10000"}
		for _, kind := range []string{"am-rm", "nm", "container"} {
			site[prefix+kind+"-tokens.master-key-rolling-interval-secs"] = "40"
		}
		r := newRig(t, site)
		n := r.node(1)
		m := r.submit("default")
		first := r.report(m.id).AMRMToken
		m.register()
		var containerKeys, nodeKeys auth.NodeKeys
		amrmToken := first
		nmToken := yarn.Token{}
		firstKey := n.registration.NMTokenKey.ID
		learn := func(container, node yarn.MasterKey) {
			containerKeys.Set(container)
			nodeKeys.Set(node)
			n.registration.ContainerTokenKey.ID = containerKeys.ID()
			n.registration.NMTokenKey.ID = nodeKeys.ID()
		}
		learn(n.registration.ContainerTokenKey, n.registration.NMTokenKey)
		for second := range 130 {
			time.Sleep(time.Second)
			response := n.heartbeat()
			learn(response.ContainerTokenKey, response.NMTokenKey)
			answer := m.allocate(asking(1))
			if !answer.AMRMToken.IsZero() {
				amrmToken = answer.AMRMToken
			}
			for _, token := range answer.NMTokens {
				nmToken = token.Token
			}
			_, containerErr := containerKeys.VerifyContainer(answer.Allocated[0].Token, nil)
			_, _, nodeErr := nodeKeys.NMTokenPassword(nmToken.Identifier)
			if _, amErr := r.applicationMasters.authenticate(amrmToken.Identifier); errors.Join(containerErr, nodeErr, amErr) != nil {
				t.Fatalf("after %d s: %v, %v, %v", second, containerErr, nodeErr, amErr)
			}
			n.heartbeat(exited(answer.Allocated[0]))
		}
		r.stop()
		r = startRig(t, r.dir, site)
		_, oldErr := r.applicationMasters.authenticate(first.Identifier)
		if _, err := r.applicationMasters.authenticate(amrmToken.Identifier); err != nil || oldErr == nil || nodeKeys.ID() == firstKey {
			t.Errorf("after two rolls and a restart, the newest token gives %v, and the first %v", err, oldErr)
		}
	})
}

func TestTheReportSaysHowLogAggregationWent(t *testing.T) {
	for outcome, want := range map[yarn.LogStatus]yarn.LogStatus{
		yarn.LogsSucceeded: yarn.LogsSucceeded, yarn.LogsFailed: yarn.LogsFailed, yarn.LogsRunning: yarn.LogsTimedOut,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, map[string]string{"yarn.log-aggregation-enable": "true", "yarn.log-aggregation-status.time-out.ms": "30000"})
			nodes := map[int32]*fakeNode{1: r.node(1), 2: r.node(2)}
			m := r.submit("default").register()
			started := m.allocate(asking(2)).Allocated[0] // the other, on the other node, never is
			n := nodes[started.Node.Port]
			n.heartbeat(exited(started))
			_, err := r.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{})
			ok(t, err)
			if r.report(m.id).LogStatus != yarn.LogsRunning {
				t.Fatalf("at the end the status is %v", r.report(m.id).LogStatus)
			}
			_, err = r.resourceTracker.Heartbeat(as("yarn"), yarn.NodeHeartbeatRequest{
				ID: n.id, ResponseID: n.responseID, Health: yarn.Health{Healthy: true}, Logs: []yarn.LogReport{{App: m.id, Status: outcome}},
			})
			ok(t, err)
			time.Sleep(32 * time.Second)
			if got := r.report(m.id).LogStatus; got != want {
				t.Errorf("after the node's %v, the status is %v, want %v", outcome, got, want)
			}
		})
	}
}
