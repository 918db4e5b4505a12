package nm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"heddle/internal/conf"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/journal"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/pb/nodepb"
	"heddle/internal/statedir"
	"heddle/internal/yarn"
)

const (
	keyRecovery    = prefix + "recovery.enabled"
	keyRecoveryDir = prefix + "recovery.dir"
	// stateFolder lies beside the folders of Hadoop's own state, which are never touched.
	stateFolder = "heddle-nm-state"
	// recoveryInTmpDir is Hadoop's default for keyRecoveryDir, beneath hadoop.tmp.dir.
	recoveryInTmpDir = "yarn-nm-recovery"

	recoveryDirAdvice = "set " + keyRecoveryDir + " to a directory of this node's own, which its user may write"
)

// recoverySettings say whether a node's work outlives its process. With the zero value it does not.
type recoverySettings struct {
	dir        string
	oldDir     statedir.Old // from which the journal is moved to dir
	dirErr     error        // why dir is empty though recovery is on
	supervised bool         // a node that is told to stop will be started again
}

func (s *Settings) readRecovery(r *conf.Reader) {
	dir, supervised := r.String(keyRecoveryDir, "${hadoop.tmp.dir}/"+recoveryInTmpDir), r.Bool(prefix+"recovery.supervised", false)
	if !r.Bool(keyRecovery, false) {
		return
	}
	if s.containers.port == "0" {
		r.Warn(keyRecovery, "recovery is off, because on any free port the node would come back as another",
			"give "+keyAddress+" a port, such as ${"+keyHostname+"}:45454")
		return
	}
	path, err := localPath(dir)
	if err != nil {
		r.Fail(keyRecoveryDir, fmt.Sprintf("%q %v", dir, err), "give a path on this machine, or a file: URI")
	}
	s.recovery = recoverySettings{dir: filepath.Join(path, stateFolder), supervised: supervised}
	if !r.Has(keyRecoveryDir) && !r.Has(statedir.TmpDirKey) {
		s.recovery.useDefaultDir(r)
	}
	s.launch.Adoptable = true
	for _, key := range s.services.FreePorts() {
		r.Warn(key, "after a restart the service has another port, and tasks that know this one fail to fetch", "give a fixed port")
	}
}

func (s *recoverySettings) useDefaultDir(r *conf.Reader) {
	s.oldDir = statedir.OldDefault(r, filepath.Join(recoveryInTmpDir, stateFolder))
	base, err := statedir.DefaultForHost()
	if err != nil {
		s.dir = ""
		s.dirErr = err
		return
	}
	s.dir = filepath.Join(base, stateFolder)
}

// openJournal locks and reads the node's state, if it keeps any. Call shut last of all.
func (s recoverySettings) openJournal(log *slog.Logger) (j *journal.Journal, records journal.Records, shut func(forget bool), err error) {
	if s.dirErr != nil {
		return nil, nil, nil, fmt.Errorf("%w; %s", s.dirErr, recoveryDirAdvice)
	}
	if s.dir == "" {
		return nil, nil, func(bool) {}, nil
	}
	j, records, err = journal.Open(s.dir, s.oldDir, log)
	if _, ok := errors.AsType[*journal.DirError](err); ok {
		err = fmt.Errorf("%w; %s", err, recoveryDirAdvice)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	return j, records, func(forget bool) {
		if err := j.Close(forget); err != nil {
			log.Error(err.Error())
		}
	}, nil
}

// An inheritance is what an earlier run of the node has left to this one.
type inheritance struct {
	containers []*container // until they are resumed
	files      dirs.Kept
}

// recall takes up the stored applications, and notes which files to keep. It comes before the disks are claimed, and
// touches neither them nor any process.
func (m *containerManager) recall(j *journal.Journal, records journal.Records) {
	if m.journal = j; j == nil {
		return
	}
	m.services.OnRegister(m.saveExecutor)
	m.inherited.files = dirs.Kept{}
	for name, entry := range records[groupApps] {
		if id, err := yarn.ParseAppID(name); err == nil && entry.GetApp() != nil {
			m.apps[id] = storedApp(id, entry.GetApp())
		}
	}
	for name, entry := range records[groupContainers] {
		if id, err := yarn.ParseContainerID(name); err == nil && entry.GetContainer() != nil {
			m.recallContainer(id, entry.GetContainer())
		}
	}
	for _, app := range m.apps {
		m.inherited.files.AddApp(m.settings.localDirs.Each(app.AppDir())...)
		m.recallServices(app)
	}
	for group, entries := range records {
		if id, err := yarn.ParseAppID(group); err != nil {
			continue
		} else if app := m.apps[id]; app == nil || app.finished {
			m.journal.Delete(appGroupKey(id, ""))
			delete(records, group)
		} else {
			m.recallWithin(app, entries)
		}
	}
}

func (m *containerManager) recallContainer(id yarn.ContainerID, stored *nodepb.Container) {
	if stored.Node != m.id.String() {
		m.log.Warn("a container is given up, because the node has changed its name or port", "container", id, "was", stored.Node)
		m.journal.Delete(containerKey(id))
		return
	}
	if app := id.Attempt.App; m.apps[app] == nil { // its record was damaged, or has gone with its logs
		m.apps[app] = newApplication(app, stored.User)
		m.saveApp(m.apps[app])
	}
	c := m.storedContainer(id, stored)
	c.app.usedTokens[id] = c.tokenExpires
	m.inherited.containers = append(m.inherited.containers, c)
	if c.launchRecord != nil {
		m.inherited.files.Add(c.launchRecord.WorkDir)
		m.inherited.files.Add(c.launchRecord.Cached...)
		m.inherited.files.Add(launch.Records(c.storedSpec())...)
	}
}

func (c *container) storedSpec() launch.Spec {
	l := c.launchRecord
	return launch.Spec{ID: c.ID, WorkDir: l.WorkDir, RecordDir: l.RecordDir, LogDir: l.LogDir, LogDirs: l.LogDirs}
}

// recallServices goes one by one, since the node may no longer run them all.
func (m *containerManager) recallServices(app *application) {
	for name, data := range app.serviceData {
		if err := m.services.StartApp(app.App, app.User, map[string][]byte{name: data}); err != nil {
			m.log.Warn("an application's shuffle data is no longer served", "application", app.App, "error", err)
		}
	}
}

func (m *containerManager) recallWithin(app *application, entries map[string]*nodepb.Entry) {
	for name, entry := range entries {
		if id, err := yarn.ParseContainerID(name); err == nil {
			app.usedTokens[id] = time.UnixMilli(entry.GetTokenExpires())
		} else if e := entry.GetExecutor(); e != nil {
			if err := m.services.Restore(spark.Registration{App: app.App, Executor: e.Id, Dirs: e.Dirs, SubDirs: e.SubDirs}); err != nil {
				m.log.Warn("an executor's blocks are no longer served", "application", app.App, "error", err)
			}
		}
	}
}

// cgroups names the containers whose cgroups must stay.
func (i inheritance) cgroups() (names []string) {
	for _, c := range i.containers {
		if c.launchRecord != nil {
			names = append(names, c.ID.String())
		}
	}
	return names
}

// resume goes on with the recalled containers and applications, once the disks and the cgroups are the node's.
func (m *containerManager) resume() error {
	if m.journal == nil {
		return nil
	}
	orphans, err := launch.FindOrphans()
	if err != nil {
		return fmt.Errorf("cannot look for the containers of the node's last run: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.inherited.containers {
		c.resume(orphans)
	}
	m.log.Info("state recovered", "applications", len(m.apps), "containers", len(m.inherited.containers))
	m.inherited.containers = nil
	for _, app := range m.apps {
		if app.finished {
			m.killAppContainers(app)
		}
	}
	return nil
}

// resume puts a container back in the state that it had reached.
func (c *container) resume(orphans launch.Orphans) {
	m := c.m
	switch {
	case c.state == stateDone:
		m.completed[c.ID] = c
		return
	case c.launchRecord == nil:
		c.setExitStatus(m.neverLaunched())
		c.state, m.completed[c.ID] = stateDone, c
		c.save()
		return
	}
	c.state, m.live[c.ID] = stateRunning, c
	c.app.activeContainers++
	c.workDir, c.gpus, c.lease = c.launchRecord.WorkDir, c.launchRecord.Gpus, m.cache.Inherit(c.launchRecord.Cached)
	m.usedMB += c.Size[yarn.Memory]
	spec := c.storedSpec()
	process, guard := m.monitor.Adopt(orphans, m.settings.launch, spec, c.Size, c.killOverLimit)
	c.process, c.guard = process, guard
	c.runStep(func(ctx context.Context) { c.awaitExit(ctx, spec, process, guard) })
	if c.ExitStatus != yarn.ExitNone {
		c.fire(eventKill)
	}
}

// neverLaunched has the status after which frameworks ask again, and count no failure.
func (m *containerManager) neverLaunched() (status int32, diagnostics string) {
	return yarn.ExitAborted, "Container was not launched, because node " + m.id.String() + " restarted first."
}

// detach stops the node's work, and leaves running containers and all files to its next run.
func (m *containerManager) detach() {
	m.stopWork(func(c *container) {
		if c.state == stateRunning {
			c.cancel(launch.ErrDetached)
		} else {
			c.kill(m.neverLaunched())
		}
	})
	m.cache.Wait()
}
