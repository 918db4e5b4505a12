package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"heddle/internal/statedir"
)

// An open file outlives its name, so commits go on succeeding after the file or its directory has been deleted, moved,
// replaced or mounted over. The store therefore looks at the path after each commit, and once a second, and writes the
// open state back there if a restart would not find it.

// update runs a write transaction. If it succeeds, a restart will find its changes.
func (s *Store) update(f func(txn) error) error {
	s.updateMu.Lock()
	defer s.updateMu.Unlock()
	began := time.Now()
	err := s.db.update(f)
	if err == nil {
		err = s.keepAtPath()
	}
	s.commits.Observe(time.Since(began), err)
	return err
}

// check makes the checks of update without a write: that the file is still ours, and still at its path.
func (s *Store) check() error {
	defer s.checkSchedulerConfFile() // last, so that the state directory is made again with its own mode
	s.updateMu.Lock()
	defer s.updateMu.Unlock()
	if s.lock == nil {
		return nil
	}
	if err := s.db.checkNotOverwritten(); err != nil {
		return err
	}
	return s.keepAtPath()
}

// keepAtPath writes the lock file and the state back, if they are no longer at their paths.
func (s *Store) keepAtPath() error {
	if s.lock == nil { // the file is unlinked on purpose
		return nil
	}
	lockErr := s.keepLock()
	if statedir.IsAt(s.db.file, s.path) {
		return nil // bbolt's own lock keeps a second daemon out meanwhile
	}
	if lockErr != nil {
		return lockErr
	}
	if err := s.writeBack(); err != nil {
		return fmt.Errorf("the file is no longer at its path, and cannot be written back: %w", err)
	}
	s.log.Warn("the state was deleted, moved or replaced, and has been written back", "file", s.path)
	return nil
}

func (s *Store) keepLock() error {
	if statedir.IsAt(s.lock, filepath.Join(s.settings.Dir, statedir.LockName)) {
		return nil
	}
	lock, err := s.settings.lockDir()
	if err != nil {
		return err
	}
	_ = s.lock.Close()
	s.lock = lock
	return nil
}

// writeBack copies the open file to its path, and switches to the copy. It runs between commits, when the file is consistent.
func (s *Store) writeBack() error {
	info, err := s.db.file.Stat()
	if err != nil {
		return err
	}
	draftPath := filepath.Join(s.settings.Dir, draftName)
	draft, err := statedir.WriteDraft(draftPath, io.NewSectionReader(s.db.file, 0, info.Size()))
	if err != nil {
		return err
	}
	defer os.Remove(draftPath) // which has gone, unless something failed
	replacement, err := openDatabase(draft, false, true)
	if err != nil {
		return err
	}
	aside, err := statedir.Displace(s.path)
	if err == nil && aside != "" {
		s.log.Warn("a file that had taken the place of the state is kept aside", "file", aside)
	}
	if err == nil {
		err = adoptDraft(s.settings.Dir)
	}
	if err != nil {
		_ = replacement.bolt.Close()
		return err
	}
	s.db.switchTo(replacement)
	return nil
}

// switchTo replaces the file with a copy, once the transactions that are open have ended.
func (d *database) switchTo(replacement *database) {
	d.switching.Lock()
	defer d.switching.Unlock()
	_ = d.bolt.Close()
	d.bolt = replacement.bolt
	d.file = replacement.file
}

// lastWrite detects that the file has been overwritten in place, by a gap in the ids of its transactions. bbolt's free
// list in memory no longer fits such a file. The state that it had is gone, so there is nothing to write back.
type lastWrite struct {
	id        int // of the last transaction to begin, or 0
	committed bool
}

func (w *lastWrite) follow(tx *bolt.Tx) error {
	repeats := tx.ID() == w.id && !w.committed
	if w.id != 0 && tx.ID() != w.id+1 && !repeats {
		return fmt.Errorf("%w: it has been overwritten; restart the ResourceManager to use what it holds now", errDamaged)
	}
	w.id = tx.ID()
	w.committed = false
	tx.OnCommit(func() { w.committed = true })
	return nil
}

var errRolledBack = errors.New("the transaction was only a check")

// checkNotOverwritten begins a write transaction, so that lastWrite sees its id, and rolls it back.
func (d *database) checkNotOverwritten() error {
	if err := d.update(func(txn) error { return errRolledBack }); !errors.Is(err, errRolledBack) {
		return err
	}
	return nil
}
