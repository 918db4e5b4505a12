// Package cli is the heddle command line: a table of commands, one to a file, and the parts that they share.
//
// A command declares its flags and returns an action. Main parses the line, runs the action under a context that a
// signal ends, and turns its error into a message and an exit status: 2 for a mistake on the command line, 128+n after
// signal n, and otherwise 1.
//
// The commands that stand in for Hadoop's `yarn` declare a table of options instead, because they keep Hadoop's
// grammar, output and exit statuses: see options.go.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"heddle/internal/conf"
)

// commands are listed in the order of the help.
var commands = []command{
	localCommand,
	runCommand,
	resourceManagerCommand,
	nodeManagerCommand,
	whyCommand,
	checkCommand,
	simulateCommand,
	applicationCommand,
	attemptCommand,
	containerCommand,
	logsCommand,
	nodeCommand,
	queueCommand,
	clusterCommand,
	topCommand,
	rmadminCommand,
	completionCommand,
	versionCommand,
	supervisorCommand,
	cleanUpCommand,
	runAMCommand,
}

type command struct {
	name     string
	alias    string
	synopsis string // what follows the name in the usage line
	summary  string // one line, for the list; a command without one is hidden
	about    string
	examples []string
	operands bool // it takes words after its flags
	// setup declares the command's flags. They are parsed before the action runs.
	setup func(flags *flag.FlagSet) action
	// yarn takes the place of setup in one of Hadoop's commands.
	yarn *grammar
}

type action func(ctx context.Context, operands []string) error

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exitStatus ends the process without a message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A statusError is a failure with an exit status of its own.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// program is the name that the user knows us by: "yarn" through a link of that name.
func program() string {
	if filepath.Base(os.Args[0]) == "yarn" {
		return "yarn"
	}
	return "heddle"
}

// Main runs a command line, given without the program's name, and returns the exit status.
func Main(args []string) int {
	args = withoutScriptOptions(args)
	if len(args) == 0 {
		printOverview(os.Stderr)
		return 2
	}
	name := args[0]
	args = args[1:]
	switch name {
	case "help", "-h", "-help", "--help":
		if len(args) == 0 {
			printOverview(os.Stdout)
			return 0
		}
		name = args[0]
		args = []string{"--help"}
	case "-version", "--version":
		name = versionCommand.name
	}
	c, err := find(name)
	if err != nil {
		if program() == "yarn" {
			err = statusError{err, 1}
		}
		return reportError(program(), err)
	}
	ctx, stop := untilSignal()
	defer stop()
	err = c.run(ctx, args)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reportError(program()+" "+c.name, err)
}

func find(name string) (command, error) {
	var listed []string
	for _, c := range commands {
		if c.name == name || c.alias != "" && c.alias == name {
			return c, nil
		}
		if c.summary != "" {
			listed = append(listed, c.name)
		}
	}
	if nearest := conf.Nearest(name, listed); nearest != "" {
		return command{}, usagef("%q is not a command; did you mean %s?", name, nearest)
	}
	return command{}, usagef("%q is not a command", name)
}

func (c command) run(ctx context.Context, args []string) error {
	if c.yarn != nil {
		return c.runYarn(ctx, args)
	}
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	act := c.setup(flags)
	err := parseFlags(flags, args)
	if err == nil && flags.NArg() > 0 && !c.operands {
		return usagef("unexpected argument %q", flags.Arg(0))
	}
	if err == nil {
		err = act(ctx, flags.Args())
	}
	if errors.Is(err, flag.ErrHelp) { // which an action meets too, among the flags that follow its operand
		c.printHelp(os.Stdout)
		return nil
	}
	return err
}

// reportError prints an error, and returns the exit status that it stands for.
func reportError(who string, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(failed, syscall.EPIPE) { // as in `heddle ... | head`
		return 128 + int(syscall.SIGPIPE)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", who, strings.TrimSpace(printable(err.Error())))
	status := 1
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", who)
		status = 2
	}
	if own, ok := errors.AsType[statusError](err); ok {
		status = own.status
	}
	return status
}
