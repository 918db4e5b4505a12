package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"heddle/internal/sim/report"
)

// traces plays each log with `heddle simulate` and with a reference scheduler, which take turns. The reference is run as
// `COMMAND LOG --json`, and prints {"easy": {"meanWait": SECONDS, "maxWait": SECONDS}} for EASY backfill.
func traces(ctx context.Context, s *session) error {
	if len(s.logs) == 0 {
		s.results.note("`traces` is left out, since it needs -log.")
		return nil
	}
	for _, log := range s.logs {
		if err := traceWithHalfLife(ctx, s, log); err != nil {
			return err
		}
		if s.reference == "" {
			continue
		}
		var ours report.Report
		var theirs struct {
			EASY struct{ MeanWait, MaxWait float64 }
		}
		var ourTimes, theirTimes []float64
		for range s.runs {
			our, err := runForJSON(ctx, &ours, sibling("heddle"), "simulate", log, "--json")
			if err != nil {
				return err
			}
			their, err := runForJSON(ctx, &theirs, s.reference, log, "--json")
			if err != nil {
				return err
			}
			ourTimes = append(ourTimes, our.Seconds())
			theirTimes = append(theirTimes, their.Seconds())
		}
		if theirs.EASY.MeanWait <= 0 || theirs.EASY.MaxWait <= 0 {
			return fmt.Errorf("%s gives no easy.meanWait and easy.maxWait above 0 for %s", s.reference, log)
		}
		add := func(name string, our, their, most float64) {
			name = "Simulated log: " + name
			variant := filepath.Base(log)
			own := metric{name: name, unit: " s", unranked: true}
			ratio := metric{name: name + ", over the reference's", unit: "x", most: most, unranked: true}
			s.results.add(heddle, figure{metric: own, variant: variant, value: our}, figure{metric: ratio, variant: variant, value: our / their})
		}
		wait := ours.Runs[0].All.Wait
		add("mean wait", wait.Mean, theirs.EASY.MeanWait, 1.1)
		add("longest wait", wait.Max, theirs.EASY.MaxWait, 1.25)
		add("CPU time", median(ourTimes), median(theirTimes), 20)
	}
	return nil
}

// traceWithHalfLife plays a log without a usage half-life, and with one of a week. The results do not vary from run to run.
func traceWithHalfLife(ctx context.Context, s *session, log string) error {
	var r report.Report
	_, err := runForJSON(ctx, &r, sibling("heddle"), "simulate", log, "--json", "--change", "heddle.queue.root.default.usage-half-life=7d")
	if err != nil {
		return err
	}
	add := func(name string, of func(*report.Run) float64, most float64) {
		name = "Simulated log with a half-life of a week: " + name
		variant := filepath.Base(log)
		with := of(&r.Runs[1])
		s.results.add(heddle, figure{metric: metric{name: name, unit: " s", unranked: true}, variant: variant, value: with})
		if without := of(&r.Runs[0]); without > 0 {
			ratio := metric{name: name + ", over that without", unit: "x", most: most, unranked: true}
			s.results.add(heddle, figure{metric: ratio, variant: variant, value: with / without})
		}
	}
	add("mean wait of the lighter half of the users", func(run *report.Run) float64 { return run.LighterHalf.Wait.Mean }, 0.5)
	add("mean wait", func(run *report.Run) float64 { return run.All.Wait.Mean }, 0)
	add("longest wait", func(run *report.Run) float64 { return run.All.Wait.Max }, 2)
	return nil
}

// runForJSON decodes what a command prints, and returns the CPU time that it took.
func runForJSON(ctx context.Context, answer any, name string, args ...string) (time.Duration, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", cmd, err)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}
