package capacity

import (
	"fmt"
	"math"

	"heddle/internal/conf"
)

// loader is the state of one Load.
type loader struct {
	*Config
	r        *conf.Reader
	declared map[string][]string         // the names of each configured queue's children
	paths    []string                    // of those queues, parents first
	known    []string                    // the cluster-wide keys that have been read
	reported map[string]bool             // the errors and warnings given so far
	repeats  map[string]*repeatedWarning // by kind

	unreadable bool // some capacity could not be parsed, so sums of capacities are not checked
}

// markKnown records that a cluster-wide key is read by name, so that readKeys does not call it unknown. It returns the
// key.
func (l *loader) markKnown(key string) string {
	l.known = append(l.known, key)
	return key
}

// fail and warn report each problem once, though many queues may inherit the setting.
func (l *loader) fail(key, problem, fix string) {
	if l.firstReport(key + problem) {
		l.r.Fail(key, problem, fix)
	}
}

func (l *loader) warn(key, problem, fix string) {
	if l.firstReport(key + problem) {
		l.r.Warn(key, problem, fix)
	}
}

func (l *loader) firstReport(text string) bool {
	reported := l.reported[text]
	l.reported[text] = true
	return !reported
}

// integer reads a Java int.
func (l *loader) integer(key string, def int) int {
	return l.r.Int(key, def, math.MinInt32, math.MaxInt32)
}

// count reads a Java int that is not negative.
func (l *loader) count(key string, def int) int { return l.r.Int(key, def, 0, math.MaxInt32) }

// A repeatedWarning is the first warning of a kind, and the keys that have earned the same one.
type repeatedWarning struct {
	first   *conf.Error
	problem string // the first's text, without the count of the others
	keys    map[string]bool
}

// warnOnce is for a mistake that a file repeats for queue after queue. Only the first is reported, with a count of the
// others.
func (l *loader) warnOnce(kind, key, problem, fix string) {
	r := l.repeats[kind]
	if r == nil {
		l.r.Warn(key, problem, fix)
		warnings := l.r.Warnings()
		l.repeats[kind] = &repeatedWarning{first: warnings[len(warnings)-1], problem: problem, keys: map[string]bool{key: true}}
		return
	}
	r.keys[key] = true
	if len(r.keys) > 1 {
		r.first.Problem = fmt.Sprintf("%s (and %d more like it)", r.problem, len(r.keys)-1)
	}
}
