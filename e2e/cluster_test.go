//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A cluster is a ResourceManager and its nodes as separate processes, with a client.
type cluster struct {
	*harness.Cluster
	t      *testing.T
	rm     *harness.Daemon
	peers  map[string]*harness.Daemon // in its place, with failover
	client *protocol.ApplicationsClient
}

// startCluster returns once every node is running. The daemons' logs are shown if the test fails.
func startCluster(t *testing.T, rm harness.Kind, nodes ...harness.Kind) *cluster {
	t.Helper()
	c := newCluster(t, harness.Options{})
	c.start(rm, nodes...)
	return c
}

// newCluster adds the test's own options to the usual ones, and starts nothing.
func newCluster(t *testing.T, o harness.Options) *cluster {
	t.Helper()
	settings := map[string]string{
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "100",
		"yarn.resourcemanager.connect.retry-interval.ms":          "500",
	}
	maps.Copy(settings, o.Settings)
	o.Dir, o.Binary, o.JavaOptions, o.Settings = workspace(t), heddle(t), []string{"-XX:TieredStopAtLevel=1"}, settings
	o.Failover = settings[protocol.FailoverKey] == "true"
	daemons, err := harness.NewCluster(o)
	check(t, err)
	c := &cluster{Cluster: daemons, t: t}
	c.client = protocol.NewApplicationsClient(c.options(harness.ClientAddress))
	t.Cleanup(c.close)
	return c
}

func (c *cluster) start(rm harness.Kind, nodes ...harness.Kind) {
	c.t.Helper()
	if c.Failover {
		c.startPair(rm)
	} else {
		c.rm = c.launch(c.ResourceManager(rm))
	}
	for _, kind := range nodes {
		c.launch(c.NodeManager(kind))
	}
	c.awaitNodes(len(nodes))
}

func (c *cluster) awaitNodes(count int) {
	c.t.Helper()
	await(c.t, "the nodes to register", func() bool {
		running, err := c.client.Nodes(c.t.Context(), []yarn.NodeState{yarn.NodeRunning})
		check(c.t, err)
		return len(running) == count
	})
}

func (c *cluster) launch(d *harness.Daemon, err error) *harness.Daemon {
	c.t.Helper()
	check(c.t, err)
	check(c.t, d.Start(c.t.Context()))
	return d
}

func (c *cluster) options(address string) protocol.Options {
	addresses := []string{c.Settings[address]}
	if c.Failover {
		addresses = []string{c.PeerAddress("rm1", address), c.PeerAddress("rm2", address)}
	}
	return protocol.Options{Addresses: addresses, User: "alice", RetryTimeout: waitTimeout}
}

func (c *cluster) close() {
	c.client.Close()
	if c.t.Failed() {
		for _, d := range c.Daemons {
			c.t.Logf("the log of %s ends:\n%s", d.Name, harness.Tail(d.Log))
		}
	}
	c.Close()
}

func (c *cluster) report(id yarn.AppID) yarn.AppReport {
	c.t.Helper()
	report, err := c.client.App(c.t.Context(), id)
	check(c.t, err)
	return report
}

func (c *cluster) apps(filter yarn.AppFilter) []yarn.AppReport {
	c.t.Helper()
	apps, err := c.client.Apps(c.t.Context(), filter)
	check(c.t, err)
	return apps
}

func (c *cluster) killApp(id yarn.AppID) {
	c.t.Helper()
	_, err := c.client.Kill(c.t.Context(), id, "done with it")
	check(c.t, err)
}

func (c *cluster) awaitEnd(id yarn.AppID) {
	c.t.Helper()
	await(c.t, "the application to end", func() bool { return c.report(id).State.Ended() })
}

func (c *cluster) awaitLogs(id yarn.AppID) {
	c.t.Helper()
	await(c.t, "the logs to be aggregated", func() bool { return c.report(id).LogStatus == yarn.LogsSucceeded })
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	return c.Command(c.t.Context(), program, args...)
}

// heddle runs our command, checks its exit status, and returns its output.
func (c *cluster) heddle(status int, args ...string) string {
	c.t.Helper()
	return run(c.t, c.command(c.Binary, args...), status)
}

// shellApp is an application whose AM is a line of shell, in which $OUT is the cluster's folder.
func (c *cluster) shellApp(id yarn.AppID, line string) yarn.Submission {
	return yarn.Submission{
		ID: id, Name: "shell line", Type: "SHELL", Queue: yarn.DefaultQueue,
		AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: yarn.Size(1024, 1)}},
		AM:     yarn.ContainerLaunchContext{Env: map[string]string{"OUT": c.Dir}, Command: []string{line}},
	}
}

// startSleeper starts an application whose AM only sleeps, and returns that AM's pid.
func (c *cluster) startSleeper() (id yarn.AppID, pid int) {
	c.t.Helper()
	app, err := c.client.NewApplication(c.t.Context())
	check(c.t, err)
	check(c.t, c.client.Submit(c.t.Context(), c.shellApp(app.ID, fmt.Sprintf(`sh -c 'echo $$ >"$OUT/%s"; exec sleep 900'`, app.ID))))
	await(c.t, "the ApplicationMaster to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(c.Dir, app.ID.String()))
		pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
		return err == nil && c.runs(pid)
	})
	return app.ID, pid
}

func (c *cluster) runs(pid int) bool {
	_, found := processesOf(c.Dir)[pid]
	return found
}

func (c *cluster) webAddress() string {
	if c.Failover {
		return c.PeerAddress(c.awaitActive(), harness.WebAddress)
	}
	return c.Settings[harness.WebAddress]
}

func (c *cluster) lastNode() *harness.Daemon { return c.Daemons[len(c.Daemons)-1] }

func countInLog(d *harness.Daemon, text string) int {
	log, _ := os.ReadFile(d.Log)
	return bytes.Count(log, []byte(text))
}
