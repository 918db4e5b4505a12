// Package viewfs is the storage.FS of viewfs://, which joins other file systems into one by a mount table in the client's
// configuration. Hadoop: ViewFileSystem.
//
// It follows link, linkFallback and linkMergeSlash. For other kinds of link, it answers with storage.ErrNeedsHadoopClient.
package viewfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// Scheme is that of the URLs which this package serves.
const Scheme = "viewfs"

// A Client implements storage.Client.
type Client struct {
	settings Settings
	targets  storage.Client
}

// New returns a client that opens the targets of links, whatever their scheme, with targets.
func New(settings Settings, targets storage.Client) *Client {
	return &Client{settings: settings, targets: targets}
}

// Open implements storage.Client. It fails if u itself is not mounted, or is mounted from a file system that cannot be opened.
func (c *Client) Open(ctx context.Context, u yarn.URL, credentials storage.Credentials) (storage.FS, error) {
	ctx, cancel := context.WithCancel(ctx)
	v := &view{Client: c, ctx: ctx, cancel: cancel, url: u, credentials: credentials, opened: map[yarn.URL]storage.FS{}}
	if _, _, err := v.resolve(u.Path); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// A view is one mount table, with those of its targets that have been used.
type view struct {
	*Client
	ctx         context.Context // of the one task that holds it
	cancel      context.CancelFunc
	url         yarn.URL
	credentials storage.Credentials

	mu     sync.Mutex
	opened map[yarn.URL]storage.FS // by URL without its path
}

func (v *view) Close() {
	v.cancel()
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, files := range v.opened {
		files.Close()
	}
	clear(v.opened)
}

// resolve returns no file system for an internal directory.
func (v *view) resolve(name string) (storage.FS, location, error) {
	u := v.url
	u.Path = name
	at, err := v.settings.locate(u)
	if err != nil || at.internalDir != nil {
		return nil, at, err
	}
	files, err := v.open(at.target)
	return files, at, err
}

func (v *view) open(target yarn.URL) (storage.FS, error) {
	key := target
	key.Path = ""
	v.mu.Lock()
	defer v.mu.Unlock()
	if files := v.opened[key]; files != nil {
		return files, nil
	}
	files, err := v.targets.Open(v.ctx, target, v.credentials)
	if err != nil {
		return nil, fmt.Errorf("it is mounted from %s://%s: %w", target.Scheme, target.Host, err)
	}
	v.opened[key] = files
	return files, nil
}

// resolveWritable refuses what belongs to the mount table: its directories, and its mount points themselves.
func (v *view) resolveWritable(name string) (storage.FS, location, error) {
	files, at, err := v.resolve(name)
	if err == nil && (at.internalDir != nil || at.mountPoint) {
		err = fmt.Errorf("%q is part of the mount table, which is read-only; use a path below a mount point: %w", name, fs.ErrPermission)
	}
	return files, at, err
}

func (v *view) Stat(name string) (fs.FileInfo, error) {
	files, at, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	if at.internalDir != nil {
		return tableEntry(path.Base(name), fs.ModeDir), nil
	}
	info, err := files.Stat(at.target.Path)
	if err != nil {
		return nil, err
	}
	return renamed{info, path.Base(name)}, nil
}

// ReadDir lists a mount point as a link. It hides an entry of the fallback, which hides an internal directory.
// Hadoop: InternalDirOfViewFs.listStatus.
func (v *view) ReadDir(name string) ([]fs.FileInfo, error) {
	files, at, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	if at.internalDir == nil {
		return files.ReadDir(at.target.Path)
	}
	inFallback, err := v.readFallback(at)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries := map[string]fs.FileInfo{}
	for _, entry := range inFallback {
		entries[entry.Name()] = entry
	}
	for name, child := range at.internalDir.children {
		if child.link != nil {
			entries[name] = tableEntry(name, fs.ModeSymlink)
		} else if entries[name] == nil {
			entries[name] = tableEntry(name, fs.ModeDir)
		}
	}
	return slices.Collect(maps.Values(entries)), nil
}

func (v *view) readFallback(dir location) ([]fs.FileInfo, error) {
	if dir.table.fallback == nil {
		return nil, nil
	}
	target := dir.table.fallback.below(dir.path)
	files, err := v.open(target)
	if err != nil {
		return nil, err
	}
	return files.ReadDir(target.Path)
}

func (v *view) Open(name string) (io.ReadSeekCloser, error) {
	files, at, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	if at.internalDir != nil {
		return nil, fmt.Errorf("%q is a directory of the mount table, and not a file", name)
	}
	return files.Open(at.target.Path)
}

func (v *view) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	files, at, err := v.resolveWritable(name)
	if err != nil {
		return err
	}
	if at.viaFallback {
		// An internal directory exists in the view, but need not exist in the fallback yet.
		if parent, _ := at.table.locate(path.Dir(at.path)); parent.internalDir != nil {
			if err := files.MkdirAll(path.Dir(at.target.Path), 0o755); err != nil {
				return err
			}
		}
	}
	return files.Publish(at.target.Path, perm, write)
}

func (v *view) MkdirAll(name string, perm fs.FileMode) error {
	files, at, err := v.resolve(name)
	if err != nil || at.internalDir != nil {
		return err
	}
	if at.mountPoint { // the target's parents are outside the view, so perm is not meant for them
		if err := files.MkdirAll(path.Dir(at.target.Path), 0o755); err != nil {
			return err
		}
	}
	return files.MkdirAll(at.target.Path, perm)
}

func (v *view) Remove(name string) error {
	files, at, err := v.resolveWritable(name)
	if err != nil {
		return err
	}
	return files.Remove(at.target.Path)
}

func (v *view) RemoveAll(name string) error {
	files, at, err := v.resolveWritable(name)
	if isUnmounted(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return files.RemoveAll(at.target.Path)
}

// renamed is a target under the name that it has in the view.
type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

// tableEntry describes an internal directory or a mount point. Everyone may read it, and nobody may write.
func tableEntry(name string, kind fs.FileMode) fs.FileInfo {
	return storage.NewFileInfo(name, 0, kind|0o555, time.Time{})
}
