package rm

import (
	"testing"
	"testing/synctest"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// runContainers starts and ends so many on a node, which is the only one with free resources.
func (m *fakeAM) runContainers(n *fakeNode, count int) {
	for range count {
		granted := m.allocate(asking(1)).Allocated
		n.heartbeat(running(granted[0]))
		n.heartbeat(exited(granted[0]))
	}
}

func TestTheNodesOfForgottenContainersAreKnownUntilARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		first := r.node(1)
		m := r.submit("default").register()
		route := "GET " + protocol.LogNodesRoute + m.id.String()
		m.runContainers(first, 1)
		ok(t, r.resourceTracker.UnregisterNode(as("yarn"), first.id))
		second := r.node(2)
		m.runContainers(second, 199)
		r.want(r.ask(route, ""), 200, `"Nodes":null`, `"Complete":true`)
		m.runContainers(second, 1)
		r.want(r.ask(route, ""), 200, `"Port":1`, `!"Port":2`, `"Complete":true`)

		r = r.restart(nil)
		r.want(r.ask(route, ""), 200, `"Complete":false`)
	})
}

func TestAnEndedApplicationKeepsTheNodesOfForgottenContainers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		m.runContainers(n, 201)
		_, err := r.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{})
		ok(t, err)
		synctest.Wait()

		r = r.restart(nil)
		r.want(r.ask("GET "+protocol.LogNodesRoute+m.id.String(), ""), 200, `"Port":1`, `"Complete":true`)
	})
}
