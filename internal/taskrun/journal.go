package taskrun

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/dfs"
	"heddle/internal/service"
)

const (
	maxBatch   = 256                   // results, each with an open file
	batchPause = 50 * time.Millisecond // between two batches, which spares the NameNode a file for each short task

	writeTries   = 20
	writePause   = 500 * time.Millisecond
	writeTimeout = time.Minute
)

// A journal is the AM's durable record of finished tasks: the batches of all attempts.
type journal struct {
	*tally
	dir      dfs.Dir
	attempt  int
	written  int // batches
	log      io.Writer
	tasks    *taskList
	progress func(float64)
}

// recover counts what earlier AMs have finished. It repeats that in the log, so that the latest AM's log lists all results.
func (j *journal) recover() error {
	err := j.eachResult(func(_ string, r result) {
		j.count(r)
		j.list(r)
	})
	if err != nil {
		return fmt.Errorf("cannot learn which tasks have finished: %w", err)
	}
	j.reportProgress()
	return nil
}

// eachResult visits all that is recorded, oldest first, with the name of its batch.
func (j *journal) eachResult(visit func(batch string, r result)) error {
	for attempt := 1; attempt <= j.attempt; attempt++ {
		for number := 0; ; number++ {
			name := batchName(attempt, number)
			batch, err := j.dir.Open(j.dir.Path(name))
			if errors.Is(err, fs.ErrNotExist) {
				break
			}
			if err != nil {
				return err
			}
			err = readBatch(batch, func(r result, _ io.Reader) error {
				visit(name, r)
				return nil
			})
			if err := errors.Join(err, batch.Close()); err != nil {
				return fmt.Errorf("%s: %w", j.dir.Path(name), err)
			}
		}
	}
	return nil
}

func (j *journal) reportProgress() { j.progress(float64(j.Tasks-j.left()) / float64(j.Tasks)) }

// count adds a record that is in a batch to the tally, and to the list of tasks.
func (j *journal) count(r result) {
	if j.add(r) {
		j.tasks.ended(r)
	}
}

// list writes a record to the log, for people and for Attach. The batches are what counts, so a failure is ignored.
func (j *journal) list(r result) { _ = json.NewEncoder(j.log).Encode(r) }

// recordFrom records all that produce sends, and returns once it is in the journal.
func (j *journal) recordFrom(ctx context.Context, produce func(context.Context, chan<- spooledResult) error) error {
	both, ctx := errgroup.WithContext(ctx)
	results := make(chan spooledResult, maxBatch)
	last := make(chan struct{})
	both.Go(func() error { return j.write(ctx, results, last) })
	both.Go(func() error {
		defer close(last)
		defer close(results)
		return produce(ctx, results)
	})
	return both.Wait()
}

// write records the results that are ready as one batch, pauses, and repeats until results is closed. Once last is closed,
// it no longer pauses.
func (j *journal) write(ctx context.Context, results <-chan spooledResult, last <-chan struct{}) error {
	for first := range results {
		batch := []spooledResult{first}
		for range len(results) {
			batch = append(batch, <-results)
		}
		if err := j.put(ctx, batch); err != nil {
			return err
		}
		select {
		case <-time.After(batchPause):
		case <-last:
		case <-ctx.Done():
		}
	}
	return nil
}

// put records one batch.
func (j *journal) put(ctx context.Context, batch []spooledResult) error {
	err := retryWrite(ctx, func() error {
		return j.dir.Put(batchName(j.attempt, j.written), 0o644, func(w io.Writer) error { return writeBatch(w, batch) })
	})
	if err != nil {
		return fmt.Errorf("cannot record finished tasks: %w", err)
	}
	j.written++
	for _, s := range batch {
		j.count(s.result)
		s.discard()
		j.list(s.result)
	}
	j.reportProgress()
	return nil
}

// retryWrite repeats a write that fails, since a file system's client cannot save every file: its only DataNode may die, or
// the JVM of Hadoop's client. The time is bounded too, since each try may already hold minutes of that client's own retries.
func retryWrite(ctx context.Context, write func() error) error {
	began := time.Now()
	for try := 1; ; try++ {
		err := write()
		lastTry := try == writeTries || try > 1 && time.Since(began) > writeTimeout
		if err == nil || lastTry || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if service.Sleep(ctx, writePause) != nil {
			return err
		}
	}
}

func writeBatch(to io.Writer, batch []spooledResult) error {
	out := bufio.NewWriter(to)
	for _, s := range batch {
		if err := json.NewEncoder(out).Encode(s.result); err != nil {
			return err
		}
		if s.output != nil {
			if _, err := io.CopyN(out, s.contents(), s.attached()); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
