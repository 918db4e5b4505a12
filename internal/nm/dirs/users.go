package dirs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/singleflight"

	"heddle/internal/nm/executor"
)

// When containers run as their owners, two kinds of directory belong to a user: <local>/usercache/<user> and
// <log>/<app>/<container>. Their parents are the node's, so a user cannot replace them, and their owner on disk says whose
// rights apply beneath them. That holds after a restart too, and when the account or the executor has changed.

// holdsUserDirs reports whether the entries of a directory of this name may be users' directories.
func holdsUserDirs(name string) bool {
	return name == userCache || strings.HasPrefix(name, userCache+deletionMarker) || strings.HasPrefix(name, "application_")
}

// ownerOfEntry returns the user who owns a directory inside one of the node's. A file system that gives all files one owner,
// such as NFS with root_squash, has none.
func ownerOfEntry(path string) (*executor.User, error) {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() || executor.OwnerOf(info) == nil {
		return nil, err
	}
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil || executor.OwnerOf(parent) != nil {
		return nil, err
	}
	return executor.OwnerOf(info), nil
}

// userDirOf returns the user's directory that is or holds a path, and its owner. The owner is nil if there is none.
func userDirOf(path string) (dir string, user *executor.User, err error) {
	if !executor.Privileged() {
		return "", nil, nil
	}
	names := strings.Split(filepath.Clean(path), "/")
	for i := 1; i < len(names); i++ {
		if holdsUserDirs(names[i-1]) {
			dir = strings.Join(names[:i+1], "/")
			user, err = ownerOfEntry(dir)
			if user != nil || err != nil {
				return dir, user, err
			}
		}
	}
	return "", nil, nil
}

// UserOf returns the user in whose directory a path lies, or nil if it is the node's own.
func UserOf(path string) (*executor.User, error) {
	_, user, err := userDirOf(path)
	return user, err
}

// As calls work with the rights of UserOf. See executor.User.Do.
func As(path string, work func() error) error {
	user, err := UserOf(path)
	if err != nil {
		return err
	}
	return user.Do(work)
}

// ReadDir is os.ReadDir, with the rights that As gives. The entries' Info needs those rights too.
func ReadDir(dir string) (entries []fs.DirEntry, err error) {
	err = As(dir, func() error {
		entries, err = os.ReadDir(dir)
		return err
	})
	return entries, err
}

// Lstat is os.Lstat, with the rights that As gives.
func Lstat(path string) (info fs.FileInfo, err error) {
	err = As(path, func() error {
		info, err = os.Lstat(path)
		return err
	})
	return info, err
}

// OpenRoot is os.OpenRoot for a directory that a container can replace. The slash keeps it from waiting on a named pipe.
func OpenRoot(dir string) (*os.Root, error) { return os.OpenRoot(dir + "/") }

// userDirs lets one container at a time make or replace each user's directory.
var userDirs singleflight.Group

// MakeUserDir makes <local>/usercache/<user> for the Unix user who runs that user's containers. One that belongs to another,
// since the executor or the account has changed, is deleted first.
func MakeUserDir(dir string, user *executor.User) error {
	if owner, err := ownerOfEntry(dir); err == nil && owner.Is(user) {
		return nil
	}
	_, err, _ := userDirs.Do(dir, func() (any, error) {
		owner, err := ownerOfEntry(dir)
		switch {
		case err == nil && owner.Is(user):
			return nil, nil
		case err == nil:
			aside := asideName(dir)
			if err := os.Rename(dir, aside); err != nil {
				return nil, err
			}
			_ = Remove(aside) // the node's next start tries again, and reports a failure
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
		return nil, MakeOwnedDir(dir, user)
	})
	return err
}

// MakeOwnedDir makes a user's directory, and its parent, which the user can pass through but not change.
func MakeOwnedDir(dir string, user *executor.User) error {
	if user == nil {
		return os.MkdirAll(dir, 0o710)
	}
	const searchable = 0o711
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, searchable); err != nil {
		return err
	}
	if info, err := os.Stat(parent); err != nil || executor.OwnerOf(info) != nil {
		return cmp.Or(err, fmt.Errorf("%s is not the node's; delete it, or give it to the node's user", parent))
	}
	if err := os.Chmod(parent, searchable); err != nil { // it may be from before containers ran as their owners
		return err
	}
	return user.MakeDir(dir)
}

// CheckShared returns why a root cannot hold several users' directories, and how to mend that. Each user must be able to reach
// it, and none may be able to replace anything on the way. The root need not exist yet.
func CheckShared(root string) (fix string, err error) {
	const othersSearch, othersWrite = 0o001, 0o002
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil {
		resolved = root
	}
	for _, dir := range []string{root, resolved} {
		for isRoot := true; dir != "/"; dir, isRoot = filepath.Dir(dir), false {
			info, err := os.Stat(dir)
			switch {
			case err != nil || !info.IsDir(): // the check of the disks reports it
			case info.Mode()&othersSearch == 0:
				return "run chmod o+x on it", fmt.Errorf("they cannot enter %s", dir)
			case info.Mode()&othersWrite != 0 && (isRoot || info.Mode()&fs.ModeSticky == 0):
				return "run chmod o-w on it", fmt.Errorf("they can change %s", dir)
			case isRoot && executor.OwnerOf(info) != nil:
				return "give it to the node's user", fmt.Errorf("%s belongs to uid %d", dir, executor.OwnerOf(info).UID)
			}
		}
	}
	return "", nil
}
