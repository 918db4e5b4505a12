package main

import (
	"context"
	"time"

	"heddle/bench/load"
)

// heddleWarmAtScale lets its heap reach its size.
const heddleWarmAtScale = 20 * time.Second

var rateKeptAtScale = metric{name: "At scale: Heddle's own rate kept", unit: "%", least: 50, unranked: true}

// scale takes one policy at a time, since all the JVMs would not fit in memory. Its daemons are new ones: Hadoop tells
// every master of every node that joins later, and runs out of heap.
func scale(ctx context.Context, s *session) error {
	large := load.Shape{Nodes: s.nodesTimes(5), Slots: s.shape.Slots, Queues: 10 * s.shape.Queues, Masters: 10 * s.shape.Masters}
	for _, p := range s.policies {
		s.closeArena()
		s.scaleUnder(ctx, p, large)
	}
	return nil
}

// scaleUnder gives turns to a Heddle of the usual size too, for the rate that is kept. It leaves out Hadoop as shipped,
// which logs a line for every queue whenever a node joins, and is still at it after ten minutes.
func (s *session) scaleUnder(ctx context.Context, p policy, large load.Shape) {
	setups := []setup{
		{build: tuned, policy: p, variant: string(p), queues: large.Queues},
		{build: heddle, policy: p, variant: string(p), queues: large.Queues},
		{build: heddle, policy: p, variant: string(p) + ", usual size"},
	}
	a := s.enter(ctx, setups, func(c *contender) error {
		if c.queues == 0 {
			return s.joinAndChurn(ctx, c)
		}
		if err := c.join(ctx, large); err != nil {
			return err
		}
		return c.load.Demand(ctx, load.Plain, max(s.warmUp(c.build), min(s.warm, heddleWarmAtScale)))
	})
	all, usualRate := a.churn(ctx, "At scale", 10, s.window()), 0.0
	for c, figures := range all {
		if c.queues == 0 {
			usualRate = figures[0].value
			delete(all, c)
		}
	}
	for c, figures := range all {
		if c.build == heddle && usualRate > 0 {
			all[c] = append(figures, figure{metric: rateKeptAtScale, value: 100 * figures[0].value / usualRate, void: figures[0].void})
		}
	}
	a.record(all)
	a.noteSharing()
}
