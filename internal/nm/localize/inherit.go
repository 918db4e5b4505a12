package localize

import (
	"os"
	"path/filepath"
	"strconv"

	"heddle/internal/nm/dirs"
)

// Dirs are the directories of the copies that a lease holds.
func (l *Lease) Dirs() []string {
	dirs := make([]string, len(l.held))
	for i, e := range l.held {
		dirs[i] = e.dir
	}
	return dirs
}

// Inherit returns a lease on the copies that a recovered container uses, which an earlier run of the node made. Call it
// before anything is localized. Their sources are not known, so each is deleted when its last lease is released,
// unless Recover has found it.
func (c *Cache) Inherit(dirs []string) *Lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	lease := &Lease{cache: c}
	for _, dir := range dirs {
		k := resourceKey{dir: dir}
		if c.entries[k] == nil {
			c.entries[k] = &localizedResource{key: k, inherited: true, dir: dir, path: dir, done: make(chan struct{})}
			close(c.entries[k].done)
		}
		c.skipSerial(dir)
		c.entries[k].refCount++
		c.removeFromIdle(c.entries[k])
		lease.held = append(lease.held, c.entries[k])
	}
	return lease
}

// Recover adds the unpacked archives that an earlier run of the node has left with a manifest under a local root. They serve
// requests by their content. It returns the paths that must be kept for that.
func (c *Cache) Recover(root string) (kept []string) {
	files, _ := os.ReadDir(dirs.Manifests(root)) // there is none before the first large archive
	for _, file := range files {
		path := filepath.Join(dirs.Manifests(root), file.Name())
		header, err := loadManifest(path, nil)
		e := &localizedResource{
			key: resourceKey{dir: header.Dir}, shared: true, dir: header.Dir, manifest: path, origin: &header.Origin,
			done: make(chan struct{}), path: filepath.Join(header.Dir, header.Name), size: header.Size,
		}
		close(e.done)
		if err == nil && e.under(root) && !e.vanished() {
			c.addRecovered(e)
			kept = append(kept, e.dir, path)
		}
	}
	return kept
}

func (c *Cache) addRecovered(e *localizedResource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.entries {
		if other.dir == e.dir { // its disk has come into use late, or for a second time
			return
		}
	}
	c.entries[e.key] = e
	e.idle = c.idle.PushBack(e)
	c.bytes += e.size
	c.skipSerial(e.dir)
}

// skipSerial keeps new copies from getting the number of an earlier run's.
func (c *Cache) skipSerial(dir string) {
	serial, _ := strconv.ParseUint(filepath.Base(dir), 10, 64)
	c.serial = max(c.serial, serial)
}
