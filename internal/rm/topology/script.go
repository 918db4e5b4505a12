package topology

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A script takes hosts as arguments and prints one rack for each. Hadoop: ScriptBasedMapping.
type script struct {
	path    string
	timeout time.Duration
}

func (s script) rack(_, address string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	out, err := s.output(ctx, []string{address})
	if err != nil {
		return "", fmt.Errorf("topology script %s: %w", s.path, err)
	}
	racks := strings.Fields(string(out))
	if len(racks) != 1 {
		return "", fmt.Errorf("topology script %s: printed %d racks for one host", s.path, len(racks))
	}
	return racks[0], nil
}

func (s script) output(ctx context.Context, args []string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, s.path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that a timeout ends its children too
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if errors.Is(err, syscall.ENOEXEC) { // it has no #! line, which Java forgives
		return script{path: "/bin/sh", timeout: s.timeout}.output(ctx, append([]string{cmd.Path}, args...))
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("no answer within %v", s.timeout)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%w: %.200s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	return out, err
}
