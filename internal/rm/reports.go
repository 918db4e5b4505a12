package rm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"heddle/internal/acl"
	"heddle/internal/core"
	"heddle/internal/yarn"
)

// The calls of ApplicationClientProtocol that only read. Each asks the core first, and then the store: an application
// is in the store before it leaves the core, so none falls between the two.

// reportsPerLook bounds how long a listing holds up the loop at a time.
const reportsPerLook = 256

func (c *clients) App(ctx context.Context, id yarn.AppID) (yarn.AppReport, error) {
	viewer, err := c.caller(ctx)
	if err != nil {
		return yarn.AppReport{}, err
	}
	views, err := c.views([]yarn.AppID{id}, viewer)
	if len(views) == 0 {
		return yarn.AppReport{}, cmp.Or(err, core.ErrAppUnknown(id))
	}
	if views[0].NeedsToken {
		views[0].MasterToken = c.keys.master.MasterToken(views[0].Attempt)
	}
	return views[0].AppReport, nil
}

// views describes those of the applications that exist, in order.
func (d *daemon) views(ids []yarn.AppID, viewer acl.User) ([]core.View, error) {
	views, live := make([]core.View, len(ids)), make([]bool, len(ids))
	for from := 0; from < len(ids); from += reportsPerLook {
		d.loop.read(func(c *core.Core) {
			now := time.Now()
			for i := from; i < min(from+reportsPerLook, len(ids)); i++ {
				views[i], live[i] = c.App(ids[i], viewer, now)
			}
		})
	}
	found := views[:0]
	for i, id := range ids {
		if live[i] {
			found = append(found, views[i])
		} else if ended, err := d.store.Ended(id); err != nil {
			return nil, err
		} else if ended != nil {
			found = append(found, d.viewEnded(ended, viewer))
		}
	}
	return found, nil
}

func (d *daemon) viewEnded(ended *core.EndedApp, viewer acl.User) (view core.View) {
	view.AppReport = ended.Report
	d.loop.read(func(c *core.Core) {
		view.Visible, view.LogStatus = c.MayView(viewer, view.User, view.Queue, ended.ACLs), c.LogStatus(&ended.Report, time.Now())
	})
	if !view.Visible {
		view.AppReport = core.Redact(view.AppReport)
	}
	return view
}

// viewableEnded finds an application in the store, for a call that gives details or nothing.
func (d *daemon) viewableEnded(id yarn.AppID, viewer acl.User) (*core.EndedApp, error) {
	ended, err := d.ended(id)
	if err == nil && !d.viewEnded(ended, viewer).Visible {
		return nil, core.ErrMayNotView(viewer, id)
	}
	return ended, err
}

func (c *clients) Apps(ctx context.Context, filter yarn.AppFilter) ([]yarn.AppReport, error) {
	viewer, err := c.caller(ctx)
	if err != nil {
		return nil, err
	}
	return c.list(ctx, filter, viewer)
}

// list gives live applications and then ended ones, each newest first.
func (d *daemon) list(ctx context.Context, filter yarn.AppFilter, viewer acl.User) ([]yarn.AppReport, error) {
	var reports []yarn.AppReport
	listed := map[yarn.AppID]bool{}
	add := func(v core.View) (full bool) {
		inScope := filter.Scope == yarn.ScopeAll || filter.Scope == yarn.ScopeViewable && v.Visible || v.User == viewer.Name
		if inScope && !listed[v.ID] && filter.Selects(&v.AppReport) {
			reports, listed[v.ID] = append(reports, v.AppReport), true
		}
		return filter.Limit > 0 && int64(len(reports)) >= filter.Limit
	}
	var ids []yarn.AppID
	d.loop.read(func(c *core.Core) { ids = c.AppIDs(&filter) })
	slices.SortFunc(ids, func(a, b yarn.AppID) int { return b.Compare(a) })
	for some := range slices.Chunk(ids, reportsPerLook) {
		if views, err := d.views(some, viewer); err != nil || slices.ContainsFunc(views, add) {
			return reports, err
		}
	}
	for ended, err := range d.store.ListEnded(filter) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if filter.Selects(&ended.Report) && add(d.viewEnded(ended, viewer)) {
			break
		}
	}
	return reports, nil
}

func (c *clients) Attempts(ctx context.Context, id yarn.AppID) ([]yarn.AttemptReport, error) {
	viewer, err := c.caller(ctx)
	if err != nil {
		return nil, err
	}
	var records []core.AttemptRecord
	c.loop.read(func(core *core.Core) { records, err = core.Attempts(id, viewer) })
	if errors.Is(err, yarn.ErrAppNotFound) {
		var ended *core.EndedApp
		if ended, err = c.viewableEnded(id, viewer); err == nil {
			records = ended.Attempts
		}
	}
	return c.loop.core.AttemptReports(id, records), err
}

func (c *clients) Attempt(ctx context.Context, id yarn.AttemptID) (yarn.AttemptReport, error) {
	reports, err := c.Attempts(ctx, id.App)
	if i := slices.IndexFunc(reports, func(r yarn.AttemptReport) bool { return r.ID == id }); i >= 0 {
		return reports[i], nil
	}
	return yarn.AttemptReport{}, cmp.Or(err, yarn.ErrAttemptNotFound.Errorf("ApplicationAttempt with id '%v' doesn't exist in RM.", id))
}

func (c *clients) Containers(ctx context.Context, id yarn.AttemptID) (reports []yarn.ContainerReport, err error) {
	if _, err := c.Attempt(ctx, id); err != nil {
		return nil, err
	}
	viewer, err := c.caller(ctx)
	if err == nil {
		c.loop.read(func(core *core.Core) { reports, err = core.Containers(id, viewer) })
	}
	if errors.Is(err, yarn.ErrAppNotFound) {
		var ended *core.EndedApp
		if ended, err = c.viewableEnded(id.App, viewer); err == nil {
			reports = ended.Containers.Reports(ended.Report.User, id)
		}
	}
	return reports, err
}

func (c *clients) Container(ctx context.Context, id yarn.ContainerID) (report yarn.ContainerReport, err error) {
	viewer, err := c.caller(ctx)
	if err != nil {
		return report, err
	}
	c.loop.read(func(core *core.Core) { report, err = core.Container(id, viewer) })
	if errors.Is(err, yarn.ErrAppNotFound) {
		var ended *core.EndedApp
		if ended, err = c.viewableEnded(id.Attempt.App, viewer); err == nil {
			return ended.Containers.Report(ended.Report.User, id)
		}
	}
	return report, err
}

func (c *clients) Metrics(context.Context) (metrics yarn.ClusterMetrics, err error) {
	c.loop.read(func(core *core.Core) { metrics = core.Metrics() })
	return metrics, nil
}

func (c *clients) Nodes(_ context.Context, states []yarn.NodeState) ([]yarn.NodeReport, error) {
	return c.nodes(states), nil
}

func (d *daemon) nodes(states []yarn.NodeState) (reports []yarn.NodeReport) {
	d.loop.read(func(c *core.Core) { reports = c.Nodes(states) })
	slices.SortFunc(reports, func(a, b yarn.NodeReport) int { return a.ID.Compare(b.ID) })
	d.tracker.addVitals(reports)
	return reports
}

func (c *clients) Queue(ctx context.Context, query yarn.QueueQuery) (report *yarn.QueueReport, err error) {
	viewer, err := c.caller(ctx)
	if err != nil {
		return nil, err
	}
	var ids []yarn.AppID
	c.loop.read(func(core *core.Core) {
		if report = core.Queue(query); report != nil && query.Apps {
			ids = core.AppsIn(report.Path)
		}
	})
	views, err := c.views(ids, viewer)
	for _, v := range views {
		if v.Visible {
			report.Apps = append(report.Apps, v.AppReport)
		}
	}
	return report, err
}

func (c *clients) QueueRights(ctx context.Context) (rights []yarn.QueueRights, err error) {
	user, err := c.caller(ctx)
	if err == nil {
		c.loop.read(func(core *core.Core) { rights = core.QueueRights(user) })
	}
	return rights, err
}
