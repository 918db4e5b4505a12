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
	if len(s.logs) == 0 || s.reference == "" {
		s.results.note("`traces` is left out, since it needs -log and -reference.")
		return nil
	}
	for _, log := range s.logs {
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
