package taskrun

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"heddle/internal/tasklist"
)

func TestEachLineOfTheListHasAllOfItsTask(t *testing.T) {
	var log bytes.Buffer
	list := newTaskList(&log, tasklist.Header{Tasks: 1})
	tries := []result{
		{Container: "a", cause: errors.New("preempted")},
		{Container: "b", Restarts: 1, ExitStatus: -105, TimedOut: true},
		{Container: "c", Restarts: 1, Retries: 1, ExitStatus: 3, Tail: strings.Repeat("\x00", tailBytes)},
	}
	for i, r := range tries {
		r.Task = 1
		r.Input = verbatim(strings.Repeat("\x01", maxInput))
		list.started(r)
		if i < 2 {
			list.abandoned(r)
		} else {
			list.ended(r)
		}
	}
	var states []tasklist.State
	var last tasklist.Task
	for _, line := range slices.Collect(bytes.Lines(log.Bytes()))[1:] {
		head, _ := tasklist.Peek(line)
		task, err := tasklist.Parse(line)
		if err != nil || head.State != task.State || head.Count != task.Count || len(line) > tasklist.MaxLine {
			t.Errorf("%s: %+v, %v", line, head, err)
		}
		states = append(states, task.State)
		last = task
	}
	got := fmt.Sprint(states, " ", last.Count)
	for _, try := range last.Tries {
		got += fmt.Sprintf(", %s %s %s", try.Container, try.Outcome, try.Diagnostics)
	}
	want := "[running waiting running waiting running failed] 3, a lost preempted, b timed out , c exited "
	if got != want || len(list.tries) > 0 {
		t.Errorf("got %q, want %q", got, want)
	}
}
