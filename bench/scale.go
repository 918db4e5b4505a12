package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/protocol"
)

const (
	scaleRow          = "At scale"
	heddleWarmAtScale = 20 * time.Second // for its heap to reach its size
	longerAtScale     = 3                // times the usual run, in which Hadoop may not get through a cycle
)

var rateKeptAtScale = metric{name: scaleRow + ": Heddle's own rate kept", unit: "%", least: 50, unranked: true}

// scale takes one policy at a time, since all the JVMs would not fit in memory. Its daemons are new ones: Hadoop tells
// every AM of every node that joins later, and runs out of heap.
func scale(ctx context.Context, s *session) error {
	large := load.Shape{Nodes: s.nodesTimes(5), Slots: s.shape.Slots, Queues: 10 * s.shape.Queues, AMs: 10 * s.shape.AMs}
	for _, p := range s.policies {
		s.closeComparison()
		s.scaleUnder(ctx, p, large)
	}
	return nil
}

// scaleUnder gives turns to a Heddle of the usual size too, for the rate that is kept. The large clusters have one queue
// until their nodes are in: for each node that joins, Hadoop visits every queue, and as shipped logs a line about it.
func (s *session) scaleUnder(ctx context.Context, p policy, large load.Shape) {
	setups := []setup{
		{build: tuned, policy: p, variant: string(p), queues: 1},
		{build: heddle, policy: p, variant: string(p), queues: 1},
		{build: heddle, policy: p, variant: string(p) + ", usual size"},
	}
	if p == s.defaultPolicy() {
		setups = append(setups, setup{build: shipped, policy: p, variant: string(p), queues: 1})
	}
	a := s.enter(ctx, setups, func(c *candidate) error {
		shape := large
		if c.queues == 0 {
			shape = s.shape
		}
		if err := c.join(ctx, shape); err != nil {
			return err
		}
		return c.load.Demand(ctx, load.Plain, max(s.warmUp(c.build), min(s.warm, heddleWarmAtScale)))
	})
	all := a.churn(ctx, scaleRow, 10, longerAtScale*s.window())
	usual := figure{}
	for c, figures := range all {
		if c.queues == 0 {
			usual = figures[0]
			delete(all, c)
		}
	}
	for c, figures := range all {
		if c.build == heddle && usual.value > 0 {
			kept := figure{metric: rateKeptAtScale, value: 100 * figures[0].value / usual.value, void: figures[0].void || usual.void}
			all[c] = append(figures, kept)
		}
	}
	a.record(all)
	a.noteSharing()
}

// refreshQueues gives a running ResourceManager so many queues.
func (c *candidate) refreshQueues(ctx context.Context, queues int) error {
	err := conf.Write(filepath.Join(c.ConfDir, "capacity-scheduler.xml"), c.capacityQueues(queues))
	if err := errors.Join(err, c.writeFairQueues(queues)); err != nil {
		return err
	}
	admin := protocol.NewAdminClient(protocol.Options{Addresses: []string{c.Settings[harness.AdminAddress]}, User: "bench"})
	defer admin.Close()
	if err := admin.RefreshQueues(ctx); err != nil {
		return fmt.Errorf("adding queues: %w", err)
	}
	return nil
}
