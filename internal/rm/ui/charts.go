package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/rm/core"
)

const (
	sampleEvery    = 5 * time.Second
	longestWindow  = time.Hour
	shortestWindow = 2 * time.Minute
)

type sample struct {
	at time.Time
	core.ClusterSummary
	waiting int // applications
}

// samples are the last hour's, oldest first. They are not stored.
type samples struct {
	mu   sync.Mutex
	list []sample
}

// Run samples the cluster until ctx ends.
func (p *Pages) Run(ctx context.Context, ready func()) error {
	defer p.nodeLogs.client.CloseIdleConnections()
	ready()
	ticks := time.Tick(sampleEvery)
	for {
		p.samples.add(sample{time.Now(), p.backend.Summary(), len(p.backend.Waiting())})
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *samples) add(next sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, next)
	if len(s.list) > int(longestWindow/sampleEvery) {
		s.list = s.list[1:]
	}
}

// upTo returns a copy of the samples, followed by latest.
func (s *samples) upTo(latest sample) []sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.list, []sample{latest})
}

// A chart stacks the pending amount on the used amount, with a line at the cluster's capacity. Its SVG paths fill a box
// of 1000 by 100.
type chart struct {
	Title         string
	Used, Pending string // areas
	Edge, Limit   string // lines
	Top, Window   string
}

// A point is one sample's values in a chart. The limit is 0 where there is none.
type point struct{ used, pending, limit int64 }

func newChart(title string, list []sample, pick func(*sample) point, show func(int64) string) chart {
	var limit, highest int64
	for i := range list {
		p := pick(&list[i])
		limit = max(limit, p.limit)
		highest = max(highest, p.used+p.pending)
	}
	top := max(limit, highest)
	if limit > 0 {
		top = min(top, 2*limit) // demand has no bound, and would flatten the rest
	}
	end := list[len(list)-1].at
	window := max(end.Sub(list[0].at), shortestWindow)
	x := func(s *sample) float64 { return 1000 * (1 - ratio(end.Sub(s.at), window)) }
	line := func(height func(point) int64) string {
		var points strings.Builder
		for i := range list {
			fmt.Fprintf(&points, " %.1f,%.1f", x(&list[i]), 100*(1-min(ratio(height(pick(&list[i])), top), 1)))
		}
		return points.String()
	}
	area := func(height func(point) int64) string {
		return fmt.Sprintf("M%.1f,100%s 1000,100Z", x(&list[0]), line(height))
	}
	c := chart{
		Title:   title,
		Top:     show(top),
		Window:  fmt.Sprintf("%.0f min ago", window.Minutes()),
		Used:    area(func(p point) int64 { return p.used }),
		Pending: area(func(p point) int64 { return p.used + p.pending }),
		Edge:    "M" + line(func(p point) int64 { return p.used }),
	}
	if limit > 0 {
		c.Limit = "M" + line(func(p point) int64 { return p.limit })
	}
	return c
}
