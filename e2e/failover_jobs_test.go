//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// A JVM that is starting can starve ZooKeeper for seconds.
var unhurried = map[string]string{harness.ZooKeeperTimeout: "15000"}

func TestSparkOutlivesAFailover(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	c := newPair(t, unhurried)
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	flags := []string{"--master", "yarn", "--deploy-mode", "cluster", "--conf", "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1"}
	end := begin(t, c.Command(t.Context(), "spark-submit", append(flags, tally(t, c.Dir, "--pause")...)...))
	id := c.awaitPause()
	before := c.containers()

	c.killActive()
	c.awaitRecovery(id, yarn.AppRunning, 3)
	for _, marker := range glob(c.Dir, "paused-*") {
		check(t, os.Remove(marker))
	}
	wantMatch(t, end(0), `final status: SUCCEEDED`)
	checkTally(t, c.Dir)
	if all := c.containers(); len(all) != 3 || !slices.Equal(all, before) {
		t.Errorf("the job ran in %v, want only the master and the two executors from before the failover: %v", all, before)
	}
}

// One map has ended before the failover, one runs through it, and the successor grants the reducer.
func TestMapReduceOutlivesAFailover(t *testing.T) {
	inLongSet(t)
	settings := withFailover(unhurried)
	settings["mapreduce.job.reduce.slowstart.completedmaps"] = "1"
	c := startHDFSCluster(t, settings, harness.Heddle, harness.Heddle)
	want, marker := c.putTexts("/in", 2), filepath.Join(c.Dir, "paused")
	cmd, err := c.Java(t.Context(), harness.FullHadoop, "org.apache.hadoop.util.RunJar",
		c.compile("Pauses.java", c.hadoopJars()), "Pauses", "/in", "/out", marker)
	check(t, err)
	end := begin(t, cmd)
	await(t, "a map to pause", func() bool { return len(glob(marker)) == 1 && len(c.containers()) == 3 })
	id, err := yarn.ParseAppID(filepath.Base(filepath.Dir(c.containers()[0])))
	check(t, err)
	c.awaitRecovery(id, yarn.AppRunning, 2)

	c.killActive()
	c.awaitRecovery(id, yarn.AppRunning, 2)
	check(t, os.Remove(marker))
	output := end(0)
	c.wantCounts("/out", want)
	wantMatch(t, output, `Launched map tasks=2$`, `Launched reduce tasks=1$`, `Failed Shuffles=0$`)
	if attempt := c.succeeded(output).Attempt.Number; attempt != 1 {
		t.Errorf("it took %d attempts", attempt)
	}
}
