package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
)

const latencyRow = "Ask to grant"

var (
	grantP50 = metric{name: latencyRow + ": p50", unit: " ms", target: 10}
	grantP99 = metric{name: latencyRow + ": p99", unit: " ms", target: 5}
)

// latency half fills the warmed clusters. A first run is not counted, since the JVM has not compiled for this load.
func latency(ctx context.Context, s *session) error {
	a := s.busyComparison(ctx)
	probes := map[*candidate]*load.Probe{}
	a.inTurn(ctx, func(c *candidate) (err error) {
		if err := c.load.Drain(ctx); err != nil {
			return err
		}
		if err := c.load.Fill(ctx, s.shape.Nodes*s.shape.Slots/2); err != nil {
			return err
		}
		probes[c], err = c.load.NewProbe(ctx)
		if err == nil && c.build != heddle {
			_, err = a.timeGrants(ctx, c, probes[c], load.Plain, s.window())
		}
		return err
	})
	a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
		return a.timeGrants(ctx, c, probes[c], load.Plain, s.window())
	}))
	return nil
}

// timeGrants runs a probe while every node and AM calls once a second. The median is the first figure.
func (a *comparison) timeGrants(
	ctx context.Context, c *candidate, probe *load.Probe, asks load.Asks, window time.Duration,
) ([]figure, error) {
	if err := c.settle(ctx, c.load.Shape().Nodes); err != nil {
		return nil, err
	}
	grants, calls, used, err := a.probeGrants(ctx, c, probe, asks, window, nil)
	if err != nil {
		return nil, err
	}
	return append([]figure{
		{metric: grantP50, value: milliseconds(grants.Percentile(50))}, {metric: grantP99, value: milliseconds(grants.Percentile(99))},
	}, used.figures(latencyRow, "heartbeat or ask", calls+len(grants))...), nil
}

// probeGrants is one run of timeGrants. It also runs beside, if that is not nil, until the probe is done.
func (a *comparison) probeGrants(
	ctx context.Context, c *candidate, probe *load.Probe, asks load.Asks, window time.Duration, beside func(done <-chan struct{}) error,
) (grants load.Delays, calls int, used cost, err error) {
	used, err = a.meter(ctx, c, func() error {
		var group errgroup.Group
		done := make(chan struct{})
		group.Go(func() (err error) {
			defer close(done)
			grants, err = probe.Time(ctx, asks, window-time.Second/10)
			return err
		})
		group.Go(func() error {
			beats, err := c.load.Hold(ctx, c.load.Shape().Nodes, done)
			calls = len(beats)
			return err
		})
		if beside != nil {
			group.Go(func() error { return beside(done) })
		}
		return group.Wait()
	})
	return grants, calls, used, err
}

// settle brings a cluster that has been stopped back to steady heartbeats.
func (c *candidate) settle(ctx context.Context, nodes int) error {
	if err := c.load.Reconnect(ctx); err != nil {
		return err
	}
	_, err := c.load.HoldFor(ctx, nodes, settleTime)
	return err
}
