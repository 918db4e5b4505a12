//go:build e2e

package e2e

import (
	"maps"
	"os"
	"testing"

	"heddle/e2e/harness"
)

// The containers are no larger than `heddle run` asks, and the nodes check their memory often.
func TestRunHasRoomForHadoopsClient(t *testing.T) {
	inLongSet(t)
	installHadoopClient(t, harness.FullHadoop)
	for checksVirtual, taskMemory := range map[string]string{"false": "64m", "true": "1g"} {
		t.Run("vmem-check-enabled="+checksVirtual, func(t *testing.T) {
			root := t.TempDir()
			settings := map[string]string{
				"yarn.scheduler.minimum-allocation-mb": "32", "yarn.nodemanager.container-monitor.interval-ms": "100",
				"yarn.nodemanager.vmem-check-enabled": checksVirtual, "yarn.resourcemanager.am.max-attempts": "1",
			}
			maps.Copy(settings, shelfSettings(root))
			c := newCluster(t, harness.Options{Settings: settings})
			c.start(harness.Heddle, harness.Heddle)
			c.beginRun("-n", "4", "--memory", taskMemory, "--output", "shelf://box@store/out", "--then", "echo $HEDDLE_OUTPUT $(wc -c)",
				"--", "head", "-c", "100000000", "/dev/zero").wantLines(nil)
			await(t, "the JVMs to end", func() bool { return len(jvmsOf(c.Dir)) == 0 })
			if got, err := os.ReadFile(root + "/box/out/then"); string(got) != "shelf://box@store/out 400000000\n" {
				t.Errorf("--then printed %q, %v", got, err)
			}
		})
	}
}
