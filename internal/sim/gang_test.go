package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm"
	"heddle/internal/sim/workload"
)

func fatesAndWaits(r *Result) (lines []string) {
	for _, job := range r.Jobs {
		lines = append(lines, fmt.Sprint(job.Job.Name, " ", job.Fate, " ", job.Wait))
	}
	return lines
}

func TestGangsStartWholeAndShortOnesAreBackfilled(t *testing.T) {
	const text = oneNode + `
jobs:
  - {name: first, queue: a, master: none, time-limit: 10m, stages: {gang: true, tasks: 6, duration: 10m}}
  - {name: wide, queue: a, at: 1m, master: none, time-limit: 5m, stages: {gang: true, tasks: 8, duration: 5m}}
  - {name: long, queue: a, at: 2m, master: none, time-limit: 1h, stages: {gang: true, tasks: 2, duration: 1m}}
  - {name: short, queue: a, at: 3m, master: none, time-limit: 7m, stages: {gang: true, tasks: 2, duration: 1m}}`
	for name, settings := range map[string][]string{"Capacity": nil, "Fair": fair(t, "")} {
		want(t, name, fatesAndWaits(play(t, text, nil, settings...)),
			[]string{"first finished 0s", "wide finished 9m0s", "long finished 13m0s", "short finished 0s"})
	}
}

func TestEachStageMayBeAGang(t *testing.T) {
	const text = oneNode + "jobs: {queue: a, repeat: 2, stages: [{gang: true, tasks: 5, duration: 1m}, {gang: true, tasks: 4, duration: 1m}]}"
	r := play(t, text, nil, fair(t, "")...)
	want(t, "fates", []Fate{r.Jobs[0].Fate, r.Jobs[1].Fate}, []Fate{Finished, Finished})
	waits := r.Queues[0].TaskWaits
	want(t, "the waits of the first gang's tasks", len(slices.Compact(waits[:5])), 1)
	want(t, "tasks", len(waits), 18)
}

func TestAGangKeepsToTheRackThatItRequires(t *testing.T) {
	hosts, watch := hostsOfTasks()
	play(t, `
nodes: [{name: lone, memory: 8g, vcores: 8, rack: r1}, {name: pair, count: 2, memory: 6g, vcores: 6, rack: r2}]
jobs: {queue: a, master: none, gang-rack: required, stages: {gang: true, tasks: 12, duration: 1m}}`, watch)
	want(t, "hosts", hosts, map[string]int{"pair-1": 6, "pair-2": 6})
}

func TestAPreemptedGangFormsAgain(t *testing.T) {
	r := play(t, oneNode+`
jobs:
  - {queue: a, stages: {gang: true, tasks: 7, duration: 30m}}
  - {queue: b, at: 1m, master: {memory: 2g, startup: 5m}}`, nil, "yarn.resourcemanager.scheduler.monitor.enable=true")
	want(t, "fates", []Fate{r.Jobs[0].Fate, r.Jobs[1].Fate}, []Fate{Finished, Finished})
	want(t, "tasks preempted", r.Jobs[0].Preempted.Containers, 7)
	want(t, "tasks started", len(r.Queues[0].TaskWaits), 14)
}

func TestLimitsEndJobs(t *testing.T) {
	for job, c := range map[string]struct {
		fate   Fate
		time   time.Duration
		reason string
	}{
		"time-limit: 1m, stages: [{duration: 1m}, {duration: 1m}]": {Finished, 2 * time.Minute, ""},
		"time-limit: 1m, stages: {duration: 1h}":                   {Failed, time.Minute, "time limit"},
		"lifetime: 90s, stages: [{duration: 1m}, {duration: 1m}]":  {Failed, 90 * time.Second, "lifetime"},
	} {
		got := play(t, oneNode+"jobs: {queue: a, "+job+"}", nil).Jobs[0]
		if got.Fate != c.fate || got.Time != c.time || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: after %v it is %s: %s", job, got.Time, got.Fate, got.Reason)
		}
	}
}

func TestAGangThatCanNeverFitSaysWhatWould(t *testing.T) {
	got := play(t, oneNode+"jobs: {queue: a, stages: {gang: true, tasks: 8, duration: 1m}}", nil).Jobs[0]
	if got.Fate == Finished || !strings.Contains(got.Reason, "would fit has 7") {
		t.Errorf("it is %s: %s", got.Fate, got.Reason)
	}
}

type logJob struct{ submit, run, processors, estimate int }

// easyWaits is EASY backfill at its plainest, second by second.
func easyWaits(size int, jobs []logJob) []time.Duration {
	starts := slices.Repeat([]int{-1}, len(jobs))
	// freeAt gives the processors that are free at a time, if the jobs that run now end when their estimates say.
	freeAt := func(now, at int) int {
		free := size
		for i, j := range jobs {
			if starts[i] >= 0 && starts[i]+min(j.run, j.estimate) > now && starts[i]+j.estimate > at {
				free -= j.processors
			}
		}
		return free
	}
	for now := 0; slices.Contains(starts, -1); now++ {
		shadow, spare := -1, 0
		for i, j := range jobs {
			switch fits := starts[i] < 0 && j.processors <= freeAt(now, now); {
			case starts[i] >= 0 || j.submit > now:
			case fits && (shadow < 0 || now+j.estimate <= shadow):
				starts[i] = now
			case fits && j.processors <= spare:
				starts[i] = now
				spare -= j.processors
			case shadow < 0:
				for shadow = now; freeAt(now, shadow) < j.processors; {
					shadow++
				}
				spare = freeAt(now, shadow) - j.processors
			}
		}
	}
	waits := make([]time.Duration, len(jobs))
	for i, j := range jobs {
		waits[i] = time.Duration(starts[i]-j.submit) * time.Second
	}
	return waits
}

func TestALogIsPlayedAsEASYBackfillWould(t *testing.T) {
	const size = 16
	c, err := conf.Load("", LogDefaults())
	if err != nil {
		t.Fatal(err)
	}
	config, err := ParseConfig(c, rm.CapacityFile)
	if err != nil {
		t.Fatal(err)
	}
	for seed := range *workloads {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		text := fmt.Sprintf("; MaxProcs: %d\n", size)
		var jobs []logJob
		for i := range 60 {
			j := logJob{i / 2 * 3, 1 + random.IntN(20), 1 + random.IntN(1+random.IntN(size)), 1 + random.IntN(40)}
			jobs = append(jobs, j)
			text += fmt.Sprintf("%d %d -1 %d -1 -1 -1 %d %d -1 1 %d 1 -1 -1 -1 -1 -1\n", i, j.submit, j.run, j.processors, j.estimate, i%3)
		}
		work, err := workload.ReadLog("log", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		s, err := New(config, work, 1)
		if err != nil {
			t.Fatal(err)
		}
		r, err := s.Run(t.Context(), func(Progress) {})
		if err != nil {
			t.Fatal(err)
		}
		var waits []time.Duration
		for _, job := range r.Jobs {
			want(t, "fate", string(job.Fate)+job.Reason, string(Finished))
			waits = append(waits, job.Wait)
		}
		want(t, "waits", waits, easyWaits(size, jobs))
	}
}
