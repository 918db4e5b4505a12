package load

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm"
)

// serve runs our ResourceManager in this process, with the load's queues in the files of both policies.
func serve(t *testing.T, class string, queues int) Addresses {
	t.Helper()
	dir := t.TempDir()
	site := map[string]string{rm.ClassKey: class, "hadoop.tmp.dir": dir}
	for _, port := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		site["yarn.resourcemanager."+port+"address"] = "127.0.0.1:0"
	}
	err := errors.Join(
		conf.Write(filepath.Join(dir, "yarn-site.xml"), site),
		conf.Write(filepath.Join(dir, "capacity-scheduler.xml"), CapacityQueues(queues)),
		os.WriteFile(filepath.Join(dir, "fair-scheduler.xml"), []byte(FairQueues(queues)), 0o600),
	)
	c, loadErr := conf.Load(dir, nil)
	must(t, errors.Join(err, loadErr))
	settings, _, err := rm.ParseSettings(c)
	must(t, err)

	daemon := rm.New(settings, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- daemon.Run(ctx, func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(); must(t, <-ended) })
	at := daemon.Addresses()
	return Addresses{Client: at.Client, Scheduler: at.Scheduler, Tracker: at.Tracker}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FIFO ignores the weights, so it is a real scheduler that the check of shares has to catch.
func TestAgainstARealResourceManager(t *testing.T) {
	shape := Shape{Nodes: 40, Slots: 200, Queues: 24, AMs: 48}
	for class, wantVoid := range map[string]bool{"CapacityScheduler": false, "FairScheduler": false, "FifoScheduler": true} {
		t.Run(class, func(t *testing.T) {
			c, err := Join(t.Context(), serve(t, class, shape.Queues), shape, nil)
			must(t, err)
			defer c.Close()
			must(t, c.Demand(t.Context(), Plain, 0))
			c.Disconnect()
			var tally Tally
			must(t, Await(t.Context(), drainTimeout, func() (pending, failure error) {
				more, err := c.Run(t.Context(), 0)
				tally.Add(more)
				if tally.Cycles == 0 { // a node's acknowledgements are gathered for longer than a round may take
					pending = errors.New("no container has finished its cycle")
				}
				return pending, err
			}))
			if _, err := tally.ShareError(); errors.Is(err, ErrVoid) != wantVoid {
				t.Errorf("%d containers, with %v; want void: %v", tally.Cycles, err, wantVoid)
			}
			must(t, c.Drain(t.Context()))
		})
	}
}

func TestHoldingACluster(t *testing.T) {
	ctx, shape := t.Context(), Shape{Nodes: 10, Slots: 4, Queues: 4, AMs: 5}
	c, err := Join(ctx, serve(t, "CapacityScheduler", 4), shape, nil)
	must(t, err)
	defer c.Close()
	must(t, c.Fill(ctx, 20))
	must(t, c.Grow(ctx, 15))
	must(t, c.Fill(ctx, 43))
	if c.audit.open != 43 {
		t.Errorf("%d containers run, want 43", c.audit.open)
	}
	delays, err := c.HoldFor(ctx, 1, 0)
	if err != nil || len(delays) != 1+5 {
		t.Errorf("one node and five ApplicationMasters made %d calls, with %v", len(delays), err)
	}
	must(t, c.Drain(ctx))

	probe, err := c.NewProbe(ctx)
	must(t, err)
	_, err = probe.Time(ctx, Pinned, 0)
	must(t, err)
	must(t, c.Drain(ctx)) // which fails if the probe has kept its container
}

func TestPercentile(t *testing.T) {
	var delays Delays
	for d := range time.Duration(200) {
		delays = append(delays, d+1)
	}
	if p50, p99, lone := delays.Percentile(50), delays.Percentile(99), delays[:1].Percentile(50); p50 != 100 || p99 != 198 || lone != 1 {
		t.Errorf("got %d, %d and %d, want 100, 198 and 1", p50, p99, lone)
	}
}
