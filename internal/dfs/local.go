package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

type localClient struct{}

func (localClient) Open(context.Context, yarn.URL, storage.Credentials) (storage.FS, error) {
	return Local{}, nil
}

// Local is the storage.FS of file://.
type Local struct{}

// Stat implements storage.FS.
func (Local) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Open implements storage.FS.
func (Local) Open(name string) (io.ReadSeekCloser, error) { return os.Open(name) }

// Remove implements storage.FS.
func (Local) Remove(name string) error { return os.Remove(name) }

// RemoveAll implements storage.FS.
func (Local) RemoveAll(name string) error { return os.RemoveAll(name) }

// Close implements storage.FS.
func (Local) Close() {}

// ReadDir implements storage.FS.
func (Local) ReadDir(name string) ([]fs.FileInfo, error) {
	dir, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

// Publish implements storage.FS.
func (Local) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(storage.TempName(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_ = file.Chmod(perm) // undoes the umask; a mount without permissions refuses, and is used as it is
	err = write(file)
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first failure is the one to tell
		return err
	}
	return syncDir(filepath.Dir(name))
}

// syncDir makes a rename durable. That cannot be done in a directory that this user may write but not read, nor on some
// network mounts, so those are not errors.
func syncDir(name string) error {
	dir, err := os.Open(name)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// MkdirAll implements storage.FS.
func (l Local) MkdirAll(name string, perm fs.FileMode) error {
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.MkdirAll(filepath.Dir(name), perm); err != nil {
		return err
	}
	switch err := os.Mkdir(name, perm); {
	case err == nil:
		_ = os.Chmod(name, perm) // as in Publish
	case !errors.Is(err, fs.ErrExist): // else another node was quicker
		return err
	}
	return nil
}
