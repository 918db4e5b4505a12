package cli

import (
	"math"
	"slices"
	"strings"
)

// An option declares one flag of a command. The parser, the help and the completion scripts all work from these.
type option struct {
	name, alias string // with their dashes
	// values names the flag's values as a usage line does, which also says how many it takes: "ID [SIGNAL]", "ID...".
	values string
	usage  string
	// check, if set, validates each value as it is parsed.
	check func(value string) error
	// repeats keeps the values of every use of the flag. Otherwise the last use counts. In Hadoop's commands every
	// flag repeats.
	repeats bool

	// verb is set on a flag that says what the command is to do, such as -list. The fields below belong to it.
	verb    action
	needs   string   // another flag that must be given with it
	takes   []string // further flags that may be given with it
	ignores []string // flags that Hadoop accepts with it, and that have no effect
}

const helpFlag = "-help"

var jsonOption = option{name: "--json", usage: "print JSON"}

// listedOptions returns the options that the help and the completion scripts show, in the order in which they show them.
func (cmd command) listedOptions() []option {
	if cmd.hadoop != nil {
		return slices.Concat(cmd.options, genericOptions)
	}
	return slices.SortedFunc(slices.Values(cmd.options), func(a, b option) int {
		return strings.Compare(withoutDashes(a.name), withoutDashes(b.name))
	})
}

// findOption returns the option that a word names. One dash and two are the same. Hadoop's commands also ignore case.
func (cmd command) findOption(word string) (option, bool) {
	for _, o := range append(cmd.listedOptions(), option{name: helpFlag, alias: "-h"}) {
		if cmd.isOneOf(word, o.spellings()) {
			return o, true
		}
	}
	return option{}, false
}

// isOneOf reports whether a word is one of the named flags.
func (cmd command) isOneOf(word string, flags []string) bool {
	return strings.HasPrefix(word, "-") && slices.ContainsFunc(flags, func(flag string) bool {
		if cmd.hadoop != nil {
			return strings.EqualFold(withoutDashes(word), withoutDashes(flag))
		}
		return withoutDashes(word) == withoutDashes(flag)
	})
}

func withoutDashes(flag string) string { return strings.TrimLeft(flag, "-") }

func (o option) spellings() []string { return strings.Fields(o.name + " " + o.alias) }

// arity returns the least and the most values that the flag takes.
func (o option) arity() (least, most int) {
	for _, word := range strings.Fields(o.values) {
		if !strings.HasPrefix(word, "[") {
			least++
		}
		if strings.Contains(word, "...") {
			return least, math.MaxInt
		}
		most++
	}
	return least, most
}
