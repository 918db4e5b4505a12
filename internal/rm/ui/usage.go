package ui

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/usagereport"
	"heddle/internal/webapp"
)

const (
	usagePath        = "/cluster/usage"
	usageRowsPerPage = 25
)

// usageParameters are those of the page, which its links keep.
var usageParameters = []string{"since", "until", "zone", "by", "user", "queue", "sort", "waste"}

type usagePage struct {
	layout
	sorting
	Given   map[string]string // the usageParameters
	Range   string
	Notes   []string
	Total   core.Figures
	Plots   []usagePlot
	By      usagereport.Key
	Rows    []usageRow
	Pager   pager
	Wasters []waster
	WasteOf measuredType
}

type usageRow struct {
	Name, Link string
	core.Figures
	AllocatedBar, UsedBar length
}

var usageOrders = orders[usagereport.Row]{
	"name":        byText(func(r usagereport.Row) string { return r.Keys[0] }),
	"memory":      byFigure(func(r usagereport.Row) float64 { return r.Allocated.MemorySeconds }),
	"memory-used": byFigure(func(r usagereport.Row) float64 { return ratio(r.Used.MemorySeconds, r.Measured.MemorySeconds) }),
	"vcores":      byFigure(func(r usagereport.Row) float64 { return r.Allocated.VCoreSeconds }),
	"vcores-used": byFigure(func(r usagereport.Row) float64 { return ratio(r.Used.VCoreSeconds, r.Measured.VCoreSeconds) }),
	"gpus":        byFigure(func(r usagereport.Row) float64 { return r.Allocated.GPUSeconds }),
	"gpus-used":   byFigure(func(r usagereport.Row) float64 { return ratio(r.Used.GPUSeconds, r.Measured.GPUSeconds) }),
	"waited":      byFigure(func(r usagereport.Row) float64 { return r.WaitSeconds }),
	"preempted":   byFigure(func(r usagereport.Row) float64 { return r.Preempted.MemorySeconds }),
}

// usage is static, since a report costs too much to repeat every few seconds.
func (p *Pages) usage(r *http.Request, v viewer) (page, error) {
	page := usagePage{layout: layout{viewer: v, template: "usage", Title: "Usage", Section: "usage", Static: true}}
	q, err := page.readQuery(r)
	if err != nil {
		return nil, err
	}
	report, err := p.backend.UsageReport(r.Context(), q)
	if err != nil {
		return nil, err
	}
	axis := newTimeAxis(&q, v.Now)
	tables, err := report.ByEach(axis.step, page.By)
	if err != nil {
		return nil, err
	}
	for i := range tables[0] {
		page.Total.Add(&tables[0][i].Figures)
	}
	page.Plots = axis.plots(tables[0], &page.Total)
	page.describe(report)
	page.list(tables[1], offsetOf(r))
	page.Wasters, err = p.findWasters(r.Context(), &q, page.WasteOf)
	return page, err
}

func (page *usagePage) readQuery(r *http.Request) (usagereport.Query, error) {
	parameters := r.URL.Query()
	if strings.TrimSpace(parameters.Get("since")+parameters.Get("until")) == "" {
		parameters.Set("since", "7d")
	}
	page.Given = map[string]string{}
	for _, name := range usageParameters {
		page.Given[name] = strings.Join(parameters[name], ",")
	}
	page.sorting = sorting{Sort: page.Given["sort"], linkTo: func(sort string) string { return page.link(usagePath, "sort", sort) }}
	page.WasteOf = measuredTypes[max(slices.IndexFunc(measuredTypes, func(t measuredType) bool { return t.key == page.Given["waste"] }), 0)]
	q, err := usagereport.ParseQuery(parameters, page.Now)
	if err != nil {
		return q, err
	}
	if len(q.By) > 1 {
		return q, webapp.Errorf(http.StatusBadRequest, "this page groups by one key; for several, use `heddle usage`")
	}
	page.By = q.By[0]
	return q, nil
}

func (page *usagePage) describe(report *usagereport.Report) {
	show := func(t time.Time, unbounded string) string {
		if t.IsZero() {
			return unbounded
		}
		return t.In(report.Zone).Format("2 Jan 2006 15:04")
	}
	page.Range = fmt.Sprintf("%s to %s, %s", show(report.Since, "The beginning"), show(report.Until, "now"), report.ZoneName(page.Now))
	if report.Restricted {
		page.Notes = append(page.Notes, usagereport.RestrictedNote)
	}
	if !report.MergedUntil.IsZero() {
		page.Notes = append(page.Notes, usagereport.MergedNote(report.MergedUntil))
	}
}

// list fills the table with one page of the rows.
func (page *usagePage) list(rows []usagereport.Row, from int) {
	var most float64
	for i := range rows {
		most = max(most, rows[i].Allocated.MemorySeconds)
	}
	if order := usageOrders.chosen(page.sorting); order != nil {
		slices.SortStableFunc(rows, order)
	}
	rows, page.Pager = paginate(rows, from, usageRowsPerPage, func(from string) string { return page.link(usagePath, "from", from) })
	for _, row := range rows {
		page.Rows = append(page.Rows, usageRow{
			Name: row.Keys[0], Link: page.narrowTo(&row), Figures: row.Figures,
			AllocatedBar: lengthOf(row.Allocated.MemorySeconds, most), UsedBar: lengthOf(row.Used.MemorySeconds, most),
		})
	}
}

// narrowTo links to what makes up a row.
func (page usagePage) narrowTo(row *usagereport.Row) string {
	switch name := row.Keys[0]; page.By {
	case usagereport.User:
		return page.link(usagePath, "user", name, "by", string(usagereport.Queue))
	case usagereport.Queue:
		return page.link(usagePath, "queue", name, "by", "")
	case usagereport.Type:
		return page.ToApps("type", name)
	default:
		start, end := page.By.Bounds(row.Start)
		return page.link(usagePath, "since", start.Format(time.RFC3339), "until", end.Format(time.RFC3339), "by", "")
	}
}

// link links to a path with the page's parameters, except for those given as pairs of name and value.
func (page usagePage) link(path string, changes ...string) string {
	var kept []string
	values := maps.Clone(page.Given)
	for pair := range slices.Chunk(changes, 2) {
		values[pair[0]] = pair[1]
	}
	for name, value := range values {
		kept = append(kept, name, value)
	}
	return page.To(path, kept...)
}

// CSV links to the whole table.
func (page usagePage) CSV() string { return page.link(rest.UsageRoute+".csv", "sort", "", "waste", "") }

// RangeTabs offer the usual ranges.
func (page usagePage) RangeTabs() (tabs []tab) {
	for _, choice := range [][2]string{{"24h", "24 hours"}, {"7d", "7 days"}, {"30d", "30 days"}, {"1y", "1 year"}} {
		current := page.Given["since"] == choice[0] && page.Given["until"] == ""
		tabs = append(tabs, tab{Label: choice[1], Link: page.link(usagePath, "since", choice[0], "until", ""), Current: current})
	}
	return tabs
}

// KeyTabs offer each grouping.
func (page usagePage) KeyTabs() (tabs []tab) {
	for _, key := range usagereport.Keys {
		tabs = append(tabs, tab{Label: capitalized(string(key)), Link: page.link(usagePath, "by", string(key)), Current: key == page.By})
	}
	return tabs
}

// WasteTabs offer each resource type by which applications can be ranked.
func (page usagePage) WasteTabs() (tabs []tab) {
	for _, t := range measuredTypes {
		if !t.appliesTo(&page.Total) {
			continue
		}
		tabs = append(tabs, tab{Label: t.label, Link: page.link(usagePath, "waste", t.key) + "#waste", Current: t.key == page.WasteOf.key})
	}
	return tabs
}

// Heading is that of the table's first column.
func (page usagePage) Heading() string { return capitalized(string(page.By)) }

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// hours shows resource-seconds as resource-hours.
func hours(seconds float64) string { return grouped(usagereport.Hours(seconds)) }

// gbHours shows MB-seconds as GB-hours.
func gbHours(memorySeconds float64) string { return grouped(usagereport.GBHours(memorySeconds)) }

// grouped is count for a figure that may have decimals, in which case it is under 1,000.
func grouped(figure string) string {
	if n, err := strconv.ParseInt(figure, 10, 64); err == nil {
		return count(n)
	}
	return figure
}
