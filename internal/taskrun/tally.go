package taskrun

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"heddle/client/am"
)

const maxDescribed = 5 // failed tasks

// A Summary adds up the tasks that have ended. The command of --then is not among them.
type Summary struct {
	Tasks, Done, Failed      int
	Retries                  int // after a task's own failure
	Restarts                 int // after its container was preempted or lost
	Shortest, Longest, Total time.Duration
	Localities               map[am.Locality]int // of the tasks that asked for hosts or racks
}

// A tally counts each task once, however often its result is recorded. The AM and the client each keep one.
type tally struct {
	Summary
	ended      []bool // by number
	failures   []string
	thenFailed bool
	stdout     int64 // bytes, of all the tasks
}

func newTally(tasks int) *tally {
	return &tally{Summary: Summary{Tasks: tasks, Localities: map[am.Locality]int{}}, ended: make([]bool, tasks+2)}
}

// add counts a result, and reports whether it is the first for its task.
func (t *tally) add(r result) bool {
	if r.Task < 1 || r.Task >= len(t.ended) || t.ended[r.Task] {
		return false
	}
	t.ended[r.Task] = true
	if r.failed() && len(t.failures) < maxDescribed {
		t.failures = append(t.failures, r.String())
	}
	if r.Then {
		t.thenFailed = r.failed()
		return true
	}
	if t.Done+t.Failed == 0 || r.Took < t.Shortest {
		t.Shortest = r.Took
	}
	if r.failed() {
		t.Failed++
	} else {
		t.Done++
	}
	t.stdout += r.Stdout
	if r.Locality != "" {
		t.Localities[r.Locality]++
	}
	t.Retries += r.Retries
	t.Restarts += r.Restarts
	t.Longest = max(t.Longest, r.Took)
	t.Total += r.Took
	return true
}

// failure describes the failed tasks under a headline, which defaults to their count.
func (t *tally) failure(headline string) error {
	switch {
	case headline != "":
	case t.Failed > 0:
		headline = fmt.Sprintf("%d of %d tasks failed", t.Failed, t.Tasks)
	case t.thenFailed:
		headline = "the tasks succeeded, but --then failed"
	default:
		return nil
	}
	lines := append([]string{headline}, t.failures...)
	if more := t.Failed - len(t.failures); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n  "))
}
