package rm

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/rm/core"
	"heddle/internal/rm/session"
	"heddle/internal/rm/store"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A clusterReader has the reads that RPC, REST and the web pages share. Live applications and nodes are in the core, ended
// applications in the store, and the nodes' utilization in their sessions. It changes nothing. Its listings of applications
// are in listing.go, and the memory budget for long reads in read_budget.go.
type clusterReader struct {
	loop         *eventLoop
	store        *store.Store
	nodeSessions *session.Nodes
	users        *identity.Resolver
	budget       readBudget
	scheme       yarn.Scheme // of the links in reports
	log          *slog.Logger
}

// ended finds an application in the store. One that is not there is yarn.ErrAppNotFound.
func (r *clusterReader) ended(id yarn.AppID) (*core.EndedApp, error) {
	ended, err := r.store.Ended(id)
	if ended == nil && err == nil {
		err = core.ErrAppUnknown(id)
	}
	return ended, err
}

// readApp reads details of an application for the context's caller: with fromCore while the core has it, and otherwise with
// fromStore. An application is in the store before it leaves the core, so asking in this order misses none. It fails with
// yarn.ErrAppNotFound if neither has it, and with yarn.ErrAccessDenied if the caller may not view it.
func readApp[T any](
	ctx context.Context, r *clusterReader, id yarn.AppID,
	fromCore func(c *core.Core, viewer acl.User, lock sched.ReadLock) (T, error),
	fromStore func(*core.EndedApp) (T, error),
) (details T, err error) {
	viewer, err := callerUser(ctx, r.users)
	if err != nil {
		return details, err
	}
	r.loop.scan(func(c *core.Core, lock sched.ReadLock) { details, err = fromCore(c, viewer, lock) })
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return details, err
	}
	ended, err := r.ended(id)
	if err != nil {
		return details, err
	}
	if !r.viewEnded(ended, viewer).Visible {
		return details, core.ErrMayNotView(viewer, id)
	}
	return fromStore(ended)
}

// viewEnded gives a stored application as the viewer may see it.
func (r *clusterReader) viewEnded(ended *core.EndedApp, viewer acl.User) core.AppView {
	return r.listEnded(nil, []core.EndedApp{*ended}, viewer)[0].AppView
}

// listEnded appends stored applications to a page, as the viewer may see them.
func (r *clusterReader) listEnded(page []core.ListedApp, stored []core.EndedApp, viewer acl.User) []core.ListedApp {
	if len(stored) == 0 {
		return page
	}
	start := len(page)
	for i := range stored {
		page = append(page, core.ListedApp{AppView: core.AppView{AppReport: stored[i].Report}})
	}
	added := page[start:]
	r.loop.read(func(c *core.Core) {
		now := time.Now()
		for i := range stored {
			ended := &stored[i]
			added[i].Visible = c.MayView(viewer, ended.Report.User, ended.Report.Queue, ended.ACLs)
			added[i].LogStatus = c.LogStatus(&ended.Report, now)
			c.Relink(&added[i].AppReport)
		}
	})
	for i := range stored {
		if added[i].Visible {
			added[i].Attempts = stored[i].Attempts
			added[i].Totals = stored[i].Totals
		} else {
			added[i].AppReport = core.Redact(added[i].AppReport)
		}
	}
	return page
}

// listNodes yields the nodes that are in any of the states, a page at a time and in order of id.
func (r *clusterReader) listNodes(states []yarn.NodeState, yield func([]yarn.NodeReport) bool) {
	r.loop.scan(func(c *core.Core, lock sched.ReadLock) {
		for page := range c.Nodes(states, lock) {
			r.nodeSessions.CompleteReports(page)
			if !yield(page) {
				return
			}
		}
	})
}

// nodes is listNodes in one slice.
func (r *clusterReader) nodes(states []yarn.NodeState) (reports []yarn.NodeReport) {
	r.listNodes(states, func(page []yarn.NodeReport) bool {
		reports = append(reports, page...)
		return true
	})
	return reports
}

func (r *clusterReader) nodeIDs(states ...yarn.NodeState) (ids []yarn.NodeID) {
	for _, node := range r.nodes(states) {
		ids = append(ids, node.ID)
	}
	return ids
}

func (r *clusterReader) node(id yarn.NodeID) (report yarn.NodeReport, found bool) {
	reports := make([]yarn.NodeReport, 1)
	r.loop.read(func(c *core.Core) { reports[0], found = c.Node(id) })
	r.nodeSessions.CompleteReports(reports)
	return reports[0], found
}

func (r *clusterReader) labels() (labels []yarn.Label) {
	r.loop.read(func(c *core.Core) { labels = c.Labels() })
	return labels
}
