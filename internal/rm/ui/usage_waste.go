package ui

import (
	"cmp"
	"context"
	"slices"

	"heddle/internal/rm/core"
	"heddle/internal/rm/usagereport"
	"heddle/internal/yarn"
)

const wastersShown = 10

// A measuredType is a resource type whose real use the nodes measure.
type measuredType struct {
	key, label string // in the URL, and on its tab
	Unit       string
	of         func(core.ResourceTime) float64
	show       func(float64) string
}

var measuredTypes = []measuredType{
	{"", "Memory", "GB-hours", func(t core.ResourceTime) float64 { return t.MemorySeconds }, gbHours},
	{"vcores", "Vcores", "vcore-hours", func(t core.ResourceTime) float64 { return t.VCoreSeconds }, hours},
	{"gpus", "GPUs", "GPU-hours", func(t core.ResourceTime) float64 { return t.GPUSeconds }, hours},
}

// appliesTo leaves out GPUs where nobody has had any.
func (t measuredType) appliesTo(total *core.Figures) bool {
	return t.key != "gpus" || t.of(total.Allocated) > 0
}

// A waster is an application, with what it has held and not used in its whole life.
type waster struct {
	yarn.AppReport
	Unused, Allocated, Utilization string
	unused                         float64
}

// findWasters ranks the applications that were live at some time in the query's range, and that the caller may view.
// What no node has measured is not waste.
func (p *Pages) findWasters(ctx context.Context, q *usagereport.Query, t measuredType) (top []waster, err error) {
	filter := yarn.AppFilter{Users: q.Users, StartedTo: q.Until, Scope: yarn.ScopeViewable}
	for page, err := range p.backend.InspectedAppPages(ctx, filter) {
		if err != nil {
			return nil, err
		}
		for i := range page {
			app := &page[i]
			measured := t.of(app.Totals.Measured)
			used := t.of(app.Totals.Used)
			unused := measured - used
			if unused <= 0 || app.State.Ended() && app.Finished.Before(q.Since) || !q.Selects(app.User, app.Queue) {
				continue
			}
			rank, _ := slices.BinarySearchFunc(top, unused, func(w waster, unused float64) int { return cmp.Compare(unused, w.unused) })
			if rank < wastersShown {
				top = slices.Insert(top[:min(len(top), wastersShown-1)], rank, waster{
					AppReport: app.AppReport, unused: unused,
					Unused: t.show(unused), Allocated: t.show(t.of(app.Totals.Allocated)), Utilization: usagereport.Utilization(used, measured),
				})
			}
		}
	}
	return top, nil
}
