package nm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"heddle/internal/fsm"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/localize"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

type state uint8

const (
	stateNew state = iota
	stateLocalizing
	stateScheduled // its files are ready, and it waits for room
	stateRunning
	stateKilling
	stateDone // none of its processes is left
)

func (s state) String() string {
	return [...]string{"NEW", "LOCALIZING", "SCHEDULED", "RUNNING", "KILLING", "DONE"}[s]
}

type event uint8

const (
	eventStart event = iota
	eventLocalized
	eventAdmitted
	eventKill
	eventEnded // the localization has failed, or the processes have gone
)

func (e event) String() string { return [...]string{"start", "localized", "room", "kill", "ended"}[e] }

var containerStateMachine *fsm.Machine[state, event, *container]

func init() {
	containerStateMachine = fsm.New(fsm.Table[state, event, *container]{
		{From: stateNew, On: eventStart, To: stateLocalizing, Do: (*container).localize},
		{From: stateLocalizing, On: eventLocalized, To: stateScheduled, Do: (*container).enqueue},
		{From: stateScheduled, On: eventAdmitted, To: stateRunning, Do: (*container).launch},
		{From: stateRunning, Also: []state{stateLocalizing, stateKilling}, On: eventEnded, To: stateDone, Do: (*container).finish},
		{From: stateRunning, Also: []state{stateLocalizing}, On: eventKill, To: stateKilling, Do: (*container).cancelStep},
		{From: stateScheduled, On: eventKill, To: stateDone, Do: (*container).finish},
		{From: stateKilling, On: eventLocalized, To: stateDone, Do: (*container).finish},
		{From: stateKilling, Also: []state{stateDone}, On: eventKill, Ignore: true},
	})
}

// ContainerDiagram draws a container's life on a node, in Mermaid.
func ContainerDiagram() string { return containerStateMachine.Mermaid() }

// A container's fields belong to the manager's lock. Its slow steps run outside it, and each ends with an event.
type container struct {
	yarn.NodeContainer // as it is reported
	m                  *containerManager
	app                *application
	state              state
	isAM               bool                        // false for one that an earlier run of the node took on
	launchContext      yarn.ContainerLaunchContext // dropped once it has been used
	cancel             context.CancelCauseFunc     // of the step in progress
	tokenExpires       time.Time                   // its token
	launchRecord       *nodepb.Launch              // what a later run needs to adopt it; nil without recovery
	gpus               []int32
	lease              *localize.Lease
	process            *launch.Process
	guard              *limits.Guard
	workDir            string // set while it holds room
	delivered          bool   // the ResourceManager has heard of its end
	awaitsRetry        bool   // its start could not be stored, so its token works once more

	launchedAt time.Time     // its launch; zero if an earlier run of the node launched it
	exited     bool          // its processes have gone, though its end is not yet reported
	failed     bool          // its command has exited with a code other than 0
	released   chan struct{} // if anyone has asked for it, closed once its resources are let go
}

func (c *container) fire(e event) {
	if err := containerStateMachine.Fire(c, &c.state, e); err != nil {
		c.m.log.Error("a container met an event that it has no rule for", "container", c.ID, "error", err)
	}
}

// setExitStatus keeps the first cause of a container's end: a killed container reports why, not the signal.
func (c *container) setExitStatus(status int32, diagnostics string) {
	if c.ExitStatus == yarn.ExitNone {
		c.ExitStatus, c.Diagnostics = status, diagnostics
	}
}

func (c *container) kill(status int32, diagnostics string) {
	c.setExitStatus(status, diagnostics)
	c.fire(eventKill)
}

// cancelStep stores the cause before any signal is sent, or a later run of the node would know only the signal.
func (c *container) cancelStep() {
	cancel := c.cancel
	if c.m.journal == nil {
		cancel(nil)
		return
	}
	c.save()
	c.m.work.Go(func() {
		c.m.journal.Flush()
		cancel(nil)
	})
}

// status hides a cause of death until the processes have gone, because any other state than RUNNING frees their room.
func (c *container) status() yarn.ContainerStatus {
	c.updatePeakMemory()
	status := c.ContainerStatus
	if status.State = yarn.ContainerComplete; c.state != stateDone {
		status.State, status.ExitStatus, status.Diagnostics = yarn.ContainerRunning, yarn.ExitNone, ""
	}
	return status
}

func (c *container) updatePeakMemory() {
	if c.guard != nil {
		c.PeakMemoryMB = c.guard.PeakMB()
	}
}

// runStep runs slow work outside the lock. A kill cancels its context.
func (c *container) runStep(work func(ctx context.Context)) {
	ctx, cancel := context.WithCancelCause(context.Background())
	c.cancel = cancel
	c.m.work.Go(func() {
		defer cancel(nil)
		work(ctx)
	})
}

func (c *container) localize() {
	resources := c.launchContext.Resources
	impossible := errors.Join(launch.CheckRuntime(c.m.settings.launch, c.launchContext.Env), c.checkGPUs())
	c.runStep(func(ctx context.Context) {
		if impossible != nil {
			c.endStep(exitNotLaunched, truncateDiagnostics(impossible))
			return
		}
		if _, _, err := c.m.health.Usable(); err != nil {
			c.endStep(c.m.tooFewDisks(err))
			return
		}
		var lease *localize.Lease
		err := c.retryTransient(ctx, func() (err error) {
			lease, err = c.m.cache.Localize(ctx, c.app.Owner, resources)
			return err
		})
		switch {
		case isShortage(err):
			c.endStep(c.m.shortageOutlasted(err))
		case health.IsFull(err):
			c.endStep(c.m.resourceTooLarge(err))
		case err != nil:
			c.endStep(c.m.failure(ctx, yarn.ExitNone, truncateDiagnostics(err))) // Hadoop has no status for this either
		default:
			c.m.mu.Lock()
			defer c.m.mu.Unlock()
			c.lease = lease
			c.fire(eventLocalized)
		}
	})
}

// truncateDiagnostics bounds a diagnostic that quotes names which the application chose. Hadoop's ResourceManager
// appends to it without a space.
func truncateDiagnostics(err error) string { return fmt.Sprintf("%.4096s\n", err) }

func (c *container) enqueue() {
	c.m.waiting = append(c.m.waiting, c)
	c.m.schedule()
	if c.state == stateScheduled {
		c.m.report() // the order to kill whatever is in the way comes with a heartbeat's reply
	}
}

// finish frees the container's room and reports its end. Its files go afterwards, so that nobody waits for the disk.
func (c *container) finish() {
	m := c.m
	c.updatePeakMemory()
	m.log.Info("container ended", "container", c.ID, "status", c.ExitStatus, "peak_mb", c.PeakMemoryMB)
	delete(m.live, c.ID)
	m.health.SetBusy(len(m.live) > 0)
	m.completed[c.ID], c.launchRecord = c, nil
	c.save()
	m.waiting = slices.DeleteFunc(m.waiting, func(other *container) bool { return other == c })
	if c.workDir != "" {
		m.usedMB -= c.Size[yarn.Memory]
	}
	m.schedule()
	m.report()

	lease, process, workDir := c.lease, c.process, c.workDir
	c.lease, c.process, c.guard, c.launchContext = nil, nil, nil, yarn.ContainerLaunchContext{}
	m.work.Go(func() {
		m.journal.Flush()
		if process != nil {
			process.RemoveRecords()
		}
		if workDir != "" {
			m.removeAfterDelay(workDir)
		}
		if lease != nil {
			lease.Release()
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if c.released != nil {
			close(c.released)
		}
		c.app.activeContainers--
		m.cleanUpIfFinished(c.app)
	})
}
