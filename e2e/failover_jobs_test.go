//go:build e2e

package e2e

import (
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
	id, finish := c.pauseSpark()
	c.killActive()
	c.awaitRecovery(id, yarn.AppRunning, 3)
	finish()
}

// The successor grants the reducer.
func TestMapReduceOutlivesAFailover(t *testing.T) {
	inLongSet(t)
	c := startHDFSCluster(t, withFailover(unhurried), harness.Heddle, harness.Heddle)
	id, finish := c.pauseMapReduce()
	c.awaitRecovery(id, yarn.AppRunning, 2)
	c.killActive()
	c.awaitRecovery(id, yarn.AppRunning, 2)
	finish()
}
