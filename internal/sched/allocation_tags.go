package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// tagCounts says how many containers carry each allocation tag on a node, in a rack or in the cluster, by application.
// Hadoop: AllocationTagsManager.
type tagCounts map[string]map[*App]int32

func (t *tagCounts) add(app *App, tags []string, sign int32) {
	for _, tag := range tags {
		if *t == nil {
			*t = tagCounts{}
		}
		apps := (*t)[tag]
		if apps == nil {
			apps = map[*App]int32{}
			(*t)[tag] = apps
		}
		apps[app] += sign
		if apps[app] == 0 {
			delete(apps, app)
		}
		if len(apps) == 0 {
			delete(*t, tag)
		}
	}
}

// count gives the containers with a tag in the namespace of a target, which belongs to a constraint of self.
func (t tagCounts) count(tag string, target *yarn.TagTarget, self *App) (sum int32) {
	if target.Namespace == yarn.NamespaceSelf {
		return t[tag][self]
	}
	for app, count := range t[tag] {
		if inNamespace(target, self, app) {
			sum += count
		}
	}
	return sum
}

// inNamespace reports whether app is in the namespace of a target, which belongs to a constraint of self.
func inNamespace(target *yarn.TagTarget, self, app *App) bool {
	switch target.Namespace {
	case yarn.NamespaceSelf:
		return app == self
	case yarn.NamespaceNotSelf:
		return app != self
	case yarn.NamespaceAppID:
		return app.ID == target.App
	case yarn.NamespaceAppTag:
		return slices.Contains(app.Tags, target.AppTag)
	default:
		return true
	}
}

// Tags are the container's allocation tags.
func (c *Container) Tags() []string {
	if c.spec == nil {
		return nil
	}
	return c.spec.tags
}

// countTags adds a container's tags to the counts of its node, its rack and the cluster, or with -1 takes them out.
func (t *nodeTracker) countTags(c *Container, sign int32) {
	for _, counts := range []*tagCounts{&c.Node.tags, &c.Node.rack.tags, &t.tags} {
		counts.add(c.App, c.spec.tags, sign)
	}
	t.triggers.changed = true
}

// TagCounts counts the node's containers by allocation tag. It is nil if none has a tag.
func (n *Node) TagCounts() map[string]int32 {
	if len(n.tags) == 0 {
		return nil
	}
	counts := make(map[string]int32, len(n.tags))
	for tag, apps := range n.tags {
		for _, count := range apps {
			counts[tag] += count
		}
	}
	return counts
}
