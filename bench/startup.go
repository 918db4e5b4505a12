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
)

const (
	// waitTimeout bounds each wait for a daemon.
	waitTimeout = 3 * time.Minute
	// idleTime lets some heartbeats pass before memory is read.
	idleTime = 2 * time.Second
)

func startup(ctx context.Context, s side) ([]figure, error) {
	var times, memories []float64
	for range s.runs {
		took, mib, err := startOnce(ctx, s)
		if err != nil {
			return nil, err
		}
		times = append(times, milliseconds(took))
		memories = append(memories, mib)
	}
	return []figure{{metric: startTime, value: median(times)}, {metric: idleMemory, value: median(memories)}}, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// startOnce starts a ResourceManager and a NodeManager together, with empty directories.
func startOnce(ctx context.Context, s side) (took time.Duration, mib float64, err error) {
	c, err := s.plainCluster()
	if err != nil {
		return 0, 0, err
	}
	defer c.discard()
	rm, rmErr := c.ResourceManager(s.kind)
	nm, nmErr := c.NodeManager(s.kind)
	if err := errors.Join(rmErr, nmErr); err != nil {
		return 0, 0, err
	}
	client := load.NewClient(c.addresses())
	defer client.Close()

	start := time.Now()
	if err := startAll(ctx, rm, nm); err != nil {
		return 0, 0, err
	}
	if err := awaitNode(ctx, client); err != nil {
		return 0, 0, err
	}
	took = time.Since(start)

	time.Sleep(idleTime)
	rmMiB, rmErr := memoryMiB(rm.PID(), residentNow)
	nmMiB, nmErr := memoryMiB(nm.PID(), residentNow)
	return took, rmMiB + nmMiB, errors.Join(rmErr, nmErr, nm.Kill(), rm.Kill()) // a JVM takes seconds to stop by itself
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
