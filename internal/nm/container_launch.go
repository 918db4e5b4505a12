package nm

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/space"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// exitNotLaunched is Hadoop's exit status for a container whose process could not be started.
const exitNotLaunched = -1

// launch is the action on entering RUNNING. It chooses the container's directories and reserves its memory. Its step,
// run, lasts until the container's processes have gone. Hadoop: ContainerLaunch.call.
func (c *container) launch() {
	m := c.m
	localDirs, logDirs, err := m.disks.health.Usable()
	if err != nil {
		c.runStep(func(context.Context) { c.endStep(m.disks.tooFewDisks(err)) })
		return
	}
	m.launched++
	spec := c.launchSpec(localDirs, logDirs, m.launched)
	c.workDir = spec.WorkDir
	c.logDir = spec.LogDir
	c.logDirs = spec.LogDirs
	c.bundle = spec.Bundle
	c.noNetwork = c.image != nil && !c.image.HasNetwork()
	c.launchContext = forRelaunch(c.launchContext)
	c.launchedAt = time.Now()
	c.exited = false
	c.failed = false
	c.relaunch.at = time.Time{}
	if !c.holdsMemory {
		m.scheduler.reserve(c)
	}
	if m.store.enabled() {
		c.launchRecord = &nodepb.Launch{
			WorkDir:   spec.WorkDir,
			RecordDir: spec.RecordDir,
			Bundle:    spec.Bundle,
			LogDir:    spec.LogDir,
			LogDirs:   spec.LogDirs,
			Gpus:      c.gpus,
			NoNetwork: c.noNetwork,
		}
		m.store.saveContainer(c)
	}
	size := c.Size
	c.runStep(func(ctx context.Context) { c.run(ctx, spec, size) })
}

// launchSpec describes the container to package launch. The serial number picks among the usable directories.
func (c *container) launchSpec(localDirs, logDirs dirs.Roots, serial uint64) launch.Spec {
	m := c.m
	spec := launch.Spec{
		ID:        c.ID,
		User:      c.app.User,
		RunAs:     c.runAs,
		IsAM:      c.isAM,
		Node:      m.id,
		HTTPPort:  m.httpPort,
		Context:   c.launchContext,
		Links:     c.lease.Paths,
		Counters:  c.lease.Counters.String(),
		Services:  m.services.Meta(),
		Devices:   m.settings.devices.Env(c.gpus, m.monitor.IsolatesGPUs() || c.image != nil),
		WorkDir:   localDirs.Pick(serial, c.app.AppDir()+"/"+c.ID.String()),
		RecordDir: dirs.Records(localDirs.Pick(serial, "")),
		LogDir:    logDirs.Pick(serial, dirs.LogDir(c.ID)),
		LocalDirs: localDirs.Each(c.app.AppDir()),
		UserDirs:  localDirs.Each(c.app.UserDir()),
		LogDirs:   logDirs.Each(dirs.LogDir(c.ID)),
	}
	if c.workDir != "" { // it keeps its files, even on a disk that takes no new containers
		spec.Relaunch = true
		spec.StaleLinks = c.relaunch.staleLinks
		spec.WorkDir = c.workDir
		spec.LogDir = c.logDir
		spec.LogDirs = c.logDirs
		if appDir := filepath.Dir(c.workDir); !slices.Contains(spec.LocalDirs, appDir) {
			spec.LocalDirs = append(spec.LocalDirs, appDir)
		}
	}
	if c.image != nil {
		spec.Runtime = c.image
		spec.DeviceFiles = m.settings.devices.Files(c.gpus)
		spec.Bundle = localDirs.Pick(serial, c.app.BundleDir(c.ID))
	}
	return spec
}

// run starts the container's process under the monitor, and waits for it. The launch is written to the journal first,
// so that no process runs that a restarted node would not know of.
func (c *container) run(ctx context.Context, spec launch.Spec, size yarn.Resource) {
	m := c.m
	began := time.Now()
	m.store.flush()
	var process *launch.Process
	var guard *limits.Guard
	err := c.retryTransient(ctx, func() (err error) {
		c.workDirMu.Lock()
		defer c.workDirMu.Unlock()
		process, guard, err = m.monitor.Start(m.settings.launch, spec, size, m.settings.devices.Minors(c.gpus), c.killOverLimit)
		if launch.IsShortage(err) || health.IsFull(err) {
			if !spec.Relaunch {
				m.deletions.removeNow(spec.WorkDir) // the next try makes it afresh
			}
			if spec.Bundle != "" {
				m.deletions.removeNow(spec.Bundle)
			}
		}
		return err
	})
	observe(ctx, &m.stats.launches, began, err)
	switch {
	case errors.Is(err, context.Canceled):
		c.endStep(notLaunchedBeforeRestart(m.id)) // if a kill is the cause, it has set its own exit status already
		return
	case isShortage(err):
		c.endStep(shortageTimedOut(m.id, err))
		return
	case err != nil:
		c.endStep(m.disks.startFailure(ctx, exitNotLaunched, "cannot launch the container: "+truncateDiagnostics(err)))
		return
	}
	m.mu.Lock()
	c.process = process
	c.guard = guard
	c.relaunch.hasStarted = true
	if c.state == stateRunning {
		c.relaunch.staleLinks = nil
	}
	if c.Size != size { // it was resized while it was starting
		guard.Resize(c.Size)
	}
	m.mu.Unlock()
	c.awaitExit(ctx, spec, process, guard)
}

// awaitExit waits until all of the container's processes have gone, and reports its end. If ctx ends, the processes are
// killed, unless the cause is launch.ErrDetached: then it returns at once, and leaves them to the node's next run.
func (c *container) awaitExit(ctx context.Context, spec launch.Spec, process *launch.Process, guard *limits.Guard) {
	m := c.m
	status, err := process.Wait(ctx)
	var diagnostics string
	switch {
	case errors.Is(err, launch.ErrDetached):
		return
	case errors.Is(err, launch.ErrNoExitCode):
		status = yarn.ExitAborted
		diagnostics = "Container has left no exit code, and node " + m.id.String() + " has restarted since its launch: " +
			"the machine was rebooted, its processes were all killed or never began, or its disk is full."
	case err != nil:
		m.log.Error("a container has left processes behind", "container", spec.ID, "error", err)
	}
	m.mu.Lock()
	c.exited = true
	c.failed = status != 0
	m.mu.Unlock()
	m.disks.awaitFreeSpace(ctx)
	if status > 0 && ctx.Err() == nil {
		status, diagnostics = c.diagnoseFailure(ctx, spec, process, guard, status)
	}
	guard.Release()
	c.endStep(status, diagnostics)
}

// diagnoseFailure gives the exit status and diagnostics of a container whose command has failed. The status is the
// command's exit code, unless the node had just run out of processes or disk space.
func (c *container) diagnoseFailure(
	ctx context.Context, spec launch.Spec, process *launch.Process, guard *limits.Guard, exitCode int32,
) (status int32, diagnostics string) {
	diagnostics = c.m.disks.describeFailedDirs(ctx, spec.WorkDir+" "+spec.LogDir) + guard.RefusedForks() + process.Diagnostics(exitCode)
	cause, found := guard.FailureCause()
	if !found || ctx.Err() != nil {
		return exitCode, diagnostics
	}
	switch {
	case cause.Status == yarn.ExitExcessLogs:
		if err := space.CutLogs(spec.LogDirs); err != nil {
			c.m.log.Warn("cannot cut a container's logs", "error", err)
		}
	case c.isAM && cause.Culprit == c.app.App:
		// ABORTED and DISKS_FAILED do not count as a failed attempt. An application that has itself used up the node
		// would get new attempts, and do the same again, without end.
		cause.Status = exitCode
	}
	return cause.Status, cause.Diagnostics + diagnostics
}

// killOverLimit is how the monitor kills a container that has passed a limit. It does nothing if the container is
// ending already. It takes the lock.
func (c *container) killOverLimit(reason limits.ExitReason) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if c.state == stateRunning {
		c.m.log.Warn("a container has passed a limit", "container", c.ID, "cause", reason.Diagnostics)
		c.kill(reason.Status, reason.Diagnostics)
	}
}
