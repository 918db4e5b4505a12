package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"heddle/internal/sim"
	"heddle/internal/yarn"
)

//go:embed report.html
var page string

// A section is one queue's table, and its plots.
type section struct {
	Table table
	Plots []plot
}

// A plot has a line for each run. Its axes begin at zero, and its points are in a box of plotWidth by plotHeight.
type plot struct {
	Title  string
	Top    string // what the axes end at
	Middle string
	End    string
	Half   string
	Lines  []string
}

const plotWidth, plotHeight = 300, 120

type point struct{ x, y float64 }

// An axis formats its values, and rounds its end up to one that reads well.
type axis struct {
	format func(float64) string
	end    func(float64) float64
}

// HTML writes the report as one page that needs no other file, and has no script.
func (r Report) HTML(w io.Writer) error {
	view := struct {
		Report
		Summary, Unfinished []string
		Gains, Users        *table
		Sections            []section
	}{Report: r, Summary: r.summary(), Unfinished: r.unfinishedLines(), Users: r.userTable()}
	if r.Changes != nil {
		view.Gains = new(r.Changes.changeTable())
	}
	for i, t := range r.queueTables() {
		view.Sections = append(view.Sections, section{t, r.plots(i)})
	}
	return template.Must(template.New("").Parse(page)).Execute(w, view)
}

// plots returns the plots of one queue, by its index. An index past the last queue stands for all of them.
func (r Report) plots(queue int) []plot {
	var waits, memory, waiting [][]point
	for i := range r.Runs {
		run := &r.Runs[i]
		var path string
		var sorted []time.Duration
		if queue < len(run.Queues) {
			path = run.Queues[queue].Path
			sorted = run.Queues[queue].waits
		} else {
			sorted = timesOf(run.result.Jobs, wait)
		}
		waits = append(waits, byPercentile(sorted))
		clusterMB := float64(run.result.Size[yarn.Memory])
		memory = append(memory, overTime(run.result, path, func(s sim.Sample) float64 { return s.MemorySeconds / clusterMB }))
		waiting = append(waiting, overTime(run.result, path, func(s sim.Sample) float64 { return s.WaitingSeconds }))
	}
	length := axis{formatDuration, func(end float64) float64 { return max(end, 1) }}
	part := axis{percent, func(float64) float64 { return 1 }}
	count := axis{func(n float64) string { return fmt.Sprintf("%.0f", n) }, func(end float64) float64 { return 2 * max(math.Ceil(end/2), 1) }}
	return []plot{
		newPlot("Wait, by percentile of jobs", part, length, waits),
		newPlot("Use of the cluster's memory", length, part, memory),
		newPlot("Containers waited for", length, count, waiting),
	}
}

func byPercentile(sorted []time.Duration) (points []point) {
	steps := min(len(sorted), 200)
	for i := range steps {
		y := sorted[(i+1)*len(sorted)/steps-1].Seconds()
		points = append(points, point{float64(i) / float64(steps), y}, point{float64(i+1) / float64(steps), y})
	}
	return points
}

// overTime is a step function: the mean between each two samples. An empty path stands for all queues.
func overTime(result *sim.Result, path string, sum func(sim.Sample) float64) (points []point) {
	var sums []float64
	for _, q := range result.Queues {
		if sums == nil {
			sums = make([]float64, 1+len(q.Samples))
		}
		for i, sample := range q.Samples {
			if path == "" || path == q.Path {
				sums[1+i] += sum(sample)
			}
		}
	}
	for i := range len(sums) - 1 {
		from := float64(i) * result.Step.Seconds()
		to := min(float64(i+1)*result.Step.Seconds(), result.Length.Seconds())
		if to > from {
			mean := (sums[i+1] - sums[i]) / (to - from)
			points = append(points, point{from, mean}, point{to, mean})
		}
	}
	return points
}

func newPlot(title string, x, y axis, lines [][]point) plot {
	var end point
	for _, line := range lines {
		for _, p := range line {
			end = point{max(end.x, p.x), max(end.y, p.y)}
		}
	}
	end = point{x.end(end.x), y.end(end.y)}
	p := plot{Title: title, Top: y.format(end.y), Middle: y.format(end.y / 2), End: x.format(end.x), Half: x.format(end.x / 2)}
	for _, line := range lines {
		var text strings.Builder
		for _, at := range line {
			fmt.Fprintf(&text, "%.1f,%.1f ", at.x/end.x*plotWidth, (1-at.y/end.y)*plotHeight)
		}
		p.Lines = append(p.Lines, text.String())
	}
	return p
}
