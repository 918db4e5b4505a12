// Package localize brings a container's files onto the node's disks, from file:// or, as the application's user, hdfs://.
//
// A Cache fetches each resource once, however many containers wait for it, and keeps it for those who come later:
// for everyone, for one user or for one application, as its visibility says. Containers hold leases on what they use.
// When the public and private files outgrow their target size, those that have been idle longest go.
package localize

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/dfs"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// Settings say where a Cache fetches from, and how much it keeps.
type Settings struct {
	Files       dfs.Settings
	TargetBytes int64 // idle resources go while the public and private ones exceed it
}

// Cache holds a node's localized resources. It expects its directories to hold only what it is told to inherit.
type Cache struct {
	roots    func() dirs.Roots
	settings Settings
	files    *dfs.Pool
	log      *slog.Logger
	work     sync.WaitGroup // fetches and removals

	mu      sync.Mutex
	entries map[resourceKey]*localizedResource
	idle    list.List // of the shared entries that nobody holds, longest idle first
	bytes   int64     // in shared entries
	serial  uint64
}

// resourceKey says which requests may share a copy. The directory stands for the visibility, the user and the application.
type resourceKey struct {
	dir         string
	url         yarn.URL
	timestampMS int64
	kind        yarn.ResourceType
	pattern     string
}

type localizedResource struct {
	key         resourceKey
	shared      bool   // it outlives its application, and counts against the target
	dir         string // its own numbered directory
	inherited   bool   // an earlier run of the node made it
	cancelFetch context.CancelFunc
	refCount    int
	idle        *list.Element

	done chan struct{} // closed once the fields below are set
	path string
	size int64
	err  error
}

// NewCache keeps resources under the local roots. It asks at each fetch which are usable, and needs at least one.
func NewCache(roots func() dirs.Roots, settings Settings, log *slog.Logger) *Cache {
	return &Cache{roots: roots, settings: settings, files: dfs.NewPool(settings.Files), log: log, entries: map[resourceKey]*localizedResource{}}
}

// acquire returns the entry for a resource, and starts to fetch it if nobody has. The caller must release it.
func (c *Cache) acquire(owner dirs.Owner, r yarn.LocalResource) (e *localizedResource, cached bool) {
	r.URL = c.settings.Files.Resolve(r.URL) // Spark sends a plain staging path as it is
	k := resourceKey{owner.CacheDir(r.Visibility), r.URL, r.TimestampMS, r.Type, r.Pattern}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e = c.entries[k]; e != nil && (e.vanished() || c.isOnFailedDisk(e)) {
		c.discard(e)
		e = nil
	}
	if cached = e != nil; !cached {
		e = c.startFetch(k, r, owner.User)
	}
	e.refCount++
	c.removeFromIdle(e)
	return e, cached
}

// vanished reports whether something else, such as a cleaner of /tmp, has deleted the copy.
func (e *localizedResource) vanished() bool {
	if e.path == "" {
		return false
	}
	_, err := os.Lstat(e.path)
	return errors.Is(err, fs.ErrNotExist)
}

// isOnFailedDisk reports whether an idle copy is on a disk that has gone out of use.
func (c *Cache) isOnFailedDisk(e *localizedResource) bool {
	return e.idle != nil && !slices.ContainsFunc(c.roots(), e.under)
}

func (e *localizedResource) under(root string) bool { return strings.HasPrefix(e.dir, root+"/") }

func (c *Cache) startFetch(k resourceKey, r yarn.LocalResource, user string) *localizedResource {
	c.serial++
	ctx, cancelFetch := context.WithCancel(context.Background()) // the fetch belongs to all who wait, not to the first
	e := &localizedResource{
		key: k, cancelFetch: cancelFetch, done: make(chan struct{}),
		shared: r.Visibility == yarn.VisibilityPublic || r.Visibility == yarn.VisibilityPrivate,
		dir:    c.roots().Pick(c.serial, k.dir+"/"+strconv.FormatUint(c.serial, 10)),
	}
	c.entries[k] = e
	c.work.Go(func() {
		defer close(e.done)
		defer cancelFetch()
		path, size, err := c.fetch(ctx, r, user, e.dir)
		if !c.finishFetch(e, path, size, err) {
			c.remove(e.dir)
		}
	})
	return e
}

// finishFetch records the outcome of a fetch, and reports whether the copy is to stay.
func (c *Cache) finishFetch(e *localizedResource, path string, size int64, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.entries[e.key] != e {
		e.err = fmt.Errorf("cannot localize %s: %w", dfs.Describe(e.key.url), cmp.Or(err, context.Canceled))
		c.drop(e) // a failure is not remembered: the next container tries again
		return false
	}
	e.path, e.size = path, size
	if e.shared {
		c.bytes += size
	}
	c.evict()
	return true
}

// release gives up a hold. The last to leave an unfinished fetch ends it, and waits until it has stopped writing.
func (c *Cache) release(e *localizedResource) {
	c.mu.Lock()
	e.refCount--
	last := e.refCount == 0
	switch {
	case last && e.path == "":
		c.drop(e)
		e.cancelFetch()
	case last && e.inherited:
		c.discard(e)
	case last && e.shared && c.entries[e.key] == e:
		e.idle = c.idle.PushBack(e)
		c.evict()
	}
	c.mu.Unlock()
	if last {
		<-e.done
	}
}

func (c *Cache) evict() {
	for c.bytes > c.settings.TargetBytes && c.idle.Len() > 0 {
		c.discard(c.idle.Front().Value.(*localizedResource))
	}
}

func (c *Cache) discard(e *localizedResource) {
	c.drop(e)
	c.work.Go(func() { c.remove(e.dir) })
}

// drop takes an entry out of the index, so that the next request starts afresh.
func (c *Cache) drop(e *localizedResource) {
	if c.entries[e.key] != e {
		return
	}
	delete(c.entries, e.key)
	c.removeFromIdle(e)
	if e.shared {
		c.bytes -= e.size
	}
}

func (c *Cache) removeFromIdle(e *localizedResource) {
	if e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
}

func (c *Cache) remove(dir string) {
	if err := dirs.Remove(dir); err != nil {
		c.log.Warn("cannot delete a cached resource", "error", err)
	}
}

// RemoveApp drops an ended application's own resources. Their files go with its directory.
func (c *Cache) RemoveApp(owner dirs.Owner) {
	dir := owner.CacheDir(yarn.VisibilityApplication)
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(k resourceKey, _ *localizedResource) bool { return k.dir == dir })
}

// Wait returns once the cache has stopped working on the disks. Every lease must have been released.
func (c *Cache) Wait() { c.work.Wait() }
