//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/conf"
)

// TestViewFS has a mount table as the default file system, over an HDFS with permissions on.
func TestViewFS(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	const table = "fs.viewfs.mounttable.site."
	settings := map[string]string{"yarn.nodemanager.remote-app-log-dir": "/var/logs"}
	c := startHDFS(t, harness.Options{HDFSPermissions: true, Settings: settings}, 2)
	hdfs := "hdfs://" + c.Settings[harness.NameNodeAddress]
	c.HDFSSite = map[string]string{ // only now, since the NameNode takes its address from fs.defaultFS
		"fs.defaultFS":                "viewfs://site",
		table + "link./var/logs":      hdfs + "/system/logs",
		table + "link./tmp":           hdfs + "/tmp",
		table + "link./home":          hdfs + "/user/alice",
		table + "link./home/deep/end": hdfs + "/user/alice/nested",
		table + "linkFallback":        hdfs + "/user/alice/rest",
	}
	check(t, conf.Write(filepath.Join(c.ConfDir, "hdfs-site.xml"), c.HDFSSite))
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	t.Run("Spark", func(t *testing.T) { sparkOnViewFS(c.in(t)) })
	t.Run("Run", func(t *testing.T) { runOnViewFS(c.in(t)) })
}

// commandAsAlice runs a program as a user who is not HDFS's superuser.
func (c *hdfsCluster) commandAsAlice(program string, args ...string) string {
	c.t.Helper()
	cmd := c.Command(c.t.Context(), program, args...)
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=alice", "SPARK_LOCAL_IP=127.0.0.1")
	return run(c.t, cmd, 0)
}

func (c *hdfsCluster) hadoopAsAlice(class string, args ...string) string {
	c.t.Helper()
	cmd, err := c.Java(c.t.Context(), harness.FullHadoop, class, args...)
	check(c.t, err)
	return c.commandAsAlice(cmd.Path, cmd.Args[1:]...)
}

func sparkOnViewFS(c *hdfsCluster) {
	t := c.t
	output := c.commandAsAlice("spark-submit", append([]string{
		"--master", "yarn", "--deploy-mode", "cluster", "--conf", "spark.yarn.stagingDir=viewfs://site/home/staging",
		"--conf", "spark." + installedJars(t),
	}, tally(t, c.Dir)...)...)
	wantMatch(t, output, `Uploading resource .* -> viewfs://site/home/staging/`)
	checkTally(t, c.Dir)
	id := c.succeeded(output).ID
	c.awaitLogs(id)
	if files, err := c.files.ReadDir("/system/logs/alice/bucket-logs-tfile/0001/" + id.String()); len(files) == 0 {
		t.Errorf("the mount point's target has no logs: %v", err)
	}
	for _, logs := range []string{
		c.hadoopAsAlice(logsCLI, "-applicationId", id.String()),
		c.commandAsAlice(c.Binary, "logs", "-applicationId", id.String()),
	} {
		wantMatch(t, logs, `^LogAggregationType: AGGREGATED$`, `Final app status: SUCCEEDED`, `Running task \d`)
	}
}

// Hadoop's client writes the inputs and reads the output, so both must take each path to the same place.
func runOnViewFS(c *hdfsCluster) {
	shell := func(args ...string) string {
		const group = "-Dhadoop.user.group.static.mapping.overrides=alice=alice" // Hadoop gives internal directories the caller's group
		return c.hadoopAsAlice("org.apache.hadoop.fs.FsShell", append([]string{group}, args...)...)
	}
	t := c.t
	names := []string{"/home/a.txt", "/home/deep/sub/b.txt", "/home/deep/end/c.txt", "/var/d.txt", "/unmounted/e.txt"}
	for _, dir := range []string{"sub", "nested", "rest/unmounted"} {
		check(t, c.files.MkdirAll("/user/alice/"+dir, 0o755))
	}
	var args, want []string
	for _, name := range names {
		shell("-put", filepath.Join(c.ConfDir, "log4j.properties"), "viewfs://site"+name)
		args = append(args, "--each", "viewfs://site"+name)
		want = append(want, "viewfs://site"+name+"\n")
	}
	output := c.commandAsAlice(c.Binary, slices.Concat([]string{"run"}, args, []string{
		"--file", "viewfs://site/home/deep/sub/b.txt", "--output", "viewfs://site/home/out",
		"--", "sh", "-c", `test -s b.txt && echo "$HEDDLE_INPUT"`,
	})...)
	wantMatch(t, output, `100.0% node-local`)
	if got := shell("-cat", "viewfs://site/home/out/part-*"); !strings.HasSuffix(got, strings.Join(want, "")) {
		t.Errorf("the output is %q, want %q", got, want)
	}
}
