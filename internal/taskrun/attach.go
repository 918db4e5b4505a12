package taskrun

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"heddle/client"
	"heddle/internal/conf"
	"heddle/internal/service"
	"heddle/internal/tasklist"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// listDelay is how long after the application's end the AM's last lines may take to reach its log.
const listDelay = 3 * time.Second

// describeForAttach writes tasklist.SpecLogName, without the command, the environment or any key.
func (m *appMaster) describeForAttach() {
	public := jobSpec{
		Tasks: m.Tasks, Detached: m.Detached, Stream: m.Stream, FailFast: m.FailFast, Resumed: m.Resumed, Kept: m.Kept,
		Staging: m.Staging, Output: m.Output,
	}
	if m.Then != "" {
		public.Then = "given"
	}
	if err := ownLogDir().Put(tasklist.SpecLogName, 0o644, func(w io.Writer) error { return json.NewEncoder(w).Encode(public) }); err != nil {
		fmt.Fprintln(os.Stderr, "`heddle attach` will not work:", err)
	}
}

// attachedTo is what a follower has if another client has submitted its run.
//
// It reads the batches if it can. But a detached run puts no output in them, and the first client removes them when it ends. Then
// it reads the records from the AM's stdout, and each task's output from that task's logs.
type attachedTo struct {
	withoutBatches bool
	amLogs         string // the URL under which the latest AM's logs are
	list           logTail
	lost           int // tasks that have succeeded, and whose output is gone
}

// Attach prints a run's output from its beginning, follows it to its end, and returns what Run would have. It never kills the
// application, and leaves the staging directory to the first client, which may still be reading it, or to a later sweep.
func Attach(ctx context.Context, config client.Config, id yarn.AppID, out Output) (err error) {
	r := &run{out: out}
	r.site, err = yarnclient.LoadSite(conf.Dir(config.Dir), config.Settings)
	if err != nil {
		return err
	}
	r.cluster = yarnclient.New(r.site.Settings)
	defer r.cluster.Close()
	report, err := r.cluster.RM.App(ctx, id)
	switch {
	case err != nil:
		return yarnclient.Classify(err)
	case report.Type != applicationType:
		return fmt.Errorf("%v is of type %s, and not from `heddle run`; `heddle logs -applicationId %[1]v -f` follows its logs", id, report.Type)
	case report.User != r.site.User: // its AM names directories, in which this client would write
		return fmt.Errorf("%v is %s's, and only its owner can attach; `heddle logs -applicationId %[1]v -f` follows its logs", id, report.User)
	}
	r.client, err = client.New(config)
	if err != nil {
		return err
	}
	defer r.client.Close()
	amLogs, err := r.learnSpec(ctx, id.String())
	if err != nil {
		return err
	}
	f := newFollower(r)
	f.attached = &attachedTo{withoutBatches: r.spec.Detached, amLogs: amLogs}
	r.staging, err = r.site.Pool.OpenDir(ctx, r.spec.Staging, r.site.Credentials())
	if err == nil {
		defer r.staging.Close()
	} else {
		f.attached.withoutBatches = true
	}
	r.reopenOutput(ctx)
	if r.output != nil {
		defer r.output.Close()
	}
	if err := f.follow(ctx, id.String()); err != nil {
		return err
	}
	if r.output != nil {
		_ = r.output.Remove(r.output.Path(r.spec.marker())) // the first client or the AM may have done it
	}
	err = f.conclude(id.String())
	if lost := f.attached.lost; lost > 0 {
		err = errors.Join(err, fmt.Errorf("the output of %d of %d tasks is no longer on their nodes", lost, r.spec.Tasks))
	}
	return err
}

// logsOfAM returns the URL under which an AM's logs are, if the tracking URL is one that it has registered.
func logsOfAM(status client.Status) (url string, found bool) {
	url, _, _ = strings.Cut(status.TrackingURL, "?")
	return strings.CutSuffix(url, "stdout")
}

// learnSpec waits for an AM, reads its tasklist.SpecLogName, and returns the URL under which its logs are.
func (r *run) learnSpec(ctx context.Context, id string) (amLogs string, err error) {
	f := newFollower(r)
	f.spool, err = newSpool("")
	if err != nil {
		return "", err
	}
	defer f.spool.Close()
	for f.status, err = range r.client.Watch(ctx, id) {
		if err != nil {
			return "", err
		}
		amLogs, found := logsOfAM(f.status)
		if !found {
			r.out.Progress(Progress{Reason: f.status.Diagnostics})
			continue
		}
		size, err := f.copyLog(ctx, yarnclient.LogURL(amLogs+tasklist.SpecLogName))
		if err == nil {
			return amLogs, r.readSpec(io.NewSectionReader(f.spool, 0, size))
		}
		if f.status.State.Ended() || !errors.Is(err, client.ErrUnreachable) {
			return "", fmt.Errorf("%s is %s, but its ApplicationMaster's log %s cannot be read: %w", id, f.status.State, tasklist.SpecLogName, err)
		}
		r.out.Progress(Progress{Reason: "the ApplicationMaster's node does not answer: " + err.Error()})
	}
	return "", fmt.Errorf("%s ended %s: %s\nNo ApplicationMaster tells of its tasks; `heddle logs -applicationId %[1]s` has any output",
		id, strings.ToUpper(string(f.status.State)), f.status.Diagnostics)
}

func (r *run) readSpec(log io.Reader) error {
	if json.NewDecoder(log).Decode(&r.spec) != nil || r.spec.Tasks < 1 || r.spec.Tasks > MaxTasks {
		return fmt.Errorf("the ApplicationMaster's log %s is damaged", tasklist.SpecLogName)
	}
	return nil
}

// reopenOutput lets this client save the results that the AM cannot, if it sees the directory and no later run has taken it over.
func (r *run) reopenOutput(ctx context.Context) {
	if r.spec.Output.Path == "" {
		return
	}
	r.out.Note("the results go to " + nameOf(r.spec.Output))
	dir, err := r.site.Pool.OpenDir(ctx, r.spec.Output, r.site.Credentials())
	if err == nil {
		record, err := readRecord(dir)
		if err == nil && record.Run == r.spec.marker() {
			r.output = &dir
			return
		}
		dir.Close()
	}
	r.out.Warn("that directory is not here, or is another run's now; results that the ApplicationMaster does not save are printed")
}

// readAttached prints the records that are new.
func (f *follower) readAttached(ctx context.Context) error {
	a := f.attached
	if url, found := logsOfAM(f.status); found {
		a.amLogs = url
	}
	if !a.withoutBatches {
		if len(f.logs) == 0 {
			_, err := f.staging.Stat(f.staging.Path(resultsDir))
			a.withoutBatches = err != nil
		}
		if err := f.readBatches(ctx); errors.Is(err, errUnreadable) {
			a.withoutBatches = true
		} else if err != nil {
			return err
		}
	}
	switch {
	case f.status.State.Ended():
		return f.readWholeList(ctx)
	case !a.withoutBatches:
		return nil
	}
	if log := yarnclient.LogURL(a.amLogs + "stdout"); a.list.log != log {
		a.list = logTail{log: log}
	}
	err := a.list.read(ctx, f.cluster, false, func(lines io.Reader) error { return f.printListed(ctx, lines) })
	if f.readErr == nil {
		f.readErrSince = time.Now()
	}
	f.readErr = nil
	if isNodeError(err) { // the next poll tries again
		f.readErr = err
		return nil
	}
	return err
}

// readWholeList reads the stdout of an AM that has ended, which may have been aggregated by now.
func (f *follower) readWholeList(ctx context.Context) error {
	for began := time.Now(); !f.complete(); {
		list, err := newSpool("")
		if err != nil {
			return err
		}
		f.readErr = nodeLogs{f, f.attached.amLogs}.CopyLog(ctx, list, "stdout")
		if f.readErr == nil {
			err = f.printListed(ctx, io.NewSectionReader(list, 0, math.MaxInt64))
		}
		list.Close()
		if err != nil || f.complete() || time.Since(began) > listDelay {
			return err
		}
		if err := service.Sleep(ctx, listDelay/10); err != nil {
			return err
		}
	}
	return nil
}

// printListed prints records from the AM's stdout, with the output that the nodes have.
func (f *follower) printListed(ctx context.Context, list io.Reader) error {
	for lines := bufio.NewReader(list); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // an unfinished line is read again
			return nil
		}
		var r result
		if err == nil {
			err = json.Unmarshal(line, &r)
		}
		if err != nil {
			return fmt.Errorf("cannot read the ApplicationMaster's list of results: %w", err)
		}
		if err := f.printFromNode(ctx, r); err != nil {
			return err
		}
	}
}

func (f *follower) printFromNode(ctx context.Context, r result) (err error) {
	s := spooledResult{result: r}
	s.Saved = false
	s.discard() // the listed sizes may be of output that is not attached
	defer s.discard()
	if f.needsOutput(r) {
		s.output, err = newSpool("")
		if err != nil {
			return err
		}
		err := s.fetch(ctx, nodeLogs{f, r.Logs})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			f.warnOnce(r.Node, fmt.Sprintf("task %d on %s: %v", r.Task, r.Node, err))
			if !r.Saved {
				f.attached.lost++
			}
			r.Saved = true // so that no empty file stands for it
		case s.output == nil: // it has failed, and its logs are gone
			f.warnOnce(r.Node, s.describe())
			r.Saved = r.Saved || f.hasSavedFailure(r)
		}
	}
	r.Stdout = s.Stdout
	r.Stderr = s.Stderr
	return f.print(ctx, r, s.contents())
}

// hasSavedFailure reports whether the output directory has the stdout of a task that has failed, as from the first client.
func (f *follower) hasSavedFailure(r result) bool {
	if f.output == nil {
		return false
	}
	_, failed, _ := r.files()
	_, err := f.output.Stat(f.output.Path(failed))
	return err == nil
}

// needsOutput reports whether any of a record's output is still to be printed or saved.
func (f *follower) needsOutput(r result) bool {
	if r.Event == tryStarted || r.Logs == "" {
		return false
	}
	if f.live != nil && f.live.follows(r.Container) {
		return true
	}
	return f.tally.isNew(r) && !r.Saved
}

// nodeLogs are the logs under a URL, as the client reads them: from their node, or aggregated.
type nodeLogs struct {
	f   *follower
	url string
}

func (n nodeLogs) CopyLog(ctx context.Context, to io.Writer, name string) error {
	size, err := n.f.copyLog(ctx, yarnclient.LogURL(n.url+name))
	if err == nil {
		_, err = io.Copy(to, io.NewSectionReader(n.f.spool, 0, size))
	}
	return yarnclient.Classify(err)
}
