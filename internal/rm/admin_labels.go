package rm

import (
	"context"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// ChangeLabels serves three of Hadoop's calls. The audit log names the one that the change amounts to.
func (a *adminService) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	action := "replaceLabelsOnNode"
	switch {
	case len(change.Add) > 0:
		action = "addToClusterNodeLabels"
	case len(change.Remove) > 0:
		action = "removeFromClusterNodeLabels"
	}
	return a.asAdmin(ctx, action, func() error {
		_, err := callDurably(ctx, a.loop, core.ChangeLabels{LabelChange: change})
		return err
	})
}
