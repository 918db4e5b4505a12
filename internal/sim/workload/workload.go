// Package workload is what a simulation plays: a cluster's nodes, and the jobs that arrive on it.
//
// A workload is a YAML file that a person writes, and its format is stable. Parse is therefore strict: a key that means
// nothing today is refused, so that it can be given a meaning later. A workload does not depend on any configuration.
// Every random draw depends only on the seed and on what it is drawn for, so two configurations get exactly the same
// work.
//
// Jobs may also come from a supercomputer's log in the Standard Workload Format (swf.go, log.go), alone or named in such a file.
package workload

import (
	"fmt"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// The bounds of a workload, which keep a typing mistake from exhausting the machine's memory.
const (
	maxNodes    = 100_000
	maxArrivals = 1_000_000
	maxTasks    = 1_000_000 // in one stage
	maxAllTasks = 100_000_000
	// Longest bounds every length of time, and the last arrival.
	Longest = 366 * 24 * time.Hour
)

// A Workload is a parsed file.
type Workload struct {
	File   string
	Notes  []string // for the reader of the results
	Labels []yarn.Label
	Groups map[string][]string // of each user, the primary one first
	Nodes  []Node
	Jobs   []*Job
	Log    *Log // nil unless jobs come from one
}

// A Node is one machine.
type Node struct {
	Host, Rack, Label string
	Size              *Size
}

// A Size holds its custom resources by name, since only a configuration gives them their indexes in a yarn.Resource.
type Size struct {
	Line             int
	MemoryMB, VCores int64
	Custom           []Amount
	RoundUp          bool // it stands for the smallest container that the configuration allows
}

// An Amount is a quantity of one custom resource.
type Amount struct {
	Line  int
	Name  string
	Value int64
}

// A Job is an application that is submitted one or more times.
type Job struct {
	Log               *Log // that it comes from, or nil
	Line              int
	Name, Queue, User string
	Groups            []string // of its user, unless Workload.Groups has them
	Priority          int32
	HasPriority       bool
	Label             string
	Lifetime          time.Duration // from its submission; 0 for the queue's default
	TimeLimit         time.Duration // of each task, from its grant; 0 for none
	GangRack          yarn.RackRule
	AM                AM
	Stages            []*Stage

	at     []time.Duration
	every  Distribution // the gap between two submissions; nil if they come only at the times in at
	random bool         // it has a rate, so a gap also comes before the first submission
	repeat int          // 0 for no bound
	until  time.Duration
}

// AM is a job's ApplicationMaster.
type AM struct {
	None      bool // the job is played as an unmanaged AM that hears of everything at once, and the rest is not set
	Size      *Size
	Label     string
	Startup   Distribution // from its launch to its first request
	Heartbeat time.Duration
}

// A Stage is a set of tasks that are asked for together, once all those of the stage before have ended.
type Stage struct {
	Line        int
	Tasks       int
	Gang        bool // they are granted in one step
	Size        *Size
	Duration    Distribution
	Label       string
	Locality    Locality
	Tags        []string
	Constraints []yarn.Constraint // all must hold
}

// Locality is where a stage's tasks prefer to run. At most one of Replicas, Hosts and Racks is set.
type Locality struct {
	Replicas     int // each task prefers this many hosts of its own, drawn at random
	Hosts, Racks []string
	Strict       bool // the tasks run nowhere else: relaxLocality is false
}

// Requested reports whether the tasks care where they run.
func (l Locality) Requested() bool { return l.locations() > 0 }

// locations is the number of hosts or racks that each task prefers.
func (l Locality) locations() int { return l.Replicas + len(l.Hosts) + len(l.Racks) }

// Errorf returns an error at a line of the file.
func (w *Workload) Errorf(line int, fix, format string, args ...any) error {
	return errorAt(w.File, line, fix, format, args...)
}

func errorAt(file string, line int, fix, format string, args ...any) error {
	return &conf.Error{At: conf.Property{File: file, Line: line}, Problem: fmt.Sprintf(format, args...), Fix: fix}
}

// Resource converts a size for a cluster that has the given resource types.
func (w *Workload) Resource(s *Size, types yarn.ResourceTypes) (yarn.Resource, error) {
	r := yarn.Size(s.MemoryMB, s.VCores)
	for _, amount := range s.Custom {
		i, known := types.Index(amount.Name)
		if !known {
			return r, w.Errorf(amount.Line, suggest(amount.Name, types, "add it to yarn.resource-types"),
				"the configuration has no resource %q", amount.Name)
		}
		r[i] = amount.Value
	}
	return r, nil
}

// suggest is the fix for a name that is not known.
func suggest(name string, known []string, otherwise string) string {
	if nearest := conf.Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return otherwise
}

// FileOf is the file that a job's lines are in.
func (w *Workload) FileOf(j *Job) string {
	if j.Log != nil {
		return j.Log.File
	}
	return w.File
}
