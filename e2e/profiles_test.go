//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
)

// TestDistributedShellAsksByProfile needs the profiles twice: its client sizes the AM, and its AM the task. Both put
// their own memory and vcores over a profile's, so it shows only in a custom type.
func TestDistributedShellAsksByProfile(t *testing.T) {
	inLongSet(t)
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	settings := allSettings(mapReduceSettings(home), map[string]string{
		"yarn.nodemanager.aux-services": "", "yarn.log-aggregation-enable": "false", "yarn.resourcemanager.resource-profiles.enabled": "true",
		"yarn.resource-types": "example.com/gpu", "yarn.nodemanager.resource-type.example.com/gpu": "8",
	})
	c := &hdfsCluster{home: home, cluster: newCluster(t, harness.Options{Settings: settings, Queues: map[string]string{
		capacityPrefix + "root.queues": "default", capacityPrefix + "root.default.capacity": "100",
		capacityPrefix + "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
	}})}
	const profiles = `{"default": {"memory-mb": 1024, "vcores": 1}, "medium": {"memory-mb": 1024, "vcores": 1, "example.com/gpu": 1},
		"large": {"memory-mb": 1024, "vcores": 1, "example.com/gpu": 3}}`
	check(t, os.WriteFile(filepath.Join(c.ConfDir, "resource-profiles.json"), []byte(profiles), 0o644))
	c.prepareJVMs()
	t.Setenv("JAVA_TOOL_OPTIONS", os.Getenv("JAVA_TOOL_OPTIONS")+" -Duser.home="+c.Dir) // where it stages its files
	c.start(harness.Heddle, harness.Heddle)

	jar := c.example("distributedshell")
	nodes := filepath.Join(c.Dir, "nodes.json") // the task looks, since an ended container's report has no custom types
	look := "curl -sf -o " + nodes + " http://" + c.Settings[harness.WebAddress] + "/ws/v1/cluster/nodes"
	c.succeeded(c.jar(jar, "org.apache.hadoop.yarn.applications.distributedshell.Client", "-jar", jar, "-shell_command", look,
		"-master_resource_profile", "medium", "-container_resource_profile", "large"))
	answer, err := os.ReadFile(nodes)
	check(t, err)
	wantMatch(t, string(answer), `"usedResource":[^\]]*"name":"example.com/gpu","value":4,`) // 1 and 3
}
