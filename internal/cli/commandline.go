package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/yarnclient"
)

// A commandLine is one run of one of Hadoop's commands.
type commandLine struct {
	*yarnclient.Client // set by connected

	command, verb string
	given         map[string][]string
	config        *conf.Config
}

func (c command) runYarn(ctx context.Context, args []string) error {
	err := c.interpret(ctx, args)
	if err != nil && c.yarn.failedStatus != 0 {
		return statusError{err, c.yarn.failedStatus}
	}
	return err
}

func (c command) interpret(ctx context.Context, args []string) (err error) {
	line := &commandLine{command: c.name}
	line.given, err = c.yarn.parse(args)
	if err != nil {
		return err
	}
	if line.has("-help") {
		c.printHelp(os.Stdout)
		return nil
	}
	act, err := c.yarn.choose(line)
	if err != nil {
		return err
	}
	line.config, err = line.loadConfig()
	if err != nil {
		return err
	}
	return act(ctx, line)
}

// loadConfig follows Hadoop's GenericOptionsParser, in which -conf names a file to add.
func (c *commandLine) loadConfig() (*conf.Config, error) {
	var flags configFlags
	var files, pairs []string
	for _, path := range c.given["--conf"] {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			files = append(files, absolute(path))
		} else {
			flags.dir = cmp.Or(flags.dir, path)
		}
	}
	if c.has("-fs") {
		pairs = append(pairs, "fs.defaultFS="+c.value("-fs"))
	}
	if c.has("-jt") {
		pairs = append(pairs, clientAddressKey+"="+c.value("-jt"))
	}
	for _, pair := range append(pairs, c.given["-D"]...) {
		if err := flags.override(pair); err != nil {
			return nil, misusef("%w", err)
		}
	}
	config, err := flags.load()
	for _, file := range files {
		if err == nil {
			config, err = config.With(file)
		}
	}
	return config, err
}

// connected runs a verb once the ResourceManager has answered.
func connected(act verb) verb {
	return func(ctx context.Context, c *commandLine) error {
		return withClient(c.config, func(cluster *yarnclient.Client) error {
			if err := probeRM(ctx, cluster); err != nil {
				return err
			}
			c.Client = cluster
			return act(ctx, c)
		})
	}
}

func (c *commandLine) has(flag string) bool {
	_, given := c.given[flag]
	return given
}

// value is a flag's first word, if it has one.
func (c *commandLine) value(flag string) string { return cmp.Or(c.given[flag]...) }

// list is a flag's words, which commas may also separate.
func (c *commandLine) list(flag string) []string {
	return conf.SplitList(strings.Join(c.given[flag], ","))
}

// number is a flag's value from lo to hi, or def without the flag.
func (c *commandLine) number(flag string, def, lo, hi int64) (int64, error) {
	if len(c.given[flag]) == 0 {
		return def, nil
	}
	return wholeNumber(flag, c.value(flag), lo, hi)
}

// show prints an answer in the form that was asked for. The text must be printable already.
func (c *commandLine) show(text string, value any) error {
	if c.has("--json") {
		return printJSON(value)
	}
	_, err := fmt.Print(text)
	return err
}

// printLine prints one of Hadoop's sentences. They go to stdout, failures too, unless that is for JSON.
func (c *commandLine) printLine(format string, args ...any) {
	out := os.Stdout
	if c.has("--json") {
		out = os.Stderr
	}
	fmt.Fprintln(out, oneLine(fmt.Sprintf(format, args...)))
}

// reportNotFound turns a refusal that has a subject into Hadoop's sentence about it, and says how to find a better id.
func (c *commandLine) reportNotFound(err error, id fmt.Stringer, subjects map[error]string, lister string) error {
	for kind, subject := range subjects {
		if errors.Is(err, kind) {
			c.printLine("%s with id '%v' doesn't exist in RM or Timeline Server.", subject, id)
			return c.suggestList(lister)
		}
	}
	return err
}

func (c *commandLine) suggestList(lister string) error {
	return returnedf("'%s %s' lists those that the ResourceManager knows", program(), lister)
}

// done answers a verb that has nothing to report.
func (c *commandLine) done() error {
	return c.show("", map[string]string{"done": strings.TrimLeft(c.verb, "-")})
}
