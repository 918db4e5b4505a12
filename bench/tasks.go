package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"heddle/e2e/harness"
)

// trivialTasks each print their input. The first costs as little as a program can, and the second is a line of shell.
var trivialTasks = [][]string{{"/bin/echo"}, {"/bin/bash", "-c", `/bin/echo "$0"`}}

// tasks compares all of `heddle run --local`, from the start of its cluster to the removal of its files, with xargs.
func tasks(ctx context.Context, s *session) error {
	if !slices.Contains(s.kinds, harness.Heddle) {
		return nil
	}
	confDir, err := os.MkdirTemp("", "heddle-bench-") // it stays empty, so that the machine's settings do not count
	if err != nil {
		return err
	}
	defer os.RemoveAll(confDir)
	inputs := make([]string, s.shape.Nodes*3/2)
	for i := range inputs {
		inputs[i] = fmt.Sprintf("%07d", i)
	}
	for _, task := range trivialTasks {
		row := fmt.Sprintf("%d tasks of `%s`: ", len(inputs), strings.Join(task, " "))
		var runs [][]figure
		for range s.runs {
			bare, bareCPU, bareErr := timeTasks(ctx, inputs, slices.Concat([]string{"xargs", "-P4", "-n1"}, task))
			run := []string{sibling("heddle"), "run", "--local", "--conf", confDir, "--tasks", "-", "--"}
			ours, ourCPU, err := timeTasks(ctx, inputs, slices.Concat(run, task))
			if err := errors.Join(bareErr, err); err != nil {
				return err
			}
			runs = append(runs, []figure{
				{metric: metric{name: row + "times the wall time of `xargs`", most: 2.5, unranked: true}, value: ours.Seconds() / bare.Seconds()},
				{metric: metric{name: row + "`heddle run --local`", unit: " s", unranked: true}, value: ours.Seconds()},
				{metric: metric{name: row + "`xargs -P4 -n1`", unit: " s", unranked: true}, value: bare.Seconds()},
				{metric: metric{name: row + "times the CPU of `xargs`", unranked: true}, value: ourCPU.Seconds() / bareCPU.Seconds()},
			})
		}
		s.results.add(heddle, medians(runs)...)
	}
	return nil
}

// timeTasks fails unless the command prints each of its sorted inputs once.
func timeTasks(ctx context.Context, inputs, command []string) (wall, cpu time.Duration, err error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Stdin = strings.NewReader(strings.Join(inputs, "\n") + "\n")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	output, err := cmd.Output()
	wall = time.Since(start)
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	if printed := strings.Fields(string(output)); !slices.Equal(slices.Sorted(slices.Values(printed)), inputs) {
		return 0, 0, fmt.Errorf("%s has not printed each of %d inputs once, but %d lines", cmd, len(inputs), len(printed))
	}
	return wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}
