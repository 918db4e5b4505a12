package conf

import "maps"

// WithDefault returns a copy in which name has the value unless a file or an override sets it. References to
// ${name} see the value too.
func (c *Config) WithDefault(name, value string) *Config {
	next := c.sources
	next.base = map[string]string{name: value}
	maps.Copy(next.base, c.base)
	return next.build(c.entries, c.usage)
}
