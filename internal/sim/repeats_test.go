package sim

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

var workloads = flag.Int("workloads", 2, "random workloads to play with and without their idle time")

// randomWorkload has much waiting, and many events that coincide.
func randomWorkload(seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := fmt.Sprintf("nodes: [{count: %d, memory: 8g, vcores: 8, rack: [r1, r2]}]\njobs:\n", 2+random.IntN(4))
	for i, queue := range []string{"a", "b", "a"} {
		text += fmt.Sprintf("  - {queue: %s, user: u%d, %s, repeat: 3, %s, stages: [{tasks: %d, memory: %s, duration: %s%s}, %s]}\n",
			queue, i, pick("every: 1m", "rate: 40/h"),
			pick("master: none", "master: {startup: 3s}", "master: {heartbeat: 3s}", "time-limit: 4m"), 1+random.IntN(12),
			pick("1g", "2g", "4g"), pick("90s", "{uniform: [20s, 3m]}"), pick("", ", locality: {replicas: 1}"),
			pick("{duration: 20s}", "{gang: true, tasks: 3, memory: 2g, duration: 1m}"))
	}
	return text
}

// trace lists every grant that an AM hears of and every job's outcome. With playAll it leaves out nothing.
func trace(t *testing.T, text string, settings []string, playAll bool) (lines []string, steps int) {
	t.Helper()
	s, err := prepare(t, text, settings...)
	if err != nil {
		t.Fatal(err)
	}
	s.turn = func(now time.Time, events []core.Event) *core.Effects {
		effects := s.core.Turn(now, events)
		for _, reply := range effects.Replies {
			if answer, ok := core.ValueOf[*yarn.AllocateResponse](reply); ok {
				for _, c := range answer.Allocated {
					lines = append(lines, fmt.Sprint(s.now, " ", c.ID, " ", c.Node))
				}
			}
		}
		return effects
	}
	for ; s.ended < len(s.jobs) && s.now <= s.stallsAt(); steps++ {
		if steps == 1_000_000 {
			t.Fatalf("it is still going at %v, and last changed at %v", s.now, s.changedAt)
		}
		s.changed = s.changed || playAll
		s.step()
	}
	for _, job := range s.result.Jobs {
		lines = append(lines, fmt.Sprint(job.Fate, job.Start, job.Wait, job.Time, job.Waited, job.Preempted))
	}
	return lines, steps
}

// everyTimer is configurations that between them have all of the core's periodic work, in both modes.
func everyTimer(t *testing.T) map[string][]string {
	all := map[string][]string{}
	const amShare = "<queue name=\"a\"><maxAMShare>0.2</maxAMShare></queue>"
	for name, settings := range map[string][]string{
		"Capacity":                 {capacityKey + "maximum-am-resource-percent=0.2", "heddle.queue.root.b.max-wait-ms=100000"},
		"Capacity with preemption": {"yarn.resourcemanager.scheduler.monitor.enable=true"},
		"Fair":                     append(fair(t, amShare), "yarn.scheduler.fair.locality.threshold.node=0.5"),
		"Fair with preemption": append(fair(t, "<defaultFairSharePreemptionTimeout>40</defaultFairSharePreemptionTimeout>"),
			"yarn.scheduler.fair.preemption=true"),
	} {
		for _, mode := range []string{"global", "heartbeat"} {
			all[name+", "+mode] = append([]string{"heddle.scheduler.mode=" + mode}, settings...)
		}
	}
	return all
}

func TestLeavingOutIdleTimeChangesNothing(t *testing.T) {
	all := everyTimer(t)
	for name, settings := range everyTimer(t) {
		all[name+", with half-lives"] = append(settings, "heddle.queue.root.usage-half-life=5m", "heddle.queue.root.a.usage-half-life=2m")
	}
	for name, settings := range all {
		t.Run(name, func(t *testing.T) {
			for seed := range *workloads {
				text := randomWorkload(seed)
				all, _ := trace(t, text, settings, true)
				got, _ := trace(t, text, settings, false)
				want(t, text, got, all)
			}
		})
	}
}

func TestCostDoesNotFollowVirtualTime(t *testing.T) {
	const text = `
nodes: [{count: 3, memory: 8g, vcores: 8}]
jobs:
  - {queue: a, repeat: 6, every: 1s, stages: [{tasks: 4, memory: 4g, duration: %[1]s, locality: {replicas: 1}}]}
  - {queue: a, repeat: 3, every: 700ms, master: {heartbeat: 3s}, stages: [{tasks: 2, memory: 2g, duration: %[1]s}]}`
	for name, settings := range everyTimer(t) {
		t.Run(name, func(t *testing.T) {
			_, hour := trace(t, fmt.Sprintf(text, "1h"), settings, false)
			_, year := trace(t, fmt.Sprintf(text, "8000h"), settings, false)
			if year > 2*hour {
				t.Errorf("tasks of an hour took %d steps, and those of a year %d", hour, year)
			}
		})
	}
}
