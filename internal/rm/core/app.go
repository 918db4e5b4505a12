package core

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/fsm"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type appState uint8

const (
	appNew appState = iota
	appNewSaving
	appAccepted
	appRunning
	appFinalSaving
	appFinishing
	appFinished
	appFailed
	appKilled
)

func (s appState) String() string {
	return [...]string{"NEW", "NEW_SAVING", "ACCEPTED", "RUNNING", "FINAL_SAVING", "FINISHING", "FINISHED", "FAILED", "KILLED"}[s]
}

type appEvent uint8

const (
	appSubmitted appEvent = iota
	appRecovered
	appSaved
	appRegistered
	appRetried
	appEnded // rejected, killed, out of attempts, or unregistered
	appSavedSuccess
	appSavedFailure
	appSavedKill
	appAMGone
)

func (e appEvent) String() string {
	return [...]string{
		"submitted", "recovered", "saved", "AM registered", "attempt failed", "rejected, failed, killed or unregistered",
		"saved as finished", "saved as failed", "saved as killed", "AM gone",
	}[e]
}

// appMachine is the life of an application. docs/state-machines.md draws it. Hadoop: RMAppImpl.stateMachineFactory.
var appMachine *fsm.Machine[appState, appEvent, *app]

func init() {
	appMachine = fsm.New(fsm.Table[appState, appEvent, *app]{
		{From: appNew, On: appSubmitted, To: appNewSaving, Do: (*app).saveSubmission},
		{From: appNew, On: appRecovered, To: appAccepted},
		{From: appNewSaving, On: appSaved, To: appAccepted, Do: (*app).accept},
		{From: appAccepted, On: appRegistered, To: appRunning},
		{From: appRunning, On: appRegistered, Ignore: true}, // again, after a restart
		{From: appAccepted, Also: []appState{appRunning}, On: appRetried, To: appAccepted, Do: (*app).retry},
		{From: appNew, Also: []appState{appAccepted, appRunning}, On: appEnded, To: appFinalSaving, Do: (*app).saveEnd},
		{From: appFinalSaving, On: appAMGone, Ignore: true}, // awaitAMExit checks again once the end is saved
		{From: appFinalSaving, On: appSavedSuccess, To: appFinishing, Do: (*app).awaitAMExit},
		{From: appFinalSaving, On: appSavedFailure, To: appFailed, Do: (*app).cleanUp},
		{From: appFinalSaving, On: appSavedKill, To: appKilled, Do: (*app).cleanUp},
		{From: appFinishing, On: appAMGone, To: appFinished, Do: (*app).finish},
	})
}

// keptAttempts bounds the history of an application that is retried for ever.
const keptAttempts = 100

// An app is an application from its submission until its end is durable and its AM has gone. After that only the store
// has it. Hadoop: RMAppImpl.
type app struct {
	core *Core
	AppRecord
	submission     *yarn.Submission
	tags           yarn.SchedulingTags
	state          appState
	reportedState  yarn.AppState // what clients see; it shows an acceptance or an end only once that is durable
	schedApp       *sched.App    // the scheduler's side; nil unless the application is in a queue
	attempt        *attempt      // the current one, or nil before the first; Attempts holds only those before it
	amLabel        string
	outcome        outcome
	lastWriteSeq   uint64  // of the last Write for this application
	pendingReplies []Reply // to send when the state that is being saved is durable

	containers      containerSet  // those that have not ended
	allocated       yarn.Resource // the sum of their sizes
	usageQueued     bool          // the application is in Core.usageSaves
	nodesWithFiles  bitset        // the serials of the nodes that may hold its files. Hadoop: ranNodes
	nodesWithLogs   bitset        // the serials of those that have run a container of it, if logs are aggregated
	logStatuses     nodeLogStatuses
	logAggregation  *logAggregation // nil unless it has ended with logs yet to be uploaded
	forAM           amUpdates
	gang            gangState
	timed           timedTasks
	waits           waitLog
	tokenNotices    []string // for its diagnostics
	endedContainers containerRing
	usageGapStart   time.Time     // since when the containers from before a restart are missing from Usage
	amExitDeadline  time.Duration // in Core.uptime: when an AM that has unregistered is killed

	charges      []Charge     // since the last write
	usageCharged ResourceTime // the part of Usage that has been charged
}

// An outcome is how an application has ended. It is zero until that is decided.
type outcome struct {
	state       yarn.AppState
	status      yarn.FinalStatus
	diagnostics string
	at          time.Time
}

func (a *app) fire(e appEvent) { must(appMachine.Fire(a, &a.state, e)) }

// live reports whether the application is accepted and its end is not yet decided.
func (a *app) live() bool { return a.state == appAccepted || a.state == appRunning }

// replyOnceSaved sends a reply as soon as the application's submission, or its end, is durable.
func (a *app) replyOnceSaved(reply Reply) {
	if a.state == appNewSaving || a.state == appFinalSaving {
		a.pendingReplies = append(a.pendingReplies, reply)
	} else {
		a.core.send(reply)
	}
}

// sendPendingReplies answers the calls that waited for a write. If err is not nil, they all fail with it.
func (a *app) sendPendingReplies(err error) {
	for _, reply := range a.pendingReplies {
		if err != nil {
			reply = Reply{Ticket: reply.Ticket, Err: err}
		}
		a.core.send(reply)
	}
	a.pendingReplies = nil
}

// record is a copy of what is stored of a live application, with its usage up to now.
func (a *app) record() *AppRecord {
	r := a.AppRecord
	r.Attempts = a.attempts()
	r.Gang.Members = slices.Clone(a.Gang.Members)
	r.Gang.Size += a.gang.overUnsent + a.gang.overSent
	r.Usage = a.usage(a.core.now)
	r.UsageUntil = a.usageUntil()
	r.Totals = a.totals(a.core.now)
	return &r
}

// attempts lists the records of all attempts, the current one last.
func (a *app) attempts() []AttemptRecord {
	if a.attempt == nil {
		return slices.Clone(a.Attempts)
	}
	return slices.Concat(a.Attempts, []AttemptRecord{a.attempt.AttemptRecord})
}

func (a *app) write(w Write) {
	w.Charges = a.takeCharges()
	a.core.write(w)
	a.lastWriteSeq = a.core.lastWriteSeq
}

func (a *app) save() { a.write(Write{App: a.record()}) }

func (a *app) saveSubmission() {
	a.reportedState = yarn.AppNewSaving
	a.write(Write{Submission: a.submission, App: a.record()})
	a.core.onceWritten(func() {
		if a.core.apps[a.ID] == a { // else the write was refused
			a.fire(appSaved)
		}
	})
}

// accept follows the write of the submission.
func (a *app) accept() {
	a.core.logEvent("application accepted", a.ID, fmt.Sprintf("user %q, queue %q", a.User, a.Queue))
	a.watchLifetime()
	a.announceAccepted()
	a.startAttempt()
	a.sendPendingReplies(nil)
}

func (a *app) retry() {
	a.restartGang()
	a.startAttempt()
	a.save()
}

// startAttempt creates the next attempt. Hadoop: RMAppImpl.createNewAttempt.
func (a *app) startAttempt() {
	a.reportedState = yarn.AppAccepted
	if a.attempt != nil {
		a.Attempts = append(a.Attempts, a.attempt.AttemptRecord)
	}
	number := int32(1)
	if n := len(a.Attempts); n > 0 {
		number = a.Attempts[n-1].Number + 1
	}
	if len(a.Attempts) > keptAttempts {
		// An attempt that counts must stay, or the application would get more than its maximum.
		dispensable := func(r AttemptRecord) bool { return !a.countsTowardMaxAttempts(r) }
		if i := slices.IndexFunc(a.Attempts, dispensable); i >= 0 {
			a.Attempts = slices.Delete(a.Attempts, i, i+1)
		}
	}
	a.attempt = &attempt{app: a, AttemptRecord: AttemptRecord{Number: number, State: yarn.AttemptNew, Started: a.core.now}}
	a.newClientToAMKey()
	if a.submission.Unmanaged {
		a.attempt.fire(attemptStartedUnmanaged)
	} else {
		a.attempt.fire(attemptStarted)
	}
}

// countsTowardMaxAttempts reports whether an attempt's failure counts now: it was the AM's own, and lies within the
// submission's attemptFailuresValidityInterval.
func (a *app) countsTowardMaxAttempts(r AttemptRecord) bool {
	window := a.submission.FailureValidity
	return r.Counts && (window <= 0 || a.core.now.Sub(r.Finished) <= window)
}

func (a *app) maxAttempts() int32 {
	s := a.core.settings
	switch {
	case a.submission.Unmanaged:
		return 1
	case a.submission.MaxAttempts <= 0:
		return min(s.DefaultAttempts, s.MaxAttempts)
	}
	return min(a.submission.MaxAttempts, s.MaxAttempts)
}

// attemptFailed decides between another attempt and the end. As in Hadoop, a limit of 1 means no second attempt even
// after a failure that does not count. But if a restart cut the AM's launch short (neverRan), there is always another.
// Hadoop: RMAppImpl.AttemptFailedTransition.
func (a *app) attemptFailed(neverRan bool) {
	var failures int32
	for _, r := range a.attempts() {
		if a.countsTowardMaxAttempts(r) {
			failures++
		}
	}
	if limit := a.maxAttempts(); neverRan || limit > 1 && failures < limit {
		a.killContainers(a.submission.KeepContainers)
		a.fire(appRetried)
		return
	}
	a.endWith(yarn.AppFailed, yarn.StatusFailed,
		fmt.Sprintf("Application %v failed %d times due to %s", a.ID, max(failures, 1), a.attempt.Diagnostics))
}

// endWith decides the outcome of an application. Clients see it once it is durable.
func (a *app) endWith(state yarn.AppState, status yarn.FinalStatus, diagnostics string) {
	a.outcome = outcome{state, status, diagnostics, a.core.now}
	a.fire(appEnded)
}

// saveEnd writes the outcome. Unless the AM has unregistered, it first kills the attempt and frees all containers.
// Hadoop: RMAppImpl.FinalSavingTransition.
func (a *app) saveEnd() {
	a.logEnd()
	if a.attempt != nil && a.outcome.state != yarn.AppFinished {
		a.attempt.fire(attemptKilled)
	}
	if a.amGone() {
		a.removeFromScheduler()
	}
	a.write(Write{Ended: a.endedRecord()})
	a.core.onceWritten(func() {
		a.reportedState = a.outcome.state
		a.sendPendingReplies(nil)
		switch a.outcome.state {
		case yarn.AppFinished:
			a.fire(appSavedSuccess)
		case yarn.AppKilled:
			a.fire(appSavedKill)
		default:
			a.fire(appSavedFailure)
		}
	})
}

func (a *app) amGone() bool { return a.attempt == nil || a.attempt.ended() }

// awaitAMExit gives an AM that has unregistered AMExpiry to clean up and exit by itself.
func (a *app) awaitAMExit() {
	if a.amGone() {
		a.fire(appAMGone)
	} else {
		a.amExitDeadline = a.core.uptime() + a.core.settings.AMExpiry
		a.core.deadlines.add(a.core.timeAt(a.amExitDeadline), a.ID)
	}
}

// finish follows the exit of an AM that had unregistered. It writes the end again, with what was used in between.
func (a *app) finish() {
	// Its lifetime may have taken it out of its queue while the end was being written.
	if _, unwritten := a.uncharged(a.core.now); a.schedApp == nil && !unwritten && len(a.charges) == 0 {
		a.cleanUp()
		return
	}
	a.removeFromScheduler()
	a.write(Write{Ended: a.endedRecord()})
	a.core.onceWritten(a.cleanUp)
}

// removeFromScheduler kills the application's containers, and takes it out of its queue.
func (a *app) removeFromScheduler() {
	if a.schedApp == nil {
		return
	}
	a.killContainers(false)
	a.core.sched.RemoveApp(a.schedApp, a.outcome.state)
	a.schedApp = nil
}

// cleanUp drops an ended application from memory, and puts it in ApplicationsToCleanup for the nodes that may hold its
// files. That must wait until the end is durable, since a restart before then would bring the application back without
// its files. Hadoop: RMAppImpl.FinalTransition.
func (a *app) cleanUp() {
	for serial := range a.nodesWithFiles.all() {
		if n := a.core.nodes.bySerial[serial]; n != nil {
			response := n.response()
			response.ApplicationsToCleanup = append(response.ApplicationsToCleanup, a.ID)
		}
	}
	a.trackLogAggregation()
	a.announceEnded()
	a.awaitLateNodes()
	a.core.removeApp(a)
	a.core.recentlyEnded.add(a.ID, a.User)
}
