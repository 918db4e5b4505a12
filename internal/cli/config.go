package cli

import (
	"errors"
	"strings"

	"heddle/internal/conf"
)

// The flags that say where the configuration is.
var (
	confOption = option{
		name:   "--conf",
		values: "DIR",
		usage:  "read Hadoop's XML files from DIR (default $YARN_CONF_DIR, else $HADOOP_CONF_DIR)",
	}
	overrideOption = option{
		name:    "-D",
		values:  "key=value",
		usage:   "set key=value on top of the files; may be repeated",
		check:   checkOverride,
		repeats: true,
	}
)

func checkOverride(pair string) error {
	if name, _, found := strings.Cut(pair, "="); !found || strings.TrimSpace(name) == "" {
		return errors.New("write -D key=value")
	}
	return nil
}

// A configSource is a configuration as a command line describes it.
type configSource struct {
	dir       string   // empty for the default
	overrides []string // key=value, on top of the files
}

func (c *commandLine) configSource() configSource {
	return configSource{dir: c.value("--conf"), overrides: c.given["-D"]}
}

func (s configSource) load() (*conf.Config, error) { return conf.Load(conf.Dir(s.dir), s.overrides) }
