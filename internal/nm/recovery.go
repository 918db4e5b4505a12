package nm

import (
	"context"
	"fmt"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/journal"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// A recovery restores the state of the node's last run, once, before the node serves anything. It has two phases.
// recoverState reads the journal's records, and lists the files and cgroups that must survive the start-up. When the
// node has locked and cleared its directories and its cgroup, resume takes over the running containers.
// Hadoop: ContainerManagerImpl.recover.
type recovery struct {
	m          *containerManager
	containers []*container // not in the manager's tables until resume
	files      dirs.Kept
}

// recoverState gives a new manager its journal, which is nil without recovery, and restores the stored applications.
// It touches no directory and no process. No other goroutine uses the manager yet, so it takes no lock.
func recoverState(m *containerManager, j *journal.Journal, records journal.Records) *recovery {
	r := &recovery{m: m}
	if j == nil {
		return r
	}
	m.store.journal = j
	m.services.OnRegister(m.store.saveExecutor)
	r.files = dirs.Kept{}
	for name, entry := range records[groupApps] {
		if id, err := yarn.ParseAppID(name); err == nil && entry.GetApp() != nil {
			m.apps[id] = decodeApp(id, entry.GetApp())
		}
	}
	for name, entry := range records[groupContainers] {
		if id, err := yarn.ParseContainerID(name); err == nil && entry.GetContainer() != nil {
			r.recoverContainer(id, entry.GetContainer())
		}
	}
	for _, app := range m.apps {
		r.files.AddApp(m.settings.localDirs.Each(app.AppDir())...)
		r.recoverAuxServices(app)
	}
	for group, entries := range records {
		id, err := yarn.ParseAppID(group)
		if err != nil {
			continue
		}
		if app := m.apps[id]; app != nil && !app.finished {
			r.recoverAppGroup(app, entries)
		} else {
			m.store.removeAppGroup(id)
			delete(records, group) // so that recoverTokenVerifier does not restore its NM token keys
		}
	}
	return r
}

func (r *recovery) recoverContainer(id yarn.ContainerID, stored *nodepb.Container) {
	m := r.m
	if stored.Node != m.id.String() {
		m.log.Warn("a container is given up, because the node has changed its name or port", "container", id, "was", stored.Node)
		m.store.journal.Delete(containerKey(id))
		return
	}
	appID := id.Attempt.App
	if m.apps[appID] == nil { // its record was damaged, or was deleted with its logs
		m.apps[appID] = newApplication(appID, stored.User)
		m.store.saveApp(m.apps[appID])
	}
	c := m.store.decodeContainer(id, stored)
	c.m = m
	c.app = m.apps[appID]
	c.app.usedTokens[id] = c.tokenExpires
	r.containers = append(r.containers, c)
	if c.launchRecord != nil {
		r.files.Add(c.launchRecord.WorkDir)
		r.files.Add(c.launchRecord.Cached...)
		r.files.Add(c.launchRecord.Rollback.GetCached()...)
		if c.launchRecord.Bundle != "" {
			r.files.Add(c.launchRecord.Bundle)
		}
		r.files.Add(launch.Records(c.recoveredSpec())...)
	}
}

// recoveredSpec has the parts of a launch.Spec that are needed to adopt a container.
func (c *container) recoveredSpec() launch.Spec {
	stored := c.launchRecord
	return launch.Spec{
		ID: c.ID, WorkDir: stored.WorkDir, RecordDir: stored.RecordDir, LogDir: stored.LogDir, LogDirs: stored.LogDirs, Bundle: stored.Bundle,
	}
}

// recoverAuxServices registers an application with its auxiliary services one by one, since the node may no longer
// run them all.
func (r *recovery) recoverAuxServices(app *application) {
	for name, data := range app.serviceData {
		if err := r.m.services.StartApp(app.App, app.User, map[string][]byte{name: data}); err != nil {
			r.m.log.Warn("an application's shuffle data is no longer served", "application", app.App, "error", err)
		}
	}
}

// recoverAppGroup restores a running application's used container tokens and Spark executors.
func (r *recovery) recoverAppGroup(app *application, entries map[string]*nodepb.Entry) {
	for name, entry := range entries {
		if id, err := yarn.ParseContainerID(name); err == nil {
			app.usedTokens[id] = time.UnixMilli(entry.GetTokenExpires())
		} else if e := entry.GetExecutor(); e != nil {
			registration := spark.Registration{App: app.App, Executor: e.Id, Dirs: e.Dirs, SubDirs: e.SubDirs}
			if err := r.m.services.Restore(registration); err != nil {
				r.m.log.Warn("an executor's blocks are no longer served", "application", app.App, "error", err)
			}
		}
	}
}

// cgroups names the containers whose cgroups must be kept.
func (r *recovery) cgroups() (names []string) {
	for _, c := range r.containers {
		if c.launchRecord != nil {
			names = append(names, c.ID.String())
		}
	}
	return names
}

// resume puts the recovered containers into the manager's tables, and goes on with the clean-up of applications that
// had finished.
func (r *recovery) resume() error {
	m := r.m
	if !m.store.enabled() {
		return nil
	}
	orphans, err := launch.FindOrphans()
	if err != nil {
		return fmt.Errorf("cannot look for the containers of the node's last run: %w", err)
	}
	if err := r.checkAdoptable(orphans); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, app := range m.apps {
		m.openLogs(app)
	}
	for _, c := range r.containers {
		c.resume(orphans)
	}
	for _, c := range m.live { // only now has the cache been told of all that it must keep
		c.resumeLateLocalization()
	}
	m.log.Info("state recovered", "applications", len(m.apps), "containers", len(r.containers))
	r.containers = nil
	for _, app := range m.apps {
		if app.finished {
			m.killAppContainers(app)
		}
	}
	return nil
}

// resume puts a recovered container back in the state that it had reached. One that had been launched is adopted,
// whether or not it still runs, and is killed again if it was being killed, or was due to be launched again.
// The caller holds mu.
// Hadoop: ContainerManagerImpl.recoverContainer and RecoveredContainerLaunch.
func (c *container) resume(orphans launch.Orphans) {
	m := c.m
	switch {
	case c.state == stateDone:
		m.completed[c.ID] = c
		return
	case c.launchRecord == nil:
		c.setExitStatus(notLaunchedBeforeRestart(m.id))
		c.state = stateDone
		m.completed[c.ID] = c
		m.store.saveContainer(c)
		return
	}
	c.state = stateRunning
	m.live[c.ID] = c
	m.aggregator.StartContainer(c.ID, true) // it may be the AM, whose logs more policies want
	c.app.activeContainers++
	if err := c.restoreLaunch(); err != nil {
		m.log.Warn("a container cannot be launched again, because its stored launch context is unreadable", "container", c.ID, "error", err)
	}
	m.scheduler.reserve(c)

	spec := c.recoveredSpec()
	process, guard := m.monitor.Adopt(orphans, m.settings.launch, spec, c.Size, c.killOverLimit)
	c.process = process
	c.guard = guard
	c.runStep(func(ctx context.Context) { c.awaitExit(ctx, spec, process, guard) })
	switch {
	case c.ExitStatus != yarn.ExitNone:
		c.fire(eventKill)
	case !c.relaunch.at.IsZero():
		c.fire(eventReinitialize)
	case process.PID() != 0:
		m.work.Go(func() { c.abortIfUserChanged(process.User()) })
	}
}

// notLaunchedBeforeRestart is the exit status and diagnostics of a container that a restart came before. After ABORTED,
// frameworks ask for another container and count no failure.
func notLaunchedBeforeRestart(node yarn.NodeID) (status int32, diagnostics string) {
	return yarn.ExitAborted, "Container was not launched, because node " + node.String() + " restarted first."
}
