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

func restartOnce(ctx context.Context, rm *harness.Daemon, client *load.Client, apps []load.App) (time.Duration, error) {
	if err := rm.Kill(); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := rm.Start(ctx); err != nil {
		return 0, err
	}
	if err := awaitServing(ctx, client, apps); err != nil {
		return 0, err
	}
	took := time.Since(start)
	return took, checkLive(ctx, client, apps)
}

// awaitServing returns when the newest application has a report and a registered AM.
func awaitServing(ctx context.Context, client *load.Client, apps []load.App) error {
	newest := apps[len(apps)-1]
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		if _, err := client.App(ctx, newest.Attempt.App); err != nil {
			return err, nil
		}
		return client.Register(ctx, newest), nil
	})
}

// checkLive is for after the clock has stopped.
func checkLive(ctx context.Context, client *load.Client, apps []load.App) error {
	live, err := client.Apps(ctx, yarn.AppFilter{States: []yarn.AppState{yarn.AppAccepted, yarn.AppRunning}})
	if err == nil && len(live) != len(apps) {
		err = fmt.Errorf("%w: only %d of %d applications are live again", load.ErrVoid, len(live), len(apps))
	}
	return err
}
