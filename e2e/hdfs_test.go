//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// An hdfsCluster has a NameNode, a DataNode beside each node, one replica of each block, and the queues default and etl.
type hdfsCluster struct {
	*cluster
	files     *hdfs.Client // as alice
	superuser *hdfs.Client
	nameNode  *harness.Daemon
	dataNodes []*harness.Daemon
	home      string // Hadoop's
}

func startHDFSCluster(t *testing.T, extra map[string]string, rm harness.Kind, nodes ...harness.Kind) *hdfsCluster {
	t.Helper()
	c := startHDFS(t, harness.Options{Settings: extra}, len(nodes))
	c.start(rm, nodes...)
	return c
}

// startHDFS starts only the NameNode and the DataNodes. As on a real site, all may write in /tmp, and alice in /user/alice.
func startHDFS(t *testing.T, o harness.Options, dataNodes int) *hdfsCluster {
	t.Helper()
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	settings := allSettings(mapReduceSettings(home), o.Settings)
	const root = capacityPrefix
	o.HDFS = true
	o.Settings = settings
	o.Queues = map[string]string{
		root + "root.queues": "default,etl", root + "root.default.capacity": "50", root + "root.etl.capacity": "50",
		root + "user-limit-factor": "2", root + "maximum-am-resource-percent": "1",
	}
	c := &hdfsCluster{home: home, cluster: newCluster(t, o)}
	c.prepareJVMs()
	c.nameNode = c.launch(c.NameNode(t.Context()))
	for i := range dataNodes {
		c.dataNodes = append(c.dataNodes, c.launch(c.DataNode(i+1)))
	}
	await(t, "the DataNodes to register", func() bool { return countInLog(c.nameNode, "Adding new storage ID") >= dataNodes })
	self, err := user.Current()
	check(t, err)
	c.superuser = c.hdfsClient(self.Username)
	c.files = c.hdfsClient("alice")
	check(t, c.superuser.Mkdir("/tmp", 0o1777))
	check(t, c.superuser.MkdirAll("/user/alice", 0o755))
	check(t, c.superuser.Chown("/user/alice", "alice", "alice"))
	return c
}

// hdfsClient shares no code with Heddle's own client, so tests can check one against the other.
func (c *hdfsCluster) hdfsClient(user string) *hdfs.Client {
	c.t.Helper()
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: c.nameNode.Addresses, User: user})
	check(c.t, err)
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

func mapReduceSettings(home string) map[string]string {
	classPath := "$HADOOP_CONF_DIR," + filepath.Join(home, "share/hadoop/common/lib/*")
	return map[string]string{
		"yarn.application.classpath": classPath, "mapreduce.application.classpath": classPath,
		"yarn.nodemanager.env-whitelist": "JAVA_HOME,JAVA_TOOL_OPTIONS,HADOOP_CONF_DIR,SPARK_LOCAL_IP,PATH,LANG",
		"yarn.nodemanager.aux-services":  "mapreduce_shuffle", "mapreduce.shuffle.port": "0",
		"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "/logs",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "1000",

		"mapreduce.framework.name": "yarn", "mapreduce.jobhistory.address": "", "mapreduce.task.io.sort.mb": "16",
		"mapreduce.map.speculative": "false", "mapreduce.reduce.speculative": "false",
		"mapreduce.client.progressmonitor.pollinterval": "200", "mapreduce.client.submit.file.replication": "1", "dfs.replication": "1",
	}
}

// prepareJVMs makes every one, in containers too, start quickly and stay away from DNS.
func (c *hdfsCluster) prepareJVMs() {
	java, err := exec.LookPath("java")
	check(c.t, err)
	java, err = filepath.EvalSymlinks(java)
	check(c.t, err)
	c.t.Setenv("JAVA_HOME", filepath.Dir(filepath.Dir(java)))
	c.t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true "+
		"--add-opens=java.base/java.lang=ALL-UNNAMED -Djdk.net.hosts.file="+c.HostsFile())
}

// in is the cluster as one of a test's subtests sees it.
func (c *hdfsCluster) in(t *testing.T) *hdfsCluster {
	inner, outer := *c.cluster, *c
	inner.t, outer.cluster = t, &inner
	return &outer
}

func (c *hdfsCluster) hadoop(class string, args ...string) string {
	c.t.Helper()
	cmd, err := c.Java(c.t.Context(), harness.FullHadoop, class, args...)
	check(c.t, err)
	return run(c.t, cmd, 0)
}

// jar is `hadoop jar`.
func (c *hdfsCluster) jar(jar string, args ...string) string {
	c.t.Helper()
	return c.hadoop("org.apache.hadoop.util.RunJar", append([]string{jar}, args...)...)
}

func (c *hdfsCluster) example(name string) string {
	return glob(c.home, "examples", "*"+name+"*.jar")[0]
}

func (c *hdfsCluster) hadoopJars() string { return filepath.Join(c.home, "share/hadoop/common/lib/*") }

// compile makes a jar of one of the jobs.
func (c *hdfsCluster) compile(source, classPath string) string {
	c.t.Helper()
	classes, jar := c.t.TempDir(), filepath.Join(c.Dir, source+".jar")
	run(c.t, c.Command(c.t.Context(), "javac", "-proc:none", "-cp", classPath, "-d", classes, job(c.t, source)), 0)
	run(c.t, c.Command(c.t.Context(), "jar", "cf", jar, "-C", classes, "."), 0)
	return jar
}

func (c *hdfsCluster) put(name string, content []byte) {
	c.t.Helper()
	check(c.t, c.files.MkdirAll(path.Dir(name), 0o755))
	file, err := c.files.CreateFile(name, 1, 128<<20, 0o644)
	check(c.t, err)
	_, err = file.Write(content)
	check(c.t, err)
	await(c.t, name+" to be stored", func() bool { return !hdfs.IsErrReplicating(file.Close()) })
}

// putTexts stores files of words in a folder, and returns how often each word is in them.
func (c *hdfsCluster) putTexts(folder string, files int) map[string]int {
	counts := map[string]int{}
	for i := range files {
		var text strings.Builder
		for n := range 3000 {
			word := fmt.Sprint(colours[n%len(colours)], n*(i+1)%41)
			counts[word]++
			text.WriteString(word + [...]string{"\n", " ", " ", " "}[n%4])
		}
		c.put(fmt.Sprintf("%s/%d.txt", folder, i), []byte(text.String()))
	}
	return counts
}

// parts joins the files of a job's output.
func (c *hdfsCluster) parts(folder string) string {
	c.t.Helper()
	var text strings.Builder
	check(c.t, c.files.Walk(folder, func(name string, _ os.FileInfo, err error) error {
		if err == nil && strings.HasPrefix(path.Base(name), "part-") {
			var content []byte
			content, err = c.files.ReadFile(name)
			text.Write(content)
		}
		return err
	}))
	return text.String()
}

// wantCounts compares a job's output, of a key and a number on each line.
func (c *hdfsCluster) wantCounts(folder string, want map[string]int) {
	c.t.Helper()
	got := map[string]int{}
	for line := range strings.Lines(c.parts(folder)) {
		fields := strings.Fields(line)
		n, err := strconv.Atoi(fields[len(fields)-1])
		check(c.t, err)
		got[fields[0]] += n
	}
	if !maps.Equal(got, want) {
		c.t.Errorf("%s has %v, want %v", folder, got, want)
	}
}

// succeeded waits for the end of the application that a client's output names.
func (c *hdfsCluster) succeeded(output string) yarn.AppReport {
	c.t.Helper()
	id, err := yarn.ParseAppID(regexp.MustCompile(`application_\d+_\d+`).FindString(output))
	check(c.t, err)
	c.awaitEnd(id)
	report := c.report(id)
	if report.FinalStatus != yarn.StatusSucceeded {
		c.t.Fatalf("%v ended %v: %s", id, report.FinalStatus, report.Diagnostics)
	}
	return report
}
