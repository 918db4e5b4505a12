package core

import (
	"slices"

	"heddle/internal/yarn"
)

func (in Register) serve(c *Core, from caller[yarn.RegisterAMResponse]) {
	t := c.liveAttempt(in.Attempt)
	if t == nil || !t.amMayCall || !t.app.live() {
		from.fail(ErrAttemptGone(in.Attempt))
		return
	}
	a, first := t.app, t.State != yarn.AttemptRunning || !t.Info.SameAddress(in.Info)
	if err := c.sched.SetConstraints(a.schedApp, in.Info.Constraints); err != nil {
		from.fail(err)
		return
	}
	t.Info, a.reportedState = in.Info, yarn.AppRunning
	t.Info.Constraints = nil // they are not stored: an AM gives them each time that it registers
	t.fire(attemptRegistered)
	a.fire(appRegistered)
	if first {
		a.save()
	}
	a.forAM.nmTokenSent, a.forAM.fromPreviousAttempts, a.forAM.nodeUpdatesSeen = nil, nil, c.nodes.updateCount
	answer := yarn.RegisterAMResponse{
		MaxSize: c.sched.MaxSize(a.schedApp.Queue), Queue: a.Queue, ACLs: a.submission.AM.ACLs, CountsCPU: c.sched.Rules().AllDimensions,
	}
	if t.Number > 1 {
		earlier := slices.DeleteFunc(a.containers.sorted(), func(ct *container) bool { return ct.ID.Attempt.Number == t.Number })
		answer.Previous = a.acquireAll(earlier, &answer.NMTokens, &noSpare)
	}
	from.reply(answer)
}

func (in Unregister) serve(c *Core, from caller[Done]) {
	a := c.apps[in.Attempt.App]
	if a != nil && a.outcome.state == yarn.AppFinished && a.attempt.Number == in.Attempt.Number { // said again
		a.replyOnceSaved(from.replyOf(Done{}))
		return
	}
	t := c.liveAttempt(in.Attempt)
	if t == nil || t.State != yarn.AttemptRunning {
		from.fail(ErrAttemptGone(in.Attempt))
		return
	}
	t.Diagnostics, t.progress = in.Outcome.Diagnostics, 1
	t.Info.TrackingURL = in.Outcome.TrackingURL // even if it is empty, since the AM's own page ends with it
	if t.fire(attemptUnregistered); a.submission.Unmanaged {
		t.fire(attemptAMLost)
	}
	a.endWith(yarn.AppFinished, in.Outcome.Status, in.Outcome.Diagnostics)
	a.replyOnceSaved(from.replyOf(Done{}))
}
