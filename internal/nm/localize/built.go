package localize

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"heddle/internal/nm/dirs"
)

// A Built is an entry of the cache that a function of the node's fills: a layer of an image, or a root file system.
type Built struct {
	Dir    string
	Size   int64
	Cached bool // another call has filled it, or has tried to
}

// A Builder fills an empty directory that only the node can enter, and returns the bytes that it has taken.
type Builder func(ctx context.Context, dir string) (size int64, err error)

// Build adds the entry with this key under a local root to the lease, and has it filled if there is none. Like a PUBLIC
// resource, it is filled once for all who wait, and evicted when it is idle. It is evicted before the lease's earlier entries,
// so it may hold hard links to their files without counting them.
func (l *Lease) Build(ctx context.Context, root, key string, fill Builder) (Built, error) {
	k := resourceKey{dir: dirs.ImageCache(root), pattern: key}
	e, cached := l.cache.acquire(k, func() *localizedResource { return l.cache.startBuild(k, fill) })
	select {
	case <-ctx.Done():
		l.cache.release(e)
		return Built{}, ctx.Err()
	case <-e.done:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = slices.Insert(l.held, 0, e)
	return Built{Dir: e.dir, Size: e.size, Cached: cached}, errors.Unwrap(e.err) // without the URL, since it has none
}

func (c *Cache) startBuild(k resourceKey, fill Builder) *localizedResource {
	c.serial++
	e := &localizedResource{key: k, shared: true, dir: filepath.Join(k.dir, strconv.FormatUint(c.serial, 10))}
	c.startFilling(e, func(ctx context.Context) (path string, size int64, err error) {
		if err := errors.Join(os.MkdirAll(e.dir, 0o700), os.Chmod(k.dir, 0o711)); err != nil {
			return "", 0, err
		}
		size, err = fill(ctx, e.dir)
		return e.dir, size, err
	})
	return e
}
