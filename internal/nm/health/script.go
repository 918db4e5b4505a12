package health

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"heddle/internal/nm/launch"
)

// A script is an operator's health script. Hadoop: NodeHealthScriptRunner.
type script struct {
	path              string
	args              []string
	interval, timeout time.Duration
}

const (
	maxOutput = 1 << 20
	maxReport = 4096 // it travels in every heartbeat

	shortageRetry = 100 * time.Millisecond
)

// A truncatingWriter keeps the first maxOutput bytes that are written to it, and discards the rest.
type truncatingWriter struct{ text strings.Builder }

func (w *truncatingWriter) Write(p []byte) (int, error) {
	w.text.Write(p[:min(len(p), maxOutput-w.text.Len())])
	return len(p), nil
}

// run returns what the script finds wrong with the node, or "". As in Hadoop, a script that exits with an error has
// found nothing, whatever it printed: otherwise one mistake in a script would make every node of the cluster unhealthy.
func (s script) run(ctx context.Context, log *slog.Logger) (problem string) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var output truncatingWriter
	err := s.execute(ctx, &output)
	for launch.IsShortage(err) { // a shortage is temporary, and must not make the node unhealthy
		time.Sleep(shortageRetry)
		err = s.execute(ctx, &output)
	}
	if errors.Is(err, syscall.ENOEXEC) { // it has no #! line, and Java would run it with /bin/sh
		s.args = append([]string{s.path}, s.args...)
		s.path = "/bin/sh"
		return s.run(ctx, log)
	}
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return errorLines(output.text.String())
	case ctx.Err() != nil:
		return fmt.Sprintf("Node health script timed out: %s ran for %s", s.path, s.timeout)
	case exited:
		log.Warn("a health script failed, so its output is ignored; to report a fault, print a line that starts with ERROR and exit with 0",
			"script", s.path, "error", err)
		return ""
	}
	return "cannot run the health script: " + err.Error()
}

func (s script) execute(ctx context.Context, output *truncatingWriter) error {
	cmd := exec.CommandContext(ctx, s.path, s.args...)
	cmd.Stdout = output
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}

func errorLines(output string) string {
	var found []string
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "ERROR") {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return strings.ToValidUTF8(fmt.Sprintf("%.*s", maxReport, strings.Join(found, "; ")), "\uFFFD")
}
