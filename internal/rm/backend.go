package rm

import (
	"context"
	"errors"
	"time"

	"heddle/internal/acl"
	"heddle/internal/conf"
	"heddle/internal/core"
	"heddle/internal/rm/metrics"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/web"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// backend is the daemon as its web port sees it.
type backend struct{ *clients }

func (b backend) Explain(ctx context.Context, id yarn.AppID) (e core.Explanation, err error) {
	viewer, err := b.caller(ctx)
	if err != nil {
		return e, err
	}
	b.loop.read(func(c *core.Core) { e, err = c.Explain(id, viewer, time.Now()) })
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return e, err
	}
	ended, err := b.viewableEnded(id, viewer)
	if err != nil {
		return e, err
	}
	return ended.Explain(), nil
}

func (b backend) PreviewRefresh(ctx context.Context) (preview web.Preview, err error) {
	by, err := b.caller(ctx)
	if err == nil {
		err = b.checkAdmin(by, "refreshQueues")
	}
	if err != nil {
		return preview, err
	}
	err = b.admin.reload(func(c *conf.Config) error {
		next, warnings, err := b.admin.nextQueues(c)
		if err != nil {
			return err
		}
		var size yarn.Resource
		b.loop.read(func(c *core.Core) { size, err = c.Size(), c.Compatible(next) })
		for _, warning := range warnings {
			preview.Warnings = append(preview.Warnings, warning.Error())
		}
		preview.Queues = b.compare(b.admin.queues.Describe(size), next.Describe(size))
		return err
	})
	return preview, err
}

// compare lists the queues that differ, each with the live applications in it.
func (b backend) compare(before, after []sched.QueueSummary) []web.QueueChange {
	changes := web.Compare(before, after)
	b.loop.read(func(c *core.Core) {
		for i := range changes {
			for _, id := range c.AppsIn(changes[i].Path) {
				changes[i].Applications = append(changes[i].Applications, id.String())
			}
		}
	})
	return changes
}

// Over RPC a change that an ACL forbids is an ordinary refusal, as Java's clients expect. HTTP has a status for it.

func (b backend) ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error {
	return b.denied(ctx, b.admin.ResizeNodes(ctx, sizes), notAdmin)
}

func (b backend) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	return b.denied(ctx, b.admin.ChangeLabels(ctx, change), notAdmin)
}

func notAdmin(c *core.Core, by acl.User) bool { return !c.IsAdmin(by) }

func (b backend) Denied(ctx context.Context, id yarn.AppID, refusal error) error {
	if refusal == nil {
		return nil
	}
	ended, _ := b.store.Ended(id) // if it cannot be read, the refusal stands as it is
	return b.denied(ctx, refusal, func(c *core.Core, by acl.User) bool {
		return c.Forbids(id, by) || ended != nil && c.MayModify(by, id, ended.Report.User, ended.Report.Queue, ended.ACLs) != nil
	})
}

func (b backend) denied(ctx context.Context, refusal error, forbids func(*core.Core, acl.User) bool) error {
	if by, err := b.caller(ctx); refusal != nil && err == nil {
		b.loop.read(func(c *core.Core) {
			if forbids(c, by) {
				refusal = yarn.ErrAccessDenied.Errorf("%v", refusal)
			}
		})
	}
	return refusal
}

func (b backend) InspectApps(ctx context.Context, apps []yarn.AppReport) ([]core.AppInspection, error) {
	viewer, err := b.caller(ctx)
	if err != nil {
		return nil, err
	}
	found, errs := make([]core.AppInspection, len(apps)), make([]error, len(apps))
	for from := 0; from < len(apps); from += reportsPerLook {
		b.loop.read(func(c *core.Core) {
			for i := from; i < min(from+reportsPerLook, len(apps)); i++ {
				found[i], errs[i] = c.InspectApp(apps[i].ID, viewer)
			}
		})
	}
	for i, app := range apps {
		if errors.Is(errs[i], yarn.ErrAppNotFound) {
			if ended, err := b.viewableEnded(app.ID, viewer); err == nil { // else it is hidden, or has just been pruned
				found[i].Attempts = ended.Attempts
			}
		}
	}
	return found, nil
}

func (b backend) Waiters(ctx context.Context) (waiters []core.Waiter, err error) {
	viewer, err := b.caller(ctx)
	if err == nil {
		b.loop.read(func(c *core.Core) { waiters = c.Waiters(viewer, time.Now()) })
	}
	return waiters, err
}

func (b backend) Inspect() (partitions []rest.Partition) {
	b.loop.read(func(c *core.Core) {
		for _, p := range c.Partitions() {
			partitions = append(partitions, rest.Partition{Label: p.Name, QueueInspection: c.InspectIn(p.Name)})
		}
	})
	return partitions
}

func (b backend) figures() metrics.Reading {
	r := metrics.Reading{Types: b.settings.types(), Nodes: b.nodes([]yarn.NodeState{yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning})}
	b.loop.read(func(c *core.Core) {
		r.Counts, r.Partitions = c.Metrics(), c.Partitions()
		for _, p := range r.Partitions {
			r.Add(c.InspectIn(p.Name))
		}
	})
	return r
}

func (b backend) Totals() (size yarn.Resource, stats yarn.QueueStats) {
	b.loop.read(func(c *core.Core) { size, stats = c.Size(), c.RootStats() })
	return size, stats
}
