package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

var (
	startTime  = metric{name: "Start-up of both daemons", unit: " ms", target: 30}
	idleMemory = metric{name: "Idle memory of both daemons", unit: " MiB", target: 10}
	idleAnon   = metric{name: "Idle memory of both daemons, without the pages of files", unit: " MiB"}
)

const (
	// waitTimeout bounds each wait for a daemon.
	waitTimeout = 3 * time.Minute
	// idleTime lets some heartbeats pass before memory is read.
	idleTime = 2 * time.Second
)

func startup(ctx context.Context, s side) ([]figure, error) {
	var runs [][]figure
	for range s.runs {
		figures, err := startOnce(ctx, s)
		if err != nil {
			return nil, err
		}
		runs = append(runs, figures)
	}
	return medians(runs), nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// startOnce starts a ResourceManager and a NodeManager together, with empty directories.
func startOnce(ctx context.Context, s side) ([]figure, error) {
	c, err := s.plainCluster()
	if err != nil {
		return nil, err
	}
	defer c.discard()
	rm, rmErr := c.ResourceManager(s.kind)
	nm, nmErr := c.NodeManager(s.kind)
	if err := errors.Join(rmErr, nmErr); err != nil {
		return nil, err
	}
	client := load.NewClient(c.addresses())
	defer client.Close()

	start := time.Now()
	if err := startAll(ctx, rm, nm); err != nil {
		return nil, err
	}
	if err := awaitNode(ctx, client); err != nil {
		return nil, err
	}
	figures := []figure{{metric: startTime, value: milliseconds(time.Since(start))}, {metric: idleMemory}, {metric: idleAnon}}

	time.Sleep(idleTime)
	for _, d := range []*harness.Daemon{nm, rm} {
		resident, residentErr := memoryMiB(d.PID(), residentNow)
		anon, anonErr := memoryMiB(d.PID(), residentAnon)
		figures[1].value += resident
		figures[2].value += anon
		err = errors.Join(err, residentErr, anonErr)
	}
	return figures, errors.Join(err, nm.Kill(), rm.Kill()) // a JVM takes seconds to stop by itself
}

func awaitNode(ctx context.Context, client *load.Client) error {
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		nodes, err := client.Nodes(ctx, []yarn.NodeState{yarn.NodeRunning})
		if err == nil && len(nodes) == 0 {
			err = errors.New("no node is running")
		}
		return err, nil
	})
}

func startAll(ctx context.Context, daemons ...*harness.Daemon) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, d := range daemons {
		group.Go(func() error { return d.Start(ctx) })
	}
	return group.Wait()
}
