package sim_test

import (
	"testing"
	"time"

	"heddle/internal/sim"
	"heddle/internal/sim/report"
	"heddle/internal/sim/workload"
)

// day keeps 1,000 nodes busy for 24 hours with 1,000,080 containers, and fills them once an hour.
const day = `
nodes: [{count: 1000, memory: 64g, vcores: 16, rack: [r1, r2, r3, r4, r5, r6, r7, r8, r9, r10]}]
jobs:
  - {name: hourly, queue: a, every: 1h, repeat: 24,
     stages: [{tasks: 20000, memory: 4g, duration: {uniform: [10m, 30m]}}, {tasks: 69, memory: 8g, duration: 5m}]}
  - {name: query, queue: b, rate: 150/h, repeat: 3600, stages: [{tasks: 100, memory: 4g, duration: {lognormal: {median: 5m, p95: 15m}}}]}
  - {name: scan, queue: b, user: scanner, every: 1m, repeat: 1440,
     stages: [{tasks: 100, memory: 4g, duration: {exponential: 3m}, locality: {replicas: 3}}]}
  - {name: small, queue: a, user: cron, every: 18s, repeat: 4680, stages: [{duration: 1m}]}
`

// BenchmarkDay reports the whole cost of a container, from the text of the workload to that of the report, beside
// the part of it that is spent in the core.
func BenchmarkDay(b *testing.B) {
	var inCore time.Duration
	containers := 0
	for b.Loop() {
		s, err := sim.Prepare(b, day)
		if err != nil {
			b.Fatal(err)
		}
		s.TimeCore(&inCore)
		result, err := s.Run(b.Context(), func(sim.Progress) {})
		if err != nil {
			b.Fatal(err)
		}
		r := report.New(&workload.Workload{}, 1, []string{"day"}, []*sim.Result{result})
		if text := r.Text(func(s string) string { return s }); !r.Complete() {
			b.Fatal(text)
		}
		all := r.Runs[0].All
		containers += all.Jobs + all.Tasks
		b.ReportMetric(float64(all.Jobs+all.Tasks), "containers")
		b.ReportMetric(result.Length.Hours(), "hours")
		b.ReportMetric(100*all.Use["memory-mb"], "%-used")
	}
	b.ReportMetric(float64(b.Elapsed())/float64(containers), "ns/container")
	b.ReportMetric(float64(inCore)/float64(containers), "core-ns/container")
	b.ReportMetric(float64(b.Elapsed())/float64(inCore), "x-core")
}
