package nm

import (
	"maps"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/acl"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// An application is known to a node from its first container there until its logs go. Its directories outlive its
// containers, because one task reads what an earlier one left.
type application struct {
	dirs.Owner
	acls                  yarn.AppACLs
	logContext            yarn.LogAggregationContext
	usedTokens            map[yarn.ContainerID]time.Time // when each used token expires, and so needs no remembering
	pruneAt               int                            // the size at which started is next pruned
	activeContainers      int                            // whose files are not yet dealt with
	serviceData           map[string][]byte              // the latest data for each auxiliary service
	finishedAt            time.Time                      // zero until it is over
	finishedBeforeRestart time.Duration                  // how long it had been over when this run of the node began
	aggregated            bool
	finished              bool // the ResourceManager has said so
	warnedOfRetryPolicy   bool
}

func newApplication(id yarn.AppID, user string) *application {
	return &application{Owner: dirs.Owner{User: user, App: id}, usedTokens: map[yarn.ContainerID]time.Time{}, serviceData: map[string][]byte{}}
}

func (m *containerManager) getOrCreateApp(g auth.ContainerTokenIdentifier, acls yarn.AppACLs) *application {
	id := g.ID.Attempt.App
	if m.apps[id] == nil {
		m.apps[id] = newApplication(id, g.User)
		m.apps[id].acls, m.apps[id].logContext = acls, g.LogAggregation
	}
	return m.apps[id]
}

func (m *containerManager) recordStart(a *application, g auth.ContainerTokenIdentifier, services map[string][]byte) {
	if len(a.usedTokens) >= a.pruneAt {
		now := time.Now()
		for id, expires := range a.usedTokens {
			if expires.Before(now) {
				delete(a.usedTokens, id)
				m.journal.Delete(appGroupKey(a.App, id.String()))
			}
		}
		a.pruneAt = 2*len(a.usedTokens) + 64
	}
	a.usedTokens[g.ID] = g.Expires
	a.activeContainers++
	maps.Copy(a.serviceData, services)
	m.saveApp(a)
}

// mayView leaves the logs of an earlier run, whose owner the node no longer knows, to the administrators.
func (m *containerManager) mayView(user acl.User, id yarn.AppID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if app := m.apps[id]; app != nil {
		return m.settings.access.MayView(user, app.User, app.acls)
	}
	return m.settings.access.IsAdmin(user)
}

func (m *containerManager) finishApplication(id yarn.AppID) {
	app := m.apps[id]
	if app == nil || app.finished {
		return
	}
	app.finished, app.finishedAt, app.serviceData = true, time.Now(), nil
	m.saveApp(app)
	m.journal.Delete(appGroupKey(id, ""))
	m.services.EndApp(id)
	m.killAppContainers(app)
}

func (m *containerManager) killAppContainers(app *application) {
	for _, c := range m.live {
		if c.app == app {
			c.kill(yarn.ExitAppFinished, "Container killed on application-finish event.")
		}
	}
	m.cleanUpIfFinished(app)
}

func (m *containerManager) cleanUpIfFinished(app *application) {
	if !app.finished || app.activeContainers > 0 {
		return
	}
	app.usedTokens = nil // being over, it starts nothing
	retention := m.settings.logRetention - app.finishedBeforeRestart
	m.work.Go(func() {
		m.cache.RemoveApp(app.Owner)
		m.removeAfterDelay(m.settings.localDirs.Each(app.AppDir())...)
		m.aggregate(app)
		m.after(retention, func() {
			m.removeAfterDelay(m.settings.logDirs.Each(app.App.String())...)
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.apps, app.App)
			m.journal.Delete(appKey(app.App))
			m.journal.Delete(appGroupKey(app.App, ""))
		})
	})
}
