package taskrun

import (
	"bytes"
	"io"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"heddle/internal/tasklist"
	"heddle/internal/yarn"
)

func TestATryThatALateStartCutsShortHasNotFailed(t *testing.T) {
	m := &appMaster{jobSpec: jobSpec{Timeout: 10 * time.Second}}
	for _, test := range []struct {
		status  int32
		ran     time.Duration
		excused bool
	}{
		{yarn.ExitTimeLimit, 2 * time.Second, true},
		{yarn.ExitTimeLimit, 9500 * time.Millisecond, false},
		{1, 2 * time.Second, false},
	} {
		r := result{ExitStatus: int(test.status)}
		if err := m.excuseLateStart(&r, test.ran); (err != nil) != test.excused || r.failed() == test.excused {
			t.Errorf("%+v: got %v, and the exit status %d", test, err, r.ExitStatus)
		}
	}
}

// A gang's ranks have their sizes already if it starts again because one rank's output cannot be fetched.
func TestTheAbandonedTryOfADetachedRunLeavesItsBatchReadable(t *testing.T) {
	m := &appMaster{jobSpec: jobSpec{Stream: true, Detached: true}, collecting: semaphore.NewWeighted(1)}
	m.journal = &journal{tasks: newTaskList(io.Discard, tasklist.Header{})}
	results := make(chan spooledResult, 1)
	if err := m.abandon(t.Context(), fakeContainer{}, result{Task: 1, Stdout: 100, started: true}, results); err != nil {
		t.Fatal(err)
	}
	var batch bytes.Buffer
	err := writeBatch(&batch, []spooledResult{<-results})
	if err == nil {
		err = readBatch(&batch, func(result, io.Reader) error { return nil })
	}
	if err != nil {
		t.Error(err)
	}
}
