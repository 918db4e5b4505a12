package core

import (
	"slices"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// AcceptsLabel reports whether a node may give itself the label, and if not, why.
func (c *Core) AcceptsLabel(label string) error {
	switch {
	case !c.settings.Sched.Labels || !c.settings.DistributedLabels:
		return yarn.ErrRefused.Errorf("nodes do not label themselves here; set %s to true and %s to distributed", sched.LabelsKey, labelSourceKey)
	case label != "" && c.labels.find(label) < 0:
		return errUnknownLabel(label)
	}
	return nil
}

func errUnknownLabel(label string) error {
	return yarn.ErrRefused.Errorf("the cluster has no label %q; add it with `yarn rmadmin -addToClusterNodeLabels`", label)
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
			return yarn.ErrRefused.Errorf("Cannot remove label %q, because queue %s is using it; "+
				"take it out of that queue's accessible-node-labels, and refresh the queues", label, q.Path)
		}
	}
	return c.checkNodeLabels(change, &after)
}

func (t *labelTable) add(label yarn.Label) error {
	switch at := t.find(label.Name); {
	case !yarn.ValidLabel(label.Name):
		return yarn.ErrRefused.Errorf(
			"%.300q cannot be a label; use up to 255 letters, digits, - and _, starting with a letter or a digit", label.Name)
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
	if len(change.Replace) > 0 && c.settings.DistributedLabels {
		return yarn.ErrRefused.Errorf("nodes label themselves here, since %s is distributed; change the node's own settings", labelSourceKey)
	}
	known := c.nodes.knownIDs()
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
		return yarn.ErrRefused.Errorf(
			"Failed to replace labels as there are unknown nodes: [%.2000s]; `yarn node -list -all` lists the known ones",
			strings.Join(unknown, ", "))
	}
	return nil
}
