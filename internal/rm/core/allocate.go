package core

import (
	"heddle/internal/rm/replybuf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// amUpdates is what an application's AM has yet to be told in an allocate response, and what it has been told.
// Hadoop keeps these in SchedulerApplicationAttempt and RMAppAttemptImpl.
type amUpdates struct {
	newlyAllocated       []*container
	fromPreviousAttempts []*container // recovered from their nodes since the AM registered
	justFinished         []completion
	finishedSentToAM     []completion // in the last response, which the next call acknowledges
	resized              []yarn.Resized
	resizeErrors         []yarn.ResizeError
	nmTokenSent          bitset                    // the serials of the nodes for which the AM has an NM token
	nodeUpdatesSeen      uint64                    // nodeTable.updateCount at the last response
	pendingRelease       map[yarn.ContainerID]bool // released after a restart, before their nodes had registered
}

// A completion is the end of a container, on its way to the AM. If the container exited by itself, its node goes on
// reporting it until the AM has acknowledged it, so that a restart in between loses nothing.
type completion struct {
	ID          yarn.ContainerID
	exit        int32
	diagnostics string
	node        *node // nil unless it reported the exit
}

func (done *completion) status() yarn.ContainerStatus {
	return yarn.ContainerStatus{ID: done.ID, State: yarn.ContainerComplete, ExitStatus: done.exit, Diagnostics: done.diagnostics}
}

// removeFromNM tells the node that reported the exit, if one did, that it may stop.
func (done *completion) removeFromNM(a *app) {
	if n := done.node; n != nil {
		n.removeFromNM(done.ID, a)
	}
}

// A pendingAllocate is an allocate call whose request has been applied, and whose response waits for this turn to
// schedule.
type pendingAllocate struct {
	from    sender[*yarn.AllocateResponse]
	attempt *attempt
	spare   *replybuf.Spare
}

// serve applies the request at once, and leaves the response to answerAllocates. An AM that has unregistered is still
// answered, but its request is ignored. Hadoop: DefaultAMSProcessor.allocate.
func (in Allocate) serve(c *Core, from sender[*yarn.AllocateResponse]) {
	t := c.liveAttempt(in.Attempt)
	if t == nil {
		from.fail(ErrAttemptGone(in.Attempt))
		return
	}
	if t.State == yarn.AttemptRunning {
		if err := t.applyAllocate(in.Request); err != nil {
			from.fail(err)
			return
		}
	}
	c.pendingAllocates = append(c.pendingAllocates, pendingAllocate{from, t, in.Spare})
}

// applyAllocate applies an allocate request whole, or not at all.
func (t *attempt) applyAllocate(r *yarn.AllocateRequest) error {
	a := t.app
	s := a.core.sched
	update := sched.Update{Asks: r.Asks, SchedulingRequests: r.SchedulingRequests, Blacklist: r.Blacklist, Unblacklist: r.Unblacklist}
	if err := s.Validate(a.schedApp, update); err != nil {
		return err
	}
	for _, id := range r.Releases {
		if id.Attempt.App != a.ID || id == t.AM.ID {
			return yarn.ErrInvalidRelease.Errorf("Cannot release %v: it is not a task container of %v", id, a.ID)
		}
	}
	if a.submission.Unmanaged && !t.hasRun && a.usage(a.core.now) != (ResourceTime{}) {
		t.hasRun = true
		a.save()
	}
	t.progress = r.Progress
	if r.TrackingURL != "" {
		t.Info.TrackingURL = r.TrackingURL
	}

	// This call shows that the AM has had the last response. Hadoop: RMAppAttemptImpl.sendFinishedContainersToNM.
	for _, done := range a.forAM.finishedSentToAM {
		done.removeFromNM(a)
	}
	a.forAM.finishedSentToAM = emptied(a.forAM.finishedSentToAM)
	a.memberEndsAcknowledged()
	// The scheduler returns the grants that the AM has not seen yet, and that its new requests no longer cover.
	unwanted := a.applyWithReleases(r.Releases, update)
	for _, surplus := range unwanted {
		surplus.Owner.(*container).end(containerRelease, yarn.ExitAborted, "")
	}
	for _, resize := range r.Resizes {
		a.resize(resize)
	}
	if a.Gang.Size > a.gang.live {
		a.queueGangReview()
	}
	return nil
}

const releasedDiagnostics = "Container released by application"

// release ends a container that its AM no longer wants. One from before a restart may not be known yet, and is then
// released when its node reports it.
func (a *app) release(id yarn.ContainerID) {
	if ct := a.containers.get(id); ct != nil {
		ct.end(containerRelease, yarn.ExitAborted, releasedDiagnostics)
	} else if id.Epoch() < a.core.recovery.epoch && len(a.forAM.pendingRelease) < sched.MaxAsks {
		if a.forAM.pendingRelease == nil {
			a.forAM.pendingRelease = map[yarn.ContainerID]bool{}
		}
		a.forAM.pendingRelease[id] = true
	}
}

// answerAllocates replies to this turn's allocate calls.
func (c *Core) answerAllocates() {
	for _, call := range c.pendingAllocates {
		if call.attempt.ended() {
			call.from.fail(ErrAttemptGone(call.attempt.id()))
		} else {
			call.from.reply(call.attempt.app.allocateResponse(call.spare))
		}
	}
	c.pendingAllocates = emptied(c.pendingAllocates)
}

// allocateResponse tells the AM all that has happened since its last one: new containers with their NM tokens, finished
// and resized containers, updated nodes, its headroom, and the PreemptionMessage.
func (a *app) allocateResponse(spare *replybuf.Spare) *yarn.AllocateResponse {
	c := a.core
	updates := &a.forAM
	response := &yarn.AllocateResponse{
		Resized:      updates.resized,
		ResizeErrors: updates.resizeErrors,
		UpdatedNodes: c.nodes.updatesSince(updates.nodeUpdatesSeen),
		Headroom:     c.sched.Headroom(a.schedApp),
		ClusterNodes: int32(c.sched.Nodes()),
		Priority:     a.Priority,
		Preemption:   a.preemptionMessage(),
	}
	if !a.gangUnsaved() {
		response.Allocated = a.acquireWithNMTokens(updates.newlyAllocated, &response.NMTokens, spare)
		updates.newlyAllocated = emptied(updates.newlyAllocated)
		c.sched.Fetched(a.schedApp)
		a.gang.fetched = a.Gang.Granted
	}
	response.Previous = a.acquireWithNMTokens(updates.fromPreviousAttempts, &response.NMTokens, nil)
	if len(updates.justFinished) > 0 {
		response.Completed = spare.Statuses(len(updates.justFinished))
		for i := range updates.justFinished {
			response.Completed = append(response.Completed, updates.justFinished[i].status())
		}
		if len(updates.finishedSentToAM) == 0 { // as usual, and a swap saves the copy
			updates.finishedSentToAM, updates.justFinished = updates.justFinished, updates.finishedSentToAM
		} else {
			updates.finishedSentToAM = append(updates.finishedSentToAM, updates.justFinished...)
		}
	}
	updates.justFinished = emptied(updates.justFinished)
	a.gang.memberEndsSent()
	updates.fromPreviousAttempts = nil
	updates.resized = nil
	updates.resizeErrors = nil
	updates.nodeUpdatesSeen = c.nodes.updateCount
	return response
}
