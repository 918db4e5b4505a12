package ui

import (
	"cmp"
	"context"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

const (
	appsPerPage = 50
	// searchLimit bounds the applications that one request looks at. A search that reaches it links to the next part.
	searchLimit = 20_000
	// sortedApps bounds the rows that a request keeps to sort them.
	sortedApps = 1000
)

type appTable struct {
	viewer
	sorting
	Rows           []appRow
	Next           string // the next page has the ids below this one; empty on the last page
	HitSearchLimit bool   // the rows are from the first searchLimit applications only
	Matches        int    // in a sorted table, which may have fewer rows
}

type appRow struct {
	core.AppView
	Elapsed     time.Duration
	ProgressBar length
	Note        string
	Wait        core.BriefWait
	Gang        int32 // its members, if it has the tag
}

func newAppRow(view core.AppView, wait core.BriefWait, now time.Time) appRow {
	tags, _ := yarn.ParseTags(view.Tags) // an application whose tags are malformed has no gang
	row := appRow{AppView: view, Elapsed: cmp.Or(view.Finished, now).Sub(view.Submitted), ProgressBar: length(view.Progress), Gang: tags.Gang}
	if view.Visible && view.FinalStatus != yarn.StatusSucceeded {
		row.Wait = wait
		row.Note = excerpt(view.Diagnostics)
		if !view.State.Ended() {
			row.Note = inPageUnits(row.Note)
		}
	}
	row.Diagnostics = "" // which may be long, and many rows may be kept
	return row
}

func appOrders() orders[appRow] {
	return orders[appRow]{
		"id":        func(a, b appRow) int { return a.ID.Compare(b.ID) },
		"name":      byText(func(r appRow) string { return r.Name }),
		"user":      byText(func(r appRow) string { return r.User }),
		"queue":     byText(func(r appRow) string { return r.Queue }),
		"state":     byText(func(r appRow) string { return outcome(r.AppReport) }),
		"submitted": func(a, b appRow) int { return a.Submitted.Compare(b.Submitted) },
		"elapsed":   byFigure(func(r appRow) time.Duration { return r.Elapsed }),
		"allocated": byFigure(func(r appRow) int64 { return r.Usage.Used[yarn.Memory] }),
	}
}

func (p *Pages) newAppTable(v viewer) appTable {
	return appTable{viewer: v, sorting: sorting{linkTo: func(sort string) string { return v.To("/cluster/apps", "sort", sort) }}}
}

// scan visits the matches below an id, newest first, until visit returns false or searchLimit is reached.
func (t *appTable) scan(ctx context.Context, from Backend, s search, before yarn.AppID, visit func(appRow) bool) error {
	single := s.only != yarn.AppID{}
	if single {
		before = yarn.AppID{Cluster: s.only.Cluster, Seq: s.only.Seq + 1}
	}
	seen := 0
	for view, err := range from.Apps(ctx, s.filter, before) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if s.matches(&view) && !visit(newAppRow(view, s.waiting[view.ID], t.Now)) || single {
			break
		}
		seen++
		if seen == searchLimit {
			t.Next = view.ID.String()
			t.HitSearchLimit = true
			break
		}
	}
	return nil
}

// findApps gives a page of matches, newest first.
func (p *Pages) findApps(ctx context.Context, v viewer, s search, before yarn.AppID, limit int) (appTable, error) {
	table := p.newAppTable(v)
	err := table.scan(ctx, p.backend, s, before, func(row appRow) bool {
		if len(table.Rows) == limit {
			table.Next = table.Rows[limit-1].ID.String()
			return false
		}
		table.Rows = append(table.Rows, row)
		return true
	})
	return table, err
}

// sortApps gives the first sortedApps matches in an order. Among equals, the newest is first.
func (p *Pages) sortApps(ctx context.Context, v viewer, s search, order func(a, b appRow) int) (appTable, error) {
	table := p.newAppTable(v)
	cut := false // the first sortedApps rows are in order, and none that sorts after them is needed
	keepFirst := func() {
		slices.SortFunc(table.Rows, func(a, b appRow) int { return cmp.Or(order(a, b), b.ID.Compare(a.ID)) })
		table.Rows = table.Rows[:min(len(table.Rows), sortedApps)]
		cut = true
	}
	err := table.scan(ctx, p.backend, s, yarn.AppID{}, func(row appRow) bool {
		table.Matches++
		if !cut || order(row, table.Rows[sortedApps-1]) < 0 {
			table.Rows = append(table.Rows, row)
		}
		if len(table.Rows) == 2*sortedApps {
			keepFirst()
		}
		return true
	})
	keepFirst()
	return table, err
}

// newerPage finds the parameter "before" of the page that ends with an id. It is empty for the first page.
// Applications can be read only from the newest down, so this is done when the link is followed, and not at each update.
func (p *Pages) newerPage(ctx context.Context, s search, last yarn.AppID) (before string, err error) {
	var recent []yarn.AppID
	for view, err := range p.backend.Apps(ctx, s.filter, yarn.AppID{}) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return "", err
		}
		if view.ID.Compare(last) < 0 {
			break
		}
		if s.matches(&view) {
			recent = append(recent[max(len(recent)-appsPerPage, 0):], view.ID)
		}
	}
	if len(recent) <= appsPerPage {
		return "", nil
	}
	return recent[0].String(), nil
}
