package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/conf"
)

// parseFlags also takes -Dkey=value as one word, as Java's commands do.
func parseFlags(flags *flag.FlagSet, args []string) error {
	flags.SetOutput(io.Discard)
	args = slices.Clone(args)
	for i := 0; i < len(args) && strings.HasPrefix(args[i], "-") && args[i] != "--"; i++ {
		switch f := flags.Lookup(strings.TrimLeft(args[i], "-")); {
		case f != nil && takesValue(f):
			i++
		case f == nil && strings.HasPrefix(args[i], "-D") && !strings.HasPrefix(args[i], "-D="):
			args[i] = "-D=" + args[i][len("-D"):]
		}
	}
	err := flags.Parse(args)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		return usageError{err}
	}
	return err
}

// withoutScriptOptions deals with what Hadoop's yarn script takes before the command. --loglevel is for Java's logging.
func withoutScriptOptions(args []string) []string {
	var moved []string
	for len(args) > 2 && (args[0] == "--config" || args[0] == "--loglevel") {
		if args[0] == "--config" {
			moved = []string{"--conf", args[1]}
		}
		args = args[2:]
	}
	if moved == nil {
		return args
	}
	return slices.Concat(args[:1], moved, args[1:])
}

func takesValue(f *flag.Flag) bool {
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !b.IsBoolFlag()
}

// configFlags are --conf and -D.
type configFlags struct {
	dir       string
	overrides []string
}

func addConfigFlags(flags *flag.FlagSet) *configFlags {
	f := &configFlags{}
	flags.StringVar(&f.dir, "conf", "", "read Hadoop's XML files from `DIR` (default $YARN_CONF_DIR, else $HADOOP_CONF_DIR)")
	flags.Func("D", "set `key=value` on top of the files; may be repeated", f.override)
	return f
}

func (f *configFlags) override(pair string) error {
	if name, _, found := strings.Cut(pair, "="); !found || strings.TrimSpace(name) == "" {
		return errors.New("write -D key=value")
	}
	f.overrides = append(f.overrides, pair)
	return nil
}

func (f *configFlags) load() (*conf.Config, error) { return conf.Load(conf.Dir(f.dir), f.overrides) }

// A count is a flag that holds a whole number from 1, its default, to a limit.
type count struct{ value, limit int }

func addCount(flags *flag.FlagSet, name string, limit int, usage string) *int {
	c := &count{1, limit}
	flags.Var(c, name, usage)
	return &c.value
}

func (c *count) String() string { return strconv.Itoa(c.value) }

func (c *count) Set(text string) (err error) {
	c.value, err = strconv.Atoi(text)
	if err != nil || c.value < 1 || c.value > c.limit {
		return fmt.Errorf("give a whole number from 1 to %d", c.limit)
	}
	return nil
}
