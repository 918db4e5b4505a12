package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Text is the report for a terminal. Every cell and line passes through sanitize, since names come from users.
func (r Report) Text(sanitize func(string) string) string {
	var out strings.Builder
	lines := func(heading, indent string, lines []string) {
		if len(lines) > 0 {
			out.WriteString(heading)
		}
		for _, line := range lines {
			fmt.Fprintln(&out, indent+sanitize(line))
		}
	}
	// tables lines up the columns of them all, which takes tabs on the blank lines too.
	tables := func(tables ...table) {
		var text strings.Builder
		columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
		for _, t := range tables {
			for i, row := range append([][]string{make([]string, len(t.Head)), t.Head}, t.Rows...) {
				if i > 1 {
					fmt.Fprint(columns, "  ")
				}
				for _, cell := range row {
					fmt.Fprint(columns, sanitize(cell), "\t")
				}
				fmt.Fprintln(columns)
			}
		}
		columns.Flush()
		for line := range strings.Lines(text.String()) {
			fmt.Fprintln(&out, strings.TrimRight(line, " \n"))
		}
	}
	lines("", "", r.summary())
	tables(r.queueTables()...)
	if users := r.userTable(); users != nil {
		tables(*users)
	}
	if r.Changes != nil {
		tables(r.Changes.changeTable())
	}
	lines("\nNot finished:\n", "  ", r.unfinishedLines())
	lines("\nNotes:\n", "  - ", r.Notes)
	return out.String()
}
