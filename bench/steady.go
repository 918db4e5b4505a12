package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"heddle/bench/load"
)

// steadyComparison has full clusters whose containers never end. Its daemons are new ones, since a JVM keeps the memory that
// an earlier load made it take. Filling them counts towards the warm-up.
func (s *session) steadyComparison(ctx context.Context) *comparison {
	setups := s.onePolicyEach()
	shape := s.shape
	shape.Nodes = s.nodesTimes(5)
	return s.enter(ctx, setups, func(c *candidate) error {
		if err := c.join(ctx, shape); err != nil {
			return err
		}
		began := time.Now()
		if err := c.load.Fill(ctx, shape.Nodes*shape.Slots); err != nil {
			return err
		}
		log.Printf("  %v: filled in %v", c, time.Since(began).Round(time.Second))
		_, err := c.load.HoldFor(ctx, shape.Nodes, s.warmUp(c.build)-time.Since(began))
		return err
	})
}

func memory(ctx context.Context, s *session) error {
	a := s.steadyComparison(ctx)
	nodes := s.nodesTimes(5)
	row := fmt.Sprintf("%d nodes and %d containers", nodes, nodes*s.shape.Slots)
	a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
		if err := c.settle(ctx, nodes); err != nil {
			return nil, err
		}
		delays, used, err := a.hold(ctx, c, nodes)
		resident := figure{metric: metric{name: row + ": resident memory", unit: " MiB", target: 5}, value: used.nowMiB}
		return append([]figure{resident}, used.figures(row, "heartbeat", len(delays))...), err
	}))
	return nil
}

// hold takes a shorter window than the other loads, since each second of it has tens of thousands of samples.
func (a *comparison) hold(ctx context.Context, c *candidate, nodes int) (delays load.Delays, used cost, err error) {
	used, err = a.meter(ctx, c, func() (err error) {
		delays, err = c.load.HoldFor(ctx, nodes, a.window()*3/5)
		return err
	})
	return delays, used, err
}

const (
	heldRow   = "Nodes held"
	heldLimit = 100 * time.Millisecond
)

var (
	heldNodes = metric{name: heldRow, more: true, target: 3, least: 50_000}
	heldP99   = metric{name: heldRow + ": p99 of a heartbeat there", unit: " ms", unranked: true}
)

// A search looks for the most nodes that a candidate holds. Each step is slow, so it takes few.
type search struct {
	first, most  int
	held, missed int // the nearest on either side, or 0
}

// next is 0 once the search is over: it has reached the most, or is within a sixth.
func (s search) next() int {
	switch {
	case s.held == 0 && s.missed == 0:
		return s.first
	case s.held == s.most:
		return 0
	case s.missed == 0:
		return min(s.held*7/4, s.most)
	case s.missed-s.held <= max(s.missed/6, s.first/10, 1):
		return 0
	}
	return (s.held + s.missed) / 2
}

// nodesHeld lets the candidates take the steps of their searches in turn.
func nodesHeld(ctx context.Context, s *session) error {
	a := s.steadyComparison(ctx)
	searches := map[*candidate]search{}
	best := map[*candidate][]figure{}
	limits := map[*candidate]string{}
	for _, c := range a.candidates {
		searches[c] = search{first: s.nodesTimes(5), most: s.nodesTimes(25)}
		best[c] = []figure{{metric: heldNodes}}
		limits[c] = "the search goes no higher"
	}
	for more := true; more; {
		more = false
		a.inTurn(ctx, func(c *candidate) error {
			at := searches[c]
			nodes := at.next()
			if nodes == 0 {
				return nil
			}
			figures, limit, err := a.tryHolding(ctx, c, nodes)
			if err != nil {
				return err
			}
			if limit == "" {
				at.held = nodes
				best[c] = figures
			} else {
				at.missed = nodes
				limits[c] = limit
			}
			searches[c] = at
			more = true
			return nil
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	a.record(best)
	for _, c := range a.candidates {
		s.results.note("%s, %v: %s.", heldRow, c, limits[c])
	}
	a.noteSharing()
	return nil
}

// tryHolding grows the cluster if need be. Nodes beyond the given count stay silent. limit is empty if the rest are held.
func (a *comparison) tryHolding(ctx context.Context, c *candidate, nodes int) (figures []figure, limit string, err error) {
	if err := c.load.Grow(ctx, nodes); err != nil {
		return nil, "", err
	}
	shape := c.load.Shape()
	if err := c.load.Fill(ctx, shape.Nodes*shape.Slots); err != nil {
		return nil, "", err
	}
	if _, err := c.load.HoldFor(ctx, nodes, 2*settleTime); err != nil {
		return nil, "", err
	}
	var runs [][]figure
	var used cost
	for range a.runs {
		var delays load.Delays
		delays, used, err = a.hold(ctx, c, nodes)
		if err != nil {
			return nil, "", err
		}
		run := []figure{{metric: heldNodes, value: float64(nodes)}, {metric: heldP99, value: milliseconds(delays.Percentile(99))}}
		run = append(run, used.figures(heldRow, "heartbeat", len(delays))...)
		runs = append(runs, append(run, used.generatorFigure(heldRow, "heartbeat", len(delays))))
	}
	figures = medians(runs)
	log.Printf("  %v: %v", c, figures)
	if p99 := figures[1]; p99.value >= milliseconds(heldLimit) {
		limit = fmt.Sprintf("at %d nodes p99 was %v; %s", nodes, p99, used.bottleneck())
	}
	return figures, limit, nil
}

// bottleneck blames the generator if its one thread was nearly always busy, or it took more CPU than the server.
func (u cost) bottleneck() string {
	server := u.server.Seconds() / u.elapsed.Seconds()
	generator := u.generator.Seconds() / u.elapsed.Seconds()
	limit := "the server"
	if generator > min(0.9, server) {
		limit = "**the generator**"
	}
	return fmt.Sprintf("the server used %.2f cores and the generator %.2f, so the limit is %s", server, generator, limit)
}
