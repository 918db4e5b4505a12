package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"go.yaml.in/yaml/v3"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// A value is one node of the YAML document, which may be absent. Reading a bad one records the error and gives the
// default, so that the code which reads a section is a plain list of its keys.
type value struct {
	node *yaml.Node // nil if absent
	key  string
	line int
	errs *[]*conf.Error
}

func (v value) given() bool { return v.node != nil }

func (v value) is(kind yaml.Kind) bool { return v.given() && v.node.Kind == kind }

func (v value) fail(fix, format string, args ...any) {
	*v.errs = append(*v.errs, &conf.Error{At: conf.Property{Name: v.key, Line: v.line}, Problem: fmt.Sprintf(format, args...), Fix: fix})
}

func (v value) child(key string, line int, node *yaml.Node) value {
	return value{cmp.Or(node.Alias, node), key, line, v.errs}
}

// wrongForm refuses a value of the wrong form.
func (v value) wrongForm(wanted string) {
	found := fmt.Sprintf("%.80q", v.node.Value)
	switch {
	case v.is(yaml.MappingNode):
		found = "a set of keys"
	case v.is(yaml.SequenceNode) && len(v.node.Content) == 0:
		found = "an empty list"
	case v.is(yaml.SequenceNode):
		found = "a list"
	case v.node.Value == "":
		found = "an empty value"
	}
	v.fail("give "+wanted, "%s does not fit here", found)
}

// entries reads a mapping whose keys the user chooses.
func (v value) entries(wanted string) (entries []value) {
	if !v.is(yaml.MappingNode) {
		if v.given() {
			v.wrongForm(wanted)
		}
		return nil
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		entry := v.child(pair[0].Value, pair[0].Line, pair[1])
		if first, twice := lines[entry.key]; twice {
			entry.fail("remove one, or begin a new item with a dash", "it is given on line %d too", first)
			continue
		}
		lines[entry.key] = entry.line
		entries = append(entries, entry)
	}
	return entries
}

// A section is a mapping with a fixed set of keys.
type section struct {
	value
	entries   []value
	hasErrors bool // a key that seems to be missing may then only be misspelt, and is not reported
}

func (v value) section(keys ...string) section {
	before := len(*v.errs)
	s := section{value: v, entries: v.entries("some of the keys " + strings.Join(keys, ", ") + ", each followed by a colon and a space")}
	for _, entry := range s.entries {
		if entry.key == "<<" {
			entry.fail("write the keys out, or let an alias stand for a whole value, as in stages: *usual", "keys cannot be merged in")
		} else if !slices.Contains(keys, entry.key) {
			entry.fail(suggest(entry.key, keys, "the keys here are "+strings.Join(keys, ", ")), "this key is not known in %s",
				cmp.Or(v.key, "a workload"))
		}
	}
	s.hasErrors = len(*v.errs) > before
	return s
}

func (s section) get(key string) value {
	for _, entry := range s.entries {
		if entry.key == key {
			return entry
		}
	}
	return value{nil, key, s.line, s.errs}
}

func (s section) required(key, example string) value {
	v := s.get(key)
	if !v.given() && !s.hasErrors {
		s.fail(fmt.Sprintf("add it, as in %s: %s", key, example), "%s is missing", key)
	}
	return v
}

// one returns the only one of the keys that is given.
func (s section) one(keys ...string) (found value) {
	for _, key := range keys {
		if v := s.get(key); v.given() && found.given() {
			v.fail("keep one of them", "it cannot be combined with %s", found.key)
		} else if v.given() {
			found = v
		}
	}
	if !found.given() && s.given() && !s.hasErrors {
		s.fail("add one of "+strings.Join(keys, ", "), "it says too little")
	}
	return found
}

// list reads a sequence. A single item counts as a list of one.
func (v value) list() (items []value) {
	switch {
	case !v.given():
		return nil
	case !v.is(yaml.SequenceNode):
		return []value{v}
	case len(v.node.Content) == 0:
		v.wrongForm("at least one item")
	}
	for _, item := range v.node.Content {
		items = append(items, v.child(v.key, item.Line, item))
	}
	return items
}

// scalar reads the text as it was typed, so that a user named "no" or a queue named 010 keeps that name.
func scalar[T any](v value, def T, wanted string, parse func(string) (T, bool)) T {
	if !v.given() {
		return def
	}
	if v.is(yaml.ScalarNode) && v.node.Value != "" {
		if parsed, ok := parse(v.node.Value); ok {
			return parsed
		}
	}
	v.wrongForm(wanted)
	return def
}

func (v value) text(def string) string {
	return scalar(v, def, "a name or other text", func(text string) (string, bool) { return text, true })
}

func (v value) texts() (texts []string) {
	for _, item := range v.list() {
		if text := item.text(""); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (v value) flag(def bool) bool {
	return scalar(v, def, "true or false", func(text string) (bool, bool) {
		return strings.EqualFold(text, "true"), strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	})
}

func (v value) integer(def, lo, hi int) int {
	return scalar(v, def, fmt.Sprintf("a whole number from %d to %d, in digits alone", lo, hi), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && lo <= n && n <= hi
	})
}

// megabytes requires a unit: a bare 4 is meant as gigabytes as often as a bare 4096 is meant as megabytes.
func (v value) megabytes(def int64) int64 {
	return scalar(v, def, "a size with its unit, such as 512m or 2g", func(text string) (int64, bool) {
		bytes, err := units.RAMInBytes(text)
		_, bare := strconv.ParseFloat(text, 64)
		return (bytes + units.MiB - 1) / units.MiB, err == nil && bare != nil && bytes >= units.MiB && bytes <= yarn.MaxAmount*units.MiB
	})
}

func (v value) duration(def time.Duration) time.Duration {
	return scalar(v, def, "a time with its unit, such as 500ms, 90s, 5m or 1h30m, of at most 8784h", func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0 && d <= Longest
	})
}

func (v value) durations() (lengths []time.Duration) {
	for _, item := range v.list() {
		lengths = append(lengths, item.duration(0))
	}
	if len(lengths) == 0 {
		return []time.Duration{0}
	}
	return lengths
}

func (v value) distribution() Distribution {
	if !v.is(yaml.MappingNode) {
		return cyclic(v.durations()...)
	}
	kinds := []string{"uniform", "exponential", "lognormal"}
	before := len(*v.errs)
	switch kind := v.section(kinds...).one(kinds...); kind.key {
	case "uniform":
		if ends := kind.durations(); len(ends) == 2 && ends[0] <= ends[1] {
			return uniform(ends[0], ends[1])
		} else if len(*v.errs) == before {
			kind.fail("write it as in uniform: [30s, 2m]", "it takes the shortest time and then the longest")
		}
	case "exponential":
		return exponential(float64(kind.duration(0)))
	case "lognormal":
		s := kind.section("median", "p95")
		median := s.required("median", "1m").duration(1)
		p95 := s.required("p95", "5m").duration(Longest)
		if median > 0 && median <= p95 {
			return lognormal(median, p95)
		}
		kind.fail("write it as in lognormal: {median: 1m, p95: 5m}", "the median must be above 0, and not above p95")
	}
	return cyclic(0)
}

// rate reads a rate such as 30/h, and returns the gaps of a Poisson process.
func (v value) rate() Distribution {
	return scalar(v, cyclic(time.Hour), "a number per s, m or h, such as 30/h, of at most 100/s", func(text string) (Distribution, bool) {
		number, unit, _ := strings.Cut(text, "/")
		count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		gap := float64(map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}[strings.TrimSpace(unit)]) / count
		return exponential(gap), err == nil && count > 0 && gap >= float64(10*time.Millisecond)
	})
}
