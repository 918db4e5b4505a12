package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
)

// settleTime is not counted at the start of a turn. The load connects again, and the server finds that time has passed.
const settleTime = time.Second

// busyComparison has Hadoop as shipped, and both tuned Hadoop and Heddle under each policy, warmed by the churning load.
func (s *session) busyComparison(ctx context.Context) *comparison {
	var setups []setup
	for _, p := range s.policies {
		setups = append(setups, setup{build: tuned, policy: p, variant: string(p)}, setup{build: heddle, policy: p, variant: string(p)})
		if s.baseline != "" {
			setups = append(setups, setup{build: heddle, policy: p, variant: string(p) + ", baseline", binary: s.baseline})
		}
	}
	setups = append(setups, setup{build: shipped, policy: s.defaultPolicy(), variant: string(s.defaultPolicy())})
	return s.enter(ctx, setups, func(c *candidate) error { return s.joinAndChurn(ctx, c) })
}

func (s *session) joinAndChurn(ctx context.Context, c *candidate) error {
	if err := c.join(ctx, s.shape); err != nil {
		return err
	}
	return c.load.Demand(ctx, load.Plain, s.warmUp(c.build))
}

func throughput(ctx context.Context, s *session) error {
	a := s.busyComparison(ctx)
	a.record(a.churn(ctx, "Throughput", 10, s.window()))
	return nil
}

// churn measures candidates whose AMs already ask, checks their shares, and drains ours. The rate is the first figure.
func (a *comparison) churn(ctx context.Context, row string, target float64, window time.Duration) map[*candidate][]figure {
	all, totals := a.churnRuns(ctx, row, target, window)
	a.inTurn(ctx, func(c *candidate) error {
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
		shareError := metric{name: row + ": worst queue's distance from its share", unit: "%", unranked: true}
		all[c] = append(all[c], figure{metric: shareError, value: 100 * off})
		if c.build != heddle { // it may take minutes, and its figure sets the bar whatever is found
			return nil
		}
		return c.load.Drain(ctx)
	})
	return all
}

func (a *comparison) churnRuns(
	ctx context.Context, row string, target float64, window time.Duration,
) (map[*candidate][]figure, map[*candidate]load.Tally) {
	totals := map[*candidate]load.Tally{}
	return a.alternate(ctx, func(c *candidate) ([]figure, error) {
		tally, err := c.load.Run(ctx, settleTime)
		if err != nil {
			return nil, err
		}
		used, err := a.meter(ctx, c, func() (err error) {
			tally, err = c.runAndScrape(ctx, window)
			return err
		})
		total := totals[c]
		count := max(int(tally.Cycles), 1)
		total.Add(tally)
		totals[c] = total
		figures := []figure{{metric: metric{name: row + ": containers a second", more: true, target: target}, value: tally.Rate()}}
		return append(append(figures, used.figures(row, "container", count)...), used.generatorFigure(row, "container", count)), err
	}), totals
}

// runAndScrape runs the load, and scrapes the candidate meanwhile if its setup says so.
func (c *candidate) runAndScrape(ctx context.Context, window time.Duration) (load.Tally, error) {
	var scraper errgroup.Group
	done := make(chan struct{})
	if c.scraped {
		scraper.Go(func() error { return new(scrapeCounts).each(ctx, c.cluster, []string{"/metrics"}, done) })
	}
	tally, err := c.load.Run(ctx, window)
	close(done)
	return tally, errors.Join(err, scraper.Wait())
}

// noteSharing says so where nodes did not each have a connection.
func (a *comparison) noteSharing() {
	for _, c := range a.candidates {
		nodes := c.load.Shape().Nodes
		if connections := c.load.NodeConnections(); connections < nodes {
			a.results.note("`%s`, %v: %d nodes shared %d connections, for lack of files or ports.", a.current, c, nodes, connections)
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
	a := s.enter(ctx, setups, func(c *candidate) error { return s.joinAndChurn(ctx, c) })
	all := a.churn(ctx, "Preemption", 0, s.window())
	for _, on := range a.candidates {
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
