package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

// checkReport is the output of --json, so its field names must not change.
type checkReport struct {
	Loads     bool         `json:"loads"`
	Scheduler string       `json:"scheduler,omitempty"`
	Errors    []finding    `json:"errors"`
	Warnings  []finding    `json:"warnings"`
	Notes     []finding    `json:"notes"`
	Harmless  []finding    `json:"harmless"`
	Queues    []queueEntry `json:"queues"`

	withoutMachine bool // what depends on this machine is left out
}

type finding struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Setting string `json:"setting,omitempty"`
	Problem string `json:"problem"`
	Fix     string `json:"fix,omitempty"`

	OnThisMachine bool `json:"onThisMachine,omitempty"`

	text string
}

type queueEntry struct {
	Path   string       `json:"path"`
	Leaf   bool         `json:"leaf"`
	Limits []limitEntry `json:"limits"`
}

type limitEntry struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func newCheckReport(withoutMachine bool) *checkReport {
	return &checkReport{
		Errors: []finding{}, Warnings: []finding{}, Notes: []finding{}, Harmless: []finding{}, Queues: []queueEntry{},
		withoutMachine: withoutMachine,
	}
}

func (r *checkReport) addFindings(found conf.Findings) {
	r.addEach(&r.Notes, found.Notes)
	r.addEach(&r.Warnings, found.Warnings)
	r.add(&r.Errors, found.Err)
}

func (r *checkReport) addEach(list *[]finding, all []*conf.Error) {
	for _, e := range all {
		r.add(list, e)
	}
}

// add appends each of the errors that err joins to a list. A finding that both daemons report is added once.
func (r *checkReport) add(list *[]finding, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			r.add(list, each)
		}
		return
	}
	if err == nil {
		return
	}
	f := finding{Problem: err.Error(), text: err.Error()}
	if e, ok := errors.AsType[*conf.Error](err); ok {
		f.File = e.At.File
		f.Line = e.At.Line
		f.Setting = e.At.Name
		f.Problem = e.Problem
		f.Fix = e.Fix
		f.OnThisMachine = e.OnThisMachine || isAboutAFileNotHere(e)
	}
	if !slices.Contains(*list, f) && (!f.OnThisMachine || !r.withoutMachine) {
		*list = append(*list, f)
	}
}

// isAboutAFileNotHere reports whether an error concerns a setting whose value is the absolute path of a file that cannot
// be opened on this machine, such as a list of hosts that only the ResourceManager's machine has.
func isAboutAFileNotHere(e *conf.Error) bool {
	path := strings.TrimPrefix(strings.TrimSpace(e.At.Value), "@") // as ZooKeeper's settings name a file
	if !strings.HasPrefix(path, "/") || !strings.Contains(e.Problem, path) {
		return false
	}
	return unix.Access(path, unix.R_OK) != nil
}

func (r *checkReport) text(listHarmless bool) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, q := range r.Queues {
		indent := strings.Repeat("  ", strings.Count(q.Path, "."))
		fmt.Fprintf(table, "%s%s\n", indent, q.Path)
		for _, l := range q.Limits {
			fmt.Fprintf(table, "%s    %s\t%s\n", indent, limitLabel(l.Name), l.Value)
		}
	}
	table.Flush()
	if len(r.Queues) > 0 {
		out.WriteString("\n")
	}
	if listHarmless {
		printFindings(&out, "harmless", r.Harmless)
	} else if len(r.Harmless) > 0 {
		fmt.Fprintf(&out, "note: settings that make no difference here: %d; --harmless lists them\n", len(r.Harmless))
	}
	printFindings(&out, "note", r.Notes)
	printFindings(&out, "warning", r.Warnings)
	printFindings(&out, "error", r.Errors)
	if slices.ContainsFunc(slices.Concat(r.Warnings, r.Errors), func(f finding) bool { return f.OnThisMachine }) {
		out.WriteString("What is marked [on this machine] may be in order where the daemon runs; --role none leaves it out.\n")
	}
	if r.Loads {
		fmt.Fprintf(&out, "It loads%s. Warnings: %d.\n", r.under(), len(r.Warnings))
	} else {
		fmt.Fprintf(&out, "It does not load. Errors: %d. Warnings: %d.\n", len(r.Errors), len(r.Warnings))
	}
	return out.String()
}

func (r *checkReport) under() string {
	if r.Scheduler == "" {
		return ""
	}
	return ", under " + r.Scheduler
}

func printFindings(out *strings.Builder, kind string, list []finding) {
	for _, f := range list {
		mark := ""
		if f.OnThisMachine {
			mark = " [on this machine]"
		}
		fmt.Fprintf(out, "%s: %s%s\n", kind, f.text, mark)
	}
}
