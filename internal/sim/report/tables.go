package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/yarn"
)

// A table is formatted figures. The first cell of a row is its name.
type table struct {
	Head []string
	Rows [][]string
}

const absent = "-"

// runNames are what tables and plots call the runs.
var runNames = [...]string{"A", "B"}

// summary says what was run, a line for each thing.
func (r Report) summary() []string {
	lines := []string{fmt.Sprintf("Workload: %s (nodes: %d, jobs: %d, seed: %d)", r.Workload, r.Nodes, r.Runs[0].All.Jobs, r.Seed)}
	for i, run := range r.Runs {
		name := "Configuration"
		if r.Changes != nil {
			name = runNames[i]
		}
		lines = append(lines, fmt.Sprintf("%s: %s (%s, %s mode), ends after %s",
			name, run.Configuration, run.Scheduler, run.Mode, formatDuration(run.Seconds)))
	}
	return lines
}

// queueTables returns a table for each queue, and one for all jobs unless that would repeat the only other.
func (r Report) queueTables() (tables []table) {
	of := func(title string, pick func(*Run) *Figures) {
		var sides []*Figures
		for i := range r.Runs {
			sides = append(sides, pick(&r.Runs[i]))
		}
		tables = append(tables, queueTable(title, sides))
	}
	for i, q := range r.Runs[0].Queues {
		of(q.Path, func(run *Run) *Figures { return &run.Queues[i].Figures })
	}
	if len(tables) != 1 || slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Queues[0].Jobs < run.All.Jobs }) {
		of("All queues", func(run *Run) *Figures { return &run.All })
	}
	return tables
}

func queueTable(title string, sides []*Figures) table {
	t := table{Head: []string{title, ""}}
	if len(sides) == 2 {
		t.Head = []string{title, runNames[0], runNames[1]}
	}
	// add leaves out a row that says nothing on either side.
	add := func(name string, cell func(*Figures) string) {
		row := []string{name}
		for _, f := range sides {
			row = append(row, cell(f))
		}
		if slices.ContainsFunc(row[1:], func(cell string) bool { return cell != absent }) {
			t.Rows = append(t.Rows, row)
		}
	}
	add("Jobs finished", func(f *Figures) string { return fmt.Sprintf("%d of %d", f.Finished, f.Jobs) })
	add("Wait, mean", func(f *Figures) string { return formatDurations(f.Finished, f.Wait.Mean) })
	add("Wait, p50 / p90 / p99", func(f *Figures) string { return formatDurations(f.Finished, f.Wait.P50, f.Wait.P90, f.Wait.P99) })
	add("Wait, p95 / longest", func(f *Figures) string { return formatDurations(f.Finished, f.Wait.P95, f.Wait.Max) })
	for _, reason := range reasonsOf(sides) {
		add("  "+reason, func(f *Figures) string { return percentOrAbsent(f.shareOf(reason)) })
	}
	add("Wait to start, mean / p99", func(f *Figures) string { return formatDurations(f.Finished, f.StartWait.Mean, f.StartWait.P99) })
	add("Task wait, mean / p99", func(f *Figures) string { return formatDurations(f.Tasks, f.TaskWait.Mean, f.TaskWait.P99) })
	add("Job time, mean / p99", func(f *Figures) string { return formatDurations(f.Finished, f.JobTime.Mean, f.JobTime.P99) })
	add("Bounded slowdown, mean / p95", func(f *Figures) string {
		if f.Finished == 0 {
			return absent
		}
		return fmt.Sprintf("%.2f / %.2f", f.Slowdown.Mean, f.Slowdown.P95)
	})
	add("Use of memory / vcores", func(f *Figures) string {
		return percent(f.Use[yarn.MemoryName]) + " / " + percent(f.Use[yarn.VCoresName])
	})
	for _, name := range customResources(sides) {
		add("Use of "+name, func(f *Figures) string { return percentOrAbsent(f.Use[name]) })
	}
	add("On its node / rack / elsewhere", func(f *Figures) string { return f.Locality.format() })
	add("Preempted tasks / ApplicationMasters", func(f *Figures) string { return fmt.Sprintf("%d / %d", f.Preempted.Tasks, f.Preempted.AMs) })
	add("  work lost, GB-hours", func(f *Figures) string { return f.Preempted.loss() })
	return t
}

func reasonsOf(sides []*Figures) (names []string) {
	for _, f := range sides {
		for _, r := range f.Reasons {
			if !slices.Contains(names, r.Reason) {
				names = append(names, r.Reason)
			}
		}
	}
	return names
}

func customResources(sides []*Figures) []string {
	all := map[string]float64{}
	for _, f := range sides {
		maps.Copy(all, f.Use)
	}
	delete(all, yarn.MemoryName)
	delete(all, yarn.VCoresName)
	return slices.Sorted(maps.Keys(all))
}

func (f *Figures) shareOf(reason string) float64 {
	if i := slices.IndexFunc(f.Reasons, func(r Reason) bool { return r.Reason == reason }); i >= 0 {
		return f.Reasons[i].Share
	}
	return 0
}

func (l Locality) format() string {
	all := float64(l.Node + l.Rack + l.Elsewhere)
	if all == 0 {
		return absent
	}
	return percent(float64(l.Node)/all) + " / " + percent(float64(l.Rack)/all) + " / " + percent(float64(l.Elsewhere)/all)
}

func (p Preempted) loss() string {
	if p.Tasks+p.AMs == 0 {
		return absent
	}
	return fmt.Sprintf("%.1f", float64(p.MBSeconds)/1024/3600)
}

// changeTable lists those who gain or lose. Of a long list it keeps both ends.
func (c *Changes) changeTable() table {
	const eachEnd = 5
	t := table{Head: []string{"From A to B", "", "Job time, mean", "Wait, mean", "Finished"}}
	for kind, changes := range [][]Change{c.Queues, c.Users, c.Jobs} {
		noun := [...]string{"queue", "user", "job"}[kind]
		changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Verdict == same })
		for i, c := range changes {
			if hidden := len(changes) - 2*eachEnd; hidden <= 1 || i < eachEnd || i >= eachEnd+hidden {
				t.Rows = append(t.Rows, c.row(noun))
			} else if i == eachEnd {
				t.Rows = append(t.Rows, []string{fmt.Sprintf("(%d more %ss, in --json)", hidden, noun), "", "", "", ""})
			}
		}
	}
	if len(t.Rows) == 0 {
		t.Head = []string{"From A to B, nobody gains or loses."}
	}
	return t
}

func (c Change) row(noun string) []string {
	fromTo := func(times [2]float64) string {
		if min(c.Finished[0], c.Finished[1]) == 0 {
			return absent
		}
		return formatDuration(times[0]) + " -> " + formatDuration(times[1])
	}
	finished := fmt.Sprint(c.Finished[0])
	if c.dropped() != 0 {
		finished += fmt.Sprint(" -> ", c.Finished[1])
	}
	return []string{noun + " " + c.Name, c.Verdict, fromTo(c.JobTime), fromTo(c.Wait), finished}
}

// unfinishedLines says why jobs did not finish.
func (r Report) unfinishedLines() (lines []string) {
	const shown = 10
	for i, run := range r.Runs {
		under := ""
		if r.Changes != nil {
			under = " under " + runNames[i]
		}
		for _, u := range run.Unfinished[:min(len(run.Unfinished), shown)] {
			times := ""
			if u.Count > 1 {
				times = fmt.Sprintf(" %d times", u.Count)
			}
			lines = append(lines, fmt.Sprintf("%s:%d: job %s: %s%s%s: %s", u.File, u.Line, u.Job, u.Fate, times, under, u.Reason))
		}
		if hidden := len(run.Unfinished) - shown; hidden > 0 {
			lines = append(lines, fmt.Sprintf("(%d more%s, in --json)", hidden, under))
		}
	}
	return lines
}

// formatDuration gives a length of time to three or four figures.
func formatDuration(seconds float64) string {
	switch d := time.Duration(math.Round(seconds)) * time.Second; {
	case seconds < 59.95:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", seconds), ".0") + "s"
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	default:
		d = d.Round(time.Minute)
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
}

// formatDurations formats statistics that were taken over count values, or marks them absent if there were none.
func formatDurations(count int, seconds ...float64) string {
	if count == 0 {
		return absent
	}
	words := make([]string, len(seconds))
	for i, s := range seconds {
		words[i] = formatDuration(s)
	}
	return strings.Join(words, " / ")
}

func percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func percentOrAbsent(share float64) string {
	if share == 0 {
		return absent
	}
	return percent(share)
}
