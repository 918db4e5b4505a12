package dfs

import (
	"context"
	"io"
	"io/fs"
	"path"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// A Dir is a directory together with its open file system, which must be closed.
type Dir struct {
	storage.FS
	URL yarn.URL
}

// OpenDir is Open for a directory, which need not exist.
func (p *Pool) OpenDir(ctx context.Context, u yarn.URL, credentials storage.Credentials) (Dir, error) {
	files, err := p.Open(ctx, u, credentials)
	return Dir{files, u}, err
}

// Path is that of a file in the directory.
func (d Dir) Path(name string) string { return path.Join(d.URL.Path, name) }

// Put publishes a file in the directory.
func (d Dir) Put(name string, perm fs.FileMode, write func(io.Writer) error) error {
	return d.Publish(d.Path(name), perm, write)
}
