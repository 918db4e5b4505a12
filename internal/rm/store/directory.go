package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"heddle/internal/statedir"
)

const (
	stateName = "state.db"
	draftName = "state.db.new" // the file's name until it is complete, so that stateName never names a partial one
)

// lockDir makes the state directory and keeps other daemons out of it, until the file is closed or the process ends.
func (s Settings) lockDir() (*os.File, error) {
	dir := s.Dir
	var f *os.File
	err := statedir.Make(dir)
	if err == nil {
		f, err = os.OpenFile(filepath.Join(dir, statedir.LockName), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep state in %s: %w; set %s to a directory that this user can write", dir, err, s.dirChoice())
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		defer f.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock %s: %w; set %s to a directory on a local disk", f.Name(), err, s.dirChoice())
		}
		holder, _ := io.ReadAll(io.LimitReader(f, 300))
		return nil, fmt.Errorf("%s is in use by another ResourceManager%s; stop that one, or set %s to another directory",
			dir, holder, s.dirChoice())
	}
	// This text only improves the message above, so a full disk need not stop the start here.
	host, _ := os.Hostname()
	_ = f.Truncate(0)
	_, _ = fmt.Fprintf(f, " (process %d on %s)", os.Getpid(), host)
	return f, nil
}

// openDir locks the directory, and moves to it any state that is at the old default.
func (s *Store) openDir() (err error) {
	if s.settings.Dir == "" {
		return fmt.Errorf("%w; %s", statedir.ErrNoHome, s.settings.adviceWithoutHome())
	}
	s.lock, err = s.settings.lockDir()
	if err != nil {
		return err
	}
	if err := s.settings.Old.MoveTo(s.settings.Dir, s.log, stateName); err != nil {
		return fmt.Errorf("%w; put that right, or set %s to the directory to use", err, keyDir)
	}
	return nil
}

// openState opens the state file in a locked directory, or an empty draft if there is none.
func openState(dir string) (f *os.File, fresh bool, err error) {
	path := filepath.Join(dir, stateName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) { // a link to a disk that is not mounted is no first start
		draft := filepath.Join(dir, draftName)
		_ = os.Remove(draft)
		f, err = os.OpenFile(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		return f, true, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, false, err
	}
	f, err = os.OpenFile(path, os.O_RDWR, 0)
	return f, false, err
}

// adoptDraft durably renames the draft to the state file.
func adoptDraft(dir string) error {
	if err := os.Rename(filepath.Join(dir, draftName), filepath.Join(dir, stateName)); err != nil {
		return err
	}
	return statedir.Sync(dir)
}

// openUnlinked makes a file that the system frees when the process ends, however it ends.
func openUnlinked() (*os.File, error) {
	f, err := os.CreateTemp("", "heddle-state-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// ScratchDir is where to put a large temporary file: beside the state, since $TMPDIR may be in memory.
func (s *Store) ScratchDir() string {
	if s.lock == nil { // the state is a temporary file itself
		return os.TempDir()
	}
	return filepath.Dir(s.path)
}
