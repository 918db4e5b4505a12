package capacity

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity/mapping"
	"heddle/internal/yarn"
)

// maxDepth bounds the levels of the tree, whether configured or auto-created.
const maxDepth = 64

// A keyOwner is what a key configures: the queue at path or, with a template, the queues that are auto-created under
// it.
type keyOwner struct{ path, template string }

// The templates, as they appear in keys.
const (
	managedTemplate = "leaf-queue-template."
	commonTemplate  = flexiblePrefix + "template."
	leafTemplate    = flexiblePrefix + "leaf-template."
	parentTemplate  = flexiblePrefix + "parent-template."
)

var templates = []string{managedTemplate, commonTemplate, leafTemplate, parentTemplate}

func queueKey(path, name string) string { return prefix + path + "." + name }

// readTree follows the lists of children down from root, and reports whether they make a tree. If root has no children
// it gets one, default, with all the capacity.
func (l *loader) readTree() bool {
	const root = sched.RootName
	if !l.declare(root, 1) {
		return false
	}
	if !l.isDeclaredLeaf(root) {
		return true
	}
	const only = root + "." + yarn.DefaultQueue
	for _, key := range l.r.Names(prefix + root + ".") {
		if who, _, ok := l.split(key); ok && who.path != root && who.path != only {
			l.fail(key, "this is for queue "+who.path+", but root has no children", "list them in "+queueKey(root, childrenKey))
			return false
		}
	}
	l.declared[root] = []string{yarn.DefaultQueue}
	l.edits[keyOwner{path: only}] = []edit{{capacityKey, queueKey(only, capacityKey), func(s *spec) { s.configured = hundredPercent }}}
	return l.declare(only, 2)
}

func (l *loader) declare(path string, depth int) (ok bool) {
	key := queueKey(path, childrenKey)
	names := l.r.List(key, "")
	if len(names) > 0 && depth == maxDepth {
		l.fail(key, fmt.Sprintf("queues are nested more than %d deep", maxDepth), "flatten the tree")
		return false
	}
	l.declared[path] = nil
	l.paths = append(l.paths, path)
	ok = true
	for _, name := range names {
		switch _, seen := l.declared[path+"."+name]; {
		case !validName(name):
			l.fail(key, fmt.Sprintf("%.80q cannot be the name of a queue", name), "list short names without dots, and separate them with commas")
			ok = false
		case seen:
			l.warn(key, name+" is listed twice", "list it once")
		default:
			l.declared[path] = append(l.declared[path], name)
			childOK := l.declare(path+"."+name, depth+1)
			ok = ok && childOK
		}
	}
	return ok
}

func (l *loader) switchedOn(path, name string) bool {
	return strings.EqualFold(l.r.String(queueKey(path, name), ""), "true")
}

func (l *loader) isDeclaredLeaf(path string) bool {
	children, declared := l.declared[path]
	return declared && len(children) == 0 && !l.switchedOn(path, managedKey) && !l.switchedOn(path, flexibleKey)
}

// nearestDeclared returns the longest prefix of path that is a configured queue.
func (l *loader) nearestDeclared(path string) string {
	end := len(sched.RootName)
	for name := range strings.SplitSeq(strings.TrimPrefix(path[end:], "."), ".") {
		if _, ok := l.declared[path[:end]+"."+name]; !ok {
			break
		}
		end += 1 + len(name)
	}
	return path[:end]
}

// split cuts a key under root into its owner and the name of a setting. Both may hold dots, so it tries each cut from
// the deepest configured queue on. If none gives a known setting, it returns that queue and the rest of the key.
func (l *loader) split(key string) (who keyOwner, name string, ok bool) {
	rest := strings.TrimPrefix(key, prefix)
	start := len(l.nearestDeclared(rest[:strings.LastIndex(rest, ".")]))
	for end, depth := start, 0; depth < maxDepth; depth++ {
		who = keyOwner{path: rest[:end]}
		name = rest[end+1:]
		for _, template := range templates {
			if inner, found := strings.CutPrefix(name, template); found {
				who.template = template
				name = inner
				break
			}
		}
		_, ok = settingNamed(name)
		dot := strings.Index(name, ".")
		if ok || who.template != "" {
			return who, name, ok
		} else if dot < 0 {
			break
		}
		end += 1 + dot
	}
	return keyOwner{path: rest[:start]}, rest[start+1:], false
}

// readKeys visits every key that is not read by name. Each becomes an edit or earns a warning.
func (l *loader) readKeys() {
	l.known = append(l.known, mapping.Keys...)
	for _, p := range l.source.Prefix(prefix) {
		blank := p.Value == "" || strings.TrimSpace(p.Value) == "" && !blankMeansNone(p.Name)
		switch {
		case blank, slices.Contains(l.known, p.Name):
		case strings.HasPrefix(p.Name, prefix+sched.RootName+"."):
			l.readQueueKey(p.Name)
		default:
			l.readClusterKey(p.Name)
		}
	}
}

// blankMeansNone reports whether a value of one space means "nobody" or "no label" for a key. An empty value always
// means "not set".
func blankMeansNone(key string) bool {
	return strings.Contains(key, ".acl_") || strings.HasSuffix(key, "."+labelsKey) || strings.HasSuffix(key, "."+defaultLabelKey)
}

func (l *loader) readQueueKey(key string) {
	who, name, ok := l.split(key)
	if !ok {
		l.unknown(key, prefix+who.path+"."+who.template, name, slices.Sorted(maps.Keys(queueSettings)))
		return
	}
	setting, _ := settingNamed(name)
	_, declared := l.declared[who.path]
	leaf := l.isDeclaredLeaf(who.path)
	switch {
	case !declared && !l.mayAppear(who):
		l.orphan(key, who, name)
	case who.template != "" && declared && !l.switchedOn(who.path, switchOf(who.template)):
		l.warn(key, "ignored, since "+who.path+" makes no queues from this template",
			"set "+queueKey(who.path, switchOf(who.template))+" to true")
	case who.template == "" && declared && !leaf && setting.scope == leaves:
		l.warn(key, "ignored: it is a setting for a leaf, and "+who.path+" is a parent", "set it on each leaf under "+who.path)
	case who.template == "" && leaf && setting.scope == parents:
		l.warn(key, "ignored: it is a setting for a parent, and "+who.path+" is a leaf", "remove it")
	default:
		if apply := setting.parse(l, key); apply != nil {
			l.edits[who] = append(l.edits[who], edit{name, key, apply})
		}
		if who.template != "" || name == priorityACLKey {
			l.texts[key] = l.r.Raw(key, "")
		}
	}
}

// switchOf returns the setting that turns on the kind of auto-creation that uses a template.
func switchOf(template string) string {
	if template == managedTemplate {
		return managedKey
	}
	return flexibleKey
}

// mayAppear reports whether a key for a queue that is not configured could apply to an auto-created one.
func (l *loader) mayAppear(who keyOwner) bool {
	if strings.HasSuffix(who.path, "."+wildcard) {
		return who.template != "" && who.template != managedTemplate
	}
	return l.switchedOn(l.nearestDeclared(who.path), flexibleKey)
}

// orphan handles a key for a queue that is not in the tree, and cannot be auto-created.
func (l *loader) orphan(key string, who keyOwner, name string) {
	if name == stateKey && who.template == "" && strings.EqualFold(l.r.String(key, ""), "STOPPED") {
		l.retired[who.path] = true // this lets a refresh stop and delete it in one step
		return
	}
	parent := l.nearestDeclared(who.path)
	missing, _, _ := strings.Cut(who.path[len(parent)+1:], ".")
	fix := fmt.Sprintf("add %s to %s, or remove this", missing, queueKey(parent, childrenKey))
	if meant := conf.Nearest(missing, l.declared[parent]); meant != "" {
		fix += ", unless you meant " + parent + "." + meant
	}
	l.warnOnce("orphan "+who.path, key, "ignored, since "+who.path+" is not in the tree", fix)
}

func (l *loader) readClusterKey(key string) {
	name := strings.TrimPrefix(key, prefix)
	if user, ok := cutAround(name, "user.", "."+parallelKey); ok {
		l.parallelByUser[user] = userParallelLimit{l.count(key, unlimited), key}
		return
	}
	for _, other := range otherClusterKeys {
		if strings.HasPrefix(name, other.start) {
			other.note(l, key)
			return
		}
	}
	if who, _, ok := l.split(prefix + sched.RootName + "." + name); ok && slices.Contains(l.paths, who.path) && who.path != sched.RootName {
		l.warn(key, "ignored: a queue's path starts with root", "did you mean "+prefix+sched.RootName+"."+name+"?")
		return
	}
	var names []string
	for _, known := range l.known {
		names = append(names, strings.TrimPrefix(known, prefix))
	}
	l.unknown(key, prefix, name, names)
}

func (l *loader) unknown(key, under, name string, names []string) {
	fix := "remove it"
	if meant := conf.Nearest(name, names); meant != "" {
		fix = "did you mean " + under + meant + "?"
	}
	l.warn(key, "unknown setting, ignored", fix)
}

// cutAround returns the text between a prefix and a suffix, and whether both are there with something between them.
func cutAround(text, start, end string) (string, bool) {
	text, starts := strings.CutPrefix(text, start)
	text, ends := strings.CutSuffix(text, end)
	return text, starts && ends && text != ""
}

// otherClusterKeys are the prefixes of Hadoop's cluster-wide keys that have no effect in Heddle.
var otherClusterKeys = []struct {
	start string
	note  func(l *loader, key string)
}{
	{"multi-node-sorting.", (*loader).noteSorting},
	{"workflow-priority-mappings", missingUnless("false", "priority by workflow")},
	{"application.fail-fast", missingUnless("false", "refusing to start over an application whose queue has gone")},
	{"reservations-continue-look-all-nodes", missingUnless("true", "tying a request to its reserved nodes")},
}

// missingUnless warns of a feature that Heddle lacks, unless the value asks for what Heddle does anyway.
func missingUnless(harmless, feature string) func(l *loader, key string) {
	return func(l *loader, key string) {
		if !strings.EqualFold(l.r.String(key, ""), harmless) {
			l.warn(key, "ignored: "+feature+" is not implemented", "remove it")
		}
	}
}

// noteSorting accepts the one multi-node sorting policy that Hadoop ships, least used node first, because global mode
// does the same.
func (l *loader) noteSorting(key string) {
	switch value := l.r.String(key, ""); {
	case strings.HasSuffix(key, ".class") && className(value) != "ResourceUsageMultiNodeLookupPolicy":
		l.warn(key, "ignored: a Java class cannot sort the nodes", "set heddle.scheduler.node-policy to spread or pack")
	case strings.HasSuffix(key, ".sorting-interval.ms") && value != "0":
		l.r.Ignore(key, "ignored: the nodes are always in order")
	}
}
