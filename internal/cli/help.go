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

func (c command) printHelp(w io.Writer) {
	fmt.Fprintf(w, "Usage: %s\n\n%s\n", strings.TrimSpace(program()+" "+c.name+" "+c.synopsis), c.about)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	heading := "\nFlags:\n"
	for _, o := range c.flags() {
		fmt.Fprintf(table, "%s  %s %s\t%s\n", heading, strings.Join(o.spellings(), ", "), o.values, o.usage)
		heading = ""
	}
	table.Flush()
	if len(c.examples) > 0 {
		fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.Join(c.examples, "\n  "))
	}
}

// flags describes the flags of either kind of command, for help and completion.
func (c command) flags() (list []option) {
	if c.yarn != nil {
		return c.yarn.all()
	}
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	c.setup(flags)
	flags.VisitAll(func(f *flag.Flag) {
		values, usage := flag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" {
			usage += " (default " + f.DefValue + ")"
		}
		list = append(list, option{name: dashed(f.Name), values: values, usage: usage})
	})
	return list
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
