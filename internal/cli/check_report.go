package cli

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

// checkReport is the output of --json, so its field names must not change.
type checkReport struct {
	Verdict   string       `json:"verdict"`
	Loads     bool         `json:"loads"`
	Scheduler string       `json:"scheduler,omitempty"`
	Errors    []finding    `json:"errors"`
	Warnings  []finding    `json:"warnings"`
	Notes     []finding    `json:"notes"`
	Harmless  []finding    `json:"harmless"`
	Steps     []string     `json:"steps"`
	Queues    []queueEntry `json:"queues"`
	Moves     []moveJSON   `json:"moves,omitempty"`

	// QueuesInStore says that the ResourceManager runs with stored queues, which need not be those of the file.
	QueuesInStore bool `json:"queuesInStore,omitempty"`

	withoutMachine bool // what depends on this machine is left out
}

const (
	verdictReady    = "ready"
	verdictLosses   = "ready-with-losses"
	verdictNotReady = "not-ready"
)

type finding struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Setting string `json:"setting,omitempty"`
	Problem string `json:"problem"`
	Fix     string `json:"fix,omitempty"`
	Affects string `json:"affects,omitempty"`

	OnThisMachine bool `json:"onThisMachine,omitempty"`

	text        string
	stopsDaemon bool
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
		Verdict: verdictNotReady, Steps: []string{}, withoutMachine: withoutMachine,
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
		f.Affects = e.Affects
		f.stopsDaemon = e.StopsDaemon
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

// conclude follows the last finding.
func (r *checkReport) conclude() {
	r.Loads = len(r.Errors) == 0
	switch {
	case !r.Loads, slices.ContainsFunc(r.Warnings, func(f finding) bool { return f.stopsDaemon }):
		r.Verdict = verdictNotReady
	case len(r.losses()) > 0:
		r.Verdict = verdictLosses
	default:
		r.Verdict = verdictReady
	}
}

// isLoss reports whether a finding is of something that works on Hadoop and not here.
func (f finding) isLoss() bool { return f.Affects != "" }

func (r *checkReport) losses() []finding {
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(f finding) bool { return !f.isLoss() })
}
