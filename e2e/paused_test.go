//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// These jobs hold still while a test does something to the daemons.

// awaitPause waits until the cluster's one application holds a task in each of two executors.
func (c *cluster) awaitPause() yarn.AppID {
	c.t.Helper()
	var apps []yarn.AppReport
	await(c.t, "the job to pause", func() bool {
		var err error
		apps, err = c.client.Apps(c.t.Context(), yarn.AppFilter{})
		check(c.t, err)
		if len(apps) > 0 && apps[0].State.Ended() {
			c.t.Fatalf("the job ended early: %s", apps[0].Diagnostics)
		}
		return len(apps) > 0 && len(glob(c.Dir, "paused-*")) == 2
	})
	return apps[0].ID
}

// resume lets the tasks that have paused go on.
func (c *cluster) resume() {
	c.t.Helper()
	for _, marker := range glob(c.Dir, "paused-*") {
		check(c.t, os.Remove(marker))
	}
}

// pauseSpark returns once a job in cluster mode has a task in each of two executors. finish lets it go on, and checks
// that it gets its answer in those containers.
func (c *cluster) pauseSpark() (id yarn.AppID, finish func()) {
	t := c.t
	flags := []string{"--master", "yarn", "--deploy-mode", "cluster", "--conf", "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1"}
	submit := c.Command(t.Context(), "spark-submit", append(flags, tally(t, c.Dir, "--pause")...)...)
	submit.Env = append(submit.Env, "SPARK_LOCAL_IP=127.0.0.1")
	end := begin(t, submit)
	id = c.awaitPause()
	before := c.containers()
	return id, func() {
		c.resume()
		wantMatch(t, end(0), `final status: SUCCEEDED`)
		checkTally(t, c.Dir)
		if all := c.containers(); len(all) != 3 || !slices.Equal(all, before) {
			t.Errorf("the job ran in %v, want only the ApplicationMaster and the two executors that it paused in: %v", all, before)
		}
	}
}

// pauseMapReduce returns once, on a cluster of one node, one map has ended, one runs, and the reducer is yet to be asked
// for. finish lets the job go on, and checks that it gets its answer and repeats nothing.
func (c *hdfsCluster) pauseMapReduce() (id yarn.AppID, finish func()) {
	t := c.t
	want, marker := c.putTexts("/in", 2), filepath.Join(c.Dir, "paused-map")
	cmd, err := c.Java(t.Context(), harness.FullHadoop, "org.apache.hadoop.util.RunJar",
		c.compile("Pauses.java", c.hadoopJars()), "Pauses", "/in", "/out", marker)
	check(t, err)
	end := begin(t, cmd)
	await(t, "one map to pause, and the other to end", func() bool {
		return len(glob(marker)) == 1 && len(c.containers()) == 3 && len(glob(c.Dir, "node1/local/usercache/*/appcache/*/container_*")) == 2 &&
			len(glob(c.Dir, "node1/local/usercache/*/appcache/*/output/*/file.out")) == 1
	})
	id, err = yarn.ParseAppID(filepath.Base(filepath.Dir(c.containers()[0])))
	check(t, err)
	return id, func() {
		c.resume()
		output := end(0)
		c.wantCounts("/out", want)
		wantMatch(t, output, `Launched map tasks=2$`, `Launched reduce tasks=1$`, `Failed Shuffles=0$`)
		if attempt := c.succeeded(output).Attempt.Number; attempt != 1 {
			t.Errorf("it took %d attempts", attempt)
		}
	}
}
