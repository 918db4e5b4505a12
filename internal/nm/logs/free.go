package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"

	"heddle/internal/nm/dirs"
)

// This file gives back the disk space of what has been uploaded.

const (
	// keptBytes of a rolled log's uploaded end stay on the node, so that a page or a follower needs no store.
	keptBytes = 256 << 10
	blockSize = 4096
)

// A file that a live container has finished with is retired: renamed in one cycle, and deleted in a later one. Deleting it at
// once would lose the bytes of a writer that opens it at that moment. After the rename, such a writer begins a new file.
const retiredFormat = ".aggregated-%d-%s"

var retiredPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.aggregated-\d+-`) })

func nameBeforeRetiring(name string) string { return retiredPrefix().ReplaceAllString(name, "") }

func (f *file) isRetired() bool { return retiredPrefix().MatchString(f.Name) }

func (f *file) path() string { return filepath.Join(f.Dir, f.Name) }

// hasUploaded reports whether the store has all that has been scanned of the container.
func (c *container) hasUploaded() bool {
	for _, l := range c.Logs {
		if !l.hasUploaded() {
			return false
		}
	}
	return true
}

// freeEnded returns the paths of an ended container that can be deleted: its folders, or if some of its logs must stay, the
// files of the others.
func (c *container) freeEnded() (paths []string) {
	if c.unreadable == nil && c.hasUploaded() {
		c.Done = true
		c.Logs = nil
		c.Files = nil
		return c.dirs
	}
	for _, f := range c.Files {
		if !c.Logs[f.Log].hasUploaded() {
			continue
		}
		if info, err := dirs.Lstat(f.path()); err == nil && inodeOf(info) == f.Inode && info.Size() == f.Size {
			paths = append(paths, f.path())
		}
	}
	return paths
}

// freeLive frees the uploaded bytes of a live container's files. It goes on after an error, and returns the first.
func (c *container) freeLive() (first error) {
	needed := map[int]int64{} // the first position in each file that its log still has
	for _, l := range c.Logs {
		for i := range l.Extents {
			l.Extents[i] = l.Extents[i].from(l.Uploaded - keptBytes)
		}
		l.Extents = slices.DeleteFunc(l.Extents, func(e extent) bool { return e.Length == 0 })
		for _, e := range slices.Backward(l.Extents) {
			needed[e.File] = e.Position
		}
	}
	active := map[string]bool{} // the logs that have a file which is not retired
	for _, f := range c.Files {
		active[f.Log] = active[f.Log] || !f.isRetired()
	}
	for number, f := range c.Files {
		position, inLog := needed[number]
		if !inLog {
			position = f.Size
		}
		err := f.punch(min(position, f.Size-checksumBytes))
		canGo := f.Idle && c.hasUploadedFile(number)
		switch {
		case canGo && !f.isRetired() && f.isFinished():
			err = cmp.Or(err, f.retire(number))
		case canGo && f.isRetired() && (!inLog || !active[f.Log]) && f.isFinished():
			if err = dirs.As(f.Dir, func() error { return os.Remove(f.path()) }); err == nil {
				c.forget(number)
			}
		}
		f.Idle = true
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errReplaced) { // else the container has changed it
			first = cmp.Or(first, err)
		}
	}
	return first
}

func (c *container) hasUploadedFile(number int) bool {
	l := c.Logs[c.Files[number].Log]
	return !slices.ContainsFunc(l.Extents, func(e extent) bool { return e.File == number && e.end() > l.Uploaded })
}

// isFinished reports whether the file has no writer, and no byte that has not been scanned.
func (f *file) isFinished() bool {
	opened, _, err := f.open()
	if err != nil {
		return false
	}
	defer opened.Close()
	var unwritten bool
	_ = dirs.As(f.Dir, func() error { // only a file's owner gets a lease
		unwritten = hasNoWriter(opened)
		return nil
	})
	if !unwritten {
		return false
	}
	info, err := opened.Stat() // only now is the size final
	return err == nil && info.Size() == f.Size
}

func (f *file) retire(number int) error {
	name := fmt.Sprintf(retiredFormat, number, f.Name)
	if err := dirs.As(f.Dir, func() error { return os.Rename(f.path(), filepath.Join(f.Dir, name)) }); err != nil {
		return err
	}
	f.Name = name
	return nil
}

// punch frees the whole blocks before a position. It leaves alone a file with another hard link, which may not be only a log.
func (f *file) punch(position int64) error {
	position -= position % blockSize
	if position <= f.Hole {
		return nil
	}
	opened, info, err := f.open()
	if err != nil {
		return err
	}
	defer opened.Close()
	if statOf(info).Nlink > 1 {
		return nil
	}
	var writable *os.File
	err = dirs.As(f.Dir, func() (err error) {
		writable, err = os.OpenFile(f.path(), os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return err
	}
	defer writable.Close()
	if now, err := writable.Stat(); err != nil || !os.SameFile(now, info) {
		return err
	}
	if err := punchHole(writable, position); err != nil {
		return fmt.Errorf("%q: %w", f.path(), err)
	}
	f.Hole = position
	return nil
}
