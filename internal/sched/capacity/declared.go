package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Declared implements sched.Declarer.
func (p *policy) Declared(schedQueue *sched.Queue) sched.Declared {
	q := queueOf(schedQueue)
	c := p.config
	d := sched.Declared{
		SubmitACL:     q.ownSubmit.Text(),
		AdministerACL: q.ownAdminister.Text(),
		PriorityACL:   cmp.Or(c.texts[q.keys[priorityACLKey]], "*"),
		Labels:        c.declaredLabels[q.path],
	}
	if q.managed {
		d.ManagedTemplate = c.templateSettings([]string{q.path}, managedTemplate)
		for i := range d.ManagedTemplate {
			d.ManagedTemplate[i].Name = managedTemplate + d.ManagedTemplate[i].Name
		}
	}
	if q.flexible {
		paths := q.templatePaths()
		d.CommonTemplate = c.templateSettings(paths, commonTemplate)
		d.LeafTemplate = c.templateSettings(paths, leafTemplate)
		d.ParentTemplate = c.templateSettings(paths, parentTemplate)
	}
	return d
}

// templatePaths are the paths under which a flexible parent's templates may be written, in rising precedence.
func (s *spec) templatePaths() (paths []string) {
	parts := strings.Split(s.path, ".")
	for wild := min(len(parts)-1, s.depth); wild >= 0; wild-- {
		paths = append(paths, strings.Join(parts[:len(parts)-wild], ".")+strings.Repeat("."+wildcard, wild))
	}
	return paths
}

// templateSettings lists by name what a template sets. A later path overrides an earlier one.
func (c *Config) templateSettings(paths []string, template string) (settings []sched.TemplateSetting) {
	values := map[string]string{}
	for _, path := range paths {
		for _, e := range c.edits[keyOwner{path, template}] {
			values[e.name] = c.texts[e.key]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, sched.TemplateSetting{Name: name, Value: values[name]})
	}
	return settings
}

// declareLabels keeps the capacities that each queue's settings give it in empty partitions. It overwrites those of t's label trees.
func (l *loader) declareLabels(t *tree) {
	for _, labelTree := range t.labelTrees {
		labelTree.resolve(yarn.Resource{})
		for q := range labelTree.root.all() {
			if q.byLabel[q.label] == nil && !q.isRoot() {
				continue
			}
			named := sched.DeclaredLabel{Label: q.label, QueueCapacities: q.capacities()}
			for _, child := range q.children {
				named.ChildWeights += max(child.capacities().Weight, 0)
			}
			l.declaredLabels[q.path] = append(l.declaredLabels[q.path], named)
		}
	}
}

// reportedVector gives root the whole partition, whatever is written for it.
func (s *spec) reportedVector() sched.CapacityVector {
	configured := s.configured
	if s.isRoot() {
		configured = hundredPercent
	}
	vector := sched.CapacityVector{Values: configured.values}
	for i, u := range configured.units {
		vector.Suffixes[i] = [...]byte{absolute: 0, percent: '%', weight: 'w'}[u]
	}
	return vector
}
