package taskrun

import (
	"encoding/json"
	"io"
	"sync"
	"time"

	"heddle/internal/tasklist"
	"heddle/internal/yarn"
)

// A taskList writes the log from which the web pages show the tasks. The run does not depend on it, so a failed write is ignored.
type taskList struct {
	mu    sync.Mutex
	out   *json.Encoder
	tries map[int][]tasklist.Try // of the tasks that have not ended
}

func newTaskList(to io.Writer, header tasklist.Header) *taskList {
	l := &taskList{out: json.NewEncoder(to), tries: map[int][]tasklist.Try{}}
	_ = l.out.Encode(header)
	return l
}

// started records the start of a try.
func (l *taskList) started(r result) {
	l.record(r, tasklist.Running, tasklist.Try{Started: time.Now().Truncate(time.Second)})
}

// exited records the end of a rank that has succeeded. Its task runs until the whole gang has ended.
func (l *taskList) exited(r result) { l.record(r, tasklist.Running, endOf(r)) }

// abandoned records the end of a try that gives no result.
func (l *taskList) abandoned(r result) { l.record(r, tasklist.Waiting, endOf(r)) }

// ended records a task's result.
func (l *taskList) ended(r result) {
	state := tasklist.Succeeded
	switch {
	case r.Stopped:
		state = tasklist.Stopped
	case r.failed():
		state = tasklist.Failed
	}
	l.record(r, state, endOf(r))
}

func endOf(r result) tasklist.Try {
	try := tasklist.Try{Outcome: tasklist.Exited, Took: r.Took, ExitStatus: int32(r.ExitStatus), Diagnostics: r.Diagnostics}
	switch {
	case r.cause != nil:
		try.Outcome = tasklist.Lost
		if r.Diagnostics == "" {
			try.Diagnostics = r.cause.Error()
		}
	case r.Stopped:
		try.Outcome = tasklist.Interrupted
		try.Diagnostics = ""
	case r.TimedOut, try.ExitStatus == yarn.ExitTimeLimit:
		try.Outcome = tasklist.TimedOut
	}
	return try
}

func (l *taskList) record(r result, state tasklist.State, try tasklist.Try) {
	l.mu.Lock()
	defer l.mu.Unlock()
	try.Container = r.Container
	try.Node = r.Node
	tries := l.tries[r.Task]
	if last := len(tries) - 1; last >= 0 && tries[last].Container == r.Container {
		try.Started = tries[last].Started
		tries = tries[:last]
	}
	t := tasklist.Task{Number: r.Task, State: state, Input: string(r.Input), Tries: append(tries, try), Tail: r.Tail}
	t.Count = max(1+r.Retries+r.Restarts, len(t.Tries))
	t.Clip()
	l.tries[r.Task] = t.Tries
	if state.Ended() {
		delete(l.tries, r.Task)
	}
	_ = l.out.Encode(t)
}
