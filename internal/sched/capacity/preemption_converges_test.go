package capacity

import (
	flags "flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/sched/schedtest"
	"heddle/internal/yarn"
)

var seeds = flags.Uint64("seeds", 40, "how many random clusters TestPreemptionConverges plays")

// A trial is a random cluster whose applications each want a fixed number of containers, and ask again for any they lose.
type trial struct {
	*testing.T
	*rand.Rand
	player  *schedtest.Player
	story   strings.Builder
	uniform bool // containers have one size and users no limits, so all demand fits
	labels  []string
	leaves  []string
	jobs    []job
}

type job struct {
	name, size, label string
	wants             int64
	app               *sched.App
}

func oneOf[T any](r *trial, items ...T) T { return items[r.IntN(len(items))] }

func (r *trial) play(format string, args ...any) string {
	step := fmt.Sprintf(format, args...)
	r.story.WriteString(step + "\n")
	out, err := r.player.Play(step)
	if err != nil {
		r.Fatalf("%v\n%s", err, &r.story)
	}
	return out
}

func (r *trial) configure() {
	r.play("set yarn.node-labels.enabled=true yarn.cluster.max-application-priority=2 %s=true C.maximum-am-resource-percent=%s",
		monitorKey, oneOf(r, "0.3", "1"))
	r.play("set C.resource-calculator=%sResourceCalculator", oneOf(r, "Default", "Dominant"))
	r.play("set %senabled=%s %[1]sreserved-container-delay-ms=2000", underutilizedPrefix, oneOf(r, "true", "false"))
	for _, choices := range [][]string{
		{"monitoring_interval", "1000"}, {"max_wait_before_kill", "1000", "2500"}, {"max_ignored_over_capacity", "0", "0.1"},
		{"total_preemption_per_round", "0", "0.1", "1"}, {"natural_termination_factor", "0.2", "1"},
		{balancePrefix + "enabled", "true", "false"}, {balancePrefix + "max-wait-before-kill", "3000"},
		{intraQueuePrefix + "enabled", "true", "false"},
		{intraQueuePrefix + "preemption-order-policy", "userlimit_first", "priority_first"},
	} {
		r.play("set %s%s=%s", preemptionPrefix, choices[0], oneOf(r, choices[1:]...))
	}
	r.grow("", 1)
}

func (r *trial) grow(parent string, depth int) {
	for i := range 2 + r.IntN(2) {
		path := fmt.Sprint(parent, "q", i)
		r.play("queue %s capacity=%dw accessible-node-labels.x.capacity=%dw priority=%d", path, 1+r.IntN(5), 1+r.IntN(5), r.IntN(2))
		if r.IntN(8) == 0 {
			r.play("queue %s disable_preemption=true", path)
		}
		if !r.uniform && r.IntN(4) == 0 {
			r.play("queue %s maximum-capacity=%d", path, 50+r.IntN(50))
		}
		if depth < 3 && r.IntN(2+depth) == 0 {
			r.play("queue %s ordering-policy=%s", path, oneOf(r, utilization, byPriority))
			r.grow(path+".", depth+1)
			continue
		}
		r.leaves = append(r.leaves, "root."+path)
		r.play("queue %s ordering-policy=%s user-limit-factor=-1 accessible-node-labels=%s", path, oneOf(r, fifo, fair),
			oneOf(r, "*", "x", "x", "( )"))
		if !r.uniform {
			r.play("queue %s user-limit-factor=%s minimum-user-limit-percent=%s", path, oneOf(r, "-1", "-1", "1", "3"), oneOf(r, "100", "50", "10"))
		}
	}
}

func (r *trial) submit() {
	s := r.player.Scheduler()
	j := job{name: fmt.Sprint("J", len(r.jobs)), size: "1024", label: oneOf(r, r.labels...), wants: oneOf[int64](r, 2, 6, 20, 99, 99)}
	leaf := s.QueueAt(oneOf(r, r.leaves...))
	if !queueOf(leaf).access.has(j.label) {
		j.label = ""
	}
	if !r.uniform {
		j.size = oneOf(r, "1024", "1024/2", "2048", "3072/2", "5120")
	}
	label := ""
	if j.label != "" {
		label = "label=" + j.label
	}
	r.play("app %s queue=%s user=%s priority=%d %s %s", j.name, leaf.Path, oneOf(r, "ann", "bob", "cat"), r.IntN(3), label,
		oneOf(r, "", "", "am=1024"))
	for app := range leaf.AllApps() {
		if int(app.ID.Seq) == len(r.jobs)+1 {
			j.app = app
		}
	}
	r.jobs = append(r.jobs, j)
}

// step returns how many containers each application has lost so far, and whether any has containers marked for preemption.
func (r *trial) step() (lost string, marked bool) {
	for _, j := range r.jobs {
		total := j.app.Total()
		if !j.app.Unmanaged && total.AMUsed.IsZero() {
			continue
		}
		if missing := j.wants - total.Containers; missing != total.PendingContainers {
			r.play("ask %s %dx%s", j.name, missing, j.size)
		}
	}
	r.play("settle for=1s")
	for _, j := range r.jobs {
		marked = marked || len(j.app.MarkedForPreemption()) > 0
	}
	lost, _ = r.player.Play("show preempted")
	return lost, marked
}

func (r *trial) runUntilStable() (lost string) {
	for steps, unchanged := 0, 0; unchanged < 12; steps++ {
		now, marked := r.step()
		unchanged++
		if marked || now != lost {
			lost, unchanged = now, 0
		}
		if steps == 400 {
			r.Fatalf("preemption goes on: %s%s", lost, &r.story)
		}
	}
	return lost
}

// checkGuarantees allows a leaf to be short by what the others may keep: their dead zones, their AMs, and all
// that disable_preemption covers.
func (r *trial) checkGuarantees(partition *sched.Partition) {
	s := r.player.Scheduler()
	p := s.Policy().(*policy)
	held := func(q *queue) int64 { return s.Allocated(q.account)[yarn.Memory] }
	var allowed int64
	for _, path := range r.leaves {
		q := p.queueIn(s.QueueAt(path).In(partition))
		excess := max(held(q)-q.guaranteed[yarn.Memory], 0)
		if !q.preemptionDisabled {
			excess = min(excess, max(int64(float64(q.guaranteed[yarn.Memory])*p.config.preemption.deadZone), q.account.AMUsed[yarn.Memory]))
		}
		allowed += excess
	}
	for _, j := range r.jobs {
		if a := j.app.In(partition); a != nil && a.PendingContainers > 0 && j.app.Active() {
			q, slack := leafOf(a), int64(1024)
			if p.calc.dominant {
				slack *= 2 // the guaranteed capacity in vcores rounds down
			}
			if short := q.guaranteed[yarn.Memory] - held(q); short >= allowed+slack {
				r.Fatalf("%s is %d MB short in %q, and others may keep %d\n%s", q.path, short, partition.Label, allowed, &r.story)
			}
		}
	}
}

func TestPreemptionConverges(t *testing.T) {
	var played, preempting uint64
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			played++
			r := &trial{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), uniform: seed%2 == 0}
			r.player = schedtest.NewPlayer(t, oneOf(r, "global", "heartbeat"), Load)
			r.configure()
			r.play("label x %s", oneOf(r, "", "non-exclusive"))
			r.play("nodes a1-a%d %d", 2+r.IntN(5), oneOf(r, 6144, 8192))
			r.play("nodes b1-b%d 8192 label=x", 2+r.IntN(2))
			r.labels = oneOf(r, []string{""}, []string{"", "x"})
			for range 3 + r.IntN(10) {
				r.submit()
				for range 1 + r.IntN(5) {
					r.step()
				}
			}
			for i, pair := range strings.Fields(r.runUntilStable()) {
				if strings.HasSuffix(pair, "=0") {
					continue
				}
				preempting++
				if queueOf(r.jobs[i].app.Queue).preemptionDisabled {
					t.Fatalf("a queue with disable_preemption has lost containers: %s\n%s", pair, &r.story)
				}
			}
			for _, partition := range r.player.Scheduler().Partitions() {
				if r.uniform {
					r.checkGuarantees(partition)
				}
			}
		})
	}
	if played == *seeds && preempting == 0 {
		t.Error("nothing was preempted")
	}
}
