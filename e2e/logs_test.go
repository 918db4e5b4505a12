//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

const logsCLI = "org.apache.hadoop.yarn.client.cli.LogsCLI"

// streamer is an AM that logs the numbered lines up to the number in $OUT/lines, and then waits for a higher one. It holds its log
// open throughout, and rotates it when $OUT/rotate appears. A later attempt only sleeps.
const streamer = `import os, sys, time
if "_01_000001" not in os.environ["CONTAINER_ID"]:
    time.sleep(900)
path = sys.argv[1] + "/app.log"
log, n = open(path, "w"), 0
while True:
    until = int(open(os.environ["OUT"] + "/lines").read() or 0)
    while n < until:
        n += 1
        log.write("line %d of the stream\n" % n)
    log.flush()
    if os.path.exists(os.environ["OUT"] + "/rotate"):
        log.close()
        os.rename(path, "%s.%d" % (path, n))
        log = open(path, "w")
        os.remove(os.environ["OUT"] + "/rotate")
    time.sleep(0.05)
`

func startLogCluster(t *testing.T, more map[string]string, nodes ...harness.Kind) *hdfsCluster {
	settings := map[string]string{
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "100",
		"yarn.nodemanager.log-aggregation.compression-type":       "gz",
	}
	maps.Copy(settings, more)
	c := startHDFS(t, harness.Options{Settings: settings, HDFSPermissions: true, HDFSSite: map[string]string{
		"dfs.replication": "1", "dfs.namenode.safemode.extension": "0", "dfs.heartbeat.interval": "1",
	}}, 1)
	c.start(harness.Heddle, nodes...)
	return c
}

// submitLogger returns the application, and the container of its first AM once that has been granted.
func (c *hdfsCluster) submitLogger(line string, context yarn.LogAggregationContext, attempts int32) (yarn.AppID, yarn.ContainerReport) {
	app, err := c.client.NewApplication(c.t.Context())
	check(c.t, err)
	submission := c.shellApp(app.ID, line)
	submission.LogAggregation = context
	submission.MaxAttempts = attempts
	check(c.t, c.client.Submit(c.t.Context(), submission))
	var containers []yarn.ContainerReport
	await(c.t, "the ApplicationMaster's container", func() bool {
		containers, _ = c.client.Containers(c.t.Context(), yarn.AttemptID{App: app.ID, Number: 1}) // it fails until the attempt exists
		return len(containers) > 0
	})
	return app.ID, containers[0]
}

// stored joins the contents of all that alice's application has in HDFS.
func (c *hdfsCluster) stored(id yarn.AppID) string {
	var text strings.Builder
	dir := fmt.Sprintf("/logs/alice/bucket-logs-tfile/%04d/%v/", id.Seq, id)
	entries, _ := c.files.ReadDir(dir) // there is none before the first roll
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".tmp") {
			continue
		}
		file, err := c.files.ReadFile(dir + entry.Name())
		check(c.t, err)
		check(c.t, logagg.Read(bytes.NewReader(file), func(_ logagg.Header, log logagg.Log) error {
			_, err := io.Copy(&text, log.Content)
			return err
		}))
	}
	return text.String()
}

func (c *hdfsCluster) ourLogs(args ...string) string {
	c.t.Helper()
	return c.heddle(0, append([]string{"logs"}, args...)...)
}

func (c *hdfsCluster) containerPage(id yarn.ContainerID, file string) string {
	c.t.Helper()
	url := fmt.Sprintf("http://%s/cluster/container/%v?user.name=alice&file=%s", c.Settings[harness.WebAddress], id, file)
	_, page := getPage(c.t, url)
	return page
}

var (
	streamLine = regexp.MustCompile(`line (\d+) of the stream\n`)
	// betweenSegments is what Hadoop prints between two files, which may be in the middle of a line.
	betweenSegments = regexp.MustCompile(`(?s)\nEnd of LogType:app.log\n.*?LogContents:\n`)
)

// wantStream checks that output has each of the streamer's first lines once, and in order.
func wantStream(t *testing.T, reader, output string, lines int) {
	t.Helper()
	found := streamLine.FindAllStringSubmatch(betweenSegments.ReplaceAllString(output, ""), -1)
	for i, match := range found {
		if match[1] != strconv.Itoa(i+1) {
			t.Fatalf("%s has line %s in the place of line %d", reader, match[1], i+1)
		}
	}
	if len(found) != lines || strings.Contains(output, "\x00") {
		t.Fatalf("%s has %d lines, want %d, or it has zeros. It ends:\n%s", reader, len(found), lines, output[max(0, len(output)-2000):])
	}
}

func TestRolledLogsOutliveTheirNode(t *testing.T) {
	inLongSet(t)
	c := startLogCluster(t, map[string]string{
		"yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds": "1",
		"yarn.nodemanager.log-aggregation.debug-enabled":                    "true",
		"yarn.nm.liveness-monitor.expiry-interval-ms":                       "8000",
		nodeRecovery: "true",
	}, harness.Heddle)
	node := c.lastNode()
	in := func(name string) string { return filepath.Join(c.Dir, name) }
	check(t, os.WriteFile(in("streamer.py"), []byte(streamer), 0o644))
	check(t, os.WriteFile(in("lines"), nil, 0o644))
	id, am := c.submitLogger("python3 $OUT/streamer.py <LOG_DIR>", yarn.LogAggregationContext{RolledInclude: `app\.log`}, 2)
	followed, err := os.Create(in("followed"))
	check(t, err)
	defer followed.Close()
	follower := c.Command(t.Context(), heddle(t), "logs", "-applicationId", id.String(), "-log_files", "app.log", "-f")
	follower.Stdout = followed
	check(t, follower.Start())
	// write returns when the store has the lines.
	write := func(lines int) {
		check(t, os.WriteFile(in("lines"), fmt.Append(nil, lines), 0o644))
		await(t, "the lines to roll", func() bool { return strings.HasSuffix(c.stored(id), fmt.Sprintf("line %d of the stream\n", lines)) })
	}

	write(50_000)
	check(t, os.WriteFile(in("rotate"), nil, 0o644))
	await(t, "the rotated file to be retired", func() bool {
		return len(glob(in("rotate"))) == 0 && len(glob(c.Dir, "node1/logs/*/*/app.log.*")) == 0
	})
	write(80_000)
	c.crashAndReturn(func() {}, node)
	write(120_000)
	if status := c.report(id).LogStatus; status != yarn.LogsRunning {
		t.Errorf("while the logs roll, their status is %v", status)
	}
	byContainer := []string{"-applicationId", id.String(), "-containerId", am.ID.String(), "-log_files", "app.log"}
	wantStream(t, "heddle logs", c.ourLogs("-applicationId", id.String(), "-log_files", "app.log"), 120_000)
	wantStream(t, "yarn logs", c.hadoop(logsCLI, byContainer...), 120_000)
	wantMatch(t, c.containerPage(am.ID, "app.log"), "^line 120000 of the stream$")

	check(t, node.Kill())
	for pid, command := range processesOf(in("node1")) { // the machine is lost, with its containers and its disks
		if process, err := os.FindProcess(pid); err == nil && strings.Contains(command, "streamer.py") {
			_ = process.Kill() // it may have gone with its parent
		}
	}
	check(t, os.RemoveAll(in("node1/logs")))
	c.launch(c.NodeManager(harness.Heddle))
	await(t, "the next attempt", func() bool { return len(glob(c.Dir, "node2/logs/*/container_*")) > 0 })
	output := c.ourLogs("-applicationId", id.String(), "-log_files", "app.log")
	wantStream(t, "heddle logs without the node", output, 120_000)
	wantMatch(t, output, "may be missing: what "+am.ID.String()+" has written since")
	wantStream(t, "yarn logs without the node", c.hadoop(logsCLI, byContainer...), 120_000)
	wantMatch(t, c.containerPage(am.ID, "app.log"), "^line 120000 of the stream$", "the aggregated logs")
	if report := c.report(id); report.State.Ended() || report.LogStatus != yarn.LogsRunningWithFailure {
		t.Errorf("without the node, the application is %v, and its logs are %v", report.State, report.LogStatus)
	}

	c.killApp(id)
	check(t, follower.Wait())
	text, err := os.ReadFile(in("followed"))
	check(t, err)
	wantStream(t, "heddle logs -f", string(text), 120_000)
	wantStream(t, "yarn logs after the end", c.hadoop(logsCLI, "-applicationId", id.String(), "-log_files", "app.log"), 120_000)
}

// The node has no recovery, and keeps ordinary logs for no time at all.
func TestLogsOutliveAnOutageAndARestart(t *testing.T) {
	inLongSet(t)
	c := startLogCluster(t, map[string]string{"yarn.nodemanager.log.retain-seconds": "0"}, harness.Heddle)
	node := c.lastNode()
	safeMode := func(action string) { c.hadoop("org.apache.hadoop.hdfs.tools.DFSAdmin", "-safemode", action) }
	safeMode("enter")
	const lines = 60_000 // so that the file has more than one block
	// Each of two attempts writes half.
	script := fmt.Sprintf(`case $CONTAINER_ID in *_01_000001) range="1 %d";; *) range="%d %d";; esac
seq -f 'line %%g of the stream' $range >"$1/app.log"
exit 1`, lines/2, lines/2+1, lines)
	check(t, os.WriteFile(filepath.Join(c.Dir, "half.sh"), []byte(script), 0o644))
	id, am := c.submitLogger("sh $OUT/half.sh <LOG_DIR>", yarn.LogAggregationContext{}, 2)
	await(t, "the upload to fail", func() bool { return c.report(id).LogStatus == yarn.LogsRunningWithFailure })
	wantStream(t, "heddle logs", c.ourLogs("-applicationId", id.String()), lines)

	check(t, c.nameNode.Kill())
	c.crashAndReturn(func() {}, node)
	wantMatch(t, c.containerPage(am.ID, "app.log"), fmt.Sprintf("^line %d of the stream$", lines/2))
	if status := c.report(id).LogStatus; status != yarn.LogsRunningWithFailure || len(c.containers()) != 2 {
		t.Fatalf("without HDFS the status is %v, and the node has %v", status, c.containers())
	}

	check(t, c.nameNode.Start(t.Context()))
	c.awaitLogs(id)
	await(t, "the node to delete its copy", func() bool { return len(glob(c.Dir, "node1/logs/*")) == 0 })
	wantStream(t, "heddle logs from HDFS", c.ourLogs("-applicationId", id.String()), lines)
	wantStream(t, "yarn logs", c.hadoop(logsCLI, "-applicationId", id.String(), "-log_files", "app.log"), lines)
}
