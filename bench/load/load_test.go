package load

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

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
	return Addresses{at.Client, at.Scheduler, at.Tracker}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FIFO ignores the weights, so it is a real scheduler that the check of shares has to catch.
func TestAgainstARealResourceManager(t *testing.T) {
	shape := Shape{Nodes: 40, Slots: 200, Queues: 24, Masters: 48}
	for class, wantVoid := range map[string]bool{"CapacityScheduler": false, "FairScheduler": false, "FifoScheduler": true} {
		t.Run(class, func(t *testing.T) {
			c, err := Join(t.Context(), serve(t, class, shape.Queues), shape)
			must(t, err)
			defer c.Close()
			must(t, c.Demand(t.Context(), Plain, 0))
			c.HangUp()
			tally, err := c.Run(t.Context(), 0)
			must(t, err)
			if _, err := tally.ShareError(); errors.Is(err, ErrVoid) != wantVoid || tally.Containers() == 0 {
				t.Errorf("%d containers, with %v; want void: %v", tally.Containers(), err, wantVoid)
			}
			must(t, c.Drain(t.Context()))
		})
	}
}
