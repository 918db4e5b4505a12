package nm

import (
	"context"
	"errors"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/space"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// exitNotLaunched is Hadoop's status for a container whose process could not be started.
const exitNotLaunched = -1

func (c *container) launch() {
	local, logs, err := c.m.health.Usable()
	if err != nil {
		c.runStep(func(context.Context) { c.endStep(c.m.tooFewDisks(err)) })
		return
	}
	spec, size := c.launchSpec(local, logs), c.Size
	c.workDir, c.launchContext = spec.WorkDir, yarn.ContainerLaunchContext{}
	c.launchedAt = time.Now()
	c.m.usedMB += c.Size[yarn.Memory]
	if c.m.journal != nil {
		c.launchRecord = &nodepb.Launch{
			WorkDir: spec.WorkDir, RecordDir: spec.RecordDir, LogDir: spec.LogDir, LogDirs: spec.LogDirs, Cached: c.lease.Dirs(), Gpus: c.gpus,
		}
		c.save()
	}
	c.runStep(func(ctx context.Context) { c.run(ctx, spec, size) })
}

// endStep is how a step reports that the container is over.
func (c *container) endStep(status int32, diagnostics string) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	c.setExitStatus(status, diagnostics)
	c.fire(eventEnded)
}

func (m *containerManager) tooFewDisks(err error) (status int32, diagnostics string) {
	return yarn.ExitDisksFailed, "Most of the disks failed on node " + m.id.String() + ": " + truncateDiagnostics(err)
}

// failure gives the status of a container that never ran, unless a disk is to blame.
func (m *containerManager) failure(ctx context.Context, status int32, diagnostics string) (int32, string) {
	if blame := m.blameDisks(ctx, diagnostics); blame != "" {
		return yarn.ExitDisksFailed, diagnostics + blame
	}
	return status, diagnostics
}

func (c *container) launchSpec(local, logs dirs.Roots) launch.Spec {
	m := c.m
	m.launched++
	return launch.Spec{
		ID: c.ID, User: c.app.User, Node: m.id, HTTPPort: m.httpPort, Context: c.launchContext,
		Links: c.lease.Paths, Counters: c.lease.Counters.String(), Services: m.services.Meta(),
		Devices:   m.settings.devices.Env(c.gpus),
		WorkDir:   local.Pick(m.launched, c.app.AppDir()+"/"+c.ID.String()),
		RecordDir: dirs.Records(local.Pick(m.launched, "")),
		LogDir:    logs.Pick(m.launched, dirs.LogDir(c.ID)),
		LocalDirs: local.Each(c.app.AppDir()),
		UserDirs:  local.Each(c.app.UserDir()),
		LogDirs:   logs.Each(dirs.LogDir(c.ID)),
	}
}

func (c *container) run(ctx context.Context, spec launch.Spec, size yarn.Resource) {
	m := c.m
	m.journal.Flush()
	var process *launch.Process
	var guard *limits.Guard
	err := c.retryTransient(ctx, func() (err error) {
		process, guard, err = m.monitor.Start(m.settings.launch, spec, size, c.killOverLimit)
		if launch.IsShortage(err) || health.IsFull(err) {
			m.remove([]string{spec.WorkDir}) // the next try makes it afresh
		}
		return err
	})
	switch {
	case errors.Is(err, context.Canceled):
		c.endStep(m.neverLaunched()) // a kill has already given its own cause
		return
	case isShortage(err):
		c.endStep(m.shortageOutlasted(err))
		return
	case err != nil:
		c.endStep(m.failure(ctx, exitNotLaunched, "cannot launch the container: "+truncateDiagnostics(err)))
		return
	}
	m.mu.Lock()
	if c.process, c.guard = process, guard; c.Size != size {
		guard.Resize(c.Size)
	}
	m.mu.Unlock()
	c.awaitExit(ctx, spec, process, guard)
}

// awaitExit sees a container to its end, unless the node leaves it to its next run.
func (c *container) awaitExit(ctx context.Context, spec launch.Spec, process *launch.Process, guard *limits.Guard) {
	m := c.m
	status, err := process.Wait(ctx)
	var diagnostics string
	switch {
	case errors.Is(err, launch.ErrDetached):
		return
	case errors.Is(err, launch.ErrNoExitCode):
		status, diagnostics = yarn.ExitAborted, "Container has left no exit code, and node "+m.id.String()+" has restarted since its launch: "+
			"the machine was rebooted, its processes were all killed or never began, or its disk is full."
	case err != nil:
		m.log.Error("a container has left processes behind", "container", spec.ID, "error", err)
	}
	m.mu.Lock()
	c.exited = true
	c.failed = status != 0
	m.mu.Unlock()
	m.awaitDisks(ctx)
	if status > 0 && ctx.Err() == nil {
		status, diagnostics = c.diagnoseFailure(ctx, spec, process, guard, status)
	}
	guard.Release()
	c.endStep(status, diagnostics)
}

// diagnoseFailure gives the status and the diagnostics of a container whose command has failed.
func (c *container) diagnoseFailure(ctx context.Context, spec launch.Spec, p *launch.Process, guard *limits.Guard, code int32) (int32, string) {
	diagnostics := c.m.blameDisks(ctx, spec.WorkDir+" "+spec.LogDir) + p.Diagnostics(code)
	cause, found := guard.FailureCause()
	if !found || ctx.Err() != nil {
		return code, diagnostics
	}
	switch {
	case cause.Status == yarn.ExitExcessLogs:
		if err := space.CutLogs(spec.LogDirs); err != nil {
			c.m.log.Warn("cannot cut a container's logs", "error", err)
		}
	case c.isAM && cause.Culprit == c.app.App:
		cause.Status = code // an excuse would cost no attempt, and the application would do the same again without end
	}
	return cause.Status, cause.Diagnostics + diagnostics
}

// killOverLimit ends a container that has passed a limit, unless it has meanwhile ended by itself.
func (c *container) killOverLimit(v limits.ExitReason) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if c.state == stateRunning {
		c.m.log.Warn("a container has passed a limit", "container", c.ID, "cause", v.Diagnostics)
		c.kill(v.Status, v.Diagnostics)
	}
}

// resize takes a container's new size, unless the node has already heard of a later one.
func (c *container) resize(size yarn.Resource, version int32) {
	if version < c.Version || size[yarn.Memory] <= 0 {
		return
	}
	if c.workDir != "" {
		c.m.usedMB += size[yarn.Memory] - c.Size[yarn.Memory]
	}
	c.Size, c.Version = size, version
	c.save()
	if c.guard != nil {
		c.guard.Resize(size)
	}
	c.m.log.Info("container resized", "container", c.ID, "size", c.m.settings.types.Format(size))
	c.m.schedule()
}
