//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

const nodeRecovery = "yarn.nodemanager.recovery.enabled"

// crashAndReturn is kill -9 of all the daemons, and then a start of each. It waits until the last node has registered.
func (c *cluster) crashAndReturn(meanwhile func(), daemons ...*harness.Daemon) {
	c.t.Helper()
	registrations := func() int { return countInLog(c.lastNode(), "registered with the ResourceManager") }
	before := registrations()
	for _, d := range daemons {
		check(c.t, d.Kill())
	}
	meanwhile()
	for _, d := range daemons {
		check(c.t, d.Start(c.t.Context()))
	}
	await(c.t, "the node to register again", func() bool { return registrations() > before })
}

func TestContainersOutliveAKilledNode(t *testing.T) {
	c := newCluster(t, harness.Options{Settings: map[string]string{nodeRecovery: "true"}})
	c.start(harness.Heddle, harness.Heddle)
	sleeper, pid := c.startSleeper()
	app, err := c.client.NewApplication(t.Context())
	check(t, err)
	brief := c.shellApp(app.ID, `touch $OUT/paused; while [ -e $OUT/paused ]; do sleep 0.05; done; exit 7`)
	marker := filepath.Join(c.Dir, "paused")
	brief.MaxAttempts = 1
	check(t, c.client.Submit(t.Context(), brief))
	await(t, "the second ApplicationMaster to start", func() bool { return len(glob(marker)) == 1 })

	c.crashAndReturn(func() {
		check(t, os.Remove(marker))
		await(t, "it to end unwatched", func() bool { return len(glob(c.Dir, "node1/local/nmPrivate/*.exitcode")) == 1 })
	}, c.lastNode())
	await(t, "its end to be reported", func() bool { return c.report(app.ID).State.Ended() })
	wantMatch(t, c.report(app.ID).Diagnostics, `exit code 7\b`)

	c.crashAndReturn(func() {}, c.lastNode(), c.rm)
	c.awaitRecovery(sleeper, yarn.AppAccepted, 1)
	if started := c.containers(); !c.runs(pid) || len(started) != 2 {
		t.Fatalf("the first ApplicationMaster runs: %v; containers ever started: %v", c.runs(pid), started)
	}
	c.killApp(sleeper)
	await(t, "the node to stop the adopted ApplicationMaster, and clear up", func() bool {
		return !c.runs(pid) && len(glob(c.Dir, "node1/local/usercache/*/appcache/*")) == 0
	})
}

// The executors read through the shuffle service, so it must remember their secret and their directories.
func TestSparkOutlivesAKilledNode(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	service := shufflePort(t)
	c := newCluster(t, harness.Options{Settings: map[string]string{
		nodeRecovery: "true", "yarn.nodemanager.aux-services": "spark_shuffle",
		"spark.shuffle.service.port": service, "spark.authenticate": "true",
		"yarn.resource-types": "yarn.io/gpu", "yarn.nodemanager.resource-plugins": "yarn.io/gpu",
		"yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices": "2:2,5:5",
		"yarn.scheduler.capacity.resource-calculator":               "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
	}})
	c.start(harness.Heddle, harness.Heddle)
	args := []string{"--master", "yarn", "--num-executors", "2", "--files", inCheckout(t, "deploy/spark-gpus.sh")}
	args = withSparkConf(args,
		"authenticate=true", "shuffle.service.enabled=true", "shuffle.service.port="+service, "shuffle.readHostLocalDisk=false",
		"yarn.stagingDir="+c.Dir, "scheduler.minRegisteredResourcesRatio=1", "scheduler.maxRegisteredResourcesWaitingTime=5m",
		"task.maxFailures=1",
		"executor.resource.gpu.amount=1", "task.resource.gpu.amount=1", "executor.resource.gpu.discoveryScript=./spark-gpus.sh",
	)
	end := begin(t, c.Command(t.Context(), "spark-submit", append(args, job(t, "pauses.py"), c.Dir)...))
	for _, daemons := range [][]*harness.Daemon{{c.lastNode()}, {c.lastNode(), c.rm}} {
		id := c.awaitPause()
		c.crashAndReturn(func() {}, daemons...)
		c.awaitRecovery(id, yarn.AppRunning, 3)
		c.resume()
	}
	end(0)

	var sums [3]int
	for n := range 3000 {
		sums[n%3] += n
	}
	round := fmt.Sprintf(`{"gpus": ["2", "5"], "sums": [%d, %d, %d]}`, sums[0], sums[1], sums[2])
	answer, err := os.ReadFile(filepath.Join(c.Dir, "answer.json"))
	check(t, err)
	if string(answer) != "["+round+", "+round+"]" {
		t.Errorf("the answer is %s, want twice %s", answer, round)
	}
	maps, err := os.ReadFile(filepath.Join(c.Dir, "maps"))
	check(t, err)
	if len(strings.Fields(string(maps))) != 4 || len(c.containers()) != 3 {
		t.Errorf("maps ran in\n%sand the job in %v; want each of 4 maps run once, and one ApplicationMaster and two executors",
			maps, c.containers())
	}
}

func TestMapReduceOutlivesAKilledNode(t *testing.T) {
	inLongSet(t)
	c := startHDFSCluster(t, map[string]string{nodeRecovery: "true", "mapreduce.shuffle.port": shufflePort(t)}, harness.Heddle, harness.Heddle)
	id, finish := c.pauseMapReduce()
	before := c.containers()
	for _, daemons := range [][]*harness.Daemon{{c.lastNode()}, {c.lastNode(), c.rm}} {
		c.crashAndReturn(func() {}, daemons...)
		c.awaitRecovery(id, yarn.AppRunning, 2)
	}
	finish()

	await(t, "the logs to be aggregated", func() bool { return c.report(id).LogStatus != yarn.LogsRunning && len(c.containers()) == 0 })
	logs := c.hadoop(logsCLI, "-applicationId", id.String())
	if i := slices.IndexFunc(before, func(dir string) bool { return !strings.Contains(logs, "Container: "+filepath.Base(dir)) }); i >= 0 {
		t.Errorf("the aggregated logs lack %s", before[i])
	}
}
