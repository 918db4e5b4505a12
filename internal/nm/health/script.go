package health

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"time"

	"heddle/internal/nm/launch"
	"heddle/internal/subprocess"
)

// A script is an operator's health script. Hadoop: NodeHealthScriptRunner.
type script struct {
	path              string
	args              []string
	interval, timeout time.Duration
}

const (
	maxReport = 4096 // it travels in every heartbeat

	shortageRetry = 100 * time.Millisecond
)

// run returns what the script finds wrong with the node, or "". As in Hadoop, a script that exits with an error has
// found nothing, whatever it printed: otherwise one mistake in a script would make every node of the cluster unhealthy.
func (s script) run(ctx context.Context, log *slog.Logger) (problem string) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	command := subprocess.Command{Path: s.path, Args: s.args}
	output, truncated, err := command.TruncatedOutput(ctx)
	for launch.IsShortage(err) { // a shortage is temporary, and must not make the node unhealthy
		time.Sleep(shortageRetry)
		output, truncated, err = command.TruncatedOutput(ctx)
	}
	if truncated {
		log.Warn("a health script printed more than the limit, and ERROR lines past that are ignored; make it print less",
			"script", s.path, "limitMiB", subprocess.MaxOutput>>20)
	}
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return errorLines(string(output))
	case ctx.Err() != nil:
		return fmt.Sprintf("Node health script timed out: %s ran for %s", s.path, s.timeout)
	case exited:
		log.Warn("a health script failed, so its output is ignored; to report a fault, print a line that starts with ERROR and exit with 0",
			"script", s.path, "error", err)
		return ""
	}
	return "cannot run the health script: " + err.Error()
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
