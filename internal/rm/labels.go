package rm

import (
	"context"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (d *activeServices) labels() (labels []yarn.Label) {
	d.loop.read(func(c *core.Core) { labels = c.Labels() })
	return labels
}

func (c *clientRMService) Labels(context.Context) ([]yarn.Label, error) { return c.labels(), nil }

// NodeLabels is charged for the answer that is made of them, too.
func (c *clientRMService) NodeLabels(ctx context.Context) (labelled []yarn.NodeLabel, err error) {
	_, release, err := c.admit(ctx, readCost{perNode: 2 << 10})
	if err != nil {
		return nil, err
	}
	defer release()
	c.loop.scan(func(core *core.Core, lock sched.ReadLock) { labelled = core.NodeLabels(lock) })
	return labelled, nil
}

func (a *adminService) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	action := "replaceLabelsOnNode"
	if len(change.Add) > 0 {
		action = "addToClusterNodeLabels"
	} else if len(change.Remove) > 0 {
		action = "removeFromClusterNodeLabels"
	}
	return a.act(ctx, action, func() error {
		_, err := callDurably(ctx, a.loop, core.ChangeLabels{LabelChange: change})
		return err
	})
}

// judgeLabel answers a node that has said which partition it is in, if it has.
func (t *resourceTrackerService) judgeLabel(label *string) (accepted bool, diagnostics string) {
	if label == nil {
		return false, ""
	}
	var err error
	if t.loop.read(func(c *core.Core) { err = c.AcceptsLabel(*label) }); err != nil {
		return false, err.Error()
	}
	return true, ""
}
