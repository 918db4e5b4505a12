package store

import (
	"bytes"
	"errors"
	"time"

	"heddle/internal/rm/zookeeper"
)

const (
	pruneInterval = time.Second
	pruneStep     = 1000 // applications in one transaction, so that writes are not held up for long
)

// prune deletes up to pruneStep ended applications, and says how long to wait for the next. It has its own transaction, so that damage deep
// in the history cannot fail the writes of live applications.
func (w *writer) prune() time.Duration {
	var due, damaged []recordKey
	w.damagedEnded.Range(func(rk, _ any) bool {
		damaged = append(damaged, rk.(recordKey))
		return true
	})
	err := w.db.view(func(t txn) error {
		due = w.dueForPruning(t)
		return nil
	})
	if err == nil && len(due)+len(damaged) > 0 {
		err = w.update(func(t txn) error { return w.deleteEnded(t, due, damaged) })
	}
	if err != nil && !w.pruneFailed && w.outage == nil && !errors.Is(err, zookeeper.ErrLeadershipLost) {
		w.log.Error("cannot prune ended applications", "file", w.path, "cause", err)
	}
	w.pruneFailed = err != nil
	if w.pruneFailed {
		return pruneInterval
	}
	for _, rk := range damaged {
		w.damagedEnded.Delete(rk)
	}
	if len(due) == pruneStep {
		return 0
	}
	return pruneInterval
}

// dueForPruning gives the entries in by-end of the applications that are too many or too old, earliest end first.
func (s *Store) dueForPruning(t txn) (entries []recordKey) {
	size, _ := t.historySize()
	surplus := int(size) - s.settings.MaxEnded
	oldest := appendOrdered(nil, time.Now().Add(-s.settings.MaxAge).UnixMilli())
	c := t.bucket(bucketByEnd).Cursor()
	for key, _ := c.First(); key != nil && len(entries) < pruneStep; key, _ = c.Next() {
		if len(entries) >= surplus && bytes.Compare(key, oldest) >= 0 {
			break
		}
		entries = append(entries, recordKey{bucketByEnd, string(key)})
	}
	return entries
}

// deleteEnded deletes the applications that are due, and sets aside those that readers found damaged.
func (s *Store) deleteEnded(t txn, due, damaged []recordKey) error {
	for _, rk := range damaged {
		if _, err := s.storedIndexEntries(t, rk); err != nil {
			return err
		}
	}
	var remove []recordKey
	for _, entry := range due {
		rk := recordKey{kindEnded, entry.key[min(endTimeSize, len(entry.key)):]}
		entries, err := s.storedIndexEntries(t, rk)
		if err != nil {
			return err
		}
		// Index keys have no checksum, so one deletes a record only if the record has the same end time.
		if len(entries) == 0 || entries[0] != entry {
			remove = append(remove, entry)
			continue
		}
		remove = append(remove, entries...)
		if err := t.delete(rk); err != nil {
			return err
		}
	}
	return s.reindex(t, remove, nil)
}
