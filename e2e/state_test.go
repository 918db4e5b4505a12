//go:build e2e

package e2e

import (
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

func TestFailoverKeepsResourceSeconds(t *testing.T) {
	inLongSet(t)
	c := newPair(t, nil)
	c.start(harness.Heddle, harness.Heddle)
	submitted := time.Now()
	id, _ := c.startSleeper()
	running := time.Now()
	await(t, "some usage", func() bool { return c.report(id).Usage.VCoreSeconds >= 2 })

	c.killActive()
	c.awaitRecovery(id, yarn.AppAccepted, 1)
	least := time.Since(running)
	got := time.Duration(c.report(id).Usage.MemorySeconds) * time.Second / 1024
	if most := time.Since(submitted); got < least || got > most {
		t.Errorf("the ApplicationMaster's container counts for %v, and has run for %v to %v", got, least, most)
	}
}

func TestAFrozenResourceManagerLosesNoNode(t *testing.T) {
	inLongSet(t)
	const expiry = 4 * time.Second
	c := newCluster(t, harness.Options{Settings: map[string]string{"yarn.nm.liveness-monitor.expiry-interval-ms": "4000"}})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle, harness.Heddle)
	id, pid := c.startSleeper()
	for range 3 { // after each thaw, the heartbeats race the search for late nodes
		check(t, c.rm.Freeze())
		time.Sleep(expiry + time.Second)
		check(t, c.rm.Thaw())
		used := c.report(id).Usage.VCoreSeconds
		await(t, "a second to pass", func() bool { return c.report(id).Usage.VCoreSeconds > used+1 })
	}
	if report := c.report(id); report.Attempt.Number != 1 || !c.runs(pid) {
		t.Errorf("the ApplicationMaster runs: %v; the report is %+v", c.runs(pid), report)
	}
	c.killApp(id)
	await(t, "the ApplicationMaster to be stopped", func() bool { return !c.runs(pid) })
}
