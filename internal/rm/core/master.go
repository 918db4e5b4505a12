package core

import (
	"cmp"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// amUpdates is what an application's AM has yet to be told.
type amUpdates struct {
	newlyAllocated       []*container
	fromPreviousAttempts []*container // of earlier attempts, reported by their nodes since it registered
	justFinished         []completion
	finishedSentToAM     []completion // in the last reply, which the next call acknowledges
	resized              []yarn.Resized
	resizeErrors         []yarn.ResizeError
	nmTokenSent          bitset                    // the serials of the nodes that it can call
	nodeUpdatesSeen      uint64                    // how much of nodeTable.news it has had
	pendingRelease       map[yarn.ContainerID]bool // after a restart, before their nodes were back
}

// A completion is the end of a container. If its node reported it, the node remembers it until an AM has seen it,
// so that a restart in between loses nothing.
type completion struct {
	ID          yarn.ContainerID
	exit        int32
	diagnostics string
	node        *node
}

func (done *completion) status() yarn.ContainerStatus {
	return yarn.ContainerStatus{ID: done.ID, State: yarn.ContainerComplete, ExitStatus: done.exit, Diagnostics: done.diagnostics}
}

func (done *completion) removeFromNM(a *app) {
	if n := done.node; n != nil {
		n.removeFromNM(done.ID, a)
	}
}

type pendingAllocate struct {
	ticket  Ticket
	attempt *attempt
	spare   *yarn.AllocateResponse
}

var noSpare yarn.AllocateResponse

// RoomFor returns an empty list that holds count items: spare if that will do, and else one that its successor may fit too.
func RoomFor[T any](count int, spare []T) []T {
	if count <= cap(spare) && 4*count >= cap(spare) {
		return spare[:0]
	}
	return make([]T, 0, count+count/8)
}

// ErrAttemptGone is the answer to an AM whose attempt has ended. Java AMs shut down on it.
func ErrAttemptGone(id yarn.AttemptID) error {
	return yarn.ErrAttemptNotFound.Errorf("Application attempt %v has ended, or is not known to this ResourceManager", id)
}

func (NMTokenKeyChanged) apply(c *Core, _ Ticket) {
	for _, a := range c.apps {
		a.forAM.nmTokenSent = nil
	}
}

func (in Register) apply(c *Core, ticket Ticket) {
	t := c.liveAttempt(in.Attempt)
	if t == nil || !t.amMayCall || !t.app.live() {
		c.reply(ticket, nil, ErrAttemptGone(in.Attempt))
		return
	}
	a, first := t.app, t.State != yarn.AttemptRunning || !t.Info.SameAddress(in.Info)
	if err := c.sched.SetConstraints(a.schedApp, in.Info.Constraints); err != nil {
		c.reply(ticket, nil, err)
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
	c.reply(ticket, answer, nil)
}

// acquireAll lists the containers that still exist, and adds to tokens each node that the AM cannot yet call.
func (a *app) acquireAll(containers []*container, tokens *[]yarn.NMToken, spare *yarn.AllocateResponse) []yarn.Container {
	if len(containers) == 0 {
		return nil
	}
	prefetchDescribed(containers)
	described := RoomFor(len(containers), spare.Allocated)
	for i, ct := range containers {
		if ct.ended() {
			continue
		}
		if ct.state == containerAllocated {
			ct.fire(containerAcquire)
		}
		described = append(described, ct.describe())
		if a.forAM.nmTokenSent.add(ct.node.serial) {
			a.nodesWithFiles.add(ct.node.serial) // no task can leave files there before its AM has a token
			if *tokens == nil {
				*tokens = RoomFor(len(containers)-i, spare.NMTokens)
			}
			*tokens = append(*tokens, yarn.NMToken{Node: ct.node.id})
		}
	}
	return described
}

func (in Allocate) apply(c *Core, ticket Ticket) {
	t := c.liveAttempt(in.Attempt)
	if t == nil {
		c.reply(ticket, nil, ErrAttemptGone(in.Attempt))
		return
	}
	if t.State == yarn.AttemptRunning {
		if err := t.applyAllocate(in.Request); err != nil {
			c.reply(ticket, nil, err)
			return
		}
	}
	c.pendingAllocates = append(c.pendingAllocates, pendingAllocate{ticket, t, cmp.Or(in.Spare, &noSpare)})
}

// applyAllocate applies an allocate call whole, or not at all.
func (t *attempt) applyAllocate(r *yarn.AllocateRequest) error {
	a, s := t.app, t.app.core.sched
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
	prefetchSeen(a.forAM.finishedSentToAM)
	for _, done := range a.forAM.finishedSentToAM {
		done.removeFromNM(a)
	}
	a.forAM.finishedSentToAM = emptied(a.forAM.finishedSentToAM)
	for _, id := range r.Releases {
		a.release(id)
	}
	for _, surplus := range s.Apply(a.schedApp, update) {
		surplus.Owner.(*container).end(containerRelease, yarn.ExitAborted, "")
	}
	for _, resize := range r.Resizes {
		a.resize(resize)
	}
	return nil
}

const releasedDiagnostics = "Container released by application"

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

// resize gives Hadoop's own words as its reasons, since AMs compare them. Hadoop: RMServerUtils.
func (a *app) resize(r yarn.Resize) {
	refuse := func(reason string, version int32) {
		a.forAM.resizeErrors = append(a.forAM.resizeErrors, yarn.ResizeError{Request: r, Reason: reason, CurrentVersion: version})
	}
	switch ct := a.containers.get(r.ID); {
	case ct == nil || ct.state == containerAllocated:
		refuse("INVALID_CONTAINER_ID", -1)
	case ct.version != r.Version:
		refuse("INCORRECT_CONTAINER_VERSION_ERROR", ct.version)
	default:
		if done, err := a.core.sched.Resize(&ct.Container, r.Size, r.Kind == yarn.ResizeIncrease); err != nil {
			refuse("RESOURCE_OUTSIDE_ALLOWED_RANGE", ct.version)
		} else if done {
			ct.resized(r.Kind)
		}
	}
}

// resized tells AM and node of a size that the engine has already booked.
func (ct *container) resized(kind yarn.ResizeKind) {
	a := ct.app
	ct.version++
	var held yarn.Resource // not the engine's total, which may have grants that are yet to be entered here
	for other := range a.containers.all() {
		held = held.Add(other.Size)
	}
	a.setAllocated(held)
	if kind == yarn.ResizeIncrease && a.live() { // or a restart would count the new size from before it held
		a.save()
	}
	a.forAM.resized = append(a.forAM.resized, yarn.Resized{Kind: kind, Container: ct.describe()})
	response := ct.node.response()
	response.Resized = append(response.Resized, ct.describe())
}

func (c *Core) answerAllocates() {
	for _, f := range c.pendingAllocates {
		if f.attempt.ended() {
			c.reply(f.ticket, nil, ErrAttemptGone(f.attempt.id()))
		} else {
			c.reply(f.ticket, f.attempt.app.allocateResponse(f.spare), nil)
		}
	}
	c.pendingAllocates = emptied(c.pendingAllocates)
}

func (a *app) allocateResponse(spare *yarn.AllocateResponse) *yarn.AllocateResponse {
	c, in := a.core, &a.forAM
	answer := &yarn.AllocateResponse{
		Resized: in.resized, ResizeErrors: in.resizeErrors, UpdatedNodes: c.nodes.updatesSince(in.nodeUpdatesSeen),
		Headroom: c.sched.Headroom(a.schedApp), ClusterNodes: int32(c.sched.Nodes()), Priority: a.Priority, Preemption: a.preemptionMessage(),
	}
	answer.Allocated = a.acquireAll(in.newlyAllocated, &answer.NMTokens, spare)
	answer.Previous = a.acquireAll(in.fromPreviousAttempts, &answer.NMTokens, &noSpare)
	c.sched.Fetched(a.schedApp)
	if len(in.justFinished) > 0 {
		answer.Completed = RoomFor(len(in.justFinished), spare.Completed)
		for i := range in.justFinished {
			answer.Completed = append(answer.Completed, in.justFinished[i].status())
		}
		if len(in.finishedSentToAM) == 0 {
			in.finishedSentToAM, in.justFinished = in.justFinished, in.finishedSentToAM
		} else {
			in.finishedSentToAM = append(in.finishedSentToAM, in.justFinished...)
		}
	}
	in.newlyAllocated, in.justFinished = emptied(in.newlyAllocated), emptied(in.justFinished)
	in.fromPreviousAttempts, in.resized, in.resizeErrors, in.nodeUpdatesSeen = nil, nil, nil, c.nodes.updateCount
	return answer
}

func (in Unregister) apply(c *Core, ticket Ticket) {
	a := c.apps[in.Attempt.App]
	if a != nil && a.outcome.state == yarn.AppFinished && a.attempt.Number == in.Attempt.Number { // said again
		a.replyOnceSaved(ticket, nil)
		return
	}
	t := c.liveAttempt(in.Attempt)
	if t == nil || t.State != yarn.AttemptRunning {
		c.reply(ticket, nil, ErrAttemptGone(in.Attempt))
		return
	}
	t.Diagnostics, t.progress = in.Outcome.Diagnostics, 1
	t.Info.TrackingURL = in.Outcome.TrackingURL // even if it is empty, since the AM's own page ends with it
	if t.fire(attemptUnregistered); a.submission.Unmanaged {
		t.fire(attemptAMLost)
	}
	a.endWith(yarn.AppFinished, in.Outcome.Status, in.Outcome.Diagnostics)
	a.replyOnceSaved(ticket, nil)
}
