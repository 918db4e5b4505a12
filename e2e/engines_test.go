//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// TestEngines runs each engine's stock client and jars against two of our nodes, on HDFS.
func TestEngines(t *testing.T) {
	inLongSet(t)
	c := startHDFSCluster(t, map[string]string{
		"yarn.nodemanager.aux-services": "mapreduce_shuffle,site_tez", "tez.shuffle.port": "0",
		"yarn.nodemanager.aux-services.site_tez.class": "org.apache.tez.auxservices.ShuffleHandler",
	}, harness.Heddle, harness.Heddle, harness.Heddle)
	t.Run("WordCount", func(t *testing.T) { wordCount(c.in(t)) })
	t.Run("RetriedMap", func(t *testing.T) { retriedMap(c.in(t)) })
	t.Run("TeraSort", func(t *testing.T) { teraSort(c.in(t)) })
	t.Run("DistributedShell", func(t *testing.T) { distributedShell(c.in(t)) })
	t.Run("Flink", func(t *testing.T) { flink(c.in(t)) })
	t.Run("Tez", func(t *testing.T) { tez(c.in(t), "/tez") })
	t.Run("TezShuffle", func(t *testing.T) { tezShuffle(c.in(t)) })
}

// With one replica on two nodes, chance alone puts all six maps beside their data once in 64 runs.
func wordCount(c *hdfsCluster) {
	want := c.putTexts("/words/in", 6)
	output := c.jar(c.example("examples"), "wordcount", "-Dmapreduce.job.queuename=etl", "/words/in", "/words/out")
	c.wantCounts("/words/out", want)
	wantMatch(c.t, output, `Launched map tasks=6$`, `Data-local map tasks=6$`)
	if queue := c.succeeded(output).Queue; queue != "root.etl" {
		c.t.Errorf("it ran in %s", queue)
	}
}

func retriedMap(c *hdfsCluster) {
	want := c.putTexts("/retried/in", 1)
	output := c.jar(c.compile("SecondTry.java", c.hadoopJars()), "SecondTry", "/retried/in", "/retried/out")
	c.wantCounts("/retried/out", want)
	wantMatch(c.t, output, `Failed map tasks=1$`, `Launched map tasks=2$`)
}

func teraSort(c *hdfsCluster) {
	examples := c.example("examples")
	made := c.jar(examples, "teragen", "100000", "/tera/in")
	wantMatch(c.t, c.jar(examples, "terasort", "-Dmapreduce.job.reduces=2", "/tera/in", "/tera/out"),
		`Reduce output records=100000$`, `Failed Shuffles=0$`)
	c.jar(examples, "teravalidate", "/tera/out", "/tera/verdict")
	checksum, err := strconv.ParseUint(regexp.MustCompile(`CHECKSUM=(\d+)`).FindStringSubmatch(made)[1], 10, 64)
	check(c.t, err)
	wantMatch(c.t, c.parts("/tera/verdict"), fmt.Sprintf(`\Achecksum\s+%x\n\z`, checksum))
}

// What the commands print comes back through aggregation, and Hadoop's own `yarn logs`.
func distributedShell(c *hdfsCluster) {
	jar, script := c.example("distributedshell"), filepath.Join(c.Dir, "both.sh")
	check(c.t, os.WriteFile(script, []byte(`echo "shell says $((6 * 7))"; python3 -c 'print("python says", 2 ** 10)'`), 0o644))
	id := c.succeeded(c.jar(jar, "org.apache.hadoop.yarn.applications.distributedshell.Client",
		"-jar", jar, "-master_memory", "512", "-num_containers", "3", "-shell_script", script)).ID
	await(c.t, "the logs to be aggregated", func() bool { return c.report(id).LogStatus != yarn.LogsRunning })
	if status := c.report(id).LogStatus; status != yarn.LogsSucceeded {
		c.t.Fatalf("the status of the logs is %v", status)
	}
	logs := c.hadoop(logsCLI, "-applicationId", id.String())
	if n := strings.Count(logs, "\nshell says 42\npython says 1024\n"); n != 3 {
		c.t.Errorf("the logs have the output of %d containers, want 3:\n%s", n, logs)
	}
}

// flinkLib is a folder with the jars that the tests need, since Flink ships all that is in it.
func (c *hdfsCluster) flinkLib() string {
	all, err := harness.FlinkLib()
	check(c.t, err)
	lib := c.t.TempDir()
	for _, prefix := range []string{"flink-dist", "flink-connector-files", "log4j"} {
		for _, jar := range glob(all, prefix+"*") {
			check(c.t, os.Symlink(jar, filepath.Join(lib, filepath.Base(jar))))
		}
	}
	return lib
}

func (c *hdfsCluster) flinkCommand(lib string, classAndArgs ...string) *exec.Cmd {
	conf := c.t.TempDir()
	check(c.t, os.WriteFile(filepath.Join(conf, "config.yaml"), fmt.Appendf(nil, `
parallelism.default: 2
jobmanager.memory.process.size: 1g
taskmanager.memory.process.size: 1g
pekko.ask.timeout: 2 min
env.java.opts.all: --add-opens=java.base/java.util=ALL-UNNAMED
yarn.flink-dist-jar: %s
`, glob(lib, "flink-dist*")[0]), 0o644))
	cmd := c.Command(c.t.Context(), "java", append([]string{"-cp", lib + "/*:" + c.ConfDir + ":" + c.hadoopJars()}, classAndArgs...)...)
	cmd.Env = append(cmd.Env, "FLINK_CONF_DIR="+conf, "FLINK_LIB_DIR="+lib)
	return cmd
}

func flink(c *hdfsCluster) {
	t := c.t
	lib := c.flinkLib()
	run(t, c.flinkCommand(lib, "org.apache.flink.client.cli.CliFrontend",
		"run", "-t", "yarn-application", "-c", "LastDigits", c.compile("LastDigits.java", lib+"/*"), "hdfs:///digits"), 0)
	apps, err := c.client.Apps(t.Context(), yarn.AppFilter{Types: []string{"Apache Flink"}})
	if err != nil || len(apps) != 1 {
		t.Fatalf("Flink's applications are %v, %v", apps, err)
	}
	c.succeeded(apps[0].ID.String())
	want := map[string]int{}
	for n := 1; n <= 5000; n++ {
		want[strconv.Itoa(n*n%10)]++
	}
	c.wantCounts("/digits", want)
}

func tez(c *hdfsCluster, dir string, settings ...string) (output string) {
	lib, err := harness.TezLib()
	check(c.t, err)
	archive, err := c.Command(c.t.Context(), "tar", "-c", "-C", filepath.Dir(lib), "lib").Output()
	check(c.t, err)
	c.put(dir+"/runtime.tar", archive)
	want := c.putTexts(dir+"/in", 2)
	output = run(c.t, c.Command(c.t.Context(), "java", slices.Concat([]string{
		"-cp", c.ConfDir + ":" + lib + "/*", "org.apache.tez.examples.OrderedWordCount",
		"-Dtez.lib.uris=${fs.defaultFS}" + dir + "/runtime.tar", "-Dtez.runtime.io.sort.mb=16",
		"-Dtez.am.launch.cmd-opts=-XX:+UseSerialGC", "-Dtez.task.launch.cmd-opts=-XX:+UseSerialGC",
	}, settings, []string{dir + "/in", dir + "/out", "4"})...), 0)
	c.succeeded(output)
	c.wantCounts(dir+"/out", want)
	return output
}

// Tez merges the four reducers of so small a job into one, which fetches a range of partitions, and never from its own disk.
func tezShuffle(c *hdfsCluster) {
	output := tez(c, "/own", "-Dtez.am.shuffle.auxiliary-service.id=site_tez", "-Dtez.runtime.optimize.local.fetch=false",
		"-Dtez.shuffle-vertex-manager.enable.auto-parallel=true", "-counter")
	wantMatch(c.t, output, `NUM_FAILED_SHUFFLE_INPUTS=0$`, `SHUFFLE_BYTES_DISK_DIRECT=0$`, `Summation .*TotalTasks: 1 `)
}

// TestMixedNodesAcrossAKeyRoll keeps MapReduce and Spark running on one Java and one Go node, under either
// ResourceManager, until all three keys have been replaced.
func TestMixedNodesAcrossAKeyRoll(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	const rm = "yarn.resourcemanager."
	const lastActivation = (91 + 45) * time.Second // of the AMs' key: its interval, and one and a half expiries
	for _, kind := range []harness.Kind{harness.Heddle, harness.Hadoop} {
		t.Run(string(kind), func(t *testing.T) {
			c := startHDFSCluster(t, map[string]string{
				"yarn.am.liveness-monitor.expiry-interval-ms": "30000", rm + "am-rm-tokens.master-key-rolling-interval-secs": "91",
				"yarn.nm.liveness-monitor.expiry-interval-ms": "10000", rm + "nm-tokens.master-key-rolling-interval-secs": "31",
				rm + "container-tokens.master-key-rolling-interval-secs": "31",
				"yarn.nodemanager.resource.memory-mb":                    "4096", // so that no job fits on one node
			}, kind, harness.Hadoop, harness.Heddle)
			began, want := time.Now(), c.putTexts("/in", 4)
			for round := 0; round == 0 || time.Since(began) < lastActivation; round++ {
				out := fmt.Sprint("/out", round)
				wantMatch(t, c.jar(c.example("examples"), "wordcount", "/in", out), `Launched map tasks=4$`, `Failed Shuffles=0$`)
				c.wantCounts(out, want)
				sparkOnBothNodes(c, filepath.Join(c.Dir, out))
			}
			for _, node := range []string{"node1", "node2"} {
				if len(glob(c.Dir, node, "local/usercache/*")) == 0 {
					t.Errorf("%s ran nothing", node)
				}
			}
		})
	}
}

func sparkOnBothNodes(c *hdfsCluster, dir string) {
	cmd := c.Command(c.t.Context(), "spark-submit", append([]string{
		"--master", "yarn", "--conf", "spark." + installedJars(c.t),
	}, tally(c.t, dir)...)...)
	cmd.Env = append(cmd.Env, "SPARK_LOCAL_IP=127.0.0.1")
	run(c.t, cmd, 0)
	check(c.t, os.Rename(filepath.Join(dir, "answer.json"), filepath.Join(c.Dir, "answer.json")))
	checkTally(c.t, c.Dir)
}

// A container that outgrows its memory dies with Hadoop's status and words, and the one beside it lives.
func TestAContainerOverItsMemoryDiesAlone(t *testing.T) {
	c := startCluster(t, harness.Heddle, harness.Heddle)
	_, neighbour := c.startSleeper()
	output := run(t, c.Command(t.Context(), c.Binary, "run", "--memory", "1g", "--",
		"python3", "-c", "import time; hoard = b'x' * (1500 << 20); time.sleep(600)"), 1)
	wantMatch(t, output, `-104`, `(?i)physical.* memory`)
	if !c.runs(neighbour) {
		t.Error("the neighbour has died too")
	}
}
