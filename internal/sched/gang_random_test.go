package sched_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/sched"
)

func modeOf(seed uint64) string { return []string{"global", "heartbeat"}[seed%2] }

// withPreemption turns it on, under either policy, with short waits.
func (x *trial) withPreemption() {
	x.do("set RM.scheduler.monitor.enable=true RM.monitor.capacity.preemption.max_wait_before_kill=3000 " +
		"F.preemption=true F.waitTimeBeforeKill=3000 F.preemption.cluster-utilization-threshold=0.1")
	if x.fair {
		timeout := "<allocations><defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>"
		x.do("file fair-scheduler.xml\n%s\nend", strings.Replace(x.allocations(), "<allocations>", timeout, 1))
	}
}

func (x *trial) randomGangStep() {
	if len(x.apps) == 0 {
		return
	}
	a := pick(x.r, x.apps...)
	count := 1 + x.r.IntN(6)
	size := pick(x.r, 1024, 2048, 4096)
	switch x.r.IntN(8) {
	case 0, 1:
		x.submit(fmt.Sprintf("gang=%d %s %s %s", count, pick(x.r, "", "am=1024"), pick(x.r, "", "limit=20s", "lifetime=1m"),
			pick(x.r, "", "", "rack=preferred", "rack=required")))
	case 2:
		x.submit(pick(x.r, "limit=5s", "limit=1m am=1024", "lifetime=30s"))
	case 3:
		x.do("ask A%d %dx%d gang id=%d", a.seq, count-1, size, x.r.IntN(2))
	case 4:
		x.do("gang A%d %d", a.seq, count-1)
	case 5:
		x.do("deadline A%d %s", a.seq, pick(x.r, "10s", "10m"))
	case 6:
		x.do("place A%d %dx%d id=7 tags=w %s", a.seq, count, size, pick(x.r, "", "rule=node:0:0:w", "rule=rack:1:*:w"))
	default:
		x.do("ask A%d %dx%d priority=%d", a.seq, count, size, 1+x.r.IntN(2))
	}
}

// Whatever happens in whatever order, the player's audit holds after every step: no part of a gang is granted, no limit is
// passed, nothing is killed in vain, and the engine comes to rest.
func TestRandomGangsKeepTheInvariants(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, modeOf(seed), "RM.placement-constraints.handler=scheduler")
		if seed%4 < 2 {
			x.withPreemption()
		}
		x.startNodes()
		for range stepsPerTrial {
			pick(x.r, x.randomStep, x.randomStep, x.randomGangStep, x.randomGangStep, x.randomOtherStep)()
			x.do("%s", pick(x.r, "", "advance 0", "settle for=1s", "settle for=4s"))
			x.explainAll()
		}
	})
}

// tick is how often the jobs of a workload act.
const tick = 5 * time.Second

// A job is an application that asks for its tasks, runs each for a while, and finishes.
type job struct {
	*refApp
	entry       *sched.App
	gang, hasAM bool
	tasks, size int
	run         time.Duration

	done     int
	seen     map[*sched.Container]time.Time
	promised time.Time
}

// A workload plays jobs, and checks what their users were told.
type workload struct {
	*trial
	preempts bool
	jobs     []*job
	started  int // gangs
}

func (w *workload) submit(gang bool) {
	j := &job{gang: gang, hasAM: w.r.IntN(3) == 0, tasks: 1 + w.r.IntN(8), size: pick(w.r, 1024, 1024, 2048, 4096)}
	j.run = tick * time.Duration(1+w.r.IntN(12))
	options := ""
	if gang {
		options += fmt.Sprintf(" gang=%d %s", j.tasks, pick(w.r, "", "", "rack=preferred", "rack=required"))
	}
	if j.hasAM {
		options += " am=1024"
	}
	limit := fmt.Sprint(" limit=", j.run+tick*time.Duration(2+w.r.IntN(10)))
	options += pick(w.r, "", " lifetime=100h", limit, limit, limit)
	w.made.apps++
	j.refApp = &refApp{seq: w.made.apps}
	if w.do("app A%d user=%s queue=%s %s", j.seq, pick(w.r, "ann", "bob"), pick(w.r, w.leaves...).path, options) == "" {
		j.entry = w.entry(j.refApp)
		j.seen = map[*sched.Container]time.Time{}
		w.jobs = append(w.jobs, j)
	}
}

// act lets a job see its containers, end those that are done and ask for the rest. It reports whether the job is over.
func (w *workload) act(j *job) (over bool) {
	now := w.player.Now()
	running := slices.DeleteFunc(slices.Clone(w.player.Containers()), func(c *sched.Container) bool { return c.App != j.entry || c.AM })
	if j.gang && len(running) != 0 && len(running) != j.tasks {
		w.t.Fatalf("A%d has %d of a gang of %d", j.seq, len(running), j.tasks)
	}
	ended := 0
	for _, c := range running {
		if j.seen[c].IsZero() {
			j.seen[c] = now
		}
		if now.Sub(j.seen[c]) >= j.run {
			ended++
		}
	}
	w.do("exit A%d %d", j.seq, ended)
	j.done += ended
	wait := w.player.Scheduler().Explain(j.entry, now)
	if j.done == j.tasks || wait.Hopeless {
		if j.gang && j.done > 0 {
			w.started++
		}
		w.do("finish A%d", j.seq)
		return true
	}
	if j.gang && len(running) == 0 && !w.preempts {
		if !j.promised.IsZero() && now.After(j.promised) {
			w.t.Fatalf("A%d was promised a start by %v, and at %v: %s", j.seq, j.promised, now, wait.Reason)
		}
		if wait.Promised && (j.promised.IsZero() || wait.Start.Before(j.promised)) {
			j.promised = wait.Start
		}
	}
	usage := j.entry.Account()
	if missing := j.tasks - j.done - len(running) + ended; missing > 0 && usage.PendingContainers == 0 {
		if j.gang {
			w.do("gang A%d %d", j.seq, missing)
		}
		w.do("ask A%d %dx%d", j.seq, missing, j.size)
	}
	return false
}

func (w *workload) step() {
	w.jobs = slices.DeleteFunc(w.jobs, w.act)
	w.do("settle for=%v\nadvance 0", tick)
}

// Every gang runs whole, by the time that it was promised, and in the end all have run or were told that they never can.
func TestRandomGangsAreNeverSplitLateOrStuck(t *testing.T) {
	started := 0
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := &workload{trial: newTrial(t, seed, modeOf(seed), ""), preempts: seed%8 < 2}
		if w.preempts {
			w.withPreemption()
		}
		w.startNodes()
		for range 40 {
			w.submit(w.r.IntN(2) == 0)
			if w.r.IntN(2) == 0 {
				w.step()
			}
		}
		// Queues can be set up so that plain applications wait for ever, as when their AMs fill a user's limit.
		isGang := func(j *job) bool {
			return j.gang && j.entry.GangMissing() > 0 && (!j.hasAM || j.entry.Total().Containers > 0)
		}
		for idle := 0; len(w.jobs) > 0 && idle < 200; idle++ {
			before := len(w.jobs)
			w.step()
			if len(w.jobs) < before {
				idle = 0
			}
		}
		for _, j := range w.jobs {
			if isGang(j) && !slices.ContainsFunc(w.jobs, func(o *job) bool { return !o.gang && o.entry.Total().Containers > 0 }) {
				t.Fatalf("A%d is stuck: %s", j.seq, w.do("why A%d\nshow containers", j.seq))
			}
		}
		started += w.started
	})
	if started == 0 {
		t.Error("no gang ran")
	}
}
