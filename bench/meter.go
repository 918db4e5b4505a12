package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"heddle/bench/load"
	"heddle/internal/service"
)

// A cost is what a candidate's daemons, and the generator, used during a run.
type cost struct {
	elapsed, server, generator time.Duration
	nowMiB, peakMiB            float64 // the peak is since the daemons started
}

// meter runs f. With -profile, it also saves Heddle's profiles, over those of its last run.
func (a *comparison) meter(ctx context.Context, c *candidate, f func() error) (used cost, err error) {
	if a.profile && c.build == heddle {
		stop, failure := a.startProfiles(ctx, c)
		if failure != nil {
			return used, failure
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	start := time.Now()
	before, beforeErr := c.costSoFar()
	err = f()
	used, afterErr := c.costSoFar()
	used.elapsed = time.Since(start)
	used.server = used.server - before.server
	used.generator = used.generator - before.generator
	return used, errors.Join(err, beforeErr, afterErr)
}

func (c *candidate) costOnceSettled(ctx context.Context) (cost, error) {
	if err := service.Sleep(ctx, settleTime); err != nil {
		return cost{}, err
	}
	return c.costSoFar()
}

func (c *candidate) costSoFar() (sum cost, err error) {
	sum.generator, err = cpuTime(os.Getpid())
	for _, d := range c.daemons {
		cpu, cpuErr := cpuTime(d.PID())
		now, nowErr := memoryMiB(d.PID(), residentNow)
		peak, peakErr := memoryMiB(d.PID(), residentPeak)
		sum.server = sum.server + cpu
		sum.nowMiB = sum.nowMiB + now
		sum.peakMiB = sum.peakMiB + peak
		err = errors.Join(err, cpuErr, nowErr, peakErr)
	}
	return sum, err
}

// figures are the server's CPU for each of so many operations, and its peak memory, in the named row.
func (u cost) figures(row, operation string, count int) []figure {
	return u.figuresIn(time.Microsecond, row, operation, count)
}

func (u cost) figuresIn(unit time.Duration, row, operation string, count int) []figure {
	cpu := metric{name: row + ": server CPU per " + operation, unit: " " + strings.TrimPrefix(unit.String(), "1")}
	return []figure{
		{metric: cpu, value: float64(u.server) / float64(unit) / float64(count)},
		{metric: peakMemory(row), value: u.peakMiB},
	}
}

// peakMemory has a target only at scale.
func peakMemory(row string) metric {
	m := metric{name: row + ": server's peak memory", unit: " MiB"}
	if row == scaleRow {
		m.target = 2
	}
	return m
}

func (u cost) generatorFigure(row, operation string, count int) figure {
	m := metric{name: row + ": generator CPU per " + operation, unit: " µs", unranked: true}
	return figure{metric: m, value: microseconds(u.generator) / float64(count)}
}

func microseconds(d time.Duration) float64 { return d.Seconds() * 1e6 }

// startProfiles profiles this process, and signals the ResourceManager, which is bench/profiled.
func (a *comparison) startProfiles(ctx context.Context, c *candidate) (stop func() error, err error) {
	rm := c.daemons[0]
	words := strings.FieldsFunc(a.current+" "+c.variant, func(r rune) bool { return r == ' ' || r == ',' })
	name := filepath.Join(a.out, strings.Join(words, "-"))
	own, err := os.Create(name + ".generator.pprof")
	if err != nil {
		return nil, err
	}
	collect := func(kind string) error {
		return load.Await(ctx, waitTimeout, func() (pending, failure error) {
			file := filepath.Join(filepath.Dir(rm.Log), kind)
			profile, err := os.ReadFile(file)
			if err != nil {
				return err, nil
			}
			return nil, errors.Join(os.WriteFile(name+"."+kind, profile, 0o644), os.Remove(file))
		})
	}
	return func() error {
		err := syscall.Kill(rm.PID(), syscall.SIGUSR2)
		pprof.StopCPUProfile()
		return errors.Join(err, own.Close(), collect("cpu.pprof"), collect("heap.pprof"))
	}, errors.Join(pprof.StartCPUProfile(own), syscall.Kill(rm.PID(), syscall.SIGUSR1))
}
