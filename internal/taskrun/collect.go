package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"heddle/client"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// fetchTimeout is how long the AM waits for a node that has a task's output. It is less than nodeRestartTimeout, since the
// task can run again, and other tasks wait meanwhile to have their output collected.
const fetchTimeout = 20 * time.Second

var errOutputUnavailable = errors.New("it succeeded, but its output cannot be fetched")

// containerLogs is the part of an am.Container from which output is collected.
type containerLogs interface {
	CopyLog(ctx context.Context, to io.Writer, name string) error
}

// A spooledResult is a result with its output, stdout and then stderr, in an unlinked temporary file: the spool.
type spooledResult struct {
	result
	output *os.File // nil if there is no output to pass on
	at     int64    // where it begins there; the ranks of a gang share one spool
}

func (s *spooledResult) contents() *io.SectionReader {
	return io.NewSectionReader(s.output, s.at, s.Stdout+s.Stderr)
}

// discard closes the spool.
func (s *spooledResult) discard() {
	if s.output != nil {
		s.output.Close()
	}
	s.output = nil
	if !s.Saved {
		s.Stdout = 0
		s.Stderr = 0
	}
}

// collectOutput fetches a task's output, and passes the result on to the journal.
func (m *appMaster) collectOutput(ctx context.Context, c containerLogs, s *spooledResult, results chan<- spooledResult) error {
	if err := m.collecting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.collecting.Release(1)
	if err := m.fetchOutput(ctx, c, s); err != nil {
		return err
	}
	if err := m.saveOutput(ctx, s); err != nil {
		return err
	}
	if !m.passesOn(s.result) {
		s.discard()
	}
	return send(ctx, results, *s)
}

// passesOn reports whether a result's output follows it in the journal.
func (m *appMaster) passesOn(r result) bool {
	return r.Live || m.output == nil && (!m.Detached || m.Then != "" && !r.Then)
}

// fetchOutput gives a result a spool with its output, if anybody needs that.
func (m *appMaster) fetchOutput(ctx context.Context, c containerLogs, s *spooledResult) (err error) {
	if !m.passesOn(s.result) && m.output == nil && !s.failed() {
		return nil
	}
	s.output, err = newSpool(".")
	if err != nil {
		return err
	}
	return s.fetch(ctx, c)
}

// saveOutput puts a result in the output directory, if the AM writes there.
func (m *appMaster) saveOutput(ctx context.Context, s *spooledResult) error {
	if m.output == nil {
		return nil
	}
	if m.Attempt() > 1 || m.Resumed {
		s.removeSaved(*m.output)
	}
	if err := retryWrite(ctx, func() error { return s.save(*m.output, s.contents()) }); err != nil {
		return err
	}
	s.Saved = true
	return nil
}

// abandon records the end of a try that gives no result. The client has printed a part of its live output, and gets the rest.
func (m *appMaster) abandon(ctx context.Context, c containerLogs, r result, results chan<- spooledResult) error {
	m.journal.tasks.abandoned(r)
	if !m.Stream || !r.started {
		return nil
	}
	s := spooledResult{result: r}
	s.discard() // r may have the sizes of output that was fetched before, and does not follow this record
	s.Event = tryAbandoned
	s.ExitStatus = cmp.Or(s.ExitStatus, int(yarn.ExitAborted)) // so its logs are taken as they are
	if err := m.collecting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.collecting.Release(1)
	if s.Live {
		if err := m.fetchOutput(ctx, c, &s); err != nil {
			return err
		}
	}
	return send(ctx, results, s)
}

// fetch fills the spool. If the task has failed anyway, a failure to fetch only adds to its diagnostics.
func (s *spooledResult) fetch(ctx context.Context, c containerLogs) error {
	if s.filledDisk() { // its output would fill this node's disk too
		return nil
	}
	timeout := fetchTimeout
	if s.nodeLost || errors.Is(s.stopErr, client.ErrUnreachable) { // its node has been waited for already
		timeout = 0
	}
	err := retryWhileUnreachable(ctx, timeout, func() error { return s.copyOutput(ctx, c) })
	if err == nil {
		return s.keepTail()
	}
	s.discard()
	switch {
	case s.failed() && errors.Is(err, client.ErrNotFound):
		s.explain(whyNotStarted(ctx, c))
	case s.failed():
		s.explain("its output is not shown: " + err.Error())
	case errors.Is(err, webclient.ErrLogTokenIgnored): // every task would run again in vain
		return fmt.Errorf("cannot fetch the output of task %d: %w; run on Heddle's nodes, "+
			"or use --detach without --output or --then, and read the output with `yarn logs`", s.Task, err)
	case isDiskError(err): // to run the task again would not help
		return fmt.Errorf("the ApplicationMaster cannot store the output of task %d on %s: %w", s.Task, os.Getenv("NM_HOST"), err)
	default:
		return fmt.Errorf("%w: %w", errOutputUnavailable, err)
	}
	return nil
}

// whyNotStarted explains a task that has no relay log. A launch script or an OCI runtime may have left a reason.
func whyNotStarted(ctx context.Context, c containerLogs) string {
	var text strings.Builder
	if err := c.CopyLog(ctx, &text, "prelaunch.err"); err != nil || text.Len() == 0 {
		return "its node has no logs of it, so it never started or they were removed"
	}
	return fmt.Sprintf("it never started: %.2000s", strings.TrimSpace(text.String()))
}

// copyOutput copies stdout and stderr to the spool, and checks their sizes against the counts in yarnclient.RelayLog. A
// task that was killed has no counts, and its logs are taken as they are.
func (s *spooledResult) copyOutput(ctx context.Context, c containerLogs) (err error) {
	var text strings.Builder
	if err := c.CopyLog(ctx, &text, yarnclient.RelayLog); err != nil {
		return err
	}
	report := yarnclient.ParseRelayLog(text.String())
	switch {
	case report.Failure != "":
		return fmt.Errorf("it could not be written on the task's node: %s", report.Failure)
	case !report.Complete && !s.failed() && !s.InGang: // a rank ends with its process, even if a child still holds the pipes
		return fmt.Errorf("the log %q, which has its size, is cut short", yarnclient.RelayLog)
	}
	copyLog := func(name string, at, want int64) (int64, error) {
		if report.Complete && want == 0 {
			return 0, nil
		}
		to := io.NewOffsetWriter(s.output, at)
		if err := c.CopyLog(ctx, to, name); err != nil {
			return 0, err
		}
		size, err := to.Seek(0, io.SeekCurrent)
		if err == nil && report.Complete && size != want {
			err = fmt.Errorf("the task wrote %d bytes to %s, but its node has %d", want, name, size)
		}
		return size, err
	}
	s.Stdout, err = copyLog("stdout", 0, report.Stdout)
	if err != nil {
		return err
	}
	s.Stderr, err = copyLog("stderr", s.Stdout, report.Stderr)
	return err
}

func (s *spooledResult) keepTail() error {
	if !s.failed() {
		return nil
	}
	tail := make([]byte, min(s.Stderr, tailBytes))
	_, err := s.output.ReadAt(tail, s.Stdout+s.Stderr-int64(len(tail)))
	s.Tail = string(tail)
	return err
}

func (r *result) explain(more string) {
	if r.Diagnostics != "" {
		r.Diagnostics += "; "
	}
	r.Diagnostics += more
}

// isDiskError reports whether an error comes from writing a local file, and not from the node that is being read.
func isDiskError(err error) bool {
	_, local := errors.AsType[*fs.PathError](err)
	return local
}

// newSpool makes a file that disappears when it is closed. If dir is empty, it is in the temporary directory.
func newSpool(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "heddle-spool-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
