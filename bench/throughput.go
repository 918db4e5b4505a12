package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/protocol"
)

// settleTime is not counted at the start of a turn. The load connects again, and the server finds that time has passed.
const settleTime = time.Second

// busyArena has Hadoop as shipped, and both tuned Hadoop and Heddle under each policy, warmed by the churning load.
func (s *session) busyArena(ctx context.Context) *arena {
	var setups []setup
	for _, p := range s.policies {
		setups = append(setups, setup{build: tuned, policy: p, variant: string(p)}, setup{build: heddle, policy: p, variant: string(p)})
	}
	setups = append(setups, setup{build: shipped, policy: s.defaultPolicy(), variant: string(s.defaultPolicy())})
	return s.enter(ctx, setups, func(c *contender) error { return s.joinAndChurn(ctx, c) })
}

func (s *session) joinAndChurn(ctx context.Context, c *contender) error {
	if err := c.join(ctx, s.shape); err != nil {
		return err
	}
	return c.load.Demand(ctx, load.Plain, s.warmUp(c.build))
}

func throughput(ctx context.Context, s *session) error {
	a := s.busyArena(ctx)
	a.record(a.churn(ctx, "Throughput", 10, s.window()))
	return nil
}

// churn measures contenders whose masters already ask, checks their shares, and drains them. The rate is the first figure.
func (a *arena) churn(ctx context.Context, row string, target float64, window time.Duration) map[*contender][]figure {
	all, totals := a.churnRuns(ctx, row, target, window)
	a.inTurn(ctx, func(c *contender) error {
		off, unfair := totals[c].ShareError()
		if unfair != nil {
			for i := range all[c] {
				all[c][i].void = true
			}
			a.results.note("%s, %v: shares are off by %.1f%%.", row, c, 100*off)
		}
		if unfair != nil && c.build == heddle {
			a.fail(fmt.Errorf("%v: %w", c, unfair))
		}
		all[c] = append(all[c], figure{metric: metric{name: row + ": worst queue's distance from its share", unit: "%", unranked: true}, value: 100 * off})
		return c.load.Drain(ctx)
	})
	return all
}

func (a *arena) churnRuns(ctx context.Context, row string, target float64, window time.Duration) (map[*contender][]figure, map[*contender]load.Tally) {
	totals := map[*contender]load.Tally{}
	return a.alternate(ctx, func(c *contender) ([]figure, error) {
		tally, err := c.load.Run(ctx, settleTime)
		if err != nil {
			return nil, err
		}
		used, err := a.meter(ctx, c, func() (err error) {
			tally, err = c.load.Run(ctx, window)
			return err
		})
		total, count := totals[c], max(int(tally.Cycles), 1)
		total.Add(tally)
		totals[c] = total
		figures := []figure{{metric: metric{name: row + ": containers a second", more: true, target: target}, value: tally.Rate()}}
		return append(append(figures, used.figures(row, "container", count)...), used.generatorFigure(row, "container", count)), err
	}), totals
}

var rateKeptAtScale = metric{name: "At scale: Heddle's own rate kept", unit: "%", least: 50, unranked: true}

// warmAfterGrowth lets each side's heap reach its new size.
const warmAfterGrowth = 20 * time.Second

// scale grows the warmed clusters. It first takes Heddle's rate again, so that it needs no other benchmark's figures.
func scale(ctx context.Context, s *session) error {
	a, small := s.busyArena(ctx), map[*contender]float64{}
	large := load.Shape{Nodes: s.nodesTimes(5), Slots: s.shape.Slots, Queues: 10 * s.shape.Queues, Masters: 10 * s.shape.Masters}
	a.inTurn(ctx, func(c *contender) (err error) {
		if c.build == heddle {
			if small[c], err = s.rateNow(ctx, c); err != nil {
				return err
			}
		}
		began := time.Now()
		if err := c.grow(ctx, large); err != nil {
			return err
		}
		log.Printf("  %v: grown in %v", c, time.Since(began).Round(time.Second))
		return c.load.Demand(ctx, load.Plain, min(s.warm, warmAfterGrowth))
	})
	all := a.churn(ctx, "At scale", 10, s.window())
	for c, figures := range all {
		if small[c] > 0 {
			all[c] = append(figures, figure{metric: rateKeptAtScale, value: 100 * figures[0].value / small[c], void: figures[0].void})
		}
	}
	a.record(all)
	a.noteSharing()
	return nil
}

func (s *session) rateNow(ctx context.Context, c *contender) (float64, error) {
	if err := c.load.Demand(ctx, load.Plain, settleTime); err != nil {
		return 0, err
	}
	var rates []float64
	for range s.runs {
		tally, err := c.load.Run(ctx, s.window()/2)
		if err != nil {
			return 0, err
		}
		rates = append(rates, tally.Rate())
	}
	return median(rates), nil
}

// grow drains the cluster, and adds nodes, queues and masters. Nodes come first, since Hadoop visits every queue for each.
func (c *contender) grow(ctx context.Context, to load.Shape) error {
	if err := c.load.Drain(ctx); err != nil {
		return err
	}
	moreNodes := c.load.Shape()
	moreNodes.Nodes = to.Nodes
	if err := c.load.Grow(ctx, moreNodes); err != nil {
		return err
	}
	if _, err := c.load.NewProbe(ctx); err != nil { // Hadoop's scheduler takes it up only after the nodes
		return err
	}
	err := conf.Write(filepath.Join(c.ConfDir, "capacity-scheduler.xml"), c.capacityQueues(to.Queues))
	if err := errors.Join(err, c.writeFairQueues(to.Queues)); err != nil {
		return err
	}
	admin := protocol.NewAdminClient(protocol.Options{Addresses: []string{c.Settings[harness.AdminAddress]}, User: "bench"})
	defer admin.Close()
	if err := admin.RefreshQueues(ctx); err != nil {
		return fmt.Errorf("adding queues: %w", err)
	}
	return c.load.Grow(ctx, to)
}

// noteSharing says so where nodes did not each have a connection.
func (a *arena) noteSharing() {
	for _, c := range a.contenders {
		if nodes, lines := c.load.Shape().Nodes, c.load.NodeConnections(); lines < nodes {
			a.results.note("`%s`, %v: %d nodes shared %d connections, for lack of files or ports.", a.current, c, nodes, lines)
		}
	}
}

var (
	rateKeptPreempting = metric{name: "Preemption: throughput kept when it is on", unit: "%", least: 80, unranked: true}
	preemptionOn       = map[policy]map[string]string{
		fair: {"yarn.scheduler.fair.preemption": "true"},
		capacity: {
			rmPrefix + "scheduler.monitor.enable":                                   "true",
			rmPrefix + "monitor.capacity.preemption.intra-queue-preemption.enabled": "true",
		},
	}
)

// preemption measures what it costs to watch for starved queues. It is of Heddle alone.
func preemption(ctx context.Context, s *session) error {
	var setups []setup
	for _, p := range s.policies {
		setups = append(setups,
			setup{build: heddle, policy: p, variant: string(p) + ", off"},
			setup{build: heddle, policy: p, variant: string(p) + ", on", settings: preemptionOn[p]})
	}
	a := s.enter(ctx, setups, func(c *contender) error { return s.joinAndChurn(ctx, c) })
	all := a.churn(ctx, "Preemption", 0, s.window())
	for _, on := range a.contenders {
		for off, figures := range all {
			if off.policy == on.policy && off.settings == nil && on.settings != nil && all[on] != nil {
				kept := 100 * all[on][0].value / figures[0].value
				s.results.add(heddle, figure{rateKeptPreempting, string(on.policy), kept, all[on][0].void || figures[0].void})
			}
		}
	}
	a.record(all)
	return nil
}
