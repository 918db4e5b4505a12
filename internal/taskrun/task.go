package taskrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"heddle/client"
	"heddle/client/am"
)

// The priorities are MapReduce's, for maps, reduces and maps that have failed.
const firstPriority, thenPriority, retryPriority = 20, 10, 5

const (
	// maxMishaps bounds the containers that a task may use up because their nodes would not start it, or hand over its
	// output. Those that the cluster takes away are not counted.
	maxMishaps = 5
	// fetchPatience lets a node restart before the output on it is given up.
	fetchPatience = 5 * time.Second
	exitAborted   = -100 // YARN's status for a container that came to nothing
)

// A spooled result has its output in a file that has no name, if it has any.
type spooled struct {
	result
	output *os.File
}

func (s *spooled) contents() io.Reader { return io.NewSectionReader(s.output, 0, s.Stdout+s.Stderr) }

func (s *spooled) discard() {
	if s.output != nil {
		s.output.Close()
	}
	s.output, s.Stdout, s.Stderr = nil, 0, 0
}

// runTask tries a task until it has a result. The caller has taken its place among the waiting.
func (m *master) runTask(ctx context.Context, t task, results chan<- spooled) error {
	request, process := m.describe(t)
	placed := len(request.Hosts)+len(request.Racks) > 0
	retries, restarts, mishaps := 0, 0, 0
	for {
		c, err := m.Acquire(ctx, request)
		if retries+restarts == 0 {
			m.waiting.give()
		}
		if err != nil {
			return err
		}
		s := spooled{result: result{
			Task: t.Number, Input: t.Input, Then: t.Number > m.Tasks, Container: c.ID, Node: c.Node, Retries: retries, Restarts: restarts,
		}}
		if placed {
			s.Locality = c.Locality
		}
		request = am.Request{Resources: m.Size, Priority: retryPriority}
		if err = m.try(ctx, c, process, &s.result); s.failed() {
			m.blacklist.blame(ctx, c.Host, t.Number)
		}
		if err == nil && s.failed() && retries < m.Retries {
			retries++
			continue
		}
		if err == nil {
			if err = m.handIn(ctx, c, &s, results); !errors.Is(err, errUnfetched) {
				return err
			}
		}
		if errors.Is(err, am.ErrStopped) || ctx.Err() != nil {
			return err
		}
		if !errors.Is(err, am.ErrLost) {
			mishaps++
		}
		if mishaps == maxMishaps || errors.Is(err, client.ErrInvalid) {
			s.ExitStatus, s.Diagnostics = exitAborted, err.Error()
			return send(ctx, results, s)
		}
		fmt.Fprintf(os.Stderr, "Task %d starts again, after %s on %s: %v\n", t.Number, c.ID, c.Node, err)
		restarts++
	}
}

func (m *master) describe(t task) (am.Request, am.Process) {
	request := am.Request{
		Resources: m.Size, Priority: firstPriority, Hosts: slices.Concat(m.Hosts, t.Hosts), Racks: slices.Concat(m.Racks, t.Racks),
	}
	process := am.Process{Command: m.command, Env: map[string]string{}}
	for name, value := range m.Env {
		process.Env[name] = string(value)
	}
	for _, name := range m.Files {
		process.Files = append(process.Files, string(name))
	}
	if t.Number > m.Tasks {
		process.Command = []string{"/bin/sh", "-c", string(m.Then)}
		if m.Output.Path != "" {
			process.Env["HEDDLE_OUTPUT"] = nameOf(m.Output)
		}
		return am.Request{Resources: m.Size, Priority: thenPriority}, process
	}
	process.Env["HEDDLE_TASK"] = strconv.Itoa(t.Number)
	if m.HasInputs {
		process.Command, process.Env["HEDDLE_INPUT"] = commandFor(m.command, string(t.Input)), string(t.Input)
	}
	return request, process
}

// try runs the process, and notes how it has ended. Its error is a failure that is not the task's own.
func (m *master) try(ctx context.Context, c *am.Container, process am.Process, r *result) error {
	defer c.Release()
	began := time.Now()
	if err := c.Start(ctx, process); err != nil {
		return err
	}
	limited := ctx
	if m.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, m.Timeout)
		defer cancel()
	}
	err := c.Wait(limited)
	late := errors.Is(err, context.DeadlineExceeded)
	if late {
		c.Release()
		err = c.Wait(ctx)
	}
	r.Took = time.Since(began)
	exit, ended := errors.AsType[*am.ExitError](err)
	if !ended || errors.Is(err, am.ErrLost) {
		return err
	}
	if r.ExitStatus = exit.Status; late {
		r.Diagnostics = fmt.Sprintf("it ran longer than --timeout %v", m.Timeout)
	} else if exit.Status < 0 {
		r.Diagnostics = exit.Diagnostics
	}
	return nil
}

var errUnfetched = errors.New("it succeeded, but its output cannot be fetched")

// handIn fetches a task's output, and passes the result on to the journal.
func (m *master) handIn(ctx context.Context, c *am.Container, s *spooled, results chan<- spooled) (err error) {
	if err := m.collecting.take(ctx); err != nil {
		return err
	}
	defer m.collecting.give()
	keep := !m.Detached || m.output != nil
	if !keep && !s.failed() {
		return send(ctx, results, *s)
	}
	if s.output, err = newSpool("."); err != nil {
		return err
	}
	if err := s.fetch(ctx, c); err != nil {
		if s.discard(); !s.failed() {
			return fmt.Errorf("%w: %w", errUnfetched, err)
		}
		s.Diagnostics = explainUnread(s.Diagnostics, err)
	} else if m.output != nil {
		if m.Attempt() > 1 {
			s.unsave(*m.output)
		}
		if err := persist(ctx, func() error { return s.save(*m.output, s.contents()) }); err != nil {
			return err
		}
		s.Saved = true
	}
	if s.Saved || !keep {
		s.discard()
	}
	return send(ctx, results, *s)
}

func explainUnread(diagnostics string, err error) string {
	if diagnostics != "" {
		diagnostics += "; "
	}
	if errors.Is(err, client.ErrNotFound) {
		return diagnostics + "it has no logs, so it never started"
	}
	return diagnostics + "its stderr cannot be read: " + err.Error()
}

// fetch fills the spool.
func (s *spooled) fetch(ctx context.Context, c *am.Container) error {
	for began := time.Now(); ; {
		var err error
		if s.Stdout, err = s.fetchLog(ctx, c, "stdout", 0); err == nil {
			s.Stderr, err = s.fetchLog(ctx, c, "stderr", s.Stdout)
		}
		if err == nil {
			break
		} else if !errors.Is(err, client.ErrUnreachable) || time.Since(began) > fetchPatience {
			return err
		}
		select {
		case <-time.After(fetchPatience / 10):
		case <-ctx.Done():
		}
	}
	if !s.failed() {
		return nil
	}
	tail := make([]byte, min(s.Stderr, tailBytes))
	_, err := s.output.ReadAt(tail, s.Stdout+s.Stderr-int64(len(tail)))
	s.Tail = string(tail)
	return err
}

func (s *spooled) fetchLog(ctx context.Context, c *am.Container, name string, at int64) (size int64, _ error) {
	to := io.NewOffsetWriter(s.output, at)
	if err := c.CopyLog(ctx, to, name); err != nil {
		return 0, err
	}
	return to.Seek(0, io.SeekCurrent)
}

// newSpool makes a file that goes when it is closed. Without a directory, it is in the temporary one.
func newSpool(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "heddle-spool-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func send(ctx context.Context, results chan<- spooled, s spooled) error {
	select {
	case results <- s:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
