package localize

import (
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// DirsOf returns the directories into which these resources have been fetched, or are being fetched.
func (c *Cache) DirsOf(owner dirs.Owner, resources map[string]yarn.LocalResource) (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range resources {
		if e := c.entries[c.keyOf(owner, r)]; e != nil {
			paths = append(paths, e.dir)
		}
	}
	return paths
}

// Reclaim deletes the resources under one local directory that no container holds, and returns once their space is
// free. It is for a full disk: otherwise idle PUBLIC and PRIVATE resources stay while the cache is within its target
// size, and APPLICATION ones until their application finishes.
func (c *Cache) Reclaim(root string) {
	var unused []*localizedResource
	c.mu.Lock()
	for _, e := range c.entries {
		isUnused := e.idle != nil || !e.shared && e.refCount == 0
		if isUnused && e.under(root) {
			c.unindex(e)
			unused = append(unused, e)
		}
	}
	c.mu.Unlock()
	for _, e := range unused {
		c.deleteCopy(e)
	}
}
