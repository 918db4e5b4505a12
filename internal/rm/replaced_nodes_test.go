package rm

import (
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

func (n *fakeNode) listen() *fakeNode {
	n.network.listening.Store(n.id.String(), nil)
	return n
}

func (n *fakeNode) crash() { n.network.listening.Delete(n.id.String()) }

func TestANodeThatReturnsOnANewPortIsCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		old := r.node(1).listen()
		m := r.submit("default").register()
		c := m.allocate(asking(1)).Allocated[0]
		old.heartbeatFor(3*time.Second, running(c))
		old.crash()
		brief := r.node(2) // which crashes too
		time.Sleep(time.Second)
		current := r.node(3).listen()
		current.heartbeatFor(5 * time.Second)

		old.expectState(yarn.NodeLost)
		brief.expectState(yarn.NodeLost)
		current.expectState(yarn.NodeRunning)
		if done := m.allocate(yarn.AllocateRequest{}).Completed; len(done) != 1 || done[0].ExitStatus != yarn.ExitAborted {
			t.Errorf("the ApplicationMaster is told %+v", done)
		}
	})
}

func TestASilentNodeIsWaitedForWithoutEvidenceOfASuccessor(t *testing.T) {
	// Each case silences the node, and returns another that goes on.
	for name, silence := range map[string]func(r *rig, n *fakeNode) (other *fakeNode){
		"it only hangs": func(r *rig, _ *fakeNode) *fakeNode { return r.node(2).listen() },
		"every port of its host refuses": func(r *rig, n *fakeNode) *fakeNode {
			n.crash()
			return r.node(2)
		},
		"the new node is on another host": func(r *rig, n *fakeNode) *fakeNode {
			n.crash()
			return r.nodeOn("127.0.0.2", 2).listen()
		},
		"it has run beside the other, which restarts too": func(r *rig, n *fakeNode) *fakeNode {
			r.node(2).listen()
			n.heartbeatFor(time.Second)
			n.crash()
			return r.node(2)
		},
		"the other is known from before a restart": func(r *rig, n *fakeNode) *fakeNode {
			r.node(2)
			r.stop()
			*n = *startRig(r.t, r.dir, nil).node(1)
			return n.node(2).listen()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, nil)
				n := r.node(1).listen()
				silence(r, n).heartbeatFor(time.Minute)
				n.expectState(yarn.NodeRunning)
			})
		})
	}
}

func TestOnlyANodeThatCannotComeBackIsGivenUpForANewOne(t *testing.T) {
	const oldHTTPPort = 8042
	for name, c := range map[string]struct {
		recovery    *bool
		newHTTPPort int32
		want        yarn.NodeState
	}{
		"without recovery":               {new(false), 8043, yarn.NodeLost},
		"with recovery":                  {new(true), 8043, yarn.NodeRunning},
		"Hadoop's, which does not say":   {nil, 8043, yarn.NodeRunning},
		"Hadoop's, whose port was taken": {nil, oldHTTPPort, yarn.NodeLost},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, nil)
				oldID := yarn.NodeID{Host: "127.0.0.1", Port: 1}
				old := r.register(yarn.RegisterNodeManagerRequest{ID: oldID, HTTPPort: oldHTTPPort, Recovery: c.recovery})
				newcomer := r.register(yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: "127.0.0.1", Port: 2}, HTTPPort: c.newHTTPPort})
				newcomer.listen().heartbeatFor(time.Minute)
				old.expectState(c.want)
			})
		})
	}
}
