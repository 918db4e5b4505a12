package main

import (
	"context"
	"fmt"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

var restartTime = metric{name: "Restart after kill -9", unit: " ms", target: 10}

func restart(ctx context.Context, s side) ([]figure, error) {
	c, err := s.tunedCluster(fair)
	if err != nil {
		return nil, err
	}
	defer c.discard()
	rm, err := c.startResourceManager(ctx, s.kind)
	if err != nil {
		return nil, err
	}
	client := load.NewClient(c.addresses())
	defer client.Close()
	apps, err := client.Submit(ctx, s.apps, s.shape.Queues)
	if err != nil {
		return nil, err
	}
	var times []float64
	for range s.runs {
		took, err := restartOnce(ctx, rm, client, apps)
		if err != nil {
			return nil, fmt.Errorf("%w\n%s", err, harness.Tail(rm.Log))
		}
		times = append(times, milliseconds(took))
	}
	return []figure{{metric: restartTime, variant: fmt.Sprint(s.apps, " live applications"), value: median(times)}}, rm.Kill()
}

// restartOnce stops the clock when the newest application has a report and a registered master. Only then does it
// check that all the others are back as well.
func restartOnce(ctx context.Context, rm *harness.Daemon, client *load.Client, apps []load.App) (time.Duration, error) {
	if err := rm.Kill(); err != nil {
		return 0, err
	}
	newest := apps[len(apps)-1]
	start := time.Now()
	if err := rm.Start(ctx); err != nil {
		return 0, err
	}
	err := load.Await(ctx, patience, func() (pending, failure error) {
		if _, err := client.App(ctx, newest.Attempt.App); err != nil {
			return err, nil
		}
		return client.Register(ctx, newest), nil
	})
	if err != nil {
		return 0, err
	}
	took := time.Since(start)

	live, err := client.Apps(ctx, yarn.AppFilter{States: []yarn.AppState{yarn.AppAccepted, yarn.AppRunning}})
	if err == nil && len(live) != len(apps) {
		err = fmt.Errorf("%w: %d of %d applications are live after the restart", load.ErrVoid, len(live), len(apps))
	}
	return took, err
}
