//go:build e2e

package e2e

import (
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

func TestSparkOutlivesAKilledResourceManager(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	c := startCluster(t, harness.Heddle, harness.Heddle, harness.Heddle)
	id, finish := c.pauseSpark()
	processes := processesOf(c.Dir)
	delete(processes, c.rm.PID())

	check(t, c.rm.Kill())
	check(t, c.rm.Start(t.Context()))
	c.awaitRecovery(id, yarn.AppRunning, 3)
	for pid, command := range processes {
		if !c.runs(pid) {
			t.Errorf("process %d did not outlive the restart: %.300s", pid, command)
		}
	}
	finish()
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
		t.Fatal("the ApplicationMaster did not outlive the ResourceManager")
	}

	c.killApp(id)
	await(t, "the new ResourceManager to stop the old ApplicationMaster", func() bool { return !c.runs(pid) })
}
