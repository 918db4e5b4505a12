package core

import (
	"slices"

	"heddle/internal/yarn"
)

// serve makes the attempt RUNNING. The response lists the containers that earlier attempts have left running
// (containersFromPreviousAttempts), with NM tokens for their nodes.
// Hadoop: DefaultAMSProcessor.registerApplicationMaster.
func (in Register) serve(c *Core, from sender[yarn.RegisterAMResponse]) {
	t := c.liveAttempt(in.Attempt)
	if t == nil || !t.amMayCall || !t.app.live() {
		from.fail(ErrAttemptGone(in.Attempt))
		return
	}
	a := t.app
	changed := t.State != yarn.AttemptRunning || !t.Info.SameAddress(in.Info)
	if err := c.sched.SetConstraints(a.schedApp, in.Info.Constraints); err != nil {
		from.fail(err)
		return
	}
	a.reportedState = yarn.AppRunning
	t.Info = in.Info
	t.Info.Constraints = nil // they are not stored: an AM gives them each time that it registers
	t.fire(attemptRegistered)
	a.fire(appRegistered)
	if changed { // else it only registers again after a restart
		a.save()
	}

	// An AM that registers has no NM tokens. Hadoop: NMTokenSecretManagerInRM.clearNodeSetForAttempt.
	a.forAM.nmTokenSent = nil
	a.forAM.fromPreviousAttempts = nil // the response lists them all
	a.forAM.nodeUpdatesSeen = c.nodes.updateCount
	response := yarn.RegisterAMResponse{
		MaxSize: c.sched.MaxSize(a.schedApp.Queue), Queue: a.Queue, ACLs: a.submission.AM.ACLs, CountsCPU: c.sched.Rules().AllDimensions,
		ClientToAMKey: a.ClientToAMKey, SchedulesGangs: true,
	}
	if t.Number > 1 {
		earlier := slices.DeleteFunc(a.containers.sorted(), func(ct *container) bool { return ct.ID.Attempt.Number == t.Number })
		response.Previous = a.acquireWithNMTokens(earlier, &response.NMTokens, nil)
	}
	from.reply(response)
}

// serve ends the application with the final status that its AM reports. The AM's container runs on until it exits.
// Hadoop: DefaultAMSProcessor.finishApplicationMaster.
func (in Unregister) serve(c *Core, from sender[Done]) {
	a := c.apps[in.Attempt.App]
	if a != nil && a.outcome.state == yarn.AppFinished && a.attempt.Number == in.Attempt.Number { // a repeated call
		a.replyOnceSaved(from.replyOf(Done{}))
		return
	}
	t := c.liveAttempt(in.Attempt)
	if t == nil || t.State != yarn.AttemptRunning {
		from.fail(ErrAttemptGone(in.Attempt))
		return
	}
	t.Diagnostics = in.Outcome.Diagnostics
	t.progress = 1
	t.Info.TrackingURL = in.Outcome.TrackingURL // even if it is empty, since the AM's own page ends with it
	t.fire(attemptUnregistered)
	if a.submission.Unmanaged { // it has no container whose exit to wait for
		t.fire(attemptAMLost)
	}
	a.endWith(yarn.AppFinished, in.Outcome.Status, in.Outcome.Diagnostics)
	a.replyOnceSaved(from.replyOf(Done{}))
}
