package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"
	"time"

	"heddle/client"
	"heddle/internal/yarnclient"
)

// unexplainedAfter is how long a wait without a known reason, or a node's failure to answer, lasts before it is reported.
const unexplainedAfter = 5 * time.Second

// Progress is a job at one moment.
type Progress struct {
	Waiting, Running, Done, Failed int
	// Reason says why tasks wait, if they do.
	Reason string
}

// A follower watches a job's application from the client, and prints the tasks' output as the AM records it.
type follower struct {
	*run
	tally        *tally
	status       client.Status
	next         map[int]int    // the batch to read, by attempt
	logs         map[int]string // the URL under which an attempt's batches are, if they are among its logs
	spool        *os.File       // holds a batch, so that a read which fails prints nothing, and a slow stdout holds up no read
	lastActivity time.Time      // when a task was last seen to run or to end
	seenWarnings map[string]bool
	live         *liveOutput // nil without --stream or --gang
	attached     *attachedTo // nil for the client that has submitted the run
	screen       sync.Mutex  // held for each use of out, since live output comes from other goroutines

	readErr      error // why the AM's logs could not be read, at the last try
	readErrSince time.Time
}

func newFollower(r *run) *follower {
	f := &follower{
		run:          r,
		tally:        newTally(r.spec.Tasks),
		next:         map[int]int{},
		logs:         map[int]string{},
		lastActivity: time.Now(),
		seenWarnings: map[string]bool{},
	}
	f.tally.keep(r.spec.Kept)
	if r.spec.Stream {
		f.live = newLiveOutput(f)
	}
	return f
}

// follow prints the tasks' output until the application has ended.
func (f *follower) follow(ctx context.Context, id string) (err error) {
	f.spool, err = newSpool("")
	if err != nil {
		return err
	}
	defer f.spool.Close()
	if f.live != nil {
		defer f.live.close()
	}
	for f.status, err = range f.client.Watch(ctx, id) {
		if err == nil {
			err = f.catchUp(ctx)
		}
		if err == nil && f.status.Attempt > maxAMs { // the AM checks this too, but may die before it does
			err = errTooManyAMs
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// conclude gives the summary of a run that has ended, and returns its error.
func (f *follower) conclude(id string) error {
	f.out.Summary(f.tally.Summary)
	return f.outcome(id)
}

// catchUp prints the batches that are new.
func (f *follower) catchUp(ctx context.Context) error {
	if url, found := strings.CutSuffix(f.status.TrackingURL, batchesInLogsSuffix); found {
		amContainer, err := yarnclient.LogURL(url + "stdout").Container() // it may be an earlier attempt's
		if err != nil {
			return fmt.Errorf("the ApplicationMaster's tracking URL %q: %w", f.status.TrackingURL, err)
		}
		f.logs[int(amContainer.Attempt.Number)] = url
	}
	read := f.readBatches
	if f.attached != nil {
		read = f.readAttached
	}
	if err := read(ctx); err != nil {
		return err
	}
	f.report()
	if f.live == nil {
		return nil
	}
	return f.live.endOrphans(ctx, f.status)
}

var errUnreadable = errors.New("cannot read the tasks' output")

func (f *follower) readBatches(ctx context.Context) error {
	for attempt := 1; attempt <= f.status.Attempt; attempt++ {
		for {
			size, err := f.fetch(ctx, attempt)
			if err != nil {
				return fmt.Errorf("%w: %w", errUnreadable, err)
			} else if size == 0 {
				break
			}
			err = readBatch(io.NewSectionReader(f.spool, 0, size), func(r result, _ io.Reader) error {
				return f.print(ctx, r, io.NewSectionReader(f.spool, r.offset, min(r.attached(), size-r.offset)))
			})
			if err != nil {
				return err
			}
			f.next[attempt]++
			f.report()
		}
	}
	return nil
}

// fetch copies an attempt's next batch to the spool, and returns its size: 0 if there is none yet.
func (f *follower) fetch(ctx context.Context, attempt int) (int64, error) {
	name := batchName(attempt, f.next[attempt])
	if url := f.logs[attempt]; url != "" {
		return f.fetchLog(ctx, attempt, yarnclient.LogURL(url+name))
	}
	batch, err := f.staging.Open(f.staging.Path(path.Join(resultsDir, name)))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer batch.Close()
	return io.Copy(io.NewOffsetWriter(f.spool, 0), batch)
}

// fetchLog is fetch for a batch among the AM's logs. A failure of the node is not returned, but kept in readErr: while the
// application runs, the next poll tries again, or a later AM does the work again. After the application's end there is no
// next poll, so fetchLog itself waits for the node.
func (f *follower) fetchLog(ctx context.Context, attempt int, log yarnclient.LogURL) (size int64, err error) {
	if attempt < f.status.Attempt || f.complete() {
		f.readErr = nil
		return 0, nil
	}
	var timeout time.Duration
	if f.status.State == client.Succeeded || f.status.State == client.Failed {
		timeout = nodeRestartTimeout
	}
	err = retryWhileUnreachable(ctx, timeout, func() (err error) {
		size, err = f.copyLog(ctx, log)
		if f.readErr == nil {
			f.readErrSince = time.Now()
		}
		f.readErr = err
		if errors.Is(err, yarnclient.ErrNoLog) && f.status.State != client.Succeeded { // the AM has written no more
			f.readErr = nil
		}
		f.report()
		return err
	})
	if isDiskError(err) || ctx.Err() != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	return size, nil
}

// copyLog fills the spool from the node or, once the application has ended, from the aggregated logs.
func (f *follower) copyLog(ctx context.Context, log yarnclient.LogURL) (int64, error) {
	to := io.NewOffsetWriter(f.spool, 0)
	err := f.cluster.CopyLog(f.cluster.OnlyToNodes(ctx), to, log, 0) // the URL is the AM's word
	if err != nil && f.status.State.Ended() && f.site.Logs.Enabled {
		to = io.NewOffsetWriter(f.spool, 0)
		if aggregatedErr := f.cluster.CopyAggregatedLog(ctx, to, log, f.site.Logs); !errors.Is(aggregatedErr, yarnclient.ErrNoLog) {
			err = aggregatedErr
		}
	}
	if err != nil {
		return 0, err
	}
	return to.Seek(0, io.SeekCurrent)
}

// warnOnce gives a warning, unless one has been given under that key.
func (f *follower) warnOnce(key, text string) {
	f.screen.Lock()
	defer f.screen.Unlock()
	if !f.seenWarnings[key] {
		f.seenWarnings[key] = true
		f.out.Warn(text)
	}
}

// print acts on one record. output is its stdout and then its stderr, or empty if the AM has not passed them on.
func (f *follower) print(ctx context.Context, r result, output *io.SectionReader) error {
	f.lastActivity = time.Now()
	if r.Warning != "" {
		f.warnOnce(r.Warning, r.Warning)
		return nil
	}
	isNew := f.tally.add(r)
	if f.live != nil {
		if err := f.live.add(ctx, r, output); err != nil {
			return err
		}
	}
	switch {
	case !isNew, r.Saved:
		return nil
	case f.output != nil:
		if f.spec.Resumed {
			r.removeSaved(*f.output)
		}
		return r.save(*f.output, output)
	case f.live != nil:
		return nil
	}
	_, err := io.Copy(f.out.Stdout, io.LimitReader(output, r.Stdout)) // the limit also sizes the buffer
	if err == nil {
		_, err = io.Copy(f.out.Stderr, io.LimitReader(output, r.Stderr))
	}
	return err
}

func (f *follower) report() {
	if f.status.State.Ended() && f.readErr == nil {
		return
	}
	p := Progress{Done: f.tally.Done, Failed: f.tally.Failed}
	left := f.tally.left()
	if f.status.State == client.Running && f.status.Containers > 1 {
		p.Running = min(f.status.Containers-1, left)
		f.lastActivity = time.Now()
	}
	p.Waiting = left - p.Running
	p.Reason = f.reason(p.Waiting)
	f.screen.Lock()
	defer f.screen.Unlock()
	f.out.Progress(p)
}

// reason says why the run waits, as far as that is known.
func (f *follower) reason(waiting int) string {
	switch {
	case f.readErr != nil && time.Since(f.readErrSince) > unexplainedAfter:
		return "cannot read the tasks' output from the ApplicationMaster's node: " + f.readErr.Error()
	case f.status.State.Ended():
		return ""
	case f.status.Diagnostics != "":
		return f.status.Diagnostics
	case time.Since(f.lastActivity) <= unexplainedAfter:
		return ""
	case f.status.State != client.Running:
		return "the ApplicationMaster has not registered, and the ResourceManager gives no reason"
	case waiting > 0 && f.readErr == nil:
		return "no task is running, and the ResourceManager gives no reason"
	}
	return ""
}

// complete reports whether all that was to run has a result.
func (f *follower) complete() bool {
	t := f.tally
	return t.left() == 0 && (f.spec.Then == "" || t.Failed > 0 || t.ended[t.Tasks+1])
}

// outcome returns the error of the whole run, once the application has ended.
func (f *follower) outcome(id string) error {
	if f.complete() {
		// An AM that has run tasks again may have replaced files in --output, so with --output it must have succeeded too.
		err := f.tally.failure("")
		if err != nil || f.output == nil || f.status.State == client.Succeeded {
			return err
		}
	}
	if f.spec.FailFast && f.tally.Failed > 0 && f.status.State == client.Failed && f.readErr == nil {
		return f.tally.failure("")
	}
	recorded := f.tally.Tasks - f.tally.left()
	if f.status.State == client.Succeeded {
		return f.tally.failure(fmt.Sprintf("%s succeeded, but its output is lost after %d of %d tasks: %v",
			id, recorded, f.tally.Tasks, cmp.Or(f.readErr, errors.New("the ApplicationMaster's record of the rest is missing"))))
	}
	why := f.status.Diagnostics
	switch {
	case strings.Contains(why, "cannot execute binary file"):
		why += fmt.Sprintf("\nThis heddle is for %s/%s. If the nodes are not, give --am-binary one that is built for them.",
			runtime.GOOS, runtime.GOARCH)
	case strings.Contains(why, "'VIRTUAL' memory limit"):
		why += fmt.Sprintf("\nWith -D %s=true, the ApplicationMaster asks for enough memory to pass that check.", virtualCheckKey)
	case !f.site.SharesStaging() && strings.Contains(why, "does not exist"):
		why += fmt.Sprintf("\nWithout a shared file system, nodes must see this machine's files; or set %s to a directory that they share.",
			yarnclient.StagingKey)
	}
	if f.readErr != nil {
		why += "\nMore output may be on the ApplicationMaster's node, which cannot be read: " + f.readErr.Error()
	}
	return f.tally.failure(fmt.Sprintf("%s ended %s after %d of %d tasks: %s",
		id, strings.ToUpper(string(f.status.State)), recorded, f.tally.Tasks, why))
}
