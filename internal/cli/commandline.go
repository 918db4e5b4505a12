package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarnclient"
)

// A commandLine is a parsed command line. An action reads its flags by the names in the command's options.
type commandLine struct {
	command  string
	given    map[string][]string // the values of each flag that is on the line
	operands []string

	// These are set only for Hadoop's commands.
	verb               string // the flag that chose the action
	config             *conf.Config
	*yarnclient.Client // set by connected
}

func (c *commandLine) has(flag string) bool {
	_, given := c.given[flag]
	return given
}

// among keeps those of the flags that are on the line.
func (c *commandLine) among(flags ...string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !c.has(flag) })
}

// value returns a flag's first value that is not empty, or else "".
func (c *commandLine) value(flag string) string { return cmp.Or(c.given[flag]...) }

// list returns a flag's values, which commas may also separate.
func (c *commandLine) list(flag string) []string {
	return conf.SplitList(strings.Join(c.given[flag], ","))
}

// operand returns the operand of a command that takes at most one, or else "".
func (c *commandLine) operand() string { return cmp.Or(c.operands...) }

// number returns a flag's value, which must be from lo to hi, or def if the flag has none.
func (c *commandLine) number(flag string, def, lo, hi int64) (int64, error) {
	if len(c.given[flag]) == 0 {
		return def, nil
	}
	return wholeNumber(flag, c.value(flag), lo, hi)
}

// count is number for Heddle's own commands, in which a bad number is a usage error.
func (c *commandLine) count(flag string, def, lo, hi int64) (int, error) {
	n, err := c.number(flag, def, lo, hi)
	if err != nil {
		return 0, usageError{err}
	}
	return int(n), nil
}

// duration returns a flag's value, which must be positive, or 0 without the flag.
func (c *commandLine) duration(flag string) (time.Duration, error) {
	if !c.has(flag) {
		return 0, nil
	}
	d, err := time.ParseDuration(c.value(flag))
	if err != nil || d <= 0 {
		return 0, usagef("%s %q: give a time with its unit, such as 90s or 2h", flag, c.value(flag))
	}
	return d, nil
}

// wholeNumber reads a flag's value as a number from lo to hi.
func wholeNumber(flag, word string, lo, hi int64) (int64, error) {
	n, err := strconv.ParseInt(word, 10, 64)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s: %q is not a whole number", flag, word)
	case n < lo || n > hi:
		return 0, fmt.Errorf("%s: %d is not from %d to %d", flag, n, lo, hi)
	}
	return n, nil
}

// notEmpty is an option's check against an empty value, such as a shell variable that is not set gives.
func notEmpty(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	return nil
}
