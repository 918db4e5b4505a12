//go:build e2e

package e2e

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// Ann's MapReduce job and Bob's Spark job wait while the active ResourceManager and the node are killed, and while a token that is
// as old as theirs expires for want of renewal. Then they use HDFS again, and so does the node for their logs.
func TestSecureJobsOutliveARenewalAndAFailover(t *testing.T) {
	inLongSet(t)
	needsRoot(t)
	useSpark(t)
	settings := withFailover(unhurried)
	settings[nodeRecovery] = "true"
	settings["mapreduce.shuffle.port"] = shufflePort(t)
	settings["yarn.nodemanager.resource.memory-mb"] = "16384"
	settings["yarn.nodemanager.remote-app-log-dir"] = "/tmp/logs"
	c := startSecureHDFS(t, harness.Options{
		UnixUsers: true, Settings: settings,
		CoreSite: map[string]string{"hadoop.rpc.protection": "privacy", "hadoop.user.group.static.mapping.overrides": "yarn=hadoop;ann=;bob="},
		HDFSSite: map[string]string{
			"dfs.namenode.delegation.token.renew-interval": "60000", "dfs.data.transfer.protection": "privacy", cipherSuites: "AES/CTR/NoPadding",
		},
	})
	keytab, err := c.KDC.Keytab("zookeeper", "zookeeper/localhost")
	check(t, err)
	c.launch(c.SecureZooKeeper(harness.SecureZooKeeperOptions{Krb5Conf: c.KDC.ConfigFile(), Keytab: keytab}))
	c.startPeers(harness.Heddle, nil)
	c.launch(c.NodeManager(harness.Heddle))
	for _, user := range []string{harness.Ann, harness.Bob} {
		files := c.filesOf(user)
		check(t, files.MkdirAll("/user/"+user+"/in", 0o700))
		check(t, writeInTwo(files, "/user/"+user+"/in/0", []byte("weft warp warp "+user+"\n"), 0, func() {}))
		check(t, writeInTwo(files, "/user/"+user+"/in/1", []byte("warp\n"), 0, func() {}))
	}
	c.wantRunOnHDFS()

	endMapReduce := c.beginSecureMapReduce(harness.Ann)
	endSpark := c.beginSecureSpark(harness.Bob)
	var running []yarn.AppReport
	await(t, "both jobs to pause", func() bool {
		running, err = c.client.Apps(t.Context(), yarn.AppFilter{Types: []string{"MAPREDUCE", "SPARK"}})
		check(t, err)
		for _, app := range running {
			if app.State.Ended() {
				t.Fatalf("%s ended early: %s", app.Name, app.Diagnostics)
			}
		}
		return len(glob(c.Dir, "paused-*")) == 2 && len(glob(c.Dir, "node1/local/usercache/ann/appcache/*/output/*/file.out")) == 1
	})
	c.wantContainersOf(harness.Ann, harness.Bob)
	unrenewed := storage.Credentials{Tokens: []yarn.Token{c.annsHDFSToken(harness.Bob)}}
	c.killActive()
	c.crashAndReturn(func() {}, c.lastNode())
	ams := map[yarn.AppID]yarn.ContainerID{}
	others := map[string]string{harness.Ann: harness.Bob, harness.Bob: harness.Ann}
	for _, app := range running {
		await(t, "the application to be recovered", func() bool { return c.report(app.ID).State == yarn.AppRunning })
		ams[app.ID], err = yarn.ParseContainerID(filepath.Base(glob(c.Dir, "node1/logs", app.ID.String(), "container_*_000001")[0]))
		check(t, err)
		c.wantOnlyForItsOwner(ams[app.ID], app.User, others[app.User])
	}
	await(t, "a token that nobody renews to expire", func() bool {
		files := c.open(unrenewed)
		defer files.Close()
		_, err := files.Stat("/")
		return errors.Is(err, fs.ErrPermission)
	})
	c.resume()

	wantMatch(t, endMapReduce(0), `Launched map tasks=2$`, `Failed Shuffles=0$`)
	wantMatch(t, c.readAs(harness.Ann, "/user/ann/out/part-r-00000"), `\Aann\t1\nwarp\t3\nweft\t1\n\z`)
	wantMatch(t, endSpark(0), `final status: SUCCEEDED`)
	wantMatch(t, c.readAs(harness.Bob, "/user/bob/out/part-00000"), `\Abob 1\nwarp 3\nweft 1\n\z`)
	for _, app := range running {
		if attempt := c.succeeded(app.ID.String()).Attempt.Number; attempt != 1 {
			t.Errorf("%s took %d attempts", app.Name, attempt)
		}
		c.wantStoredOnlyForItsOwner(app, ams[app.ID], others[app.User])
	}
}

// wantRunOnHDFS has `heddle run` stage its program, write --output and read that again, all with tokens.
func (c *secureCluster) wantRunOnHDFS() {
	t := c.t
	c.heddleAs(harness.Ann, 0, "run", "--queue", harness.Ann, "--each", "hdfs:///user/ann/in/*", "--file", "hdfs:///user/ann/in/1",
		"--output", "hdfs:///user/ann/run", "--then", `test -n "$HEDDLE_OUTPUT" && cat`, "--", "sh", "-c", "cat 1", "{}")
	wantMatch(t, c.readAs(harness.Ann, "/user/ann/run/then"), `\Awarp\nwarp\n\z`)
	output := c.heddleAs(harness.Bob, 1, "run", "--queue", harness.Bob, "--file", "hdfs:///user/ann/in/1", "--", "true")
	wantMatch(t, output, `(?i)permission denied`)
}

func (c *secureCluster) beginSecureMapReduce(user string) (end func(status int) string) {
	jar := filepath.Join(c.Dir, "pauses.jar")
	copyFile(c.t, c.compile("Pauses.java", c.hadoopJars()), jar)
	home := "/user/" + user
	java, err := c.Java(c.t.Context(), harness.FullHadoop, "org.apache.hadoop.util.RunJar", jar, "Pauses",
		home+"/in", home+"/out", filepath.Join(c.Dir, "paused-map"))
	check(c.t, err)
	return begin(c.t, c.as(user, java.Path, java.Args[1:]...))
}

func (c *secureCluster) beginSecureSpark(user string) (end func(status int) string) {
	script := filepath.Join(c.Dir, "count_later.py")
	copyFile(c.t, job(c.t, "count_later.py"), script)
	args := []string{"--master", "yarn", "--deploy-mode", "cluster", "--queue", user, "--num-executors", "1"}
	args = withSparkConf(args,
		installedJars(c.t), "jars.ivy="+filepath.Join(c.Dir, "ivy"),
		"yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1", "authenticate=true", "task.maxFailures=1", "ui.enabled=false",
	)
	home := "/user/" + user
	cmd := c.as(user, "spark-submit", append(args, script, home+"/in", home+"/out", filepath.Join(c.Dir, "paused-driver"))...)
	cmd.Env = append(cmd.Env, "SPARK_LOCAL_IP=127.0.0.1")
	return begin(c.t, cmd)
}

func (c *secureCluster) readAs(user, name string) string {
	c.t.Helper()
	file, err := c.filesOf(user).Open(name)
	check(c.t, err)
	defer file.Close()
	text, err := io.ReadAll(file)
	check(c.t, err)
	return string(text)
}

// wantStoredOnlyForItsOwner checks what an application has left on HDFS: its output, and its aggregated logs.
func (c *secureCluster) wantStoredOnlyForItsOwner(app yarn.AppReport, am yarn.ContainerID, other string) {
	t := c.t
	c.awaitLogs(app.ID)
	await(t, "the node to delete its copy", func() bool { return len(glob(c.Dir, "node1/logs", app.ID.String())) == 0 })
	wantMatch(t, c.heddleAs(app.User, 0, "logs", "-applicationId", app.ID.String()), `container_\w+_01_000002`)
	wantMatch(t, c.heddleAs(other, 1, "logs", "-applicationId", app.ID.String(), "-appOwner", app.User), `(?i)permission|may not`)
	for _, dir := range []string{"/tmp/logs/" + app.User, "/user/" + app.User + "/out"} {
		if _, err := c.filesOf(other).ReadDir(dir); !errors.Is(err, os.ErrPermission) {
			t.Errorf("%s's listing of %s gave %v", other, dir, err)
		}
	}
	page := "http://" + c.webAddress() + "/cluster/container/" + am.String()
	wantMatch(t, c.wantStatus(http.StatusOK, app.User, page+"?file=stderr&from=0"), `Picked up JAVA_TOOL_OPTIONS`)
	c.wantStatus(http.StatusForbidden, other, page)
}
