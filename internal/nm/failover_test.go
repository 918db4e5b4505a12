package nm

import (
	"testing"

	"heddle/internal/yarn"
)

func TestANodeThatJoinsASuccessorRefusesItsPredecessorsGrants(t *testing.T) {
	const rm, tracker = "yarn.resourcemanager.", "yarn.resourcemanager.resource-tracker.address"
	c, successor := newCluster(t, nil), newCluster(t, nil)
	successor.down, successor.identifier = true, 2
	c.values[rm+"ha.enabled"], c.values[rm+"ha.rm-ids"] = "true", "a,b"
	c.values[rm+"hostname.a"], c.values[tracker+".a"] = "127.0.0.1", c.values[tracker]
	c.values[rm+"hostname.b"], c.values[tracker+".b"] = "127.0.0.1", successor.values[tracker]
	c.join()
	m := c.am(1)
	running := m.sleeper()

	successor.with(func() { successor.down = false })
	c.with(func() { c.down = true })
	successor.await(t, "the node reports to the successor", func() bool { return len(successor.requests) > 0 })
	successor.with(func() {
		if brought := successor.registrations[0].Containers; len(brought) != 1 || brought[0].ID != running {
			t.Errorf("it brought %+v", brought)
		}
	})
	wantRefusal(t, m.try(m.grant(), shell("true")), yarn.ErrInvalidContainer, "earlier ResourceManager")
	successor.node, successor.seq = c.node, c.seq
	wantEnd(t, successor.awaitEnd(t, successor.am(1).start(shell("true"))), 0, "")
}
