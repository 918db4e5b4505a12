package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// text is the report for people. Each finding is one line that starts with its kind, so that grep finds it.
func (r *checkReport) text(listHarmless bool) string {
	var out strings.Builder
	r.printVerdict(&out)
	printSection(&out, "What keeps it from loading", "error", r.Errors)
	r.printLosses(&out)
	others := slices.DeleteFunc(slices.Clone(r.Warnings), finding.isLoss)
	printSection(&out, "What to look at", "warning", others)
	if len(r.Steps) > 0 {
		out.WriteString("\nSteps from Hadoop's daemons to Heddle's (docs/operations.md has the details, and the way back)\n")
	}
	for i, step := range r.Steps {
		fmt.Fprintf(&out, "%d. %s\n", i+1, step)
	}
	notes := r.Notes
	if listHarmless {
		printSection(&out, "What makes no difference here", "harmless", r.Harmless)
	} else if len(r.Harmless) > 0 {
		count := finding{text: fmt.Sprintf("settings that make no difference here: %d; --harmless lists them", len(r.Harmless))}
		notes = append([]finding{count}, notes...)
	}
	printSection(&out, "Notes", "note", notes)
	r.printQueues(&out)
	printMoves(&out, "\nWhose applications it would place elsewhere than the directory's queue file does (no groups were looked up)", r.Moves)
	return out.String()
}

func (r *checkReport) printVerdict(out *strings.Builder) {
	verdict := "ready"
	switch losses := len(r.losses()); {
	case !r.Loads:
		verdict = "not ready"
	case r.Verdict == verdictNotReady:
		verdict = "not ready on this machine, where a daemon would not start"
	case losses > 0:
		verdict += ", but " + plural(losses, "thing") + " would stop working"
	}
	fmt.Fprintf(out, "Verdict: %s.\n", verdict)
	switch {
	case !r.Loads:
		fmt.Fprintf(out, "It does not load. Errors: %d. Warnings: %d.\n", len(r.Errors), len(r.Warnings))
	case r.Scheduler == "":
		fmt.Fprintf(out, "It loads. Warnings: %d.\n", len(r.Warnings))
	default:
		fmt.Fprintf(out, "It loads, under %s. Warnings: %d.\n", r.Scheduler, len(r.Warnings))
	}
	if slices.ContainsFunc(slices.Concat(r.Warnings, r.Errors), func(f finding) bool { return f.OnThisMachine }) {
		out.WriteString("What is marked [on this machine] may be in order where the daemon runs; --role none leaves it out.\n")
	}
}

// printLosses puts those who are affected above their findings.
func (r *checkReport) printLosses(out *strings.Builder) {
	losses := r.losses()
	if len(losses) > 0 {
		out.WriteString("\nWhat would stop working\n")
	}
	for len(losses) > 0 {
		affects := losses[0].Affects
		isTheirs := func(f finding) bool { return f.Affects == affects }
		fmt.Fprintf(out, "For %s:\n", affects)
		for _, f := range losses {
			if isTheirs(f) {
				printFinding(out, "warning", f)
			}
		}
		losses = slices.DeleteFunc(losses, isTheirs)
	}
}

func printSection(out *strings.Builder, title, kind string, list []finding) {
	if len(list) > 0 {
		fmt.Fprintf(out, "\n%s\n", title)
	}
	for _, f := range list {
		printFinding(out, kind, f)
	}
}

func printFinding(out *strings.Builder, kind string, f finding) {
	mark := ""
	if f.OnThisMachine {
		mark = " [on this machine]"
	}
	fmt.Fprintf(out, "%s: %s%s\n", kind, f.text, mark)
}

func (r *checkReport) printQueues(out *strings.Builder) {
	switch {
	case len(r.Queues) == 0:
	case r.QueuesInStore:
		out.WriteString("\nQueues of the file (the running ones are in the ResourceManager's store)\n")
	default:
		out.WriteString("\nQueues\n")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, q := range r.Queues {
		indent := strings.Repeat("  ", strings.Count(q.Path, "."))
		fmt.Fprintf(table, "%s%s\n", indent, q.Path)
		for _, l := range q.Limits {
			fmt.Fprintf(table, "%s    %s\t%s\n", indent, limitLabel(l.Name), l.Value)
		}
	}
	table.Flush()
}
