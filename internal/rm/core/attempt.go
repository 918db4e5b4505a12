package core

import (
	"fmt"

	"heddle/internal/fsm"
	"heddle/internal/yarn"
)

type attemptEvent uint8

const (
	attemptStarted attemptEvent = iota
	attemptStartedByClient
	attemptRecovered
	attemptGranted
	attemptSaved
	attemptLaunched
	attemptRegistered
	attemptUnregistered
	attemptLost // its AM has exited, fallen silent, or not started
	attemptKilled
)

func (e attemptEvent) String() string {
	return [...]string{
		"start", "start unmanaged", "recovered", "AM granted", "saved", "launched", "AM registered",
		"AM unregistered", "AM lost", "application killed",
	}[e]
}

var attemptMachine *fsm.Machine[yarn.AttemptState, attemptEvent, *attempt]

func init() {
	type states = []yarn.AttemptState
	unfinished := states{yarn.AttemptAllocatedSaving, yarn.AttemptAllocated, yarn.AttemptLaunched, yarn.AttemptRunning}
	ended := states{yarn.AttemptFinished, yarn.AttemptFailed, yarn.AttemptKilled}
	attemptMachine = fsm.New(fsm.Table[yarn.AttemptState, attemptEvent, *attempt]{
		{From: yarn.AttemptNew, On: attemptStarted, To: yarn.AttemptScheduled, Do: (*attempt).askForAM},
		{From: yarn.AttemptNew, On: attemptStartedByClient, To: yarn.AttemptAllocatedSaving, Do: (*attempt).startUnmanaged},
		{From: yarn.AttemptNew, On: attemptRecovered, To: yarn.AttemptLaunched, Do: (*attempt).resume},
		{From: yarn.AttemptScheduled, On: attemptGranted, To: yarn.AttemptAllocatedSaving, Do: (*attempt).save},
		{From: yarn.AttemptAllocatedSaving, On: attemptSaved, To: yarn.AttemptAllocated, Do: (*attempt).launch},
		{From: yarn.AttemptAllocated, On: attemptLaunched, To: yarn.AttemptLaunched},
		{From: yarn.AttemptAllocated, Also: states{yarn.AttemptLaunched}, On: attemptRegistered, To: yarn.AttemptRunning},
		{From: yarn.AttemptRunning, On: attemptUnregistered, To: yarn.AttemptFinishing, Do: (*attempt).stopAsking},
		{From: yarn.AttemptFinishing, On: attemptLost, To: yarn.AttemptFinished, Do: (*attempt).close},
		{From: yarn.AttemptScheduled, Also: unfinished, On: attemptLost, To: yarn.AttemptFailed, Do: (*attempt).close},
		{From: yarn.AttemptScheduled, Also: unfinished, On: attemptKilled, To: yarn.AttemptKilled, Do: (*attempt).close},

		{From: yarn.AttemptRunning, On: attemptRegistered, Ignore: true},                                    // again, after a restart
		{From: yarn.AttemptRunning, Also: states{yarn.AttemptFinishing}, On: attemptLaunched, Ignore: true}, // the AM was quicker
		{From: yarn.AttemptFailed, Also: states{yarn.AttemptKilled}, On: attemptSaved, Ignore: true},
		{From: ended[0], Also: ended[1:], On: attemptKilled, Ignore: true},
	})
}

type attempt struct {
	app *app
	AttemptRecord
	am       *container // nil if unmanaged, or until its node is back after a restart
	open     bool       // its AM may call
	progress float32
	hasRun   bool // it is unmanaged, and its stored usage shows a restart that it was past the queue's limits
}

func (t *attempt) fire(e attemptEvent) { must(attemptMachine.Fire(t, &t.State, e)) }

func (t *attempt) id() yarn.AttemptID { return yarn.AttemptID{App: t.app.ID, Number: t.Number} }

func (t *attempt) ended() bool { return attemptEnded(t.State) }

func attemptEnded(s yarn.AttemptState) bool {
	return s == yarn.AttemptFinished || s == yarn.AttemptFailed || s == yarn.AttemptKilled
}

// attempt finds an attempt that has not ended, or returns nil.
func (c *Core) attempt(id yarn.AttemptID) *attempt {
	if a := c.apps[id.App]; a != nil && a.attempt != nil && a.attempt.Number == id.Number && !a.attempt.ended() {
		return a.attempt
	}
	return nil
}

func (t *attempt) askForAM() {
	t.app.core.sched.StartAttempt(t.app.entry, t.id(), t.app.submission.AMAsks)
}

func (t *attempt) startUnmanaged() {
	t.app.core.sched.StartAttempt(t.app.entry, t.id(), nil)
	t.save()
}

func (t *attempt) resume() {
	t.app.core.sched.StartAttempt(t.app.entry, t.id(), nil)
	t.setOpen(true)
}

func (t *attempt) granted(am *container) {
	t.am = am
	t.AM = AMRecord{ID: am.ID, Node: am.node.id, NodeHTTP: am.node.http, Size: am.Size}
	t.app.core.sched.Fetched(t.app.entry)
	am.fire(containerFetched)
	t.fire(attemptGranted)
}

// save comes before the launch, so that no AM runs under an attempt that a restart could forget and start again.
func (t *attempt) save() {
	t.Launched = t.app.core.now
	t.app.save()
	t.app.core.onceWritten(func() { t.fire(attemptSaved) })
}

func (t *attempt) launch() {
	a := t.app
	t.setOpen(true)
	if a.submission.Unmanaged {
		t.fire(attemptLaunched)
		return
	}
	a.core.out.Launches = append(a.core.out.Launches,
		Launch{Container: t.am.describe(), Submission: a.submission, User: a.User, Submitted: a.Submitted})
}

func (t *attempt) setOpen(open bool) {
	if a := t.app; t.open != open {
		t.open = open
		a.core.out.AMChanges = append(a.core.out.AMChanges, AMChange{t.id(), open, a.User, a.submission.LogAggregation})
	}
}

func (t *attempt) stopAsking() { t.app.core.sched.EndAttempt(t.app.entry) }

func (t *attempt) close() {
	t.Finished = t.app.core.now
	t.setOpen(false)
	t.stopAsking()
}

// A failure is why an attempt's AM is gone.
type failure struct {
	diagnostics string
	exit        int32
	neverRan    bool
}

// lose ends an attempt whose AM is gone, and lets the application decide what follows.
func (t *attempt) lose(f failure) {
	if t.fire(attemptLost); t.State == yarn.AttemptFinished {
		t.app.fire(appAMGone)
		return
	}
	t.Diagnostics, t.ExitStatus = f.diagnostics, f.exit
	switch f.exit {
	case yarn.ExitAborted, yarn.ExitDisksFailed, yarn.ExitPreempted, yarn.ExitKilledByRM: // none of its own doing
	default:
		t.Counts = true
	}
	t.app.core.note("attempt failed", t.id(), fmt.Sprintf("%.500s", f.diagnostics))
	t.app.attemptFailed(f.neverRan)
}

func (t *attempt) amEnded(status yarn.ContainerStatus) {
	cause := fmt.Sprintf("AM Container for %v exited with exitCode: %d", t.id(), status.ExitStatus)
	if status.ExitStatus == 0 {
		cause += " without unregistering"
	}
	t.lose(failure{diagnostics: fmt.Sprintf("%s, on %v.\n%s", cause, t.AM.Node, status.Diagnostics), exit: status.ExitStatus})
}

func (in Launched) apply(c *Core, _ Ticket) {
	switch t := c.attempt(in.Attempt); {
	case t == nil:
	case in.Failure == "":
		t.fire(attemptLaunched)
	case t.State == yarn.AttemptAllocated && t.am.state != containerRunning:
		t.lose(failure{diagnostics: fmt.Sprintf("Error launching %v on %v: %s", in.Attempt, t.AM.Node, in.Failure), exit: yarn.ExitNone})
	default: // only the node's answer was lost
		t.fire(attemptLaunched)
	}
}

func (in AMExpired) apply(c *Core, _ Ticket) {
	if t := c.attempt(in.Attempt); t != nil {
		t.lose(failure{exit: yarn.ExitNone, diagnostics: fmt.Sprintf(
			"ApplicationMaster for attempt %v timed out: it was silent for %v, the limit set by yarn.am.liveness-monitor.expiry-interval-ms.",
			in.Attempt, c.settings.AMExpiry)})
	}
}
