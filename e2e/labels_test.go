//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

const handlerKey = "yarn.resourcemanager.placement-constraints.handler"

// TestLabelsComeFromHadoopAndStay manages labels with Java's commands: on Hadoop's ResourceManager, on ours once it has
// taken that one's place, and on ours after it has been killed.
func TestLabelsComeFromHadoopAndStay(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Settings: map[string]string{
		"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": "file://" + t.TempDir(),
	}})
	java := c.startJavaCommands()
	succeeds := func(line string, patterns ...string) {
		t.Helper()
		wantMatch(t, java(line), append(patterns, "^exit status 0$")...)
	}
	c.start(harness.Hadoop)
	succeeds("rmadmin -addToClusterNodeLabels gpu,old")
	succeeds("rmadmin -replaceLabelsOnNode 127.0.0.2=gpu")
	check(t, c.rm.Kill())
	check(t, c.rm.Start(t.Context())) // which writes those to its mirror, and the next to its log
	succeeds("rmadmin -addToClusterNodeLabels spot(exclusive=false)")
	succeeds("rmadmin -removeFromClusterNodeLabels old")
	check(t, c.rm.Kill())

	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	first, second := c.Daemons[2].Addresses[0], c.Daemons[3].Addresses[0]
	succeeds("cluster --list-node-labels", "^Node Labels: <gpu:exclusivity=true>,<spot:exclusivity=false>$")
	succeeds("node -status "+first, "Node-Labels : gpu$")
	succeeds("rmadmin -addToClusterNodeLabels ssd")
	succeeds("rmadmin -replaceLabelsOnNode " + second + "=ssd -failOnUnknownNodes")
	succeeds("rmadmin -removeFromClusterNodeLabels gpu")

	check(t, c.rm.Kill())
	check(t, c.rm.Start(t.Context()))
	c.awaitNodes(2)
	succeeds("cluster --list-node-labels", "^Node Labels: <spot:exclusivity=false>,<ssd:exclusivity=true>$")
	succeeds("node -status "+first, "Node-Labels : $")
	succeeds("node -status "+second, "Node-Labels : ssd$")
}

// startShellCluster has three nodes with two GPUs each, and what DistributedShell needs without HDFS.
func startShellCluster(t *testing.T, handler string) *hdfsCluster {
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	settings := allSettings(mapReduceSettings(home), map[string]string{
		"yarn.nodemanager.aux-services": "", "yarn.log-aggregation-enable": "false", handlerKey: handler,
		"yarn.node-labels.enabled": "true", "yarn.resource-types": "example.com/gpu", "yarn.nodemanager.resource-type.example.com/gpu": "2",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "100",
	})
	const prefix = capacityPrefix
	c := &hdfsCluster{home: home, cluster: newCluster(t, harness.Options{Settings: settings, Queues: map[string]string{
		prefix + "root.queues": "default", prefix + "root.default.capacity": "100", prefix + "maximum-am-resource-percent": "1",
		prefix + "root.accessible-node-labels.ssd.capacity": "100", prefix + "root.default.accessible-node-labels.ssd.capacity": "100",
		prefix + "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
	}})}
	c.prepareJVMs()
	t.Setenv("JAVA_TOOL_OPTIONS", os.Getenv("JAVA_TOOL_OPTIONS")+" -Duser.home="+c.Dir) // where it stages its files
	c.start(harness.Heddle, harness.Heddle, harness.Heddle, harness.Heddle)
	return c
}

// shellHosts runs DistributedShell, and counts its tasks by host. Each waits for all the others, so they run at once.
func (c *hdfsCluster) shellHosts(tasks int, args ...string) (byHost map[string]int) {
	c.t.Helper()
	jar, marks, script := c.example("distributedshell"), c.t.TempDir(), filepath.Join(c.Dir, "mark.sh")
	text := fmt.Sprintf(`cd '%s' && : >"$NM_HOST+$CONTAINER_ID" && until [ "$(ls | wc -l)" -ge %d ]; do sleep 0.1; done`, marks, tasks)
	check(c.t, os.WriteFile(script, []byte(text), 0o644))
	c.succeeded(c.jar(jar, append([]string{
		"org.apache.hadoop.yarn.applications.distributedshell.Client", "-jar", jar, "-master_memory", "512", "-timeout", "120000",
		"-shell_command", "sh " + script, // each task would rename a -shell_script, which fails the second time without HDFS
	}, args...)...))
	byHost = map[string]int{}
	for _, mark := range glob(marks, "*") {
		host, _, _ := strings.Cut(filepath.Base(mark), "+")
		byHost[host]++
	}
	return byHost
}

func wantSpread(t *testing.T, what string, byHost map[string]int, want ...int) {
	t.Helper()
	if !slices.Equal(slices.Sorted(maps.Values(byHost)), want) {
		t.Errorf("%s: tasks ran on %v, want %v on a host each", what, byHost, want)
	}
}

func TestLabelsAndGPUsPlaceDistributedShell(t *testing.T) {
	inLongSet(t)
	c := startShellCluster(t, "scheduler")
	wantSpread(t, "two GPUs each",
		c.shellHosts(3, "-num_containers", "3", "-container_resources", "memory-mb=128,vcores=1,example.com/gpu=2"), 1, 1, 1)
	for _, line := range []string{"rmadmin -addToClusterNodeLabels ssd", "rmadmin -replaceLabelsOnNode 127.0.0.3=ssd"} {
		wantMatch(t, c.ourCommand(line), "^exit status 0$")
	}
	if got := c.shellHosts(3, "-num_containers", "3", "-node_label_expression", "ssd"); got["127.0.0.3"] != 3 {
		t.Errorf("tasks with a label ran on %v", got)
	}
}

// The scheduler spreads containers by itself, so each job also has a constraint that spreading would break.
func TestConstraintsPlaceDistributedShell(t *testing.T) {
	inLongSet(t)
	for _, handler := range []string{"scheduler", "placement-processor"} {
		t.Run(handler, func(t *testing.T) {
			c := startShellCluster(t, handler)
			wantSpread(t, "four beside one, and two away from it", c.shellHosts(7, "-placement_spec",
				"db(1),NOTIN,NODE,db:cache(4),IN,NODE,db:web(2),AND(NOTIN,NODE,db:NOTIN,NODE,web)"), 1, 1, 5)
			wantSpread(t, "at most three together, beside one of two", c.shellHosts(8, "-placement_spec",
				"db(2),NOTIN,NODE,db:cache(6),AND(IN,NODE,db:CARDINALITY,NODE,cache,0,2)"), 4, 4)
		})
	}
}
