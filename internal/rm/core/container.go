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
	return [...]string{
		"acquired by the AM", "reported by its node", "exited", "released", "not launched in time", "preempted, or node or attempt gone",
	}[e]
}

// containerMachine is the life of a container. docs/state-machines.md draws it. Hadoop: RMContainerImpl.stateMachineFactory.
var containerMachine = fsm.New(fsm.Table[containerState, containerEvent, *container]{
	{From: containerAllocated, On: containerAcquire, To: containerAcquired, Do: (*container).startExpiry},
	{From: containerAcquired, On: containerLaunch, To: containerRunning, Do: (*container).launched},
	{From: containerAcquired, Also: []containerState{containerRunning}, On: containerFinish, To: containerCompleted},
	{From: containerAcquired, On: containerExpire, To: containerExpired},
	{From: containerAllocated, Also: []containerState{containerAcquired, containerRunning}, On: containerRelease, To: containerReleased},
	{From: containerAllocated, Also: []containerState{containerAcquired, containerRunning}, On: containerKill, To: containerKilled},
})

// A container is the ResourceManager's record of one grant. Hadoop: RMContainerImpl.
type container struct {
	// These fields and the ID are all that a heartbeat needs of a running container. They lie together to save a cache miss.
	app        *app
	node       *node
	state      containerState
	version    int32
	lastReport uint32 // node.reportCount at the last report that listed it
	peakMB     int32  // of memory, as its node last said
	sched.Container

	created        int64         // Unix milliseconds
	firstPeak      int64         // Unix milliseconds: when its node first reported its memory
	launchDeadline time.Duration // in Core.uptime: when it expires, if it is still ACQUIRED
	prev, next     *container    // in Core.acquired

	use *yarn.ContainerUse // as its node last said; nil until it has
}

// newContainer allocates the scheduler's record of a container and the core's in one piece, since both are needed
// together.
func newContainer() *sched.Container {
	ct := new(container)
	ct.Owner = ct
	return &ct.Container
}

func (ct *container) fire(e containerEvent) { must(containerMachine.Fire(ct, &ct.state, e)) }

func (ct *container) ended() bool { return ct.state >= containerCompleted }

// describe gives the container as the AM and the NodeManager know it, without its token.
func (ct *container) describe() yarn.Container {
	return yarn.Container{
		ID: ct.ID, Node: ct.node.id, NodeHTTP: ct.node.http, Size: ct.Size, Priority: ct.Priority, RequestID: ct.RequestID,
		Version: ct.version, Label: ct.Label(), Tags: ct.Tags(),
	}
}

// startExpiry starts the time that the AM has to launch the container. Hadoop: ContainerAllocationExpirer.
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

// addGrants records what the scheduler has granted. An AM's container goes to its attempt, and any other waits for the
// AM's next allocate response.
func (c *Core) addGrants(grants []sched.Grant) {
	for _, g := range grants {
		a := g.Container.App.Owner.(*app)
		if g.Grew {
			g.Container.Owner.(*container).resized(yarn.ResizeIncrease)
			continue
		}
		ct := a.addContainer(g.Container, g.Container.Node.Owner.(*node))
		c.noteGrant(ct)
		if ct.AM {
			a.nodesWithFiles.add(ct.node.serial)
			a.schedApp.Queue.CountedWaits().ForAM.Observe(a.amWait(c.now))
			a.attempt.amAllocated(ct)
		} else {
			a.forAM.newlyAllocated = append(a.forAM.newlyAllocated, ct)
			if ct.Member {
				a.memberGranted(ct)
			}
			if c.fastForward != nil && len(a.forAM.newlyAllocated) == 1 {
				c.fastForward.granted = append(c.fastForward.granted, a.ID)
			}
		}
	}
}

func (a *app) addContainer(granted *sched.Container, n *node) *container {
	ct := granted.Owner.(*container)
	ct.app = a
	ct.node = n
	ct.created = a.core.now.UnixMilli()
	a.containers.add(ct)
	n.containers.add(ct)
	a.setAllocated(a.allocated.Add(ct.Size))
	if a.tags.TimeLimit > 0 && !ct.AM {
		a.watchTimeLimit(ct)
	}
	return ct
}

// end moves a container to a final state, and frees its resources at once. If it may still be running, it goes in
// ContainersToCleanup, and the node kills it after its next heartbeat. Hadoop: RMContainerImpl.FinishedTransition and
// KillTransition.
func (ct *container) end(e containerEvent, exit int32, diagnostics string) {
	a := ct.app
	n := ct.node
	was := ct.state
	ct.fire(e)
	switch was {
	case containerAcquired:
		a.core.acquired.remove(ct)
	case containerRunning:
		n.running--
	default:
	}
	a.containers.remove(ct.ID)
	a.setAllocated(a.allocated.Sub(ct.Size))
	a.core.sched.Release(&ct.Container)
	a.core.freed++
	a.core.health.Released.add(ct)
	if ct.Member {
		a.memberEnded(ct, was, exit)
	}

	done := completion{ID: ct.ID, exit: exit, diagnostics: diagnostics}
	if ct.state == containerCompleted {
		done.node = n // which keeps the container until node.removeFromNM
		ct.noteLogs()
	} else {
		n.containers.remove(ct.ID)
		if was != containerAllocated { // else nobody could have launched it
			response := n.response()
			response.ContainersToCleanup = append(response.ContainersToCleanup, ct.ID)
		}
	}
	if was != containerAllocated { // else no AM has heard of it
		a.endedContainers.add(ct, exit, diagnostics)
		a.containerFinished(done)
	}
}

// containerFinished passes on the end of a container: that of the AM's to its attempt, and that of a task to the AM. If
// no AM is to hear of it, the node may stop reporting it at once.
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

// wasAM reports whether a container is the AM of any of the application's attempts.
func (a *app) wasAM(id yarn.ContainerID) bool {
	return a.attempt != nil && a.attempt.AM.ID == id ||
		slices.ContainsFunc(a.Attempts, func(r AttemptRecord) bool { return r.AM.ID == id })
}

// killContainers kills an attempt's containers. With keep (keepContainersAcrossApplicationAttempts), the tasks that its
// AM had acquired run on for the next attempt, which also gets the exits that this one had not acknowledged.
func (a *app) killContainers(keep bool) {
	for _, ct := range a.containers.sorted() {
		if !keep || ct.AM || ct.state == containerAllocated {
			ct.end(containerKill, yarn.ExitAborted, "Container of a completed application attempt")
		}
	}
	unacknowledged := slices.Concat(a.forAM.finishedSentToAM, a.forAM.justFinished)
	a.forAM = amUpdates{}
	if keep {
		a.forAM.justFinished = unacknowledged
		return
	}
	for _, done := range unacknowledged {
		done.removeFromNM(a)
	}
}
