package conf

import (
	"errors"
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
	check := proposal{site: c, subject: "a candidate file", otherwise: "or install the file, and try that"}
	if _, errs := check.check(entries, appendProperties(nil, top), fixed); errs != nil {
		return nil, errors.Join(errs...)
	}
	return c.replacing(path, top), nil
}

// replacing gives the copy a record of reads of its own, which a sender's names would otherwise grow for ever.
func (c *Config) replacing(path string, top *Element) *Config {
	next := c.sources
	next.replaced = &replacement{path, top}
	return next.build(c.entries, new(usage))
}

// A proposal is properties that a caller wants in place of those that an operator has installed on top of the site's.
type proposal struct {
	site               *Config
	subject, otherwise string // for messages: what it is, and another way to get it
}

// check lists the ways in which the proposed entries would make the daemon read more than the installed ones do.
// It also returns the site's configuration with the proposed entries.
func (p proposal) check(installed, proposed []entry, fixed []string) (after *Config, errs []error) {
	after = p.site.build(slices.Concat(p.site.entries, proposed), new(usage))
	refuse := func(at Property, problem, fix string) {
		at.Value = ""
		errs = append(errs, &Error{At: at, Problem: p.subject + " cannot " + problem, Fix: fix + "; " + p.otherwise})
	}
	old := valuesOf(installed)
	for _, e := range proposed {
		// A value that ends in $ could begin a variable where it is substituted.
		if e.Value != old[e.Name] && (strings.Contains(e.Value, "${") || strings.HasSuffix(e.Value, "$")) {
			refuse(e.Property, "add a variable", "write its value")
		}
	}
	if errs != nil {
		return after, errs
	}
	before := p.site.build(slices.Concat(p.site.entries, installed), new(usage))
	for _, name := range fixed {
		was, _ := before.Lookup(name)
		if now, _ := after.Lookup(name); now.Value != "" && now.Value != was.Value {
			refuse(now, "change this setting, or a variable in it", "leave it as it is")
		}
	}
	// A value that is substituted can become part of a variable's name, as b's does in ${a${b}}.
	for _, name := range after.names {
		allowed := slices.Concat(before.variablesOf(name), p.site.variablesOf(name))
		if slices.ContainsFunc(after.variablesOf(name), func(variable string) bool { return !slices.Contains(allowed, variable) }) {
			refuse(after.props[name], "choose which variables this setting reads", "leave the variables in it as they are")
		}
	}
	return after, errs
}

// variablesOf names the variables that the expansion of a property looks up.
func (c *Config) variablesOf(name string) (variables []string) {
	_, _ = expandWith(c.props[name].Value, func(variable string) (string, bool) { // a Reader reports a loop
		variables = append(variables, variable)
		return c.variable(variable)
	})
	return variables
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
