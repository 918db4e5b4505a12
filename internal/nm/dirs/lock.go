package dirs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

// ErrLocked is Lock's error for a root that another node has locked.
var ErrLocked = errors.New("another NodeManager is using")

// MakeWritable creates a root if need be. It checks that this user can write in it, and that no other user has put it
// there.
func MakeWritable(root string) error {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	if err := unix.Access(root, unix.W_OK|unix.X_OK); err != nil {
		return &fs.PathError{Op: "write in", Path: root, Err: err}
	}
	return conf.CheckOwnersInTmp(root)
}

// Lock creates a local root and takes a file lock on it. A root must belong to one node, since a node that starts
// deletes the containers' files that it finds there.
func Lock(root string) (release func(), err error) {
	if err := MakeWritable(root); err != nil {
		return nil, err
	}
	dir, err := os.Open(root)
	if err != nil {
		return nil, err
	}
	// A file system without locks gives another error, and is used unlocked.
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		_ = dir.Close()
		return nil, fmt.Errorf("%w %s", ErrLocked, root)
	}
	return func() {
		_ = unix.Flock(int(dir.Fd()), unix.LOCK_UN) // closing is not enough while a child is between fork and exec
		_ = dir.Close()
	}, nil
}
