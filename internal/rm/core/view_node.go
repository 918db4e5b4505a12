package core

import (
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Nodes describes, in order of id, the nodes in the given states, or all if none is given.
func (c *Core) Nodes(states []yarn.NodeState, lock sched.ReadLock) Pages[yarn.NodeReport] {
	wanted := func(n *node) bool { return len(states) == 0 || slices.Contains(states, n.state) }
	return func(yield func([]yarn.NodeReport) bool) {
		var found []*node
		for _, n := range c.nodes.byID {
			if wanted(n) {
				found = sched.Append(lock, found, n)
			}
			lock.Yield()
		}
		lock.Without(func() {
			slices.SortFunc(found, func(a, b *node) int { return a.id.Compare(b.id) })
			// A node that registered again while the map was read may have been found twice.
			found = slices.CompactFunc(found, func(a, b *node) bool { return a.id == b.id })
		})
		inPages(found, func(n *node) (yarn.NodeReport, bool) { return n.report(), wanted(n) }, lock, yield)
	}
}

// Node describes one node.
func (c *Core) Node(id yarn.NodeID) (yarn.NodeReport, bool) {
	if n := c.nodes.byID[id]; n != nil {
		return n.report(), true
	}
	return yarn.NodeReport{}, false
}

func (n *node) report() yarn.NodeReport {
	r := yarn.NodeReport{
		ID: n.id, HTTPAddress: n.http, Rack: n.rack, State: n.state, Size: n.size, HealthReport: n.health.Report,
		HealthChecked: n.health.Checked, Attributes: n.attributes, Software: n.software,
	}
	if n.label != "" {
		r.Labels = []string{n.label}
	}
	if n.schedNode != nil {
		r.Used = n.schedNode.Used
		r.Containers = int32(n.schedNode.Containers)
		r.Tags = n.schedNode.TagCounts()
		reserved, _ := n.schedNode.Bookings()
		r.Reserved = reserved.Size
	}
	return r
}
