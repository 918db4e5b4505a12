//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// Each job has written its map output, and waits, when the node is killed. The restarted node serves both shuffles.
func TestSparkAndMapReduceAsTwoUsersAcrossANodeRestart(t *testing.T) {
	inLongSet(t)
	needsRoot(t)
	useSpark(t)
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	sparkPort := shufflePort(t)
	c := startHDFS(t, harness.Options{UnixUsers: true, NodesAsYarn: true, HDFSPermissions: true, Settings: map[string]string{
		nodeRecovery: "true", "yarn.nodemanager.aux-services": "mapreduce_shuffle,spark_shuffle", "yarn.nodemanager.resource.memory-mb": "16384",
		"mapreduce.shuffle.port": shufflePort(t), "spark.shuffle.service.port": sparkPort,
	}}, 1)
	for _, user := range []string{harness.Ann, harness.Bob} {
		check(t, c.superuser.MkdirAll("/user/"+user, 0o755))
		check(t, c.superuser.Chown("/user/"+user, user, user))
	}
	check(t, c.superuser.Mkdir("/logs", 0o1777)) // yarn may not write in /
	c.start(harness.Heddle, harness.Heddle)

	spark := c.sparkAs(harness.Ann, sparkPort)
	endSpark := begin(t, spark)
	want := c.putTexts("/user/alice/in", 2)
	marker := filepath.Join(c.Dir, "paused-map")
	jar := filepath.Join(c.Dir, "pauses.jar")
	copyFile(t, c.compile("Pauses.java", c.hadoopJars()), jar)
	java, err := c.Java(t.Context(), harness.FullHadoop, "org.apache.hadoop.util.RunJar", jar, "Pauses",
		"/user/alice/in", "/user/bob/out", marker)
	check(t, err)
	endMapReduce := begin(t, c.CommandAs(t.Context(), harness.Bob, java.Path, java.Args[1:]...))
	await(t, "both jobs to pause", func() bool {
		if !isRunning(spark.Process.Pid) {
			t.Fatalf("Spark ended early:\n%s", endSpark(0))
		}
		apps := c.apps(yarn.AppFilter{})
		for _, app := range apps {
			if app.State.Ended() {
				t.Fatalf("%s ended early: %s", app.Name, app.Diagnostics)
			}
		}
		bobs := filepath.Join(c.Dir, "node1/local/usercache/bob/appcache/*")
		return len(glob(c.Dir, "paused-*")) == 2 && len(glob(bobs, "output/*/file.out")) == 1 && len(glob(bobs, "container_*")) == 2
	})
	c.wantContainersOf(harness.Ann, harness.Bob)
	c.crashAndReturn(func() {}, c.lastNode())
	c.resume()

	wantMatch(t, endSpark(0), `^sums \[1498500, 1499500, 1500500\] after 4 maps$`)
	wantMatch(t, endMapReduce(0), `Launched map tasks=2$`, `Failed Shuffles=0$`)
	c.files = c.superuser
	c.wantCounts("/user/bob/out", want)
	c.wantLogsOnlyForTheirOwners()
}

// isRunning is false for a process that has ended, even if nobody has waited for it.
func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func copyFile(t *testing.T, from, to string) {
	text, err := os.ReadFile(from)
	check(t, err)
	check(t, os.WriteFile(to, text, 0o644))
}

func (c *hdfsCluster) sparkAs(user, servicePort string) *exec.Cmd {
	script := filepath.Join(c.Dir, "rereads.py")
	copyFile(c.t, job(c.t, "rereads.py"), script)
	args := []string{"--master", "yarn", "--num-executors", "1"}
	args = withSparkConf(args,
		"shuffle.service.enabled=true", "shuffle.service.port="+servicePort, "shuffle.readHostLocalDisk=false", "task.maxFailures=1",
		installedJars(c.t), "jars.ivy="+filepath.Join(c.Dir, "ivy"),
		"dynamicAllocation.enabled=true", "dynamicAllocation.shuffleTracking.enabled=false", "dynamicAllocation.executorIdleTimeout=1s",
		"dynamicAllocation.maxExecutors=1",
	)
	return c.CommandAs(c.t.Context(), user, "spark-submit", append(args, script, c.Dir)...)
}

// wantContainersOf checks that each user has a container, and that all processes in a user's directory have that user's uid.
func (c *cluster) wantContainersOf(users ...string) {
	for _, user := range users {
		count := 0
		for _, process := range glob("/proc/[0-9]*") {
			if dir, _ := os.Readlink(process + "/cwd"); strings.HasPrefix(dir, filepath.Join(c.Dir, "node1/local/usercache", user)) {
				if status, err := os.ReadFile(process + "/status"); err == nil {
					wantMatch(c.t, string(status), fmt.Sprintf(`^Uid:(\t%d){4}$`, harness.UIDs[user]))
					count++
				}
			}
		}
		if count == 0 {
			c.t.Fatalf("%s has no container", user)
		}
	}
}

func (c *hdfsCluster) wantLogsOnlyForTheirOwners() {
	t := c.t
	apps := c.apps(yarn.AppFilter{})
	for _, app := range apps {
		c.awaitLogs(app.ID)
		other := map[string]string{harness.Ann: harness.Bob, harness.Bob: harness.Ann}[app.User]
		logs := c.CommandAs(t.Context(), app.User, c.Binary, "logs", "-applicationId", app.ID.String())
		wantMatch(t, run(t, logs, 0), `container_\d+_\d+_01_000002`)
		if _, err := c.hdfsClient(other).ReadDir("/logs/" + app.User); !os.IsPermission(err) {
			t.Errorf("%s's listing of the logs of %s gave %v", other, app.User, err)
		}
	}
	await(t, "the node to clear up", func() bool {
		return len(c.containers())+len(glob(c.Dir, "node1/local/usercache/*/appcache/*")) == 0
	})
}
