package taskrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"heddle/client/am"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// The priorities are MapReduce's, for maps, reduces and maps that have failed.
const firstPriority, thenPriority, retryPriority = 20, 10, 5

// stopTimeout is how long a container may take to stop and be reported as ended. Container.Stop itself gives up sooner.
const stopTimeout = time.Minute

// runTask tries a task until it has a result, and reports whether that is a failure. If wanted ends first, the task is stopped
// and has none. The caller has acquired m.waiting, which runTask releases at the first grant.
func (m *appMaster) runTask(ctx, wanted context.Context, t task, results chan<- spooledResult) (failed bool, err error) {
	request, process := m.describe(t)
	hasLocations := len(request.Hosts)+len(request.Racks) > 0
	retries := 0
	restarts := restarts{}
	for {
		c, err := m.Acquire(wanted, request)
		if retries+restarts.total() == 0 {
			m.waiting.Release(1)
		}
		if wanted.Err() != nil {
			if err == nil {
				c.Release()
			}
			return false, ctx.Err()
		}
		if err != nil {
			return false, err
		}
		s := spooledResult{result: m.newResult(t, c, retries, restarts.total())}
		if hasLocations {
			s.Locality = c.Locality
		}
		request = am.Request{Resources: request.Resources, Priority: retryPriority}
		err = m.runOnce(ctx, wanted, c, process, &s.result, results)
		if s.Stopped {
			return false, m.abandon(ctx, c, s.result, results)
		}
		if s.failed() {
			m.blacklist.recordFailure(ctx, c.Host, t.Number)
		}
		if err == nil && s.failed() && !s.filledDisk() && retries < m.Retries {
			if err := m.abandon(ctx, c, s.result, results); err != nil {
				return false, err
			}
			retries++
			continue
		}
		if err == nil {
			err = m.collectOutput(ctx, c, &s, results)
			if !errors.Is(err, errOutputUnavailable) {
				return s.failed(), err
			}
		}
		if errors.Is(err, am.ErrStopped) || ctx.Err() != nil {
			return false, err
		}
		s.cause = err
		if err := m.abandon(ctx, c, s.result, results); err != nil {
			return false, err
		}
		pause, final := restarts.count(err)
		if final != nil {
			s.ExitStatus = int(yarn.ExitAborted)
			s.Diagnostics = final.Error()
			return true, send(ctx, results, s)
		}
		fmt.Fprintf(os.Stderr, "Task %d starts again, after %s on %s: %v\n", t.Number, c.ID, c.Node, err)
		if service.Sleep(wanted, pause) != nil {
			return false, ctx.Err()
		}
	}
}

func (m *appMaster) newResult(t task, c *am.Container, retries, restarts int) result {
	then := t.Number > m.Tasks
	return result{
		Task: t.Number, Input: t.Input, Then: then, InGang: m.Gang && !then, Container: c.ID, Node: c.Node, Logs: c.LogURL(""),
		Retries: retries, Restarts: restarts, Live: m.Stream && !m.Detached,
	}
}

func (m *appMaster) describe(t task) (am.Request, am.Process) {
	request := am.Request{
		Resources: m.Size, Priority: firstPriority, Hosts: slices.Concat(m.Hosts, t.Hosts), Racks: slices.Concat(m.Racks, t.Racks),
	}
	process := am.Process{Command: m.command, Env: map[string]string{}, WaitForOutput: true}
	if m.Stream {
		process.Env["PYTHONUNBUFFERED"] = "1" // else Python holds back what it writes to a pipe, and loses it if it is killed
	}
	for name, value := range m.Env {
		process.Env[name] = string(value)
	}
	for _, name := range m.Files {
		process.Files = append(process.Files, string(name))
	}
	if t.Number > m.Tasks {
		m.describeThen(&process)
		return am.Request{Resources: m.thenSize(), Priority: thenPriority}, process
	}
	process.Image = m.Image
	process.Env["HEDDLE_TASK"] = strconv.Itoa(t.Number)
	if m.HasInputs {
		process.Command = commandFor(m.command, string(t.Input))
		process.Env["HEDDLE_INPUT"] = string(t.Input)
	}
	return request, process
}

// runOnce runs the process in a container, and records in r how it has ended. An error is a failure that is not the task's own.
func (m *appMaster) runOnce(ctx, wanted context.Context, c *am.Container, p am.Process, r *result, results chan<- spooledResult) error {
	defer c.Release()
	began := time.Now()
	if err := m.start(ctx, c, p, r, results); err != nil {
		return err
	}
	started := time.Now()
	wanted, cancel := m.withTimeout(wanted)
	defer cancel()
	err := m.await(ctx, wanted, c, r)
	r.Took = time.Since(began)
	if err != nil {
		return err
	}
	return m.excuseLateStart(r, time.Since(started))
}

// excuseLateStart turns a kill at the cluster's time limit into an error that is not the task's own, if the try has had under
// nine tenths of --timeout. That limit counts from the grant, so a node that is slow to start a try uses it up.
func (m *appMaster) excuseLateStart(r *result, ran time.Duration) error {
	if r.ExitStatus != int(yarn.ExitTimeLimit) || ran >= m.Timeout-m.Timeout/10 {
		return nil
	}
	r.ExitStatus = 0
	r.Diagnostics = ""
	return fmt.Errorf("it was started so late that its container's time limit came after %v of --timeout %v",
		ran.Round(time.Millisecond), m.Timeout)
}

// withTimeout bounds a try by --timeout.
func (m *appMaster) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if m.Timeout > 0 {
		return context.WithTimeout(ctx, m.Timeout)
	}
	return context.WithCancel(ctx)
}

// start starts a try, and tells a client that prints live output where to find it.
func (m *appMaster) start(ctx context.Context, c *am.Container, p am.Process, r *result, results chan<- spooledResult) error {
	if err := c.Start(ctx, p); err != nil {
		return err
	}
	r.started = true
	m.journal.tasks.started(*r)
	if !m.Stream {
		return nil
	}
	notice := spooledResult{result: *r}
	notice.Event = tryStarted
	return send(ctx, results, notice)
}

// await waits for a container's end, and records it in r. If wanted ends first, by --timeout or because another task has
// failed, it stops the container. An error is a failure that is not the task's own.
func (m *appMaster) await(ctx, wanted context.Context, c *am.Container, r *result) error {
	err := c.Wait(wanted)
	cut := err != nil && ctx.Err() == nil && errors.Is(err, wanted.Err())
	if cut {
		r.ended = time.Now()
		r.stopErr = stop(ctx, c)
		err = c.Wait(ctx)
	}
	killed := &am.ExitError{Status: int(yarn.ExitKilledByAM)}
	timedOut := cut && errors.Is(wanted.Err(), context.DeadlineExceeded)
	if cut && err == nil || timedOut && errors.Is(err, am.ErrLost) { // a process may answer SIGTERM with 0, its work half done
		err = killed
	}
	exit, ended := errors.AsType[*am.ExitError](err)
	if !ended || errors.Is(err, am.ErrLost) {
		r.nodeLost = ended && exit.Status == int(yarn.ExitAborted)
		return err
	}
	r.ExitStatus = exit.Status
	r.Diagnostics = nodeDiagnostics(exit)
	switch {
	case !cut || exit.Status != killed.Status:
		r.ended = exit.Time
	case timedOut:
		r.TimedOut = true
		r.Diagnostics = fmt.Sprintf("it ran longer than --timeout %v", m.Timeout)
		if !r.InGang {
			r.Diagnostics += ", or a process that it started held its output open"
		}
	default:
		r.Stopped = true
		r.Diagnostics = "it was stopped"
	}
	return nil
}

// stop ends a container. If its node answers, it waits for the process to go, so that the logs are complete and the next
// try does not overlap with this one.
func stop(ctx context.Context, c *am.Container) error {
	defer c.Release()
	running, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	go func() {
		_ = c.Wait(running) // the caller asks for the exit status
		cancel()
	}()
	err := retryWhileUnreachable(running, fetchTimeout, func() error { return c.Stop(running) })
	if err != nil && !errors.Is(running.Err(), context.Canceled) { // else it has ended meanwhile
		return err
	}
	<-running.Done()
	return nil
}

// exitReport matches a node's report of an exit code, from the start of its line to the end of the diagnostics. That report
// repeats the end of stderr.
var exitReport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`.*(Exception from container-launch|Container exited with a non-zero exit code)(?s:.*)`)
})

// nodeDiagnostics returns what the diagnostics add to the exit status and stderr, such as the limit that a task has exceeded.
func nodeDiagnostics(exit *am.ExitError) string {
	if exit.Status < 0 {
		return exit.Diagnostics
	}
	return strings.TrimSpace(exitReport().ReplaceAllString(exit.Diagnostics, ""))
}

func send(ctx context.Context, results chan<- spooledResult, s spooledResult) error {
	select {
	case results <- s:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
