package localize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
)

// copyStep is how much is written between two checks of whether the fetch has been cancelled.
const copyStep = 16 << 20

// maxLinks is how many symbolic links one path may pass through, as in Linux.
const maxLinks = 40

// A tree is a directory being filled from an untrusted source. Nothing is written outside it.
// Its methods take clean, relative paths. Several threads may call file at once.
type tree struct {
	ctx               context.Context // of the one fetch that the tree lives for
	root              *os.Root
	public            bool
	writer            *executor.User // who owns all that is written
	dirMode, fileMode fs.FileMode
	bytes             atomic.Int64

	mu   sync.Mutex      // guards dirs while several threads call file
	dirs map[string]bool // the directories, by their real paths
}

// fillTree makes a directory, calls fill to write into it, and returns how many bytes were written.
func fillTree(ctx context.Context, dir string, public bool, writer *executor.User, fill func(*tree) error) (size int64, err error) {
	// Every file is executable, since a resource has no way to say whether it is a program.
	t := &tree{ctx: ctx, public: public, writer: writer, dirMode: 0o700, fileMode: 0o500, dirs: map[string]bool{".": true}}
	if public {
		t.dirMode = 0o755
		t.fileMode = 0o555
	}
	err = writer.Do(func() error {
		if err := os.MkdirAll(dir, t.dirMode); err != nil {
			return err
		}
		t.root, err = dirs.OpenRoot(dir)
		return err
	})
	if err != nil {
		return 0, err
	}
	defer t.root.Close()
	err = fill(t)
	return t.bytes.Load(), err
}

// locate makes the directories above a path, and returns the same path without links in them.
func (t *tree) locate(name string) (string, error) {
	links := 0
	parent, err := t.resolve(filepath.Dir(name), &links)
	return filepath.Join(parent, filepath.Base(name)), err
}

// resolve returns the real path of a directory, which it makes if need be. Like GNU tar, it follows only links that
// are relative and have no "..". links counts those that it has followed.
func (t *tree) resolve(dir string, links *int) (string, error) {
	if t.dirs[dir] {
		return dir, nil
	}
	parent, err := t.resolve(filepath.Dir(dir), links)
	if err != nil {
		return "", err
	}
	dir = filepath.Join(parent, filepath.Base(dir))
	if t.dirs[dir] {
		return dir, nil
	}
	if err := t.makeDir(dir); !errors.Is(err, fs.ErrExist) {
		return dir, err
	}
	target, err := t.root.Readlink(dir)
	*links++
	switch {
	case err != nil:
		return "", errNotADir(dir)
	case filepath.IsAbs(target) || strings.Contains("/"+target+"/", "/../"):
		return "", fmt.Errorf("%q is a link to %.300q, and nothing is written through a link that is absolute or has \"..\"", dir, target)
	case *links > maxLinks:
		return "", fmt.Errorf("%q: %w", dir, syscall.ELOOP)
	case tooLong(target):
		return "", errPathTooLong
	}
	return t.resolve(filepath.Join(parent, target), links)
}

func errNotADir(path string) error {
	return fmt.Errorf("%q is a file, and so cannot hold another", path)
}

// makeDir fails with fs.ErrExist if something other than a directory has the path.
func (t *tree) makeDir(path string) error {
	if tooLong(path) { // links can lead deeper than any name
		return errPathTooLong
	}
	if err := t.root.Mkdir(path, t.dirMode); err != nil {
		if info, statErr := t.root.Lstat(path); statErr != nil || !info.IsDir() {
			return err
		}
	}
	t.dirs[path] = true
	return nil
}

// createEntry makes the directories above a name and calls create, which must fail with fs.ErrExist if the path is
// taken. It then removes what is there and calls it again: as with tar, a later entry replaces an earlier one.
func (t *tree) createEntry(name string, create func(path string) error) error {
	t.mu.Lock()
	path, err := t.locate(name)
	t.mu.Unlock()
	if err := errors.Join(t.ctx.Err(), err); err != nil {
		return err
	}
	if err := create(path); !errors.Is(err, fs.ErrExist) || path == "." {
		return err
	}
	t.mu.Lock() // even a new path is taken if the file system ignores case, or a container of the user writes in the tree
	defer t.mu.Unlock()
	if err := t.root.Remove(path); err != nil {
		return fmt.Errorf("it cannot replace an earlier entry: %w", err)
	}
	delete(t.dirs, path)
	return create(path)
}

func (t *tree) mkdir(name string) error {
	return t.writer.Do(func() error { return t.createEntry(name, t.makeDir) })
}

// file writes a regular file. It keeps the modification time, by which Python decides whether its compiled files are
// still good. It reads the content with the caller's rights, since a remote file system's client needs the node's.
func (t *tree) file(name string, content io.Reader, modified time.Time, sparse bool) error {
	var out *os.File
	err := t.writer.Do(func() error {
		return t.createEntry(name, func(path string) (err error) {
			out, err = t.root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, t.fileMode)
			return err
		})
	})
	if err != nil {
		return err
	}
	if sparse {
		err = t.fillSparse(out, content)
	} else {
		_, err = t.fill(out, content)
	}
	if err == nil && !modified.IsZero() {
		err = t.writer.Do(func() error { return setModTime(out, modified) })
	}
	return errors.Join(err, out.Close())
}

func (t *tree) fill(out io.Writer, content io.Reader) (size int64, err error) {
	copyPart := copyBuffered
	if _, isFile := content.(*os.File); isFile {
		copyPart = io.Copy // the kernel copies, or shares the blocks if the file system can
	}
	for t.ctx.Err() == nil {
		n, err := copyPart(out, io.LimitReader(content, copyStep))
		size += n
		t.bytes.Add(n)
		if err != nil || n < copyStep {
			return size, err
		}
	}
	return size, t.ctx.Err()
}

func (t *tree) fillSparse(out *os.File, content io.Reader) error {
	size, err := t.fill(holeWriter{out}, content)
	if err != nil {
		return err
	}
	return out.Truncate(size) // it may end in a hole
}

const holeBytes = 32 << 10

// A holeWriter leaves a hole in the place of each block of holeBytes that is all zeros.
type holeWriter struct{ file *os.File }

func (w holeWriter) Write(p []byte) (written int, err error) {
	for block := range slices.Chunk(p, holeBytes) {
		if isZero(block) {
			_, err = w.file.Seek(int64(len(block)), io.SeekCurrent)
		} else {
			_, err = w.file.Write(block)
		}
		if err != nil {
			return written, err
		}
		written += len(block)
	}
	return written, nil
}

func isZero(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }

func (t *tree) symlink(name, target string) error {
	return t.createEntry(name, func(path string) error { return t.root.Symlink(target, path) })
}

func (t *tree) hardLink(name, target string) error {
	if tooLong(target) {
		return errPathTooLong
	}
	target, err := t.locate(target)
	if err != nil {
		return err
	}
	return t.createEntry(name, func(path string) error {
		if path == target { // tar links a file to itself when it is packed twice
			return nil
		}
		return t.root.Link(target, path)
	})
}

func (t *tree) pipe(name string) error {
	return t.createEntry(name, func(path string) error {
		// os.Root cannot make a pipe, but it can confirm that the directory is inside.
		if _, err := t.root.Stat(filepath.Dir(path)); err != nil {
			return err
		}
		return syscall.Mkfifo(filepath.Join(t.root.Name(), path), uint32(t.fileMode))
	})
}

// copy copies a file, or a directory with all that is in it. Like Hadoop, it copies what the source's links point to.
func (t *tree) copy(from storage.FS, source, name string) error {
	info, err := from.Stat(source)
	switch {
	case err != nil:
		return err
	case t.public && !worldReadable(info): // it is read as one user, but every user will get the copy
		return fmt.Errorf("%s: %w", source, errNotPublic)
	case info.IsDir():
		return t.copyDir(from, source, name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a directory", source)
	}
	return t.copyFile(from, source, name, info.ModTime())
}

func (t *tree) copyFile(from storage.FS, source, name string, modified time.Time) error {
	in, err := from.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	return t.file(name, in, modified, false)
}

func (t *tree) copyDir(from storage.FS, source, name string) error {
	entries, err := from.ReadDir(source)
	if err := errors.Join(err, t.mkdir(name)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := t.copy(from, filepath.Join(source, entry.Name()), filepath.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
