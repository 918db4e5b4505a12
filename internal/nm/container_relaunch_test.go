package nm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/yarn"
)

const keyMinRetryInterval = prefix + "container-retry-minimum-interval-ms"

func withRetry(launch yarn.ContainerLaunchContext, retry yarn.ContainerRetryContext) yarn.ContainerLaunchContext {
	launch.Retry = &retry
	return launch
}

// status is what the AM is told of one container, with its address if it has one.
func (m am) status(id yarn.ContainerID) (yarn.ContainerStatus, yarn.ContainerAddress) {
	m.c.t.Helper()
	result, err := m.Statuses(m.c.t.Context(), []yarn.ContainerID{id})
	if err != nil || len(result.Statuses) != 1 {
		m.c.t.Fatalf("got %+v, %v", result, err)
	}
	return result.Statuses[0], result.Addresses[id]
}

func (m am) awaitDiagnostics(id yarn.ContainerID, text string) {
	m.c.t.Helper()
	eventually(m.c.t, "the diagnostics say "+text, func() bool {
		status, _ := m.status(id)
		return strings.Contains(status.Diagnostics, text)
	})
}

// awaitLaunches waits until a container's launches have added these words to the log "launches", and the last has a process.
func (m am) awaitLaunches(id yarn.ContainerID, want string) {
	m.c.t.Helper()
	eventually(m.c.t, "the launches are "+want, func() bool {
		text, _ := os.ReadFile(filepath.Join(m.c.logDir(id), "launches"))
		got := strings.Join(strings.Fields(string(text)), " ")
		status, address := m.status(id)
		if status.State == yarn.ContainerComplete || !strings.HasPrefix(want, got) {
			m.c.t.Fatalf("the launches are %q, want %q; %+v", got, want, status)
		}
		return got == want && address.Host != ""
	})
}

func TestRetriesFollowThePolicy(t *testing.T) {
	c := startCluster(t, map[string]string{keyMinRetryInterval: "0"})
	m := c.am(1)
	all := yarn.RetryOnAllErrors
	specific := yarn.RetryOnSpecificErrorCodes
	for _, tc := range []struct {
		name  string
		retry yarn.ContainerRetryContext
		codes string // of one launch after another
		want  int32
	}{
		{"until it succeeds", yarn.ContainerRetryContext{Policy: all, MaxRetries: yarn.RetryForever}, "1 2 3 0 9", 0},
		{"up to the limit", yarn.ContainerRetryContext{Policy: all, MaxRetries: 2}, "1 2 3 4", 3},
		{"with no retries", yarn.ContainerRetryContext{Policy: all}, "1 2", 1},
		{"listed codes", yarn.ContainerRetryContext{Policy: specific, ErrorCodes: []int32{5, 6}, MaxRetries: 9}, "6 5 7 8", 7},
		{"not after SIGKILL", yarn.ContainerRetryContext{Policy: all, MaxRetries: 9}, "1 137 2", 137},
		{"not after SIGTERM", yarn.ContainerRetryContext{Policy: all, MaxRetries: 9}, "143 2", 143},
		{"within the window", yarn.ContainerRetryContext{Policy: all, MaxRetries: 1, FailuresValidity: time.Hour}, "1 2 3", 2},
		{"beyond the window", yarn.ContainerRetryContext{
			Policy: all, MaxRetries: 1, FailuresValidity: time.Millisecond, Interval: 2 * time.Millisecond,
		}, "1 2 3 0", 0},
	} {
		// The count of launches is kept in the working directory.
		launch := withRetry(shell("sh bin/tool "+tc.codes), tc.retry)
		launch.Resources = fileResource(t, filepath.Join(t.TempDir(), "tool"), "touch count; shift $(wc -l <count); echo >>count; exit $1")
		if end := c.awaitEnd(t, m.start(launch)); end.ExitStatus != tc.want {
			t.Errorf("%s: ended with %d, want %d: %s", tc.name, end.ExitStatus, tc.want, end.Diagnostics)
		}
	}
}

func TestAContainerWaitsForItsRetryWithItsMemory(t *testing.T) {
	c := recoveringCluster(t, map[string]string{keyMinRetryInterval: "3600000", keyMemory: "1024"})
	m := c.am(1)
	once := yarn.ContainerRetryContext{Policy: yarn.RetryOnAllErrors, MaxRetries: 1}
	id := m.start(withRetry(shell("echo one >><LOG_DIR>/launches; exit 3"), once))
	m.awaitDiagnostics(id, "exit code 3. Retry 1 follows in 1h0m0s")
	c.restart(func() {})
	m = c.am(1)
	next := m.start(shell("true"))
	c.respond(t, yarn.NodeHeartbeatResponse{})
	status, address := m.status(id)
	if status.State != yarn.ContainerRunning || address.Host != "" || exists(c.logDir(next)) {
		t.Errorf("%+v at %v; another has its memory: %v", status, address, exists(c.logDir(next)))
	}
	_, err := m.Stop(t.Context(), []yarn.ContainerID{id})
	ok(t, err)
	wantEnd(t, c.awaitEnd(t, id), yarn.ExitKilledByAM, "Retry 1")
	wantEnd(t, c.awaitEnd(t, next), 0, "")
	if got := read(t, c.logDir(id)+"/launches"); got != "one" {
		t.Errorf("the launches are %q", got)
	}
}

func TestRetriesAreCountedAcrossARestart(t *testing.T) {
	c := recoveringCluster(t, map[string]string{keyMinRetryInterval: "0"})
	launch := shell("echo up >><LOG_DIR>/launches; until rm $DIR/fail; do sleep 0.02; done 2>/dev/null; exit 3")
	id := c.am(1).start(withRetry(launch, yarn.ContainerRetryContext{Policy: yarn.RetryOnAllErrors, MaxRetries: 2}))
	fail := func() { ok(t, os.WriteFile(c.dir+"/fail", nil, 0o600)) }
	fail()
	c.am(1).awaitLaunches(id, "up up")
	c.restart(func() {
		fail()
		eventually(t, "it fails unwatched", func() bool { return exists(c.record(id, ".exitcode")) })
	})
	c.am(1).awaitLaunches(id, "up up up")
	fail()
	wantEnd(t, c.awaitEnd(t, id), 3, "Retry 2")
}

func TestARunningContainerHasItsNodesAddress(t *testing.T) {
	c := startCluster(t, map[string]string{keyHostname: "localhost", keyMemory: "1024"})
	m := c.am(1)
	id := m.start(version(t, "a"))
	m.awaitLaunches(id, "a")
	if _, got := m.status(id); got.Host != c.node.ID().Host || !slices.Equal(got.IPs, []string{"127.0.0.1"}) {
		t.Errorf("got %+v", got)
	}
	waiting := m.start(shell("true"))
	if _, got := m.status(waiting); got.IPs != nil {
		t.Errorf("a container with no process has the address %+v", got)
	}
	wantError(t, m.Restart(t.Context(), waiting), "needs a container that is running")
}

// BenchmarkRetries measures one retry of a command that fails at once, with recovery and with no wait between launches.
func BenchmarkRetries(b *testing.B) {
	c := recoveringCluster(b, map[string]string{keyMinRetryInterval: "0"})
	const batch = 100 // so that each container ends well within the wait for it
	m := c.am(1)
	b.ResetTimer()
	for left := b.N; left > 0; left -= batch {
		retry := yarn.ContainerRetryContext{Policy: yarn.RetryOnAllErrors, MaxRetries: int32(min(left, batch) - 1)}
		wantEnd(b, c.awaitEnd(b, m.start(withRetry(shell("false"), retry))), 1, "")
	}
}
