// Bench measures Heddle beside Hadoop: it starts both sides' daemons, gives them the same work in turn, and prints one
// table. bench/run builds and runs it, and docs/performance.md describes the method.
//
// A benchmark is a function that adds figures to a session. To add one, write that function and list it in benchmarks.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"heddle/e2e/harness"
)

type benchmark struct {
	name       string
	minutes    float64 // with the default flags, on two cores
	about      string
	comparison string // those with the same one share their warmed daemons
	measure    func(context.Context, *session) error
}

// They run in this order, the most important first. One that shares a comparison may grow it for those after it.
var benchmarks = []benchmark{
	{"throughput", 11.5, "containers a second", "busy", throughput},
	{"latency", 2.5, "ask to grant on a half-full cluster", "busy", latency},
	{"kerberos", 7.5, "containers a second with Kerberos, while Heddle's metrics are scraped", "", kerberosThroughput},
	{"privacy", 7.5, "the same with encrypted RPC", "", privacyThroughput},
	{"scale", 18.5, "containers a second, with 5 times the nodes and 10 times the queues and ApplicationMasters", "", scale},
	{"preemption", 1.5, "Heddle's throughput with preemption on and off", "", preemption},
	{"memory", 8, "the ResourceManager's memory, with 5 times the nodes, all full", "steady", memory},
	{"nodes", 9.5, "nodes held at one heartbeat a second", "steady", nodesHeld},
	{"submit", 4, "submit to FINISHED, for a Go ApplicationMaster and 10 containers", "real", submit},
	{"jobs", 8, "Spark Pi and MapReduce WordCount", "real", jobs},
	{"pyspark", 3.5, "a small PySpark job under `heddle local`, beside that of -baseline", "", localSpark},
	{"launches", 0.5, "real container launches a second, beside bare bash", "", launches},
	{"tasks", 2, "`heddle run --local` over trivial tasks, beside xargs", "", tasks},
	{"owners", 0.5, "real container launches a second as another Unix user, beside those as the node's; needs root", "", owners},
	{"images", 0.5, "launches from a cached image, beside bare runc", "", imageLaunches},
	{"modes", 3.5, "plot: heartbeat mode against global mode", "", modes},
	{"size", 0.5, "plot: the engine's cost against the cluster's size", "", size},
	{"proposers", 1, "the engine with several proposers against one, on requests that are cheap and costly to place", "", proposers},
	{"locality", 0.2, "plot: locality against delay", "", locality},
	{"traces", 1, "supercomputers' logs, simulated with a usage half-life, and beside a -reference; needs -log", "", traces},
	{"failover", 5.5, "from winning the election to serving", "", failover},
	{"startup", 1, "start-up time and idle memory", "", bySide(shipped, startup)},
	{"restart", 1, "restart after kill -9", "", bySide(tuned, restart)},
	{"shuffle", 1.5, "MapReduce's shuffle", "", bySide(tuned, shuffle)},
	{"localize", 3, "a node's download of 1 GB from HDFS and from S3, beside `hadoop fs -get`", "", localize},
	{"environment", 15, "submit to running, for two jobs that upload the same packed environment", "", environment},
	{"list", 0.5, "application -list", "", bySide(shipped, list)},
	{"listing", 1, "Heddle's throughput while clients list applications", "", bySide(tuned, listing)},
	{"history", 1.5, "Heddle's peak memory while 50 clients list all ended applications", "", history},
	{"usage", 1, "Heddle's peak memory for reports on a year's usage by 1,000 users in 200 queues", "", yearOfUsage},
	{"scrapes", 2.5, "Heddle's ask to grant while its metrics are scraped, with 10 times the queues and ApplicationMasters", "", scrapes},
}

// A session is one run of the command.
type session struct {
	options
	current    string      // the benchmark's name
	results    table       // and its figures
	comparison *comparison // that the last benchmark has left, or nil
	failures   []error
}

func main() {
	log.SetFlags(log.Ltime)
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/run:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = (&session{options: o}).run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run goes on after a failure, and saves each benchmark's figures at once, since a whole run is long.
func (s *session) run(ctx context.Context) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	defer s.closeComparison()
	var all table
	for i, b := range s.benchmarks {
		if b.comparison == "" || i > 0 && b.comparison != s.benchmarks[i-1].comparison {
			s.closeComparison()
		}
		start := time.Now()
		s.current = b.name
		s.results = table{}
		log.Printf("%s: %s", b.name, b.about)
		s.fail(b.measure(ctx, s))
		if len(s.results.rows) > 0 {
			all.join(s.results)
			fmt.Fprintf(os.Stderr, "\n%s\n", s.results.markdown())
			s.fail(errors.Join(s.save(b.name+".md", s.results), s.save("table.md", all)))
		}
		log.Printf("%s: took %v", b.name, time.Since(start).Round(time.Second))
		if ctx.Err() != nil {
			s.fail(context.Cause(ctx))
			break
		}
	}
	fmt.Print(all.markdown())
	return errors.Join(s.failures...)
}

func (s *session) save(name string, t table) error {
	return os.WriteFile(filepath.Join(s.out, name), []byte(t.markdown()), 0o644)
}

// fail makes the command fail in the end, unless err is nil.
func (s *session) fail(err error) {
	if err != nil {
		s.failures = append(s.failures, fmt.Errorf("%s: %w", s.current, err))
		log.Print(s.failures[len(s.failures)-1])
	}
}

func (s *session) chosen(name string) bool {
	return slices.ContainsFunc(s.benchmarks, func(b benchmark) bool { return b.name == name })
}

// prepare fetches Hadoop and the engines, before anything is timed.
func (s *session) prepare(ctx context.Context) error {
	var parts []string
	if slices.Contains(s.kinds, harness.Hadoop) || s.chosen("failover") {
		parts = append(parts, "hadoop")
	}
	if s.chosen("pyspark") {
		parts = append(parts, "spark")
	}
	if s.chosen("jobs") {
		parts = append(parts, "spark", "engines")
	}
	if s.chosen("environment") {
		parts = append(parts, "engines")
	}
	if s.chosen("localize") {
		parts = append(parts, "engines", "s3a")
	}
	if len(parts) > 0 {
		fetch := exec.CommandContext(ctx, "e2e/fetch", parts...)
		fetch.Stderr = os.Stderr
		if err := fetch.Run(); err != nil {
			return fmt.Errorf("%s: %w", fetch, err)
		}
	}
	return os.MkdirAll(s.out, 0o755)
}

// bySide adapts a benchmark that starts its own daemons, to be run for one side and then the other.
func bySide(hadoop build, measure func(context.Context, side) ([]figure, error)) func(context.Context, *session) error {
	return func(ctx context.Context, s *session) error {
		for _, b := range s.builds(hadoop, heddle) {
			figures, err := measure(ctx, side{s.options, b.kind()})
			s.results.add(b, figures...)
			if err != nil {
				s.fail(fmt.Errorf("%s: %w", b, err))
			}
		}
		return nil
	}
}
