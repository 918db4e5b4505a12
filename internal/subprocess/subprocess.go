// Package subprocess runs the programs whose output a daemon reads: an operator's scripts, nvidia-smi and id. It keeps a
// faulty one from filling the daemon's memory, or from leaving processes behind at a timeout. Hadoop: Shell.
package subprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

const (
	// MaxOutput is how many bytes of a program's standard output are kept.
	MaxOutput = 4 << 20
	maxStderr = 32 << 10
)

// A Command is a program and its arguments. When the context of a run ends, the program is killed with its process group.
type Command struct {
	Path string
	Args []string
	Env  []string // nil for this process's own
}

// Output is like exec.Cmd's, but it kills a program that prints more than MaxOutput, and then returns no output.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	stdout := truncatingWriter{limit: MaxOutput, onExcess: kill}
	stderr := truncatingWriter{limit: maxStderr}
	err := c.run(ctx, &stdout, &stderr)
	if stdout.truncated {
		return nil, fmt.Errorf("%s printed more than the limit of %d MiB; make it print only its answer", c.Path, MaxOutput>>20)
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		exit.Stderr = stderr.kept
	}
	return stdout.kept, err
}

// TruncatedOutput lets the program run to its end. It discards the standard error, and the output past MaxOutput.
func (c Command) TruncatedOutput(ctx context.Context) (output []byte, truncated bool, err error) {
	stdout := truncatingWriter{limit: MaxOutput}
	err = c.run(ctx, &stdout, nil)
	return stdout.kept, stdout.truncated, err
}

func (c Command) run(ctx context.Context, stdout, stderr io.Writer) error {
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = c.Env
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	const shell = "/bin/sh"
	if errors.Is(err, syscall.ENOEXEC) && c.Path != shell { // it has no #! line, and Java would run it with the shell
		return Command{Path: shell, Args: append([]string{cmd.Path}, c.Args...), Env: c.Env}.run(ctx, stdout, stderr)
	}
	return err
}

// A truncatingWriter keeps the first bytes that are written to it, and discards the rest.
type truncatingWriter struct {
	limit     int
	onExcess  func() // may be nil
	kept      []byte
	truncated bool
}

func (w *truncatingWriter) Write(p []byte) (int, error) {
	room := w.limit - len(w.kept)
	w.kept = append(w.kept, p[:min(len(p), room)]...)
	if len(p) > room {
		w.truncated = true
		if w.onExcess != nil {
			w.onExcess()
		}
	}
	return len(p), nil
}
