package statedir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"heddle/internal/conf"
)

// Make makes dir and its parents, durably. Only dir itself is private: its parents may be shared with other daemons.
// It refuses a directory in /tmp where another user could plant state.
func Make(dir string) error {
	if err := makeDir(filepath.Clean(dir), 0o700); err != nil {
		return err
	}
	return conf.CheckOwnersInTmp(dir)
}

func makeDir(dir string, mode fs.FileMode) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent, 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Sync makes the names in a directory durable.
func Sync(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// IsAt reports whether a path leads to the open file.
func IsAt(f *os.File, path string) bool {
	open, openErr := f.Stat()
	found, foundErr := os.Stat(path)
	return openErr == nil && foundErr == nil && os.SameFile(open, found)
}

// WriteDraft writes and syncs a private file that the caller will rename into place. It replaces any earlier draft, and if it
// fails, it leaves none.
func WriteDraft(path string, content io.Reader) (*os.File, error) {
	_ = os.Remove(path)
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(f, content)
	if err == nil {
		err = f.Sync()
	}
	if err != nil {
		_ = f.Close()
		_ = os.Remove(path) // it may have taken the disk's last free space
		return nil, err
	}
	return f, nil
}

// ErrHeld says that a running daemon has locked something.
var ErrHeld = errors.New("it is in use by a running daemon")

// tryLock locks f, or returns ErrHeld. On a file system that has no locks it succeeds.
func tryLock(f *os.File) error {
	if errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return ErrHeld
	}
	return nil
}

// unlock also closes the file. Closing alone would leave the lock to a child that is between fork and exec.
func unlock(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}

// Displace frees a path in a directory that the caller has locked. It renames what is there, unless a daemon holds
// that, and returns the new path, which is empty if there was nothing.
func Displace(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		defer unlock(f)
		if err := tryLock(f); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
	}
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.displaced-%d", path, n)
		if _, err := os.Lstat(aside); err != nil {
			return aside, os.Rename(path, aside)
		}
	}
}
