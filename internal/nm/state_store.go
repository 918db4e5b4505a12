package nm

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"heddle/internal/nm/journal"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// The journal's groups. Each running application has one more, for what is of no use after its end.
const (
	groupNode       = "node"
	groupApps       = "apps"
	groupContainers = "containers"
)

var keysKey = journal.Key{Group: groupNode, Name: "keys"}

func appKey(id yarn.AppID) journal.Key { return journal.Key{Group: groupApps, Name: id.String()} }

func containerKey(id yarn.ContainerID) journal.Key {
	return journal.Key{Group: groupContainers, Name: id.String()}
}

// appGroupKey names a record in an application's own group, or without a name the group.
func appGroupKey(id yarn.AppID, name string) journal.Key {
	return journal.Key{Group: id.String(), Name: name}
}

func (m *containerManager) saveApp(a *application) {
	if m.journal == nil {
		return
	}
	stored := &nodepb.App{
		User: a.User, ViewAcl: a.acls.View, ModifyAcl: a.acls.Modify,
		LogInclude: a.logContext.Include, LogExclude: a.logContext.Exclude, Aggregated: a.aggregated,
	}
	if !a.finishedAt.IsZero() {
		stored.Ended = a.finishedAt.UnixMilli()
	}
	for _, name := range slices.Sorted(maps.Keys(a.serviceData)) {
		stored.Services = append(stored.Services, &nodepb.ServiceData{Service: name, Data: a.serviceData[name]})
	}
	m.journal.Put(appKey(a.App), &nodepb.Entry{Record: &nodepb.Entry_App{App: stored}})
}

func storedApp(id yarn.AppID, stored *nodepb.App) *application {
	a := newApplication(id, stored.User)
	a.acls = yarn.AppACLs{View: stored.ViewAcl, Modify: stored.ModifyAcl}
	a.logContext = yarn.LogAggregationContext{Include: stored.LogInclude, Exclude: stored.LogExclude}
	if a.finished, a.aggregated = stored.Ended != 0, stored.Aggregated; a.finished {
		a.finishedAt = time.UnixMilli(stored.Ended)
		a.finishedBeforeRestart = time.Since(a.finishedAt)
	}
	for _, service := range stored.Services {
		a.serviceData[service.Service] = service.Data
	}
	return a
}

func (c *container) save() {
	m := c.m
	if m.journal == nil {
		return
	}
	stored := &nodepb.Container{
		Node: m.id.String(), User: c.app.User, Priority: c.Priority, RequestId: c.RequestID, Version: c.Version,
		Label: c.Label, Tags: c.Tags, Created: c.Created.UnixMilli(), TokenExpires: c.tokenExpires.UnixMilli(), Launch: c.launchRecord,
		ExitStatus: c.ExitStatus, Diagnostics: c.Diagnostics, Done: c.state == stateDone, PeakMemoryMb: c.PeakMemoryMB,
	}
	for i := range m.settings.types.Len() {
		stored.Size = append(stored.Size, &nodepb.Amount{Resource: m.settings.types.Name(i), Value: c.Size[i]})
	}
	m.journal.Put(containerKey(c.ID), &nodepb.Entry{Record: &nodepb.Entry_Container{Container: stored}})
}

// storedContainer drops the resource types that are no longer declared.
func (m *containerManager) storedContainer(id yarn.ContainerID, stored *nodepb.Container) *container {
	c := &container{
		m: m, app: m.apps[id.Attempt.App], tokenExpires: time.UnixMilli(stored.TokenExpires), launchRecord: stored.Launch,
		NodeContainer: yarn.NodeContainer{
			ContainerStatus: yarn.ContainerStatus{
				ID: id, ExitStatus: stored.ExitStatus, Diagnostics: stored.Diagnostics, PeakMemoryMB: stored.PeakMemoryMb,
			},
			Priority: stored.Priority, RequestID: stored.RequestId, Version: stored.Version,
			Label: stored.Label, Tags: stored.Tags, Created: time.UnixMilli(stored.Created),
		},
	}
	if stored.Done {
		c.state = stateDone
	}
	for _, amount := range stored.Size {
		if i, known := m.settings.types.Index(amount.Resource); known {
			c.Size[i] = amount.Value
		}
	}
	return c
}

// removeCompleted drops an ended container. Its token must stay spent for as long as it is otherwise good.
func (m *containerManager) removeCompleted(c *container) {
	delete(m.completed, c.ID)
	if m.journal == nil {
		return
	}
	if _, spent := c.app.usedTokens[c.ID]; spent && !c.app.finished {
		m.journal.Put(appGroupKey(c.app.App, c.ID.String()), &nodepb.Entry{Record: &nodepb.Entry_TokenExpires{TokenExpires: c.tokenExpires.UnixMilli()}})
	}
	m.journal.Delete(containerKey(c.ID))
}

func (m *containerManager) saveExecutor(r spark.Registration) {
	stored := &nodepb.Executor{Id: r.Executor, Dirs: r.Dirs, SubDirs: r.SubDirs}
	m.journal.Put(appGroupKey(r.App, "executor-"+url.QueryEscape(r.Executor)), &nodepb.Entry{Record: &nodepb.Entry_Executor{Executor: stored}})
	m.journal.Flush()
}
