// Package journal is the NodeManager's state store: it keeps what a node must know after its process has died.
//
// The journal is one file of lines. Each line is a key and a checksummed record, and the last line for a key is its
// current value. A change is queued in memory, which is cheap enough to do under the node's lock, and Flush appends all
// that is queued in one write. Appends are not synced: the kernel outlives a killed process, and if the machine dies,
// so do its containers.
//
// The file is rewritten with only the current lines at each start, whenever most of it has become obsolete, some minutes
// after a change, and if it is deleted or replaced while the node runs. docs/node-restart.md describes the format.
//
// Hadoop: NMLeveldbStateStoreService.
package journal

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"heddle/internal/histogram"
	"heddle/internal/pb/nodepb"
	"heddle/internal/record"
	"heddle/internal/service"
	"heddle/internal/statedir"
)

const (
	format record.Format = 1

	// FileName is the journal's name in its directory.
	FileName    = "journal"
	damagedName = "damaged"

	// slack is how far the file may grow beyond twice its size after the last rewrite, before it is rewritten again.
	slack = 1 << 20
	// retryGap keeps a failing disk from costing a whole rewrite at every change.
	retryGap = time.Second
	// purgeDelay is how long an obsolete line may stay in the file. That of a container has its credentials and environment.
	purgeDelay = 5 * time.Minute
)

// A Key names a record. Neither part may hold a slash or white space. Without a Name, it stands for the whole group.
type Key struct{ Group, Name string }

func (k Key) String() string { return k.Group + "/" + k.Name }

// A Journal is safe for concurrent use. A nil one stores nothing. Its lock writing is taken before mu, and only writing
// is held during I/O.
type Journal struct {
	path   string
	log    *slog.Logger
	writes histogram.Operation

	mu     sync.Mutex
	lines  map[string]map[string][]byte // the current line of each key, by group and name
	queued []byte

	writing         sync.Mutex
	file            *os.File
	size, rewriteAt int
	firstAppend     time.Time // since the last rewrite; zero if there has been none
	failure         error     // of the last write; the file then lacks changes, and must be rewritten
	failed          time.Time
	locked          fs.FileInfo // the directory
	release         func()

	stopChecking func()
}

// Open locks a directory and reads the journal in it. If there is none, it moves in the one from old, or else starts an
// empty one.
func Open(dir string, old statedir.Old, log *slog.Logger) (*Journal, Records, error) {
	j := &Journal{path: filepath.Join(dir, FileName), log: log, lines: map[string]map[string][]byte{}, release: func() {}}
	if err := j.lockDir(); err != nil {
		return nil, nil, &DirError{err}
	}
	if err := old.MoveTo(dir, log, FileName, damagedName); err != nil {
		j.release()
		return nil, nil, &DirError{err}
	}
	records, err := j.load()
	if err != nil {
		j.release()
		return nil, nil, err
	}
	j.recordWriteResult(j.rewrite())

	ctx, cancel := context.WithCancel(context.Background())
	var checker sync.WaitGroup
	checker.Go(func() { j.checkWhileIdle(ctx) })
	j.stopChecking = func() {
		cancel()
		checker.Wait()
	}
	return j, records, nil
}

// Put queues a record, unless it is the one that the key already has.
func (j *Journal) Put(key Key, entry *nodepb.Entry) {
	if j == nil {
		return
	}
	sealed, err := format.Seal(key.String(), entry)
	if err != nil {
		j.log.Error("cannot encode a record of the node's state", "record", key, "error", err)
		return
	}
	line := append(base64.StdEncoding.AppendEncode([]byte(key.String()+" "), sealed), '\n')
	j.mu.Lock()
	defer j.mu.Unlock()
	changed := j.apply(key, entry, line)
	if changed {
		j.queued = append(j.queued, line...)
	}
}

// Delete queues the removal of a record, or of a group.
func (j *Journal) Delete(key Key) { j.Put(key, &nodepb.Entry{}) }

// apply updates the current lines. An entry without a record deletes its key.
func (j *Journal) apply(key Key, entry *nodepb.Entry, line []byte) (changed bool) {
	group := j.lines[key.Group]
	old := group[key.Name]
	switch {
	case entry.Record != nil:
		if group == nil {
			group = map[string][]byte{}
			j.lines[key.Group] = group
		}
		group[key.Name] = line
		return !bytes.Equal(old, line)
	case key.Name == "":
		delete(j.lines, key.Group)
		return group != nil
	}
	delete(group, key.Name)
	return old != nil
}

// Flush returns once the kernel has all that was queued before the call, in the file that the next run will read.
// If the disk fails, the node works on, and a later Flush catches up.
func (j *Journal) Flush() {
	if j == nil {
		return
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	queued := j.queued
	j.queued = nil
	j.mu.Unlock()
	switch failing := j.failure != nil; {
	case failing && time.Since(j.failed) < retryGap:
	case failing || j.size+len(queued) > j.rewriteAt:
		j.write(j.rewrite)
	case len(queued) > 0:
		j.write(func() error { return j.append(queued) })
	}
}

// write times one write, and records its result. The caller holds writing.
func (j *Journal) write(f func() error) {
	began := time.Now()
	err := f()
	j.writes.Observe(time.Since(began), err)
	j.recordWriteResult(err)
}

// Writes counts the appends and rewrites of the file.
func (j *Journal) Writes() histogram.OperationSnapshot {
	if j == nil {
		return new(histogram.Operation).Snapshot()
	}
	return j.writes.Snapshot()
}

func (j *Journal) append(lines []byte) error {
	// Write at the file's real end, so that if someone has truncated it, isIntact still finds it too short.
	if _, err := j.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if _, err := j.file.Write(lines); err != nil {
		return err
	}
	j.size += len(lines)
	if j.firstAppend.IsZero() {
		j.firstAppend = time.Now()
	}
	if !j.isIntact() {
		return j.rewrite()
	}
	return nil
}

// Check is Flush, but it also repairs a lost file when nothing is queued. It returns an error if a change made now
// would not be stored.
func (j *Journal) Check() error {
	if j == nil {
		return nil
	}
	j.Flush()
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.failure == nil && !j.isIntact() {
		j.write(j.rewrite)
	}
	return j.failure
}

func (j *Journal) checkWhileIdle(ctx context.Context) {
	service.Every(ctx, retryGap, func() {
		_ = j.Check() // Check logs a failure itself
		j.purge()
	})
}

// purge rewrites a file that may have had obsolete lines for purgeDelay.
func (j *Journal) purge() {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.failure == nil && !j.firstAppend.IsZero() && time.Since(j.firstAppend) >= purgeDelay {
		j.recordWriteResult(j.rewrite())
	}
}

// recordWriteResult remembers whether the last write failed, and logs the start and the end of a failure.
func (j *Journal) recordWriteResult(err error) {
	switch failing := j.failure != nil; {
	case err != nil && !failing:
		j.log.Error("cannot write the node's state; running containers go on, and no more start until it works again", "error", err)
	case err == nil && failing:
		j.log.Info("the node's state is written again")
	}
	j.failure = err
	if err != nil {
		j.failed = time.Now()
	}
}

// rewrite replaces the file with one that has only the current lines.
func (j *Journal) rewrite() error {
	wasLost := j.file != nil && !j.isIntact()
	if err := j.reacquirePath(); err != nil {
		return err
	}
	var text []byte
	j.mu.Lock()
	for _, group := range j.lines {
		for _, line := range group {
			text = append(text, line...)
		}
	}
	j.queued = nil
	j.mu.Unlock()

	// The draft is synced, or a power cut could leave the new name on an empty file, and lose every record.
	fresh, err := statedir.WriteDraft(j.path+".new", bytes.NewReader(text))
	if err != nil {
		return err
	}
	if err := os.Rename(fresh.Name(), j.path); err != nil {
		return errors.Join(err, fresh.Close(), os.Remove(fresh.Name()))
	}
	_ = j.file.Close() // nil at first, and obsolete later
	j.file = fresh
	j.size = len(text)
	j.firstAppend = time.Time{}
	j.rewriteAt = 2*len(text) + slack
	if wasLost && j.failure == nil {
		j.log.Warn("the node's state was deleted, moved or replaced, and has been written back", "file", j.path)
	}
	return nil
}

// Close writes what is queued, or with discard, empties the journal. It unlocks the directory.
func (j *Journal) Close(discard bool) error {
	j.stopChecking()
	j.writing.Lock()
	defer j.writing.Unlock()
	defer func() { j.release() }()
	if discard {
		j.mu.Lock()
		clear(j.lines)
		j.mu.Unlock()
	}
	err := j.rewrite()
	_ = j.file.Close()
	if err != nil {
		return fmt.Errorf("cannot write the node's state: %w", err)
	}
	return nil
}
