package dfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Local is the FS of file://.
type Local struct{}

// Stat implements FS.
func (Local) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Open implements FS.
func (Local) Open(name string) (io.ReadSeekCloser, error) { return os.Open(name) }

// Rename implements FS.
func (Local) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (Local) Remove(name string) error { return os.Remove(name) }

// RemoveAll implements FS.
func (Local) RemoveAll(name string) error { return os.RemoveAll(name) }

// Close implements FS.
func (Local) Close() {}

// ReadDir implements FS.
func (Local) ReadDir(name string) ([]fs.FileInfo, error) {
	dir, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

// Create implements FS.
func (Local) Create(name string, perm fs.FileMode) (io.WriteCloser, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(perm) // undoes the umask; a mount without permissions refuses, and is used as it is
	return syncedFile{file}, nil
}

type syncedFile struct{ *os.File }

func (f syncedFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

// MkdirAll implements FS.
func (l Local) MkdirAll(name string, perm fs.FileMode) error {
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.MkdirAll(filepath.Dir(name), perm); err != nil {
		return err
	}
	switch err := os.Mkdir(name, perm); {
	case err == nil:
		_ = os.Chmod(name, perm) // as in Create
	case !errors.Is(err, fs.ErrExist): // else another node was quicker
		return err
	}
	return nil
}
