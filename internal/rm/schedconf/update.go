package schedconf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// An Update is a request to change the configuration. In its values, an empty one removes the property.
// Hadoop: SchedConfUpdateInfo.
type Update struct {
	Remove []string // paths
	Add    []QueueUpdate
	Update []QueueUpdate
	Global map[string]string // by whole keys
}

// A QueueUpdate sets properties of one queue, by the part of their keys that follows its path. Hadoop: QueueConfigInfo.
type QueueUpdate struct {
	Path   string
	Params map[string]string
}

// maxQueues bounds the queues that one Update names, since each removal visits every key.
const maxQueues = 2000

// maxListedQueues bounds the queues to which updates can grow a configuration. A name of a few bytes costs the scheduler kilobytes.
const maxListedQueues = 20_000

// Paths are those of all the queues that it names.
func (u *Update) Paths() []string {
	paths := slices.Clone(u.Remove)
	for _, queue := range slices.Concat(u.Add, u.Update) {
		paths = append(paths, queue.Path)
	}
	return paths
}

// Apply removes, adds and updates the queues, in that order, and then sets the global properties. With an error, which joins every
// problem, the values have the parts that could be applied. Hadoop: ConfigurationUpdateAssembler.
func (u *Update) Apply(current Values) (Values, error) {
	if named := len(u.Paths()); named > maxQueues {
		return current, fmt.Errorf("the change names %d queues, and may name %d; split it", named, maxQueues)
	}
	values := Values{}
	maps.Copy(values, current)
	var errs []error
	for _, path := range u.Remove {
		errs = append(errs, values.remove(path))
	}
	for _, queue := range u.Add {
		errs = append(errs, values.add(queue))
	}
	for _, queue := range u.Update {
		errs = append(errs, values.update(queue))
	}
	errs = append(errs, values.setAll("", u.Global))
	if listed := values.listedQueues(); listed > max(maxListedQueues, current.listedQueues()) {
		return current, fmt.Errorf("the change would make %d queues, and may make %d; have queues created on demand", listed, maxListedQueues)
	}
	return values, errors.Join(errs...)
}

// listedQueues is at least the number of queues below root, and builds no tree.
func (v Values) listedQueues() (count int) {
	for key, names := range v {
		if strings.HasSuffix(key, "."+childrenName) {
			count += len(conf.SplitList(names))
		}
	}
	return count
}

func checkPath(path string) error {
	names := strings.Split(path, ".")
	isBad := func(name string) bool {
		return name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, ",\n")
	}
	if names[0] != root || len(names) > maxDepth || len(path) > MaxKeyBytes || slices.ContainsFunc(names, isBad) {
		return fmt.Errorf("%.200q is not the path of a queue; write it in full, as in root.etl", path)
	}
	return nil
}

// The refusals of remove and add begin with Hadoop's words, which scripts look for.
const (
	notFound      = "Queue %s not found; `heddle queue -list all` lists the queues"
	cannotRemove  = "Can't remove queue root"
	alreadyExists = "Can't add existing queue %s; update it instead"
	noParent      = "Can't add invalid queue %s, since %s does not exist; add that first"
)

func (v Values) has(path string) bool {
	parent, name := yarn.SplitQueuePath(path)
	return path == root || slices.Contains(v.children(parent), name) && v.has(parent)
}

func (v Values) remove(path string) error {
	switch err := checkPath(path); {
	case err != nil:
		return err
	case path == root:
		return yarn.ErrRefused.Errorf(cannotRemove)
	case !v.has(path):
		return yarn.ErrRefused.Errorf(notFound, path)
	}
	parent, name := yarn.SplitQueuePath(path)
	v.setChildren(parent, slices.DeleteFunc(v.children(parent), func(sibling string) bool { return sibling == name }))
	maps.DeleteFunc(v, func(key, _ string) bool { return belongsTo(key, path) })
	return nil
}

func (v Values) add(queue QueueUpdate) error {
	parent, name := yarn.SplitQueuePath(queue.Path)
	switch err := checkPath(queue.Path); {
	case err != nil:
		return err
	case v.has(queue.Path):
		return yarn.ErrRefused.Errorf(alreadyExists, queue.Path)
	case !v.has(parent):
		return yarn.ErrRefused.Errorf(noParent, queue.Path, parent)
	}
	v.setChildren(parent, append(v.children(parent), name))
	return v.update(queue)
}

// setChildren drops the ordering policy of a queue that turns from a leaf into a parent or back, since the two have different ones.
func (v Values) setChildren(path string, names []string) {
	if len(names) == 0 || len(v.children(path)) == 0 {
		delete(v, queueKey(path, orderingName))
	}
	v.set(queueKey(path, childrenName), strings.Join(names, ","))
}

// update takes a queue that is not configured too, which may be one that is created on demand.
func (v Values) update(queue QueueUpdate) error {
	if err := checkPath(queue.Path); err != nil {
		return err
	}
	return v.setAll(queueKey(queue.Path, ""), queue.Params)
}

// MaxKeyBytes bounds a key that an Update sets.
const MaxKeyBytes = 1024

func (v Values) setAll(prefix string, params map[string]string) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(params)) {
		key := prefix + strings.TrimSpace(name)
		switch {
		case key == prefix || len(key) > MaxKeyBytes || !isText(key):
			errs = append(errs, fmt.Errorf("%.200q cannot be a key; give a name of at most %d bytes", key, MaxKeyBytes))
		case !isText(params[name]):
			errs = append(errs, fmt.Errorf("%s: the value has a control character, or is not UTF-8; remove that", key))
		default:
			v.set(key, params[name])
		}
	}
	return errors.Join(errs...)
}

// isText reports whether XML can hold the text.
func isText(text string) bool {
	isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\t' && c != '\n' && c != '\r' }
	return utf8.ValidString(text) && !strings.ContainsFunc(text, isControl)
}

// WithDefaultQueue writes out the queue that root has when none is configured, so that it stays when another is added.
func (v Values) WithDefaultQueue() Values {
	values := Values{queueKey(root, childrenName): "default", queueKey(root+".default", "capacity"): "100"}
	maps.Copy(values, v)
	return values
}
