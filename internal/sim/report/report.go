// Package report presents the results of one or two simulations of the same workload.
//
// A Report holds the figures, and is itself the JSON form, so the names in its tags must not change. The text and the
// HTML form both show the same tables of those figures, and HTML adds plots. Nothing here depends on the clock or on
// map order.
package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/sim"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// A Report is the whole answer. Times are in seconds, and shares are from 0 to 1.
type Report struct {
	Workload string   `json:"workload"`
	Seed     uint64   `json:"seed"`
	Nodes    int      `json:"nodes"`
	Skipped  int      `json:"skipped"` // jobs of a log that cannot be played
	Notes    []string `json:"notes"`
	Runs     []Run    `json:"runs"`
	Changes  *Changes `json:"changes,omitempty"` // from the first run to the second
}

// A Run is the workload under one configuration.
type Run struct {
	Configuration string       `json:"configuration"`
	Scheduler     string       `json:"scheduler"`
	Mode          string       `json:"mode"`
	Seconds       float64      `json:"seconds"`
	All           Figures      `json:"all"`
	Queues        []Queue      `json:"queues"`      // the same ones in both runs
	Users         []User       `json:"users"`       // in both runs, from the one who used least in the first to the one who used most
	LighterHalf   User         `json:"lighterHalf"` // of Users
	HeavierHalf   User         `json:"heavierHalf"`
	Unfinished    []Unfinished `json:"unfinished"`

	result *sim.Result
}

// A Queue is the figures of one leaf.
type Queue struct {
	Path string `json:"path"`
	Figures

	waits []time.Duration // of its finished jobs, in order
}

// Figures describe some jobs. The spreads of jobs' times are over those that finished.
type Figures struct {
	Jobs      int                `json:"jobs"`
	Finished  int                `json:"finished"`
	Tasks     int                `json:"tasks"` // containers that were started for them
	Wait      Spread             `json:"wait"`
	StartWait Spread             `json:"startWait"`
	TaskWait  Spread             `json:"taskWait"`
	JobTime   Spread             `json:"jobTime"`
	Slowdown  Spread             `json:"boundedSlowdown"`
	Reasons   []Reason           `json:"reasons"`
	Use       map[string]float64 `json:"use"`
	Locality  Locality           `json:"locality"`
	Preempted Preempted          `json:"preempted"`
}

// A Spread summarizes some durations or slowdowns. Percentiles are by nearest rank.
type Spread struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// A Reason is how long jobs waited for one cause, as the core sampled it.
type Reason struct {
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
	Share   float64 `json:"share"`
}

// Locality counts the tasks that preferred a location, by where they ran.
type Locality struct {
	Node      int64 `json:"node"`
	Rack      int64 `json:"rack"`
	Elsewhere int64 `json:"elsewhere"`
}

// Preempted is the containers that some jobs lost to preemption, and the work that those had done.
type Preempted struct {
	Tasks        int64 `json:"tasks"`
	AMs          int64 `json:"masters"`
	MBSeconds    int64 `json:"mbSeconds"`
	VCoreSeconds int64 `json:"vcoreSeconds"`
}

// Unfinished is the submissions of one job that ended in the same way, and the reason of the first.
type Unfinished struct {
	Job    string   `json:"job"`
	File   string   `json:"file"`
	Line   int      `json:"line"`
	Fate   sim.Fate `json:"fate"`
	Count  int      `json:"count"`
	Reason string   `json:"reason"`
}

// New reports on one result or two, each under the name of its configuration.
func New(work *workload.Workload, seed uint64, names []string, results []*sim.Result) Report {
	r := Report{Workload: work.File, Seed: seed, Nodes: len(work.Nodes), Notes: []string{}}
	r.Notes = append(append(r.Notes, ignored(results)...), work.Notes...)
	if work.Log != nil {
		r.Skipped = work.Log.Skipped
	}
	attributeRefused(results)
	users := usersByUsage(results[0].Jobs)
	for i, result := range results {
		r.Runs = append(r.Runs, newRun(work, names[i], result, pathsOf(results)))
		r.Runs[i].addUsers(users)
	}
	if len(results) == 2 {
		r.Changes = compare(results[0].Jobs, results[1].Jobs)
	}
	return r
}

// Complete reports whether every job finished in every run.
func (r Report) Complete() bool {
	return !slices.ContainsFunc(r.Runs, func(run Run) bool { return len(run.Unfinished) > 0 })
}

// pathsOf lists the queues that accepted a job in either run.
func pathsOf(results []*sim.Result) (paths []string) {
	for _, result := range results {
		for _, q := range result.Queues {
			paths = append(paths, q.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func newRun(work *workload.Workload, name string, result *sim.Result, paths []string) Run {
	run := Run{
		Configuration: name, Scheduler: result.Scheduler, Mode: "global", Seconds: seconds(result.Length),
		Queues: []Queue{}, Unfinished: unfinished(work, result.Jobs), result: result,
	}
	if result.HeartbeatMode {
		run.Mode = "heartbeat"
	}
	byQueue := map[string][]sim.Outcome{}
	for _, job := range result.Jobs {
		byQueue[job.Queue] = append(byQueue[job.Queue], job)
	}
	for _, path := range paths {
		jobs := byQueue[path]
		q := &sim.Queue{Path: path}
		if i := slices.IndexFunc(result.Queues, func(q *sim.Queue) bool { return q.Path == path }); i >= 0 {
			q = result.Queues[i]
		}
		slices.Sort(q.TaskWaits)
		run.Queues = append(run.Queues, Queue{q.Path, figures(result, jobs, q), timesOf(jobs, wait)})
	}
	run.All = figures(result, result.Jobs, result.Queues...)
	return run
}

func wait(job *sim.Outcome) time.Duration { return job.Wait }

// boundedSlowdown is a job's time over the part of it that was not waiting, which counts as at least 10 s so that the
// shortest jobs do not swamp the rest. It gives that ratio as so many seconds, for spread.
func boundedSlowdown(job *sim.Outcome) time.Duration {
	const bound = 10 * time.Second
	return max(time.Second, time.Duration(float64(job.Time)/float64(max(job.Time-job.Wait, bound))*float64(time.Second)))
}

// timesOf lists one duration of each finished job, sorted.
func timesOf(jobs []sim.Outcome, of func(*sim.Outcome) time.Duration) (times []time.Duration) {
	for i := range jobs {
		if jobs[i].Fate == sim.Finished {
			times = append(times, of(&jobs[i]))
		}
	}
	slices.Sort(times)
	return times
}

func figures(result *sim.Result, jobs []sim.Outcome, queues ...*sim.Queue) Figures {
	waits := timesOf(jobs, wait)
	f := Figures{
		Jobs: len(jobs), Finished: len(waits), Wait: spread(waits), Reasons: reasons(jobs), Use: map[string]float64{},
		StartWait: spread(timesOf(jobs, func(job *sim.Outcome) time.Duration { return job.Start })),
		JobTime:   spread(timesOf(jobs, func(job *sim.Outcome) time.Duration { return job.Time })),
		Slowdown:  spread(timesOf(jobs, boundedSlowdown)),
	}
	for i := range jobs {
		lost := &jobs[i].Preempted
		f.Preempted.Tasks += int64(lost.Containers)
		f.Preempted.AMs += int64(lost.AMs)
		f.Preempted.MBSeconds += lost.MemorySeconds
		f.Preempted.VCoreSeconds += lost.VCoreSeconds
	}
	var taskWaits [][]time.Duration
	var held [yarn.Dimensions]float64
	for _, q := range queues {
		taskWaits = append(taskWaits, q.TaskWaits)
		f.Tasks += len(q.TaskWaits)
		f.Locality.Node += q.Locality[sched.NodeLocal]
		f.Locality.Rack += q.Locality[sched.RackLocal]
		f.Locality.Elsewhere += q.Locality[sched.OffSwitch]
		for i := range held {
			held[i] += q.Held[i]
		}
	}
	f.TaskWait = spread(taskWaits...)
	for i := range result.Types.Len() {
		f.Use[result.Types.Name(i)] = share(held[i], float64(result.Size[i])*result.Length.Seconds())
	}
	return f
}

// spread takes lists that are each sorted. It finds each percentile by bisection, so that it need not merge them.
func spread(lists ...[]time.Duration) Spread {
	var sum float64
	var count int
	var longest time.Duration
	for _, list := range lists {
		for _, d := range list {
			sum += float64(d)
			longest = max(longest, d)
		}
		count += len(list)
	}
	percentile := func(p int) float64 {
		lo := time.Duration(0)
		hi := longest
		for lo < hi {
			mid := lo + (hi-lo)/2
			within := 0
			for _, list := range lists {
				n, _ := slices.BinarySearch(list, mid+1)
				within += n
			}
			if within*100 >= p*count {
				hi = mid
			} else {
				lo = mid + 1
			}
		}
		return seconds(lo)
	}
	mean := time.Duration(sum / float64(max(count, 1)))
	return Spread{seconds(mean), percentile(50), percentile(90), percentile(95), percentile(99), seconds(longest)}
}

// reasons sums the finished jobs' waits by reason. It leaves out an AM's start-up, which the workload sets and is no
// wait.
func reasons(jobs []sim.Outcome) []Reason {
	sums := map[sched.Reason]float64{}
	total := 0.0
	for i := range jobs {
		for _, w := range jobs[i].Waited {
			if jobs[i].Fate == sim.Finished && w.Reason != sched.AMLaunching && w.For > 0 {
				sums[w.Reason] += float64(w.For)
				total += float64(w.For)
			}
		}
	}
	list := []Reason{}
	for _, reason := range slices.Sorted(maps.Keys(sums)) {
		list = append(list, Reason{string(reason), math.Round(sums[reason]/1e6) / 1e3, share(sums[reason], total)})
	}
	slices.SortStableFunc(list, func(a, b Reason) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return list
}

func unfinished(work *workload.Workload, jobs []sim.Outcome) []Unfinished {
	type key struct {
		job  *workload.Job
		fate sim.Fate
	}
	list := []Unfinished{}
	indexOf := map[key]int{}
	for _, job := range jobs {
		if job.Fate == sim.Finished {
			continue
		}
		i, seen := indexOf[key{job.Job, job.Fate}]
		if !seen {
			i = len(list)
			list = append(list, Unfinished{Job: job.Job.Name, File: work.FileOf(job.Job), Line: job.Line, Fate: job.Fate, Reason: job.Reason})
			indexOf[key{job.Job, job.Fate}] = i
		}
		list[i].Count++
	}
	return list
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(part/whole*1e4) / 1e4
}
