// Package conf reads Hadoop's XML configuration as Hadoop does, into properties
// that remember their file and line.
//
// Load gives an immutable Config. Each package parses its own settings from it,
// once, through a Reader, which collects every error so that one run shows them
// all. The Config notes which names were asked for, and when a daemon has parsed
// everything, Audit reports what is left: no setting is ignored in silence.
//
// Hadoop: Configuration and YarnConfiguration.
package conf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Config is a set of properties. It is safe for concurrent use.
type Config struct {
	sources
	entries        []entry // as the files gave them
	props          map[string]Property
	finals         map[string]Property // where each was first called final
	names          []string            // of props, sorted for lookups by prefix
	ignoredEntries []*Error            // entries that have no effect
	usage          *usage              // shared with copies
}

// usage records which names have been looked up, whether or not they are set.
type usage struct {
	read     sync.Map
	referred sync.Map // by a ${variable}, which does not mean that the setting is honoured
	harmless sync.Map // of those that a Reader was told to Ignore: an *Error that says why
}

func (u *usage) wasRead(name string) bool {
	_, ok := u.read.Load(name)
	return ok
}

// sources are what a Config is built from, in rising order of precedence.
type sources struct {
	dir       string
	base      map[string]string
	files     []string
	overrides []Property
	replaced  *replacement // see WithCandidate
}

// An entry is one <property>. With an empty value it sets nothing, but can still be final.
type entry struct {
	Property
	final bool
}

// Dir returns the configuration directory: flag, else YARN_CONF_DIR, else
// HADOOP_CONF_DIR, else "" for none.
func Dir(flag string) string {
	return cmp.Or(flag, os.Getenv("YARN_CONF_DIR"), os.Getenv("HADOOP_CONF_DIR"))
}

// Load reads core-site.xml, yarn-site.xml and resource-types.xml from dir, and
// puts the key=value overrides on top, even of final properties. Any of the
// files may be missing. An empty dir means no files.
func Load(dir string, overrides []string) (*Config, error) {
	return completeOrNil(LoadReadable(dir, overrides))
}

func completeOrNil(c *Config, err error) (*Config, error) {
	if err != nil {
		return nil, err
	}
	return c, nil
}

// LoadReadable is Load for a caller that reports mistakes. If some of the files cannot be read, it returns a Config
// of the others along with the error.
func LoadReadable(dir string, overrides []string) (*Config, error) {
	s := sources{dir: dir, files: []string{"core-site.xml", "yarn-site.xml", "resource-types.xml"}}
	for _, o := range overrides {
		name, value, ok := strings.Cut(o, "=")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return nil, fmt.Errorf("-D %q is not a setting; write -D key=value", o)
		}
		s.overrides = append(s.overrides, Property{Name: currentName(name), Value: value, File: "-D"})
	}
	return s.load(new(usage))
}

// FromMap returns a Config that holds exactly the given values.
func FromMap(values map[string]string) *Config {
	return sources{base: maps.Clone(values)}.build(nil, new(usage))
}

// With returns a copy with one more file on top, below the overrides. A
// relative name is looked for in the configuration directory. The file may be
// missing; Path and os.Stat tell.
func (c *Config) With(file string) (*Config, error) {
	next := c.sources
	next.files = append(slices.Clip(next.files), file)
	entries, err := c.properties(c.Path(file))
	if err != nil {
		return nil, err
	}
	return next.build(slices.Concat(c.entries, entries), c.usage), nil
}

// WithDefault returns a copy in which name has the value unless a file or an override sets it. References to
// ${name} see the value too.
func (c *Config) WithDefault(name, value string) *Config {
	next := c.sources
	next.base = map[string]string{name: value}
	maps.Copy(next.base, c.base)
	return next.build(c.entries, c.usage)
}

// Reload reads the same sources afresh, and leaves c as it is.
func (c *Config) Reload() (*Config, error) { return completeOrNil(c.load(c.usage)) }

// Path returns where a file that the configuration names is looked for, or ""
// if its name is relative and there is no configuration directory.
func (s sources) Path(file string) string {
	switch {
	case filepath.IsAbs(file):
		return file
	case s.dir == "":
		return ""
	}
	return filepath.Join(s.dir, file)
}

func (s sources) load(u *usage) (*Config, error) {
	if err := checkDir(s.dir); err != nil {
		return nil, err
	}
	var all []entry
	var errs []error
	for _, file := range s.files {
		entries, err := readProperties(s.Path(file))
		all = append(all, entries...)
		errs = append(errs, err)
	}
	return s.build(all, u), errors.Join(errs...)
}

func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	const fix = "point --conf, YARN_CONF_DIR or HADOOP_CONF_DIR at the directory that holds yarn-site.xml"
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &Error{At: Property{File: dir}, Problem: "no such configuration directory", Fix: fix}
	case err == nil && !info.IsDir():
		return &Error{At: Property{File: dir}, Problem: "not a directory", Fix: fix}
	}
	return err
}

// build layers the entries: the last value wins, unless an earlier one was final.
func (s sources) build(entries []entry, u *usage) *Config {
	c := &Config{sources: s, entries: entries, props: make(map[string]Property, len(entries)), usage: u}
	for name, value := range s.base {
		c.props[name] = Property{Name: name, Value: value}
	}
	c.finals = map[string]Property{}
	for _, e := range entries {
		final, locked := c.finals[e.Name]
		switch {
		case e.Value == "":
		case e.Name == "":
			c.ignoreEntry(e, "a property without a name is ignored", "give it a <name>")
		case !locked:
			c.props[e.Name] = e.Property
		case e.Value != c.props[e.Name].Value:
			c.ignoreEntry(e, "ignored, because it is final at "+final.location(), "change it there")
		}
		if e.final && !locked {
			c.finals[e.Name] = e.Property
		}
	}
	for _, p := range s.overrides {
		c.props[p.Name] = p
	}
	c.names = slices.Sorted(maps.Keys(c.props))
	return c
}

func (c *Config) ignoreEntry(e entry, problem, fix string) {
	c.ignoredEntries = append(c.ignoredEntries, &Error{At: e.Property, Problem: problem, Fix: fix})
}

// Lookup returns the named property, with its ${variables} expanded and its
// value untrimmed, and whether it is set. The name counts as read.
func (c *Config) Lookup(name string) (Property, bool) {
	p, ok := c.unexpanded(name)
	p.Value, _ = c.expand(p.Value) // variables that refer to each other stay unexpanded here; a Reader reports them
	return p, ok
}

// IsFinal reports whether a file has called the named property final.
func (c *Config) IsFinal(name string) bool {
	_, final := c.finals[name]
	return final
}

func (c *Config) unexpanded(name string) (Property, bool) {
	c.usage.read.LoadOrStore(name, nil)
	if p, ok := c.props[name]; ok {
		return p, true
	}
	return Property{Name: name}, false
}

// Names returns, sorted, the names that are set and start with prefix. They do
// not count as read.
func (c *Config) Names(prefix string) []string {
	from, _ := slices.BinarySearch(c.names, prefix)
	to := from
	for to < len(c.names) && strings.HasPrefix(c.names[to], prefix) {
		to++
	}
	return slices.Clone(c.names[from:to])
}

// Prefix looks up every property whose name starts with prefix, in order of name.
func (c *Config) Prefix(prefix string) []Property {
	var found []Property
	for _, name := range c.Names(prefix) {
		p, _ := c.Lookup(name)
		found = append(found, p)
	}
	return found
}

// Unread returns the properties under prefix that nobody has looked up, in order of name.
func (c *Config) Unread(prefix string) []Property {
	var found []Property
	for _, name := range c.Names(prefix) {
		if !c.usage.wasRead(name) {
			found = append(found, c.props[name])
		}
	}
	return found
}
