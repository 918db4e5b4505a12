package core

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// ChangeLabels is an operator's call. It is made whole or not at all, and answered with Done once it is durable.
type ChangeLabels struct{ yarn.LabelChange }

// labelTable is what operators have said of labels. Hadoop: CommonNodeLabelsManager.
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

// recoverLabels leaves the stored ones alone while labels are off.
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
	given := c.labels.assigned
	if c.settings.NodesLabel {
		given = nil
	}
	for _, n := range c.nodes.byID {
		if n.label != "" && !n.isInactive() {
			labelled = sched.Append(lock, labelled, yarn.NodeLabel{Node: n.id, Label: n.label})
		}
		lock.Yield()
	}
	lock.Without(func() {
		for id, label := range given {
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

// AcceptsLabel reports whether a node may give itself the label, and if not, why.
func (c *Core) AcceptsLabel(label string) error {
	switch {
	case !c.settings.Sched.Labels || !c.settings.NodesLabel:
		return yarn.ErrRefused.Errorf("nodes do not label themselves here; set %s to true and %s to distributed", sched.LabelsKey, labelSourceKey)
	case label != "" && c.labels.find(label) < 0:
		return errUnknownLabel(label)
	}
	return nil
}

func errUnknownLabel(label string) error {
	return yarn.ErrRefused.Errorf("the cluster has no label %q; add it with `yarn rmadmin -addToClusterNodeLabels`", label)
}

func (in ChangeLabels) serve(c *Core, from caller[Done]) {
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
	t.labels = slices.DeleteFunc(t.labels, func(l yarn.Label) bool { return slices.Contains(in.Remove, l.Name) })
	maps.DeleteFunc(t.assigned, func(_ yarn.NodeID, label string) bool { return slices.Contains(in.Remove, label) })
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

// replace lets a host's entry overrule what was said earlier of its nodes.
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

func (c *Core) checkLabelChange(change yarn.LabelChange) error {
	if !c.settings.Sched.Labels {
		return yarn.ErrRefused.Errorf("Node-label-based scheduling is disabled. Set %s to true, and restart the ResourceManager", sched.LabelsKey)
	}
	after := labelTable{labels: slices.Clone(c.labels.labels)}
	for _, label := range change.Add {
		if err := after.add(label); err != nil {
			return err
		}
	}
	for _, label := range change.Remove {
		if after.find(label) < 0 {
			return yarn.ErrRefused.Errorf("the cluster has no label %q to remove; `yarn cluster --list-node-labels` lists them", label)
		}
		if q := c.sched.QueueUsingLabel(label); q != nil {
			return yarn.ErrRefused.Errorf("Cannot remove label %q, because queue %s is using it; take it out of that queue's accessible-node-labels, and refresh the queues", label, q.Path)
		}
	}
	return c.checkNodeLabels(change, &after)
}

func (t *labelTable) add(label yarn.Label) error {
	switch at := t.find(label.Name); {
	case !yarn.ValidLabel(label.Name):
		return yarn.ErrRefused.Errorf("%.300q cannot be a label; use up to 255 letters, digits, - and _, starting with a letter or a digit", label.Name)
	case at >= 0 && t.labels[at] != label:
		return yarn.ErrRefused.Errorf("the label %q exists, and whether it is exclusive cannot change; remove it and add it again", label.Name)
	case at < 0 && len(t.labels) == yarn.MaxLabels:
		return yarn.ErrRefused.Errorf("a cluster has at most %d labels; remove one first", yarn.MaxLabels)
	case at < 0:
		t.labels = append(t.labels, label)
	}
	return nil
}

func (c *Core) checkNodeLabels(change yarn.LabelChange, after *labelTable) error {
	if len(change.Replace) > 0 && c.settings.NodesLabel {
		return yarn.ErrRefused.Errorf("nodes label themselves here, since %s is distributed; change the node's own settings", labelSourceKey)
	}
	known := map[yarn.NodeID]bool{}
	for id := range c.nodes.byID {
		known[id], known[yarn.NodeID{Host: id.Host}] = true, true
	}
	var unknown []string
	for _, n := range change.Replace {
		if n.Label != "" && after.find(n.Label) < 0 {
			return errUnknownLabel(n.Label)
		}
		if change.OnlyKnown && !known[n.Node] {
			unknown = append(unknown, strings.TrimSuffix(n.Node.String(), ":0"))
		}
	}
	if unknown != nil {
		return yarn.ErrRefused.Errorf("Failed to replace labels as there are unknown nodes: [%.2000s]; `yarn node -list -all` lists the known ones", strings.Join(unknown, ", "))
	}
	return nil
}

// setOwnLabel follows what a node says of itself. A label that the cluster lacks takes effect when it is added.
func (n *node) setOwnLabel(label *string) {
	if label != nil {
		n.ownLabel = *label
		n.relabel()
	}
}

func (n *node) relabel() {
	t := &n.core.labels
	label, own := t.assigned[n.id]
	if !own {
		label = t.assigned[yarn.NodeID{Host: n.id.Host}]
	}
	if n.core.settings.NodesLabel {
		if label = n.ownLabel; t.find(label) < 0 {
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
