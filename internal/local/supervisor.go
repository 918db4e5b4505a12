package local

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// SupervisorCommand is the hidden command that must call RunSupervisor with its operands. Its name must not change: it is
// started from the path of our executable, where another release may have been installed meanwhile.
const SupervisorCommand = "local-keeper"

// Run runs a command against the cluster, with this process's input, output and signals, and returns its status as a
// shell would. The command runs under a supervisor: a process of our own binary that adopts and reaps every orphan.
// This process cannot do that itself, because it would reap the NodeManagers' children too.
func (c *Cluster) Run(ctx context.Context, words []string) (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	supervisor := exec.Command(self, append([]string{SupervisorCommand, "--"}, words...)...)
	supervisor.Args[0] = "heddle"
	supervisor.Env = append(os.Environ(), c.Env()...)
	return supervise(ctx, supervisor, false)
}

// RunSupervisor is the supervisor process. It runs a command as Run does, and then kills all that it has left running.
func RunSupervisor(ctx context.Context, words []string) (status int, err error) {
	becomeSubreaper()
	cmd := exec.Command(words[0], words[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the user has put "." on the PATH, and a shell would obey
	}
	status, err = supervise(ctx, cmd, true)
	if err == nil {
		killLeftovers(cmd)
	}
	return status, err
}

// supervise runs cmd and passes signals on to it. At a terminal it stays in our process group, so that it can read
// the keyboard and be suspended with us. Elsewhere it gets its own, so that a signal reaches all of it, and only once.
func supervise(ctx context.Context, cmd *exec.Cmd, reapOrphans bool) (int, error) {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)
	if ctx.Err() != nil { // a signal came before we listened
		return 0, ctx.Err()
	}
	runtime.LockOSThread() // Linux sends the parent-death signal when the thread that started the child exits
	defer runtime.UnlockOSThread()
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = endWithParent()
	cmd.SysProcAttr.Setpgid = !atTerminal()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go forward(signals, cmd.Process.Pid, cmd.SysProcAttr.Setpgid)
	if reapOrphans {
		return waitForExit(cmd.Process.Pid, -1)
	}
	return waitForExit(cmd.Process.Pid, cmd.Process.Pid)
}

// atTerminal reports whether our input is the terminal that controls us.
func atTerminal() bool {
	_, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil
}

func forward(signals <-chan os.Signal, pid int, ownGroup bool) {
	for s := range signals {
		switch s := s.(syscall.Signal); {
		case ownGroup:
			_ = syscall.Kill(-pid, s) // it may have just ended
		case s != syscall.SIGINT && s != syscall.SIGQUIT: // the terminal sends these to the whole group
			_ = syscall.Kill(pid, s)
		}
	}
}

// waitForExit reaps children until pid exits, and returns its status as a shell would. among is the first argument of
// wait4: a pid, or -1 for any child.
func waitForExit(pid, among int) (int, error) {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(among, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, err
		case ended != pid:
		case status.Signaled():
			return 128 + int(status.Signal()), nil
		default:
			return status.ExitStatus(), nil
		}
	}
}

// killLeftovers kills the command's process group and our children. As each dies, its own children become ours.
func killLeftovers(cmd *exec.Cmd) {
	terminated := map[int]bool{}
	hasGroup := cmd.SysProcAttr.Setpgid
	for start := time.Now(); time.Since(start) < termGrace+killGrace; time.Sleep(5 * time.Millisecond) {
		left := liveChildren()
		hasGroup = hasGroup && syscall.Kill(-cmd.Process.Pid, 0) == nil // once it is empty, its number can be reused
		if hasGroup {
			left = append(left, -cmd.Process.Pid)
		}
		if len(left) == 0 {
			return
		}
		for _, pid := range left {
			if time.Since(start) > termGrace {
				_ = syscall.Kill(pid, syscall.SIGKILL) // the next round shows whether it worked
			} else if !terminated[pid] {
				terminated[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
	}
}

// liveChildren reaps the children that have exited, and lists the rest.
func liveChildren() []int {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			return nil
		} else if pid <= 0 {
			return children()
		}
	}
}
