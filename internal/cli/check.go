package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"heddle/internal/conf"
	"heddle/internal/nm"
	"heddle/internal/rm"
	"heddle/internal/yarn"
)

var checkCommand = command{
	name:     "check",
	synopsis: "[DIR|FILE] [--strict] [--json] [-D key=value]...",
	summary:  "Check a configuration, and show what it will do",
	about: `Reads a configuration as the daemons would, without starting anything. It prints every error and warning
with its file, line and fix, then each queue's effective limits. It exits 0 if the configuration loads.
DIR defaults to $YARN_CONF_DIR, else $HADOOP_CONF_DIR. A FILE is checked with the site files that are beside it.`,
	examples: []string{"heddle check /etc/hadoop/conf", "heddle check --strict capacity-scheduler.xml", "heddle check fair-scheduler.xml --json"},
	operands: true,
	setup:    setupCheck,
}

// checkReport is the output of --json, so its fields are promised.
type checkReport struct {
	Loads     bool         `json:"loads"`
	Scheduler string       `json:"scheduler,omitempty"`
	Errors    []finding    `json:"errors"`
	Warnings  []finding    `json:"warnings"`
	Queues    []queueEntry `json:"queues"`
}

type finding struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Setting string `json:"setting,omitempty"`
	Problem string `json:"problem"`
	Fix     string `json:"fix,omitempty"`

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

func setupCheck(flags *flag.FlagSet) action {
	config := addConfigFlags(flags)
	strict := flags.Bool("strict", false, "fail on warnings too")
	asJSON := flags.Bool("json", false, "print JSON")
	return func(_ context.Context, operands []string) error {
		target, err := oneOperand(flags, operands)
		if err != nil {
			return err
		}
		if target = cmp.Or(target, conf.Dir(config.dir)); target == "" {
			return usagef("name a directory or a file, or set HADOOP_CONF_DIR")
		}
		report := check(target, config.overrides)
		if *asJSON {
			err = printJSON(report)
		} else {
			_, err = fmt.Print(printable(report.String()))
		}
		if err == nil && (!report.Loads || *strict && len(report.Warnings) > 0) {
			return exitStatus(1)
		}
		return err
	}
}

func check(target string, overrides []string) checkReport {
	report := checkReport{Errors: []finding{}, Warnings: []finding{}, Queues: []queueEntry{}}
	c, queueFile, err := loadTarget(target, overrides)
	if err != nil {
		report.Errors = findings(report.Errors, err)
		return report
	}
	manager, warnings, managerErr := rm.ParseSettingsWith(c, queueFile)
	node, nodeErr := nm.ParseSettings(c)
	_, logErr := newLog(c)
	unread, auditErr := conf.Audit(c, conf.Both)
	managerWarnings, managerStartErr := manager.CheckStart()
	nodeWarnings, nodeStartErr := node.CheckStart()
	for _, list := range [][]*conf.Error{warnings, managerWarnings, node.Warnings(), nodeWarnings, unread} {
		for _, warning := range list {
			report.Warnings = findings(report.Warnings, warning)
		}
	}
	report.Errors = findings(report.Errors, errors.Join(managerErr, managerStartErr, nodeErr, nodeStartErr, logErr, auditErr))
	if report.Loads = len(report.Errors) == 0; managerErr != nil {
		return report
	}
	report.Scheduler = manager.Queues().Rules().Name
	for _, q := range manager.Queues().Describe(yarn.Resource{}) {
		entry := queueEntry{Path: q.Path, Leaf: q.Leaf, Limits: []limitEntry{}}
		for _, l := range q.Limits {
			entry.Limits = append(entry.Limits, limitEntry(l))
		}
		report.Queues = append(report.Queues, entry)
	}
	return report
}

// loadTarget returns the configuration to check, and the file of Capacity's queues. A file of queues, whatever its
// name, selects the scheduler that it is written for.
func loadTarget(target string, overrides []string) (c *conf.Config, queueFile string, err error) {
	if info, err := os.Stat(target); err != nil || info.IsDir() {
		c, err = conf.Load(target, overrides)
		return c, rm.CapacityFile, err
	}
	root, err := conf.ReadXML(target)
	if err != nil {
		return nil, "", err
	}
	dir, name := filepath.Dir(target), filepath.Base(target)
	if root.Name == "allocations" {
		c, err = conf.Load(dir, append([]string{rm.ClassKey + "=FairScheduler", "yarn.scheduler.fair.allocation.file=" + name}, overrides...))
		return c, "", err
	}
	if alone, err := conf.FromMap(nil).With(absolute(target)); err == nil && len(alone.Names("yarn.scheduler.capacity.root.")) > 0 {
		c, err = conf.Load(dir, append([]string{rm.ClassKey + "=CapacityScheduler"}, overrides...))
		return c, name, err
	}
	if c, err = conf.Load(dir, overrides); err == nil {
		c, err = c.With(name)
	}
	return c, rm.CapacityFile, err
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // it fails only without a working directory, where the file could not have been read
	return full
}

// findings adds each of the errors that err joins, unless both daemons have found the same one.
func findings(list []finding, err error) []finding {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			list = findings(list, each)
		}
		return list
	}
	if err == nil {
		return list
	}
	f := finding{Problem: err.Error(), text: err.Error()}
	if e, ok := errors.AsType[*conf.Error](err); ok {
		f.File, f.Line, f.Setting, f.Problem, f.Fix = e.At.File, e.At.Line, e.At.Name, e.Problem, e.Fix
	}
	if slices.Contains(list, f) {
		return list
	}
	return append(list, f)
}

func (r checkReport) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, q := range r.Queues {
		indent := strings.Repeat("  ", strings.Count(q.Path, "."))
		fmt.Fprintf(table, "%s%s\n", indent, q.Path)
		for _, l := range q.Limits {
			fmt.Fprintf(table, "%s    %s\t%s\n", indent, l.Name, l.Value)
		}
	}
	if table.Flush(); len(r.Queues) > 0 {
		out.WriteString("\n")
	}
	for _, f := range r.Warnings {
		fmt.Fprintf(&out, "warning: %s\n", f.text)
	}
	for _, f := range r.Errors {
		fmt.Fprintf(&out, "error: %s\n", f.text)
	}
	if r.Loads {
		fmt.Fprintf(&out, "It loads, under %s. Warnings: %d.\n", r.Scheduler, len(r.Warnings))
	} else {
		fmt.Fprintf(&out, "It does not load. Errors: %d. Warnings: %d.\n", len(r.Errors), len(r.Warnings))
	}
	return out.String()
}
