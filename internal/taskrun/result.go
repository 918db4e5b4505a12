package taskrun

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"heddle/client/am"
	"heddle/internal/dfs"
	"heddle/internal/tasklist"
	"heddle/internal/yarn"
)

const (
	tailBytes = 2 << 10
	tailLines = 10
	// batchesInLogsSuffix ends the tracking URL of an AM whose batches are among its logs.
	batchesInLogsSuffix = "stdout?" + tasklist.TrackingParameter + "=logs"
	// batchesInStagingSuffix ends that of any other.
	batchesInStagingSuffix = "stdout?" + tasklist.TrackingParameter + "=staging"
)

// An event marks a record that is about a try, and is not its task's result. Only a job with live output has them.
type event string

const (
	tryStarted   event = "started"
	tryAbandoned event = "abandoned" // it has ended, and the task starts again or is given up by --fail-fast
)

// A result is how a task has ended, after its last try. In a batch it is one line, which its output follows.
type result struct {
	Event       event         `json:"event,omitempty"`
	Task        int           `json:"task"`
	Input       verbatim      `json:"input,omitempty"`
	Then        bool          `json:"then,omitempty"`
	InGang      bool          `json:"gang,omitempty"`
	Stopped     bool          `json:"stopped,omitempty"` // because another task has failed
	TimedOut    bool          `json:"timedOut,omitempty"`
	Container   string        `json:"container"`
	Logs        string        `json:"logs,omitempty"` // the URL under which its node serves its logs
	Node        string        `json:"node"`
	Locality    am.Locality   `json:"locality,omitempty"` // set if it asked for hosts or racks
	Took        time.Duration `json:"nanoseconds"`
	Retries     int           `json:"retries,omitempty"`  // after failures of its own
	Restarts    int           `json:"restarts,omitempty"` // after failures of the cluster
	ExitStatus  int           `json:"exitStatus"`
	Diagnostics string        `json:"diagnostics,omitempty"` // what the exit status and stderr do not tell
	Tail        string        `json:"stderrTail,omitempty"`  // of a failed task

	// The sizes of its output, which follows unless Saved says that the AM has put it in the output directory. It follows
	// in any case if it is Live, since the client prints it too.
	Stdout int64 `json:"stdoutBytes,omitempty"`
	Stderr int64 `json:"stderrBytes,omitempty"`
	Saved  bool  `json:"saved,omitempty"`
	Live   bool  `json:"live,omitempty"`

	// Warning is a message from the AM to the user. A result that has one belongs to no task.
	Warning string `json:"warning,omitempty"`

	offset int64 // of the output in the batch from which it was read

	started  bool
	nodeLost bool
	ended    time.Time // when the AM learned of its end, or decided on it
	stopErr  error     // why its node could not be told to stop it
	cause    error     // what the cluster has done to the try, if it has ended through no fault of its own
}

// attached is the number of bytes that follow the result in a batch.
func (r result) attached() int64 {
	if r.Saved && !r.Live {
		return 0
	}
	return r.Stdout + r.Stderr
}

func (r result) failed() bool { return r.ExitStatus != 0 }

// filledDisk reports whether the node has killed the task for writing too much. Another try would do the same elsewhere.
func (r result) filledDisk() bool { return r.ExitStatus == int(yarn.ExitExcessLogs) }

// String describes a failure.
func (r result) String() string {
	text := r.describe()
	if tail := strings.TrimSpace(r.Tail); tail != "" {
		lines := strings.Split(tail, "\n")
		text += "; its stderr ends:\n    " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n    ")
	}
	return text
}

// describe is String without the end of stderr.
func (r result) describe() string {
	text := fmt.Sprint("task ", r.Task)
	switch {
	case r.Then:
		text = "--then"
	case r.InGang:
		text = fmt.Sprint("rank ", r.Task-1)
	case r.Input != "":
		text += fmt.Sprintf(" (%.300q)", r.Input)
	}
	text += fmt.Sprintf(" on %s: exit status %d", r.Node, r.ExitStatus)
	if r.Retries > 0 {
		text += fmt.Sprintf(" at the last of %d tries", r.Retries+1)
	}
	if r.Diagnostics != "" {
		text += ": " + r.Diagnostics
	}
	return text
}

// files names a task's files in the output directory: for stdout after a success and after a failure, and for stderr.
func (r result) files() (done, failed, stderr string) {
	if r.Then {
		return "then", "failed-then", "stderr-then"
	}
	number := fmt.Sprintf("%06d", r.Task)
	return "part-" + number, "failed-" + number, "stderr-" + number
}

// removeSaved removes the task's files from the output directory. An earlier run may have left them, or an earlier AM
// just before it died, and that try may have had another outcome.
func (r result) removeSaved(dir dfs.Dir) {
	done, failed, stderr := r.files()
	for _, name := range []string{done, failed, stderr} {
		_ = dir.Remove(dir.Path(name)) // nearly always there is none
	}
}

// save puts a task's output, which is its stdout and then its stderr, in the output directory. The file of stdout comes
// last, because --resume takes it for proof of the whole result.
func (r result) save(dir dfs.Dir, output io.ReaderAt) (err error) {
	name, failed, stderr := r.files()
	if r.failed() {
		name = failed
	}
	put := func(name string, at, size int64) error {
		return dir.Put(name, 0o644, func(w io.Writer) error {
			_, err := io.CopyN(w, io.NewSectionReader(output, at, size), size)
			return err
		})
	}
	if r.Stderr > 0 {
		err = put(stderr, r.Stdout, r.Stderr)
	}
	if err == nil {
		err = put(name, 0, r.Stdout)
	}
	if err != nil {
		return fmt.Errorf("cannot save the output of task %d in %s: %w", r.Task, nameOf(dir.URL), err)
	}
	return nil
}

// batchName includes the attempt, because an AM that the ResourceManager has expired may go on writing for a moment.
func batchName(attempt, number int) string { return fmt.Sprintf("batch-%d-%d", attempt, number) }

var errBatchCut = errors.New("a batch of results is cut short, so some of the tasks' output is lost")

// readBatch visits each result with its output, which need not be read.
func readBatch(batch io.Reader, visit func(result, io.Reader) error) error {
	in := bufio.NewReader(batch)
	for offset := int64(0); ; {
		line, err := in.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return errBatchCut
		}
		var r result
		if err == nil {
			err = json.Unmarshal(line, &r)
		}
		if err != nil {
			return fmt.Errorf("cannot read a batch of results: %w", err)
		}
		r.offset = offset + int64(len(line))
		offset = r.offset + r.attached()
		output := &attachment{io.LimitedReader{R: in, N: r.attached()}}
		if err := visit(r, output); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, output); err != nil {
			return err
		}
	}
}

// An attachment is a result's output in a batch. It is an error if that ends early.
type attachment struct{ rest io.LimitedReader }

func (a *attachment) Read(p []byte) (int, error) {
	n, err := a.rest.Read(p)
	if errors.Is(err, io.EOF) && a.rest.N > 0 {
		err = errBatchCut
	}
	return n, err
}
