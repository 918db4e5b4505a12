//go:build e2e

// Package e2e tests the heddle binary against the real things: Hadoop's jars, its `yarn` command and daemons, and Spark.
//
// Start it with e2e/run, which fetches those and builds the binary. Each test has a cluster of its own on loopback.
package e2e

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"
)

var long = flag.Bool("long", false, "also run the long set")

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
