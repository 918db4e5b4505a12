package rm

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/rm/usagereport"
	"heddle/internal/yarn"
)

// usageRowWeight is about how many bytes a row of usage takes once it is read.
const usageRowWeight = 200

// usageReport is for HTTP, whose requests stay admitted to the read budget until they end. Its source leaves out the rows that
// the caller may not see, before anything is added up.
func (r *clusterReader) usageReport(ctx context.Context, q usagereport.Query) (*usagereport.Report, error) {
	l, release, err := r.beginListing(ctx, readCost{bytes: usagereport.Cost(q.By), history: true})
	if err != nil {
		return nil, err
	}
	release()
	access := &usageAccess{loop: r.loop, viewer: l.viewer, inQueue: map[string]bool{}}
	report := &usagereport.Report{Query: q, Restricted: !access.seesAllIn("root")}
	report.Source = func(since, until time.Time) iter.Seq2[[]core.UsageRow, error] {
		return func(yield func([]core.UsageRow, error) bool) {
			for page, err := range r.usage(ctx, since, until) {
				historyRead.Add(uint64(usageRowWeight * len(page)))
				if err != nil && ctx.Err() == nil { // a client that has had part of its answer learns only that the connection broke
					r.log.Error("cannot report usage", "cause", err)
				}
				err = cmp.Or(err, l.yieldBetweenPages())
				if report.Restricted {
					page = slices.DeleteFunc(page, access.hides)
				}
				if !yield(page, err) || err != nil {
					return
				}
			}
		}
	}
	return report, nil
}

// A usageAccess asks the core once for each queue.
type usageAccess struct {
	loop    *eventLoop
	viewer  acl.User
	inQueue map[string]bool
}

func (a *usageAccess) hides(row core.UsageRow) bool {
	return row.User != a.viewer.Name && !a.seesAllIn(row.Queue)
}

func (a *usageAccess) seesAllIn(queue string) bool {
	sees, known := a.inQueue[queue]
	if !known {
		a.loop.read(func(c *core.Core) { sees = c.MayViewUsageIn(a.viewer, queue) })
		a.inQueue[queue] = sees
	}
	return sees
}

func (b webBackend) UsageReport(ctx context.Context, q usagereport.Query) (*usagereport.Report, error) {
	return b.reader.usageReport(ctx, q)
}

func (p *pageBackend) UsageReport(ctx context.Context, q usagereport.Query) (*usagereport.Report, error) {
	return p.reader.usageReport(ctx, q)
}

func (p *pageBackend) MayViewUsageIn(ctx context.Context) func(queue string) bool {
	identify := sync.OnceValues(func() (*usageAccess, error) { // a page without usage need not look up the caller's groups
		viewer, err := callerUser(ctx, p.reader.users)
		return &usageAccess{loop: p.loop, viewer: viewer, inQueue: map[string]bool{}}, err
	})
	return func(queue string) bool {
		access, err := identify()
		return err == nil && access.seesAllIn(queue)
	}
}

func (p *pageBackend) InspectedAppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]core.ListedApp, error] {
	return p.reader.inspectedAppPages(ctx, filter)
}
