//go:build e2e

package e2e

import (
	"os"
	"slices"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// containers returns the log folders of all the containers that were ever started.
func (c *cluster) containers() []string { return glob(c.Dir, "node*/logs/application_*/container_*") }

// awaitRecovery waits until the ResourceManager has an application in the given state again, with n containers.
func (c *cluster) awaitRecovery(id yarn.AppID, state yarn.AppState, n int32) {
	c.t.Helper()
	await(c.t, "the application to be recovered", func() bool {
		report := c.report(id)
		if report.Attempt.Number != 1 || report.State.Ended() {
			c.t.Fatalf("after the restart: %+v; want the first attempt to go on", report)
		}
		return report.State == state && report.Usage.Containers == n
	})
}

// awaitPause waits until the cluster's one application, jobs/tally.py, holds a task in each of two executors.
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

func TestSparkOutlivesAKilledResourceManager(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	c := startCluster(t, harness.Heddle, harness.Heddle, harness.Heddle)
	flags := []string{"--master", "yarn", "--deploy-mode", "cluster", "--conf", "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1"}
	submit := c.Command(t.Context(), "spark-submit", append(flags, tally(t, c.Dir, "--pause")...)...)
	submit.Env = append(submit.Env, "SPARK_LOCAL_IP=127.0.0.1")
	end := begin(t, submit)
	id := c.awaitPause()
	containers, processes := c.containers(), processesOf(c.Dir)
	delete(processes, c.rm.PID())

	check(t, c.rm.Kill())
	check(t, c.rm.Start(t.Context()))
	c.awaitRecovery(id, yarn.AppRunning, 3)
	for pid, command := range processes {
		if !c.runs(pid) {
			t.Errorf("process %d did not outlive the restart: %.300s", pid, command)
		}
	}
	for _, marker := range glob(c.Dir, "paused-*") {
		check(t, os.Remove(marker))
	}

	wantMatch(t, end(0), `final status: SUCCEEDED`)
	checkTally(t, c.Dir)
	if all := c.containers(); len(all) != 3 || !slices.Equal(all, containers) {
		t.Errorf("the job ran in %v, want only the master and the two executors from before the restart: %v", all, containers)
	}
}

func TestStoppedResourceManagerLeavesContainersRunning(t *testing.T) {
	inLongSet(t)
	c := startCluster(t, harness.Heddle, harness.Heddle)
	id, pid := c.startSleeper()

	check(t, c.rm.Stop())
	check(t, c.rm.Start(t.Context()))
	c.awaitRecovery(id, yarn.AppAccepted, 1)
	c.startSleeper() // once this runs, the node has had any orders that the restart brought
	if !c.runs(pid) {
		t.Fatal("the master did not outlive the ResourceManager")
	}

	_, err := c.client.Kill(t.Context(), id, "done with it")
	check(t, err)
	await(t, "the new ResourceManager to stop the old master", func() bool { return !c.runs(pid) })
}
