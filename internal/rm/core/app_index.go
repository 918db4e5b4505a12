package core

import (
	"iter"
	"maps"
)

// A tagIndex finds live applications by tag. Gateways such as Livy poll that way for each job that they have
// submitted, and a scan of all applications for each poll would hold up the scheduler.
type tagIndex map[string]map[*app]struct{}

// addApp enters an application in Core.apps and Core.byTag, and removeApp undoes that.
func (c *Core) addApp(a *app) {
	c.apps[a.ID] = a
	for _, tag := range a.submission.Tags {
		if c.byTag[tag] == nil {
			c.byTag[tag] = map[*app]struct{}{}
		}
		c.byTag[tag][a] = struct{}{}
	}
}

func (c *Core) removeApp(a *app) {
	delete(c.apps, a.ID)
	for _, tag := range a.submission.Tags {
		delete(c.byTag[tag], a)
		if len(c.byTag[tag]) == 0 {
			delete(c.byTag, tag)
		}
	}
}

// appsWithTags yields the applications that have any of the tags, once for each, or all if no tag is given.
func (c *Core) appsWithTags(tags []string) iter.Seq[*app] {
	if len(tags) == 0 {
		return maps.Values(c.apps)
	}
	return func(yield func(*app) bool) {
		for _, tag := range tags {
			for a := range c.byTag[tag] {
				if !yield(a) {
					return
				}
			}
		}
	}
}
