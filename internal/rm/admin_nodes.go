package rm

import (
	"context"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/rm/hosts"
	"heddle/internal/yarn"
)

func readDecommissionTimeout(r *conf.Reader) time.Duration {
	return r.Seconds(prefix+"nodemanager-graceful-decommission-timeout-secs", time.Hour, -time.Second)
}

func (a *adminService) RefreshNodes(ctx context.Context, how yarn.NodeRefresh) error {
	return a.act(ctx, "refreshNodes", func() error {
		a.tracker.refreshing.Lock()
		defer a.tracker.refreshing.Unlock()
		change, err := a.readListChange(how)
		if err != nil {
			return err
		}
		undecided, err := a.tracker.applyLists(ctx, change)
		if err == nil {
			err = a.awaitWrites(ctx)
		}
		if err == nil && len(undecided) > 0 {
			err = change.errUndecided(undecided)
		}
		return err
	})
}

func (a *adminService) readListChange(how yarn.NodeRefresh) (*hostListChange, error) {
	change := &hostListChange{graceful: how.Graceful}
	err := a.reload(func(c *conf.Config) error {
		r := c.Reader()
		change.lists = new(hosts.Read(r))
		change.timeout = readDecommissionTimeout(r)
		for _, warning := range r.Warnings() {
			a.log.Warn(warning.Error())
		}
		return r.Err()
	})
	if how.HasTimeout {
		change.timeout = how.Timeout
	}
	return change, err
}

func (d *activeServices) nodeIDs(states ...yarn.NodeState) (ids []yarn.NodeID) {
	for _, node := range d.nodes(states) {
		ids = append(ids, node.ID)
	}
	return ids
}

func (a *adminService) Decommissioning(context.Context) ([]yarn.NodeID, error) {
	return a.nodeIDs(yarn.NodeDecommissioning), nil
}

func (a *adminService) ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error {
	return a.act(ctx, "updateNodeResource", func() error {
		if _, err := callFirst(ctx, a.loop, core.ResizeNodes{Sizes: sizes}); err != nil {
			return err
		}
		return a.awaitWrites(ctx)
	})
}

// awaitWrites follows a change that the loop has made, and returns once that is durable.
func (a *adminService) awaitWrites(ctx context.Context) error {
	if _, err := callDurably(ctx, a.loop, core.AwaitWrites{}); err != nil {
		return errNotYetStored
	}
	return nil
}
