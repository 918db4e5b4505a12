package localize

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"heddle/internal/dfs"
	"heddle/internal/nm/dirs"
)

// This file lets an archive that a user has uploaded again be localized without unpacking it again. Its source is still checked
// and read in full. If the cache has a tree from the same bytes, the request takes that tree over, or duplicates it if it is in
// use. So two requests never share a tree by content, and what a container does to one reaches no other.

// minReusedBytes is the size of the smallest archive that is worth a manifest.
const minReusedBytes = 1 << 20

// An archiveKey is what is known of an archive before it is read. Only one with the same key is worth comparing.
type archiveKey struct {
	User   string
	UID    int // that the user's containers run as
	Public bool
	Format string
	Size   int64
	Head   digest
}

func (a *archiveSource) key(owner Owner, public bool, size int64) archiveKey {
	uid, _ := owner.RunAs.IDs()
	return archiveKey{User: owner.User, UID: uid, Public: public, Format: a.format.name, Size: size, Head: sha256.Sum256(a.head)}
}

// An origin says which archive a tree with a manifest has come from.
type origin struct {
	Key archiveKey
	Sum digest
}

// maxDispossessed bounds what a tree remembers of the requests that it has been taken from.
const maxDispossessed = 32

// localizeArchive fills an entry from a PUBLIC or PRIVATE archive. It may give the entry another directory.
func (c *Cache) localizeArchive(
	ctx context.Context, e *localizedResource, a *archiveSource, key archiveKey, to destination,
) (int64, error) {
	if c.hasOrigin(key) {
		ahead := newReadAhead(a.stream())
		sum, err := newHashingReader(ctx, ahead).finish()
		ahead.stop()
		if err != nil {
			return 0, err
		}
		size, err := c.reuse(ctx, e, origin{key, sum}, to)
		if err == nil {
			c.log.Info("an archive with the same content is unpacked already", "resource", dfs.Describe(e.key.url), "copy", e.dir)
			e.reused = true
			return size, nil
		}
		if err := errors.Join(ctx.Err(), dirs.Remove(to.dir), a.rewind()); err != nil {
			return 0, err
		}
	}
	size, sum, err := a.unpack(ctx, to)
	if err != nil || sum == (digest{}) {
		return size, err
	}
	m, err := describe(ctx, to)
	if err == nil {
		err = c.offer(e, e.manifest, origin{key, sum}, to, size, m)
	}
	if err != nil && ctx.Err() == nil {
		c.log.Info("an unpacked archive cannot serve later uploads", "resource", dfs.Describe(e.key.url), "cause", err)
		c.deleteDir(filepath.Join(to.dir, sparesDir))
	}
	return size, ctx.Err()
}

func (c *Cache) hasOrigin(key archiveKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.origin != nil && e.origin.Key == key {
			return true
		}
	}
	return false
}

// offer stores a tree's manifest at a path, makes both the entry's, and lets later requests find the tree.
func (c *Cache) offer(e *localizedResource, path string, from origin, tree destination, size int64, m *manifest) error {
	if err := saveManifest(path, manifestHeader{Origin: from, Dir: tree.dir, Name: tree.name, Size: size}, m); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e.dir = tree.dir
	e.manifest = path
	e.origin = &from
	return nil
}

var errNoTree = errors.New("no tree has come from these bytes")

// reuse fills a destination from a tree of the same origin, or gives the entry that tree's directory in its place.
func (c *Cache) reuse(ctx context.Context, e *localizedResource, from origin, to destination) (size int64, err error) {
	// A tree cannot be used while it is being taken over, so another request for the same bytes waits for that here.
	turn := &c.reusing[int(from.Sum[0])%len(c.reusing)]
	turn.Lock()
	old, isTaken := c.claim(e, from)
	switch {
	case old == nil:
		turn.Unlock()
		return 0, errNoTree
	case isTaken:
		size, err = c.takeOver(ctx, e, old, to)
		if err != nil {
			c.withdraw(e)
			c.work.Go(func() { c.deleteCopy(old) }) // what a container has left there may be slow or impossible to delete
		}
		turn.Unlock()
	default:
		turn.Unlock()
		size, err = duplicate(ctx, old, to)
		if err != nil && ctx.Err() == nil {
			c.withdraw(old)
		}
		c.release(old)
	}
	if err != nil && ctx.Err() == nil {
		c.log.Info("an unpacked archive is not used again", "copy", old.dir, "cause", err)
	}
	return size, err
}

// claim finds a tree of an origin. If it can be taken over, it leaves the index. Otherwise the caller must release it.
//
// A request never takes back a tree that it has lost, or two running applications could take it from each other for every container.
func (c *Cache) claim(e *localizedResource, from origin) (old *localizedResource, isTaken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.entries {
		if other.origin == nil || *other.origin != from || c.isOnFailedDisk(other) || other.vanished() {
			continue
		}
		old = other
		if old.idle != nil && !slices.Contains(old.dispossessed, e.key) {
			c.unindex(old)
			e.origin = old.origin // or a request that comes during the take-over would unpack the archive again
			e.dispossessed = append(old.dispossessed[max(0, len(old.dispossessed)+1-maxDispossessed):], old.key)
			return old, true
		}
	}
	if old != nil {
		old.refCount++
		c.removeFromIdle(old)
	}
	return old, false
}

// withdraw keeps later requests from trying a tree that is no longer as it was unpacked.
func (c *Cache) withdraw(e *localizedResource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.origin = nil
}

// takeOver restores an old entry's tree, gives it the destination's name, and moves e to its directory. If it fails, e stays as it was.
func (c *Cache) takeOver(ctx context.Context, e, old *localizedResource, to destination) (size int64, err error) {
	m := &manifest{}
	header, err := loadManifest(old.manifest, m)
	if err := errors.Join(err, removeManifest(old.manifest)); err != nil {
		return 0, err
	}
	to.dir = old.dir
	tree := to
	tree.name = header.Name
	if err := m.restore(ctx, tree); err != nil {
		return 0, err
	}
	if tree.name != to.name {
		if err := to.writer.Do(func() error { return os.Rename(tree.path(), to.path()) }); err != nil {
			return 0, err
		}
	}
	return header.Size, c.offer(e, old.manifest, header.Origin, to, header.Size, m)
}

// duplicate makes a copy that has no manifest of its own, since the original serves later requests.
func duplicate(ctx context.Context, original *localizedResource, to destination) (size int64, err error) {
	m := &manifest{}
	header, err := loadManifest(original.manifest, m)
	if err != nil {
		return 0, err
	}
	return to.fill(ctx, func(out *tree) error { return m.duplicate(destination{dir: original.dir, name: header.Name}, out) })
}
