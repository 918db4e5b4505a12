package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func printOverview(w io.Writer) {
	fmt.Fprint(w, "Heddle is Apache Hadoop YARN in one binary.\n\nUsage: heddle COMMAND [FLAGS]\n\nCommands:\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range commands {
		if c.summary != "" {
			fmt.Fprintf(table, "  %s\t%s\n", c.name, c.summary)
		}
	}
	table.Flush()
	fmt.Fprint(w, "\nTry: heddle run --local -n 4 -- hostname\n'heddle COMMAND --help' gives a command's flags and examples.\n")
}

func (c command) printHelp(w io.Writer, flags *flag.FlagSet) {
	fmt.Fprintf(w, "Usage: %s\n\n%s\n", strings.TrimSpace("heddle "+c.name+" "+c.synopsis), c.about)
	table, heading := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), "\nFlags:\n"
	flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(table, "%s  %s %s\t%s\n", heading, dashed(f.Name), value, usage)
		heading = ""
	})
	table.Flush()
	if len(c.examples) > 0 {
		fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.Join(c.examples, "\n  "))
	}
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
