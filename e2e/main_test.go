//go:build e2e

// Package e2e tests the heddle binary against the real things: Hadoop's jars, its `yarn` command and daemons, and Spark.
//
// Start it with e2e/run, which fetches those and builds the binary. Each test has a cluster of its own on loopback.
package e2e

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/e2e/harness"
)

var (
	long   = flag.Bool("long", false, "also run the long set")
	beside = flag.Bool("beside", false, "keep off the ports of another process of these tests")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *beside {
		harness.UseSparePorts()
	}
	m.Run()
}

// waitTimeout bounds each wait and each command. It is there to end a hang, not to judge speed.
const waitTimeout = 5 * time.Minute

func inLongSet(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("in the long set: e2e/run --long")
	}
}

func heddle(t *testing.T) string {
	t.Helper()
	path := os.Getenv("HEDDLE")
	if path == "" {
		t.Fatal("HEDDLE does not name the binary to test; use e2e/run")
	}
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// poll waits for something that happens in another process, and reports whether it did.
func poll(holds func() bool) bool {
	for deadline := time.Now().Add(waitTimeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func glob(parts ...string) []string {
	paths, _ := filepath.Glob(filepath.Join(parts...)) // fails only on a bad pattern
	return paths
}

// begin starts a command. The function that it returns waits for it, checks its exit status, and returns its output.
func begin(t *testing.T, cmd *exec.Cmd) (end func(status int) string) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 30*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	check(t, cmd.Start())
	return func(status int) string {
		t.Helper()
		defer time.AfterFunc(waitTimeout, func() { _ = cmd.Cancel() }).Stop()
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
			t.Fatalf("%s\nended with %v, want exit status %d\n%s", cmd, err, status, &output)
		}
		return output.String()
	}
}

func run(t *testing.T, cmd *exec.Cmd, status int) string {
	t.Helper()
	return begin(t, cmd)(status)
}

func wantMatch(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			t.Fatalf("nothing matches %q in:\n%s", pattern, output)
		}
	}
}

// workspace makes the folder of a test, and fails the test if any process that belongs to it is left at the end.
func workspace(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() {
		for pid, command := range processesOf(dir) {
			t.Errorf("process %d was left behind: %.300s", pid, command)
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended since
		}
	})
	return dir
}

// processesOf returns the command lines of the processes whose environment names something under dir. That finds
// a test's daemons, containers and clients, and their children, even those that have lost their parents.
func processesOf(dir string) map[int]string {
	found := map[int]string{}
	for _, process := range glob("/proc/[0-9]*") {
		if env, _ := os.ReadFile(process + "/environ"); bytes.Contains(env, []byte(dir+"/")) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			command, _ := os.ReadFile(process + "/cmdline")
			found[pid] = string(bytes.ReplaceAll(command, []byte{0}, []byte{' '}))
		}
	}
	return found
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func inCheckout(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", name))
	check(t, err)
	return path
}

func submatch(t *testing.T, text, pattern string) string {
	t.Helper()
	wantMatch(t, text, pattern)
	return regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)[1]
}

func wantNoMatch(t *testing.T, output, text string) {
	t.Helper()
	if strings.Contains(output, text) {
		t.Errorf("%q is in:\n%s", text, output)
	}
}

func wantFailure(t *testing.T, err, kind error, patterns ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got %v, want an error that matches %v", err, kind)
	}
	wantMatch(t, err.Error(), patterns...)
}

func getPage(t *testing.T, url string) (status int, page string) {
	t.Helper()
	response, err := (&http.Client{Timeout: waitTimeout}).Get(url)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(body)
}

// allSettings joins settings in a new map, in which the later ones win.
func allSettings(parts ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}
