package core

import (
	"fmt"

	"heddle/internal/fsm"
	"heddle/internal/yarn"
)

type attemptEvent uint8

const (
	attemptStarted attemptEvent = iota
	attemptStartedUnmanaged
	attemptRecovered
	attemptAMAllocated
	attemptSaved
	attemptLaunched
	attemptRegistered
	attemptUnregistered
	attemptAMLost // its AM has exited, has expired, or could not be launched
	attemptKilled
)

func (e attemptEvent) String() string {
	return [...]string{
		"start", "start unmanaged", "recovered", "AM allocated", "saved", "launched", "AM registered",
		"AM unregistered", "AM lost", "application killed",
	}[e]
}

// attemptMachine is the life of an attempt. docs/state-machines.md draws it. Hadoop: RMAppAttemptImpl.stateMachineFactory.
var attemptMachine *fsm.Machine[yarn.AttemptState, attemptEvent, *attempt]

func init() {
	type states = []yarn.AttemptState
	unfinished := states{yarn.AttemptAllocatedSaving, yarn.AttemptAllocated, yarn.AttemptLaunched, yarn.AttemptRunning}
	ended := states{yarn.AttemptFinished, yarn.AttemptFailed, yarn.AttemptKilled}
	attemptMachine = fsm.New(fsm.Table[yarn.AttemptState, attemptEvent, *attempt]{
		{From: yarn.AttemptNew, On: attemptStarted, To: yarn.AttemptScheduled, Do: (*attempt).askForAM},
		{From: yarn.AttemptNew, On: attemptStartedUnmanaged, To: yarn.AttemptAllocatedSaving, Do: (*attempt).startUnmanaged},
		{From: yarn.AttemptNew, On: attemptRecovered, To: yarn.AttemptLaunched, Do: (*attempt).resume},
		{From: yarn.AttemptScheduled, On: attemptAMAllocated, To: yarn.AttemptAllocatedSaving, Do: (*attempt).save},
		{From: yarn.AttemptAllocatedSaving, On: attemptSaved, To: yarn.AttemptAllocated, Do: (*attempt).launch},
		{From: yarn.AttemptAllocated, On: attemptLaunched, To: yarn.AttemptLaunched},
		{From: yarn.AttemptAllocated, Also: states{yarn.AttemptLaunched}, On: attemptRegistered, To: yarn.AttemptRunning},
		{From: yarn.AttemptRunning, On: attemptUnregistered, To: yarn.AttemptFinishing, Do: (*attempt).cancelAsks},
		{From: yarn.AttemptFinishing, On: attemptAMLost, To: yarn.AttemptFinished, Do: (*attempt).finish},
		{From: yarn.AttemptScheduled, Also: unfinished, On: attemptAMLost, To: yarn.AttemptFailed, Do: (*attempt).finish},
		{From: yarn.AttemptScheduled, Also: unfinished, On: attemptKilled, To: yarn.AttemptKilled, Do: (*attempt).finish},

		// The AM registers again after a restart.
		{From: yarn.AttemptRunning, On: attemptRegistered, Ignore: true},
		// The AM can register before the answer to its launch arrives.
		{From: yarn.AttemptRunning, Also: states{yarn.AttemptFinishing}, On: attemptLaunched, Ignore: true},
		{From: yarn.AttemptFailed, Also: states{yarn.AttemptKilled}, On: attemptSaved, Ignore: true},
		{From: ended[0], Also: ended[1:], On: attemptKilled, Ignore: true},
	})
}

// An attempt is one run of an application's ApplicationMaster. Hadoop: RMAppAttemptImpl.
type attempt struct {
	app *app
	AttemptRecord
	am        *container // nil if the AM is unmanaged, and after a restart until its node has registered
	amMayCall bool       // as last announced in an AMChange
	progress  float32
	// hasRun is for an unmanaged AM: it has held a container, and its usage has been saved since. That usage is how
	// recovery knows that the application had already been activated in its queue. See StoredApp.started.
	hasRun bool
}

func (t *attempt) fire(e attemptEvent) { must(attemptMachine.Fire(t, &t.State, e)) }

func (t *attempt) id() yarn.AttemptID { return yarn.AttemptID{App: t.app.ID, Number: t.Number} }

func (t *attempt) ended() bool { return attemptEnded(t.State) }

func attemptEnded(s yarn.AttemptState) bool {
	return s == yarn.AttemptFinished || s == yarn.AttemptFailed || s == yarn.AttemptKilled
}

// liveAttempt finds an attempt that has not ended, or returns nil.
func (c *Core) liveAttempt(id yarn.AttemptID) *attempt {
	if a := c.apps[id.App]; a != nil && a.attempt != nil && a.attempt.Number == id.Number && !a.attempt.ended() {
		return a.attempt
	}
	return nil
}

// askForAM starts the attempt in the scheduler, with the ResourceRequests for its AM's container.
func (t *attempt) askForAM() { t.startInScheduler(t.app.submission.AMAsks) }

func (t *attempt) startInScheduler(amRequests []yarn.ResourceRequest) {
	a := t.app
	a.core.sched.StartAttempt(a.schedApp, t.id(), amRequests)
	if a.tags.Gang > 0 {
		a.core.sched.SetGang(a.schedApp, a.membersToGrant())
	}
}

// startUnmanaged starts an attempt whose AM the client runs itself, outside any container.
func (t *attempt) startUnmanaged() {
	t.startInScheduler(nil)
	t.save()
}

// resume recovers an attempt whose AM may be running already.
func (t *attempt) resume() {
	t.startInScheduler(nil)
	t.setAMMayCall(true)
}

// amAllocated takes the container that the scheduler has granted for the AM. The ResourceManager acquires that one
// itself. Hadoop: RMAppAttemptImpl.AMContainerAllocatedTransition.
func (t *attempt) amAllocated(am *container) {
	t.am = am
	t.AM = AMRecord{ID: am.ID, Node: am.node.id, NodeHTTP: am.node.http, Size: am.Size}
	t.app.core.sched.Fetched(t.app.schedApp)
	am.fire(containerAcquire)
	t.fire(attemptAMAllocated)
}

// save comes before the launch, so that no AM runs under an attempt that a restart could forget and start again.
func (t *attempt) save() {
	t.Launched = t.app.core.now
	t.app.save()
	t.app.core.onceWritten(func() { t.fire(attemptSaved) })
}

// launch follows the write of the attempt.
func (t *attempt) launch() {
	a := t.app
	t.setAMMayCall(true)
	if a.submission.Unmanaged {
		t.fire(attemptLaunched)
		return
	}
	a.core.effects.Launches = append(a.core.effects.Launches,
		Launch{Container: t.am.describe(), Submission: a.submission, User: a.User, Submitted: a.Submitted})
}

func (t *attempt) setAMMayCall(open bool) {
	if a := t.app; t.amMayCall != open {
		t.amMayCall = open
		a.core.effects.AMChanges = append(a.core.effects.AMChanges, AMChange{t.id(), open, a.User, a.submission.LogAggregation})
	}
}

// cancelAsks withdraws the attempt's pending requests from the scheduler.
func (t *attempt) cancelAsks() { t.app.core.sched.EndAttempt(t.app.schedApp) }

func (t *attempt) finish() {
	t.Finished = t.app.core.now
	t.app.ClientToAMKey = nil
	t.setAMMayCall(false)
	t.cancelAsks()
}

// An amFailure says why an attempt's AM is gone.
type amFailure struct {
	diagnostics string
	exit        int32
	neverRan    bool // a restart cut its launch short
}

// amLost ends an attempt whose AM is gone. If the AM had unregistered, the application finishes. Otherwise the attempt
// has failed, and the application decides whether there is another.
func (t *attempt) amLost(f amFailure) {
	t.fire(attemptAMLost)
	if t.State == yarn.AttemptFinished {
		t.app.fire(appAMGone)
		return
	}
	t.Diagnostics = f.diagnostics
	t.ExitStatus = f.exit
	t.Counts = IsAMsFault(f.exit)
	t.app.core.logEvent("attempt failed", t.id(), fmt.Sprintf("%.500s", f.diagnostics))
	t.app.attemptFailed(f.neverRan)
}

// IsAMsFault reports whether an AM's exit counts toward the limit on attempts.
// Hadoop: RMAppAttemptImpl.shouldCountTowardsMaxAttemptRetry.
func IsAMsFault(exit int32) bool {
	return exit != yarn.ExitAborted && exit != yarn.ExitDisksFailed && exit != yarn.ExitPreempted && exit != yarn.ExitKilledByRM
}

func (t *attempt) amContainerFinished(status yarn.ContainerStatus) {
	cause := fmt.Sprintf("AM Container for %v exited with exitCode: %d", t.id(), status.ExitStatus)
	if status.ExitStatus == 0 {
		cause += " without unregistering"
	}
	t.amLost(amFailure{diagnostics: fmt.Sprintf("%s, on %v.\n%s", cause, t.AM.Node, status.Diagnostics), exit: status.ExitStatus})
}

func (in Launched) apply(c *Core, _ Ticket) {
	switch t := c.liveAttempt(in.Attempt); {
	case t == nil:
	case in.Failure == "":
		t.am.noteLogs() // the application may end before a heartbeat reports the AM
		t.fire(attemptLaunched)
	case t.State == yarn.AttemptAllocated && t.am.state != containerRunning:
		t.amLost(amFailure{diagnostics: fmt.Sprintf("Error launching %v on %v: %s", in.Attempt, t.AM.Node, in.Failure), exit: yarn.ExitNone})
	default: // the node has reported the AM, or it has registered, so only the answer to the launch was lost
		t.fire(attemptLaunched)
	}
}

func (in AMExpired) apply(c *Core, _ Ticket) {
	if t := c.liveAttempt(in.Attempt); t != nil {
		t.amLost(amFailure{exit: yarn.ExitNone, diagnostics: fmt.Sprintf(
			"ApplicationMaster for attempt %v timed out: it was silent for %v, the limit set by yarn.am.liveness-monitor.expiry-interval-ms.",
			in.Attempt, c.settings.AMExpiry)})
	}
}
