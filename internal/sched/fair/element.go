package fair

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// A loader reads one allocation file, and collects all that is wrong with it.
type loader struct {
	settings sched.Settings
	config   *Config

	failures, warnings []*conf.Error
	repeats            map[string]*repeatedWarning
}

// A repeatedWarning is the first warning of a kind and a count of the others, so that the report on a file of a
// thousand queues stays readable.
type repeatedWarning struct {
	first *conf.Error
	more  int
}

// An element is a part of the file, and what it belongs to: "queue root.a", "user ann", or "" for the whole file.
type element struct {
	*conf.Element
	owner string
}

// nameOf names an element for a message, such as "weight of queue root.a".
func nameOf(name, owner string) string {
	switch {
	case owner == "":
		return name
	case name == "queue", name == "pool", name == "user":
		return owner
	}
	return name + " of " + owner
}

func (e element) text() string { return strings.TrimSpace(e.Text) }

func (e element) problem(problem, fix string) *conf.Error {
	at := conf.Property{Name: nameOf(e.Name, e.owner), Value: e.text(), File: e.File, Line: e.Line}
	return &conf.Error{At: at, Problem: problem, Fix: fix}
}

func (l *loader) fail(e element, problem, fix string) {
	l.failures = append(l.failures, e.problem(problem, fix))
}

func (l *loader) warn(e element, problem, fix string) {
	l.warnings = append(l.warnings, e.problem(problem, fix))
}

// warnOnce is like warn, but reports only the first element of a name that has the problem, with a count of the others.
func (l *loader) warnOnce(e element, problem, fix string) {
	kind := e.Name + " " + problem
	if r := l.repeats[kind]; r != nil {
		r.more++
		return
	}
	l.warn(e, problem, fix)
	if l.repeats == nil {
		l.repeats = map[string]*repeatedWarning{}
	}
	l.repeats[kind] = &repeatedWarning{first: l.warnings[len(l.warnings)-1]}
}

// inOrder returns the warnings and failures, sorted by file and line.
func (l *loader) inOrder() (warnings []*conf.Error, failures []error) {
	for _, r := range l.repeats {
		if r.more > 0 {
			r.first.Problem += fmt.Sprintf(" (and %d more like it)", r.more)
		}
	}
	byPosition := func(a, b *conf.Error) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	}
	slices.SortStableFunc(l.warnings, byPosition)
	slices.SortStableFunc(l.failures, byPosition)
	for _, failure := range l.failures {
		failures = append(failures, failure)
	}
	return l.warnings, failures
}

// fields are the settings directly inside an element, by name.
type fields map[string]element

// put stores e under name. The later of two wins, as in Hadoop.
func (l *loader) put(f fields, name string, e element) {
	if earlier, ok := f[name]; ok && (earlier.Text != e.Text || len(e.Children) > 0) {
		l.warn(e, fmt.Sprintf("replaces the one at line %d", earlier.Line), "keep only one")
	}
	f[name] = e
}

// number reads what Java's parseDouble does, such as the -1.0f of Hadoop's guide.
func (l *loader) number(e element) (value float64, ok bool) {
	value, err := strconv.ParseFloat(strings.TrimRight(e.text(), "fFdD"), 32)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		l.fail(e, fmt.Sprintf("%.40q is not a number", e.text()), "write one such as 2 or 0.5")
		return 0, false
	}
	return value, true
}

func (l *loader) appLimit(e element) maxRunningApps {
	count, err := strconv.ParseInt(e.text(), 10, 32)
	switch {
	case err != nil:
		l.fail(e, fmt.Sprintf("%.40q is not a count", e.text()), fmt.Sprintf("write a whole number from 0 to %d", noAppLimit))
	case count < 0:
		l.warn(e, "a negative limit lets no application run", "for no limit, remove it")
	}
	return maxRunningApps{max: int(max(count, 0)), setting: l.config.setting(e.Name, e.owner)}
}

// checkAttributes warns of unknown attributes, which Hadoop ignores silently.
func (l *loader) checkAttributes(e element, known ...string) {
	for _, name := range slices.Sorted(maps.Keys(e.Attr)) {
		switch {
		case slices.Contains(known, name):
		case slices.Contains(queueFields, name):
			l.warnOnce(e, "the attribute "+name+" is ignored", "write it as an element, <"+name+">")
		default:
			l.warnOnce(e, "the attribute "+name+" is unknown, ignored", suggest(name, known))
		}
	}
}

func suggest(name string, known []string) string {
	if nearest := conf.Nearest(name, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return ""
}
