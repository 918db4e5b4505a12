package nm

import (
	"context"
	"fmt"
	"sync"
	"time"

	"heddle/internal/auth"
	"heddle/internal/fsm"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/localize"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// A state is where a container is in its life on the node. These are a subset of the NodeManager's ContainerState in Hadoop.
type state uint8

const (
	stateNew            state = iota
	stateLocalizing           // its resources are being fetched
	stateScheduled            // its resources are on disk, and it waits in the containerScheduler for memory or GPUs
	stateRunning              // it is being launched, or its processes run
	stateReinitializing       // its processes are being stopped, so that it can be launched again
	stateRelaunching          // it has no process, and waits to be launched again; it keeps its memory, GPUs and directories
	stateKilling              // its localization or its processes are being stopped
	stateDone                 // none of its processes is left
)

func (s state) String() string {
	return [...]string{"NEW", "LOCALIZING", "SCHEDULED", "RUNNING", "REINITIALIZING", "RELAUNCHING", "KILLING", "DONE"}[s]
}

type event uint8

const (
	eventStart     event = iota
	eventLocalized       // all of its resources are on disk
	eventAdmitted        // the containerScheduler has memory and GPUs for it
	eventKill
	eventReinitialize // it is to be launched again at once, with the launch context that it has now
	eventRelaunch     // its processes have gone, and it is to be launched again
	eventEnded        // its localization or launch has failed, or its processes have gone
)

func (e event) String() string {
	return [...]string{"start", "localized", "admitted", "kill", "reinitialize", "relaunch", "ended"}[e]
}

// containerStateMachine is set in init, because its actions fire events on it, which an initializer may not refer to.
var containerStateMachine *fsm.Machine[state, event, *container]

func init() {
	containerStateMachine = fsm.New(fsm.Table[state, event, *container]{
		{From: stateNew, On: eventStart, To: stateLocalizing, Do: (*container).localize},
		{From: stateLocalizing, On: eventLocalized, To: stateScheduled, Do: (*container).enqueue},
		{From: stateScheduled, On: eventAdmitted, To: stateRunning, Do: (*container).launch},
		{From: stateRunning, Also: []state{stateRelaunching}, On: eventReinitialize, To: stateReinitializing, Do: (*container).cancelStep},
		{
			From: stateRunning, Also: []state{stateReinitializing, stateRelaunching},
			On: eventRelaunch, To: stateRelaunching, Do: (*container).prepareRelaunch,
		},
		{From: stateRelaunching, On: eventLocalized, To: stateRunning, Do: (*container).launch},
		{
			From: stateRunning, Also: []state{stateLocalizing, stateRelaunching, stateKilling},
			On: eventEnded, To: stateDone, Do: (*container).finish,
		},
		{
			From: stateRunning, Also: []state{stateLocalizing, stateReinitializing, stateRelaunching},
			On: eventKill, To: stateKilling, Do: (*container).cancelStep,
		},
		{From: stateReinitializing, On: eventReinitialize, Ignore: true},
		{From: stateScheduled, On: eventKill, To: stateDone, Do: (*container).finish},
		{From: stateKilling, On: eventLocalized, To: stateDone, Do: (*container).finish},
		{From: stateKilling, Also: []state{stateDone}, On: eventKill, Ignore: true},
	})
}

// ContainerDiagram draws a container's life on a node, in Mermaid.
func ContainerDiagram() string { return containerStateMachine.Mermaid() }

// A container is one container on this node. Hadoop: ContainerImpl.
//
// The containerManager's lock guards its fields, except for ID, m, app and isAM, which never change. Events are fired
// with that lock held, so the state machine's actions run under it. An action with slow work starts a step: a goroutine
// that runs without the lock, and fires the next event when it is done. A container has at most one step at a time.
type container struct {
	yarn.NodeContainer // what is reported of it; use status for the state that others may see
	localizedContext

	m            *containerManager
	app          *application
	isAM         bool // false for a recovered container, since it is not stored
	tokenExpires time.Time
	awaitsRetry  bool // its start could not be stored, so its token works once more

	state  state
	cancel context.CancelCauseFunc // ends the step in progress

	runAs        *executor.User // known once it is localized; nil for the node's own user
	bundle       string         // of its image; empty until the launch
	gpus         []int32
	holdsMemory  bool   // the containerScheduler counts its memory as used
	workDir      string // empty until the launch
	logDir       string // likewise
	logDirs      []string
	noNetwork    bool           // it runs in an image, with a network namespace of its own
	launchedAt   time.Time      // zero until the launch, and for a recovered container
	launchRecord *nodepb.Launch // what a later run of the node needs to adopt it; nil without recovery
	process      *launch.Process
	guard        *limits.Guard
	relaunch     relaunchState
	late         lateLocalization
	workDirMu    sync.Mutex // keeps a launch and the linking of a late resource apart; never taken with the manager's lock held

	exited    bool          // its processes have gone, though it is not DONE yet
	failed    bool          // its command has exited with a code other than 0
	delivered bool          // the ResourceManager has read that it is complete
	released  chan struct{} // made on demand; closed once its files and its lease have been cleaned up
}

func newContainer(m *containerManager, app *application, token auth.ContainerTokenIdentifier, ctx yarn.ContainerLaunchContext) *container {
	return &container{
		NodeContainer: yarn.NodeContainer{
			ContainerStatus: yarn.ContainerStatus{ID: token.ID, ExitStatus: yarn.ExitNone, Size: token.Size},
			Priority:        token.Priority,
			RequestID:       token.RequestID,
			Version:         token.Version,
			Label:           token.Label,
			Tags:            token.Tags,
			Created:         token.Created,
		},
		m:                m,
		app:              app,
		isAM:             token.AM,
		tokenExpires:     token.Expires,
		localizedContext: localizedContext{launchContext: ctx},
	}
}

// fire moves the state machine. The caller holds the lock.
func (c *container) fire(e event) {
	if err := containerStateMachine.Fire(c, &c.state, e); err != nil {
		c.m.log.Error("a container met an event that it has no rule for", "container", c.ID, "error", err)
	}
}

// runStep starts a step. A kill cancels its context. The caller holds the lock.
func (c *container) runStep(step func(ctx context.Context)) {
	ctx, cancel := context.WithCancelCause(context.Background())
	c.cancel = cancel
	c.m.work.Go(func() {
		defer cancel(nil)
		step(ctx)
	})
}

// endStep is how a step reports that it has failed, or that the container's processes have gone. The container ends, unless it
// is to be launched again. It takes the lock.
func (c *container) endStep(status int32, diagnostics string) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	again := c.planRelaunch(status)
	if again {
		c.fire(eventRelaunch)
		return
	}
	c.setExitStatus(status, diagnostics)
	c.fire(eventEnded)
}

// setExitStatus keeps the first status that it is given, so that a killed container reports why it was killed, and not
// the signal that ended its process. The caller holds the lock.
func (c *container) setExitStatus(status int32, diagnostics string) {
	if c.ExitStatus == yarn.ExitNone {
		c.ExitStatus = status
		c.Diagnostics = c.relaunch.history() + diagnostics
	}
}

// kill begins to stop a container in any state, and returns at once. The caller holds the lock.
func (c *container) kill(status int32, diagnostics string) {
	c.setExitStatus(status, diagnostics)
	c.fire(eventKill)
}

// cancelStep is the action of a kill or a reinitialization. With recovery, the reason is
// written to the journal before any signal is sent, or a restarted node would know only the signal.
func (c *container) cancelStep() {
	cancel := c.cancel
	if !c.m.store.enabled() {
		cancel(nil)
		return
	}
	c.m.store.saveContainer(c)
	c.m.work.Go(func() {
		c.m.store.flush()
		cancel(nil)
	})
}

// status is what AMs and the ResourceManager are told. It says RUNNING, with no exit status, in every state but DONE:
// on anything else, the ResourceManager would grant the container's resources again while its processes still run.
// The caller holds the lock.
func (c *container) status() yarn.ContainerStatus {
	c.takeMeasurements()
	status := c.ContainerStatus
	if c.state == stateDone {
		status.State = yarn.ContainerComplete
		return status
	}
	status.State = yarn.ContainerRunning
	status.ExitStatus = yarn.ExitNone
	status.Diagnostics = ""
	return status
}

// detailedStatus is status, with the relaunches of a live container as its diagnostics. The caller holds the lock.
func (c *container) detailedStatus() yarn.ContainerStatus {
	status := c.status()
	if c.state != stateDone {
		status.Diagnostics = c.relaunch.history()
	}
	return status
}

func (c *container) takeMeasurements() {
	if c.guard != nil {
		c.PeakMemoryMB = max(c.PeakMemoryMB, c.guard.PeakMB())
		c.addUse(c.guard.TakeUse())
	}
}

// addUse replaces c.Use, which earlier statuses share.
func (c *container) addUse(more yarn.ContainerUse) {
	if more == (yarn.ContainerUse{}) {
		return
	}
	if c.Use != nil {
		more = more.Add(*c.Use)
	}
	c.Use = new(more)
}

// resize applies a container's new size, unless the node already has a later version. The caller holds the lock.
func (c *container) resize(size yarn.Resource, version int32) {
	if version < c.Version || size[yarn.Memory] <= 0 {
		return
	}
	oldSize := c.Size
	c.Size = size
	c.Version = version
	c.m.store.saveContainer(c)
	if c.guard != nil {
		c.guard.Resize(size)
	}
	c.m.log.Info("container resized", "container", c.ID, "size", c.m.settings.types.Format(size))
	c.m.scheduler.resized(c, oldSize)
}

// finish is the action on entering DONE. It frees the container's memory and GPUs for others, and asks for a heartbeat
// that reports its end. Its files are cleaned up afterwards, so that nobody waits for the disk.
func (c *container) finish() {
	m := c.m
	c.takeMeasurements()
	c.Finished = time.Now()
	m.log.Info("container ended", "container", c.ID, "status", c.ExitStatus, "peak_mb", c.PeakMemoryMB)
	delete(m.live, c.ID)
	m.ended.Add(c.ExitStatus)
	m.aggregator.EndContainer(c.ID, c.ExitStatus)
	m.disks.health.SetBusy(len(m.live) > 0)
	m.completed[c.ID] = c
	c.launchRecord = nil
	m.store.saveContainer(c)
	m.scheduler.release(c)
	m.outOfBand.trigger()

	c.stopLateLocalization()
	leases := append(c.relaunch.leases(), c.lease)
	process := c.process
	workDir := c.workDir
	bundle := c.bundle
	c.localizedContext = localizedContext{}
	c.process = nil
	c.guard = nil
	c.relaunch = relaunchState{}
	c.late = lateLocalization{}
	m.work.Go(func() { c.cleanUp(process, leases, workDir, bundle) })
}

// cleanUp deletes a completed container's pid file, exit code file and directories, and releases its localized
// resources. The journal is written first, so that a restart in between still finds the exit status. It runs without
// the lock.
func (c *container) cleanUp(process *launch.Process, leases []*localize.Lease, ownDirs ...string) {
	m := c.m
	m.store.flush()
	if process != nil {
		process.RemoveRecords()
	}
	for _, dir := range ownDirs {
		if dir != "" {
			m.deletions.remove(dir)
		}
	}
	releaseAll(leases)
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.released != nil {
		close(c.released)
	}
	c.app.activeContainers--
	m.cleanUpIfFinished(c.app)
}

func releaseAll(leases []*localize.Lease) {
	for _, lease := range leases {
		if lease != nil {
			lease.Release()
		}
	}
}

// truncateDiagnostics bounds an error that may quote names which the application chose. It ends with a line break,
// because Hadoop's ResourceManager appends to diagnostics without a space.
func truncateDiagnostics(err error) string { return fmt.Sprintf("%.4096s\n", err) }
