package localize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"heddle/internal/dfs"
)

// copyStep is how much is written between two looks at whether the fetch is still wanted.
const copyStep = 16 << 20

// A tree is a directory being filled from a source that nobody vouches for. Nothing is written outside it, or
// through a symbolic link, wherever that points.
type tree struct {
	ctx               context.Context // of the one fetch that the tree lives for
	root              *os.Root
	public            bool
	dirMode, fileMode fs.FileMode
	dirs              map[string]bool // known to be real directories, which are never replaced
	bytes             int64
}

// fillTree makes a directory, has it filled, and returns how much was written.
func fillTree(ctx context.Context, dir string, public bool, fill func(*tree) error) (size int64, err error) {
	// Every file is executable, since a resource has no way to say whether it is a program.
	t := &tree{ctx: ctx, public: public, dirMode: 0o700, fileMode: 0o500, dirs: map[string]bool{".": true}}
	if public {
		t.dirMode, t.fileMode = 0o755, 0o555
	}
	if err := os.MkdirAll(dir, t.dirMode); err != nil {
		return 0, err
	}
	if t.root, err = os.OpenRoot(dir); err != nil {
		return 0, err
	}
	defer t.root.Close()
	err = fill(t)
	return t.bytes, err
}

func inside(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q leaves the archive's folder", name)
	}
	return filepath.Clean(name), nil
}

func (t *tree) mkdir(name string) error {
	name, err := inside(name)
	if err != nil || t.dirs[name] {
		return err
	}
	if err := t.mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	if err := t.root.Mkdir(name, t.dirMode); err != nil {
		info, statErr := t.root.Lstat(name)
		if statErr != nil {
			return err
		}
		if !info.IsDir() {
			return fmt.Errorf("%q is a link or a file, and nothing is written through it", name)
		}
	}
	t.dirs[name] = true
	return nil
}

// place calls create, which must fail if the name is taken. As with tar, a later entry replaces an earlier one.
func (t *tree) place(name string, create func(name string) error) error {
	name, err := inside(name)
	if err != nil {
		return err
	}
	if err := errors.Join(t.ctx.Err(), t.mkdir(filepath.Dir(name))); err != nil {
		return err
	}
	if err := create(name); !errors.Is(err, fs.ErrExist) || t.dirs[name] {
		return err
	}
	if err := t.root.Remove(name); err != nil {
		return err
	}
	return create(name)
}

// file keeps the modification time, by which Python decides whether its compiled files are still good.
func (t *tree) file(name string, content io.Reader, modified time.Time) error {
	return t.place(name, func(name string) error {
		out, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, t.fileMode)
		if err != nil {
			return err
		}
		if err := errors.Join(t.fill(out, content), out.Close()); err != nil {
			return err
		}
		return t.root.Chtimes(name, time.Time{}, modified)
	})
}

func (t *tree) fill(out *os.File, content io.Reader) error {
	for t.ctx.Err() == nil {
		n, err := io.Copy(out, io.LimitReader(content, copyStep))
		t.bytes += n
		if err != nil || n < copyStep {
			return err
		}
	}
	return t.ctx.Err()
}

func (t *tree) symlink(name, target string) error {
	return t.place(name, func(name string) error { return t.root.Symlink(target, name) })
}

func (t *tree) hardLink(name, target string) error {
	target, err := inside(target)
	if err != nil || target == filepath.Clean(name) { // tar links a file to itself when it is packed twice
		return err
	}
	return t.place(name, func(name string) error { return t.root.Link(target, name) })
}

// copy takes a file, or a directory with all that is in it. Like Hadoop, it copies what the source's links point to.
func (t *tree) copy(from dfs.FS, source, name string) error {
	info, err := from.Stat(source)
	switch {
	case err != nil:
		return err
	case t.public && !worldReadable(info): // it is read as one user, and kept for all
		return fmt.Errorf("%s: %w", source, errNotPublic)
	case info.IsDir():
		return t.copyDir(from, source, name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a directory", source)
	}
	return t.copyFile(from, source, name, info.ModTime())
}

func (t *tree) copyFile(from dfs.FS, source, name string, modified time.Time) error {
	in, err := from.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	return t.file(name, in, modified)
}

func (t *tree) copyDir(from dfs.FS, source, name string) error {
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
