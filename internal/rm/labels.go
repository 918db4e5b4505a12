package rm

import (
	"context"
	"slices"

	"heddle/internal/core"
	"heddle/internal/yarn"
)

func (d *daemon) labelling() (all yarn.Labelling) {
	d.loop.read(func(c *core.Core) { all = c.Labelling() })
	return all
}

func (c *clients) Labels(context.Context) ([]yarn.Label, error) { return c.labelling().Labels, nil }

func (c *clients) NodeLabels(context.Context) ([]yarn.NodeLabel, error) {
	var labelled []yarn.NodeLabel
	var nodes []yarn.NodeReport
	c.loop.read(func(core *core.Core) {
		labelled, nodes = core.Labelling().Nodes, core.Nodes([]yarn.NodeState{yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning})
	})
	for _, n := range nodes {
		for _, label := range n.Labels {
			labelled = append(labelled, yarn.NodeLabel{Node: n.ID, Label: label})
		}
	}
	slices.SortFunc(labelled, func(a, b yarn.NodeLabel) int { return a.Node.Compare(b.Node) })
	return slices.DeleteFunc(slices.Compact(labelled), func(n yarn.NodeLabel) bool { return n.Label == "" }), nil
}

func (a *admin) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	action := "replaceLabelsOnNode"
	if len(change.Add) > 0 {
		action = "addToClusterNodeLabels"
	} else if len(change.Remove) > 0 {
		action = "removeFromClusterNodeLabels"
	}
	return a.act(ctx, action, func() error {
		_, err := a.loop.callDurably(ctx, core.ChangeLabels{LabelChange: change})
		return err
	})
}

// judgeLabel answers a node that has said which partition it is in, if it has.
func (t *tracker) judgeLabel(label *string) (accepted bool, diagnostics string) {
	if label == nil {
		return false, ""
	}
	var err error
	if t.loop.read(func(c *core.Core) { err = c.AcceptsLabel(*label) }); err != nil {
		return false, err.Error()
	}
	return true, ""
}
