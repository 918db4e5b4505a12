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
	Kept                     int // by --resume; they are not among Done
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
	gangFailed bool
	stdout     int64 // bytes, of all the tasks
}

func newTally(tasks int) *tally {
	return &tally{Summary: Summary{Tasks: tasks, Localities: map[am.Locality]int{}}, ended: make([]bool, tasks+2)}
}

// keep marks the tasks that an earlier run has finished.
func (t *tally) keep(tasks taskSet) {
	for number := 1; number <= t.Tasks; number++ {
		if tasks.has(number) {
			t.ended[number] = true
			t.Kept++
		}
	}
}

// left counts the tasks that have no result.
func (t *tally) left() int { return t.Tasks - t.Kept - t.Done - t.Failed }

func (t *tally) isNew(r result) bool {
	return r.Event == "" && r.Task >= 1 && r.Task < len(t.ended) && !t.ended[r.Task]
}

// add counts a result, and reports whether it is the first for its task.
func (t *tally) add(r result) bool {
	if !t.isNew(r) {
		return false
	}
	t.ended[r.Task] = true
	if r.failed() && len(t.failures) < maxDescribed && !t.gangFailed { // a gang's first failure is recorded first
		t.failures = append(t.failures, r.String())
		t.gangFailed = r.InGang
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
	if !r.InGang || r.Task == 1 { // a gang starts again as one
		t.Retries += r.Retries
		t.Restarts += r.Restarts
	}
	t.Longest = max(t.Longest, r.Took)
	t.Total += r.Took
	return true
}

// failure describes the failed tasks under a headline, which defaults to their count.
func (t *tally) failure(headline string) error {
	switch {
	case headline != "":
	case t.gangFailed:
		headline = fmt.Sprintf("the gang of %d failed; the first failure was", t.Tasks)
	case t.Failed > 0 && t.left() > 0:
		headline = fmt.Sprintf("%d of %d tasks failed, and --fail-fast left %d unfinished", t.Failed, t.Tasks, t.left())
	case t.Failed > 0:
		headline = fmt.Sprintf("%d of %d tasks failed", t.Failed, t.Tasks)
	case t.thenFailed:
		headline = "the tasks succeeded, but --then failed"
	default:
		return nil
	}
	lines := append([]string{headline}, t.failures...)
	if more := t.Failed - len(t.failures); more > 0 && !t.gangFailed {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n  "))
}
