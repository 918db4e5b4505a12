package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"

	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

// The pause before another try at a failing disk doubles from the first of these to the second.
const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// Write queues a change for Run. It never blocks.
func (s *Store) Write(w core.Write) {
	s.queueMu.Lock()
	s.queue = append(s.queue, w)
	s.queueMu.Unlock()
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

// Run commits writes until ctx ends, and then those that are still pending; it fails only if those cannot be stored,
// or if the copy of shared state cannot be written, in which case another ResourceManager should take over.
// Whatever arrives during one commit goes into the next, so groups grow with the load and nothing waits on a timer.
// It calls written and refused from its own goroutine, and a refusal comes before any Written that covers it.
func (s *Store) Run(ctx context.Context, ready func(), written func(core.Written), refused func(core.WriteRefused)) error {
	w := writer{Store: s, update: s.update, written: written, refused: refused}
	ready()
	return w.run(ctx)
}

// A writer is the state of Run.
type writer struct {
	*Store
	update  func(func(txn) error) error
	written func(core.Written)
	refused func(core.WriteRefused)

	pending      batch
	outage       error // why submissions are refused: from a failed commit until the disk passes probe
	commitFailed bool  // the last commit failed, so the next waits for retry
	fatal        error // why a commit to shared state failed, after which there is no other
	backoff      time.Duration
	retry        <-chan time.Time // nil outside an outage

	pruneFailed bool

	journaled  int       // about how many applications' charges the journal of usage has
	nextFold   time.Time // of that journal
	nextExpiry time.Time // of a day of usage
	compacting bool      // the segments of usage may need compaction
}

func (w *writer) run(ctx context.Context) error {
	w.pending = newBatch()
	pruning := time.NewTimer(pruneInterval)
	defer pruning.Stop()
	for w.fatal == nil {
		select {
		case <-w.queued:
			w.collect()
			if !w.commitFailed {
				w.commit()
			}
		case <-w.retry:
			w.tryAgain()
		case <-pruning.C:
			w.checkWhileIdle()
			pruning.Reset(min(w.prune(), w.compactUsage()))
		case <-ctx.Done():
			return w.finish()
		}
	}
	if errors.Is(w.fatal, zookeeper.ErrLeadershipLost) { // which stops the daemon by itself
		return nil
	}
	return fmt.Errorf("cannot write the state in %s: %w; check that this disk has free space", w.path, w.fatal)
}

func (w *writer) finish() error {
	w.collect()
	w.commit()
	if err := w.check(); err != nil {
		return fmt.Errorf("the state could not be left in %s: %w", w.path, err)
	}
	if w.commitFailed && w.fatal == nil {
		return fmt.Errorf("the last changes, which nobody was told were safe, could not be saved in %s: %w", w.path, w.outage)
	}
	return nil
}

func (w *writer) checkWhileIdle() {
	if w.outage != nil { // tryAgain makes the same checks
		return
	}
	if err := w.check(); err != nil {
		w.fail(err)
	}
}

// collect moves the queued writes into the pending batch. During an outage it refuses submissions at once.
func (w *writer) collect() {
	w.queueMu.Lock()
	queue := w.queue
	w.queue = nil
	w.queueMu.Unlock()
	for _, write := range queue {
		if write.Submission != nil && w.outage != nil {
			w.refuse(write.App.ID)
			write.Submission = nil
			write.App = nil
		}
		w.pending.add(write)
	}
}

func (w *writer) commit() {
	if !w.pending.empty() {
		err := w.update(func(t txn) error { return w.apply(t, &w.pending) })
		w.commitFailed = err != nil
		if w.commitFailed {
			w.fail(err)
			return
		}
	}
	if w.pending.seq != 0 {
		w.usageReads.noteWritten(w.pending.seq)
		w.written(core.Written{Seq: w.pending.seq})
		w.journaled += len(w.pending.charges.apps)
		w.pending = newBatch()
	}
}

// fail begins or continues an outage. With failover it ends Run instead.
func (w *writer) fail(err error) {
	// ZooKeeper may have these changes even if only the copy failed, so nobody may be told that they were refused.
	// Their clients will ask the successor, whose disk may well be sound.
	if w.db.shared != nil {
		w.fatal = err
		return
	}
	if w.outage == nil {
		w.log.Error("cannot write the state; submissions are refused until it works again, and running work goes on",
			"file", w.path, "cause", err)
		w.backoff = firstBackoff
		w.retry = time.After(firstBackoff)
	}
	w.outage = err
	for _, id := range w.pending.withdrawSubmissions() {
		w.refuse(id)
	}
}

func (w *writer) refuse(id yarn.AppID) {
	// bbolt's error may have the file's name as a draft, so the message gives only the innermost cause.
	cause := w.outage
	for !errors.Is(cause, errDamaged) && errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	w.refused(core.WriteRefused{App: id, Reason: fmt.Sprintf(
		"the ResourceManager cannot write its state in %s: %v; submit again once its disk has free space or is repaired", w.path, cause)})
}

func (w *writer) tryAgain() {
	w.commit()
	recovered := !w.commitFailed && w.probe() == nil
	if recovered {
		w.log.Info("the state can be written again; submissions are accepted", "file", w.path)
		w.outage = nil
		w.retry = nil
		return
	}
	w.backoff = min(2*w.backoff, maxBackoff)
	w.retry = time.After(w.backoff)
}

// probe stores and deletes half a megabyte. A small commit proves little: on a full disk it often fits in the pages
// that the one before it freed, and the outage would end and begin again with each submission.
func (w *writer) probe() error {
	remove := func(t txn) error {
		if err := t.DeleteBucket([]byte(bucketProbe)); !errors.Is(err, bolterrors.ErrBucketNotFound) {
			return err
		}
		return nil
	}
	fill := func(t txn) error {
		b, err := t.CreateBucketIfNotExists([]byte(bucketProbe))
		for i := 0; i < 256 && err == nil; i++ {
			err = b.Put([]byte{byte(i)}, make([]byte, 2000))
		}
		return err
	}
	return errors.Join(w.update(fill), w.update(remove))
}
