package nm

import (
	"maps"
	"time"

	"heddle/internal/auth"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// An application is known to a node from its first container there until its local logs are deleted. Its directories
// outlive its containers, because one task reads what an earlier one left. The containerManager's lock guards its
// fields, except for the first three, which never change. Hadoop: ApplicationImpl.
type application struct {
	dirs.Owner
	acls       yarn.AppACLs
	logContext yarn.LogAggregationContext

	// usedTokens has the expiry time of each container token that has been used, so that none works twice. An expired
	// token is refused anyway, so its entry can go. Hadoop: NMContainerTokenSecretManager.isValidStartContainerRequest.
	usedTokens map[yarn.ContainerID]time.Time
	pruneAt    int // the size of usedTokens at which expired entries are next dropped

	activeContainers    int               // those that are live, or whose files are still being fetched or cleaned up
	serviceData         map[string][]byte // the latest data for each auxiliary service
	imageDigests        map[string]string // what the name of each image in a registry has been resolved to
	tokens              []yarn.Token      // of its containers, until its logs are uploaded
	warnedOfSharedCache bool

	finished              bool          // the ResourceManager has said so
	finishedAt            time.Time     // zero until then
	finishedBeforeRestart time.Duration // how long it had been finished when this run of the node began
	aggregated            bool          // it has finished, and its logs have been uploaded
}

func newApplication(id yarn.AppID, user string) *application {
	return &application{
		Owner:       dirs.Owner{User: user, App: id},
		usedTokens:  map[yarn.ContainerID]time.Time{},
		serviceData: map[string][]byte{},
	}
}

// getOrCreateApp returns a container's application. Its first container on the node supplies its user, ACLs and
// LogAggregationContext. The caller holds mu.
func (m *containerManager) getOrCreateApp(token auth.ContainerTokenIdentifier, acls yarn.AppACLs) *application {
	id := token.ID.Attempt.App
	app := m.apps[id]
	if app == nil {
		app = newApplication(id, token.User)
		app.acls = acls
		app.logContext = token.LogAggregation
		m.apps[id] = app
		m.openLogs(app)
	}
	return app
}

// recordStart adds a container to its application, and marks its token as used. The caller holds mu.
func (m *containerManager) recordStart(app *application, token auth.ContainerTokenIdentifier, serviceData map[string][]byte) {
	if len(app.usedTokens) >= app.pruneAt {
		now := time.Now()
		for id, expires := range app.usedTokens {
			if expires.Before(now) {
				delete(app.usedTokens, id)
				m.store.removeUsedToken(app.App, id)
			}
		}
		app.pruneAt = 2*len(app.usedTokens) + 64
	}
	app.usedTokens[token.ID] = token.Expires
	app.activeContainers++
	maps.Copy(app.serviceData, serviceData)
	m.store.saveApp(app)
}

func (m *containerManager) hasApp(id yarn.AppID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.apps[id] != nil
}

// isAppFinished reports whether an application is unknown, or has finished and has no container left on the node.
func (m *containerManager) isAppFinished(id yarn.AppID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	app := m.apps[id]
	return app == nil || app.finished && app.activeContainers == 0
}

// finishApplication handles one of a heartbeat response's applicationsToCleanup. The caller holds mu.
func (m *containerManager) finishApplication(id yarn.AppID) {
	app := m.apps[id]
	if app == nil || app.finished {
		return
	}
	app.finished = true
	app.finishedAt = time.Now()
	app.serviceData = nil
	m.store.saveApp(app)
	m.store.removeAppGroup(id)
	m.services.EndApp(id)
	m.killAppContainers(app)
}

// killAppContainers kills a finished application's containers. Its clean-up begins when the last has gone. The caller
// holds mu.
func (m *containerManager) killAppContainers(app *application) {
	for _, c := range m.live {
		if c.app == app {
			c.kill(yarn.ExitAppFinished, "Container killed on application-finish event.")
		}
	}
	m.cleanUpIfFinished(app)
}

// cleanUpIfFinished cleans up after a finished application that has no container left, in a goroutine. It deletes the
// local directories, and has the logs aggregated or retained. The caller holds mu.
// Hadoop: ResourceLocalizationService.handleDestroyApplicationResources.
func (m *containerManager) cleanUpIfFinished(app *application) {
	if !app.finished || app.activeContainers > 0 {
		return
	}
	app.usedTokens = nil // a finished application starts no container
	m.work.Go(func() {
		m.cache.RemoveApp(app.Owner)
		m.images.RemoveApp(app.App)
		m.deletions.remove(m.settings.localDirs.Each(app.AppDir())...)
		m.finishLogs(app)
	})
}
