package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"heddle/bench/engine"
	"heddle/bench/load"
	"heddle/e2e/harness"
)

// proposers times the engine alone with several proposers, in turns with one.
func proposers(ctx context.Context, s *session) error {
	if !slices.Contains(s.kinds, harness.Heddle) {
		return nil
	}
	for _, study := range []struct {
		requests engine.Requests
		counts   []int
		least    float64
	}{
		{engine.Plain, []int{1, 2, 4, 64}, 95},
		{engine.Constrained, []int{1, 2}, 130},
		{engine.GangsOnRacks, []int{1, 2}, 130},
	} {
		rates, err := s.placementRates(ctx, study.requests, study.counts)
		if err != nil {
			return err
		}
		row := "Proposers, " + string(study.requests)
		s.results.add(heddle, figure{metric: metric{name: row + ": containers a second with one", unranked: true}, value: median(rates[0])})
		for i, count := range study.counts[1:] {
			var kept []float64
			for turn, rate := range rates[i+1] {
				kept = append(kept, 100*rate/rates[0][turn])
			}
			m := metric{name: row + ": rate against one", unit: "%", least: study.least, unranked: true}
			s.results.add(heddle, figure{metric: m, variant: fmt.Sprint("with ", count), value: median(kept)})
		}
	}
	return nil
}

// placementRates gives each count of proposers many short turns, after one that is not counted.
func (s *session) placementRates(ctx context.Context, requests engine.Requests, counts []int) ([][]float64, error) {
	const turnsPerRun = 10
	var rigs []*engine.Placement
	for _, count := range counts {
		rig, err := engine.NewPlacement(requests, count, load.Shape{Nodes: s.nodesTimes(5), Slots: s.shape.Slots, Queues: s.shape.Queues})
		if err == nil {
			_, err = rig.Rate(s.window() / 2)
		}
		if err != nil {
			return nil, err
		}
		rigs = append(rigs, rig)
	}
	rates := make([][]float64, len(rigs))
	for range turnsPerRun * s.runs {
		for i, rig := range rigs {
			rate, err := rig.Rate(s.window() / 4 / turnsPerRun)
			if err != nil || ctx.Err() != nil {
				return nil, cmp.Or(err, ctx.Err())
			}
			rates[i] = append(rates[i], rate)
		}
	}
	return rates, nil
}
