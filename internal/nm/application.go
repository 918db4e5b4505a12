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
	acls       yarn.AppACLs
	wishes     yarn.LogAggregationContext
	started    map[yarn.ContainerID]time.Time // when each used token expires, and so needs no remembering
	pruneAt    int                            // the size at which started is next pruned
	containers int                            // whose files are not yet dealt with
	services   map[string][]byte              // the latest data for each auxiliary service
	ended      time.Time                      // zero until it is over
	retained   time.Duration                  // how long it had been over when this run of the node began
	aggregated bool
	over       bool // the ResourceManager has said so
	warned     bool
}

func newApplication(id yarn.AppID, user string) *application {
	return &application{Owner: dirs.Owner{User: user, App: id}, started: map[yarn.ContainerID]time.Time{}, services: map[string][]byte{}}
}

func (m *manager) application(g auth.ContainerTokenIdentifier, acls yarn.AppACLs) *application {
	id := g.ID.Attempt.App
	if m.apps[id] == nil {
		m.apps[id] = newApplication(id, g.User)
		m.apps[id].acls, m.apps[id].wishes = acls, g.LogAggregation
	}
	return m.apps[id]
}

func (m *manager) noteStart(a *application, g auth.ContainerTokenIdentifier, services map[string][]byte) {
	if len(a.started) >= a.pruneAt {
		now := time.Now()
		for id, expires := range a.started {
			if expires.Before(now) {
				delete(a.started, id)
				m.journal.Delete(keyWithin(a.App, id.String()))
			}
		}
		a.pruneAt = 2*len(a.started) + 64
	}
	a.started[g.ID] = g.Expires
	a.containers++
	maps.Copy(a.services, services)
	m.saveApp(a)
}

// mayView leaves the logs of an earlier run, whose owner the node no longer knows, to the administrators.
func (m *manager) mayView(user acl.User, id yarn.AppID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if app := m.apps[id]; app != nil {
		return m.settings.access.MayView(user, app.User, app.acls)
	}
	return m.settings.access.IsAdmin(user)
}

func (m *manager) finishApp(id yarn.AppID) {
	app := m.apps[id]
	if app == nil || app.over {
		return
	}
	app.over, app.ended, app.services = true, time.Now(), nil
	m.saveApp(app)
	m.journal.Delete(keyWithin(id, ""))
	m.services.EndApp(id)
	m.windUp(app)
}

func (m *manager) windUp(app *application) {
	for _, c := range m.live {
		if c.app == app {
			c.kill(yarn.ExitAppFinished, "Container killed on application-finish event.")
		}
	}
	m.cleanUpIfOver(app)
}

func (m *manager) cleanUpIfOver(app *application) {
	if !app.over || app.containers > 0 {
		return
	}
	app.started = nil // being over, it starts nothing
	retention := m.settings.logRetention - app.retained
	m.work.Go(func() {
		m.cache.Forget(app.Owner)
		m.removeAfterDelay(m.settings.localDirs.Each(app.AppDir())...)
		m.aggregate(app)
		m.after(retention, func() {
			m.removeAfterDelay(m.settings.logDirs.Each(app.App.String())...)
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.apps, app.App)
			m.journal.Delete(appKey(app.App))
			m.journal.Delete(keyWithin(app.App, ""))
		})
	})
}
