//go:build e2e

package e2e

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// In each of these, a Spark streaming job and a MapReduce job run on Hadoop's daemons, whose ResourceManager is then
// stopped, imported and replaced by Heddle's.

const storeClass = "yarn.resourcemanager.store.class"

func siteSettings(t *testing.T, class string) map[string]string {
	t.Helper()
	inLongSet(t)
	useSpark(t)
	return map[string]string{
		"yarn.resourcemanager.recovery.enabled": "true",
		storeClass:                              "org.apache.hadoop.yarn.server.resourcemanager.recovery." + class,
		"yarn.node-labels.enabled":              "true",
		"yarn.node-labels.fs-store.root-dir":    "file://${hadoop.tmp.dir}/labels",
		"yarn.nodemanager.resource.memory-mb":   "16384",
		"yarn.node-attribute.fs-store.root-dir": "file://${hadoop.tmp.dir}/attributes",
		"yarn.log-aggregation-enable":           "false",
		"mapreduce.job.running.map.limit":       "1",

		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "300",
	}
}

// newLocalSite has no HDFS, and starts nothing.
func newLocalSite(t *testing.T, extra map[string]string) *site {
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	settings := allSettings(mapReduceSettings(home), extra)
	settings["yarn.app.mapreduce.am.staging-dir"] = filepath.Join(t.TempDir(), "staging")
	c := &hdfsCluster{home: home, cluster: newCluster(t, harness.Options{Settings: settings, MapReduce: true})}
	c.prepareJVMs()
	return &site{hdfsCluster: c, asUser: c.command, queue: yarn.DefaultQueue, data: dfs.Local{}, folder: filepath.Join(c.Dir, "data")}
}

// The ResourceManager is killed, which leaves LevelDB's journal open. Afterwards the site goes back to Hadoop.
func TestImportFromLevelDB(t *testing.T) {
	s := newLocalSite(t, siteSettings(t, "LeveldbRMStateStore"))
	s.start(harness.Hadoop, harness.Hadoop)
	hadoops := s.rm
	sleeper, pid := s.startSleeper()
	s.switchOver(switchSteps{
		stopHadoop:  func() { check(t, hadoops.Kill()) },
		fingerprint: func() []string { return s.fingerprint(s.data, filepath.Join(s.Dir, "tmp/yarn/system/rmstore")) },
	})

	check(t, s.rm.Stop())
	s.launch(hadoops, nil)
	await(t, "Hadoop to recover the application", func() bool { return s.report(sleeper).Usage.Containers == 1 })
	if !s.runs(pid) {
		t.Error("the ApplicationMaster did not outlive the way back")
	}
	later, laterPID := s.startSleeper()
	_ = hadoops.Stop() // a JVM exits with 143
	wantMatch(t, s.heddle(1, "resourcemanager"), `accepted since Heddle's state was made: `+later.String()+`\.$`)

	s.launch(hadoops, nil)
	for _, id := range []yarn.AppID{sleeper, later} {
		s.killApp(id)
	}
	await(t, "the ApplicationMasters to end", func() bool { return !s.runs(pid) && !s.runs(laterPID) })
}

func TestImportFromHDFS(t *testing.T) {
	settings := siteSettings(t, "FileSystemRMStateStore")
	settings["yarn.resourcemanager.fs.state-store.uri"] = "/rmstore"
	c := startHDFSCluster(t, settings, harness.Hadoop, harness.Hadoop)
	config, err := conf.Load(c.ConfDir, nil)
	check(t, err)
	files, err := dfs.NewPool(dfs.ReadSettings(config.Reader())).Open(t.Context(), defaultRoot, storage.Credentials{User: "alice"})
	check(t, err)
	defer files.Close()
	s := &site{hdfsCluster: c, asUser: c.command, queue: yarn.DefaultQueue, data: files, folder: "/user/alice"}
	s.switchOver(switchSteps{
		stopHadoop:  func() { _ = s.rm.Stop() },
		fingerprint: func() []string { return s.fingerprint(files, "/rmstore") },
	})
}

// The store has split names, there is no failover, and one of the two nodes is Heddle's already.
func TestImportFromZooKeeper(t *testing.T) {
	settings := siteSettings(t, "ZKRMStateStore")
	address, err := harness.FreeAddress("127.0.0.1")
	check(t, err)
	maps.Copy(settings, map[string]string{
		harness.ZooKeeperAddress: address, "yarn.resourcemanager.zk-address": address, "yarn.resourcemanager.zk-timeout-ms": "60000",
		"yarn.resourcemanager.zk-appid-node.split-index": "2",
	})
	s := newLocalSite(t, settings)
	s.launch(s.ZooKeeper(s.JavaOptions...))
	s.start(harness.Hadoop, harness.Hadoop, harness.Heddle)
	conn := s.zooKeeper()
	s.switchOver(switchSteps{
		stopHadoop:  func() { _ = s.rm.Stop() },
		fingerprint: func() []string { return s.znodeFingerprint(conn, "/rmstore") },
	})
}

// Without Hadoop's native library, a Java node under Kerberos cannot serve a shuffle, so MapReduce has no reducer here.
func TestImportWithKerberosAndFailover(t *testing.T) {
	settings := withFailover(siteSettings(t, "ZKRMStateStore"))
	const login = "yarn:shuttle"
	acl := "digest:" + zk.DigestACL(zk.PermAll, "yarn", "shuttle")[0].ID + ":rwcda"
	maps.Copy(settings, map[string]string{
		harness.ZooKeeperTimeout: "30000", "yarn.resourcemanager.zk-timeout-ms": "30000", "heddle.resourcemanager.zk-sasl.enabled": "false",
		"hadoop.zk.auth": "digest:" + login, "yarn.resourcemanager.zk-auth": "digest:" + login,
		"hadoop.zk.acl": acl, "yarn.resourcemanager.zk-acl": acl,
		"yarn.resourcemanager.zk-delegation-token-node.split-index": "3",

		"yarn.node-labels.fs-store.root-dir": "/user/labels", "mapreduce.job.reduces": "0", limitUsers: "false",
		"yarn.client.failover-sleep-base-ms": "300", "yarn.client.failover-sleep-max-ms": "1000",
	})
	c := startSecureHDFS(t, harness.Options{Settings: settings})
	c.launch(c.ZooKeeper(c.JavaOptions...))
	hadoops := c.launch(c.Peer(harness.Hadoop, "rm1", nil))
	c.awaitActive("rm1")
	c.launch(c.NodeManager(harness.Hadoop))
	conn := c.zooKeeper()
	check(t, conn.AddAuth("digest", []byte(login)))
	token, err := c.clientOf(harness.Ann).GetDelegationToken(t.Context(), harness.YarnUser)
	check(t, err)
	token.Service = c.PeerAddress("rm1", harness.ClientAddress) + "," + c.PeerAddress("rm2", harness.ClientAddress)

	s := &site{hdfsCluster: c.hdfsCluster, queue: harness.Ann, data: c.filesOf(harness.Ann), folder: "/user/ann"}
	s.owner = c.clientOf(harness.Ann)
	s.asUser = func(program string, args ...string) *exec.Cmd { return c.as(harness.Ann, program, args...) }
	s.switchOver(switchSteps{
		flags:       []string{"--conf", filepath.Join(c.Dir, "rm1/conf")},
		rmadmin:     func(args ...string) { c.heddleAs(harness.YarnUser, 0, append([]string{"rmadmin"}, args...)...) },
		stopHadoop:  func() { _ = hadoops.Stop() },
		fingerprint: func() []string { return s.znodeFingerprint(conn, "/rmstore") },
		startHeddle: func() {
			c.startPeers(harness.Heddle, nil)
			wantMatch(t, run(t, c.holding(token, "application", "-list"), 0), `MAPREDUCE\s+ann`)
			check(t, c.peers["rm1"].Stop())
			c.awaitActive("rm2")
		},
	})
}

// switchSteps are what differs between the sites. Only the first two are required.
type switchSteps struct {
	stopHadoop  func()
	fingerprint func() []string // of all that Hadoop has stored
	startHeddle func()
	rmadmin     func(args ...string)
	flags       []string // of commands that run as the ResourceManager
}

func (s *site) switchOver(steps switchSteps) {
	t := s.t
	asRM := func(status int, args ...string) string { return s.heddle(status, append(args, steps.flags...)...) }
	if steps.rmadmin == nil {
		steps.rmadmin = func(args ...string) { s.rmadmin(0, args...) }
		steps.startHeddle = func() { s.rm = s.launch(s.ResourceManager(harness.Heddle)) }
	}
	finishSpark := s.beginStreaming()
	finishMapReduce := s.beginMapReduce()
	steps.rmadmin("-addToClusterNodeLabels", "loom(exclusive=false)")
	ended := s.submitAndKill()
	jobs := s.awaitJobs()
	before := s.containers()

	wantMatch(t, asRM(0, "state", "import", "--dry-run"), `ResourceManager is running`, jobs[0].ID.String(), `nothing is written`)
	wantMatch(t, asRM(1, "state", "import"), `a ResourceManager is running at`)
	steps.stopHadoop()
	stored := steps.fingerprint()
	s.stream("weld", "indigo")
	wantMatch(t, asRM(1, "resourcemanager"), `live applications in Hadoop's state`, `heddle state import`)
	output := asRM(0, "state", "import")
	t.Log(output)
	wantMatch(t, output, `live applications and 1 ended`, `^1 node label`, jobs[0].ID.String(), jobs[1].ID.String(), `^Imported`)
	wantMatch(t, asRM(1, "state", "import"), `never overwrites`)

	steps.startHeddle()
	for _, app := range jobs {
		await(t, "the AM to register again", func() bool { return s.report(app.ID).Host != yarn.NotAvailable })
		s.awaitRecovery(app.ID, yarn.AppRunning, 2)
	}
	s.stream("weld", "madder")
	s.resume()
	await(t, "Spark to count the whole stream", s.hasCountedTheStream)
	finishSpark()
	finishMapReduce()

	s.wantNoRestarts(jobs, before)
	if got := s.report(ended.ID); got.State != ended.State || got.Name != ended.Name || got.User != ended.User ||
		!got.Finished.Equal(ended.Finished) || got.FinalStatus != ended.FinalStatus {
		t.Errorf("the ended application is %+v, and was %+v", got, ended)
	}
	wantMatch(t, run(t, s.asUser(s.Binary, "cluster", "--list-node-labels"), 0), `<loom:exclusivity=false>`)
	if now := steps.fingerprint(); len(stored) < 5 || !slices.Equal(now, stored) {
		t.Errorf("Hadoop's store is\n%v\nand was\n%v", now, stored)
	}
}

// submitAndKill leaves an ended application.
func (s *site) submitAndKill() yarn.AppReport {
	ctx := s.t.Context()
	app, err := s.client.NewApplication(ctx)
	check(s.t, err)
	check(s.t, cmp.Or(s.owner, s.client).Submit(ctx, yarn.Submission{ID: app.ID, Name: "ended", Queue: s.queue, Unmanaged: true}))
	await(s.t, "the application to be killed", func() bool {
		_, err := s.client.Kill(ctx, app.ID, "not needed")
		check(s.t, err)
		return s.report(app.ID).State.Ended()
	})
	return s.report(app.ID)
}

// wantNoRestarts allows only the tasks of MapReduce that had not started, which must have Heddle's epoch.
func (s *site) wantNoRestarts(jobs []yarn.AppReport, before []string) {
	t := s.t
	for _, app := range jobs {
		if attempt := s.succeeded(app.ID.String()).Attempt.Number; attempt != 1 {
			t.Errorf("%s took %d attempts", app.Type, attempt)
		}
		var added []yarn.ContainerID
		for _, folder := range s.containers() {
			id, err := yarn.ParseContainerID(filepath.Base(folder))
			check(t, err)
			if id.Attempt.App == app.ID && !slices.Contains(before, folder) {
				added = append(added, id)
			}
		}
		want := map[string]int{"SPARK": 0, "MAPREDUCE": 2}[app.Type]
		if app.Type == "MAPREDUCE" && s.Settings["mapreduce.job.reduces"] == "0" {
			want = 1
		}
		if len(added) != want || slices.ContainsFunc(added, func(id yarn.ContainerID) bool { return id.Epoch() < 100 }) {
			t.Errorf("after the switch, %s started %v; want %d containers of Heddle's epoch", app.Type, added, want)
		}
	}
}

func (s *site) fingerprint(files storage.FS, dir string) (lines []string) {
	entries, err := files.ReadDir(dir)
	check(s.t, err)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		lines = append(lines, fmt.Sprint(name, entry.Mode(), entry.ModTime().UnixNano()))
		if entry.IsDir() {
			lines = append(lines, s.fingerprint(files, name)...)
		} else {
			lines = append(lines, fmt.Sprintf("%s %x", name, sha256.Sum256(s.read(name))))
		}
	}
	slices.Sort(lines)
	return lines
}

func (s *site) znodeFingerprint(conn *zk.Conn, znode string) []string {
	children, stat, err := conn.Children(znode)
	check(s.t, err)
	lines := []string{fmt.Sprint(znode, *stat)}
	for _, child := range slices.Sorted(slices.Values(children)) {
		lines = append(lines, s.znodeFingerprint(conn, path.Join(znode, child))...)
	}
	return lines
}
