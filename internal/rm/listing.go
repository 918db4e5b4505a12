package rm

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/membudget"
	"heddle/internal/rm/core"
	"heddle/internal/rm/store"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	// pageWeight is the weight at which a page of live applications ends early. A few may have long diagnostics or very many asks.
	pageWeight = 128 << 10
	// longReply is the weight from which an RPC listing of ended applications must wait to be one of the longListings.
	longReply = 4 << 20
	// shortLimit is the highest limit with which a listing is charged to the general budget, and not the history's.
	shortLimit = 1000
	// idCost is the bytes for each live application's id. A listing keeps all the ids until its end.
	idCost = 32
)

// weight is about how many bytes an application takes in a listing.
func weight(app *core.ListedApp) int {
	const perAsk, perLocation = 150, 20
	return reportWeight(&app.AppReport) + perAsk*len(app.Asks) + perLocation*len(app.Blacklist)
}

func reportWeight(r *yarn.AppReport) int { return 500 + len(r.Name) + len(r.Diagnostics) }

// An appListing is one caller's walk over the applications. Each of its pages overwrites the one before.
type appListing struct {
	cluster  *clusterReader
	ctx      context.Context
	viewer   acl.User
	hides    bool              // applications that the viewer may not view are left out
	detailed bool              // each application comes with its inspection
	reader   *membudget.Reader // the listing's share of the read budget
	page     []core.ListedApp
}

// beginListing waits until the read budget admits the listing. Call release at its end.
func (r *clusterReader) beginListing(ctx context.Context, cost readCost) (l *appListing, release func(), err error) {
	viewer, err := callerUser(ctx, r.users)
	if err != nil {
		return nil, nil, err
	}
	reader, release, err := r.admit(ctx, cost)
	if err != nil {
		return nil, nil, err
	}
	l = &appListing{cluster: r, ctx: ctx, viewer: viewer, reader: reader}
	r.loop.read(func(c *core.Core) { l.hides = c.HidesApps() })
	return l, release, nil
}

func listingCost(filter *yarn.AppFilter) readCost {
	short := len(filter.Tags) > 0 || filter.Limit > 0 && filter.Limit <= shortLimit
	return readCost{perApp: idCost, history: store.MayHaveEnded(filter) && !short}
}

// AppPages lists applications. Hadoop: ClientRMService.getApplications.
func (c *clientRMService) AppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]yarn.AppReport, error] {
	return func(yield func([]yarn.AppReport, error) bool) {
		needs := listingCost(&filter)
		l, release, err := c.reader.beginListing(ctx, needs)
		if err != nil {
			yield(nil, err)
			return
		}
		defer release()
		var reports []yarn.AppReport
		listed := 0
		mayQueue := needs.history && ctx.Value(readerKey{}) == nil // HTTP streams its pages, so nothing gathers on disk
		for page, err := range l.selected(&filter) {
			if mayQueue && listed >= longReply {
				mayQueue = false
				leave := l.queueAsLong()
				defer leave()
			}
			reports = reports[:0]
			for i := range page {
				reports = append(reports, page[i].AppReport)
				listed += weight(&page[i])
			}
			if !yield(reports, err) {
				return
			}
		}
	}
}

// queueAsLong waits until the listing is one of the longListings, or its caller has gone.
func (l *appListing) queueAsLong() (leave func()) {
	leave = func() {}
	l.reader.Idle(func() {
		select {
		case l.cluster.budget.longListings <- struct{}{}:
			leave = func() { <-l.cluster.budget.longListings }
		case <-l.ctx.Done():
		}
	})
	return leave
}

func (b webBackend) InspectedAppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]core.ListedApp, error] {
	return b.reader.inspectedAppPages(ctx, filter)
}

func (r *clusterReader) inspectedAppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]core.ListedApp, error] {
	return func(yield func([]core.ListedApp, error) bool) {
		l, release, err := r.beginListing(ctx, listingCost(&filter))
		if err != nil {
			yield(nil, err)
			return
		}
		defer release()
		l.detailed = true
		l.selected(&filter)(yield)
	}
}

// selected gives the live applications that the filter selects and then the ended ones, each newest first.
//
// Each is listed once, even if it ends meanwhile. One that was live at the start is listed among the live, from the store if
// it has ended since, and is skipped among the ended. One that left the core before the start is in the store by then.
func (l *appListing) selected(filter *yarn.AppFilter) iter.Seq2[[]core.ListedApp, error] {
	return func(yield func([]core.ListedApp, error) bool) {
		left := cmp.Or(filter.Limit, math.MaxInt64)
		unwanted := func(app core.ListedApp) bool {
			inScope := filter.Scope == yarn.ScopeAll || filter.Scope == yarn.ScopeViewable && app.Visible || app.User == l.viewer.Name
			return !inScope || l.hides && !app.Visible || !filter.Selects(&app.AppReport)
		}
		pass := func(page []core.ListedApp, err error) bool {
			if err != nil {
				yield(nil, err)
				return false
			}
			page = slices.DeleteFunc(page, unwanted)
			page = page[:min(int64(len(page)), left)]
			left -= int64(len(page))
			return (len(page) == 0 || yield(page, nil)) && left > 0
		}
		live := l.liveIDs(filter)
		for page, err := range l.describe(live) {
			if !pass(page, err) {
				return
			}
		}
		for stored, err := range l.stored(filter, yarn.AppID{}) {
			stored = slices.DeleteFunc(stored, func(ended core.EndedApp) bool {
				_, wasLive := slices.BinarySearchFunc(live, ended.Report.ID, newestFirst)
				return wasLive || !filter.Selects(&ended.Report)
			})
			l.page = l.cluster.listEnded(l.page[:0], stored, l.viewer)
			if !pass(l.page, err) {
				return
			}
		}
	}
}

func newestFirst(a, b yarn.AppID) int { return b.Compare(a) }

func (l *appListing) liveIDs(filter *yarn.AppFilter) (ids []yarn.AppID) {
	l.cluster.loop.scan(func(c *core.Core, lock sched.ReadLock) { ids = c.AppIDs(filter, lock) })
	return ids
}

// yieldBetweenPages lets other readers go first, and fails if the caller has gone.
func (l *appListing) yieldBetweenPages() error {
	l.reader.Yield()
	if l.ctx.Err() != nil {
		return errReadAbandoned
	}
	return nil
}

// stored gives the store's pages of ended applications, up to the first error.
func (l *appListing) stored(filter *yarn.AppFilter, before yarn.AppID) iter.Seq2[[]core.EndedApp, error] {
	return func(yield func([]core.EndedApp, error) bool) {
		for page, err := range l.cluster.store.EndedPages(*filter, before) {
			for i := range page {
				historyRead.Add(uint64(reportWeight(&page[i].Report)))
			}
			if err != nil { // a client that has had part of its answer learns only that the connection broke
				l.cluster.log.Error("cannot list applications", "cause", err)
			}
			err = cmp.Or(err, l.yieldBetweenPages())
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// describe gives those of the applications that still exist, in order, up to the first error.
func (l *appListing) describe(ids []yarn.AppID) iter.Seq2[[]core.ListedApp, error] {
	return func(yield func([]core.ListedApp, error) bool) {
		for len(ids) > 0 {
			var err error
			ids, err = l.fillPage(ids)
			err = cmp.Or(err, l.yieldBetweenPages())
			if !yield(l.page, err) || err != nil {
				return
			}
		}
	}
}

// fillPage describes the first few applications, and returns the rest. One that has left the core is read from the
// store, outside the coreLock, and ends the page.
func (l *appListing) fillPage(ids []yarn.AppID) (rest []yarn.AppID, err error) {
	l.page = slices.Grow(l.page[:0], min(len(ids), core.PageSize))
	departed := false
	l.cluster.loop.scan(func(c *core.Core, lock sched.ReadLock) {
		now := time.Now()
		size := 0
		for len(ids) > 0 && len(l.page) < core.PageSize && size < pageWeight {
			view, live := c.App(ids[0], l.viewer, now)
			if !live {
				departed = true
				return
			}
			app := core.ListedApp{AppView: view}
			if l.detailed && view.Visible {
				app.AppInspection, _ = c.InspectApp(ids[0], l.viewer, lock) // it has just been found, and visible
			}
			l.page = append(l.page, app)
			ids = ids[1:]
			size += weight(&app)
		}
	})
	if !departed {
		return ids, nil
	}
	ended, err := l.cluster.store.Ended(ids[0])
	if ended != nil {
		l.page = l.cluster.listEnded(l.page, []core.EndedApp{*ended}, l.viewer)
	}
	return ids[1:], err
}
