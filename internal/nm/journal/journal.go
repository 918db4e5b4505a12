// Package journal keeps what a node must know after its process has died.
//
// It is one file of lines, each a key and a sealed record, in which the last line for a key holds. A change is queued
// in memory, which is cheap enough to do under the node's lock, and Flush appends all that is queued in one write.
// Appends are not synced: the kernel outlives a killed process, and a machine that dies takes its containers along.
// The file is written afresh at each start, and whenever most of it has become obsolete.
package journal

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"heddle/internal/pb/nodepb"
	"heddle/internal/store/record"
)

const (
	format record.Format = 1

	fileName    = "journal"
	damagedName = "damaged"

	// slack is how much the file may outgrow twice its last fresh size.
	slack = 1 << 20
	// retryGap keeps a failing disk from costing a whole rewrite at every change.
	retryGap = time.Second
)

// A Key names a record. Neither part may hold a slash or white space. Without a Name, it stands for the whole group.
type Key struct{ Group, Name string }

func (k Key) String() string { return k.Group + "/" + k.Name }

// A Journal is safe for concurrent use. A nil one keeps nothing.
type Journal struct {
	path string
	log  *slog.Logger

	mu     sync.Mutex
	lines  map[string]map[string][]byte // that hold, by group and name
	queued []byte

	writing     sync.Mutex
	file        *os.File
	size, limit int
	failed      time.Time // of the last write, if it failed; the file then lacks changes, and must be written afresh
}

// Open reads the journal in a directory that the caller has locked, or starts one.
func Open(dir string, log *slog.Logger) (*Journal, Records, error) {
	j := &Journal{path: filepath.Join(dir, fileName), log: log, lines: map[string]map[string][]byte{}}
	records, err := j.load()
	if err != nil {
		return nil, nil, err
	}
	j.note(j.rewrite())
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
	if j.apply(key, entry, line) {
		j.queued = append(j.queued, line...)
	}
}

// Delete queues the removal of a record, or of a group.
func (j *Journal) Delete(key Key) { j.Put(key, &nodepb.Entry{}) }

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

// Flush returns once the kernel has all that was queued before the call. If the disk fails, the node works on, and a
// later Flush catches up.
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
	switch failing := !j.failed.IsZero(); {
	case failing && time.Since(j.failed) < retryGap:
	case failing || j.size+len(queued) > j.limit:
		j.note(j.rewrite())
	case len(queued) > 0:
		_, err := j.file.Write(queued)
		j.size += len(queued)
		j.note(err)
	}
}

// note logs the start and the end of a failure.
func (j *Journal) note(err error) {
	switch failing := !j.failed.IsZero(); {
	case err != nil && !failing:
		j.log.Error("cannot write the node's state; containers go on, but a restart now may end the latest", "error", err)
	case err == nil && failing:
		j.log.Info("the node's state is written again")
	}
	if j.failed = (time.Time{}); err != nil {
		j.failed = time.Now()
	}
}

// rewrite replaces the file with the lines that hold.
func (j *Journal) rewrite() error {
	var text []byte
	j.mu.Lock()
	for _, group := range j.lines {
		for _, line := range group {
			text = append(text, line...)
		}
	}
	j.queued = nil
	j.mu.Unlock()

	fresh, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = fresh.Write(text); err == nil {
		err = fresh.Sync() // or a power cut could leave the new name on an empty file, and lose every record
	}
	if err == nil {
		err = os.Rename(fresh.Name(), j.path)
	}
	if err != nil {
		return errors.Join(err, fresh.Close(), os.Remove(fresh.Name())) // which may have taken the disk's last room
	}
	_ = j.file.Close() // nil at first, and obsolete later
	j.file, j.size, j.limit = fresh, len(text), 2*len(text)+slack
	return nil
}

// Close writes what is queued, or with forget, empties the journal.
func (j *Journal) Close(forget bool) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if forget {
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
