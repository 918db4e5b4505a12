// Package taskrun is `heddle run`: it runs a command many times, as the tasks of one application.
//
// The client's half, Run, lists the inputs in a staging directory, and submits this same binary as the
// ApplicationMaster. The AM's half, AM, talks to YARN only through the public package am. It gives each task a
// goroutine, which acquires a container, runs the command, and fetches the output from the node. Only then does the task
// count as finished, so no result is lost when a node dies.
//
// The AM writes finished tasks, with their output, to numbered files called batches, in the staging directory. The client
// prints each batch as it appears, and a restarted AM reads them to learn which tasks are left. So the AM opens no port
// and never waits for the client, and neither holds output in memory. Where no file system is shared, the AM writes the
// batches to its log directory, and the client reads them from the NodeManager's web port.
//
// With live output, the AM also records where each try has started. The client reads whole lines from that container's
// logs as they grow, and takes the rest from the record of the try's end. So a node that it cannot reach only delays them.
//
// The container of --then also runs this binary, as Feed, which writes the tasks' stdout to the command's stdin.
//
//	the client   run.go submits; inputs.go lists the inputs; follow.go prints the results, and stream.go live output
//	             output.go and resume.go prepare --output; attach.go follows a run that another client has submitted
//	the AM       am.go starts tasks; task.go runs one; collect.go fetches its output; journal.go writes the batches
//	             gather.go gets a gang's containers; gang.go runs the gang; rank.go describes each member's process
//	             list.go lists the tasks and their tries for the web pages
//	both         spec.go is what the client tells the AM; result.go is what the AM tells the client
package taskrun

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/client"
	"heddle/internal/tasklist"
	"heddle/internal/yarnclient"
)

const (
	// AMCommand is the hidden command that must call AM with its operands. Its name must not change, since --am-binary
	// lets the client and the AM be different builds.
	AMCommand = "run-master"
	// FeedFlag makes that command call Feed instead.
	FeedFlag = "--feed"
	// MaxTasks keeps the names of output files to one width, so that they sort in order.
	MaxTasks = 999_999

	applicationType = tasklist.ApplicationType

	placeholder  = "{}"
	binaryName   = "heddle" // in the containers
	specVariable = "HEDDLE_RUN"
	inputsFile   = ".heddle-inputs"
	inputsIndex  = "_inputs.jsonl" // its copy in the output directory
	keptFile     = ".heddle-kept"
	// resultsDir, in the staging directory, holds the batches. Its permissions keep other users out, so that a batch can
	// be readable by all, as the client needs if the AM runs as root.
	resultsDir = "results"
)

// A Job is a command, and how to run it.
type Job struct {
	Command []string
	// There is one task for each match of Globs, or for each line of the file TaskList. Without either, there are Copies tasks.
	Globs    []string
	TaskList string
	Copies   int

	Name, Queue  string
	Size         client.Resources
	Files        []client.File
	Env          map[string]string
	Image        string // a name in a registry, or a file
	Hosts, Racks []string
	Parallel     int // 0 for no limit
	Retries      int
	Timeout      time.Duration // of one try; 0 for none
	Then         string        // a line of shell
	Output       string
	Detach       bool
	Local        bool   // the nodes are on this machine
	AMBinary     string // by default, this one

	Label     string
	Priority  int  // 0 for the queue's
	Stream    bool // print lines as they are written
	FailFast  bool
	Resume    bool // keep the results that are in Output
	KeepStale bool // even if the command or the inputs have changed since

	Gang        bool // the Copies start together and fail together; it implies Stream
	GangRack    client.RackRule
	GangTimeout time.Duration // for gathering the containers, where the ResourceManager has no gangs
}

func (j Job) hasInputs() bool { return len(j.Globs) > 0 || j.TaskList != "" }

func (j Job) shipsFiles() bool { return len(j.Files) > 0 || yarnclient.IsImageFile(j.Image) }

var (
	shells    = []string{"sh", "bash", "dash", "ash", "ksh", "zsh"}
	shellFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[a-z]*c[a-z]*$`) })
)

// checkCommand refuses to paste inputs into a script, where a file's name would run as code.
func (j Job) checkCommand() error {
	shell := slices.IndexFunc(j.Command, func(word string) bool { return slices.Contains(shells, path.Base(word)) })
	if shell < 0 || !j.hasInputs() {
		return nil
	}
	words := j.Command[shell:]
	if i := slices.IndexFunc(words, shellFlag().MatchString); i >= 0 && i+1 < len(words) && strings.Contains(words[i+1], placeholder) {
		return fmt.Errorf(`{} is inside a script, where %s would run each input as code; write "$HEDDLE_INPUT" there instead`, words[0])
	}
	return nil
}

// commandFor puts an input in place of each {}, or else after the last word, as xargs does.
func commandFor(command []string, input string) []string {
	if !slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, placeholder) }) {
		return append(slices.Clip(command), input)
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = strings.ReplaceAll(word, placeholder, input)
	}
	return words
}
