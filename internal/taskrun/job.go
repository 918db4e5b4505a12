// Package taskrun is `heddle run`: it runs copies of a command as the tasks of one application.
//
// The client's half, Run, submits this very binary as the ApplicationMaster. The master's half, Master, starts a task
// in each container, and adds a line to a journal as each one ends. The journal is one of the master's logs, and its
// URL is the application's tracking URL. So the client follows it, and fetches each task's output, from the nodes
// or from what they have aggregated: the master opens no port, and need not outlive its work.
package taskrun

import (
	"encoding/json"
	"fmt"
	"strings"

	"heddle/internal/logfile"
	"heddle/internal/yarn"
)

// MasterCommand is the hidden command that must call Master with its operands, under the configuration of its flags.
const MasterCommand = "run-master"

// journalLog is the master's standard output.
const journalLog = "tasks.jsonl"

// A Job is a command, and how to run it.
type Job struct {
	Command []string `json:"-"` // JSON would damage words that are not UTF-8
	Copies  int
	Size    yarn.Resource
	Queue   string
	Logs    logfile.Settings `json:"-"` // where the output goes once the nodes have aggregated it
}

// operands are how the job reaches its master.
func (j Job) operands() []string {
	settings, _ := json.Marshal(j) // it holds only numbers and text
	return append([]string{string(settings)}, j.Command...)
}

func parseJob(operands []string) (j Job, err error) {
	if len(operands) < 2 || json.Unmarshal([]byte(operands[0]), &j) != nil {
		return j, fmt.Errorf("%s is only for `heddle run` to start", MasterCommand)
	}
	j.Command = operands[1:]
	return j, nil
}

// A result is a line of the journal: how one task ended.
type result struct {
	Task        int    `json:"task"` // from 1
	Container   string `json:"container"`
	Node        string `json:"node"`
	NodeHTTP    string `json:"nodeHttp"`
	ExitStatus  int32  `json:"exitStatus"`
	Diagnostics string `json:"diagnostics,omitempty"`
}

// killedByYARN reports whether the task's status is YARN's verdict, and not its process's own.
func (r result) killedByYARN() bool { return r.ExitStatus < 0 }

func (r result) String() string {
	text := fmt.Sprintf("task %d on %s: exit status %d", r.Task, r.Node, r.ExitStatus)
	if r.Diagnostics != "" {
		text += ": " + strings.TrimSpace(r.Diagnostics)
	}
	return text
}

func failedTasks(failed, all int) string { return fmt.Sprintf("%d of %d tasks failed", failed, all) }
