//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/sim/report"
	"heddle/internal/yarn"
)

// capacityQueues gives each queue its percentage, and lets one user and the AMs have the whole cluster.
func capacityQueues(percentages map[string]int) map[string]string {
	const prefix = capacityPrefix
	queues := map[string]string{prefix + "maximum-am-resource-percent": "1"}
	for name, percent := range percentages {
		queues[prefix+"root.queues"] = strings.TrimPrefix(queues[prefix+"root.queues"]+","+name, ",")
		queues[prefix+"root."+name+".capacity"], queues[prefix+"root."+name+".user-limit-factor"] = fmt.Sprint(percent), "10"
	}
	return queues
}

// A sleepJob is one `heddle run` of sleep.
type sleepJob struct {
	queue     string
	at, sleep time.Duration
	tasks     int
}

// play runs the jobs for real, each at its time, and returns the same as a workload's jobs.
func (c *cluster) play(jobs []sleepJob) (workload string) {
	var ends []func(int) string
	began := time.Now()
	for _, j := range jobs {
		<-time.After(time.Until(began.Add(j.at)))
		args := []string{"run", "--queue", j.queue, "-n", fmt.Sprint(j.tasks), "--", "sleep", fmt.Sprint(j.sleep.Seconds())}
		ends = append(ends, begin(c.t, c.Command(c.t.Context(), c.Binary, args...)))
		workload += fmt.Sprintf("  - {queue: %s, at: %v, stages: [{tasks: %d, duration: %v}]}\n", j.queue, j.at, j.tasks, j.sleep)
	}
	for _, end := range ends {
		end(0)
	}
	return workload
}

// simulate runs the command under the cluster's own configuration.
func (c *cluster) simulate(args ...string) (r report.Report) {
	c.t.Helper()
	cmd := c.Command(c.t.Context(), c.Binary, append([]string{"simulate", "--json"}, args...)...)
	cmd.Stderr = c.t.Output()
	output, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	check(c.t, json.Unmarshal(output, &r))
	return r
}

// realWaits lists, for each queue, how long each job lacked a container, by the ResourceManager's own records: until
// its AM had one, and then until its last task had.
func (c *cluster) realWaits() map[string][]time.Duration {
	apps := c.apps(yarn.AppFilter{})
	waits := map[string][]time.Duration{}
	for _, app := range apps {
		containers, err := c.client.Containers(c.t.Context(), app.Attempt)
		check(c.t, err)
		waits[app.Queue] = append(waits[app.Queue], containers[len(containers)-1].Created.Sub(app.Submitted))
	}
	return waits
}

func wantWithin(t *testing.T, what string, simulated, actual, part float64) {
	t.Helper()
	t.Logf("%s: %.1f simulated, %.1f for real (%+.1f%%)", what, simulated, actual, 100*(simulated/actual-1))
	if !(math.Abs(simulated-actual) <= part*actual) {
		t.Errorf("%s is off by more than %.0f%%", what, 100*part)
	}
}

func TestSimulationAgreesWithARealRun(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Queues: capacityQueues(map[string]int{"batch": 50, "reports": 30, "adhoc": 20})})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	// An AM that starts while many tasks end races with them: its first request comes before the last few exits, or after,
	// and a wait changes by a task's length. So the first job is short, and its two tasks make room for the two waiting AMs.
	jobs := c.play([]sleepJob{
		{"batch", 0, 16 * time.Second, 2},
		{"batch", 2 * time.Second, 32 * time.Second, 21},
		{"reports", 5 * time.Second, 28 * time.Second, 9},
		{"adhoc", 8 * time.Second, 19 * time.Second, 8},
	})
	file := filepath.Join(c.Dir, "workload.yaml")
	check(t, os.WriteFile(file, []byte("nodes: [{count: 2, memory: 8g, vcores: 8}]\njobs:\n"+jobs), 0o644))

	waits := c.realWaits()
	reports := map[string]report.Report{
		"typed":        c.simulate(file),
		"from history": c.simulate("--history", c.Settings[harness.WebAddress]),
	}
	for source, r := range reports {
		if queues := r.Runs[0].Queues; len(queues) != 3 {
			t.Fatalf("%s, the simulation has the queues %+v, want three", source, queues)
		}
		for _, q := range r.Runs[0].Queues {
			var sum time.Duration
			for _, wait := range waits[q.Path] {
				sum += wait
			}
			wantWithin(t, fmt.Sprintf("%s, the mean wait of %s in seconds", source, q.Path),
				q.Wait.Mean, sum.Seconds()/float64(len(waits[q.Path])), 0.10)
		}
	}
}

func TestSimulationFromHistory(t *testing.T) {
	inLongSet(t)
	for kind, how := range map[harness.Kind]string{harness.Heddle: "from its containers", harness.Hadoop: "estimated"} {
		t.Run(string(kind), func(t *testing.T) {
			c := newCluster(t, harness.Options{Queues: capacityQueues(map[string]int{"batch": 50, "adhoc": 50})})
			c.start(kind, harness.Heddle)
			c.play([]sleepJob{{"batch", 0, 10 * time.Second, 3}, {"adhoc", time.Second, 8 * time.Second, 2}})
			var used float64
			await(t, "the ApplicationMasters to exit", func() bool {
				nodes, err := c.client.Nodes(t.Context(), nil)
				check(t, err)
				return nodes[0].Containers == 0
			})
			apps := c.apps(yarn.AppFilter{})
			for _, app := range apps {
				used += float64(app.Usage.MemorySeconds)
			}

			saved := filepath.Join(c.Dir, "saved.yaml")
			r := c.simulate("--history", c.Settings[harness.WebAddress], "--since", "1h", "--save", saved)
			text, err := os.ReadFile(saved)
			check(t, err)
			t.Logf("the saved workload:\n%s", text)
			wantMatch(t, string(text), `count: 1, memory: 8g, vcores: 8`, `_0001, `+how+`$`, `_0002, `+how+`$`,
				`queue: "root.batch"`, `queue: "root.adhoc"`)
			wantMatch(t, strings.Join(r.Notes, "\n"), `History cannot tell`)
			all := r.Runs[0].All
			if again := c.simulate(saved).Runs[0].All; all.Finished != 2 || again.JobTime != all.JobTime {
				t.Errorf("history gives %+v, and its saved file %+v; want the same two jobs", all, again)
			}
			wantWithin(t, "memory-seconds", all.Use[yarn.MemoryName]*8192*r.Runs[0].Seconds, used, 0.10)
		})
	}
}
