package yarnclient

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"heddle/internal/yarn"
)

type launcher func([]string, map[string]string, map[string]yarn.LocalResource) (yarn.ContainerLaunchContext, error)

var launchers = map[string]launcher{
	"until exit": Launch, "until EOF": LaunchUntilEOF, "in an image, until exit": asInImage(false), "in an image, until EOF": asInImage(true),
}

// asInImage has /bin/sh run what is meant for an image's shell.
func asInImage(untilEOF bool) launcher {
	return func(words []string, env map[string]string, files map[string]yarn.LocalResource) (yarn.ContainerLaunchContext, error) {
		context, err := LaunchInImage("any", untilEOF, words, env, files)
		context.Command = []string{inDoubleQuotes.Replace(`HEDDLE_IMAGE=any exec /bin/sh -c "` + context.Command[0] + `"`)}
		return context, err
	}
}

// An outcome is what a command has written, and its exit status as a shell gives it.
type outcome struct {
	stdout, stderr string
	status         int
}

func (o outcome) String() string {
	return fmt.Sprintf("status %d, %d bytes of stdout %.40q, stderr %.200q", o.status, len(o.stdout), o.stdout, o.stderr)
}

// runInSession runs a command whose process group is its own, and kills what it leaves behind.
func runInSession(t *testing.T, cmd *exec.Cmd) (status int) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // ProcessState says how it went
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	if wait := cmd.ProcessState.Sys().(syscall.WaitStatus); wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func throughPipes(t *testing.T, script string) outcome {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status := runInSession(t, cmd)
	return outcome{stdout.String(), stderr.String(), status}
}

// inContainer runs a script as a node would, with logs as its log directory.
func inContainer(t *testing.T, launch launcher, logs, script string) (outcome, RelayReport) {
	context, err := launch([]string{"/bin/sh", "-c", script}, map[string]string{"PATH": os.Getenv("PATH"), "SECRET": "hunter2"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	command := strings.ReplaceAll(strings.Join(context.Command, " "), "<LOG_DIR>", logs)
	if strings.Contains(command, "hunter2") {
		t.Error("ps would show the environment")
	}
	status := runInSession(t, exec.Command("/bin/bash", "-c",
		fmt.Sprintf(`export %s="%s"; exec /bin/bash -c "%s"`, CommandVariable, context.Env[CommandVariable], command)))
	read := func(name string) string {
		if info, err := os.Lstat(filepath.Join(logs, name)); err != nil || !info.Mode().IsRegular() {
			return ""
		}
		text, err := os.ReadFile(filepath.Join(logs, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	return outcome{read("stdout"), read("stderr"), status}, ParseRelayLog(read(RelayLog))
}

func TestLogsHoldWhatPipesWouldHaveGiven(t *testing.T) {
	for _, script := range []string{
		`true`,
		`printf x`,
		`seq 1000; echo end >/dev/stdout; echo one >/dev/stderr; echo two >/dev/stderr`,
		`seq 100000 | tee /dev/stderr`,
		`printf 'a\0b\377\r'; head -c 200000 /dev/zero >&2`,
		`echo kept; dd if=/dev/null of=/dev/stdout 2>/dev/null; test -p /dev/stdout && test -p /dev/stderr`,
		`echo before; exec >&- 2>&-; exit 3`,
		`cat; echo "$HEDDLE_COMMAND"; for fd in $(seq 3 63); do test -p /dev/fd/$fd && echo "$fd is open"; done; exit 0`,
		`for s in HUP USR1 USR2 TERM; do trap "echo $s" $s; echo before; kill -$s 0; echo $s >&2; done`,
		`for s in INT QUIT; do trap '' $s; kill -$s 0; echo $s; done`,
		`echo last words; kill 0`,
		`echo last words; kill -KILL $$`,
		`yes | head -n 1`,
		`exit 255`,
	} {
		want := throughPipes(t, script)
		for name, launch := range launchers {
			got, report := inContainer(t, launch, t.TempDir(), script)
			if got != want {
				t.Errorf("%s, %s:\n got %v\nwant %v", script, name, got, want)
			}
			if report != (RelayReport{Complete: true, Stdout: int64(len(want.stdout)), Stderr: int64(len(want.stderr))}) {
				t.Errorf("%s, %s: the relays report %+v", script, name, report)
			}
		}
	}
}

func TestChildrenThatOutliveTheProcess(t *testing.T) {
	const late = `(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late; echo later >&2) & echo early; exit 3`
	if got, _ := inContainer(t, LaunchUntilEOF, t.TempDir(), late); got != (outcome{"early\nlate\n", "later\n", 3}) {
		t.Errorf("a child that writes late: got %v", got)
	}
	const daemon = `sleep 1000 >/dev/null 2>&1 & echo started`
	if got, _ := inContainer(t, LaunchUntilEOF, t.TempDir(), daemon); got != (outcome{stdout: "started\n"}) {
		t.Errorf("a child that has closed the pipes: got %v", got)
	}
	const holder = `sleep 1000 & echo started; exit 3`
	for _, name := range []string{"until exit", "in an image, until exit"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, _ := inContainer(t, launchers[name], t.TempDir(), holder); got != (outcome{stdout: "started\n", status: 3}) {
				t.Errorf("a child that holds the pipes: got %v", got)
			}
		})
	}
}

func TestAFailedWriteFailsTheContainer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /dev/full")
	}
	for name, launch := range launchers {
		for _, log := range []string{"stdout", "stderr", RelayLog} {
			logs := t.TempDir()
			if err := os.Symlink("/dev/full", filepath.Join(logs, log)); err != nil {
				t.Fatal(err)
			}
			got, report := inContainer(t, launch, logs, `trap '' PIPE; echo out; echo err >&2; exit 0`)
			if got.status == 0 || report.Complete || log != RelayLog && !strings.Contains(report.Failure, "No space left") {
				t.Errorf("%s, with no space for %s: got %v, and %+v", name, log, got, report)
			}
		}
	}
}

func TestRelayLogs(t *testing.T) {
	const (
		bsd     = "0+1 records in\n0+1 records out\n7 bytes transferred in 0.000031 secs (225806 bytes/sec)\n"
		busybox = "0+1 records in\n0+1 records out\n12 bytes (12B) copied, 0.000050 seconds, 234.4KB/s\n"
	)
	for text, want := range map[string]RelayReport{
		bsd + busybox: {Complete: true, Stderr: 7, Stdout: 12},
		bsd:           {},
		"":            {},
		bsd + "dd: stdout: No space left on device\n" + bsd: {Failure: "dd: stdout: No space left on device"},
	} {
		if got := ParseRelayLog(text); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}
