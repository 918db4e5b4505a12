package dfs

import (
	"maps"
	"regexp"

	"heddle/internal/conf"
	"heddle/internal/keyvalue"
)

// Export gives the settings that a client passes to its AM, which say where its file systems are. They travel in a container's
// environment, so they hold no secret: the AM takes those from its node's configuration.
func Export(c *conf.Config) map[string]string {
	values := Values(c, exportedPrefixes...)
	secretName := regexp.MustCompile(conf.AlwaysSensitive)
	withPassword := regexp.MustCompile(`://[^/\s]*:\S*@`)
	maps.DeleteFunc(values, func(name, value string) bool { return secretName.MatchString(name) || withPassword.MatchString(value) })
	return values
}

// Values gives the properties whose names have one of the prefixes.
func Values(c *conf.Config, prefixes ...string) map[string]string {
	values := map[string]string{}
	for _, prefix := range prefixes {
		for _, p := range c.Prefix(prefix) {
			values[p.Name] = p.Value
		}
	}
	return values
}

// Import gives the settings for a process in a container: those that its client has exported, on top of its node's files.
// Files that cannot be read are left out, since the exported settings are enough for most file systems.
func Import(exported map[string]string) Settings {
	c, _ := conf.LoadReadable(conf.Dir(""), keyvalue.Pairs(exported))
	if c == nil {
		c = conf.FromMap(exported)
	}
	if withHDFS, err := c.With("hdfs-site.xml"); err == nil {
		c = withHDFS
	}
	return ReadSettings(c.Reader())
}
