package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/conf"
)

// Hadoop's commands end with one of two statuses, and scripts tell them apart.
const (
	statusThrown   = 1   // where Hadoop lets an exception escape
	statusReturned = 255 // where it returns -1
)

// A grammar is the command line of one of Hadoop's commands, where a flag may take several words.
type grammar struct {
	options []option
	// lacks names, for each feature that these commands do not have, Hadoop's flags for it.
	lacks map[string][]string
	// run is the action of a command that has no verbs.
	run verb

	// The exit statuses for a flag that is not known, and for a line without a verb.
	unknownStatus, idleStatus int
	// failedStatus, if set, is that of every failure.
	failedStatus int
}

type verb func(context.Context, *commandLine) error

// An option is a flag. One that has a verb says what to do, and the others qualify it.
type option struct {
	name, alias string // with their dashes
	values      string // as in a usage line, which also says how many: "ID [SIGNAL]", "ID..."
	usage       string
	verb        verb
	needs       string   // another flag, without which the verb means nothing
	takes       []string // further flags that go with the verb
	ignores     []string // flags that Hadoop lets pass beside the verb, to no effect
}

var sharedOptions = []option{
	{name: "--json", usage: "print JSON"},
	{name: "--conf", values: "DIR|FILE", usage: "read XML files from DIR (default $YARN_CONF_DIR, else $HADOOP_CONF_DIR), or add FILE"},
	{name: "-D", values: "key=value", usage: "set key=value on top of the files; may be repeated"},
	{name: "-fs", values: "URL", usage: "set fs.defaultFS"},
	{name: "-jt", values: "HOST:PORT", usage: "set " + clientAddressKey},
	{name: "-help", alias: "-h", values: "[FLAG]", usage: "print this help"},
}

func (g *grammar) all() []option { return slices.Concat(g.options, sharedOptions) }

func (o option) spellings() []string { return strings.Fields(o.name + " " + o.alias) }

// arity is the least and the most words that the flag takes.
func (o option) arity() (least, most int) {
	for _, word := range strings.Fields(o.values) {
		if !strings.HasPrefix(word, "[") {
			least++
		}
		most++
		if strings.Contains(word, "...") {
			return least, math.MaxInt
		}
	}
	return least, most
}

// find takes a flag with one dash or two, in any case.
func (g *grammar) find(word string) (option, bool) {
	for _, o := range g.all() {
		if slices.ContainsFunc(o.spellings(), func(name string) bool { return sameFlag(word, name) }) {
			return o, true
		}
	}
	return option{}, false
}

func sameFlag(word, name string) bool {
	return strings.HasPrefix(word, "-") && strings.EqualFold(strings.TrimLeft(word, "-"), strings.TrimLeft(name, "-"))
}

// parse gives the words of each flag that is on the line.
func (g *grammar) parse(args []string) (map[string][]string, error) {
	given := map[string][]string{}
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		name, value, joined := strings.Cut(word, "=")
		o, known := g.find(name)
		if !known && strings.HasPrefix(word, "-D") {
			given["-D"] = append(given["-D"], word[len("-D"):])
			continue
		}
		if !known && len(word) > 2 && isDigit(word[2]) { // a flag of one letter may touch its number, as in -g60
			o, known = g.find(word[:2])
			value = word[2:]
			joined = true
		}
		if !known {
			return nil, g.unknown(name)
		}
		var words []string
		if joined {
			words = append(words, value)
		}
		least, most := o.arity()
		for len(words) < most && len(args) > 0 && g.isValue(args[0], len(words) < least) {
			words = append(words, args[0])
			args = args[1:]
		}
		if len(words) < least || len(words) > most {
			return nil, misusef("write it as %s", strings.TrimSpace(o.name+" "+o.values))
		}
		given[o.name] = append(given[o.name], each(words, unquoted)...)
	}
	return given, nil
}

// isValue tells a flag's next word from the next flag. Numbers may be negative.
func (g *grammar) isValue(word string, required bool) bool {
	if _, known := g.find(word); known {
		return false
	}
	return required || len(word) < 2 || word[0] != '-' || isDigit(word[1])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// unquoted drops a pair of double quotes that a script has left around a value, as Hadoop's parser, Commons CLI, does.
func unquoted(word string) string {
	if strings.Count(word, `"`) == 2 && strings.HasPrefix(word, `"`) && strings.HasSuffix(word, `"`) {
		return word[1 : len(word)-1]
	}
	return word
}

func (g *grammar) unknown(word string) error {
	if !strings.HasPrefix(word, "-") {
		return misusef("unexpected argument %q", word)
	}
	for feature, flags := range g.lacks {
		if slices.ContainsFunc(flags, func(name string) bool { return sameFlag(word, name) }) {
			return returnedf("%s is not supported: Heddle does not have %s", word, feature)
		}
	}
	hint := ""
	if nearest := conf.Nearest(word, each(g.all(), func(o option) string { return o.name })); nearest != "" {
		hint = "; did you mean " + nearest + "?"
	}
	return statusError{usagef("%q is not a flag%s", word, hint), g.unknownStatus}
}

// choose finds the verb, and checks that the other flags go with it.
func (g *grammar) choose(c *commandLine) (verb, error) {
	if g.run != nil {
		return g.run, nil
	}
	var verbs []string
	for _, o := range g.options {
		if o.verb == nil {
			continue
		}
		verbs = append(verbs, o.name)
		if !c.has(o.name) {
			continue
		}
		if o.needs != "" && !c.has(o.needs) {
			return nil, misusef("%s needs %s", o.name, o.needs)
		}
		for _, other := range g.options {
			switch {
			case !c.has(other.name) || other.name == o.name || other.name == o.needs || slices.Contains(o.takes, other.name):
			case slices.Contains(o.ignores, other.name):
				notef(c.command, "warning: %s has no effect with %s, as in Hadoop", other.name, o.name)
			default:
				return nil, misusef("%s does not go with %s", other.name, o.name)
			}
		}
		c.verb = o.name
		return o.verb, nil
	}
	return nil, statusError{usagef("say what to do: %s", strings.Join(verbs, ", ")), g.idleStatus}
}

func returnedf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), statusReturned}
}

func misusef(format string, args ...any) error {
	return statusError{usagef(format, args...), statusReturned}
}

// wholeNumber reads a flag's word as a number from lo to hi.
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
