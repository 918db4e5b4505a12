package core

import (
	"cmp"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// amInbox is what an application's AM has yet to be told.
type amInbox struct {
	granted      []*container
	inherited    []*container // of earlier attempts, reported by their nodes since it registered
	completed    []completion
	delivered    []completion // in the last reply, which the next call acknowledges
	resized      []yarn.Resized
	resizeErrors []yarn.ResizeError
	hasToken     bitset                    // the serials of the nodes that it can call
	nodeNews     uint64                    // how much of nodeTable.news it has had
	released     map[yarn.ContainerID]bool // after a restart, before their nodes were back
}

// A completion is the end of a container. If its node reported it, the node remembers it until an AM has seen it,
// so that a restart in between loses nothing.
type completion struct {
	ID          yarn.ContainerID
	exit        int32
	diagnostics string
	node        *node
}

func (news *completion) status() yarn.ContainerStatus {
	return yarn.ContainerStatus{ID: news.ID, State: yarn.ContainerComplete, ExitStatus: news.exit, Diagnostics: news.diagnostics}
}

func (news *completion) forget(a *app) {
	if n := news.node; n != nil {
		n.forget(news.ID, a)
	}
}

type fetch struct {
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
		a.inbox.hasToken = nil
	}
}

func (in Register) apply(c *Core, ticket Ticket) {
	t := c.attempt(in.Attempt)
	if t == nil || !t.open || !t.app.live() {
		c.reply(ticket, nil, ErrAttemptGone(in.Attempt))
		return
	}
	a, first := t.app, t.State != yarn.AttemptRunning || !t.Info.SameAddress(in.Info)
	if err := c.sched.SetConstraints(a.entry, in.Info.Constraints); err != nil {
		c.reply(ticket, nil, err)
		return
	}
	t.Info, a.shown = in.Info, yarn.AppRunning
	t.Info.Constraints = nil // they are not stored: an AM gives them each time that it registers
	t.fire(attemptRegistered)
	a.fire(appRegistered)
	if first {
		a.save()
	}
	a.inbox.hasToken, a.inbox.inherited, a.inbox.nodeNews = nil, nil, c.nodes.newsCount
	answer := yarn.RegisterAMResponse{
		MaxSize: c.sched.MaxSize(a.entry.Queue), Queue: a.Queue, ACLs: a.submission.AM.ACLs, CountsCPU: c.sched.Rules().AllDimensions,
	}
	if t.Number > 1 {
		earlier := slices.DeleteFunc(a.containers.sorted(), func(ct *container) bool { return ct.ID.Attempt.Number == t.Number })
		answer.Previous = a.describeAll(earlier, &answer.NMTokens, &noSpare)
	}
	c.reply(ticket, answer, nil)
}

// describeAll lists the containers that still exist, and adds to tokens each node that the AM cannot yet call.
func (a *app) describeAll(containers []*container, tokens *[]yarn.NMToken, spare *yarn.AllocateResponse) []yarn.Container {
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
			ct.fire(containerFetched)
		}
		described = append(described, ct.describe())
		if a.inbox.hasToken.add(ct.node.serial) {
			a.visited.add(ct.node.serial) // no task can leave files there before its AM has a token
			if *tokens == nil {
				*tokens = RoomFor(len(containers)-i, spare.NMTokens)
			}
			*tokens = append(*tokens, yarn.NMToken{Node: ct.node.id})
		}
	}
	return described
}

func (in Allocate) apply(c *Core, ticket Ticket) {
	t := c.attempt(in.Attempt)
	if t == nil {
		c.reply(ticket, nil, ErrAttemptGone(in.Attempt))
		return
	}
	if t.State == yarn.AttemptRunning {
		if err := t.update(in.Request); err != nil {
			c.reply(ticket, nil, err)
			return
		}
	}
	c.fetches = append(c.fetches, fetch{ticket, t, cmp.Or(in.Spare, &noSpare)})
}

// update applies an allocate call whole, or not at all.
func (t *attempt) update(r *yarn.AllocateRequest) error {
	a, s := t.app, t.app.core.sched
	update := sched.Update{Asks: r.Asks, SchedulingRequests: r.SchedulingRequests, Blacklist: r.Blacklist, Unblacklist: r.Unblacklist}
	if err := s.Validate(a.entry, update); err != nil {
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
	prefetchSeen(a.inbox.delivered)
	for _, news := range a.inbox.delivered {
		news.forget(a)
	}
	a.inbox.delivered = emptied(a.inbox.delivered)
	for _, id := range r.Releases {
		a.release(id)
	}
	for _, surplus := range s.Apply(a.entry, update) {
		surplus.Owner.(*container).end(containerGivenBack, yarn.ExitAborted, "")
	}
	for _, resize := range r.Resizes {
		a.resize(resize)
	}
	return nil
}

const releasedDiagnostics = "Container released by application"

func (a *app) release(id yarn.ContainerID) {
	if ct := a.containers.get(id); ct != nil {
		ct.end(containerGivenBack, yarn.ExitAborted, releasedDiagnostics)
	} else if id.Epoch() < a.core.recovery.epoch && len(a.inbox.released) < sched.MaxAsks {
		if a.inbox.released == nil {
			a.inbox.released = map[yarn.ContainerID]bool{}
		}
		a.inbox.released[id] = true
	}
}

// resize gives Hadoop's own words as its reasons, since AMs compare them. Hadoop: RMServerUtils.
func (a *app) resize(r yarn.Resize) {
	refuse := func(reason string, version int32) {
		a.inbox.resizeErrors = append(a.inbox.resizeErrors, yarn.ResizeError{Request: r, Reason: reason, CurrentVersion: version})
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
	a.setHeld(held)
	if kind == yarn.ResizeIncrease && a.live() { // or a restart would count the new size from before it held
		a.save()
	}
	a.inbox.resized = append(a.inbox.resized, yarn.Resized{Kind: kind, Container: ct.describe()})
	orders := ct.node.order()
	orders.Resized = append(orders.Resized, ct.describe())
}

func (c *Core) answerFetches() {
	for _, f := range c.fetches {
		if f.attempt.ended() {
			c.reply(f.ticket, nil, ErrAttemptGone(f.attempt.id()))
		} else {
			c.reply(f.ticket, f.attempt.app.fetch(f.spare), nil)
		}
	}
	c.fetches = emptied(c.fetches)
}

func (a *app) fetch(spare *yarn.AllocateResponse) *yarn.AllocateResponse {
	c, in := a.core, &a.inbox
	answer := &yarn.AllocateResponse{
		Resized: in.resized, ResizeErrors: in.resizeErrors, UpdatedNodes: c.nodes.newsSince(in.nodeNews),
		Headroom: c.sched.Headroom(a.entry), ClusterNodes: int32(c.sched.Nodes()), Priority: a.Priority, Preemption: a.warning(),
	}
	answer.Allocated = a.describeAll(in.granted, &answer.NMTokens, spare)
	answer.Previous = a.describeAll(in.inherited, &answer.NMTokens, &noSpare)
	c.sched.Fetched(a.entry)
	if len(in.completed) > 0 {
		answer.Completed = RoomFor(len(in.completed), spare.Completed)
		for i := range in.completed {
			answer.Completed = append(answer.Completed, in.completed[i].status())
		}
		if len(in.delivered) == 0 {
			in.delivered, in.completed = in.completed, in.delivered
		} else {
			in.delivered = append(in.delivered, in.completed...)
		}
	}
	in.granted, in.completed = emptied(in.granted), emptied(in.completed)
	in.inherited, in.resized, in.resizeErrors, in.nodeNews = nil, nil, nil, c.nodes.newsCount
	return answer
}

func (in Unregister) apply(c *Core, ticket Ticket) {
	a := c.apps[in.Attempt.App]
	if a != nil && a.end.state == yarn.AppFinished && a.attempt.Number == in.Attempt.Number { // said again
		a.answerOnceSaved(ticket, nil)
		return
	}
	t := c.attempt(in.Attempt)
	if t == nil || t.State != yarn.AttemptRunning {
		c.reply(ticket, nil, ErrAttemptGone(in.Attempt))
		return
	}
	t.Diagnostics, t.progress = in.Outcome.Diagnostics, 1
	t.Info.TrackingURL = in.Outcome.TrackingURL // even if it is empty, since the AM's own page ends with it
	if t.fire(attemptUnregistered); a.submission.Unmanaged {
		t.fire(attemptLost)
	}
	a.conclude(yarn.AppFinished, in.Outcome.Status, in.Outcome.Diagnostics)
	a.answerOnceSaved(ticket, nil)
}
