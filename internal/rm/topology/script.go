package topology

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"heddle/internal/subprocess"
)

// A script takes hosts as arguments and prints one rack for each. Hadoop: ScriptBasedMapping.
type script struct {
	path    string
	timeout time.Duration
}

func (s script) rack(_, address string) (string, error) {
	out, err := s.output(address)
	if err != nil {
		return "", fmt.Errorf("topology script %s: %w", s.path, err)
	}
	racks := strings.Fields(string(out))
	if len(racks) != 1 {
		return "", fmt.Errorf("topology script %s: printed %d racks for one host", s.path, len(racks))
	}
	return racks[0], nil
}

func (s script) output(address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	out, err := subprocess.Command{Path: s.path, Args: []string{address}}.Output(ctx)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("no answer within %v", s.timeout)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%w: %.200s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	return out, err
}
