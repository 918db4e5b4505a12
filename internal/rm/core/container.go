package core

import (
	"slices"
	"time"

	"heddle/internal/fsm"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type containerState uint8

const (
	containerAllocated containerState = iota
	containerAcquired
	containerRunning
	containerCompleted
	containerReleased
	containerExpired
	containerKilled
)

func (s containerState) String() string {
	return [...]string{"ALLOCATED", "ACQUIRED", "RUNNING", "COMPLETED", "RELEASED", "EXPIRED", "KILLED"}[s]
}

type containerEvent uint8

const (
	containerFetched containerEvent = iota
	containerSeen
	containerExited
	containerGivenBack
	containerUnused
	containerTaken // it is preempted, or its node or its attempt has gone
)

func (e containerEvent) String() string {
	return [...]string{"fetched", "seen on its node", "exited", "released", "not started in time", "preempted, or node or attempt gone"}[e]
}

var containerMachine = fsm.New(fsm.Table[containerState, containerEvent, *container]{
	{From: containerAllocated, On: containerFetched, To: containerAcquired, Do: (*container).awaitStart},
	{From: containerAcquired, On: containerSeen, To: containerRunning, Do: (*container).started},
	{From: containerAcquired, Also: []containerState{containerRunning}, On: containerExited, To: containerCompleted},
	{From: containerAcquired, On: containerUnused, To: containerExpired},
	{From: containerAllocated, Also: []containerState{containerAcquired, containerRunning}, On: containerGivenBack, To: containerReleased},
	{From: containerAllocated, Also: []containerState{containerAcquired, containerRunning}, On: containerTaken, To: containerKilled},
})

type container struct {
	app     *app
	node    *node
	state   containerState
	version int32
	seenIn  uint32 // the node's last report that listed it
	peakMB  int32  // of memory, as its node last said
	created int64  // Unix milliseconds

	startBy    time.Duration // of Core.uptime, while it is acquired
	prev, next *container    // in Core.unstarted

	sched.Container
}

// newContainer puts the engine's record of a container beside the core's, since both are needed together.
func newContainer() *sched.Container {
	ct := new(container)
	ct.Owner = ct
	return &ct.Container
}

func (ct *container) fire(e containerEvent) { must(containerMachine.Fire(ct, &ct.state, e)) }

func (ct *container) ended() bool { return ct.state >= containerCompleted }

func (ct *container) describe() yarn.Container {
	return yarn.Container{
		ID: ct.ID, Node: ct.node.id, NodeHTTP: ct.node.http, Size: ct.Size, Priority: ct.Priority, RequestID: ct.RequestID,
		Version: ct.version, Label: ct.Label(), Tags: ct.Tags(),
	}
}

func (ct *container) awaitStart() {
	c := ct.app.core
	ct.startBy = c.uptime() + c.settings.ContainerExpiry
	c.unstarted.push(ct)
}

func (ct *container) started() {
	ct.app.core.unstarted.remove(ct)
	ct.node.running++
	ct.noteRun()
}

func (ct *container) noteRun() {
	if a := ct.app; a.core.settings.AggregateLogs {
		a.ran.add(ct.node.serial)
	}
}

// take enters the engine's grants in the core's own books.
func (c *Core) take(grants []sched.Grant) {
	for i, g := range grants {
		if i%lookahead == 0 {
			prefetchGrants(ahead(grants[i:]))
		}
		a := g.Container.App.Owner.(*app)
		if g.Grew {
			g.Container.Owner.(*container).resized(yarn.ResizeIncrease)
			continue
		}
		ct := a.enter(g.Container, g.Container.Node.Owner.(*node))
		if ct.AM {
			a.visited.add(ct.node.serial)
			a.attempt.granted(ct)
		} else {
			a.inbox.granted = append(a.inbox.granted, ct)
		}
	}
}

func (a *app) enter(entry *sched.Container, n *node) *container {
	ct := entry.Owner.(*container)
	ct.app, ct.node, ct.created = a, n, a.core.now.UnixMilli()
	a.containers.add(ct)
	n.containers.add(ct)
	a.setHeld(a.held.Add(ct.Size))
	return ct
}

// end frees a container's room at once. Its processes, if it has any, die with its node's next heartbeat.
func (ct *container) end(e containerEvent, exit int32, diagnostics string) {
	a, n, was := ct.app, ct.node, ct.state
	ct.fire(e)
	switch was {
	case containerAcquired:
		a.core.unstarted.remove(ct)
	case containerRunning:
		n.running--
	default:
	}
	a.setHeld(a.held.Sub(ct.Size))
	a.core.sched.Release(&ct.Container)
	a.core.freed++
	a.containers.remove(ct.ID)

	news := completion{ID: ct.ID, exit: exit, diagnostics: diagnostics}
	if ct.state == containerCompleted {
		news.node = n
		ct.noteRun()
	} else if n.containers.remove(ct.ID); was != containerAllocated {
		orders := n.order()
		orders.ContainersToCleanup = append(orders.ContainersToCleanup, ct.ID)
	}
	if was != containerAllocated { // else no AM has heard of it
		a.past.add(ct, exit, diagnostics)
		a.completed(news)
	}
}

// completed passes the end of a container on to whoever needs to know.
func (a *app) completed(news completion) {
	t := a.attempt
	switch {
	case t == nil:
	case news.ID == t.AM.ID:
		if !t.ended() {
			t.amEnded(news.status())
		}
	case a.live() && (news.ID.Attempt.Number == t.Number || a.submission.KeepContainers && !a.wasAM(news.ID)):
		a.inbox.completed = append(a.inbox.completed, news)
		return
	}
	news.forget(a)
}

func (a *app) wasAM(id yarn.ContainerID) bool {
	return a.attempt != nil && a.attempt.AM.ID == id ||
		slices.ContainsFunc(a.Attempts, func(r AttemptRecord) bool { return r.AM.ID == id })
}

// dropContainers clears up after an attempt. With keep, tasks that its AM had fetched go on for the next one.
func (a *app) dropContainers(keep bool) {
	for _, ct := range a.containers.sorted() {
		if !keep || ct.AM || ct.state == containerAllocated {
			ct.end(containerTaken, yarn.ExitAborted, "Container of a completed application attempt")
		}
	}
	unseen := slices.Concat(a.inbox.delivered, a.inbox.completed)
	a.inbox = amInbox{}
	if keep {
		a.inbox.completed = unseen
		return
	}
	for _, news := range unseen {
		news.forget(a)
	}
}

// containerList holds the fetched containers that have not started. All wait equally long, so the first expires first.
type containerList struct{ head, tail *container }

func (l *containerList) push(ct *container) {
	if ct.prev = l.tail; l.tail == nil {
		l.head = ct
	} else {
		l.tail.next = ct
	}
	l.tail = ct
}

func (l *containerList) remove(ct *container) {
	if ct.prev == nil {
		l.head = ct.next
	} else {
		ct.prev.next = ct.next
	}
	if ct.next == nil {
		l.tail = ct.prev
	} else {
		ct.next.prev = ct.prev
	}
	ct.prev, ct.next = nil, nil
}
