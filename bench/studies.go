package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/plot/plotter"

	"heddle/bench/engine"
	"heddle/bench/load"
	"heddle/e2e/harness"
)

const modeKey = "heddle.scheduler.mode"

// modes compares the ways to schedule, over RPC, by their rate and by the wait on an empty cluster. It is of Heddle alone.
func modes(ctx context.Context, s *session) error {
	setups := []setup{{
		build: heddle, policy: capacity, variant: "heartbeat", settings: map[string]string{modeKey: "heartbeat"},
		capacity: map[string]string{offSwitchKey: fmt.Sprint(s.shape.Slots)}, // or a heartbeat would bring one container
	}}
	setups = append(setups, setup{build: heddle, policy: capacity, variant: "global", settings: map[string]string{modeKey: "global"}})
	probes := map[*candidate]*load.Probe{}
	a := s.enter(ctx, setups, func(c *candidate) (err error) {
		if err = c.join(ctx, s.shape); err == nil {
			probes[c], err = c.load.NewProbe(ctx)
		}
		return err
	})
	var rates, waits []series
	for _, asks := range []load.Asks{load.Plain, load.Pinned} {
		name := map[load.Asks]string{load.Plain: "plain asks", load.Pinned: "asks for 1% of the nodes"}[asks]
		window := s.window() * 2 / 5
		a.inTurn(ctx, func(c *candidate) error { return c.load.Demand(ctx, asks, s.warmUp(heddle)/2) })
		rate, _ := a.churnRuns(ctx, "Modes, "+name, 0, window)
		a.inTurn(ctx, func(c *candidate) error { return c.load.Drain(ctx) })
		wait := a.alternate(ctx, func(c *candidate) ([]figure, error) {
			figures, err := a.timeGrants(ctx, c, probes[c], asks, window/2)
			if err != nil {
				return nil, err
			}
			return []figure{{metric: metric{name: "Modes, " + name + ": ask to grant, p50", unit: " ms"}, value: figures[0].value}}, nil
		})
		if len(wait) == 0 || len(a.candidates) < len(setups) {
			return nil // what failed has been reported
		}
		a.record(rate)
		a.record(wait)
		rates = append(rates, a.firstFigures(name, rate))
		waits = append(waits, a.firstFigures(name, wait))
	}
	var labels []string
	for _, u := range setups {
		labels = append(labels, u.variant)
	}
	const x = "Mode"
	if err := s.drawBars("modes-rate.svg", axes{x, "Containers a second"}, labels, rates); err != nil {
		return err
	}
	return s.drawBars("modes-wait.svg", axes{x, "Ask to grant, p50 (ms)"}, labels, waits)
}

func (a *comparison) firstFigures(name string, all map[*candidate][]figure) series {
	line := series{name: name}
	for i, c := range a.candidates {
		line.points = append(line.points, plotter.XY{X: float64(i), Y: all[c][0].value})
	}
	return line
}

// size times the engine alone, on clusters that grow in every way at once.
func size(ctx context.Context, s *session) error {
	if !slices.Contains(s.kinds, harness.Heddle) {
		return nil
	}
	var lines []series
	for _, p := range s.policies {
		line := series{name: string(p), colour: len(lines)}
		for _, halves := range []int{1, 2, 5, 10, 20, 50} {
			nodes := max(s.shape.Nodes*halves/2, 1)
			rig, err := engine.NewFull(p == fair, load.Shape{Nodes: nodes, Slots: s.shape.Slots, Queues: max(nodes/10, 1), AMs: nodes})
			if err != nil || ctx.Err() != nil {
				return err
			}
			var costs []float64
			for range s.runs {
				costs = append(costs, microseconds(rig.Cost(s.window()/10)))
			}
			cpu := metric{name: fmt.Sprintf("Engine's CPU per container at %d nodes", nodes), unit: " µs"}
			f := figure{metric: cpu, variant: string(p), value: median(costs)}
			log.Printf("  %s, %s: %v", f.name, p, f)
			s.results.add(heddle, f)
			line.points = append(line.points, plotter.XY{X: float64(nodes), Y: f.value})
		}
		lines = append(lines, line)
	}
	return s.drawLines("size.svg", axes{"Nodes and applications, with a queue for every 10", "CPU per container (µs)"}, true, lines)
}

// locality measures delay scheduling in virtual time, so its figures are the same on every machine.
func locality(ctx context.Context, s *session) error {
	if !slices.Contains(s.kinds, harness.Heddle) {
		return nil
	}
	var lines []series
	for colour, tasks := range []int{2, 50} {
		job := fmt.Sprintf("jobs of %d tasks", tasks)
		curve := series{name: job + ", 1-(1-p)^D", colour: colour, dashed: true}
		for delay := range 161 {
			curve.points = append(curve.points, plotter.XY{X: float64(delay), Y: 100 * engine.ExpectedLocality(tasks, delay)})
		}
		for _, mode := range []string{"heartbeat", "global"} {
			line := series{name: job + ", " + mode + " mode", colour: colour}
			for _, delay := range []int{0, 5, 10, 20, 40, 80, 120, 160} {
				share, err := engine.Locality(mode, tasks, delay)
				if err != nil || ctx.Err() != nil {
					return err
				}
				line.points = append(line.points, plotter.XY{X: float64(delay), Y: 100 * share})
				if delay == 40 { // Capacity's default
					m := metric{name: fmt.Sprintf("Node-local tasks at a delay of 40, %s (the curve: %.0f%%)", job, curve.points[delay].Y), unit: "%"}
					s.results.add(heddle, figure{metric: m, variant: mode, value: 100 * share})
				}
			}
			lines = append(lines, line)
		}
		lines = append(lines, curve)
	}
	return s.drawLines("locality.svg", axes{"Delay D, in missed offers", "Node-local tasks (%)"}, false, lines)
}
