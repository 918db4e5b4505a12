// Package localize does resource localization: it brings the LocalResources of a container's launch context onto the
// node's disks, from any file system that package dfs opens.
//
// A container calls Cache.Localize, which looks up each resource in the cache. If there is no copy, a goroutine fetches
// one into a new numbered directory on a local disk: it checks that the source still has the requested timestamp, and
// copies a FILE, or unpacks an ARCHIVE or a PATTERN if its suffix is that of an archive. Containers that ask for the same
// resource meanwhile wait for that one fetch. If it fails, they all fail, and the next container tries again. Localize
// returns a Lease with the path of each copy, which package launch links into the container's working directory.
//
// A resource's visibility says who shares a copy: everyone on the node if it is PUBLIC, one user's applications if
// PRIVATE, and one application if APPLICATION. A copy is not deleted while a lease holds it. When the PUBLIC and
// PRIVATE copies together exceed yarn.nodemanager.localizer.cache.target-size-mb, those that have been idle longest are
// evicted. APPLICATION copies go with their application's directory. A full disk evicts every copy on it that no lease
// holds.
//
// A user's PUBLIC and PRIVATE archives are also recognized by their content, under any path: see reuse.go. The layers and
// root file systems of images are entries of the same cache: see built.go.
//
// Hadoop: ResourceLocalizationService, LocalResourcesTrackerImpl and LocalCacheCleaner. There is no ContainerLocalizer
// or PublicLocalizer, since every fetch runs in the node's own process. If containers run as their owners, it reads
// file:// sources and writes all but PUBLIC copies with the owner's rights.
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
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/auth/kerberos"
	"heddle/internal/dfs"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// Settings say where a Cache fetches from, and how much it keeps.
type Settings struct {
	Files       dfs.Settings
	TargetBytes int64 // idle copies are evicted while the PUBLIC and PRIVATE ones exceed it

	// These matter only under Kerberos.
	Login  *kerberos.Login // the node's
	Shared Shared
}

// Cache holds a node's localized resources. It is safe for concurrent use. It expects its directories to be empty at
// first, except for the copies that Recover finds or that are passed to Inherit.
type Cache struct {
	roots    func() dirs.Roots
	settings Settings
	files    *dfs.Pool
	log      *slog.Logger
	work     sync.WaitGroup // fetches and removals
	reusing  [64]sync.Mutex // by the digest of an archive; taken before mu

	mu      sync.Mutex
	entries map[resourceKey]*localizedResource
	idle    list.List // of the shared entries that no lease holds, longest idle first
	bytes   int64     // in shared entries
	serial  uint64    // the number of the last copy's directory
}

// A resourceKey says which requests may share a copy. The directory stands for the visibility, and with that the user
// or the application. Hadoop: LocalResourceRequest.
type resourceKey struct {
	dir         string
	url         yarn.URL
	timestampMS int64
	kind        yarn.ResourceType
	pattern     string
}

// A localizedResource is one copy of a resource, or a fetch that is still making it. The Cache's lock guards it.
// Hadoop: LocalizedResource.
type localizedResource struct {
	key         resourceKey
	shared      bool   // it is PUBLIC or PRIVATE, so it outlives its application and counts against the target size
	dir         string // its own numbered directory
	inherited   bool   // an earlier run of the node made it
	cancelFetch context.CancelFunc
	refCount    int           // the leases that hold it, or wait for it
	idle        *list.Element // its element of Cache.idle, or nil

	manifest     string        // the path of its manifest, if it should get one
	origin       *origin       // nil unless it is a tree that can serve other requests for the same bytes
	dispossessed []resourceKey // the latest requests that its tree has been taken from

	done   chan struct{} // closed once the fields below are set
	path   string        // of the copy; empty until a fetch has succeeded
	size   int64
	reused bool // it has come from an earlier tree
	err    error
}

// NewCache keeps resources under the local roots. It asks at each fetch which are usable, and needs at least one.
func NewCache(roots func() dirs.Roots, settings Settings, log *slog.Logger) *Cache {
	return &Cache{
		roots:    roots,
		settings: settings,
		files:    dfs.NewPool(settings.Files),
		log:      log,
		entries:  map[resourceKey]*localizedResource{},
	}
}

func (c *Cache) keyOf(owner dirs.Owner, r yarn.LocalResource) resourceKey {
	source := c.settings.Files.Resolve(r.URL) // Spark sends a plain staging path as it is
	return resourceKey{owner.CacheDir(r.Visibility), source, r.TimestampMS, r.Type, r.Pattern}
}

// acquire returns the entry for a key, and calls start, with the lock held, if there is no usable copy. The caller must
// release the entry.
func (c *Cache) acquire(k resourceKey, start func() *localizedResource) (e *localizedResource, cached bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e = c.entries[k]
	if e != nil && (e.vanished() || c.isOnFailedDisk(e)) {
		c.discard(e)
		e = nil
	}
	cached = e != nil
	if !cached {
		e = start()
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
	_, err := dirs.Lstat(e.path)
	return errors.Is(err, fs.ErrNotExist)
}

// isOnFailedDisk reports whether an idle copy is on a disk that has gone out of use.
func (c *Cache) isOnFailedDisk(e *localizedResource) bool {
	return e.idle != nil && !slices.ContainsFunc(c.roots(), e.under)
}

func (e *localizedResource) under(root string) bool { return strings.HasPrefix(e.dir, root+"/") }

func (c *Cache) startFetch(k resourceKey, r yarn.LocalResource, owner Owner) *localizedResource {
	r.URL = k.url
	c.serial++
	root := c.roots().Pick(c.serial, "")
	e := &localizedResource{
		key:    k,
		shared: r.Visibility == yarn.VisibilityPublic || r.Visibility == yarn.VisibilityPrivate,
		dir:    filepath.Join(root, k.dir, strconv.FormatUint(c.serial, 10)),
	}
	e.manifest = manifestPath(root, e.dir)
	c.startFilling(e, func(ctx context.Context) (path string, size int64, err error) {
		if r.Visibility != yarn.VisibilityPublic {
			if err := dirs.MakeUserDir(filepath.Join(root, owner.UserDir()), owner.RunAs); err != nil {
				return "", 0, err
			}
		}
		return c.fetch(ctx, r, owner, e)
	})
	return e
}

// startFilling adds a new entry to the index, and makes its copy in a goroutine. The caller holds the lock.
func (c *Cache) startFilling(e *localizedResource, fill func(context.Context) (path string, size int64, err error)) {
	ctx, cancel := context.WithCancel(context.Background()) // others may wait for it when the first container has gone
	e.cancelFetch = cancel
	e.done = make(chan struct{})
	c.entries[e.key] = e
	c.work.Go(func() {
		defer close(e.done)
		defer cancel()
		path, size, err := fill(ctx)
		keep := c.finishFetch(e, path, size, err)
		if !keep {
			c.deleteCopy(e)
		}
	})
}

// finishFetch records the outcome of a fetch, and reports whether the copy is to stay.
func (c *Cache) finishFetch(e *localizedResource, path string, size int64, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.entries[e.key] != e {
		e.err = fmt.Errorf("cannot localize %s: %w", dfs.Describe(e.key.url), cmp.Or(err, context.Canceled))
		c.unindex(e) // a failure is not remembered: the next container tries again
		return false
	}
	e.path = path
	e.size = size
	if e.shared {
		c.bytes += size
	}
	c.evict()
	return true
}

// release drops one reference to an entry. Dropping the last one cancels an unfinished fetch, and waits until that has
// stopped writing.
func (c *Cache) release(e *localizedResource) {
	c.mu.Lock()
	e.refCount--
	last := e.refCount == 0
	switch {
	case last && e.path == "":
		c.unindex(e)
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

// evict deletes idle copies, longest idle first, until the cache is within its target size.
func (c *Cache) evict() {
	for c.bytes > c.settings.TargetBytes && c.idle.Len() > 0 {
		c.discard(c.idle.Front().Value.(*localizedResource))
	}
}

// discard drops an entry, and deletes its copy in the background.
func (c *Cache) discard(e *localizedResource) {
	c.unindex(e)
	c.work.Go(func() { c.deleteCopy(e) })
}

// unindex takes an entry out of the index, so that the next request starts afresh.
func (c *Cache) unindex(e *localizedResource) {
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

func (c *Cache) deleteCopy(e *localizedResource) {
	if e.manifest != "" {
		_ = removeManifest(e.manifest) // one without its tree is ignored
	}
	c.deleteDir(e.dir)
}

func (c *Cache) deleteDir(dir string) {
	if err := dirs.Remove(dir); err != nil {
		c.log.Warn("cannot delete a cached resource", "error", err)
	}
}

// RemoveApp drops the entries of a finished application's APPLICATION resources. Their files are deleted with its
// directory.
func (c *Cache) RemoveApp(owner dirs.Owner) {
	dir := owner.CacheDir(yarn.VisibilityApplication)
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(k resourceKey, _ *localizedResource) bool { return k.dir == dir })
}

// Wait returns once the cache has stopped working on the disks. Every lease must have been released.
func (c *Cache) Wait() { c.work.Wait() }
