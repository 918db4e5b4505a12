// Package tasklist is the log in which the ApplicationMaster of `heddle run` lists its tasks for the web pages.
//
// It is one of that container's logs, so it is kept, aggregated and guarded as they are. Each line is JSON. The first is a
// Header. Every other is the whole of one Task at some time, and replaces the earlier lines of that task. No line follows a
// task's end, so a reader need remember only the tasks that have not ended.
package tasklist

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/yarn"
)

const (
	// ApplicationType is that of the applications that have such a log.
	ApplicationType = "HEDDLE"
	// LogName is the log's name.
	LogName = "tasks.jsonl"
	// SpecLogName, beside it, holds the part of the run's description that `heddle attach` needs.
	SpecLogName = "run.json"
	// TrackingParameter is in the query of such an application's tracking URL, which is otherwise that of a log on a node.
	TrackingParameter = "batches"
	// MaxLine is more than the longest line.
	MaxLine = 64 << 10
)

// A Header describes the run.
type Header struct {
	Tasks int  `json:"tasks"`          // without --then, whose number follows the last
	Kept  int  `json:"kept,omitempty"` // by --resume; they have no line
	Gang  bool `json:"gang,omitempty"`
}

// A State is how far a task has come.
type State string

// The last three are ends.
const (
	Running   State = "running"
	Waiting   State = "waiting" // for its next try
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Stopped   State = "stopped" // because another has failed, or the application has ended
)

// Ended reports whether no line follows for the task.
func (s State) Ended() bool { return s != Running && s != Waiting }

// A Task is one line. Its first three fields stay in this order, which Peek relies on.
type Task struct {
	Number int    `json:"task"`
	State  State  `json:"state"`
	Count  int    `json:"count"` // of all its tries
	Input  string `json:"input,omitempty"`
	Tries  []Try  `json:"tries"`                // the latest, oldest first
	Tail   string `json:"stderrTail,omitempty"` // of a task that has failed
}

// A Try is one container of a task.
type Try struct {
	Container   string        `json:"container"`
	Node        string        `json:"node"`
	Started     time.Time     `json:"started,omitzero"`
	Took        time.Duration `json:"nanoseconds,omitempty"`
	Outcome     Outcome       `json:"outcome,omitempty"`
	ExitStatus  int32         `json:"exitStatus,omitempty"`
	Diagnostics string        `json:"diagnostics,omitempty"`
}

// An Outcome is how a try has ended. It is empty while the try runs.
type Outcome string

// Only Exited has an exit status of the task's own.
const (
	Exited      Outcome = "exited"
	TimedOut    Outcome = "timed out"
	Interrupted Outcome = "stopped" // by the ApplicationMaster, because another task has failed
	Lost        Outcome = "lost"    // through the cluster, at no cost to --retries
)

// Clip bounds the task's size.
func (t *Task) Clip() {
	const maxTries, maxTail = 5, 1000
	t.Input = clip(t.Input)
	if len(t.Tries) > maxTries {
		t.Tries = slices.Clone(t.Tries[len(t.Tries)-maxTries:]) // which frees the earlier ones
	}
	for i := range t.Tries {
		try := &t.Tries[i]
		try.Container = clip(try.Container)
		try.Node = clip(try.Node)
		try.Diagnostics = clip(try.Diagnostics)
	}
	if len(t.Tail) > maxTail {
		t.Tail = "…" + strings.ToValidUTF8(t.Tail[len(t.Tail)-maxTail+len("…"):], "")
	}
}

// clip keeps both ends of a long text, since paths differ at their ends.
func clip(text string) string {
	const maxText = 300
	return yarn.Shorten(text, maxText, "…")
}

// Parse decodes a task's line.
func Parse(line []byte) (t Task, err error) {
	err = json.Unmarshal(line, &t)
	t.Clip()
	return t, err
}

// Peek reads only the first three fields of a task's line, which is many times faster than Parse.
func Peek(line []byte) (t Task, ok bool) {
	rest, isTask := bytes.CutPrefix(line, []byte(`{"task":`))
	number, rest, _ := bytes.Cut(rest, []byte(`,"state":"`))
	state, rest, _ := bytes.Cut(rest, []byte(`","count":`))
	count, _, _ := bytes.Cut(rest, []byte(`,`))
	for _, known := range []State{Running, Waiting, Succeeded, Failed, Stopped} {
		if string(state) == string(known) {
			t.State = known
		}
	}
	t.Number, _ = strconv.Atoi(string(number))
	t.Count, _ = strconv.Atoi(string(count))
	return t, isTask && t.Number > 0 && t.State != ""
}
