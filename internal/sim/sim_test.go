package sim

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/conf"
	"heddle/internal/rm"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

const (
	capacityKey = "yarn.scheduler.capacity."
	oneNode     = "nodes: [{memory: 8g, vcores: 8}]\n"
)

// twoQueues are a and b, each of which is guaranteed half of the cluster and may grow to all of it.
var twoQueues = []string{
	capacityKey + "root.queues=a,b", capacityKey + "maximum-am-resource-percent=1",
	capacityKey + "root.a.capacity=50", capacityKey + "root.a.user-limit-factor=2",
	capacityKey + "root.b.capacity=50", capacityKey + "root.b.user-limit-factor=2",
}

func prepare(tb testing.TB, text string, settings ...string) (*Simulation, error) {
	tb.Helper()
	c, err := conf.Load("", append(twoQueues[:len(twoQueues):len(twoQueues)], settings...))
	if err != nil {
		tb.Fatal(err)
	}
	config, err := ParseConfig(c, rm.CapacityFile)
	if err != nil {
		tb.Fatal(err)
	}
	work, err := workload.Parse("w.yaml", []byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return New(config, work, 1)
}

// play audits the core after each turn that had an input, and shows the turn to watch.
func play(t *testing.T, text string, watch func([]core.Event, *core.Effects), settings ...string) *Result {
	t.Helper()
	s, err := prepare(t, text, settings...)
	if err != nil {
		t.Fatal(err)
	}
	s.turn = func(now time.Time, events []core.Event) *core.Effects {
		effects := s.core.Turn(now, events)
		if len(events) > 0 {
			if err := s.core.Check(); err != nil {
				t.Fatalf("at %v: %v", s.now, err)
			}
		}
		if watch != nil {
			watch(events, effects)
		}
		return effects
	}
	result, err := s.Run(t.Context(), func(Progress) {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// hostsOfTasks returns a watcher that counts the grants on each host.
func hostsOfTasks() (map[string]int, func([]core.Event, *core.Effects)) {
	hosts := map[string]int{}
	return hosts, func(_ []core.Event, effects *core.Effects) {
		for _, reply := range effects.Replies {
			if answer, ok := core.ValueOf[*yarn.AllocateResponse](reply); ok {
				for _, c := range answer.Allocated {
					hosts[c.Node.Host]++
				}
			}
		}
	}
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func fair(t *testing.T, allocations string) []string {
	path := filepath.Join(t.TempDir(), "fair.xml")
	text := `<allocations><queue name="a"/><queue name="b"/><queueMaxAMShareDefault>-1</queueMaxAMShareDefault>` +
		allocations + `</allocations>`
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return []string{rm.ClassKey + "=FairScheduler", "yarn.scheduler.fair.allocation.file=" + path}
}

func TestTimesOfAKnownSchedule(t *testing.T) {
	// Seven tasks fit beside the AM, so the first stage takes two waves.
	r := play(t, oneNode+`
jobs:
  - {queue: a, at: 1m, master: {startup: 5s}, stages: [{tasks: 14, duration: 10s}, {duration: 20m}]}`, nil)
	job, q := r.Jobs[0], r.Queues[0]
	want(t, "fate", job.Fate, Finished)
	want(t, "start, wait and time", []time.Duration{job.Start, job.Wait, job.Time},
		[]time.Duration{0, 10 * time.Second, 20*time.Minute + 25*time.Second})
	want(t, "length", r.Length, time.Minute+job.Time)
	want(t, "MB-seconds", q.Held[yarn.Memory], 1024*(job.Time.Seconds()+14*10+20*60))
	want(t, "the last sample", q.Samples[len(q.Samples)-1], Sample{q.Held[yarn.Memory], 7 * 10})
	want(t, "the waits of tasks 7 and 8", q.TaskWaits[6:8], []time.Duration{0, 10 * time.Second})
	for _, w := range job.Waited {
		if w.Reason != sched.AMLaunching && (w.Reason != sched.ClusterFull || w.For != job.Wait) {
			t.Errorf("the core says that it waited %v for %s", w.For, w.Reason)
		}
	}
}

const busyDay = `
nodes: [{count: 6, memory: 8g, vcores: 8, rack: [r1, r2, r3]}]
jobs:
  - queue: a
    every: 2m
    repeat: 3
    stages: [{tasks: 40, memory: 2g, duration: {uniform: [10s, 40s]}, locality: {replicas: 2}}, {tasks: 3, duration: 0s}]
  - {queue: b, rate: 2/m, repeat: 8, stages: [{tasks: 5, duration: {exponential: 10s}}]}
`

func TestEveryPolicyAndModeDoesTheSameWorkAndRepeatsItself(t *testing.T) {
	policies := map[string][]string{"Capacity": nil, "Fair": fair(t, ""), "Fifo": {rm.ClassKey + "=FifoScheduler"}}
	for name, settings := range policies {
		for _, mode := range []string{"global", "heartbeat"} {
			t.Run(name+" "+mode, func(t *testing.T) {
				settings := append([]string{"heddle.scheduler.mode=" + mode}, settings...)
				r, tasks := play(t, busyDay, nil, settings...), 0
				for _, job := range r.Jobs {
					want(t, "fate", job.Fate, Finished)
				}
				for _, q := range r.Queues {
					tasks += len(q.TaskWaits)
				}
				want(t, "tasks", tasks, 3*43+8*5)
				want(t, "heartbeat mode", r.HeartbeatMode, mode == "heartbeat")
				again := play(t, busyDay, nil, settings...)
				for i, job := range r.Jobs {
					want(t, "a second run", again.Jobs[i].Time, job.Time)
				}
			})
		}
	}
}

func TestIdleHeartbeatsAreNotPlayed(t *testing.T) {
	inputs := 0
	play(t, "nodes: [{count: 50, memory: 8g, vcores: 8}]\njobs: [{queue: a, at: 2000h, stages: [{duration: 1h}]}]",
		func(events []core.Event, _ *core.Effects) { inputs += len(events) })
	if inputs > 50+20 {
		t.Errorf("50 nodes and one task took %d inputs", inputs)
	}
}

func TestTasksRunWhereTheyMust(t *testing.T) {
	const nodes = `
nodes:
  - {name: near, count: 2, memory: 8g, vcores: 8, rack: r1}
  - {name: far, memory: 8g, vcores: 8, rack: r2}
  - {name: gpu, memory: 8g, vcores: 8, rack: r3, resources: {yarn.io/gpu: 1}}
`
	for stage, hosts := range map[string][]string{
		"tasks: 12, locality: {hosts: near-2, strict: true}":   {"near-2"},
		"tasks: 12, locality: {racks: r2, strict: true}":       {"far-1"},
		"tasks: 3, resources: {yarn.io/gpu: 1}":                {"gpu-1"},
		"tasks: 4, tags: db, constraints: {anti-affinity: db}": {"near-1", "near-2", "far-1", "gpu-1"},
		"tasks: 40, locality: {replicas: 2, strict: true}":     {"near-1", "near-2", "far-1", "gpu-1"},
	} {
		for _, mode := range []string{"global", "heartbeat"} {
			t.Run(stage+" "+mode, func(t *testing.T) {
				got, watch := hostsOfTasks()
				r := play(t, nodes+"jobs: [{queue: a, stages: [{duration: 1m, "+stage+"}]}]", watch, "heddle.scheduler.mode="+mode,
					"yarn.resource-types=yarn.io/gpu", capacityKey+"resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator")
				want(t, "fate", r.Jobs[0].Reason+string(r.Jobs[0].Fate), string(Finished))
				for _, host := range hosts {
					want(t, "a task on "+host, got[host] > 0, true)
				}
				want(t, fmt.Sprint("hosts in ", got), len(got), len(hosts))
				if strings.Contains(stage, "replicas") {
					want(t, "locality", r.Queues[0].Locality, [3]int64{40, 0, 0})
				}
			})
		}
	}
}

func TestLabelsChooseTheNodes(t *testing.T) {
	for stage, source := range map[string]string{
		"label: ssd":            "centralized",
		"label: ssd, tags: db":  "centralized",
		"label: ssd, vcores: 1": "distributed",
	} {
		got, watch := hostsOfTasks()
		play(t, `
nodes: [{name: plain, memory: 8g, vcores: 8}, {name: fast, memory: 8g, vcores: 8, label: ssd}]
jobs: [{queue: a, stages: [{tasks: 10, duration: 1m}, {tasks: 3, duration: 1m, `+stage+`}]}]`, watch,
			"yarn.node-labels.enabled=true", "yarn.node-labels.configuration-type="+source,
			capacityKey+"root.accessible-node-labels.ssd.capacity=100",
			capacityKey+"root.a.accessible-node-labels=ssd", capacityKey+"root.a.accessible-node-labels.ssd.capacity=100")
		want(t, stage, got, map[string]int{"plain-1": 10, "fast-1": 3})
	}
}

func TestPreemptedTasksAreAskedForAgain(t *testing.T) {
	const text = oneNode + `
jobs:
  - {queue: a, stages: [{tasks: 7, duration: 30m}]}
  - {queue: b, at: 1m, master: {memory: 2g, startup: 5m}}`
	without := play(t, text, nil)
	want(t, "the wait without preemption", without.Jobs[1].Wait, 29*time.Minute)
	for name, settings := range map[string][]string{
		"Capacity": {"yarn.resourcemanager.scheduler.monitor.enable=true"},
		"Fair": append(fair(t, "<defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>"),
			"yarn.scheduler.fair.preemption=true"),
	} {
		t.Run(name, func(t *testing.T) {
			r := play(t, text, nil, settings...)
			victim, newcomer := r.Jobs[0], r.Jobs[1]
			want(t, "fates", []Fate{victim.Fate, newcomer.Fate}, []Fate{Finished, Finished})
			want(t, "tasks preempted", victim.Preempted.Containers, 2)
			want(t, "tasks started", len(r.Queues[0].TaskWaits), 7+2)
			if newcomer.Wait > 2*time.Minute || victim.Time < 36*time.Minute {
				t.Errorf("the newcomer waited %v, and the victim took %v", newcomer.Wait, victim.Time)
			}
		})
	}
}

func TestAJobWhoseAMIsPreemptedStartsOver(t *testing.T) {
	r := play(t, oneNode+`
jobs:
  - {queue: a, repeat: 2, master: {memory: 4g, startup: 30m}}
  - {queue: b, at: 1m, master: {memory: 4g, startup: 5m}}`, nil, "yarn.resourcemanager.scheduler.monitor.enable=true")
	victim, newcomer := r.Jobs[1], r.Jobs[2]
	want(t, "fate", victim.Fate, Finished)
	want(t, "AMs preempted", victim.Preempted.AMs, 1)
	want(t, "start, wait and time", []time.Duration{victim.Start, victim.Wait, victim.Time},
		[]time.Duration{0, 5 * time.Minute, newcomer.Time + 31*time.Minute})
}

func TestWorkThatCannotBeDoneEndsWithItsReason(t *testing.T) {
	for _, c := range []struct {
		job, setting string
		fate         Fate
		line         int
		reason       string
	}{
		{"queue: c\n    stages: {duration: 1s}", "", Refused, 3, "unknown queue"},
		{"queue: a\n    stages: {duration: 1s, memory: 9g}", "", Refused, 4, "maximum"},
		{"queue: a\n    stages: {duration: 1s, memory: 8g}", "", Stuck, 4, "NO_NODE_LARGE_ENOUGH"},
		{"queue: a\n    stages: {duration: 1s, memory: 8g}", "heddle.scheduler.mode=heartbeat", Stuck, 4, "NO_NODE_LARGE_ENOUGH"},
		{"queue: a\n    stages: {duration: 1s, tags: x, constraints: {cardinality: x, min: 3}}", "", Stuck, 4, string(sched.Constraint)},
		{"queue: a\n    repeat: 8\n    stages: {duration: 1s}", "", Stuck, 5, "CLUSTER_FULL"},
		{"queue: a\n    stages: {duration: 1h}", capacityKey + "root.a.maximum-application-lifetime=60", Failed, 3, "lifetime"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			r := play(t, oneNode+"jobs:\n  - "+c.job, nil, strings.Fields(c.setting)...)
			if job := r.Jobs[0]; job.Fate != c.fate || job.Line != c.line || !strings.Contains(job.Reason, c.reason) || r.Length > 2*stallTimeout {
				t.Errorf("after %v it is %s at line %d: %s", r.Length, job.Fate, job.Line, job.Reason)
			}
		})
	}
}

func TestLongWorkIsNotTakenForStuck(t *testing.T) {
	r := play(t, oneNode+"jobs: [{queue: a, master: {startup: 2h, heartbeat: 7s}, stages: [{duration: 2h}, {duration: 1s}]}]", nil)
	want(t, "fate", r.Jobs[0].Fate, Finished)
}

func TestMaxWaitFailsAJob(t *testing.T) {
	r := play(t, oneNode+"jobs: [{queue: a, master: {memory: 8g, startup: 1h}}, {queue: b, at: 1s, master: {startup: 1s}}]", nil,
		"heddle.queue.root.b.max-wait-ms=60000")
	if job := r.Jobs[1]; job.Fate != Failed || job.Time != time.Minute || !strings.Contains(job.Reason, "cluster is full") {
		t.Errorf("after %v it is %s: %s", job.Time, job.Fate, job.Reason)
	}
}

func TestWhatTheConfigurationLacksIsRefusedBeforeTheRun(t *testing.T) {
	for text, message := range map[string]string{
		oneNode + "jobs:\n  - stages: {duration: 1s, resources: {fpga: 1}}": `w.yaml:3: the configuration has no resource "fpga"; ` +
			"add it to yarn.resource-types",
		"jobs: {stages: {duration: 1s}}\nnodes: {memory: 512m, vcores: 1}": "w.yaml:2: these nodes offer <memory:512, vCores:1>, less than",
	} {
		if _, err := prepare(t, text); err == nil || !strings.HasPrefix(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}

func TestARunShowsProgressAndCanBeCancelled(t *testing.T) {
	s, err := prepare(t, oneNode+"jobs: {queue: a, every: 1h, repeat: 1000, stages: {duration: 30m}}")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = s.Run(ctx, func(p Progress) {
		if p.Ended > 0 && p.Ended < p.Jobs && p.Now > 0 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the run ended with %v", err)
	}
}
