//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// A taskRun is one `heddle run` that is under way.
type taskRun struct {
	c      *cluster
	stdout string // a file
	pid    int
	end    func(status int) (stderr string)
}

func (c *cluster) beginRun(args ...string) *taskRun {
	c.t.Helper()
	stdout := filepath.Join(c.t.TempDir(), "stdout")
	cmd := c.Command(c.t.Context(), "sh", append([]string{"-c", `exec "$@" >"$0"`, stdout, c.Binary, "run"}, args...)...)
	end := begin(c.t, cmd)
	return &taskRun{c: c, stdout: stdout, pid: cmd.Process.Pid, end: end}
}

func (r *taskRun) lines() []string {
	text, _ := os.ReadFile(r.stdout) // it may not exist yet
	return slices.Sorted(strings.Lines(string(text)))
}

// wantLines waits for the run to succeed with these lines, in any order, and returns its stderr.
func (r *taskRun) wantLines(want []string) string {
	t := r.c.t
	t.Helper()
	stderr := r.end(0)
	t.Log(stderr)
	if got := r.lines(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %d lines, want %d:\n%.2000q", len(got), len(want), got)
	}
	return stderr
}

// runAM finds the process of the only AM of `heddle run`, if one runs.
func (c *cluster) runAM() (pid int, host string) {
	for pid, command := range processesOf(c.Dir) {
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		found := regexp.MustCompile("\x00NM_HOST=([^\x00]+)").FindSubmatch(append([]byte{0}, env...))
		if found != nil && strings.HasPrefix(command, "./heddle run-master") {
			return pid, string(found[1])
		}
	}
	return 0, ""
}

// killNode is kill -9 of the AM's NodeManager, or of another. Its containers go too, as when a machine dies.
func (c *cluster) killNode(ams bool) {
	_, host := c.runAM()
	for _, d := range c.Daemons {
		if strings.HasSuffix(d.Name, "NodeManager") && strings.HasPrefix(d.Addresses[0], host+":") == ams {
			check(c.t, d.Kill())
			for pid := range processesOf(filepath.Dir(d.Log)) {
				if process, err := os.FindProcess(pid); err == nil {
					_ = process.Kill() // it may have ended since
				}
			}
			return
		}
	}
	c.t.Fatal("there is no such node")
}

var quickExpiry = map[string]string{"yarn.nm.liveness-monitor.expiry-interval-ms": "5000"}

func numbered(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintln(i+1))
	}
	return lines
}

func TestRunOutlivesANode(t *testing.T) {
	c := newCluster(t, harness.Options{Settings: quickExpiry})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle, harness.Heddle)
	// Once 70 tasks have started, none ends before the node has gone, so the run cannot get ahead of the test.
	const task = `: >"$0/$HEDDLE_TASK"; sleep 0.3; set -- "$0"/*; ` +
		`until [ $# -lt 70 ] || [ -e "$0/gone" ]; do sleep 0.1; done; echo $HEDDLE_TASK`
	marks := t.TempDir()
	r := c.beginRun("-n", "100", "--", "sh", "-c", task, marks)
	await(t, "some tasks to finish", func() bool { return len(r.lines()) >= 10 })
	c.killNode(false)
	check(t, os.WriteFile(filepath.Join(marks, "gone"), nil, 0o644))
	wantMatch(t, r.wantLines(numbered(100)), `retries: 0 after a failure, [1-9]\d* after a lost container`)
}

func TestRunBlacklistsAHost(t *testing.T) {
	c := startCluster(t, harness.Heddle, harness.Heddle, harness.Heddle, harness.Heddle, harness.Heddle)
	r := c.beginRun("-n", "10", "--parallel", "1", "--host", "127.0.0.3", "--", "sh", "-c", `test $NM_HOST != 127.0.0.3`)
	wantMatch(t, r.end(1), `^heddle run: 3 of 10 tasks failed`, `30.0% node-local, 70.0% rack-local`)
}

// The example is built in a module of its own, as a user's program is.
func TestSDKExample(t *testing.T) {
	source, err := os.ReadFile("../examples/sdk/main.go")
	check(t, err)
	if lines := bytes.Count(source, []byte("\n")); lines >= 60 {
		t.Errorf("the example has %d lines, want under 60", lines)
	}
	repository := inCheckout(t, ".")
	kinds := []harness.Kind{harness.Heddle}
	if *long {
		kinds = append(kinds, harness.Hadoop)
	}
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			c := startCluster(t, kind, kind)
			check(t, os.WriteFile(filepath.Join(c.Dir, "main.go"), source, 0o644))
			const build = `go mod init hello && go mod edit -require heddle@v0.0.0 -replace heddle="$0" && CGO_ENABLED=0 go build -mod=mod`
			run(t, c.Command(t.Context(), "sh", "-c", "cp \"$0/go.sum\" . && "+build, repository), 0)
			wantMatch(t, run(t, c.Command(t.Context(), filepath.Join(c.Dir, "hello")), 0), `^application_\w+ succeeded`)
			var said []string
			for _, log := range glob(c.Dir, "node1/logs/*/*/stdout") {
				text, err := os.ReadFile(log)
				check(t, err)
				said = append(said, string(text))
			}
			if got := strings.Join(said, ""); got != strings.Repeat("hello from 127.0.0.2\n", 3) {
				t.Errorf("the containers said %q", got)
			}
		})
	}
}

func TestRunOnHDFS(t *testing.T) {
	inLongSet(t)
	for _, kind := range []harness.Kind{harness.Heddle, harness.Hadoop} {
		t.Run(string(kind), func(t *testing.T) { testRunOnHDFS(t, kind) })
	}
}

// The tasks read HDFS through a small client that is shipped with them, since a JVM for each would take all day.
func testRunOnHDFS(t *testing.T, kind harness.Kind) {
	const files = 120
	settings := maps.Clone(quickExpiry)
	settings["yarn.nodemanager.aux-services"] = "" // Hadoop's nodes would all want one port for the shuffle
	c := startHDFSCluster(t, settings, kind, kind, kind, kind)
	tool := filepath.Join(c.Dir, "digest")
	build := c.Command(t.Context(), "go", "build", "-o", tool, "./testdata/digest")
	build.Dir, build.Env = ".", append(build.Env, "CGO_ENABLED=0")
	run(t, build, 0)
	var serial []string
	put := c.spreadFiles(files / 3)
	for i := range files {
		name := fmt.Sprintf("/in/%03d%s.txt", i, []string{"", " it's", ` "$x"`, "{}\n"}[i%4])
		put(name, bytes.Repeat([]byte(name), i+1))
		serial = append(serial, run(t, c.Command(t.Context(), tool, "hdfs://"+c.Settings[harness.NameNodeAddress]+name), 0))
	}
	each := []string{"--each", "hdfs:///in/*.txt", "--file", tool + "#it's $a tool", "--env", "PAUSE=1s"}
	command := []string{"--", "./it's $a tool", "{}"}

	stderr := c.beginRun(slices.Concat(each, command)...).wantLines(serial)
	share, err := strconv.ParseFloat(regexp.MustCompile(`([\d.]+)% node-local`).FindStringSubmatch(stderr)[1], 64)
	// Hadoop's scheduler waits only milliseconds for a host, so a node that has run out of its own tasks takes the
	// others'. Chance alone would give a third.
	if want := map[harness.Kind]float64{harness.Heddle: 95, harness.Hadoop: 55}[kind]; err != nil || share < want {
		t.Errorf("%v%% of the tasks were node-local, want %v%%", share, want)
	}

	r := c.beginRun(slices.Concat(each, []string{"--output", "hdfs:///out"}, command)...)
	await(t, "some tasks to finish", func() bool { parts, _ := c.files.ReadDir("/out"); return len(parts) > 20 })
	c.killNode(false)
	wantMatch(t, r.wantLines(nil), `[1-9]\d* after a lost container`)
	for i, want := range serial {
		if got, err := c.files.ReadFile(fmt.Sprintf("/out/part-%06d", i+1)); string(got) != want {
			t.Errorf("task %d left %q, %v; want %q", i+1, got, err, want)
		}
	}

	r = c.beginRun(slices.Concat(each, command)...)
	await(t, "some tasks to finish", func() bool { return len(r.lines()) >= files*3/4 })
	c.killNode(true)
	r.wantLines(serial)
	if left, err := c.files.ReadDir("/tmp"); err != nil || len(left) > 0 {
		t.Errorf("HDFS's /tmp holds %v, %v", left, err)
	}
}

// spreadFiles returns a put that gives no DataNode more than so many files. The NameNode chooses at random, and the tasks of a host
// that has far more than the others outwait the locality delay.
func (c *hdfsCluster) spreadFiles(most int) (put func(name string, content []byte)) {
	nameNode := netip.MustParseAddrPort(c.Settings[harness.NameNodeAddress])
	u := yarn.URL{Scheme: "hdfs", Host: nameNode.Addr().String(), Port: int32(nameNode.Port())}
	locator, err := dfs.NewLocator(dfs.ReadSettings(conf.FromMap(nil).Reader()), u, storage.Credentials{User: "alice"})
	check(c.t, err)
	c.t.Cleanup(locator.Close)
	held := map[string]int{}
	return func(name string, content []byte) {
		await(c.t, "a DataNode with room for "+name, func() bool {
			c.put(name, content)
			holders, err := locator.Holders(c.t.Context(), name)
			check(c.t, err)
			host := holders[0].Host
			if held[host] == most {
				check(c.t, c.files.Remove(name))
				return false
			}
			held[host]++
			return true
		})
	}
}

// Each task prints 10 KB, so that 10,000 print far more than either process may hold.
func TestRunMemoryIsBounded(t *testing.T) {
	inLongSet(t)
	c := startCluster(t, harness.Heddle, harness.Heddle, harness.Heddle, harness.Heddle)
	measure := func(tasks int) (client, am int) {
		list := filepath.Join(c.Dir, "list")
		check(t, os.WriteFile(list, []byte(strings.Join(numbered(tasks), "")), 0o644))
		r := c.beginRun("--tasks", list, "--", "printf", `%10000s\n`)
		pid := 0
		await(t, "the ApplicationMaster to start", func() bool { pid, _ = c.runAM(); return pid != 0 })
		for deadline := time.Now().Add(6 * waitTimeout); peakMB(r.pid) > 0 && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			client, am = max(client, peakMB(r.pid)), max(am, peakMB(pid))
		}
		var want []string
		for _, line := range numbered(tasks) {
			want = append(want, fmt.Sprintf("%10001s", line))
		}
		r.wantLines(want)
		t.Logf("%d tasks: the client peaked at %d MB, and the ApplicationMaster at %d MB", tasks, client, am)
		await(t, "the ApplicationMaster to exit", func() bool { return peakMB(pid) == 0 })
		return client, am
	}
	smallClient, smallAM := measure(1000)
	client, am := measure(10_000)
	if smallClient == 0 || smallAM == 0 || client > 2*smallClient || am > 2*smallAM {
		t.Error("ten times the tasks took over twice the memory, or it was not measured")
	}
	apps := c.apps(yarn.AppFilter{})
	for _, app := range apps {
		if app.Attempt.Number != 1 {
			t.Errorf("%v needed %d ApplicationMasters", app.ID, app.Attempt.Number)
		}
	}
}

// peakMB is the most that a process has had resident, or 0 once it has ended.
func peakMB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kB int
	_, _ = fmt.Sscan(rest, &kB)
	return kB >> 10
}
