package cli_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"heddle/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"heddle": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// TestScripts runs the commands as a user does, on real clusters.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "await": await, "gone": gone, "busyport": busyPort, "freeport": freePort,
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// status N CMD... is exec for a command that must exit with N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	exit, failed := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...))
	if !failed || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", exit, args[0])
	}
}

// await FILE PATTERN waits until a file matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	eventually(ts, fmt.Sprint(args), func() bool {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && pattern.Match(text)
	})
}

// gone FILE waits until every process whose pid is in a file has ended.
func gone(ts *testscript.TestScript, _ bool, args []string) {
	pids := strings.Fields(ts.ReadFile(args[0]))
	if len(pids) == 0 {
		ts.Fatalf("%s has no pid", args[0])
	}
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		ts.Check(err)
		eventually(ts, "the end of process "+text, func() bool {
			stat, _ := os.ReadFile("/proc/" + text + "/stat") // where nothing collects orphans, they stay as zombies
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func eventually(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("still waiting for %s", what)
		}
	}
}

// busyport VAR holds a port, and hangs up on whoever calls it.
func busyPort(ts *testscript.TestScript, _ bool, args []string) {
	listener := listen(ts, args[0])
	ts.Defer(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
}

// freeport VAR... finds ports for a daemon that must come back on the same ones.
func freePort(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		defer listen(ts, name).Close()
	}
}

func listen(ts *testscript.TestScript, variable string) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv(variable, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return listener
}
