package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A ForeignDirError names something that another user has made in a directory that is open to all. It is an fs.ErrPermission.
type ForeignDirError struct {
	Path  string
	Owner int
}

func (e *ForeignDirError) Error() string {
	return fmt.Sprintf("%s belongs to the user with id %d, who could replace what is put in it", e.Path, e.Owner)
}

func (e *ForeignDirError) Unwrap() error { return fs.ErrPermission }

// CheckOwners refuses a path through something that a user other than self and root has made in a directory that is
// open to all, such as /tmp. Its owner could swap any file beneath it, and so choose what containers run.
// The path need not exist yet.
func CheckOwners(path string, self int) error {
	top, err := os.Stat("/") // its owner is root, whose number differs in a user namespace
	if err != nil {
		return err
	}
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		entry, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		parent, err := os.Stat(filepath.Dir(path))
		if err != nil {
			return err
		}
		const othersWrite = 0o002
		owner := ownerOf(entry)
		if parent.Mode()&othersWrite != 0 && owner != self && owner != ownerOf(top) {
			return &ForeignDirError{Path: path, Owner: owner}
		}
	}
	return nil
}

// CheckOwnersInTmp is CheckOwners for a daemon's directory. It passes all that lie outside the system's temporary
// directories, since sites give the top of a data disk to another of their daemons' users.
func CheckOwnersInTmp(dir string) error {
	for _, tmp := range []string{"/tmp/", "/var/tmp/", "/dev/shm/"} {
		if strings.HasPrefix(filepath.Clean(dir), tmp) {
			return CheckOwners(dir, os.Geteuid())
		}
	}
	return nil
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
