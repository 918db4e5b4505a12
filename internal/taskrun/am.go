package taskrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"heddle/client/am"
	"heddle/internal/dfs"
	"heddle/internal/tasklist"
)

// These bound the AM's memory and files, whatever the number of tasks.
const (
	maxWaiting    = 1000 // tasks that have asked for a container
	maxCollecting = 16   // tasks whose output is being fetched
)

// maxAMs bounds an application's attempts. The ResourceManager's own limit does not count attempts that were preempted or
// lost with their node, and each new AM starts the unfinished tasks again.
const maxAMs = 20

var errTooManyAMs = fmt.Errorf("the run is given up, as %d ApplicationMasters have failed, been preempted or been lost", maxAMs)

// An appMaster is the AM's half of a job.
type appMaster struct {
	*am.Master
	jobSpec
	command   []string
	journal   *journal
	output    *dfs.Dir // nil unless the AM can write there
	blacklist *blacklist
	thenInput thenInput // set before --then starts

	waiting    *semaphore.Weighted // of maxWaiting
	collecting *semaphore.Weighted // of maxCollecting
}

// AM is the ApplicationMaster of the job that its environment describes. It also writes each result to log.
func AM(ctx context.Context, command []string, log io.Writer) error {
	m := &appMaster{command: command, waiting: semaphore.NewWeighted(maxWaiting), collecting: semaphore.NewWeighted(maxCollecting)}
	if len(command) == 0 || json.Unmarshal([]byte(os.Getenv(specVariable)), &m.jobSpec) != nil {
		return fmt.Errorf("%s is only for `heddle run` to start", AMCommand)
	}
	if m.KeptInFile {
		kept, err := os.ReadFile(keptFile)
		if err != nil {
			return err
		}
		m.Kept = kept
	}
	m.describeForAttach()
	pool := newContainerPool(m.FileSettings)
	batches, stagingErr := m.openShared(ctx, pool, m.results(), ".", m.StagingProtection)
	page := batchesInStagingSuffix
	if stagingErr != nil {
		fmt.Fprintln(os.Stderr, "Results go among this container's logs, as the staging directory is not usable here:", stagingErr)
		batches = ownLogDir()
		page = batchesInLogsSuffix
		m.SharesStaging = false
	}
	var err error
	m.Master, err = am.Register(ctx, am.Options{TrackingURL: m.ownLogs() + page})
	if err != nil {
		return err
	}
	defer m.Close()
	m.blacklist = newBlacklist(m.Master, m.Size)
	m.journal = &journal{tally: newTally(m.Tasks), dir: batches, attempt: m.Attempt(), log: log, progress: m.SetProgress}
	m.journal.keep(m.Kept)
	list, err := os.Create(ownLogDir().Path(tasklist.LogName))
	if err != nil { // the file is then nil, and takes no writes
		fmt.Fprintln(os.Stderr, "The web pages will not show the tasks:", err)
	}
	defer list.Close()
	m.journal.tasks = newTaskList(list, tasklist.Header{Tasks: m.Tasks, Kept: m.journal.Kept, Gang: m.Gang})

	outcome := m.run(ctx, pool)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := m.Finish(ctx, outcome); err != nil || !m.Detached {
		return err
	}
	if m.output != nil {
		err = m.output.RemoveAll(m.output.Path(m.marker()))
	}
	if stagingErr == nil {
		err = errors.Join(err, batches.RemoveAll(m.Staging.Path))
	}
	return err
}

func ownLogDir() dfs.Dir {
	dir := dfs.Dir{FS: dfs.Local{}}
	dir.URL.Path, _, _ = strings.Cut(os.Getenv("LOG_DIRS"), ",")
	return dir
}

// ownLogs returns the URL under which the NodeManager serves this container's logs.
func (m *appMaster) ownLogs() string {
	node := net.JoinHostPort(os.Getenv("NM_HOST"), os.Getenv("NM_HTTP_PORT"))
	return m.Scheme.URL(node) + "/ws/v1/node/containers/" + os.Getenv("CONTAINER_ID") + "/logs/"
}

// openOutput opens --output. If the AM cannot write there, the client writes the files instead. That is an error for a
// detached job, which has no client, and if --then reads the directory.
func (m *appMaster) openOutput(ctx context.Context, pool *dfs.Pool) error {
	if m.Output.Path == "" {
		return nil
	}
	dir, err := m.openShared(ctx, pool, m.Output, m.outputProof(), m.OutputProtection)
	switch {
	case err == nil:
		m.output = &dir
	case m.Resumed && m.Then != "":
		return fmt.Errorf("with --resume and --then, the nodes must be able to write to --output; %s cannot: %w", os.Getenv("NM_HOST"), err)
	case m.Detached || strings.Contains(string(m.Then), outputVariable):
		return fmt.Errorf("with --detach, or a --then that uses $%s, the nodes must be able to write to --output; %s cannot: %w",
			outputVariable, os.Getenv("NM_HOST"), err)
	}
	return nil
}

func (m *appMaster) run(ctx context.Context, pool *dfs.Pool) error {
	if m.Attempt() > maxAMs {
		return errTooManyAMs
	}
	if err := m.openOutput(ctx, pool); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go m.blacklist.updatePeriodically(ctx)
	if err := m.journal.recover(); err != nil {
		return err
	}
	if err := m.warnOfVCores(ctx); err != nil {
		return err
	}
	finished := slices.Clone(m.journal.ended)
	if err := m.runTasks(ctx, finished); err != nil {
		return err
	}
	if m.Then != "" && m.journal.Failed == 0 && !finished[m.Tasks+1] {
		if err := m.runThen(ctx, finished); err != nil {
			return err
		}
	}
	return m.journal.failure("")
}

func (m *appMaster) runTasks(ctx context.Context, finished []bool) error {
	if m.journal.left() == 0 || m.FailFast && m.journal.Failed > 0 {
		return nil
	}
	if m.Gang {
		return m.runGang(ctx)
	}
	tasks, err := m.openTasks()
	if err != nil {
		return err
	}
	return m.runAll(ctx, m.Tasks, tasks, finished)
}

// warnOfVCores warns the user if the scheduler ignores --vcores. The client cannot, because only the response to an AM's
// registration says which resource types the scheduler counts.
func (m *appMaster) warnOfVCores(ctx context.Context) error {
	if m.Size.VCores <= 1 || !m.IgnoresVCores() {
		return nil
	}
	warning := fmt.Sprintf("--vcores %d has no effect, as this cluster's scheduler counts only memory. "+
		"The Capacity Scheduler counts vcores if yarn.scheduler.capacity.resource-calculator is DominantResourceCalculator", m.Size.VCores)
	return m.journal.put(ctx, []spooledResult{{result: result{Warning: warning}}})
}

// openTasks returns a function that gives the next task.
func (m *appMaster) openTasks() (func() (task, error), error) {
	if !m.HasInputs {
		number := 0
		return func() (task, error) {
			number++
			return task{Number: number}, nil
		}, nil
	}
	file, err := os.Open(inputsFile) // it stays open until the process exits
	if err != nil {
		return nil, err
	}
	inputs := json.NewDecoder(m.decrypt(file))
	return func() (t task, err error) {
		err = inputs.Decode(&t)
		return t, err
	}, nil
}

// runAll takes count tasks from next, and runs those that have not finished. It returns once their results are in the journal.
func (m *appMaster) runAll(ctx context.Context, count int, next func() (task, error), finished []bool) error {
	return m.journal.recordFrom(ctx, func(ctx context.Context, results chan<- spooledResult) error {
		running, ctx := errgroup.WithContext(ctx)
		wanted, giveUp := context.WithCancel(ctx) // it ends at the first failure, with --fail-fast
		defer giveUp()
		if m.Parallel > 0 {
			running.SetLimit(m.Parallel)
		}
		for range count {
			t, err := next()
			if err == nil && finished[t.Number] {
				continue
			}
			if err == nil {
				err = m.admit(wanted)
			}
			if err != nil && ctx.Err() == nil && wanted.Err() != nil {
				break
			}
			if err != nil {
				running.Go(func() error { return err }) // this cancels the running tasks; an earlier error of theirs takes precedence
				break
			}
			running.Go(func() error {
				failed, err := m.runTask(ctx, wanted, t, results)
				if failed && m.FailFast {
					giveUp()
				}
				return err
			})
		}
		return running.Wait()
	})
}

// admit waits until another task may ask for a container, and acquires m.waiting for it. It first queues behind the tasks
// that wait to have their output collected, so that no more tasks start while those pile up.
func (m *appMaster) admit(ctx context.Context) error {
	if err := m.collecting.Acquire(ctx, 1); err != nil {
		return err
	}
	m.collecting.Release(1)
	return m.waiting.Acquire(ctx, 1)
}
