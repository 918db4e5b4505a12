package workload

import (
	"errors"
	"testing"

	"heddle/internal/conf"
)

// FuzzParse checks that a refusal has a line and a fix, and that a workload which is taken draws no negative time.
func FuzzParse(f *testing.F) {
	const nodes = "nodes: [{memory: 1g, vcores: 1}]\n"
	f.Add([]byte(everything))
	f.Add([]byte(nodes + "jobs: [{every: 1m, until: 1h, stages: [{duration: {lognormal: {median: 1s, p95: 9s}}, locality: {replicas: 1}}]}]"))
	f.Add([]byte(nodes + "jobs: [{every: {exponential: 1m}, repeat: 3, stages: &s [{duration: 1s}, *s]}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		w, err := Parse("w.yaml", text)
		var arrivals []Arrival
		if err == nil {
			arrivals, err = w.Arrivals(1)
		}
		if e, ok := errors.AsType[*conf.Error](err); err != nil && (!ok || e.At.Line < 1 || e.Fix == "") {
			t.Fatalf("the refusal lacks a line or a fix: %v", err)
		}
		for _, a := range arrivals[:min(len(arrivals), 10)] {
			for _, stage := range a.Job.Stages {
				if took := stage.Duration(a.Rand, 0); a.At < 0 || took < 0 || stage.Tasks < 1 {
					t.Fatalf("%d tasks arrive at %v, and take %v", stage.Tasks, a.At, took)
				}
			}
		}
	})
}
