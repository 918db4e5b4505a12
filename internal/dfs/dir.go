package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"heddle/internal/yarn"
)

// A Dir is a directory together with its open file system, which must be closed.
type Dir struct {
	FS
	URL yarn.URL
}

// OpenDir is Open for a directory, which need not exist.
func (p *Pool) OpenDir(ctx context.Context, u yarn.URL, user string) (Dir, error) {
	files, err := p.Open(ctx, u, user)
	return Dir{files, u}, err
}

// Path is that of a file in the directory.
func (d Dir) Path(name string) string { return path.Join(d.URL.Path, name) }

// Put writes a file, which appears whole or not at all, in place of any other of that name. Writers that may overlap
// give each their own tag, which becomes part of the temporary name.
func (d Dir) Put(name, tag string, perm fs.FileMode, write func(io.Writer) error) error {
	temporary := d.Path("." + name + tag + ".tmp")
	file, err := d.Create(temporary, perm)
	if err != nil {
		return err
	}
	err = write(file)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = d.Rename(temporary, d.Path(name))
	}
	if err != nil {
		_ = d.RemoveAll(temporary) // the first failure is the one to tell
	}
	return err
}
