package rm

import (
	"context"
	"time"

	"heddle/internal/conf"
	"heddle/internal/core"
	"heddle/internal/rm/hosts"
	"heddle/internal/yarn"
)

func readDrainPatience(r *conf.Reader) time.Duration {
	return r.Seconds(prefix+"nodemanager-graceful-decommission-timeout-secs", time.Hour, -time.Second)
}

func (a *admin) RefreshNodes(ctx context.Context, how yarn.NodeRefresh) error {
	return a.refresh(ctx, "refreshNodes", func(c *conf.Config) error {
		r := c.Reader()
		lists, patience := hosts.Read(r), readDrainPatience(r)
		if err := r.Err(); err != nil {
			return err
		}
		if how.HasTimeout {
			patience = how.Timeout
		}
		return a.tracker.applyLists(ctx, lists, how.Graceful, patience)
	})
}

// applyLists holds off registrations meanwhile, so that no node slips in under the old lists.
func (t *tracker) applyLists(ctx context.Context, lists hosts.Lists, graceful bool, patience time.Duration) error {
	t.admitting.Lock()
	defer t.admitting.Unlock()
	ctx = context.WithoutCancel(ctx)
	var excluded []core.Exclusion
	for _, id := range t.nodeIDs(yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning) {
		switch verdict := lists.Judge(ctx, id.Host); {
		case verdict.Excluded && graceful:
			excluded = append(excluded, exclusion(id, verdict, patience))
		case verdict.Excluded:
			excluded = append(excluded, core.Exclusion{Node: id})
		}
	}
	t.lists = lists
	_, err := t.loop.call(ctx, core.Exclude{Nodes: excluded})
	return err
}

func exclusion(id yarn.NodeID, verdict hosts.Verdict, patience time.Duration) core.Exclusion {
	if verdict.HasTimeout {
		patience = verdict.Timeout
	}
	return core.Exclusion{Node: id, Patience: patience}
}

func (d *daemon) nodeIDs(states ...yarn.NodeState) (ids []yarn.NodeID) {
	for _, node := range d.nodes(states) {
		ids = append(ids, node.ID)
	}
	return ids
}

func (a *admin) Decommissioning(context.Context) ([]yarn.NodeID, error) {
	return a.nodeIDs(yarn.NodeDecommissioning), nil
}

func (a *admin) ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error {
	return a.act(ctx, "updateNodeResource", func() error {
		if _, err := a.loop.callFirst(ctx, core.ResizeNodes{Sizes: sizes}); err != nil {
			return err
		}
		return a.awaitWrites(ctx)
	})
}

// awaitWrites follows a change that the loop has made, and returns once that is durable.
func (a *admin) awaitWrites(ctx context.Context) error {
	if _, err := a.loop.callDurably(ctx, core.AwaitWrites{}); err != nil {
		return errNotYetStored
	}
	return nil
}
