package topology

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A script takes hosts as arguments and prints one rack for each. Hadoop: ScriptBasedMapping.
type script struct {
	path    string
	maxArgs int
	timeout time.Duration // for all the runs of one call of racks
}

func (s script) racks(_, addresses []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	var racks []string
	for args := range slices.Chunk(addresses, s.maxArgs) {
		some, err := s.run(ctx, args)
		if err != nil {
			return nil, fmt.Errorf("topology script %s: %w", s.path, err)
		}
		racks = append(racks, some...)
	}
	return racks, nil
}

func (s script) run(ctx context.Context, args []string) ([]string, error) {
	out, err := s.output(ctx, args)
	if err != nil {
		return nil, err
	}
	racks := strings.Fields(string(out))
	if len(racks) != len(args) {
		return nil, fmt.Errorf("printed %d racks for %d hosts", len(racks), len(args))
	}
	return racks, nil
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
