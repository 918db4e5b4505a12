package ui

import (
	"fmt"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/usagereport"
)

// A usagePlot has a bar for each period. Its SVG paths fill a box of 1000 by 100.
type usagePlot struct {
	Title, Total, Unit string
	Note               string // on the part that was used
	Class              string // colours the whole
	Whole, Part        string // paths
	Top, From, To      string
}

// A timeAxis is the range of the plots, and the period of one bar.
type timeAxis struct {
	from, to time.Time // from is zero if the range has no start
	step     usagereport.Key
}

func newTimeAxis(q *usagereport.Query, now time.Time) timeAxis {
	const day = 24 * time.Hour
	axis := timeAxis{from: q.Since, to: now.In(q.Zone).Truncate(time.Hour).Add(time.Hour), step: usagereport.Month}
	if !q.Until.IsZero() && q.Until.Before(axis.to) {
		axis.to = q.Until
	}
	switch length := axis.to.Sub(axis.from); {
	case length <= 8*day:
		axis.step = usagereport.Hour
	case length <= 400*day:
		axis.step = usagereport.Day
	}
	return axis
}

// plots takes the rows by the axis' step, in order.
func (axis timeAxis) plots(rows []usagereport.Row, total *core.Figures) []usagePlot {
	if len(rows) == 0 {
		return nil
	}
	if axis.from.IsZero() || rows[0].Start.Before(axis.from) {
		axis.from = rows[0].Start
	}
	_, axis.to = axis.step.Bounds(axis.to.Add(-time.Hour))
	type pick = func(*core.Figures) float64
	none := func(*core.Figures) float64 { return 0 }
	plot := func(p usagePlot, show func(float64) string, whole, part pick) usagePlot {
		var top float64
		for i := range rows {
			top = max(top, whole(&rows[i].Figures), part(&rows[i].Figures))
		}
		p.Total = show(whole(total))
		p.Top = fmt.Sprintf("%s %s in one %s", show(top), p.Unit, axis.step)
		p.Whole = axis.bars(rows, top, whole)
		p.Part = axis.bars(rows, top, part)
		p.From = axis.label(axis.from)
		p.To = axis.label(axis.to)
		return p
	}
	var plots []usagePlot
	for _, t := range measuredTypes {
		if !t.appliesTo(total) {
			continue
		}
		p := usagePlot{Title: t.label, Unit: t.Unit, Class: "over", Note: usedNote(t.of(total.Used), t.of(total.Measured))}
		allocated := func(f *core.Figures) float64 { return t.of(f.Allocated) }
		used := func(f *core.Figures) float64 { return t.of(f.Used) }
		plots = append(plots, plot(p, t.show, allocated, used))
	}
	waited := func(f *core.Figures) float64 { return f.WaitSeconds }
	plots = append(plots, plot(usagePlot{Title: "Waited", Unit: "hours", Class: "wait"}, hours, waited, none))
	if total.PreemptedContainers > 0 {
		lost := func(f *core.Figures) float64 { return f.Preempted.MemorySeconds }
		plots = append(plots, plot(usagePlot{Title: "Lost to preemption", Unit: "GB-hours", Class: "failed"}, gbHours, lost, none))
	}
	return plots
}

func usedNote(used, measured float64) string {
	if measured <= 0 {
		return ""
	}
	return usagereport.Utilization(used, measured) + " used"
}

func (axis timeAxis) bars(rows []usagereport.Row, top float64, height func(*core.Figures) float64) string {
	const filled = 0.85 // of a period's width
	var path strings.Builder
	x := func(t time.Time) float64 { return 1000 * ratio(t.Sub(axis.from), axis.to.Sub(axis.from)) }
	for i := range rows {
		start, end := axis.step.Bounds(rows[i].Start)
		if h := 100 * ratio(height(&rows[i].Figures), top); h > 0 {
			fmt.Fprintf(&path, "M%.1f,100v%.1fh%.1fV100Z", x(start), -h, filled*(x(end)-x(start)))
		}
	}
	return path.String()
}

func (axis timeAxis) label(t time.Time) string {
	if axis.step == usagereport.Hour {
		return t.Format("2 Jan 15:04")
	}
	return t.Format("2 Jan 2006")
}
