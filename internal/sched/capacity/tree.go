package capacity

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"heddle/internal/sched"
	"heddle/internal/sched/capacity/mapping"
)

// A queue is the policy's state for one queue in one partition. A tree that is only validated has no engine, and its
// queues have only their specs and effective capacities.
type queue struct {
	*spec
	effectiveCapacity
	parent   *queue
	children []*queue
	calc     *calculator // its tree's
	stopped  bool

	engine           *sched.Queue
	account          *sched.Account // the engine's resource usage of this queue in this partition
	entitled         bool           // a managed leaf has its template's capacity; otherwise it has none
	users            userTotals
	ams              amUsage
	underservedSince time.Time // since when preemption has found the leaf asking while below its guaranteed capacity

	// Only in the default partition's tree.
	labelQueues  []*queue  // its counterparts, in the order of tree.labelTrees
	idleSince    time.Time // since when an auto-created queue has been empty
	runnableApps int       // the applications in or beneath it that count against max-parallel-apps

	// Only in a label's tree.
	source *spec // the default partition's spec, from which spec was derived
}

// all yields q and every queue beneath it, parents first.
func (q *queue) all() iter.Seq[*queue] {
	return func(yield func(*queue) bool) { q.visit(yield) }
}

func (q *queue) visit(yield func(*queue) bool) bool {
	if !yield(q) {
		return false
	}
	for _, child := range q.children {
		if !child.visit(yield) {
			return false
		}
	}
	return true
}

// A tree is the queue hierarchy in one partition. Only the default partition's has byPath, byName and labelTrees.
type tree struct {
	config     *Config
	calc       calculator
	root       *queue
	byPath     map[string]*queue
	byName     map[string][]*queue
	labelTrees []*tree // in the order of the engine's partitions
}

func newTree(c *Config) *tree {
	t := &tree{
		config: c, calc: calculator{dominant: c.rules.AllDimensions, minAllocation: c.settings.MinSize},
		byPath: map[string]*queue{}, byName: map[string][]*queue{},
	}
	t.root = t.addQueue(nil, c.root)
	return t
}

// addQueue adds a queue and its configured children.
func (t *tree) addQueue(parent *queue, s *spec) *queue {
	q := &queue{spec: s, parent: parent, calc: &t.calc}
	q.stopped = q.staysStopped(s)
	if parent != nil {
		parent.children = append(parent.children, q)
	}
	t.byPath[q.path] = q
	t.byName[q.name] = append(t.byName[q.name], q)
	for _, child := range s.declared {
		t.addQueue(q, child)
	}
	return q
}

// staysStopped reports whether q is stopped under a new spec. Its parent's state must be up to date. A configured queue
// that was stopped stays so until its state is set to RUNNING.
func (q *queue) staysStopped(s *spec) bool {
	return q.parent != nil && q.parent.stopped || s.stops() || q.stopped && s.state == 0 && s.origin == fromFile
}

// removeQueue takes out a queue and all beneath it.
func (t *tree) removeQueue(q *queue) {
	for gone := range q.all() {
		delete(t.byPath, gone.path)
		t.byName[gone.name] = without(t.byName[gone.name], gone)
		if len(t.byName[gone.name]) == 0 {
			delete(t.byName, gone.name)
		}
	}
	q.parent.children = without(slices.Clone(q.parent.children), q) // a reader may be ranging over them
}

func without(queues []*queue, q *queue) []*queue {
	return slices.DeleteFunc(queues, func(other *queue) bool { return other == q })
}

// fullPath expands a name that starts with a queue's short name into a path from root. It returns "" if the short name
// is ambiguous.
func (t *tree) fullPath(name string) string {
	first, _, _ := strings.Cut(name, ".")
	switch named := t.byName[first]; {
	case first == sched.RootName, len(named) == 0:
		return name
	case len(named) == 1:
		return named[0].path + name[len(first):]
	}
	return ""
}

// classify implements mapping.Tree.
func (t *tree) classify(name string) (string, mapping.Kind) {
	path := t.fullPath(name)
	switch q := t.byPath[path]; {
	case path == "" && name != "":
		return "", mapping.Ambiguous
	case q != nil && q.leaf:
		return path, mapping.Leaf
	case q != nil:
		return path, mapping.Parent
	}
	if parent, missing := t.nearest(path); parent != nil && parent.whyCannotAutoCreate(missing) == "" {
		return path, mapping.Creatable
	}
	return path, mapping.Missing
}

// nearest returns the deepest queue on a path that exists, or nil, and the names that follow it.
func (t *tree) nearest(path string) (q *queue, missing []string) {
	missing = strings.SplitN(path, ".", maxDepth)
	for at := missing[0]; t.byPath[at] != nil; at += "." + missing[0] {
		q = t.byPath[at]
		missing = missing[1:]
		if len(missing) == 0 {
			break
		}
	}
	return q, missing
}

// whyCannotAutoCreate says why q may not create a chain of descendants with these names, or returns "".
func (q *queue) whyCannotAutoCreate(names []string) string {
	configured := q
	depth := len(names)
	for ; configured.origin != fromFile; configured = configured.parent {
		depth++
	}
	switch {
	case !q.managed && !q.flexible:
		return q.path + " auto-creates no queues"
	case slices.ContainsFunc(names, func(name string) bool { return !validName(name) }):
		return "a part of the path is not a valid name"
	case q.managed && depth > 1:
		return q.path + " auto-creates only leaves"
	case q.flexible && depth > configured.depth:
		return fmt.Sprintf("it is %d levels below %s, and %s is %d", depth, configured.path, configured.key(depthKey), configured.depth)
	}
	return ""
}
