package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
)

// heddleWarm is enough for its heap to reach its size. There is no compiler to wait for.
const heddleWarm = 5 * time.Second

type options struct {
	benchmarks    []benchmark
	kinds         []harness.Kind
	policies      []policy
	shape         load.Shape
	apps          int
	ended         int
	environmentMB int
	runs          int
	warm          time.Duration
	measure       time.Duration
	out           string
	profile       bool
	baseline      string // another binary of Heddle's, or empty
	logs          []string
	reference     string
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench/run", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprint(flags.Output(), usage())
		flags.PrintDefaults()
	}
	sides := flags.String("side", "both", "hadoop, heddle or both")
	policies := flags.String("policy", "both", "fair, capacity or both")
	flags.IntVar(&o.shape.Nodes, "nodes", 2000, "nodes in throughput; the other loads are multiples of it")
	flags.IntVar(&o.shape.Slots, "slots", 20, "containers that fit on a node")
	flags.IntVar(&o.shape.AMs, "masters", 1000, "applications, each with an ApplicationMaster")
	flags.IntVar(&o.shape.Queues, "queues", 200, "leaf queues")
	flags.DurationVar(&o.warm, "warm", 150*time.Second, "Hadoop's warm-up; Heddle's is at most "+heddleWarm.String())
	flags.DurationVar(&o.measure, "measure", 15*time.Second, "how long to count each side, in all of its runs")
	flags.IntVar(&o.apps, "apps", 10_000, "live applications in failover, restart and listing")
	flags.IntVar(&o.ended, "ended", 100_000, "ended applications in history")
	flags.IntVar(&o.environmentMB, "environment-mb", 500, "size of the archive in environment")
	flags.IntVar(&o.runs, "runs", 3, "runs to take the median of")
	flags.StringVar(&o.out, "out", "bench/results", "folder for tables, plots and profiles; a relative one starts at the repository")
	flags.BoolVar(&o.profile, "profile", false, "save CPU and heap profiles of Heddle's ResourceManager under each load")
	flags.StringVar(&o.baseline, "baseline", "", "absolute path of another heddle binary, to take turns in throughput, latency and pyspark")
	flags.Func("log", "absolute path of a log in the Standard Workload Format, for traces; may be repeated", func(path string) error {
		o.logs = append(o.logs, path)
		return nil
	})
	flags.StringVar(&o.reference, "reference", "", "absolute path of a program that plays a log under EASY backfill, for traces")
	_ = flags.Parse(args) // it exits on an error

	var sideErr, policyErr, nameErr error
	o.kinds, sideErr = choose("side", *sides, harness.Hadoop, harness.Heddle)
	o.policies, policyErr = choose("policy", *policies, fair, capacity)
	o.benchmarks, nameErr = named(flags.Args())
	return o, errors.Join(sideErr, policyErr, nameErr, o.checkSizes())
}

func usage() string {
	text := "Usage: bench/run [FLAG...] [NAME...]\n\nThe benchmarks, in the order in which they run, and about how long each takes:\n"
	total := 0.0
	for i, b := range benchmarks {
		total += b.minutes
		text += fmt.Sprintf("  %-11s %4.1f min  %s\n", b.name, b.minutes, b.about)
		if i > 0 && b.comparison != "" && b.comparison == benchmarks[i-1].comparison {
			text += fmt.Sprintf("%24s(longer without those just above, whose warmed daemons it takes over)\n", "")
		}
	}
	return text + fmt.Sprintf("Without a name, all run: about %.0f min.\n\nFlags:\n", total)
}

func choose[T ~string](name, value string, a, b T) ([]T, error) {
	switch T(value) {
	case "both":
		return []T{a, b}, nil
	case a, b:
		return []T{T(value)}, nil
	}
	return nil, fmt.Errorf("-%s is %q; use %s, %s or both", name, value, a, b)
}

func named(names []string) ([]benchmark, error) {
	for _, name := range names {
		if !slices.ContainsFunc(benchmarks, func(b benchmark) bool { return b.name == name }) {
			return nil, fmt.Errorf("no benchmark is named %q; -h lists them, and flags go first", name)
		}
	}
	unwanted := func(b benchmark) bool { return len(names) > 0 && !slices.Contains(names, b.name) }
	return slices.DeleteFunc(slices.Clone(benchmarks), unwanted), nil
}

func (o options) checkSizes() error {
	switch s := o.shape; {
	case min(s.Nodes, s.Slots, s.Queues, o.apps, o.ended, o.runs) < 1 || o.measure <= 0:
		return errors.New("-nodes, -slots, -queues, -apps, -ended, -runs and -measure must be above 0")
	case s.AMs < s.Queues:
		return fmt.Errorf("%d ApplicationMasters would leave some of %d queues idle; raise -masters or lower -queues", s.AMs, s.Queues)
	case s.Nodes > load.MaxNodes:
		return fmt.Errorf("-nodes is %d; the most is %d", s.Nodes, load.MaxNodes)
	}
	return nil
}

// builds keeps those of the chosen sides.
func (o options) builds(all ...build) []build {
	return slices.DeleteFunc(all, func(b build) bool { return !slices.Contains(o.kinds, b.kind()) })
}

// defaultPolicy is Capacity, as it is for both sides, unless -policy leaves it out.
func (o options) defaultPolicy() policy { return o.policies[len(o.policies)-1] }

func (o options) warmUp(b build) time.Duration {
	if b == heddle {
		return min(o.warm, heddleWarm)
	}
	return o.warm
}

// window is the length of one run.
func (o options) window() time.Duration { return o.measure / time.Duration(o.runs) }

// nodesTimes is a multiple of -nodes, as far as there can be so many.
func (o options) nodesTimes(n int) int { return min(n*o.shape.Nodes, load.MaxNodes) }

// onePolicyEach gives one setup of each build, for the benchmarks that do not compare policies.
func (o *options) onePolicyEach() []setup {
	return []setup{
		{build: tuned, policy: o.policies[0]},
		{build: heddle, policy: o.defaultPolicy()},
		{build: shipped, policy: o.defaultPolicy()},
	}
}
