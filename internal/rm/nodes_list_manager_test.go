package rm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

func TestARefreshAsksDNSInParallelAndHoldsUpNoRegistration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, exclude := excluding(t)
		var nodes []*fakeNode
		for i := range 50 {
			r.network.addresses.Store(fmt.Sprint("w", i), fmt.Sprint("192.0.2.", i))
			nodes = append(nodes, r.nodeOn(fmt.Sprint("w", i), 1))
		}
		r.network.addresses.Store("late", "192.0.2.99")
		exclude("192.0.2.7 192.0.2.99")
		start := time.Now()
		refreshed := make(chan error)
		go func() { refreshed <- r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{}) }()
		synctest.Wait()
		late := r.nodeOn("late", 1)
		if waited := time.Since(start); waited > 0 {
			t.Errorf("a registration waited %v", waited)
		}
		ok(t, <-refreshed)
		if took := time.Since(start); took > 2*dnsDelay {
			t.Errorf("the refresh took %v", took)
		}
		nodes[6].expectState(yarn.NodeRunning)
		nodes[7].expectState(yarn.NodeDecommissioned)
		late.expectState(yarn.NodeDecommissioned)
	})
}

func TestADNSTimeoutExcludesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "include")
		ok(t, os.WriteFile(path, nil, 0o600))
		r := newRig(t, map[string]string{prefix + "nodes.include-path": path})
		unanswered := r.nodeOn("w1", 1)
		unlisted := r.nodeOn("192.0.2.2", 1)

		ok(t, os.WriteFile(path, []byte("192.0.2.1\nw3:8041\n"), 0o600))
		err := r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{})
		if err == nil || !strings.Contains(err.Error(), "stay as they were: w1:1 ") || !strings.Contains(err.Error(), "timeout") {
			t.Errorf("the refresh gave %v", err)
		}
		unanswered.expectState(yarn.NodeRunning)
		unlisted.expectState(yarn.NodeDecommissioned)
		if audit := r.logged.line("action=refreshNodes"); !strings.Contains(audit, "incomplete=") || r.logged.line(path+":2: ") == "" {
			t.Errorf("the log says %q, and %q", audit, r.logged.line(path))
		}

		unresolved := yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: "w4", Port: 1}, Size: yarn.Size(4096, 4)}
		_, err = r.resourceTracker.RegisterNode(as("yarn"), unresolved)
		refused(t, err, yarn.ErrRetriable)

		ok(t, os.WriteFile(path, []byte("w1 127.0.0.1"), 0o600)) // where the rig's calls come from
		ok(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{}))
		r.nodeOn("w4", 1).expectState(yarn.NodeRunning)
	})
}

func TestADecommissioningNodeStaysSoWhileDNSIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, exclude := excluding(t)
		n := r.nodeOn("w1", 1)
		r.submit("default").register().allocate(asking(1))
		r.network.addresses.Store("w1", "192.0.2.1")
		exclude("192.0.2.1")
		ok(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{Graceful: true}))
		r.network.addresses.Clear()
		refused(t, r.admin.RefreshNodes(as("ann"), yarn.NodeRefresh{Graceful: true}), yarn.ErrRefused)
		n.expectState(yarn.NodeDecommissioning)
	})
}
