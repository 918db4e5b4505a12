package taskrun

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"heddle/internal/client"
	"heddle/internal/yarn"
)

const (
	// The reason for a wait is first told after quietFor, and then when it changes, at most every repeatEvery.
	quietFor    = time.Second
	repeatEvery = 10 * time.Second

	maxDescribed = 5 // failed tasks
	tailBytes    = 2 << 10
	tailLines    = 10
)

// A follower prints a job as it goes.
type follower struct {
	client *client.Client
	job    Job
	out    Output

	journal client.Log
	offset  int64 // of the first line not yet dealt with
	printed map[int]bool

	failed    int
	described []string

	nextReason time.Time
	lastReason string
}

func newFollower(c *client.Client, job Job, out Output) *follower {
	return &follower{client: c, job: job, out: out, printed: map[int]bool{}, nextReason: time.Now().Add(quietFor)}
}

func (f *follower) follow(ctx context.Context, report yarn.AppReport) error {
	// The URL changes if a preempted master is started again. Hadoop puts a page of its own there if the master fails.
	if url := report.OriginalTrackingURL; strings.HasSuffix(url, "/"+journalLog) && client.Log(url) != f.journal {
		f.journal, f.offset = client.Log(url), 0
	}
	if f.journal != "" {
		var lines bytes.Buffer
		err := f.client.CopyKeptLog(ctx, &lines, f.journal, f.offset, f.job.Logs)
		if err != nil && report.FinalStatus == yarn.StatusSucceeded { // until then, a later read or the diagnostics will do
			return fmt.Errorf("the tasks succeeded, but their list cannot be read: %w", err)
		}
		if err := f.printAll(ctx, lines.Bytes()); err != nil {
			return err
		}
	}
	if !report.State.Ended() {
		f.explain(report.Diagnostics)
	}
	return nil
}

func (f *follower) printAll(ctx context.Context, lines []byte) error {
	for line := range bytes.Lines(lines) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // the master is writing it
		}
		var r result
		if err := json.Unmarshal(line, &r); err != nil {
			return fmt.Errorf("%s: %w", f.journal, err)
		}
		f.offset += int64(len(line))
		if f.printed[r.Task] {
			continue
		}
		f.printed[r.Task] = true
		if err := f.print(ctx, r); err != nil {
			return err
		}
		if soon := time.Now().Add(quietFor); soon.After(f.nextReason) {
			f.nextReason = soon
		}
	}
	return nil
}

func (f *follower) print(ctx context.Context, r result) error {
	var stderr tail
	err := f.client.CopyKeptLog(ctx, f.out.Stdout, client.LogAt(r.NodeHTTP, r.Container, "stdout"), 0, f.job.Logs)
	if err == nil {
		err = f.client.CopyKeptLog(ctx, io.MultiWriter(f.out.Stderr, &stderr), client.LogAt(r.NodeHTTP, r.Container, "stderr"), 0, f.job.Logs)
	}
	if r.ExitStatus == 0 {
		if err != nil {
			return fmt.Errorf("cannot copy the output of task %d: %w", r.Task, err)
		}
		return nil
	}
	if f.failed++; len(f.described) < maxDescribed {
		f.described = append(f.described, r.String()+describeStderr(string(stderr), err))
	}
	return nil // it may never have started, or its node may be gone
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-tailBytes):]
	return len(p), nil
}

func describeStderr(tail string, err error) string {
	switch tail = strings.TrimSpace(tail); {
	case errors.Is(err, client.ErrNoLog):
		return "; it has no logs, so it never started"
	case err != nil:
		return "; its stderr cannot be read: " + err.Error()
	case tail == "":
		return ""
	}
	lines := strings.Split(tail, "\n")
	return "; its stderr ends:\n    " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n    ")
}

func (f *follower) explain(reason string) {
	reason = strings.TrimSpace(reason)
	if reason != "" && reason != "N/A" && reason != f.lastReason && time.Now().After(f.nextReason) {
		f.out.Waiting(reason)
		f.lastReason, f.nextReason = reason, time.Now().Add(repeatEvery)
	}
}

// verdict is the job's error, given the application's last report.
func (f *follower) verdict(report yarn.AppReport) error {
	var lines []string
	switch {
	case len(f.printed) < f.job.Copies:
		lines = append(lines, fmt.Sprintf("%v ended %v after %d of %d tasks: %s",
			report.ID, report.FinalStatus, len(f.printed), f.job.Copies, strings.TrimSpace(report.Diagnostics)))
	case f.failed > 0:
		lines = append(lines, failedTasks(f.failed, f.job.Copies))
	default:
		return nil
	}
	lines = append(lines, f.described...)
	if more := f.failed - len(f.described); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n  "))
}
