package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A metric is a thing that both sides are measured by. It holds if it meets either target.
type metric struct {
	name     string
	unit     string
	more     bool    // is better
	target   float64 // how many times better than Hadoop's best we mean to be; 0 for none
	least    float64 // a target for Heddle's own figure; 0 for none
	most     float64 // likewise, where less is better
	unranked bool    // it has no ratio
}

// A figure is one build's result.
type figure struct {
	metric
	variant string // such as the policy
	value   float64
	void    bool
}

func (f figure) String() string { return digits(f.value) + f.unit }

// A table has a row for each metric and variant. Metrics are in the order in which they were first measured.
type table struct {
	rows  []*row
	notes []string
}

type row struct {
	metric
	variant string
	builds  map[build]figure
}

func (t *table) add(b build, figures ...figure) {
	for _, f := range figures {
		i := slices.IndexFunc(t.rows, func(r *row) bool { return r.metric == f.metric && r.variant == f.variant })
		if i < 0 {
			i = t.placeFor(f.metric)
			t.rows = slices.Insert(t.rows, i, &row{f.metric, f.variant, map[build]figure{}})
		}
		t.rows[i].builds[b] = f
	}
}

func (t *table) placeFor(m metric) int {
	for i, r := range slices.Backward(t.rows) {
		if r.metric == m {
			return i + 1
		}
	}
	return len(t.rows)
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) join(more table) {
	t.rows = append(t.rows, more.rows...)
	t.notes = append(t.notes, more.notes...)
}

func (t *table) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "| Benchmark | %s | %s | %s | Times better than Hadoop's best | Target | Holds |\n", shipped, tuned, heddle)
	b.WriteString("|---|--:|--:|--:|--:|--:|---|\n")
	for _, r := range t.rows {
		name := r.name
		ratio := ""
		times := t.ratio(r)
		if r.variant != "" {
			name += ", " + r.variant
		}
		if times > 0 {
			ratio = digits(times)
		}
		cells := []string{name, r.cell(shipped), r.cell(tuned), r.cell(heddle), ratio, r.targets(), r.verdict(times)}
		fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | "))
	}
	if len(t.notes) > 0 {
		fmt.Fprintf(&b, "\n- %s\n", strings.Join(t.notes, "\n- "))
	}
	return b.String()
}

// ratio is 0 if there is none. A void figure of ours earns none, while one of Hadoop's still sets the bar.
func (t *table) ratio(r *row) float64 {
	ours := r.builds[heddle]
	if ours.value == 0 || ours.void || r.unranked {
		return 0
	}
	var ratios []float64
	for _, other := range t.rows {
		for b, theirs := range other.builds {
			switch {
			case b == heddle || other.metric != r.metric || theirs.value == 0:
			case r.more:
				ratios = append(ratios, ours.value/theirs.value)
			default:
				ratios = append(ratios, theirs.value/ours.value)
			}
		}
	}
	if len(ratios) == 0 {
		return 0
	}
	return slices.Min(ratios)
}

func (m metric) targets() string {
	var targets []string
	if m.target > 0 {
		targets = append(targets, fmt.Sprintf("%gx", m.target))
	}
	if m.least > 0 {
		targets = append(targets, digits(m.least)+m.unit)
	}
	if m.most > 0 {
		targets = append(targets, "at most "+digits(m.most)+m.unit)
	}
	return strings.Join(targets, ", or ")
}

// verdict is empty where there is no target, or too little was measured to tell.
func (r *row) verdict(times float64) string {
	ours, measured := r.builds[heddle]
	switch {
	case !measured || r.targets() == "":
		return ""
	case ours.void:
		return "**no**"
	case r.target > 0 && times >= r.target, r.least > 0 && ours.value >= r.least, r.most > 0 && ours.value <= r.most:
		return "yes"
	case r.target > 0 && times == 0 && ours.value > 0:
		return ""
	}
	return "**no**"
}

func (r *row) cell(b build) string {
	f, measured := r.builds[b]
	switch {
	case !measured:
		return ""
	case f.void && b == heddle:
		return fmt.Sprintf("**VOID** (%v)", f)
	case f.void:
		return fmt.Sprintf("%v (void)", f)
	}
	return f.String()
}

// digits writes at least three significant ones, and no exponent.
func digits(x float64) string {
	if x == 0 {
		return "0"
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(x)))), x)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// medians takes runs that each have the same figures, in the same order.
func medians(runs [][]figure) []figure {
	figures := slices.Clone(runs[0])
	for i := range figures {
		var values []float64
		for _, run := range runs {
			values = append(values, run[i].value)
		}
		figures[i].value = median(values)
	}
	return figures
}
