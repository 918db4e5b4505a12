package rm

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth"
	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

func TestAnAMThatRepeatsACallGetsTheSameResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.node(1)
		m := r.submit("default").register()
		first := m.allocate(asking(2))
		if len(first.Allocated) != 2 {
			t.Fatalf("the call that asked for 2 containers brought %d", len(first.Allocated))
		}
		m.responseID--
		again := m.allocate(asking(1))
		first.Release = nil // functions cannot be compared
		again.Release = nil
		if !reflect.DeepEqual(again, first) {
			t.Errorf("the repeated call got %+v, want %+v", again, first)
		}
		if next := m.allocate(yarn.AllocateRequest{}); len(next.Allocated) != 0 {
			t.Errorf("the repeated call's ask was granted: %+v", next.Allocated)
		}
		_, err := r.applicationMasters.Allocate(m.ctx, yarn.AllocateRequest{ResponseID: m.responseID + 1})
		refused(t, err, yarn.ErrInvalidAMRequest)
	})
}

func TestAResponseIsOverwrittenOnlyOnceEveryCopyOfItIsEncoded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.node(1)
		m := r.submit("default").register()
		encode := func(reply yarn.AllocateResponse) []byte {
			_, appendLists := wire.Allocate.Response.FastEncode(nil, reply)
			return appendLists(nil)
		}
		first := m.allocate(asking(1))
		m.responseID--
		repeated := m.allocate(asking(1))
		sent := encode(first)
		second := m.allocate(asking(1))
		if late := encode(repeated); !bytes.Equal(late, sent) {
			t.Errorf("the next call changed a reply that was on its way:\n%x\n%x", sent, late)
		}

		encode(second)
		earlier := second.Allocated[0].ID
		third := m.allocate(asking(1))
		if &third.Allocated[0] != &second.Allocated[0] || third.Allocated[0].ID == earlier {
			t.Errorf("%v did not reuse the memory of %v", third.Allocated[0].ID, earlier)
		}
		if id, err := auth.ParseContainerToken(third.Allocated[0].Token.Identifier, nil); err != nil || id.ID != third.Allocated[0].ID {
			t.Errorf("the token of %v names %v, with %v", third.Allocated[0].ID, id.ID, err)
		}
	})
}

func TestCallsOutOfOrderAreRefusedByKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		m := r.submit("default")
		_, err := r.applicationMasters.Allocate(m.ctx, yarn.AllocateRequest{})
		refused(t, err, yarn.ErrNotRegistered)
		_, err = r.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{})
		refused(t, err, yarn.ErrNotRegistered)
		m.register()
		_, err = r.applicationMasters.Register(m.ctx, yarn.RegisterAMRequest{})
		refused(t, err, yarn.ErrInvalidAMRequest)
		for range 2 { // the first reply may have been lost
			if done, err := r.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{Status: yarn.StatusSucceeded}); !done || err != nil {
				t.Fatalf("finish gave %v, %v", done, err)
			}
		}
		_, err = r.applicationMasters.Allocate(m.ctx, yarn.AllocateRequest{})
		refused(t, err, yarn.ErrAttemptNotFound)
	})
}

func TestAGrantCarriesTokensThatItsNodeAccepts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		answer := m.allocate(asking(1))
		var containerKeys, nodeKeys auth.NodeKeys
		containerKeys.Set(n.registration.ContainerTokenKey)
		nodeKeys.Set(n.registration.NMTokenKey)
		granted := answer.Allocated[0]
		id, err := containerKeys.VerifyContainer(granted.Token, nil)
		if err != nil || id.ID != granted.ID || id.User != "ann" || id.RMIdentifier != n.registration.RMIdentifier {
			t.Errorf("the container token says %+v, %v", id, err)
		}
		token := answer.NMTokens[0].Token
		if _, password, err := nodeKeys.NMTokenPassword(token.Identifier); err != nil || !slices.Equal(password, token.Password) {
			t.Errorf("the node does not accept the NM token: %v", err)
		}
		if next := m.allocate(asking(1)); len(next.Allocated) != 1 || len(next.NMTokens) != 0 {
			t.Errorf("a second grant on the node brought %d containers and %d tokens", len(next.Allocated), len(next.NMTokens))
		}
	})
}

func TestANodeThatRepeatsAHeartbeatGetsTheSameResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		c := m.allocate(asking(1)).Allocated[0]
		n.heartbeat(running(c))
		m.allocate(yarn.AllocateRequest{Releases: []yarn.ContainerID{c.ID}})
		for range 2 {
			if kill := n.heartbeat(running(c)).ContainersToCleanup; !slices.Equal(kill, []yarn.ContainerID{c.ID}) {
				t.Fatalf("the node is told to kill %v, want %v", kill, c.ID)
			}
			n.responseID--
		}
		n.responseID += 5
		if action := n.heartbeat().Action; action != yarn.NodeActionResync {
			t.Errorf("a heartbeat out of step got action %v", action)
		}
	})
}

func TestASilentNodeGetsNothingAndIsThenLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		n.heartbeat()
		m := r.submit("default").register()
		time.Sleep(3 * time.Second)
		if granted := m.allocate(asking(1)).Allocated; len(granted) != 0 {
			t.Fatalf("a node that has missed two heartbeats was given %v", granted)
		}
		n.heartbeat() // the same report as before, which must not be left out now
		if granted := m.allocate(yarn.AllocateRequest{}).Allocated; len(granted) != 1 {
			t.Fatalf("the node is back, and was given %v", granted)
		}
		time.Sleep(10*time.Minute + time.Second)
		if metrics, _ := r.clients.Metrics(as("ann")); metrics.Lost != 1 || metrics.Active != 0 {
			t.Errorf("after ten silent minutes the nodes are %+v", metrics)
		}
		if action := n.heartbeat().Action; action != yarn.NodeActionResync {
			t.Errorf("a lost node got action %v", action)
		}
	})
}

func TestANodeBecomesStaleOnTimeWhileAnotherIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.node(1).heartbeat()
		n := r.node(2)
		m := r.submit("default").register()
		time.Sleep(time.Minute)
		n.heartbeat()
		time.Sleep(2500 * time.Millisecond)
		if granted := m.allocate(asking(1)).Allocated; len(granted) != 0 {
			t.Errorf("both nodes have missed two heartbeats, and one was given %v", granted)
		}
	})
}

func TestASilentAMFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, map[string]string{"yarn.am.liveness-monitor.expiry-interval-ms": "60000"})
		m := r.submit("default").register()
		time.Sleep(59 * time.Second)
		m.allocate(yarn.AllocateRequest{})
		time.Sleep(59 * time.Second)
		if state := r.report(m.id).State; state != yarn.AppRunning {
			t.Fatalf("an ApplicationMaster that called in time is %v", state)
		}
		time.Sleep(2 * time.Second)
		if report := r.report(m.id); report.State != yarn.AppFailed || !strings.Contains(report.Diagnostics, "timed out") {
			t.Errorf("a silent ApplicationMaster is %v: %s", report.State, report.Diagnostics)
		}
	})
}

func TestANodeSmallerThanAnyContainerIsShutDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registration, err := newRig(t, nil).resourceTracker.RegisterNode(as("yarn"), yarn.RegisterNodeManagerRequest{Size: yarn.Size(512, 1)})
		if err != nil || registration.Action != yarn.NodeActionShutdown || !strings.Contains(registration.Diagnostics, "minimum-allocation-mb") {
			t.Errorf("got %+v, %v", registration, err)
		}
	})
}

func TestAnAMsOwnPageEndsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		m := r.submit("default").register()
		m.allocate(yarn.AllocateRequest{TrackingURL: "http://am.example.com:4040"})
		_, err := r.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{})
		ok(t, err)
		if r.report(m.id).OriginalTrackingURL != "N/A" {
			t.Errorf("the report still leads to %s", r.report(m.id).OriginalTrackingURL)
		}
	})
}
