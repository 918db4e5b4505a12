package core

import (
	"cmp"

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
	from    caller[*yarn.AllocateResponse]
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

func (NMTokenKeyChanged) apply(c *Core, _ Ticket) {
	for _, a := range c.apps {
		a.forAM.nmTokenSent = nil
	}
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

func (in Allocate) serve(c *Core, from caller[*yarn.AllocateResponse]) {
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
	c.pendingAllocates = append(c.pendingAllocates, pendingAllocate{from, t, cmp.Or(in.Spare, &noSpare)})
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

func (c *Core) answerAllocates() {
	for _, f := range c.pendingAllocates {
		if f.attempt.ended() {
			f.from.fail(ErrAttemptGone(f.attempt.id()))
		} else {
			f.from.reply(f.attempt.app.allocateResponse(f.spare))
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
