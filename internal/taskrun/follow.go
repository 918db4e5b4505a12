package taskrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"time"

	"heddle/client"
	base "heddle/internal/client"
)

// A cluster that gives no reason for a wait is granted this long, before we say so.
const unexplainedAfter = 5 * time.Second

// Progress is a job at one moment.
type Progress struct {
	Waiting, Running, Done, Failed int
	// Reason says why tasks wait, if they do.
	Reason string
}

// A follower prints a job as it goes.
type follower struct {
	*run
	tally  *tally
	status client.Status
	next   map[int]int    // the batch to read, by attempt
	logs   map[int]string // the URL under which an attempt's batches are, if they are among its logs
	spool  *os.File       // holds a batch, so that a read which fails prints nothing, and a slow stdout holds up no read
	busy   time.Time      // when a task was last seen to run
}

func newFollower(r *run) *follower {
	return &follower{run: r, tally: newTally(r.plan.Tasks), next: map[int]int{}, logs: map[int]string{}, busy: time.Now()}
}

func (f *follower) follow(ctx context.Context, id string) (err error) {
	if f.spool, err = newSpool(""); err != nil {
		return f.abandon(ctx, id, err)
	}
	defer f.spool.Close()
	for f.status, err = range f.client.Watch(ctx, id) {
		if err == nil {
			err = f.catchUp(ctx)
		}
		if err != nil {
			return f.abandon(ctx, id, err)
		}
	}
	if f.output != nil && f.tally.Done+f.tally.Failed == 0 {
		_ = f.output.Remove(f.output.Path(inputsIndex)) // if there is one; the same --output will do for the next try
	}
	f.out.Summary(f.tally.Summary)
	return f.verdict(id)
}

// catchUp prints the batches that are new.
func (f *follower) catchUp(ctx context.Context) error {
	if url, found := strings.CutSuffix(f.status.TrackingURL, inLogs); found {
		f.logs[f.status.Attempt] = url
	} else if f.status.State == client.Running { // until now, the URL may have been an earlier master's
		delete(f.logs, f.status.Attempt)
	}
	for attempt := 1; attempt <= f.status.Attempt; attempt++ {
		for {
			size, err := f.fetch(ctx, attempt)
			if err != nil {
				return fmt.Errorf("cannot read the tasks' output: %w", err)
			} else if size == 0 {
				break
			}
			if err := readBatch(io.NewSectionReader(f.spool, 0, size), f.print); err != nil {
				return err
			}
			f.next[attempt]++
			f.report()
		}
	}
	f.report()
	return nil
}

// fetch copies an attempt's next batch to the spool, and returns its size: 0 if there is none yet.
func (f *follower) fetch(ctx context.Context, attempt int) (int64, error) {
	name, to := batchName(attempt, f.next[attempt]), io.NewOffsetWriter(f.spool, 0)
	if url := f.logs[attempt]; url != "" {
		return f.fetchLog(ctx, attempt, base.Log(url+name), to)
	}
	batch, err := f.staging.Open(f.staging.Path(path.Join(resultsDir, name)))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer batch.Close()
	return io.Copy(to, batch)
}

// fetchLog minds a failure only at the end. Until then a later read may do better, or a later master do the work again.
func (f *follower) fetchLog(ctx context.Context, attempt int, log base.Log, to *io.OffsetWriter) (int64, error) {
	var err error
	switch {
	case attempt < f.status.Attempt:
		return 0, nil
	case f.status.State.Ended():
		err = f.cluster.CopyKeptLog(ctx, to, log, f.site.Logs)
	default:
		err = f.cluster.CopyLog(ctx, to, log, 0)
	}
	if err == nil {
		return to.Seek(0, io.SeekCurrent)
	} else if f.status.State != client.Succeeded || f.complete() {
		err = nil
	}
	return 0, err
}

func (f *follower) print(r result, output io.Reader) error {
	switch {
	case !f.tally.add(r), r.Saved:
		return nil
	case f.output != nil:
		return r.save(*f.output, output)
	}
	_, err := io.CopyN(f.out.Stdout, output, r.Stdout)
	if err == nil {
		_, err = io.CopyN(f.out.Stderr, output, r.Stderr)
	}
	return err
}

func (f *follower) report() {
	if f.status.State.Ended() {
		return
	}
	p := Progress{Done: f.tally.Done, Failed: f.tally.Failed, Reason: f.status.Diagnostics}
	left := f.tally.Tasks - p.Done - p.Failed
	if f.status.State == client.Running && f.status.Containers > 1 {
		p.Running, f.busy = min(f.status.Containers-1, left), time.Now()
	}
	p.Waiting = left - p.Running
	if p.Reason == "" && time.Since(f.busy) > unexplainedAfter {
		p.Reason = "the master has not started, and the ResourceManager does not say why"
		if f.status.State == client.Running {
			p.Reason = fmt.Sprintf("queue %s grants no container of %d MB and %d vcores, and the ResourceManager does not say why; "+
				"`heddle queue -status %[1]s` shows its limits", f.status.Queue, f.job.Size.MemoryMB, f.job.Size.VCores)
		}
	}
	f.out.Progress(p)
}

// complete reports whether all that was to run has a result.
func (f *follower) complete() bool {
	t := f.tally
	return t.Done+t.Failed == t.Tasks && (f.job.Then == "" || t.Failed > 0 || t.ended[t.Tasks+1])
}

func (f *follower) verdict(id string) error {
	if f.complete() {
		return f.tally.failure("")
	}
	why := f.status.Diagnostics
	switch {
	case strings.Contains(why, "cannot execute binary file"):
		why += fmt.Sprintf("\nThis heddle is for %s/%s. If the nodes are not, give --am-binary one that is built for them.", runtime.GOOS, runtime.GOARCH)
	case strings.Contains(why, "'VIRTUAL' memory limit"):
		why += fmt.Sprintf("\nWith -D %s=true, the master asks for enough memory to pass that check.", virtualCheckKey)
	case !f.site.SharesStaging() && strings.Contains(why, "does not exist"):
		why += fmt.Sprintf("\nWithout HDFS, nodes must see this machine's files; or set %s to a directory that they share.", base.StagingKey)
	}
	return f.tally.failure(fmt.Sprintf("%s ended %s after %d of %d tasks: %s",
		id, strings.ToUpper(string(f.status.State)), f.tally.Done+f.tally.Failed, f.tally.Tasks, why))
}
