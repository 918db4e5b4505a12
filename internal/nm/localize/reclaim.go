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
		k := resourceKey{owner.CacheDir(r.Visibility), c.settings.Files.Resolve(r.URL), r.TimestampMS, r.Type, r.Pattern}
		if e := c.entries[k]; e != nil {
			paths = append(paths, e.dir)
		}
	}
	return paths
}

// ReclaimFromApplications deletes the applications' own resources under one root that no container holds. They are
// otherwise kept until their application ends.
func (c *Cache) ReclaimFromApplications(root string) {
	var unused []string
	c.mu.Lock()
	for _, e := range c.entries {
		if !e.shared && e.refCount == 0 && e.under(root) {
			c.drop(e)
			unused = append(unused, e.dir)
		}
	}
	c.mu.Unlock()
	for _, dir := range unused {
		c.remove(dir)
	}
}
