package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
)

var (
	containerRate = metric{name: "Containers a second", more: true, target: 5}
	serverCPU     = metric{name: "Server CPU per container", unit: " µs"}
	peakMemory    = metric{name: "Server's peak memory", unit: " MiB"}
	generatorCPU  = metric{name: "Generator CPU per container", unit: " µs", unranked: true}
	shareError    = metric{name: "Worst queue's distance from its share", unit: "%", unranked: true}
)

// heddleWarm is enough for its heap to reach its size. There is no compiler to wait for.
const heddleWarm = 5 * time.Second

func throughput(ctx context.Context, s side) (all []figure, err error) {
	for _, p := range s.policies {
		figures, failure := throughputUnder(ctx, s, p)
		for _, f := range figures {
			f.variant, f.void = string(p), failure != nil
			all = append(all, f)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p, failure))
		}
	}
	return all, err
}

// throughputUnder returns figures with an error if the run was measured and then found void.
func throughputUnder(ctx context.Context, s side, p policy) ([]figure, error) {
	c, err := s.tunedCluster(p)
	if err != nil {
		return nil, err
	}
	defer c.discard()
	rm, err := c.startResourceManager(ctx, s.kind)
	if err != nil {
		return nil, err
	}
	figures, err := driveLoad(ctx, s, c.addresses(), rm.PID())
	if err != nil && !errors.Is(err, load.ErrVoid) {
		err = fmt.Errorf("%w\n%s", err, harness.Tail(rm.Log))
	}
	return figures, errors.Join(err, rm.Kill())
}

func (c cluster) startResourceManager(ctx context.Context, kind harness.Kind) (*harness.Daemon, error) {
	rm, err := c.ResourceManager(kind)
	if err != nil {
		return nil, err
	}
	return rm, rm.Start(ctx)
}

func driveLoad(ctx context.Context, s side, at load.Addresses, pid int) ([]figure, error) {
	generator, err := load.Join(ctx, at, s.shape)
	if err != nil {
		return nil, err
	}
	defer generator.Close()
	warm := s.warm
	if s.kind == harness.Heddle {
		warm = min(warm, heddleWarm)
	}
	log.Printf("  process %d: %v of warm-up, then %v of counting", pid, warm, s.measure)
	if _, err := generator.Run(ctx, warm); err != nil {
		return nil, err
	}
	server, own := startCPUMeter(pid), startCPUMeter(os.Getpid())
	tally, err := generator.Run(ctx, s.measure)
	serverUsed, serverErr := server()
	ownUsed, ownErr := own()
	peak, peakErr := memoryMiB(pid, residentPeak)
	if err := errors.Join(err, serverErr, ownErr, peakErr); err != nil {
		return nil, err
	}
	off, unfair := tally.ShareError()
	containers := float64(tally.Containers())
	if containers == 0 {
		return nil, unfair
	}
	return []figure{
		{metric: containerRate, value: containers / tally.Elapsed.Seconds()},
		{metric: serverCPU, value: float64(serverUsed.Microseconds()) / containers},
		{metric: peakMemory, value: peak},
		{metric: generatorCPU, value: float64(ownUsed.Microseconds()) / containers},
		{metric: shareError, value: 100 * off},
	}, errors.Join(unfair, generator.Drain(ctx))
}

// startCPUMeter returns a function that says how much CPU a process has used since.
func startCPUMeter(pid int) func() (time.Duration, error) {
	before, beforeErr := cpuTime(pid)
	return func() (time.Duration, error) {
		now, err := cpuTime(pid)
		return now - before, errors.Join(beforeErr, err)
	}
}
