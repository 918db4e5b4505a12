package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/rm/store"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	historyCluster   = 1_700_000_000_000
	containersPerApp = 20
)

// openState opens the state of a stopped ResourceManager.
func openState(c cluster) (state *store.Store, dir string, err error) {
	config, err := conf.Load(c.ConfDir, nil)
	if err != nil {
		return nil, "", err
	}
	settings := store.ReadSettings(config.Reader())
	state, _, err = store.Open(settings, nil, slog.Default())
	return state, settings.Dir, err
}

// writeHistory fills a stopped ResourceManager's state with applications that have run, and returns its size. They are
// written directly, since to run them would take an hour.
func writeHistory(ctx context.Context, c cluster, apps int) (size int64, err error) {
	state, dir, err := openState(c)
	if err != nil {
		return 0, err
	}
	running, stop := context.WithCancel(ctx)
	written := make(chan uint64, apps)
	ended := make(chan error, 1)
	go func() {
		ended <- state.Run(running, func() {}, func(w core.Written) { written <- w.Seq }, func(core.WriteRefused) {})
	}()
	const batch = 1000
	for seq, durable := uint64(1), uint64(0); seq <= uint64(apps) && ctx.Err() == nil; seq++ {
		state.Write(core.Write{Seq: seq, Ended: endedApp(int32(seq))})
		for seq-durable >= batch && ctx.Err() == nil {
			select {
			case durable = <-written:
			case <-ctx.Done():
			}
		}
	}
	stop() // it stores the rest first
	if err := errors.Join(<-ended, state.Close(), ctx.Err()); err != nil {
		return 0, err
	}
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			size += info.Size()
		}
	}
	return size, err
}

// endedApp is like a small Spark job. One in ten has failed, with a stack trace's worth of diagnostics.
func endedApp(seq int32) *core.EndedApp {
	id := yarn.AppID{Cluster: historyCluster, Seq: seq}
	attempt := yarn.AttemptID{App: id, Number: 1}
	end := time.Now()
	start := end.Add(-time.Minute)
	host := fmt.Sprintf("worker%d.example.com", seq%2000)
	app := &core.EndedApp{Report: yarn.AppReport{
		ID: id, User: fmt.Sprint("user", seq%100), Queue: "root.default", Name: fmt.Sprint("nightly load of table ", seq%500),
		Type: "SPARK", Tags: []string{fmt.Sprint("livy-batch-", seq)}, State: yarn.AppFinished, FinalStatus: yarn.StatusSucceeded,
		Progress: 1, Submitted: start, Launched: start, Finished: end, Attempt: attempt, Host: host, RPCPort: 40000,
		TrackingURL:         "http://rm.example.com:8088/proxy/" + id.String() + "/",
		OriginalTrackingURL: "http://history.example.com:18080/history/" + id.String() + "/1",
		Usage:               yarn.Usage{MemorySeconds: 1_200_000, VCoreSeconds: 1200},
	}}
	if seq%10 == 0 {
		app.Report.FinalStatus = yarn.StatusFailed
		for line := range 20 {
			app.Report.Diagnostics += fmt.Sprintf("\tat com.example.Load.step%d(Load.java:%d)\n", line, seq)
		}
	}
	node := yarn.NodeID{Host: host, Port: 8041}
	for i := range int64(containersPerApp) {
		app.Containers.Records = append(app.Containers.Records, core.ContainerRecord{
			ID: yarn.NewContainerID(attempt, 0, i+1), Node: node, NodeHTTP: host + ":8042", Size: yarn.Size(1024, 1),
			Locality: sched.OffSwitch, AM: i == 0, Created: start, Finished: end,
		})
	}
	app.Containers.Totals.ByLocality[sched.OffSwitch] = containersPerApp
	am := app.Containers.Records[0]
	app.Attempts = []core.AttemptRecord{{
		Number: 1, State: yarn.AttemptFinished, Started: start, Launched: start, Finished: end,
		AM:   core.AMRecord{ID: am.ID, Node: node, NodeHTTP: am.NodeHTTP, Size: am.Size},
		Info: yarn.RegisterAMRequest{Host: host, RPCPort: 40000, TrackingURL: app.Report.OriginalTrackingURL},
	}}
	return app
}
