package schedconf

import (
	"maps"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// The prefixes of the keys that belong to a queue. Its path follows.
const (
	capacityPrefix = "yarn.scheduler.capacity."
	heddlePrefix   = "heddle.queue."
)

const (
	root     = "root"
	maxDepth = 64 // the validator refuses a deeper tree

	childrenName = "queues"
	stateName    = "state"
	orderingName = "ordering-policy"
)

func queueKey(path, name string) string { return capacityPrefix + path + "." + name }

// belongsTo reports whether a key is one of the queue's, or of a queue beneath it.
func belongsTo(key, path string) bool {
	rest, isQueues := strings.CutPrefix(key, capacityPrefix)
	if !isQueues {
		rest, isQueues = strings.CutPrefix(key, heddlePrefix)
	}
	rest, isUnder := strings.CutPrefix(rest, path)
	return isQueues && isUnder && strings.HasPrefix(rest, ".")
}

func (v Values) children(path string) []string {
	return conf.SplitList(v[queueKey(path, childrenName)])
}

// queues maps the path of each configured queue to whether it, or a queue above it, is set to STOPPED.
func (v Values) queues() map[string]bool {
	stopped := map[string]bool{}
	var visit func(path string, depth int)
	visit = func(path string, depth int) {
		if _, seen := stopped[path]; seen || depth > maxDepth {
			return
		}
		parent, _ := yarn.SplitQueuePath(path)
		stopped[path] = stopped[parent] || strings.EqualFold(strings.TrimSpace(v[queueKey(path, stateName)]), "STOPPED")
		for _, name := range v.children(path) {
			visit(path+"."+name, depth+1)
		}
	}
	visit(root, 1)
	return stopped
}

// ReplacingAll gives what a scheduler that runs with current must load in order to end up as if it had started with v. A refresh
// keeps a queue stopped until it is set to RUNNING, and removes only a queue that is stopped, so those states are added.
func (v Values) ReplacingAll(current Values) Values {
	values := maps.Clone(v)
	next := v.queues()
	for path := range current.queues() {
		key := queueKey(path, stateName)
		switch stopped, kept := next[path]; {
		case !kept:
			values[key] = "STOPPED"
		case !stopped && values[key] == "":
			values[key] = "RUNNING"
		}
	}
	return values
}
