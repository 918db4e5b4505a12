package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"heddle/internal/dfs"
	"heddle/internal/yarn"
)

// This file decides when an application's cycles run, and what is reported of them.

const (
	firstRetryDelay = time.Second
	// maxRetryDelay is well below the ResourceManager's default time-out, so that it goes on waiting for a node that keeps trying.
	maxRetryDelay = 5 * time.Minute
	// scanInterval is how often rolled logs are scanned between cycles, so that a file is seen before rotation renames it.
	scanInterval = 5 * time.Second
)

// An outcome says how a cycle went.
type outcome struct {
	err        error // of the store
	unreadable error // the first log that could not be read; the others were uploaded
	expired    bool  // the logs have waited for longer than the store would keep them
}

// isRefusal reports whether the cycle failed for a reason of the application's own, as opposed to an outage of the store.
func (o outcome) isRefusal() bool {
	if o.err == nil {
		return o.unreadable != nil
	}
	if _, siteWide := errors.AsType[rootError](o.err); siteWide {
		return false
	}
	causes := []error{fs.ErrPermission, fs.ErrExist, syscall.ENOTDIR, syscall.EDQUOT}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(o.err, cause) })
}

// run is the application's goroutine. It ends when nothing is left to upload, or the node stops.
func (app *application) run() {
	a := app.aggregator
	exited := make(chan struct{})
	defer close(exited)
	if a.settings.interval > 0 {
		a.work.Go(func() { app.watch(exited) })
	}
	if app.isOpen() {
		app.checkpoint()
	} else {
		app.requestCycle()
	}
	next := app.nextCycle(outcome{})
	for {
		select {
		case <-next:
		case <-app.wake:
		case <-a.stopping:
			if app.isOpen() {
				app.checkpoint()
			} else {
				app.runCycle()
			}
			return
		}
		result, ended := app.runCycle()
		if ended || a.ctx.Err() != nil {
			return
		}
		next = app.nextCycle(result)
	}
}

func (app *application) isOpen() bool {
	app.aggregator.mu.Lock()
	defer app.aggregator.mu.Unlock()
	return app.open
}

// checkpoint saves the record of an open application.
func (app *application) checkpoint() {
	app.mu.Lock()
	defer app.mu.Unlock()
	if app.load() == nil { // it always is, once the node has described the application
		app.save()
	}
}

func (app *application) rolls() bool {
	app.mu.Lock()
	defer app.mu.Unlock()
	return app.record != nil && app.record.Rolls
}

// watch scans rolled logs until exited is closed. It has its own goroutine because a cycle can wait long for the store.
func (app *application) watch(exited <-chan struct{}) {
	ticks := time.Tick(scanInterval)
	for {
		select {
		case <-exited:
			return
		case <-ticks:
		}
		app.mu.Lock()
		if app.record != nil && app.record.Rolls {
			_ = app.scan(true) // the next cycle reports it
			app.saveNewFiles()
		}
		app.mu.Unlock()
	}
}

// nextCycle returns nil if only a request starts the next cycle.
func (app *application) nextCycle(last outcome) <-chan time.Time {
	a := app.aggregator
	a.mu.Lock()
	failures := app.failures
	open := app.open
	a.mu.Unlock()
	rolls := open && a.settings.interval > 0 && app.rolls()
	// An unreadable log does not hasten a roll, since each one counts toward num-log-files-per-app.
	if rolls && last.err == nil {
		return time.After(a.settings.interval)
	}
	if failures == 0 {
		return nil
	}
	delay := min(firstRetryDelay<<min(failures-1, 16), maxRetryDelay)
	delay -= rand.N(delay / 4) // so that nodes do not all return to a store at once
	if rolls {
		delay = min(delay, a.settings.interval)
	}
	return time.After(delay)
}

// runCycle runs one cycle and reports it. If that was the last, it hands the application's folders back to the node.
func (app *application) runCycle() (result outcome, ended bool) {
	a := app.aggregator
	a.mu.Lock()
	final := !app.open
	openings := app.openings
	ends := app.ends
	cycleEnded := app.nextCycleEnded
	app.nextCycleEnded = make(chan struct{})
	select {
	case <-app.wake: // this cycle serves that request
	default:
	}
	a.mu.Unlock()
	defer close(cycleEnded)

	began := time.Now()
	result = app.cycle(a.ctx, final)
	failure := cmp.Or(result.err, result.unreadable)
	a.cycles.Observe(time.Since(began), failure)
	if failure != nil {
		app.log.Warn("cannot aggregate logs, which stay on the node and are tried again", "error", failure)
	}

	a.mu.Lock()
	final = final && app.openings == openings // else a container has started meanwhile
	ended = final && (failure == nil || result.expired)
	app.failures++
	app.refused = result.isRefusal()
	if failure == nil {
		app.failures = 0
		app.freedEnds = ends
	}
	report := app.report(result, final)
	done := app.done
	switch {
	case ended:
		delete(a.apps, app.id)
		close(app.nextCycleEnded)
	case report.Status != app.lastReport.Status || result.err != nil:
		app.lastReport = report
		a.addReport(report)
	}
	if ended && done == nil { // under the lock, so that OpenApp can withdraw it
		a.addReport(report)
	}
	a.mu.Unlock()
	if ended {
		app.handBack(done, report)
	}
	return result, ended
}

func (app *application) handBack(done func(uploaded bool), report yarn.LogReport) {
	uploaded := report.Status == yarn.LogsSucceeded
	if !uploaded {
		app.log.Error("logs are given up, since they have waited for longer than " + keyRetention)
	}
	if done == nil {
		app.aggregator.node.Release(app.id)
		return
	}
	done(uploaded)
	app.aggregator.Report(report)
}

// report follows Hadoop's AppLogAggregatorImpl.sendLogAggregationReport, except that a failure of the store is not final.
func (app *application) report(result outcome, final bool) yarn.LogReport {
	a := app.aggregator
	report := yarn.LogReport{App: app.id, Status: yarn.LogsRunningWithFailure}
	failure := cmp.Or(result.err, result.unreadable)
	switch {
	case failure == nil && final:
		report.Status = yarn.LogsSucceeded
	case failure == nil:
		report.Status = yarn.LogsRunning
	case final && (result.err == nil || result.expired):
		report.Status = yarn.LogsFailed
	}
	if failure != nil {
		report.Diagnostics = fmt.Sprintf("%s cannot aggregate logs to %s: %.2000v", a.node.ID, dfs.Describe(a.settings.Root), failure)
	}
	return report
}

// cycle scans, uploads and frees. final says that the application is not open.
func (app *application) cycle(ctx context.Context, final bool) (result outcome) {
	app.mu.Lock()
	if err := app.load(); err != nil {
		defer app.mu.Unlock()
		if folders, failed := listContainers(app.id, app.folders()); len(folders)+len(failed) == 0 { // an operator has deleted them
			return outcome{}
		}
		return outcome{unreadable: err}
	}
	folderErr := app.scan(false)
	app.mu.Unlock()

	result.err = app.upload(ctx)
	if result.err != nil && ctx.Err() != nil {
		result.err = context.Cause(ctx)
	}

	app.mu.Lock()
	defer app.mu.Unlock()
	if err := cmp.Or(folderErr, app.free()); err != nil {
		result.unreadable = fmt.Errorf("a log cannot be read, and stays on the node: %w", err)
	}
	r := app.record
	if !final || result == (outcome{}) {
		r.ClosedAt = 0
	} else {
		r.ClosedAt = cmp.Or(r.ClosedAt, time.Now().UnixMilli())
		retention := app.aggregator.settings.retention
		result.expired = retention >= 0 && time.Since(time.UnixMilli(r.ClosedAt)) > retention
	}
	app.save()
	return result
}
