package sim

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// A Result is all that a run has measured.
type Result struct {
	Scheduler     string
	HeartbeatMode bool
	Types         yarn.ResourceTypes
	Size          yarn.Resource // of the cluster
	Length        time.Duration
	Jobs          []Outcome     // in order of arrival, which is the same under every configuration
	Queues        []*Queue      // the leaves that accepted a job, by path
	Step          time.Duration // between two Samples

	// What the workload specifies and the configuration ignores.
	LabelsOff bool                  // nodes have labels, and labels are off
	Uncounted [yarn.Dimensions]bool // containers were granted less of these than they asked for
}

// A Fate is how a job ended.
type Fate string

// The fates. They appear in JSON.
const (
	Finished Fate = "finished"
	Refused  Fate = "refused" // its submission or one of its requests was refused
	Failed   Fate = "failed"  // the ResourceManager ended it, as at the end of its lifetime, or a task at its time limit
	Stuck    Fate = "stuck"   // it would have waited for ever
)

// An Outcome is what came of one submission.
type Outcome struct {
	Job    *workload.Job
	Queue  string // the one that it was placed in, or else the one that it named
	Fate   Fate
	Reason string // unless it finished
	Line   int    // in its file: of the job, or of the stage that could not finish

	Start     time.Duration // from its submission until its AM had a container, or without an AM its first task
	Wait      time.Duration // for which it lacked a container that it had asked for, the AM's included
	Time      time.Duration // from its submission to its end
	MBSeconds float64       // that its containers held
	Waited    []core.Waited
	Preempted yarn.Preempted
}

// A Queue is what was measured in one leaf.
type Queue struct {
	Path      string
	TaskWaits []time.Duration
	Locality  [sched.OffSwitch + 1]int64 // tasks that preferred a location, by the locality that they got
	Held      [yarn.Dimensions]float64   // each resource, times the seconds for which it was held
	Samples   []Sample                   // at Step, twice Step and so on, and last at the end

	held    [yarn.Dimensions]gauge
	waiting gauge
}

// A Sample is integrals from the start of the run. The mean between any two samples is their difference divided by the
// time.
type Sample struct{ MemorySeconds, WaitingSeconds float64 }

// A gauge is a level, and its integral over time.
type gauge struct {
	level int64
	since time.Duration
	area  float64 // the integral, in level-nanoseconds
}

func (g *gauge) add(now time.Duration, change int64) {
	// The outer conversion prevents a fused multiply-add, which would round differently on some processors.
	g.area += float64(float64(g.level) * float64(now-g.since))
	g.level += change
	g.since = now
}

func (g gauge) seconds(now time.Duration) float64 {
	g.add(now, 0)
	return g.area / float64(time.Second)
}

func (q *Queue) addUsage(now time.Duration, size *yarn.Resource, sign int64) {
	for i, amount := range size {
		if amount != 0 {
			q.held[i].add(now, sign*amount)
		}
	}
}

func (q *Queue) sample(now time.Duration) {
	q.Samples = append(q.Samples, Sample{q.held[yarn.Memory].seconds(now), q.waiting.seconds(now)})
}

// maxSamples is enough for a plot. A run's length is not known ahead, so the step doubles whenever they are used up.
const maxSamples = 256

// A meter holds the measurements of all queues, and samples them together.
type meter struct {
	queues  []*Queue // by path
	step    time.Duration
	samples int
}

func (m *meter) queue(path string) *Queue {
	i, found := slices.BinarySearchFunc(m.queues, path, func(q *Queue, path string) int { return cmp.Compare(q.Path, path) })
	if !found {
		m.queues = slices.Insert(m.queues, i, &Queue{Path: path, Samples: make([]Sample, m.samples)})
	}
	return m.queues[i]
}

// sample takes the samples that are due before now.
func (m *meter) sample(now time.Duration) {
	for due := m.step * time.Duration(m.samples+1); due < now; due = m.step * time.Duration(m.samples+1) {
		for _, q := range m.queues {
			q.sample(due)
		}
		m.samples++
		if m.samples == maxSamples {
			m.thin()
		}
	}
}

// thin drops every other sample, and doubles the step.
func (m *meter) thin() {
	m.samples /= 2
	m.step *= 2
	for _, q := range m.queues {
		for i := range m.samples {
			q.Samples[i] = q.Samples[2*i+1]
		}
		q.Samples = q.Samples[:m.samples]
	}
}

func (m *meter) close(now time.Duration) []*Queue {
	for _, q := range m.queues {
		q.sample(now)
		for i, g := range q.held {
			q.Held[i] = g.seconds(now)
		}
	}
	return m.queues
}
