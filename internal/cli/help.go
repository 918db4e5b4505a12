package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// commandTable is commands. Some of those list the others, so for them to refer to it directly would be an initialization cycle.
var commandTable []command

func init() { commandTable = commands }

// listedCommands returns the commands that the help, the completion scripts and the manual pages show.
func listedCommands() []command {
	return slices.DeleteFunc(slices.Clone(commandTable), func(cmd command) bool { return cmd.summary == "" })
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, "Heddle is Apache Hadoop YARN in one binary.\n\nUsage: heddle COMMAND [FLAGS]\n\nCommands:\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, cmd := range listedCommands() {
		fmt.Fprintf(table, "  %s\t%s\n", cmd.name, cmd.summary)
	}
	table.Flush()
	fmt.Fprint(w, "\nTry: heddle run --local -n 4 -- hostname\n'heddle COMMAND --help' gives a command's flags and examples.\n")
}

func (cmd command) printHelp(w io.Writer) {
	fmt.Fprintf(w, "Usage: %s\n\n%s\n", strings.TrimSpace(program()+" "+cmd.name+" "+cmd.synopsis), cmd.about)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	heading := "\nFlags:\n"
	for _, o := range cmd.listedOptions() {
		fmt.Fprintf(table, "%s  %s %s\t%s\n", heading, strings.Join(o.spellings(), ", "), o.values, o.usage)
		heading = ""
	}
	table.Flush()
	if len(cmd.examples) > 0 {
		fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.Join(cmd.examples, "\n  "))
	}
}
