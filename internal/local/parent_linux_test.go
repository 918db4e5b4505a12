package local

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOnlyAShellsForegroundCommandIsAwaited(t *testing.T) {
	for script, want := range map[string]bool{
		`sh -c 'echo $$; exec sleep 600'; :`:               true,
		`(exec sleep 600) & echo $!; read -r`:              false,
		`(exec sleep 600) & sh -c "echo $!; sleep 600"; :`: false,
	} {
		shell := exec.Command("/bin/bash", "-c", script)
		shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		_, stdinErr := shell.StdinPipe()
		stdout, stdoutErr := shell.StdoutPipe()
		check(t, stdinErr, stdoutErr, shell.Start())
		pid := shell.Process.Pid
		t.Cleanup(func() {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			_ = shell.Wait()
		})
		var child int
		_, err := fmt.Fscan(stdout, &child)
		check(t, err)
		if _, err := os.Stat(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid)); err != nil {
			t.Skip("this kernel does not list children")
		}
		isBlocked := func() bool {
			wchan, _ := os.ReadFile(fmt.Sprintf("/proc/%d/wchan", pid))
			return string(wchan) == "do_wait" || strings.Contains(string(wchan), "pipe")
		}
		if !pollUntil(time.Minute, isBlocked) {
			t.Skip("this kernel does not tell where a process is blocked")
		}
		if got := waitsOnlyFor(pid, child); got != want {
			t.Errorf("%s: got %v", script, got)
		}
	}
}
