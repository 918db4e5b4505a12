package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"heddle/e2e/harness"
)

// A metric is a thing that both sides are measured by.
type metric struct {
	name     string
	unit     string
	more     bool    // is better
	target   float64 // how many times better than Hadoop's best we mean to be; 0 for no target
	unranked bool    // it describes the run, and has no ratio
}

// A figure is one side's result.
type figure struct {
	metric
	variant string // such as the policy
	value   float64
	void    bool
}

// A table has a row for each metric and variant, in the order in which they were first measured.
type table struct{ rows []*row }

type row struct {
	metric
	variant string
	sides   map[harness.Kind]figure
}

func (t *table) add(kind harness.Kind, figures []figure) {
	for _, f := range figures {
		i := slices.IndexFunc(t.rows, func(r *row) bool { return r.metric == f.metric && r.variant == f.variant })
		if i < 0 {
			i = len(t.rows)
			t.rows = append(t.rows, &row{f.metric, f.variant, map[harness.Kind]figure{}})
		}
		t.rows[i].sides[kind] = f
	}
}

func (t *table) markdown() string {
	var b strings.Builder
	b.WriteString("| Benchmark | Hadoop | Heddle | Times better than Hadoop's best | Target |\n|---|--:|--:|--:|---|\n")
	for _, r := range t.rows {
		name, ratio, target := r.name, "", ""
		if r.variant != "" {
			name += ", " + r.variant
		}
		if r.target > 0 {
			target = fmt.Sprint(r.target)
		}
		if times := t.ratio(r); times > 0 {
			ratio = digits(times)
			if times < r.target {
				target += ": **missed**"
			}
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", name, r.cell(harness.Hadoop), r.cell(harness.Heddle), ratio, target)
	}
	return b.String()
}

// ratio is 0 if there is none. A void figure of ours earns none, while one of Hadoop's still sets the bar.
func (t *table) ratio(r *row) float64 {
	ours, measured := r.sides[harness.Heddle]
	if !measured || ours.void || r.unranked {
		return 0
	}
	var ratios []float64
	for _, other := range t.rows {
		if theirs, measured := other.sides[harness.Hadoop]; measured && other.metric == r.metric {
			times := theirs.value / ours.value
			if r.more {
				times = 1 / times
			}
			ratios = append(ratios, times)
		}
	}
	if len(ratios) == 0 {
		return 0
	}
	return slices.Min(ratios)
}

func (r *row) cell(kind harness.Kind) string {
	f, measured := r.sides[kind]
	if !measured {
		return ""
	}
	text := digits(f.value) + r.unit
	if f.void {
		return "**VOID** (" + text + ")"
	}
	return text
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
