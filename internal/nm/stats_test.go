package nm

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func (c *cluster) scrapeMetrics() string {
	var port int32
	c.with(func() { port = c.registrations[0].HTTPPort })
	reply, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/metrics", port))
	ok(c.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	ok(c.t, err)
	return string(body)
}

func TestTheMetricsCountLocalizationsLaunchesAndEnds(t *testing.T) {
	c := startCluster(t, nil)
	am := c.am(1)
	missing := shell("true")
	missing.Resources = fileResource(t, c.dir+"/tool", "")
	ok(t, os.Remove(c.dir+"/tool"))
	for _, launch := range []yarn.ContainerLaunchContext{shell("true"), shell("exit 3"), missing} {
		c.awaitEnd(t, am.start(launch))
	}
	scrape := c.scrapeMetrics()
	for _, want := range []string{
		"heddle_node_localization_duration_seconds_count 3",
		"heddle_node_localization_failures_total 1",
		"heddle_node_launch_duration_seconds_count 2",
		"heddle_node_launch_failures_total 0",
		"heddle_node_heartbeat_failures_total 0",
		`heddle_node_containers_ended_total{outcome="succeeded"} 1`,
		`heddle_node_containers_ended_total{outcome="failed"} 2`,
		`heddle_rpc_duration_seconds_count{protocol="ContainerManagementProtocol",method="startContainers"} 3`,
	} {
		if !strings.Contains(scrape, want+"\n") {
			t.Errorf("no %s in\n%s", want, scrape)
		}
	}

	c.with(func() { c.down = true })
	eventually(t, "a heartbeat has failed", func() bool { return !strings.Contains(c.scrapeMetrics(), "heartbeat_failures_total 0\n") })
}
