// Package cli is the heddle command line: a table of commands, and the parts that they share.
//
// Each command is a value of type command, in the file of its name. It lists its flags as options (options.go), from
// which one parser (parse.go), the help and the completion scripts all work. Main parses the line into a commandLine,
// runs the command's action under a context that a signal cancels, and turns the action's error into a message and an
// exit status: 2 for a mistake on the command line, 128+n after signal n, and otherwise 1.
//
// Some commands stand in for those of Hadoop's `yarn` script. They keep Hadoop's syntax, output and exit statuses
// (hadoop.go), and in most of them a flag such as -list, the verb, chooses the action.
//
//	application, applicationattempt, container   ApplicationCLI
//	cluster                                      ClusterCLI
//	logs                                         LogsCLI
//	node                                         NodeCLI
//	nodeattributes                               NodeAttributesCLI
//	queue                                        QueueCLI
//	rmadmin                                      RMAdminCLI and HAAdmin
//	schedulerconf                                SchedConfCLI
//	top                                          TopCLI
package cli

import (
	"context"
	"errors"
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
	attachCommand,
	resourceManagerCommand,
	nodeManagerCommand,
	whyCommand,
	usageCommand,
	checkCommand,
	stateCommand,
	simulateCommand,
	applicationCommand,
	attemptCommand,
	containerCommand,
	logsCommand,
	nodeCommand,
	queueCommand,
	clusterCommand,
	nodeAttributesCommand,
	topCommand,
	rmadminCommand,
	schedulerConfCommand,
	completionCommand,
	versionCommand,
	manualPagesCommand,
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

	options  []option
	operands operandRule
	run      action       // nil if a verb among the options chooses the action
	hadoop   *hadoopRules // nil for Heddle's own commands
}

// An action is the work of a command, or of one of its verbs.
type action func(ctx context.Context, c *commandLine) error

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

// program returns the name by which the user has started us: "yarn" through a link of that name, and else "heddle".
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
	cmd, err := findCommand(name)
	if err != nil {
		if program() == "yarn" {
			err = statusError{err, 1}
		}
		return reportError(program(), err)
	}
	ctx, stop := untilSignal()
	defer stop()
	err = cmd.execute(ctx, args)
	if err != nil && cmd.hadoop != nil && cmd.hadoop.failedStatus != 0 {
		err = statusError{err, cmd.hadoop.failedStatus}
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reportError(program()+" "+cmd.name, err)
}

func findCommand(name string) (command, error) {
	var listed []string
	for _, cmd := range commands {
		if cmd.name == name || cmd.alias != "" && cmd.alias == name {
			return cmd, nil
		}
		if cmd.summary != "" {
			listed = append(listed, cmd.name)
		}
	}
	if nearest := conf.Nearest(name, listed); nearest != "" {
		return command{}, usagef("%q is not a command; did you mean %s?", name, nearest)
	}
	return command{}, usagef("%q is not a command", name)
}

func (cmd command) execute(ctx context.Context, args []string) error {
	c, err := cmd.parse(args)
	switch {
	case err != nil:
		return err
	case c.has(helpFlag):
		cmd.printHelp(os.Stdout)
		return nil
	case cmd.hadoop != nil:
		return cmd.runHadoop(ctx, c)
	}
	return cmd.run(ctx, c)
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
