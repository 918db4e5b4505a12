package conf

import (
	"errors"
	"maps"
	"slices"
)

// ReadValues gives the properties of one file, with their ${variables} unexpanded. A missing file has none.
func ReadValues(path string) (map[string]string, error) {
	entries, err := readProperties(path)
	return valuesOf(entries), err
}

// ParseValues is ReadValues for a file's text, which may include no other file. The name is for messages.
func ParseValues(name string, text []byte) (map[string]string, error) {
	p := parser{sealed: true}
	top, err := p.parse(name, text)
	if err != nil {
		return nil, err
	}
	return valuesOf(appendProperties(nil, top)), nil
}

func valuesOf(entries []entry) map[string]string {
	values := map[string]string{}
	for name, p := range (sources{}).build(entries, nil).props {
		values[name] = p.Value
	}
	return values
}

// StoredValues is what messages and /conf give as the file of a property that WithValues has set.
const StoredValues = "scheduler-conf"

// WithValues returns a copy whose With finds the values at path, in place of the file there.
func (c *Config) WithValues(path string, values map[string]string) *Config {
	return c.replacing(path, elementOf(values))
}

func elementOf(values map[string]string) *Element {
	top := &Element{Name: "configuration", File: StoredValues}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		attributes := map[string]string{"name": name, "value": values[name]}
		top.Children = append(top.Children, &Element{Name: "property", Attr: attributes, File: StoredValues})
	}
	return top
}

// CheckChange is the check of WithCandidate, for values that a caller wants in place of those that WithValues was given before.
// It also refuses a value that would have no effect.
func (c *Config) CheckChange(before, after map[string]string, fixed ...string) error {
	p := proposal{site: c, subject: "a change", otherwise: "or put it in the queue file, and run `heddle schedulerconf -format`"}
	proposed := appendProperties(nil, elementOf(after))
	tried, errs := p.check(appendProperties(nil, elementOf(before)), proposed, fixed)
	for _, e := range proposed {
		if winner := tried.props[e.Name]; e.Value != before[e.Name] && e.Value != winner.Value {
			errs = append(errs, &Error{At: e.Property, Problem: "it is final in a site file, or set by -D", Fix: "change it there"})
		}
	}
	return errors.Join(errs...)
}
