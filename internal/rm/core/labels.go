package core

import (
	"cmp"
	"maps"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// ChangeLabels is an operator's call that adds, removes and replaces node labels. It is applied whole or not at all, and
// answered once it is durable.
type ChangeLabels struct{ yarn.LabelChange }

// labelTable is the cluster's labels, and those that operators have assigned to nodes. Hadoop: CommonNodeLabelsManager.
type labelTable struct {
	labels   []yarn.Label
	assigned map[yarn.NodeID]string // by node, or by host with port 0; a change makes a new map, so a reader may keep it
}

func (t *labelTable) find(name string) int {
	return slices.IndexFunc(t.labels, func(l yarn.Label) bool { return l.Name == name })
}

func (t *labelTable) labelling() yarn.Labelling {
	all := yarn.Labelling{Labels: slices.Clone(t.labels)}
	for _, id := range slices.SortedFunc(maps.Keys(t.assigned), yarn.NodeID.Compare) {
		all.Nodes = append(all.Nodes, yarn.NodeLabel{Node: id, Label: t.assigned[id]})
	}
	return all
}

// recoverLabels loads the stored labels. While node labels are disabled it loads none, and the store keeps them.
func (c *Core) recoverLabels(stored yarn.Labelling) {
	c.labels.assigned = map[yarn.NodeID]string{}
	if !c.settings.Sched.Labels {
		return
	}
	c.labels.labels = slices.Clone(stored.Labels)
	for _, label := range stored.Labels {
		c.sched.AddLabel(label)
	}
	for _, n := range stored.Nodes {
		c.labels.assigned[n.Node] = n.Label
	}
}

// Labels lists the cluster's labels.
func (c *Core) Labels() []yarn.Label { return slices.Clone(c.labels.labels) }

// NodeLabels lists the hosts and nodes that have a label, whether from an operator, from the node itself or from its host.
func (c *Core) NodeLabels(lock sched.ReadLock) (labelled []yarn.NodeLabel) {
	assigned := c.labels.assigned
	if c.settings.DistributedLabels {
		assigned = nil
	}
	for _, n := range c.nodes.byID {
		if n.label != "" && !n.isInactive() {
			labelled = sched.Append(lock, labelled, yarn.NodeLabel{Node: n.id, Label: n.label})
		}
		lock.Yield()
	}
	lock.Without(func() {
		for id, label := range assigned {
			if label != "" {
				labelled = append(labelled, yarn.NodeLabel{Node: id, Label: label})
			}
		}
		// A node that was relabelled meanwhile has two entries, of which the first is the newer.
		slices.SortStableFunc(labelled, func(a, b yarn.NodeLabel) int { return a.Node.Compare(b.Node) })
		labelled = slices.CompactFunc(labelled, func(a, b yarn.NodeLabel) bool { return a.Node == b.Node })
	})
	return labelled
}

func (in ChangeLabels) serve(c *Core, from sender[Done]) {
	if err := c.checkLabelChange(in.LabelChange); err != nil {
		from.fail(err)
		return
	}
	t := &c.labels
	for _, label := range in.Add {
		if t.find(label.Name) < 0 {
			t.labels = append(t.labels, label)
			c.sched.AddLabel(label)
		}
	}
	t.assigned = maps.Clone(t.assigned)
	t.replace(in.Replace)
	t.remove(in.Remove)
	for _, serial := range slices.Sorted(maps.Keys(c.nodes.bySerial)) {
		c.nodes.bySerial[serial].relabel()
	}
	for _, label := range in.Remove {
		c.sched.RemoveLabel(label)
	}
	stored := t.labelling()
	c.write(Write{Labelling: &stored})
	from.replyOnceWritten(Done{})
}

// remove takes labels out of the cluster, and off the nodes and hosts that have them.
func (t *labelTable) remove(names []string) {
	t.labels = slices.DeleteFunc(t.labels, func(l yarn.Label) bool { return slices.Contains(names, l.Name) })
	maps.DeleteFunc(t.assigned, func(_ yarn.NodeID, label string) bool { return slices.Contains(names, label) })
}

// replace applies replaceLabelsOnNode. A label for a host replaces the labels that its nodes had. An empty label is
// kept only where it overrides the label of the node's host.
func (t *labelTable) replace(changes []yarn.NodeLabel) {
	hosts := map[string]bool{}
	for _, change := range changes {
		hosts[change.Node.Host] = hosts[change.Node.Host] || change.Node.Port == 0
	}
	maps.DeleteFunc(t.assigned, func(id yarn.NodeID, _ string) bool { return hosts[id.Host] })
	for _, change := range changes {
		t.assigned[change.Node] = change.Label
	}
	maps.DeleteFunc(t.assigned, func(id yarn.NodeID, label string) bool {
		return label == "" && (id.Port == 0 || t.assigned[yarn.NodeID{Host: id.Host}] == "")
	})
}

// setOwnLabel takes the label that a NodeManager reports for itself. One that the cluster lacks takes effect when it is
// added.
func (n *node) setOwnLabel(label *string) {
	if label != nil {
		n.ownLabel = *label
		n.relabel()
	}
}

// relabel moves the node, with its containers, to the partition of the label that it should have now.
func (n *node) relabel() {
	t := &n.core.labels
	label, found := t.assigned[n.id]
	if !found {
		label = t.assigned[yarn.NodeID{Host: n.id.Host}]
	}
	if n.core.settings.DistributedLabels {
		label = n.ownLabel
		if t.find(label) < 0 {
			label = ""
		}
	}
	if label == n.label {
		return
	}
	n.label = label
	if n.schedNode != nil {
		n.core.logEvent("node relabelled", n.id, cmp.Or(label, "no label"))
		n.core.sched.Relabel(n.schedNode, label, schedContainers(slices.Values(n.containers.sorted())))
	}
}
