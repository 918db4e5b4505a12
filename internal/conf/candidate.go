package conf

import (
	"fmt"
	"slices"
	"strings"
)

// A Candidate is the text of a file that has been sent to a daemon, to be tried in place of one of its own. Its sender
// may have no right to the daemon's files, variables or environment, so it cannot make the daemon read any more of those.
type Candidate struct {
	Name string // for messages
	Text []byte
}

// A replacement is the top element that stands for the file at a path.
type replacement struct {
	path string
	top  *Element
}

// WithCandidate returns a copy whose With and ReadXML find the candidate at path. Its top element must be topName. The
// settings in fixed, which should be those that lead to other files, must be as they are with the real file.
func (c *Config) WithCandidate(path string, candidate Candidate, topName string, fixed ...string) (*Config, error) {
	p := parser{sealed: true}
	top, err := p.parse(candidate.Name, candidate.Text)
	if err != nil {
		return nil, err
	}
	if top.Name != topName {
		return nil, &Error{
			At:      Property{File: top.File, Line: top.Line},
			Problem: fmt.Sprintf("the top element is <%.40s>, and the running scheduler reads <%s>", top.Name, topName),
			Fix:     "name a file of queues for that scheduler",
		}
	}
	entries, _ := readProperties(path) // a file that cannot be read sets nothing
	installed := c.build(slices.Concat(c.entries, entries), new(usage))
	const fix = "; or install the file, and try that"
	proposed := appendProperties(nil, top)
	for _, e := range proposed {
		// A value that ends in $ could begin a variable where it is substituted.
		if e.Value != installed.props[e.Name].Value && (strings.Contains(e.Value, "${") || strings.HasSuffix(e.Value, "$")) {
			return nil, &Error{At: e.Property, Problem: "a candidate file cannot add a variable", Fix: "write its value" + fix}
		}
	}
	tried := c.build(slices.Concat(c.entries, proposed), new(usage))
	for _, name := range fixed {
		was, _ := installed.Lookup(name)
		if now, _ := tried.Lookup(name); now.Value != "" && now.Value != was.Value {
			const problem = "a candidate file cannot change this setting, or a variable in it"
			return nil, &Error{At: Property{Name: name, File: now.File, Line: now.Line}, Problem: problem, Fix: "leave it as it is" + fix}
		}
	}
	next := c.sources
	next.replaced = &replacement{path, top}
	return next.build(c.entries, new(usage)), nil
}

// ReadXML is the function of that name, but for a file that a candidate replaces.
func (c *Config) ReadXML(path string) (*Element, error) {
	if c.replaces(path) {
		return c.replaced.top, nil
	}
	return ReadXML(path)
}

func (s sources) replaces(path string) bool { return s.replaced != nil && s.replaced.path == path }

func (s sources) properties(path string) ([]entry, error) {
	if s.replaces(path) {
		return appendProperties(nil, s.replaced.top), nil
	}
	return readProperties(path)
}
