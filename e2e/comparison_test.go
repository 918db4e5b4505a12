//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
)

const capacityPrefix = "yarn.scheduler.capacity."

// TestRESTAndCommandsMatchHadoops does the same on Hadoop's daemons and on Heddle's, and compares the answers of REST, and
// the clusters as Java's command sees them. Both comparisons share one cluster of each kind, since Hadoop's is slow to start.
func TestRESTAndCommandsMatchHadoops(t *testing.T) {
	fields := map[harness.Kind]map[string]any{}
	seenByJava := map[harness.Kind][]string{}
	for _, kind := range []harness.Kind{harness.Heddle, harness.Hadoop} {
		t.Run(string(kind), func(t *testing.T) {
			c := newComparedCluster(t, "capacity.CapacityScheduler")
			c.start(kind, kind)
			fields[kind] = probeREST(c)
			seenByJava[kind] = compareCommands(c)
		})
	}
	if len(seenByJava) < 2 {
		t.Fatal("the clusters cannot be compared, since one has not got to the end")
	}
	compareFields(t, fields[harness.Hadoop], fields[harness.Heddle])
	for i, line := range commandLines {
		wantSameOutput(t, line, "-Hadoop's daemons +ours", seenByJava[harness.Hadoop][i], seenByJava[harness.Heddle][i], variesByCluster)
	}
}

// TestOtherSchedulersMatchHadoops has our node under both ResourceManagers, since the node makes no difference to these routes.
func TestOtherSchedulersMatchHadoops(t *testing.T) {
	for _, scheduler := range []string{"fair.FairScheduler", "fifo.FifoScheduler"} {
		t.Run(scheduler, func(t *testing.T) {
			fields := map[harness.Kind]map[string]any{}
			for _, kind := range []harness.Kind{harness.Heddle, harness.Hadoop} {
				t.Run(string(kind), func(t *testing.T) {
					c := newComparedCluster(t, scheduler)
					c.start(kind, harness.Heddle)
					fields[kind] = probeScheduler(c)
				})
			}
			compareFields(t, fields[harness.Hadoop], fields[harness.Heddle])
		})
	}
}

// newComparedCluster has a queue of each kind. The label gpu is configured, but not yet added.
func newComparedCluster(t *testing.T, scheduler string) *cluster {
	queues := map[string]string{capacityPrefix + "maximum-am-resource-percent": "0.5"}
	for key, value := range map[string]string{
		"queues":                              "default,etl,managed,flexible",
		"accessible-node-labels.gpu.capacity": "100",

		"default.capacity":               "25",
		"default.accessible-node-labels": " ",

		"etl.capacity":                            "75",
		"etl.accessible-node-labels":              "gpu",
		"etl.accessible-node-labels.gpu.capacity": "100",
		"etl.acl_submit_applications":             "ann staff",
		"etl.acl_administer_queue":                "ann",

		"managed.capacity":                        "0",
		"managed.accessible-node-labels":          " ",
		"managed.auto-create-child-queue.enabled": "true",
		"managed.leaf-queue-template.capacity":    "10",

		"flexible.capacity":                                          "0",
		"flexible.accessible-node-labels":                            " ",
		"flexible.auto-queue-creation-v2.enabled":                    "true",
		"flexible.auto-queue-creation-v2.template.max-parallel-apps": "4",
		"flexible.auto-queue-creation-v2.leaf-template.capacity":     "3w",
		"flexible.auto-queue-creation-v2.parent-template.capacity":   "2w",
	} {
		queues[capacityPrefix+"root."+key] = value
	}
	c := newCluster(t, harness.Options{Queues: queues, Settings: map[string]string{
		"yarn.resourcemanager.scheduler.class":           "org.apache.hadoop.yarn.server.resourcemanager.scheduler." + scheduler,
		"yarn.resourcemanager.resource-profiles.enabled": "true",
		"yarn.cluster.max-application-priority":          "9",
		"yarn.log-aggregation-enable":                    "true",
		"yarn.nodemanager.remote-app-log-dir":            t.TempDir(),
		"yarn.node-labels.enabled":                       "true",
		"yarn.node-labels.fs-store.root-dir":             "file://" + t.TempDir(),
	}})
	const profiles = `{"default": {"memory-mb": 2048, "vcores": 2}, "small": {"memory-mb": 1024, "vcores": 1}}`
	check(t, os.WriteFile(filepath.Join(c.ConfDir, "resource-profiles.json"), []byte(profiles), 0o644))
	return c
}
