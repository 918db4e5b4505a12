package nm

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/shuffle"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// keptAddress is one that a node may listen on, and come back to. A connection stays open on its port, so that the
// system hands it to nobody else meanwhile.
func keptAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	ok(t, err)
	far, err := listener.Accept()
	ok(t, err)
	t.Cleanup(func() { ok(t, near.Close(), far.Close()) })
	return listener.Addr().String()
}

// recoverable are the settings of a supervised node.
func recoverable(t testing.TB, more map[string]string) map[string]string {
	values := map[string]string{
		keyRecovery: "true", prefix + "recovery.supervised": "true", keyRecoveryDir: t.TempDir(), keyAddress: keptAddress(t),
	}
	maps.Copy(values, more)
	return values
}

// tidyAtEnd has a last, unsupervised run end whatever the test has left running.
func tidyAtEnd(c *cluster) *cluster {
	c.t.Cleanup(func() {
		_ = c.stop()
		c.values[prefix+"recovery.supervised"] = "false"
		c.startNode()
		ok(c.t, c.stop())
	})
	return c
}

func recoveringCluster(t testing.TB, more map[string]string) *cluster {
	return tidyAtEnd(startCluster(t, recoverable(t, more)))
}

func (c *cluster) journalPath() string {
	return filepath.Join(c.values[keyRecoveryDir], stateFolder, "journal")
}

// restart leaves the next run only what kill -9 would have: nothing that the node writes as it stops.
func (c *cluster) restart(meanwhile func()) {
	c.t.Helper()
	written, err := os.ReadFile(c.journalPath())
	ok(c.t, err, c.stop(), os.WriteFile(c.journalPath(), written, 0o600))
	meanwhile()
	c.join()
}

// waiter starts a container that runs a command once the test has called release.
func (m am) waiter(launch yarn.ContainerLaunchContext, then string) (id yarn.ContainerID, release func()) {
	launch.Command = []string{"echo $$ >$DIR/$CONTAINER_ID; while [ -e $DIR/$CONTAINER_ID ]; do sleep 0.02; done; " + then}
	id = m.start(launch)
	marker := filepath.Join(m.c.dir, id.String())
	eventually(m.c.t, id.String()+" runs", func() bool { return exists(marker) })
	return id, func() { ok(m.c.t, os.Remove(marker)) }
}

func (c *cluster) record(id yarn.ContainerID, suffix string) string {
	return filepath.Join(c.dir, "local/nmPrivate", id.String()+suffix)
}

func TestARestartedNodeGoesOnWithItsContainers(t *testing.T) {
	remote := t.TempDir()
	c := recoveringCluster(t, map[string]string{"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": remote})
	m := c.am(1)
	before := m.start(yarn.ContainerLaunchContext{
		Command:   []string{"touch ../output; exit 3"},
		Resources: fileResource(t, c.dir+"/idle", "idle"),
	})
	c.awaitEnd(t, before)
	during, endDuring := m.waiter(yarn.ContainerLaunchContext{}, "echo oops ><LOG_DIR>/stderr; exit 7")
	withResource := yarn.ContainerLaunchContext{Resources: fileResource(t, c.dir+"/used", "kept")}
	after, endAfter := m.waiter(withResource, "cat bin/tool ><LOG_DIR>/stdout")
	doomed := m.sleeper()
	unlaunched := m.grant()
	unlaunched.Size, unlaunched.Label, unlaunched.Tags = yarn.Size(4096, 1), "fast", []string{"db"}
	ok(t, m.try(unlaunched, shell("true")))

	c.restart(func() {
		endDuring()
		eventually(t, "it ends", func() bool { return exists(c.record(during, ".exitcode")) })
		c.with(func() { clear(c.ended) })
	})
	wantEnd(t, c.awaitEnd(t, before), 3, "")
	wantEnd(t, c.awaitEnd(t, during), 7, "oops")
	wantEnd(t, c.awaitEnd(t, unlaunched.ID), yarn.ExitAborted, "was not launched")
	c.with(func() {
		listed := c.registrations[1].Containers
		i := slices.IndexFunc(listed, func(n yarn.NodeContainer) bool { return n.ID == unlaunched.ID })
		if c.unregistered || len(listed) != 5 || listed[i].Label != "fast" || !slices.Equal(listed[i].Tags, unlaunched.Tags) {
			t.Errorf("unregistered: %v; registered again with %+v", c.unregistered, listed)
		}
	})
	m = c.am(1)
	wantEnd(t, c.awaitEnd(t, m.start(yarn.ContainerLaunchContext{
		Command: []string{"test -e ../output && grep new bin/tool"}, Resources: fileResource(t, c.dir+"/new", "new"),
	})), 0, "")
	if idle, _ := filepath.Glob(c.appDir() + "/filecache/*/idle"); len(idle) > 0 {
		t.Errorf("nobody uses %v", idle)
	}
	endAfter()
	wantEnd(t, c.awaitEnd(t, after), 0, "")
	_, err := m.Stop(t.Context(), []yarn.ContainerID{doomed})
	ok(t, err)
	wantEnd(t, c.awaitEnd(t, doomed), yarn.ExitKilledByAM, "")
	if isAlive(t, c, doomed) {
		t.Error("the adopted container outlives its end")
	}

	c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{before.Attempt.App}})
	c.await(t, "the upload is reported", func() bool { return len(c.logReports()) > 0 })
	c.restart(func() { c.with(func() { c.requests = nil }) })
	c.await(t, "it is reported again", func() bool { return len(c.logReports()) > 0 })
	if got := aggregatedOutput(t, remote, before.Attempt.App); !strings.HasPrefix(got, "oops\nkept") ||
		exists(c.appDir()) || exists(c.logDir(after)) {
		t.Errorf("aggregated %q; files left: %v, and logs: %v", got, exists(c.appDir()), exists(c.logDir(after)))
	}
}

func TestAReusedPIDIsNotTakenForAContainer(t *testing.T) {
	c := recoveringCluster(t, nil)
	id := c.am(1).sleeper()
	stranger := exec.CommandContext(t.Context(), "sleep", "60")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ok(t, stranger.Start())
	c.restart(func() {
		wrapper, err := strconv.Atoi(strings.TrimSpace(read(t, c.record(id, ".pid"))))
		ok(t, err, syscall.Kill(-wrapper, syscall.SIGKILL), os.WriteFile(c.record(id, ".pid"), fmt.Append(nil, stranger.Process.Pid), 0o600))
		eventually(t, "the wrapper has gone", func() bool { return syscall.Kill(wrapper, 0) != nil })
	})
	wantEnd(t, c.awaitEnd(t, id), yarn.ExitAborted, "rebooted")
	ok(t, stranger.Process.Signal(syscall.SIGINT))
	wantError(t, stranger.Wait(), "interrupt") // and not the node's SIGTERM
}

func TestAnExitCodeThatCannotBeWrittenIsNotTakenForAKill(t *testing.T) {
	c := recoveringCluster(t, nil)
	id, end := c.am(1).waiter(yarn.ContainerLaunchContext{}, "true")
	c.restart(func() {})
	ok(t, os.Mkdir(c.record(id, ".exitcode"), 0o700))
	end()
	wantEnd(t, c.awaitEnd(t, id), yarn.ExitAborted, "disk is full")
}

func TestTokensAcrossARestart(t *testing.T) {
	c := recoveringCluster(t, nil)
	token := c.nmTokenKeys.NMToken(attemptOf(1), c.node.ID(), "alice")
	m := c.amWith(1, token)
	running, spent := m.sleeper(), m.grant()
	ok(t, m.try(spent, shell("true")))
	c.awaitEnd(t, spent.ID)
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToBeRemovedFromNM: []yarn.ContainerID{spent.ID}})
	for range 2 {
		keys := auth.NewKeys()
		c.with(func() { c.nmTokenKeys = auth.NewSecretManager(keys) })
		c.respond(t, yarn.NodeHeartbeatResponse{NMTokenKey: keys.Current})
	}
	c.restart(func() {})
	wantRefusal(t, c.amWith(1, token).try(spent, shell("true")), yarn.ErrRefused, "already been started")

	ok(t, c.stop())
	c.with(func() { c.down = true })
	c.startNode()
	m = c.amWith(1, token)
	if got, err := m.Statuses(t.Context(), []yarn.ContainerID{running}); err != nil || len(got.Statuses) != 1 {
		t.Errorf("with the ResourceManager down: %+v, %v", got, err)
	}
	wantRefusal(t, m.try(m.grant(), shell("true")), yarn.ErrNodeNotReady, "")
}

func TestWhatEndsTheContainersOfARecoveringNode(t *testing.T) {
	elsewhere := keptAddress(t)
	for name, end := range map[string]func(*cluster){
		"an unsupervised stop": func(c *cluster) {
			c.restart(func() { c.values[prefix+"recovery.supervised"] = "false" })
			ok(c.t, c.stop())
		},
		"the SHUTDOWN action": func(c *cluster) {
			c.with(func() { c.next.Action = yarn.NodeActionShutdown })
			eventually(c.t, "the node empties its directories", func() bool { return !exists(c.appDir()) })
			_ = c.stop()
		},
		"another port": func(c *cluster) { c.restart(func() { c.values[keyAddress] = elsewhere }) },
		"damaged records": func(c *cluster) {
			c.restart(func() {
				text := strings.ReplaceAll(read(t, c.journalPath()), "containers/container_e02", "containers/container_e03")
				ok(c.t, os.WriteFile(c.journalPath(), []byte(text+"\n"), 0o600))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := recoveringCluster(t, nil)
			id := c.am(1).sleeper()
			end(c)
			eventually(t, "its process ends", func() bool { return !isAlive(t, c, id) })
			if strings.Contains(read(t, c.journalPath()), id.String()) && name != "another port" {
				t.Error("it is still on record")
			}
		})
	}
}

func TestAFailedStartLeavesContainersAlone(t *testing.T) {
	c := recoveringCluster(t, nil)
	id := c.am(1).sleeper()
	c.restart(func() {
		c.values[keyLogDirs] = c.journalPath()
		c.startNode()
		wantError(t, c.stop(), keyLogDirs)
		c.values[keyLogDirs] = c.dir + "/logs"
	})
	if got, err := c.am(1).Statuses(t.Context(), []yarn.ContainerID{id}); err != nil || len(got.Statuses) != 1 || !isAlive(t, c, id) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRecoveryNeedsAFixedPort(t *testing.T) {
	c := startCluster(t, recoverable(t, map[string]string{keyAddress: "127.0.0.1:0"}))
	if !strings.Contains(c.log.String(), "recovery is off") || exists(c.journalPath()) {
		t.Errorf("the log is %s", &c.log)
	}
}

var newFixture = flag.String("new-fixture", "", "write a fixture of the current format to this path, unless there is one")

// recovered has a new manager read the journal in dir.
func recovered(t *testing.T, dir string) (r *recovery, keys *tokenVerifier, shut func(bool)) {
	settings, err := ParseSettings(conf.FromMap(map[string]string{
		keyLocalDirs: "/local", "yarn.resource-types": "yarn.io/gpu", prefix + "aux-services": "spark_shuffle", "spark.shuffle.service.port": "0",
	}))
	ok(t, err)
	log := slog.New(slog.NewTextHandler(failOnWrite{t}, &slog.HandlerOptions{Level: slog.LevelWarn}))
	roots := func() dirs.Roots { return settings.localDirs }
	services, err := shuffle.Open(t.Context(), settings.services, "127.0.0.1", settings.peers, roots, log)
	ok(t, err)
	t.Cleanup(services.Close)
	j, records, shut, err := recoverySettings{dir: dir}.openJournal(log)
	ok(t, err)
	m := newContainerManager(settings, yarn.NodeID{Host: "n1", Port: 7}, 0, services, log)
	r = recoverState(m, j, records)
	return r, recoverTokenVerifier(j, records), shut
}

type failOnWrite struct{ t *testing.T }

func (f failOnWrite) Write(p []byte) (int, error) {
	f.t.Errorf("logged %s", p)
	return len(p), nil
}

// saveSamples writes one of every record.
func saveSamples(m *containerManager, keys *tokenVerifier) {
	app, over := newApplication(attemptOf(1).App, "alice"), newApplication(attemptOf(2).App, "bob")
	app.acls, app.logContext = yarn.AppACLs{View: new("carol"), Modify: new("")}, yarn.LogAggregationContext{Include: "std", Exclude: "gc"}
	app.serviceData["spark_shuffle"], over.finishedAt, over.aggregated = []byte("secret"), time.UnixMilli(5000), true
	m.store.saveApp(app)
	m.store.saveApp(over)
	m.store.saveExecutor(spark.Registration{App: app.App, Executor: "1 /", Dirs: []string{"/local/" + app.AppDir() + "/blocks"}, SubDirs: 64})
	for i := range int32(3) {
		keys.setKeys(yarn.MasterKey{ID: 10 + i, Bytes: []byte{1, byte(i)}}, yarn.MasterKey{ID: 20 + i, Bytes: []byte{2, byte(i)}})
		keys.retainNMToken(auth.NMTokenIdentifier{Attempt: attemptOf(1), KeyID: 20})
		c := &container{m: m, app: app, tokenExpires: time.UnixMilli(9000), state: stateDone, NodeContainer: yarn.NodeContainer{
			ContainerStatus: yarn.ContainerStatus{
				ID: yarn.NewContainerID(attemptOf(1), 2, int64(i)), ExitStatus: -104, Diagnostics: "why",
				Size: yarn.Resource{512, 2, 1}, PeakMemoryMB: 600,
			},
			Priority: 3, RequestID: 4, Version: 5, Label: "fast", Tags: []string{"db"}, Created: time.UnixMilli(1000),
		}}
		app.usedTokens[c.ID] = c.tokenExpires
		if i == 0 {
			c.relaunch.lostContext = true
			c.state, c.launchRecord = stateKilling, &nodepb.Launch{
				WorkDir: "/w", RecordDir: "/r", LogDir: "/l", LogDirs: []string{"/l", "/k"}, Cached: []string{"/c/1"}, Gpus: []int32{3},
			}
		}
		m.store.saveContainer(c)
		if i == 2 {
			m.removeCompleted(c)
		}
	}
}

func TestEveryFormatStillOpens(t *testing.T) {
	fresh := t.TempDir()
	r, keys, shut := recovered(t, fresh)
	saveSamples(r.m, keys)
	r.m.store.flush()
	written := read(t, fresh+"/journal") + "\n"
	shut(false)
	if fixture := *newFixture; fixture != "" && !exists(fixture) {
		ok(t, os.WriteFile(fixture, []byte(written), 0o644))
	}
	fixtures, _ := filepath.Glob("testdata/journal-format-*")
	if len(fixtures) == 0 {
		t.Error("there is no fixture")
	}
	for _, path := range append(fixtures, fresh+"/journal") {
		dir := t.TempDir()
		ok(t, os.WriteFile(dir+"/journal", []byte(read(t, path)+"\n"), 0o600))
		r, keys, shut := recovered(t, dir)
		checkSamples(t, r, keys)
		shut(false)
	}
}

func checkSamples(t *testing.T, r *recovery, keys *tokenVerifier) {
	m := r.m
	same := func(got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	app, over := m.apps[attemptOf(1).App], m.apps[attemptOf(2).App]
	same([]any{app.User, *app.acls.View, *app.acls.Modify, app.finished, len(app.usedTokens)}, []any{"alice", "carol", "", false, 3})
	same(app.logContext, yarn.LogAggregationContext{Include: "std", Exclude: "gc"})
	same(app.serviceData, map[string][]byte{"spark_shuffle": []byte("secret")})
	same([]any{over.User, over.acls, over.finished, over.finishedAt.UnixMilli(), over.aggregated},
		[]any{"bob", yarn.AppACLs{}, true, int64(5000), true})
	containers := slices.SortedFunc(slices.Values(r.containers), func(a, b *container) int { return a.ID.Compare(b.ID) })
	same(len(containers), 2)
	c, l := containers[1], containers[0].launchRecord
	same(c.NodeContainer, yarn.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{
			ID: yarn.NewContainerID(attemptOf(1), 2, 1), ExitStatus: -104, Diagnostics: "why", Size: yarn.Resource{512, 2, 1}, PeakMemoryMB: 600,
		},
		Priority: 3, RequestID: 4, Version: 5, Label: "fast", Tags: []string{"db"}, Created: time.UnixMilli(1000),
	})
	same([]any{c.state, c.tokenExpires.UnixMilli(), l.WorkDir, l.RecordDir, l.LogDir, l.LogDirs, l.Cached, l.Gpus},
		[]any{stateDone, int64(9000), "/w", "/r", "/l", []string{"/l", "/k"}, []string{"/c/1"}, []int32{3}})
	same(keys.containerTokenKeys.ID(), int32(12))
	for i := range int32(3) {
		key := yarn.MasterKey{ID: 20 + i, Bytes: []byte{2, byte(i)}}
		token := auth.NewSecretManager(auth.Keys{Current: key}).NMToken(attemptOf(1), m.id, "alice")
		_, password, err := keys.nmTokenKeys.NMTokenPassword(token.Identifier)
		same([]any{password, err}, []any{token.Password, nil})
	}
}

func BenchmarkContainersWithRecovery(b *testing.B) { runMany(b, recoveringCluster(b, nil)) }
