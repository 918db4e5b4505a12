package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/conf"
)

// Hadoop's commands fail with one of two exit statuses, and scripts tell them apart.
const (
	statusThrown   = 1   // where Hadoop lets an exception escape
	statusReturned = 255 // where it returns -1
)

// hadoopRules hold what a command needs in order to stand in for one of Hadoop's `yarn` commands.
type hadoopRules struct {
	// unsupported lists Hadoop's flags for each feature that Heddle does not have, so that they are refused by name.
	unsupported map[string][]string

	unknownStatus int // the exit status for an unknown flag
	noVerbStatus  int // the exit status for a line without a verb
	failedStatus  int // if set, the exit status of every failure
}

// genericOptions are those that all of Hadoop's commands take. Hadoop: GenericOptionsParser.
var genericOptions = []option{
	jsonOption,
	{name: "--conf", values: "DIR|FILE", usage: "read XML files from DIR (default $YARN_CONF_DIR, else $HADOOP_CONF_DIR), or add FILE"},
	overrideOption,
	{name: "-fs", values: "URL", usage: "set fs.defaultFS"},
	{name: "-jt", values: "HOST:PORT", usage: "set " + clientAddressKey},
	{name: helpFlag, alias: "-h", values: "[FLAG]", usage: "print this help"},
}

// withoutScriptOptions handles the options that Hadoop's yarn script takes before the command's name. --config becomes
// the command's --conf. --loglevel is for Java's logging, and is dropped.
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

// runHadoop runs one of Hadoop's commands, once its line is parsed.
func (cmd command) runHadoop(ctx context.Context, c *commandLine) error {
	act, err := cmd.chooseVerb(c)
	if err != nil {
		return err
	}
	c.config, err = c.loadGenericConfig()
	if err != nil {
		return err
	}
	return act(ctx, c)
}

// chooseVerb returns the action that the line asks for. If the line has several verbs, the first in the table counts.
func (cmd command) chooseVerb(c *commandLine) (action, error) {
	if cmd.run != nil {
		return cmd.run, nil
	}
	var verbs []string
	for _, o := range cmd.options {
		if o.verb == nil {
			continue
		}
		if c.has(o.name) {
			c.verb = o.name
			return o.verb, cmd.checkOtherFlags(c, o)
		}
		verbs = append(verbs, o.name)
	}
	return nil, statusError{usagef("say what to do: %s", strings.Join(verbs, ", ")), cmd.hadoop.noVerbStatus}
}

// checkOtherFlags checks that the rest of the line goes with its verb.
func (cmd command) checkOtherFlags(c *commandLine, verb option) error {
	if verb.needs != "" && !c.has(verb.needs) {
		return misusef("%s needs %s", verb.name, verb.needs)
	}
	for _, other := range cmd.options {
		switch {
		case !c.has(other.name), other.name == verb.name, other.name == verb.needs, slices.Contains(verb.takes, other.name):
		case slices.Contains(verb.ignores, other.name):
			notef(c.command, "warning: %s has no effect with %s, as in Hadoop", other.name, verb.name)
		default:
			return misusef("%s does not go with %s", other.name, verb.name)
		}
	}
	return nil
}

// loadGenericConfig loads the configuration that the genericOptions describe. As in Hadoop, -conf may name a file to add.
func (c *commandLine) loadGenericConfig() (*conf.Config, error) {
	var source configSource
	var files []string
	for _, path := range c.given["--conf"] {
		if isFile(path) {
			files = append(files, absolute(path))
		} else {
			source.dir = cmp.Or(source.dir, path)
		}
	}
	if c.has("-fs") {
		source.overrides = append(source.overrides, "fs.defaultFS="+c.value("-fs"))
	}
	if c.has("-jt") {
		source.overrides = append(source.overrides, clientAddressKey+"="+c.value("-jt"))
	}
	source.overrides = append(source.overrides, c.given["-D"]...)
	config, err := source.load()
	for _, file := range files {
		if err == nil {
			config, err = config.With(file)
		}
	}
	return config, err
}

// returnedf makes the error for a case in which Hadoop's command returns -1.
func returnedf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), statusReturned}
}

// misusef is returnedf for a mistake on the command line, so the message also points to the help.
func misusef(format string, args ...any) error {
	return statusError{usagef(format, args...), statusReturned}
}
