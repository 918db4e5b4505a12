//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// checkRoles holds for Hadoop's pair as for ours.
func (c *cluster) checkRoles(active, standby string) {
	t := c.t
	t.Helper()
	for _, key := range []string{harness.ClientAddress, harness.SchedulerAddress, harness.TrackerAddress} {
		if conn, err := net.Dial("tcp", c.PeerAddress(standby, key)); err == nil {
			_ = conn.Close()
			t.Errorf("the standby's %s is open", key)
		}
	}
	admin := protocol.NewAdminClient(c.only(standby, harness.AdminAddress))
	defer admin.Close()
	if err := admin.RefreshQueues(t.Context()); !errors.Is(err, yarn.ErrStandby) ||
		!strings.HasSuffix(err.Error(), standby+" is not Active!") {
		t.Errorf("a refresh at the standby: %v", err)
	}
	_, webPort, _ := net.SplitHostPort(c.PeerAddress(active, harness.WebAddress))
	wantMatch(t, c.peek(standby, "/ws/v1/cluster/apps?limit=1"), `^307 http://.*:`+webPort+`/ws/v1/cluster/apps\?limit=1$`,
		`^This is standby RM. The redirect url is: /ws/v1/cluster/apps\?limit=1$`)
	wantMatch(t, c.peek(standby, "/isActive"), `^405 $`, "I am not Active!")
	wantMatch(t, c.peek(active, "/isActive"), `^200 $`, "^I am Active!$")
	wantMatch(t, c.peek(standby, "/conf"), `^200 $`)
	wantMatch(t, c.peek(standby, "/jmx"), `^200 $`, `"beans" ?: ?\[`)
	wantMatch(t, c.peek(standby, "/ws/v1/cluster/info"), `^200 $`, `"haState":"STANDBY"`)
	wantMatch(t, c.peek(active, "/ws/v1/cluster/info"), `^200 $`, `"haState":"ACTIVE"`)

	wantMatch(t, c.rmadmin(0, "-getAllServiceState"), c.stateLine(active, "active    "), c.stateLine(standby, "standby   "))
	wantMatch(t, c.rmadmin(0, "-getServiceState", standby), `\Astandby\n\z`)
	wantMatch(t, c.rmadmin(0, "-checkHealth", active)+c.rmadmin(0, "-checkHealth", standby)+c.rmadmin(0, "-refreshQueues"), `\A\z`)
}

// stateLine leaves the host open, since Hadoop prints its name.
func (c *cluster) stateLine(id, state string) string {
	_, port, _ := net.SplitHostPort(c.PeerAddress(id, harness.AdminAddress))
	return `^(localhost|127.0.0.1):` + port + ` {36}` + state + `$`
}

func TestFailover(t *testing.T) {
	c := newPair(t, nil)
	c.start(harness.Heddle, harness.Heddle)
	c.checkRoles("rm1", "rm2")
	sleeper, pid := c.startSleeper()
	app, err := c.client.NewApplication(t.Context())
	check(t, err)
	large := c.shellApp(app.ID, "sleep 900")
	large.Unmanaged, large.AMAsks, large.AM.ServiceData = true, nil, map[string][]byte{"ballast": make([]byte, 7<<20)}
	check(t, c.client.Submit(t.Context(), large))
	queues := maps.Clone(c.Queues)
	queues["yarn.scheduler.capacity.root.queues"], queues["yarn.scheduler.capacity.root.late.capacity"] = "default,late", "0"
	check(t, conf.Write(filepath.Join(c.Dir, "rm2/conf/capacity-scheduler.xml"), queues))

	check(t, c.peers["rm1"].Kill())
	wantMatch(t, c.heddle(0, "why", sleeper.String()), sleeper.String())
	wantMatch(t, c.heddle(0, "usage", "--csv"), `^user,memorySeconds,`)
	wantMatch(t, c.heddle(0, "queue", "-status", "late"), "Queue Name : late")
	c.awaitRecovery(sleeper, yarn.AppAccepted, 1)
	c.awaitRecovery(large.ID, yarn.AppAccepted, 0)
	c.wantBulkReads(c.peers["rm2"])
	check(t, c.peers["rm1"].Start(t.Context()))
	c.checkRoles("rm2", "rm1")
	wantMatch(t, c.hadoopRmadmin(0, "-getAllServiceState"), c.stateLine("rm1", "standby   "), c.stateLine("rm2", "active    "))

	wantMatch(t, c.rmadmin(255, "-transitionToStandby", "rm2"), "Automatic failover is enabled")
	c.rmadmin(0, "-transitionToStandby", "--forcemanual", "rm2")
	c.awaitActive("rm1")
	c.awaitRecovery(sleeper, yarn.AppAccepted, 1)
	if started := c.containers(); !c.runs(pid) || len(started) != 1 {
		t.Fatalf("the ApplicationMaster runs: %v; containers ever started: %v", c.runs(pid), started)
	}
	c.killApp(sleeper)
	await(t, "the ApplicationMaster to be stopped", func() bool { return !c.runs(pid) })
	if roots, _, err := c.zooKeeper().Children("/"); err != nil ||
		!slices.Equal(slices.Sorted(slices.Values(roots)), []string{"heddle", "zookeeper"}) {
		t.Errorf("ZooKeeper holds %v: %v", roots, err)
	}
}

func TestFailoverByHadoopsCommandWithHadoopsNode(t *testing.T) {
	inLongSet(t)
	c := newPair(t, map[string]string{protocol.AutomaticKey: "false"})
	c.start(harness.Heddle, harness.Hadoop)
	id, pid := c.startSleeper()
	wantMatch(t, c.hadoopRmadmin(255, "-transitionToActive", "rm2"), "Node rm1 is already active")
	wantMatch(t, c.hadoopRmadmin(255, "-transitionToActive", "--forceactive", "rm2"), "rm1 holds the lock")
	c.hadoopRmadmin(0, "-transitionToStandby", "rm1")
	wantMatch(t, c.hadoopRmadmin(0, "-getServiceState", "rm1"), "^standby$")
	wantMatch(t, c.peek("rm1", "/cluster"), "^307 $", "Can not find any active RM")
	c.hadoopRmadmin(0, "-transitionToActive", "rm2")
	c.hadoopRmadmin(0, "-checkHealth", "rm2")
	c.hadoopRmadmin(0, "-refreshNodes")
	c.checkRoles("rm2", "rm1")
	c.awaitRecovery(id, yarn.AppAccepted, 1)
	c.startSleeper()
	if !c.runs(pid) {
		t.Error("the ApplicationMaster did not outlive the failover")
	}

	check(t, os.WriteFile(filepath.Join(c.Dir, "rm1/conf/capacity-scheduler.xml"), []byte("<configuration>"), 0o644))
	wantMatch(t, c.hadoopRmadmin(255, "-checkHealth", "rm1"), "^Health check failed: .*capacity-scheduler.xml")
	apps := c.apps(yarn.AppFilter{})
	for _, app := range apps {
		c.killApp(app.ID)
	}
	await(t, "the ApplicationMasters to be stopped", func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(processesOf(c.Dir))), regexp.MustCompile("^sleep").MatchString)
	})
}

func TestFailoverOfHadoopsPairWithOurCommandsAndNode(t *testing.T) {
	inLongSet(t)
	c := newPair(t, map[string]string{harness.ZooKeeperTimeout: "20000"})
	c.start(harness.Hadoop, harness.Heddle)
	c.checkRoles("rm1", "rm2")
	wantMatch(t, c.peek("rm2", "/ws/v1/cluster/info"), `"haZooKeeperConnectionState":"CONNECTED"`)
	id, pid := c.startSleeper()
	c.rmadmin(0, "-transitionToStandby", "rm1", "--forcemanual")
	c.rmadmin(0, "-transitionToActive", "rm2", "--forcemanual")
	c.checkRoles("rm2", "rm1")
	c.awaitRecovery(id, yarn.AppAccepted, 1)
	c.heddle(0, "application", "-kill", id.String())
	await(t, "the ApplicationMaster to be stopped", func() bool { return !c.runs(pid) })

	// One of ours must not become a second active in this cluster.
	check(t, c.peers["rm2"].Kill())
	ours := c.launch(c.Peer(harness.Heddle, "rm2", nil))
	await(t, "it to keep out", func() bool {
		return strings.Contains(harness.Tail(ours.Log), "one of Hadoop's ResourceManagers is active")
	})
}

func TestFailoverLeaksNothing(t *testing.T) {
	inLongSet(t)
	c := newPair(t, map[string]string{protocol.AutomaticKey: "false"})
	c.start(harness.Heddle, harness.Heddle)
	id, _ := c.startSleeper()
	gauge := func() (goroutines, descriptors float64) {
		goroutines, err := numberAfter("go_goroutines", c.peek("rm1", "/metrics"))
		check(t, err)
		return goroutines, float64(len(glob(fmt.Sprint("/proc/", c.peers["rm1"].PID()), "fd/*")))
	}
	c.rmadmin(0, "-transitionToStandby", "rm1")
	firstGoroutines, firstDescriptors := gauge()
	for range 20 {
		c.rmadmin(0, "-transitionToActive", "rm1")
		c.awaitRecovery(id, yarn.AppAccepted, 1)
		c.rmadmin(0, "-transitionToStandby", "rm1")
	}
	await(t, fmt.Sprintf("a return to %v goroutines and %v descriptors", firstGoroutines, firstDescriptors), func() bool {
		goroutines, descriptors := gauge()
		return goroutines <= firstGoroutines+2 && descriptors <= firstDescriptors+1
	})
	t.Log(firstGoroutines, firstDescriptors, "became", fmt.Sprint(gauge()))
}

func TestFailoverBehindAccessLists(t *testing.T) {
	inLongSet(t)
	c := newPair(t, nil)
	ensemble := c.launch(c.ZooKeeper(c.JavaOptions...))
	open := c.launch(c.Peer(harness.Heddle, "rm1", nil))
	c.awaitActive("rm1")
	check(t, open.Stop())

	const keys = "/heddle/pair/meta/amrm-keys"
	stranger, secret := c.zooKeeper(), filepath.Join(c.Dir, "zk-auth")
	_, _, err := stranger.Get(keys)
	check(t, err)
	check(t, os.WriteFile(secret, []byte("digest:yarn:s3cret\r\n"), 0o600))
	closed := c.launch(c.Peer(harness.Heddle, "rm1", map[string]string{"hadoop.zk.auth": "@" + secret}))
	c.awaitActive("rm1")
	if _, _, err := stranger.Get(keys); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("a stranger reads the keys: %v", err)
	}
	refused := func(why string) {
		t.Helper()
		_, err := c.Peer(harness.Heddle, "rm2", nil)
		check(t, err)
		wantMatch(t, c.heddle(1, "resourcemanager", "--conf", filepath.Join(c.Dir, "rm2/conf")), why)
	}
	refused("hadoop.zk.auth")

	check(t, ensemble.Kill())
	await(t, "the active to step down", func() bool { return strings.HasPrefix(c.peek("rm1", "/isActive"), "405") })
	check(t, ensemble.Start(t.Context()))
	c.awaitActive("rm1")
	c.wantBulkReads(closed)
	check(t, closed.Stop())

	_ = ensemble.Stop() // a JVM exits with 143
	c.launch(c.ZooKeeper("-Dzookeeper.sessionRequireClientSASLAuth=true",
		"-Dzookeeper.authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"))
	refused("it requires SASL")
}

// The three servers are links to one. The first is always silent, and the others take turns.
func TestFailoverOutlastsOneServerOfThree(t *testing.T) {
	inLongSet(t)
	c := newPair(t, unhurried)
	c.launch(c.ZooKeeper(c.JavaOptions...))
	var links []*link
	var servers []string
	for i := range 3 {
		links = append(links, newLink(t, c.Settings[harness.ZooKeeperAddress]))
		servers = append(servers, links[i].Addr().String())
	}
	links[0].cut.Lock()
	defer links[0].cut.Unlock()
	c.startPeers(harness.Heddle, map[string]string{harness.ZooKeeperAddress: strings.Join(servers, ", ") + "/site/a"})
	check(t, c.peers["rm2"].Stop()) // without the chroot, it is of another cluster
	first := c.submitUnmanaged()
	for _, l := range links[1:] {
		l.cut.Lock()
		id := c.submitUnmanaged()
		l.cut.Unlock()
		if c.submitUnmanaged().Cluster != first.Cluster {
			t.Fatalf("the active lost its term:\n%s", harness.Tail(c.peers["rm1"].Log))
		}
		_, _, err := c.zooKeeper().Get("/site/a/heddle/pair/live/" + id.String())
		check(t, err)
	}
}

// A rebuilt ensemble turns away every session that has seen more than it has.
func TestFailoverOnARebuiltZooKeeper(t *testing.T) {
	inLongSet(t)
	c := newPair(t, nil)
	ensemble := c.launch(c.ZooKeeper(c.JavaOptions...))
	c.peers = map[string]*harness.Daemon{"rm1": c.launch(c.Peer(harness.Heddle, "rm1", nil))}
	c.awaitActive("rm1")
	standby := c.launch(c.Peer(harness.Heddle, "rm2", nil))
	await(t, "it to stand by", func() bool { return strings.Contains(harness.Tail(standby.Log), "standing by") })
	check(t, errors.Join(ensemble.Kill(), c.peers["rm1"].Kill(),
		os.RemoveAll(filepath.Join(c.Dir, "zookeeper/version-2")), ensemble.Start(t.Context())))
	c.awaitActive("rm2")
}
