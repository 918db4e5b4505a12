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
	containerAcquire containerEvent = iota
	containerLaunch
	containerFinish
	containerRelease
	containerExpire
	containerKill // it is preempted, or its node or its attempt has gone
)

func (e containerEvent) String() string {
	return [...]string{"fetched", "seen on its node", "exited", "released", "not started in time", "preempted, or node or attempt gone"}[e]
}

var containerMachine = fsm.New(fsm.Table[containerState, containerEvent, *container]{
	{From: containerAllocated, On: containerAcquire, To: containerAcquired, Do: (*container).startExpiry},
	{From: containerAcquired, On: containerLaunch, To: containerRunning, Do: (*container).launched},
	{From: containerAcquired, Also: []containerState{containerRunning}, On: containerFinish, To: containerCompleted},
	{From: containerAcquired, On: containerExpire, To: containerExpired},
	{From: containerAllocated, Also: []containerState{containerAcquired, containerRunning}, On: containerRelease, To: containerReleased},
	{From: containerAllocated, Also: []containerState{containerAcquired, containerRunning}, On: containerKill, To: containerKilled},
})

type container struct {
	app        *app
	node       *node
	state      containerState
	version    int32
	lastReport uint32 // the node's last report that listed it
	peakMB     int32  // of memory, as its node last said
	created    int64  // Unix milliseconds

	launchDeadline time.Duration // of Core.uptime, while it is acquired
	prev, next     *container    // in Core.unstarted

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

func (ct *container) startExpiry() {
	c := ct.app.core
	ct.launchDeadline = c.uptime() + c.settings.ContainerExpiry
	c.acquired.push(ct)
}

func (ct *container) launched() {
	ct.app.core.acquired.remove(ct)
	ct.node.running++
	ct.noteLogs()
}

func (ct *container) noteLogs() {
	if a := ct.app; a.core.settings.AggregateLogs {
		a.nodesWithLogs.add(ct.node.serial)
	}
}

// addGrants enters the engine's grants in the core's own books.
func (c *Core) addGrants(grants []sched.Grant) {
	for i, g := range grants {
		if i%lookahead == 0 {
			prefetchGrants(ahead(grants[i:]))
		}
		a := g.Container.App.Owner.(*app)
		if g.Grew {
			g.Container.Owner.(*container).resized(yarn.ResizeIncrease)
			continue
		}
		ct := a.addContainer(g.Container, g.Container.Node.Owner.(*node))
		if ct.AM {
			a.nodesWithFiles.add(ct.node.serial)
			a.attempt.amAllocated(ct)
		} else {
			a.forAM.newlyAllocated = append(a.forAM.newlyAllocated, ct)
		}
	}
}

func (a *app) addContainer(entry *sched.Container, n *node) *container {
	ct := entry.Owner.(*container)
	ct.app, ct.node, ct.created = a, n, a.core.now.UnixMilli()
	a.containers.add(ct)
	n.containers.add(ct)
	a.setAllocated(a.allocated.Add(ct.Size))
	return ct
}

// end frees a container's room at once. Its processes, if it has any, die with its node's next heartbeat.
func (ct *container) end(e containerEvent, exit int32, diagnostics string) {
	a, n, was := ct.app, ct.node, ct.state
	ct.fire(e)
	switch was {
	case containerAcquired:
		a.core.acquired.remove(ct)
	case containerRunning:
		n.running--
	default:
	}
	a.setAllocated(a.allocated.Sub(ct.Size))
	a.core.sched.Release(&ct.Container)
	a.core.freed++
	a.containers.remove(ct.ID)

	done := completion{ID: ct.ID, exit: exit, diagnostics: diagnostics}
	if ct.state == containerCompleted {
		done.node = n
		ct.noteLogs()
	} else if n.containers.remove(ct.ID); was != containerAllocated {
		response := n.response()
		response.ContainersToCleanup = append(response.ContainersToCleanup, ct.ID)
	}
	if was != containerAllocated { // else no AM has heard of it
		a.endedContainers.add(ct, exit, diagnostics)
		a.containerFinished(done)
	}
}

// completed passes the end of a container on to whoever needs to know.
func (a *app) containerFinished(done completion) {
	t := a.attempt
	switch {
	case t == nil:
	case done.ID == t.AM.ID:
		if !t.ended() {
			t.amContainerFinished(done.status())
		}
	case a.live() && (done.ID.Attempt.Number == t.Number || a.submission.KeepContainers && !a.wasAM(done.ID)):
		a.forAM.justFinished = append(a.forAM.justFinished, done)
		return
	}
	done.removeFromNM(a)
}

func (a *app) wasAM(id yarn.ContainerID) bool {
	return a.attempt != nil && a.attempt.AM.ID == id ||
		slices.ContainsFunc(a.Attempts, func(r AttemptRecord) bool { return r.AM.ID == id })
}

// killContainers clears up after an attempt. With keep, tasks that its AM had fetched go on for the next one.
func (a *app) killContainers(keep bool) {
	for _, ct := range a.containers.sorted() {
		if !keep || ct.AM || ct.state == containerAllocated {
			ct.end(containerKill, yarn.ExitAborted, "Container of a completed application attempt")
		}
	}
	unseen := slices.Concat(a.forAM.finishedSentToAM, a.forAM.justFinished)
	a.forAM = amUpdates{}
	if keep {
		a.forAM.justFinished = unseen
		return
	}
	for _, done := range unseen {
		done.removeFromNM(a)
	}
}
