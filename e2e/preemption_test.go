//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// Each configuration guarantees two queues half of the cluster each, and takes preemptionWait in all to notice a
// starved queue, warn, and kill.
const (
	preemptionWait = 8 * time.Second

	fairQueues = `<allocations>
  <queue name="batch"/>
  <queue name="urgent"/>
  <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
  <defaultFairSharePreemptionTimeout>2</defaultFairSharePreemptionTimeout>
  <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
</allocations>`
)

func TestSparkGivesBackWhatItBorrowed(t *testing.T) {
	inLongSet(t)
	const monitor = "yarn.resourcemanager.monitor.capacity.preemption."
	allocations := filepath.Join(t.TempDir(), "fair-scheduler.xml")
	check(t, os.WriteFile(allocations, []byte(fairQueues), 0o644))
	for name, settings := range map[string]map[string]string{
		"Capacity": {
			"yarn.resourcemanager.scheduler.monitor.enable": "true",
			monitor + "monitoring_interval":                 "1000",
			monitor + "max_wait_before_kill":                "5000",
			monitor + "total_preemption_per_round":          "1",
			monitor + "natural_termination_factor":          "1",
		},
		"Fair": {
			"yarn.resourcemanager.scheduler.class":   "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
			"yarn.scheduler.fair.allocation.file":    allocations,
			"yarn.scheduler.fair.preemption":         "true",
			"yarn.scheduler.fair.waitTimeBeforeKill": "4000",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, harness.Options{Settings: settings, Queues: capacityQueues(map[string]int{"batch": 50, "urgent": 50})})
			c.start(harness.Heddle, harness.Heddle)
			c.lendToSparkAndTakeBack()
		})
	}
}

// lendToSparkAndTakeBack fills the one node of 8 GB with an AM of 2 GB and three executors of 2 GB.
func (c *cluster) lendToSparkAndTakeBack() {
	t := c.t
	useSpark(t)
	args := append([]string{
		"--master", "yarn", "--queue", "batch", "--num-executors", "3", "--executor-memory", "1g", "--conf", "spark.yarn.am.memory=1g",
	}, tally(t, c.Dir, "--pause")...)
	endSpark := begin(t, c.Command(t.Context(), "spark-submit", args...))
	var spark yarn.AppReport
	await(t, "Spark to hold the whole cluster, with tasks running", func() bool {
		spark = c.firstAppIn("root.batch")
		return spark.Usage.Used[yarn.Memory] == 8192 && len(glob(c.Dir, "paused-*")) > 0
	})

	// The newcomer's AM is its whole guarantee, so one wait must bring all of it.
	app, err := c.client.NewApplication(t.Context())
	check(t, err)
	newcomer := c.shellApp(app.ID, "sleep 900")
	newcomer.Queue, newcomer.AMAsks[0].Size = "urgent", yarn.Size(4096, 1)
	check(t, c.client.Submit(t.Context(), newcomer))
	await(t, "the newcomer to get its guarantee", func() bool { return !c.report(app.ID).Launched.IsZero() })
	got := c.report(app.ID)
	waited := got.Launched.Sub(got.Submitted)
	t.Logf("the newcomer had %v after %v", got.Usage.Used, waited)
	if waited > preemptionWait || waited < 4*time.Second || got.Usage.Used[yarn.Memory] != 4096 {
		t.Errorf("want 4096 MB, after the warning's time and within %v", preemptionWait)
	}

	await(t, "Spark to finish in what it has left", func() bool {
		c.resume() // a task that was killed pauses again
		return c.report(spark.ID).State.Ended()
	})
	wantMatch(t, endSpark(0), `was preempted`)
	checkTally(t, c.Dir)
	web := restProbe{cluster: c, stamp: "STAMP"} // RPC does not carry the counts
	wantMatch(t, web.peek(c.Settings[harness.WebAddress], "cluster/apps/"+spark.ID.String()),
		`"finalStatus":"SUCCEEDED"`, `"numNonAMContainerPreempted":2\b`, `"numAMContainerPreempted":0\b`)
	c.killApp(app.ID)
	await(t, "the newcomer's process to end", func() bool {
		for _, command := range processesOf(c.Dir) {
			if command == "sleep 900 " {
				return false
			}
		}
		return true
	})
}

func (c *cluster) firstAppIn(queue string) yarn.AppReport {
	apps := c.apps(yarn.AppFilter{Queues: []string{queue}})
	if len(apps) == 0 {
		return yarn.AppReport{}
	}
	return apps[0]
}
