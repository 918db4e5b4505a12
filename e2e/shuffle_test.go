//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// shufflePort is one for a service of the first node.
func shufflePort(t *testing.T) string {
	t.Helper()
	address, err := harness.FreeAddress("127.0.0.2")
	check(t, err)
	_, port, _ := net.SplitHostPort(address)
	return port
}

// On one node, Spark by default asks the service only where the files are.
func TestSparkShuffleOutlivesItsExecutors(t *testing.T) { scaleDown(t, false) }

// Here the service sends the blocks, as it would to another host: the small ones to memory, the large to disk.
func TestSparkShuffleWithAuthentication(t *testing.T) {
	scaleDown(t, true, "shuffle.readHostLocalDisk=false", "network.maxRemoteBlockSizeFetchToMem=200k")
}

func scaleDown(t *testing.T, authenticate bool, settings ...string) {
	inLongSet(t)
	useSpark(t)
	c := startCluster(t, harness.Heddle)
	service := shufflePort(t)
	c.Settings["yarn.nodemanager.aux-services"] = "spark_shuffle"
	c.Settings["spark.shuffle.service.port"] = service
	c.Settings["spark.authenticate"] = fmt.Sprint(authenticate)
	c.launch(c.NodeManager(harness.Heddle))

	args := []string{"--master", "yarn"}
	args = withSparkConf(args, settings...)
	args = withSparkConf(args,
		fmt.Sprint("authenticate=", authenticate), "shuffle.service.port="+service,
		"shuffle.service.enabled=true", "shuffle.service.fetch.rdd.enabled=true", "yarn.stagingDir="+c.Dir,
		"dynamicAllocation.enabled=true", "dynamicAllocation.shuffleTracking.enabled=false",
		"dynamicAllocation.executorIdleTimeout=2s", "dynamicAllocation.maxExecutors=1",
	)
	run(t, c.Command(t.Context(), "spark-submit", append(args, job(t, "outlives.py"), c.Dir)...), 0)
	checkOutlived(t, c.Dir)
}

func checkOutlived(t *testing.T, dir string) {
	t.Helper()
	var got struct {
		Sums          []int
		Readers       []string
		Count, Cached int
	}
	text, err := os.ReadFile(filepath.Join(dir, "answer.json"))
	check(t, err)
	check(t, json.Unmarshal(text, &got))
	want := make([]int, 3)
	for n := range 3000 {
		want[n%3] += n
	}
	if !slices.Equal(got.Sums, want) || got.Count != 3000 || got.Cached != 4 {
		t.Errorf("the answer is %s, want sums of %v, a count of 3000, and 4 cached blocks", text, want)
	}
	text, err = os.ReadFile(filepath.Join(dir, "maps"))
	check(t, err)
	writers := strings.Fields(string(text))
	if len(writers) != 4 || slices.ContainsFunc(got.Readers, func(id string) bool { return slices.Contains(writers, id) }) {
		t.Errorf("maps ran in %v and reducers in %v; want each of 4 maps run once, and read by a new executor", writers, got.Readers)
	}
}
