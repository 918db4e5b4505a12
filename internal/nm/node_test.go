package nm

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/internal/yarn"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	ok(t, err)
	return strings.TrimSpace(string(data))
}

func wantEnd(t testing.TB, status yarn.ContainerStatus, exit int32, diagnostics string) {
	t.Helper()
	if status.ExitStatus != exit || !strings.Contains(status.Diagnostics, diagnostics) {
		t.Errorf("%s ended with %d, %q; want %d, %q", status.ID, status.ExitStatus, status.Diagnostics, exit, diagnostics)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func fileResource(t *testing.T, path, content string) map[string]yarn.LocalResource {
	ok(t, os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Time{}, time.UnixMilli(5000)))
	return map[string]yarn.LocalResource{"bin/tool": {
		URL: yarn.URL{Scheme: "file", Path: path, Port: -1}, TimestampMS: 5000,
		Type: yarn.ResourceFile, Visibility: yarn.VisibilityApplication,
	}}
}

func TestAnApplicationFromFirstContainerToLastLog(t *testing.T) {
	c := startCluster(t, map[string]string{prefix + "log.retain-seconds": "0"})
	m := c.am(1)
	launch := shell("bin/tool $USER >$LOCAL_DIRS/shared")
	launch.Resources = fileResource(t, c.dir+"/tool.sh", "#!/bin/sh\necho hello $1")
	first := m.start(launch)
	wantEnd(t, c.awaitEnd(t, first), 0, "")
	eventually(t, "its working directory goes", func() bool { return !exists(c.appDir() + "/" + first.String()) })

	second := m.start(shell("cat $LOCAL_DIRS/shared ><LOG_DIR>/stderr; exit 3"))
	wantEnd(t, c.awaitEnd(t, second), 3, "stderr :\nhello alice")

	last, other := m.sleeper(), c.am(2).sleeper()
	c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{m.attempt.App}})
	wantEnd(t, c.awaitEnd(t, last), yarn.ExitAppFinished, "application-finish")
	eventually(t, "its directories go", func() bool { return !exists(c.appDir()) && !exists(filepath.Dir(c.logDir(last))) })
	c.await(t, "only the other application's container is reported", func() bool {
		listed := c.requests[len(c.requests)-1].Containers
		return len(listed) == 1 && listed[0].ID == other && listed[0].State == yarn.ContainerRunning
	})
	if records, _ := filepath.Glob(c.dir + "/local/nmPrivate/*"); len(records) != 1 {
		t.Errorf("records: %v, want one pid", records)
	}
}

func TestEachWayToEndReportsItsReason(t *testing.T) {
	c := watchedCluster(t, nil)
	m := c.am(1)
	stopped, killed, signalled := m.sleeper(), m.sleeper(), m.signallable()
	_, err := m.Stop(t.Context(), []yarn.ContainerID{stopped})
	ok(t, err)
	c.respond(t, yarn.NodeHeartbeatResponse{
		ContainersToCleanup: []yarn.ContainerID{killed, stopped, m.grant().ID},
		Signals:             []yarn.ContainerSignal{{ID: signalled, Signal: yarn.SignalForceful}},
	})
	wantEnd(t, c.awaitEnd(t, stopped), yarn.ExitKilledByAM, "ApplicationMaster")
	wantEnd(t, c.awaitEnd(t, killed), yarn.ExitKilledByRM, "ResourceManager")
	wantEnd(t, c.awaitEnd(t, signalled), 137, "Exit code: 137")

	missing := yarn.ContainerLaunchContext{Resources: fileResource(t, c.dir+"/gone", "")}
	ok(t, os.Remove(c.dir+"/gone"))
	wantEnd(t, c.awaitEnd(t, m.start(missing)), yarn.ExitNone, "file://"+c.dir+"/gone")

	clash := yarn.ContainerLaunchContext{Resources: fileResource(t, c.dir+"/tool", "")}
	clash.Resources["bin"] = clash.Resources["bin/tool"]
	wantEnd(t, c.awaitEnd(t, m.start(clash)), exitNotLaunched, `"bin/tool"`)
}

func TestAStartWaitsForTheMemoryOfADyingContainer(t *testing.T) {
	c := startCluster(t, map[string]string{keyMemory: "1024"})
	m := c.am(1)
	old := m.sleeper()
	abandoned := m.start(shell("touch $DIR/abandoned"))
	next := m.start(shell("test -e $DIR/released"))
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{abandoned}})
	wantEnd(t, c.awaitEnd(t, abandoned), yarn.ExitKilledByRM, "")
	if result, _ := m.Statuses(t.Context(), []yarn.ContainerID{next}); result.Statuses[0].State != yarn.ContainerRunning {
		t.Errorf("a held container is reported as %+v", result)
	}
	ok(t, os.WriteFile(c.dir+"/released", nil, 0o600))
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{old}})
	if status := c.awaitEnd(t, next); status.ExitStatus != 0 || exists(c.dir+"/abandoned") {
		t.Errorf("a container ran without free memory: %+v", status)
	}
}

func isAlive(t *testing.T, c *cluster, id yarn.ContainerID) bool {
	pid, err := strconv.Atoi(read(t, c.dir+"/"+id.String()))
	ok(t, err)
	return syscall.Kill(pid, 0) == nil
}

func TestResyncLeavesContainersRunningAndReportsThem(t *testing.T) {
	c := startCluster(t, nil)
	m := c.am(1)
	running, ended, stale := m.sleeper(), m.start(shell("exit 4")), m.grant()
	c.awaitEnd(t, ended)
	c.with(func() { c.identifier++ })
	c.respond(t, yarn.NodeHeartbeatResponse{Action: yarn.NodeActionResync})

	got := map[yarn.ContainerID]string{}
	c.with(func() {
		for _, r := range c.registrations[1].Containers {
			got[r.ID] = fmt.Sprint(r.State, r.ExitStatus, r.Size, r.Priority, r.RequestID, c.registrations[1].Apps)
		}
	})
	const rest = " <memory:1024, vCores:1> 3 4 [application_1_0001]"
	if got[running] != "RUNNING -1000"+rest || got[ended] != "COMPLETE 4"+rest || !isAlive(t, c, running) {
		t.Errorf("registered again with %v", got)
	}
	if err := m.try(stale, shell("true")); !errors.Is(err, yarn.ErrInvalidContainer) {
		t.Errorf("a grant of the earlier ResourceManager gave %v", err)
	}
	wantEnd(t, c.awaitEnd(t, m.start(shell("true"))), 0, "")
}

func TestShutdownLeavesOnlyLogs(t *testing.T) {
	c := startCluster(t, nil)
	id := c.am(1).sleeper()
	ok(t, c.stop())
	wantEnd(t, c.awaitEnd(t, id), yarn.ExitAborted, "shutting down")
	left, _ := filepath.Glob(c.dir + "/local/*")
	if isAlive(t, c, id) || !c.unregistered || len(left) > 0 || !exists(c.logDir(id)) {
		t.Errorf("alive %v, unregistered %v, local files %v, logs %v", isAlive(t, c, id), c.unregistered, left, exists(c.logDir(id)))
	}
}

func TestTheShutdownActionEndsTheNodeWithItsReason(t *testing.T) {
	c := startCluster(t, nil)
	id := c.am(1).sleeper()
	c.with(func() {
		c.next = yarn.NodeHeartbeatResponse{Action: yarn.NodeActionShutdown, Diagnostics: "excluded"}
	})
	eventually(t, "the container dies", func() bool { return !isAlive(t, c, id) })
	wantError(t, c.stop(), "shut down: excluded")
}

func TestADebugDelayKeepsFilesUntilTheNextStart(t *testing.T) {
	c := startCluster(t, map[string]string{prefix + "delete.debug-delay-sec": "600", prefix + "log.retain-seconds": "0"})
	id := c.am(1).start(shell("true"))
	c.awaitEnd(t, id)
	c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{id.Attempt.App}})
	ok(t, c.stop(), os.Mkdir(c.dir+"/logs/mine", 0o700))
	if !exists(filepath.Join(c.appDir(), id.String(), "launch_container.sh")) || !exists(c.logDir(id)) {
		t.Fatal("the files went at once")
	}
	c.values[prefix+"delete.debug-delay-sec"] = "0"
	c.startNode()
	eventually(t, "the leftovers go", func() bool {
		left, _ := filepath.Glob(c.dir + "/lo*/*")
		return strings.Join(left, " ") == c.dir+"/local/nmPrivate "+c.dir+"/logs/mine"
	})
}

func TestWhatStopsANodeFromStartingNamesTheSetting(t *testing.T) {
	c := startCluster(t, nil)
	id := c.am(1).sleeper()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer busy.Close()
	for key, value := range map[string]string{
		keyAddress: busy.Addr().String(), keyWeb: busy.Addr().String(),
		keyLocalDirs: c.dir + "/local", keyLogDirs: c.dir + "/" + id.String(),
	} {
		err := newCluster(t, map[string]string{key: value}).newNode().Run(t.Context(), func() { t.Fatalf("started with a bad %s", key) })
		wantError(t, err, "set "+key+" to")
		wantError(t, err, value)
	}
	if !isAlive(t, c, id) || !exists(c.appDir()) {
		t.Error("a second node on the same directory has harmed the first")
	}
}

func TestLogsOfAnEndedApplicationAreServedToThoseWhoMayViewIt(t *testing.T) {
	c := startCluster(t, map[string]string{"yarn.acl.enable": "true", "yarn.admin.acl": "admin", keyLogDirs: t.TempDir() + "," + t.TempDir()})
	launch := shell("echo output ><LOG_DIR>/stdout")
	launch.ACLs.View = new("bob")
	id := c.am(1).start(launch)
	c.awaitEnd(t, id)
	c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{id.Attempt.App}})
	wantError(t, c.am(1).try(c.am(1).grant(), shell("true")), "application has ended")
	for user, want := range map[string]bool{
		"alice": true, "bob": true, "admin": true, "eve": false, "": false,
		"alice@EXAMPLE.COM": true, "bob/host@EXAMPLE.COM": true, "eve@alice": false,
	} {
		url := fmt.Sprintf("http://127.0.0.1:%d/ws/v1/node/containers/%s/logs/stdout?user.name=%s", c.registrations[0].HTTPPort, id, user)
		reply, err := http.Get(url)
		ok(t, err)
		body, err := io.ReadAll(reply.Body)
		ok(t, err, reply.Body.Close())
		served := strings.Contains(string(body), "LogContents:\noutput\nEnd of LogType:stdout.\n")
		if served != want || (reply.StatusCode == http.StatusForbidden) == want {
			t.Errorf("%q got %s: %s", user, reply.Status, body)
		}
	}
}

func TestTheDocsShowTheLifeCycle(t *testing.T) {
	if !strings.Contains(read(t, "../../docs/nodemanager.md"), "```mermaid\n"+ContainerDiagram()+"```") {
		t.Errorf("docs/nodemanager.md should hold:\n%s", ContainerDiagram())
	}
}

// BenchmarkContainers runs /bin/true from the start call to the report of its exit, four at a time.
func BenchmarkContainers(b *testing.B) { runMany(b, startCluster(b, nil)) }

func runMany(b *testing.B, c *cluster) {
	m := c.am(1)
	b.ResetTimer()
	for i := range b.N {
		c.await(b, "fewer than 32 are live", func() bool { return i-len(c.ended) < 32 })
		m.start(shell("/bin/true"))
	}
	c.await(b, "all have ended", func() bool { return len(c.ended) == b.N })
	b.StopTimer()
}
