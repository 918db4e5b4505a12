package localize

import (
	"path/filepath"
	"strconv"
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
// before anything is localized. Their sources are not known, so they serve no other request, and each is deleted when
// its last lease is released.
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
		serial, _ := strconv.ParseUint(filepath.Base(dir), 10, 64)
		c.serial = max(c.serial, serial)
		c.entries[k].refCount++
		lease.held = append(lease.held, c.entries[k])
	}
	return lease
}
