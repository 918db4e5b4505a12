package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

var listTime = metric{name: "`application -list` of 100 applications", unit: " ms", target: 30}

const (
	listedApps = 100
	appsPerTag = 5
)

// list times each side's command against its own ResourceManager, from the start of the process to its end.
func list(ctx context.Context, s side) ([]figure, error) {
	c, err := s.plainCluster()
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
	if err := submitTagged(ctx, client, listedApps, []string{yarn.DefaultQueue}); err != nil {
		return nil, err
	}
	var times []float64
	for range 1 + s.runs { // the first warms the server and the disk cache
		took, err := listOnce(ctx, c, s.kind)
		if err != nil {
			return nil, err
		}
		times = append(times, milliseconds(took))
	}
	return []figure{{metric: listTime, value: median(times[1:])}}, rm.Kill()
}

func listOnce(ctx context.Context, c cluster, kind harness.Kind) (took time.Duration, err error) {
	var cmd *exec.Cmd
	if kind == harness.Heddle {
		cmd = c.Command(ctx, c.Binary, "application", "-list")
	} else {
		cmd, err = c.Yarn(ctx, harness.HadoopVersion, "application", "-list")
	}
	if err != nil {
		return 0, err
	}
	start := time.Now()
	output, err := cmd.CombinedOutput()
	took = time.Since(start)
	if rows := bytes.Count(output, []byte("\napplication_")); err != nil || rows != listedApps {
		return 0, fmt.Errorf("the command listed %d of %d applications, and ended with %v:\n%s", rows, listedApps, cmd.ProcessState, output)
	}
	return took, nil
}

func tag(n int) string { return fmt.Sprint("batch-", n) }

// submitTagged adds applications that ask for nothing, with appsPerTag to each tag, and waits until all are accepted.
func submitTagged(ctx context.Context, client *load.Client, count int, queues []string) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for i := range count {
		group.Go(func() error {
			next, err := client.NewApplication(groupCtx)
			if err != nil {
				return err
			}
			return client.ApplicationsClient.Submit(groupCtx, yarn.Submission{
				ID: next.ID, Name: "idle", Queue: queues[i%len(queues)], Tags: []string{tag(i / appsPerTag)}, Unmanaged: true,
			})
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("submitting applications: %w", err)
	}
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		accepted, err := client.Apps(ctx, yarn.AppFilter{States: []yarn.AppState{yarn.AppAccepted}})
		if len(accepted) < count {
			pending = fmt.Errorf("%d of %d applications are accepted", len(accepted), count)
		}
		return pending, err
	})
}
