package statedir

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"heddle/internal/conf"
)

// TmpDirKey is the setting that, when it is given, keeps the state beneath it.
const TmpDirKey = "hadoop.tmp.dir"

// LockName is the file with which a daemon may lock its directory, if it does not lock the directory itself.
const LockName = "lock"

// Old is a directory beneath the default of hadoop.tmp.dir, where earlier releases keep their state. The zero value is none.
// Anyone can create its path, so it counts only if the daemon's user owns Tmp and all below it.
type Old struct{ Tmp, Below string }

// OldDefault is the directory of that name beneath hadoop.tmp.dir, which must not be set.
func OldDefault(r *conf.Reader, below string) Old {
	return Old{Tmp: r.String(TmpDirKey, "${"+TmpDirKey+"}"), Below: below}
}

// Dir is its path.
func (o Old) Dir() string { return filepath.Join(o.Tmp, o.Below) }

var errForeign = errors.New("belongs to another user")

// isOurs is a variable because tests cannot give files away.
var isOurs = func(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

func checkOwner(stat func(string) (fs.FileInfo, error), path string) error {
	info, err := stat(path)
	if err == nil && !isOurs(info) {
		return fmt.Errorf("%s %w", path, errForeign)
	}
	return err
}

// Has reports whether the directory holds a file of that name, and all of it is this user's.
func (o Old) Has(name string) bool {
	root, err := o.open(name)
	if err == nil {
		_ = root.Close()
	}
	return err == nil
}

// open opens the directory if Has would be true. The os.Root stays on that directory, whatever becomes of its path.
func (o Old) open(name string) (*os.Root, error) {
	if o == (Old{}) {
		return nil, fs.ErrNotExist
	}
	if _, err := os.Lstat(filepath.Join(o.Dir(), name)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fs.ErrNotExist
	}
	var path string
	for _, part := range append([]string{o.Tmp}, strings.Split(o.Below, "/")...) {
		path = filepath.Join(path, part)
		if err := checkOwner(os.Lstat, path); err != nil {
			return nil, err
		}
		if err := checkOwner(os.Stat, path); err != nil { // where this user's own link leads
			return nil, err
		}
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkOwner(root.Stat, "."), checkOwner(root.Lstat, name)); err != nil {
		_ = root.Close()
		return nil, err
	}
	return root, nil
}

// MoveTo moves the state file of that name, and the extras beside it, to a directory that the caller has locked.
// It replaces nothing there, and logs what it does or why it does not. An error means that the daemon must not start,
// since it would do so without this user's state.
//
// A file is copied, synced and renamed before the old one is deleted, so a crash leaves at least one of them whole.
func (o Old) MoveTo(dir string, log *slog.Logger, name string, extras ...string) error {
	from := filepath.Join(o.Dir(), name)
	to := filepath.Join(dir, name)
	err := o.move(dir, name, extras)
	_, missing := os.Lstat(to)
	switch {
	case err == nil:
		log.Info("the state has been moved from its old default", "from", from, "to", to)
	case errors.Is(err, errNothingThere):
	case errors.Is(err, errForeign), missing == nil:
		log.Warn("state at the old default is left as it is, and not used", "file", from, "reason", err, "using", to)
	default:
		return fmt.Errorf("cannot move the state from its old default, %s, to %s: %w", from, dir, err)
	}
	return nil
}

var errNothingThere = errors.New("there is nothing to move")

func (o Old) move(dir, name string, extras []string) error {
	root, err := o.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return errNothingThere
	}
	if err != nil {
		return err
	}
	defer root.Close()
	if isSameDir(root, dir) {
		return errNothingThere
	}
	release, err := lockState(root, name)
	defer release()
	if err != nil {
		return err
	}
	if err := moveFile(root, dir, name); err != nil {
		return err
	}
	for _, extra := range extras {
		_ = moveFile(root, dir, extra) // no daemon needs an extra in order to start
	}
	_ = root.Remove(LockName)
	_ = syscall.Rmdir(o.Dir()) // if it is empty
	return nil
}

// lockState takes each of the locks with which either daemon holds its state. Call release even after an error.
func lockState(root *os.Root, name string) (release func(), err error) {
	var files []*os.File
	release = func() {
		for _, f := range files {
			unlock(f)
		}
	}
	for _, locked := range []string{".", LockName, name} {
		f, err := root.OpenFile(locked, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		files = append(files, f)
		if err := tryLock(f); err != nil {
			return release, err
		}
	}
	return release, nil
}

func isSameDir(root *os.Root, dir string) bool {
	a, aErr := root.Stat(".")
	b, bErr := os.Stat(dir)
	return aErr == nil && bErr == nil && os.SameFile(a, b)
}

func moveFile(root *os.Root, dir, name string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || !isOurs(info) {
		return errors.New("it is not a plain file of this user's")
	}
	old, err := root.Open(name)
	if err != nil {
		return err
	}
	defer old.Close()
	to := filepath.Join(dir, name)
	if _, err = os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
		err = copyTo(to, old)
	} else if err == nil && !isCopy(to, old, info.Size()) { // a copy is what a crash in an earlier move has left
		err = errors.New("there is other state at the new place")
	}
	if err == nil {
		err = Sync(dir)
	}
	if err != nil {
		return err
	}
	if err := root.Remove(name); err != nil {
		return err
	}
	return Sync(root.Name())
}

func copyTo(path string, content io.Reader) error {
	draft, err := WriteDraft(path+".new", content)
	if err != nil {
		return err
	}
	defer draft.Close()
	return os.Rename(draft.Name(), path)
}

func isCopy(path string, original io.Reader, size int64) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0) // a link may lead to the original
	if err != nil {
		return false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() != size {
		return false
	}
	a := sha256.New()
	b := sha256.New()
	_, aErr := io.Copy(a, f)
	_, bErr := io.Copy(b, original)
	return aErr == nil && bErr == nil && bytes.Equal(a.Sum(nil), b.Sum(nil))
}
