package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"heddle/internal/logagg"
	"heddle/internal/rm/core"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

// A logFile is one of a container's logs, on its node or aggregated.
type logFile struct {
	Name string `json:"fileName"`
	Size int64  `json:"fileSize,string"`

	// read sends the bytes from one offset up to another to a sink. It may be called once, during the visit.
	read func(from, to int64, into logSink) error
}

// A logSink takes a part of a log. An error from Write ends the read, and is in the chain of the read's error.
type logSink interface {
	// begin comes first, with the offset of the first byte. That is later than was asked for if a rolled log has lost its start.
	begin(offset int64)
	io.Writer
}

// A logSource is a place that has a container's logs.
type logSource struct {
	aggregated bool
	// each visits the logs. An error from visit ends it, and is returned.
	each func(visit func(logFile) error) error
}

var (
	errNoLogs = errors.New("none was found")
	errEnough = errors.New("the reader needs no more")
)

func errNoSuchLog(name string) error { return fmt.Errorf("it has no log %.200q", name) }

// with calls use for the log of a name.
func (s logSource) with(name string, use func(logFile) error) error {
	found := false
	err := s.each(func(f logFile) error {
		if f.Name != name {
			return nil
		}
		found = true
		if err := use(f); err != nil {
			return err
		}
		return errEnough
	})
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err == nil && !found:
		return errNoSuchLog(name)
	}
	return err
}

// readLogs calls use with the container's node. If that fails, it calls it again with the aggregated logs.
func (p *Pages) readLogs(ctx context.Context, v viewer, app *yarn.AppReport, c *core.ContainerRecord, use func(logSource) error) error {
	token, err := p.backend.AuthorizeLogs(ctx, app, c)
	if err != nil {
		return err
	}
	err = errors.New("the ResourceManager does not know its node")
	if c.NodeHTTP != "" {
		err = use(p.nodeLogs.source(webclient.WithToken(ctx, c.NodeHTTP, token), v.User, c))
		if err == nil {
			return nil
		}
		err = fmt.Errorf("on %s: %w", c.NodeHTTP, err)
	}
	mayBeAggregated := app.LogStatus != yarn.LogsDisabled && (app.State.Ended() || app.LogStatus > yarn.LogsNotStarted)
	if !mayBeAggregated {
		return err
	}
	if aggregatedErr := use(p.aggregatedSource(ctx, app, c)); aggregatedErr != nil {
		return fmt.Errorf("%w. Among the aggregated logs: %w", err, aggregatedErr)
	}
	return nil
}

// aggregatedTimeout is how long the store may take to give the next log, or the next bytes of one. It is long because a file
// that Hadoop has written has no index, and so is read from its start.
const aggregatedTimeout = 2 * time.Minute

// aggregatedSource passes once over the files of the container's node. Hadoop's nodes may upload several logs under one name
// while an application runs. The later ones are numbered.
func (p *Pages) aggregatedSource(ctx context.Context, app *yarn.AppReport, c *core.ContainerRecord) logSource {
	return logSource{aggregated: true, each: func(visit func(logFile) error) error {
		watch := newWatchdog(ctx, aggregatedTimeout)
		defer watch.stop()
		seen := map[string]int{}
		return p.backend.ReadAggregated(watch.ctx, app, c.Node, func(log logagg.StoredLog) error {
			if log.Container != c.ID {
				return context.Cause(watch.ctx)
			}
			seen[log.Name]++
			file := logFile{Name: log.Name, Size: log.Size, read: func(from, to int64, into logSink) error {
				from = min(max(from, log.Start), to)
				into.begin(from)
				_, err := log.Copy(watchedWriter{into, watch}, from, to)
				return err
			}}
			if seen[log.Name] > 1 {
				file.Name += fmt.Sprintf(" (%d)", seen[log.Name])
			}
			return visit(file)
		})
	}}
}

// A watchdog cancels its context once no bytes have come for a time. A download as a whole may take any time.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

func newWatchdog(ctx context.Context, timeout time.Duration) *watchdog {
	w := &watchdog{timeout: timeout}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(timeout, func() { w.cancel(fmt.Errorf("nothing came for %v", timeout)) })
	return w
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// A watchedWriter restarts a watchdog after each write. The time that a slow browser takes over a write does not count.
type watchedWriter struct {
	to    io.Writer
	watch *watchdog
}

func (w watchedWriter) Write(p []byte) (int, error) {
	if err := context.Cause(w.watch.ctx); err != nil {
		return 0, err
	}
	w.watch.timer.Stop()
	defer w.watch.timer.Reset(w.watch.timeout)
	return w.to.Write(p)
}

// maxScans is how many searches and lists of tasks are read at once. Each keeps a processor busy.
const maxScans = 2

// scan waits for a turn to read the whole of a log.
func (p *Pages) scan(ctx context.Context, read func() error) error {
	select {
	case p.scans <- struct{}{}:
		defer func() { <-p.scans }()
		return read()
	case <-time.After(20 * time.Second):
		return errors.New("the ResourceManager is busy with the searches of others; try again")
	case <-ctx.Done():
		return ctx.Err()
	}
}
