package conf

import "path/filepath"

// Config returns what r reads, for a package that passes the whole configuration on to another program.
func (r *Reader) Config() *Config { return r.config }

// Directory returns the absolute path of the configuration directory, or "" if there is none.
func (c *Config) Directory() string {
	if dir, err := filepath.Abs(c.dir); c.dir != "" && err == nil {
		return dir
	}
	return c.dir
}

// Snapshot returns every property, with its ${variables} expanded. No name counts as read.
func (c *Config) Snapshot() map[string]string {
	unrecorded := c.Unrecorded()
	values := make(map[string]string, len(c.props))
	for name, p := range c.props {
		values[name], _ = unrecorded.expand(p.Value) // as in Lookup
	}
	return values
}

// Unrecorded returns a view of c whose look-ups do not count as reads. It is for a look at the settings of another program,
// which Audit should go on treating as unused.
func (c *Config) Unrecorded() *Config {
	view := *c
	view.usage = &usage{}
	return &view
}
