package sched_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// A batchJob is a job of a supercomputer's log. Its times are in seconds.
type batchJob struct{ submit, run, limit, width int }

// randomLog keeps a machine somewhat overloaded.
func randomLog(r *rand.Rand, jobs, processors int) (log []batchJob) {
	at := 0
	for range jobs {
		j := batchJob{run: 1 + r.IntN(1000), width: 1 + r.IntN(pick(r, 1, 4, processors/16, processors/16, processors/4, processors))}
		j.limit = j.run * pick(r, 1, 2, 10)
		at += r.IntN(1 + 2*j.run*j.width/processors)
		j.submit = at
		log = append(log, j)
	}
	return log
}

// playEASY gives each job's start under EASY backfill, by counting processors.
func playEASY(log []batchJob, free int) []int {
	starts := make([]int, len(log))
	var running, waiting []int
	end := func(i int) int { return starts[i] + log[i].run }
	due := func(i int) int { return starts[i] + log[i].limit }
	for now, arrived := 0, 0; arrived < len(log) || len(waiting) > 0; now++ {
		running = slices.DeleteFunc(running, func(i int) bool {
			if end(i) == now {
				free += log[i].width
			}
			return end(i) == now
		})
		for ; arrived < len(log) && log[arrived].submit == now; arrived++ {
			waiting = append(waiting, arrived)
		}
		promised, spare := -1, 0
		waiting = slices.DeleteFunc(waiting, func(i int) (started bool) {
			j := log[i]
			outlasts := promised >= 0 && now+j.limit > promised
			if j.width <= free && (!outlasts || j.width <= spare) {
				if outlasts {
					spare -= j.width
				}
				free -= j.width
				starts[i] = now
				running = append(running, i)
				return true
			}
			if promised < 0 {
				spare = free - j.width
				for _, other := range slices.SortedFunc(slices.Values(running), func(a, b int) int { return cmp.Compare(due(a), due(b)) }) {
					if spare < 0 || due(other) == promised {
						promised = due(other)
						spare += log[other].width
					}
				}
			}
			return false
		})
	}
	return starts
}

// playEngine gives each job's start on nodes of so many processors each.
func playEngine(t testing.TB, log []batchJob, processors, perNode int) []int {
	settings := sched.Settings{MinSize: minSize, MaxSize: maxSize, Heartbeat: time.Second}
	s := sched.New(settings, fifo.Config{MinSize: minSize}, 0)
	for i := range processors / perNode {
		s.AddNode(yarn.NodeID{Host: fmt.Sprint("n", i)}, "/r", "", minSize.Times(int64(perNode)))
	}
	starts := make([]int, len(log))
	containers := make([][]*sched.Container, len(log))
	ending := map[int][]int{}
	for second, arrived, ended := 0, 0, 0; ended < len(log); second++ {
		if ending[second] == nil && (arrived == len(log) || log[arrived].submit != second) {
			continue
		}
		for _, i := range ending[second] {
			for _, c := range containers[i] {
				s.Release(c)
			}
			s.RemoveApp(containers[i][0].App, yarn.AppFinished)
			containers[i] = nil
			ended++
		}
		for ; arrived < len(log) && log[arrived].submit == second; arrived++ {
			j := log[arrived]
			r := sched.AppSubmission{ID: yarn.AppID{Seq: int32(arrived)}, TimeLimit: time.Duration(j.limit) * time.Second}
			submitGang(t, s, r, j.width, minSize)
		}
		for now := time.Unix(int64(second), 0); !now.IsZero() && now.Unix() == int64(second); {
			var grants []sched.Grant
			grants, now = s.Schedule(now, 4096)
			for _, g := range grants {
				i := int(g.Container.App.ID.Seq)
				if containers[i] == nil {
					starts[i] = second
					ending[second+log[i].run] = append(ending[second+log[i].run], i)
					s.Fetched(g.Container.App)
				}
				containers[i] = append(containers[i], g.Container)
			}
		}
	}
	return starts
}

func submitGang(t testing.TB, s *sched.Scheduler, r sched.AppSubmission, members int, size yarn.Resource) {
	r.User = acl.User{Name: "ann"}
	r.Unmanaged = true
	app, _, err := s.AddApp(r)
	if err != nil {
		t.Fatal(err)
	}
	s.StartAttempt(app, yarn.AttemptID{App: r.ID, Number: 1}, nil)
	s.SetGang(app, int32(members))
	s.Apply(app, sched.Update{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: size, Count: int32(members)}}})
}

// A hold books nodes where EASY only counts processors. No job may start a second earlier or later for that.
func TestRandomLogsStartExactlyAsUnderEASY(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		const processors = 64
		log := randomLog(rand.New(rand.NewPCG(seed, 0)), 150, processors)
		want := playEASY(log, processors)
		got := playEngine(t, log, processors, []int{1, 8, processors}[seed%3])
		for i := range log {
			if got[i] != want[i] {
				t.Fatalf("job %d, %+v, starts at %d, and under EASY at %d", i, log[i], got[i], want[i])
			}
		}
	})
}

// BenchmarkBatchLog plays 1,000 gangs, of up to all of 8,192 nodes.
func BenchmarkBatchLog(b *testing.B) {
	log := randomLog(rand.New(rand.NewPCG(1, 0)), 1000, 8192)
	for b.Loop() {
		playEngine(b, log, 8192, 1)
	}
}

// BenchmarkChurnBehindGangs ends and grants one task in each turn on 10,000 full nodes, while gangs wait for room that never
// comes. The turns are 20 µs apart. It reports the longest.
func BenchmarkChurnBehindGangs(b *testing.B) {
	for _, gangs := range []int{0, 1, 1000} {
		b.Run(fmt.Sprint("gangs=", gangs), func(b *testing.B) {
			s := sched.New(sched.Settings{MinSize: minSize, MaxSize: maxSize, Heartbeat: time.Second}, fifo.Config{MinSize: minSize}, 0)
			for i := range 10_000 {
				s.AddNode(yarn.NodeID{Host: fmt.Sprint("n", i)}, fmt.Sprint("/r", i/40), "", minSize.Times(8))
			}
			submitGang(b, s, sched.AppSubmission{ID: yarn.AppID{Seq: 5000}}, endless, minSize)
			var tasks []*sched.Container
			var app *sched.App
			for app = range s.Root().AllApps() {
				s.SetGang(app, 0)
			}
			now := time.Unix(1, 0)
			grants, _ := s.Schedule(now, endless)
			for i, g := range grants {
				if i >= 10_000 { // each node keeps its first task
					tasks = append(tasks, g.Container)
				}
			}
			for i := range gangs {
				submitGang(b, s, sched.AppSubmission{ID: yarn.AppID{Seq: int32(i)}}, 100, minSize.Times(8))
			}
			r := rand.New(rand.NewPCG(1, 0))
			var longest time.Duration
			for b.Loop() {
				began := time.Now()
				now = now.Add(20 * time.Microsecond)
				s.Fetched(app)
				s.Release(takeAny(r, &tasks))
				grants, _ = s.Schedule(now, 4096)
				for _, g := range grants {
					tasks = append(tasks, g.Container)
				}
				longest = max(longest, time.Since(began))
			}
			b.ReportMetric(float64(longest.Microseconds()), "µs/longest")
		})
	}
}
