// Bench measures Heddle beside Hadoop: it starts each one's daemons in turn, gives them the same work, and prints one
// table. bench/run builds and runs it, and docs/performance.md describes the method.
//
// A benchmark is a function from a side to named figures. To add one, write that function and list it in benchmarks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
)

type benchmark struct {
	name    string
	measure func(context.Context, side) ([]figure, error)
}

var benchmarks = []benchmark{{"startup", startup}, {"throughput", throughput}, {"restart", restart}, {"shuffle", shuffle}, {"list", list}, {"listing", listing}}

type options struct {
	benchmarks []benchmark
	kinds      []harness.Kind
	policies   []policy
	shape      load.Shape
	apps       int
	runs       int
	warm       time.Duration
	measure    time.Duration
}

func main() {
	log.SetFlags(log.Ltime)
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/run:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench/run", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "Usage: bench/run [FLAG...] [startup] [throughput] [restart] [shuffle] [list] [listing]")
		flags.PrintDefaults()
	}
	sides := flags.String("side", "both", "hadoop, heddle or both")
	policies := flags.String("policy", "both", "throughput: fair, capacity or both")
	flags.IntVar(&o.shape.Nodes, "nodes", 2000, "throughput: nodes")
	flags.IntVar(&o.shape.Slots, "slots", 20, "throughput: containers that fit on a node")
	flags.IntVar(&o.shape.Masters, "masters", 1000, "throughput: applications, each with a master")
	flags.DurationVar(&o.warm, "warm", 150*time.Second, "throughput: Hadoop's warm-up; Heddle's is at most "+heddleWarm.String())
	flags.DurationVar(&o.measure, "measure", 20*time.Second, "throughput: how long to count")
	flags.IntVar(&o.shape.Queues, "queues", 200, "throughput and restart: leaf queues")
	flags.IntVar(&o.apps, "apps", 10_000, "restart: live applications")
	flags.IntVar(&o.runs, "runs", 3, "startup and restart: runs to take the median of")
	_ = flags.Parse(args) // it exits on an error

	var sideErr, policyErr, nameErr error
	o.kinds, sideErr = choose("side", *sides, harness.Hadoop, harness.Heddle)
	o.policies, policyErr = choose("policy", *policies, fair, capacity)
	o.benchmarks, nameErr = named(flags.Args())
	return o, errors.Join(sideErr, policyErr, nameErr, o.checkSizes())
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

func named(names []string) (chosen []benchmark, err error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no benchmark is named %q; -h lists them, and flags go first", name)
		}
		chosen = append(chosen, benchmarks[i])
	}
	return chosen, nil
}

func (o options) checkSizes() error {
	switch s := o.shape; {
	case min(s.Nodes, s.Slots, s.Queues, o.apps, o.runs) < 1 || o.measure <= 0:
		return errors.New("-nodes, -slots, -queues, -apps, -runs and -measure must be above 0")
	case s.Masters < s.Queues:
		return fmt.Errorf("%d masters would leave some of %d queues idle; raise -masters or lower -queues", s.Masters, s.Queues)
	case s.Nodes > load.MaxNodes:
		return fmt.Errorf("-nodes is %d; the most is %d", s.Nodes, load.MaxNodes)
	}
	return nil
}

// run prints what it could measure even if something fails, since a whole run is long.
func run(ctx context.Context, o options) error {
	if slices.Contains(o.kinds, harness.Hadoop) {
		fetch := exec.CommandContext(ctx, "e2e/fetch", "hadoop")
		fetch.Stderr = os.Stderr
		if err := fetch.Run(); err != nil {
			return fmt.Errorf("e2e/fetch hadoop: %w", err)
		}
	}
	var results table
	var failures []error
	for _, b := range o.benchmarks {
		for _, kind := range o.kinds {
			if ctx.Err() != nil {
				break
			}
			log.Printf("%s: %s", b.name, kind)
			figures, err := b.measure(ctx, side{o, kind})
			results.add(kind, figures)
			if err != nil {
				failures = append(failures, fmt.Errorf("%s: %s: %w", b.name, kind, err))
				log.Print(failures[len(failures)-1])
			}
		}
	}
	fmt.Print(results.markdown())
	return errors.Join(failures...)
}
