package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
	"heddle/client"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

const (
	submitRow = "Submit to FINISHED"
	launchRow = "Launches"

	smallApp = 10 // containers
	// launchesAtOnce keeps the node busy while the AM hears of some ends and asks again.
	launchesAtOnce = 32
	bareAtOnce     = 4
)

var (
	submitTime = metric{name: submitRow + ": a Go ApplicationMaster and 10 containers", unit: " ms", target: 10}
	launchRate = metric{name: launchRow + ": real containers a second", unranked: true}
	bareRate   = metric{name: launchRow + ": bare `bash -c /bin/true` a second", unranked: true}
	launchPart = metric{name: launchRow + ": part of the bare rate", unit: "%", least: 100.0 / 3, unranked: true}
)

// realSetup has a ResourceManager and one NodeManager, with room for all that is asked at once.
func realSetup(b build) setup {
	u := setup{build: b, policy: capacity, oneQueue: true, settings: map[string]string{
		"yarn.nodemanager.resource.memory-mb": "65536", "yarn.nodemanager.resource.cpu-vcores": "64",
	}}
	if b == tuned {
		u.settings[rmPrefix+"nodemanagers.heartbeat-interval-ms"] = "100"
	}
	return u
}

// realComparison warms its clusters all at once, since Hadoop's daemons spend most of an application waiting for each other.
func (s *session) realComparison(ctx context.Context) (*comparison, error) {
	if s.comparison != nil {
		return s.comparison, nil
	}
	setups := []setup{realSetup(tuned), realSetup(heddle), realSetup(shipped)}
	prepare := func(*candidate) error { return nil }
	if s.chosen("jobs") {
		var err error
		prepare, err = allowJobs(setups)
		if err != nil {
			return nil, err
		}
	}
	a := s.enter(ctx, setups, func(c *candidate) error { return c.startWithNode(ctx, prepare) })
	a.together(ctx, func(c *candidate) error {
		_, err := c.timeSmallApps(ctx, s.warmUp(c.build), 0)
		return err
	})
	return a, nil
}

// together is inTurn for all at the same time.
func (a *comparison) together(ctx context.Context, f func(*candidate) error) {
	var group sync.WaitGroup
	all := slices.Clone(a.candidates)
	failures := make([]error, len(a.candidates))
	for i, c := range all {
		group.Go(func() { failures[i] = c.take(ctx, f) })
	}
	group.Wait()
	for i, c := range all {
		a.judge(ctx, c, failures[i])
	}
}

// startWithNode calls prepare between the two daemons.
func (c *candidate) startWithNode(ctx context.Context, prepare func(*candidate) error) error {
	if err := c.start(ctx, c.ResourceManager); err != nil {
		return err
	}
	if err := prepare(c); err != nil {
		return err
	}
	if err := c.start(ctx, c.NodeManager); err != nil {
		return err
	}
	watcher := load.NewClient(c.addresses())
	defer watcher.Close()
	return awaitNode(ctx, watcher)
}

func submit(ctx context.Context, s *session) error {
	a, err := s.realComparison(ctx)
	if err != nil {
		return err
	}
	a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
		if err := service.Sleep(ctx, settleTime); err != nil {
			return nil, err
		}
		var times []float64
		used, err := a.meter(ctx, c, func() (err error) {
			times, err = c.timeSmallApps(ctx, s.window(), time.Second)
			return err
		})
		if err != nil {
			return nil, err
		}
		costs := used.figuresIn(time.Millisecond, submitRow, "application", len(times))
		return append([]figure{{metric: submitTime, value: median(times)}}, costs...), nil
	}))
	return nil
}

// timeSmallApps runs one after another for d. A random pause before each keeps them out of step with the node's heartbeats.
func (c *candidate) timeSmallApps(ctx context.Context, d, maxPause time.Duration) (times []float64, err error) {
	for start := time.Now(); len(times) == 0 || time.Since(start) < d; {
		if err := service.Sleep(ctx, rand.N(maxPause+1)); err != nil {
			return nil, err
		}
		took, err := c.timeApp(ctx, smallApp, smallApp)
		if err != nil {
			return nil, err
		}
		times = append(times, milliseconds(took))
	}
	return times, nil
}

// timeApp runs bench/master. It polls more often than the client package would, and for the state FINISHED itself.
func (c *candidate) timeApp(ctx context.Context, containers, atOnce int) (time.Duration, error) {
	return c.timeAppInImage(ctx, containers, atOnce, "", "")
}

func (c *candidate) timeAppInImage(ctx context.Context, containers, atOnce int, image, runtime string) (time.Duration, error) {
	submitter, err := client.New(client.Config{Dir: c.ConfDir})
	if err != nil {
		return 0, err
	}
	defer submitter.Close()
	watcher := load.NewClient(c.addresses())
	defer watcher.Close()

	start := time.Now()
	name, err := submitter.Submit(ctx, client.Application{
		Command: []string{c.master(), strconv.Itoa(containers), strconv.Itoa(atOnce)}, MaxAttempts: 1,
		Images: []string{image}, Env: map[string]string{"IMAGE": image, "RUNTIME": runtime},
	})
	if err != nil {
		return 0, err
	}
	id, err := yarn.ParseAppID(name)
	if err != nil {
		return 0, err
	}
	err = load.Await(ctx, waitTimeout, func() (pending, failure error) {
		report, err := watcher.App(ctx, id)
		if err != nil || report.State == yarn.AppFinished && report.FinalStatus == yarn.StatusSucceeded {
			return nil, err
		}
		pending = fmt.Errorf("%v is %v: %s", id, report.State, report.Diagnostics)
		if report.State.Ended() {
			return nil, pending
		}
		return pending, nil
	})
	return time.Since(start), err
}

// launches is of Heddle alone: Hadoop from Maven lacks its native library, which makes its launches unfairly slow.
func launches(ctx context.Context, s *session) error {
	count := max(s.shape.Nodes/2, 1)
	a := s.enter(ctx, []setup{realSetup(heddle)}, func(c *candidate) error {
		if err := c.startWithNode(ctx, func(*candidate) error { return nil }); err != nil {
			return err
		}
		_, err := c.timeApp(ctx, count, launchesAtOnce)
		return err
	})
	a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
		if err := service.Sleep(ctx, settleTime); err != nil { // for the node to clean up
			return nil, err
		}
		bare, err := timeBare(ctx, count)
		if err != nil {
			return nil, err
		}
		var took time.Duration
		used, err := a.meter(ctx, c, func() (err error) {
			took, err = c.timeApp(ctx, count, launchesAtOnce)
			return err
		})
		return append([]figure{
			{metric: launchPart, value: 100 * bare.Seconds() / took.Seconds()},
			{metric: launchRate, value: float64(count) / took.Seconds()}, {metric: bareRate, value: float64(count) / bare.Seconds()},
		}, used.figures(launchRow, "container", count)...), err
	}))
	return nil
}

func timeBare(ctx context.Context, count int) (time.Duration, error) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(bareAtOnce)
	start := time.Now()
	for range count {
		group.Go(exec.CommandContext(ctx, bash, "-c", "/bin/true").Run)
	}
	err = group.Wait()
	return time.Since(start), err
}
