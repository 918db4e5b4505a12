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

// A queue is a spec in a tree. In a tree that is only validated or described, it has a share and nothing else.
// A queue in a label's tree is the twin of one in the main tree, which alone keeps what is common to all partitions.
type queue struct {
	*spec
	effectiveCapacity
	parent   *queue
	children []*queue
	calc     *calculator // its tree's

	engine           *sched.Queue
	account          *sched.Account
	entitled         bool // a managed leaf has its template's capacity, and otherwise none
	users            userTotals
	ams              amUsage
	underservedSince time.Time // since when rounds of preemption have found a leaf asking for its guarantee

	labelQueues  []*queue // in the order of the labels' trees
	source       *spec    // what a twin's spec was made from
	stopped      bool
	idleSince    time.Time // of a queue made on demand
	runnableApps int       // applications in or beneath it that max-parallel-apps has let through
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

type tree struct {
	config     *Config
	calc       calculator
	root       *queue
	byPath     map[string]*queue
	byName     map[string][]*queue
	labelTrees []*tree // one for each label; they have no names or mirrors of their own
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

// staysStopped is q's state under a new spec, once its parent has its own. Only RUNNING restarts a configured queue.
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

// fullPath expands a name whose first part is a short name. It returns "" if that could mean several queues.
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

// classify is the mapping.Tree.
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

// nearest returns the last queue on a path, or nil, and the names that follow it.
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

// whyCannotAutoCreate says why q may not make a line of descendants with these names, if it may not.
func (q *queue) whyCannotAutoCreate(names []string) string {
	configured := q
	depth := len(names)
	for ; configured.origin != fromFile; configured = configured.parent {
		depth++
	}
	switch {
	case !q.managed && !q.flexible:
		return q.path + " makes no queues on demand"
	case slices.ContainsFunc(names, func(name string) bool { return !validName(name) }):
		return "a part of the path is not a valid name"
	case q.managed && depth > 1:
		return q.path + " makes only leaves"
	case q.flexible && depth > configured.depth:
		return fmt.Sprintf("it is %d levels below %s, and %s is %d", depth, configured.path, configured.key(depthKey), configured.depth)
	}
	return ""
}
