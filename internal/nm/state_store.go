package nm

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"heddle/internal/auth"
	"heddle/internal/nm/journal"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// The journal's groups of records. Each running application has one more, named by its ID, for what is of no use once
// it has finished: NM token keys, used container tokens and Spark executors. These names are part of the stored format.
const (
	groupNode       = "node"
	groupApps       = "apps"
	groupContainers = "containers"
)

var masterKeysKey = journal.Key{Group: groupNode, Name: "keys"}

func appKey(id yarn.AppID) journal.Key { return journal.Key{Group: groupApps, Name: id.String()} }

func containerKey(id yarn.ContainerID) journal.Key {
	return journal.Key{Group: groupContainers, Name: id.String()}
}

// appGroupKey names a record in an application's own group. With an empty name, it stands for the whole group.
func appGroupKey(id yarn.AppID, name string) journal.Key {
	return journal.Key{Group: id.String(), Name: name}
}

// A stateStore turns applications and containers into journal records, and back. Without recovery it has no journal,
// and stores nothing. Hadoop: NMStateStoreService.
//
// The save and remove methods only queue a change in memory, and are called with the containerManager's lock held, so
// that the journal has the changes in the order in which they happened. flush, check and saveExecutor write to the
// disk, and are called without that lock.
type stateStore struct {
	journal *journal.Journal
	node    yarn.NodeID
	types   yarn.ResourceTypes
}

func (s *stateStore) enabled() bool { return s.journal != nil }

// flush writes the queued changes. If that fails, the journal logs it and catches up later.
func (s *stateStore) flush() { s.journal.Flush() }

// check writes the queued changes. If it cannot, it returns an error that makes an AM repeat its call.
func (s *stateStore) check() error {
	if err := s.journal.Check(); err != nil {
		return yarn.ErrNodeNotReady.Errorf("this node cannot write its state: %v", err)
	}
	return nil
}

func (s *stateStore) saveApp(app *application) {
	if !s.enabled() {
		return
	}
	stored := &nodepb.App{
		User:         app.User,
		ViewAcl:      app.acls.View,
		ModifyAcl:    app.acls.Modify,
		LogInclude:   app.logContext.Include,
		LogExclude:   app.logContext.Exclude,
		Aggregated:   app.aggregated,
		ImageDigests: maps.Clone(app.imageDigests),
	}
	if len(app.tokens) > 0 {
		stored.Credentials = auth.NewCredentials(app.tokens...).Bytes()
	}
	if !app.finishedAt.IsZero() {
		stored.Ended = app.finishedAt.UnixMilli()
	}
	for _, name := range slices.Sorted(maps.Keys(app.serviceData)) {
		stored.Services = append(stored.Services, &nodepb.ServiceData{Service: name, Data: app.serviceData[name]})
	}
	s.journal.Put(appKey(app.App), &nodepb.Entry{Record: &nodepb.Entry_App{App: stored}})
}

func decodeApp(id yarn.AppID, stored *nodepb.App) *application {
	app := newApplication(id, stored.User)
	app.acls = yarn.AppACLs{View: stored.ViewAcl, Modify: stored.ModifyAcl}
	app.logContext = yarn.LogAggregationContext{Include: stored.LogInclude, Exclude: stored.LogExclude}
	app.aggregated = stored.Aggregated
	app.imageDigests = stored.ImageDigests
	credentials, _ := auth.ParseCredentials(stored.Credentials) // without them, an upload says what is missing
	app.tokens = credentials.Tokens()
	if stored.Ended != 0 {
		app.finished = true
		app.finishedAt = time.UnixMilli(stored.Ended)
		app.finishedBeforeRestart = time.Since(app.finishedAt)
	}
	for _, data := range stored.Services {
		app.serviceData[data.Service] = data.Data
	}
	return app
}

func (s *stateStore) removeApp(id yarn.AppID) {
	s.journal.Delete(appKey(id))
	s.removeAppGroup(id)
}

func (s *stateStore) removeAppGroup(id yarn.AppID) { s.journal.Delete(appGroupKey(id, "")) }

func (s *stateStore) saveContainer(c *container) {
	if !s.enabled() {
		return
	}
	stored := &nodepb.Container{
		Node:         s.node.String(),
		User:         c.app.User,
		Priority:     c.Priority,
		RequestId:    c.RequestID,
		Version:      c.Version,
		Label:        c.Label,
		Tags:         c.Tags,
		Created:      c.Created.UnixMilli(),
		TokenExpires: c.tokenExpires.UnixMilli(),
		Launch:       encodeLaunch(c),
		ExitStatus:   c.ExitStatus,
		Diagnostics:  c.Diagnostics,
		Done:         c.state == stateDone,
		PeakMemoryMb: c.PeakMemoryMB,
	}
	for i := range s.types.Len() {
		stored.Size = append(stored.Size, &nodepb.Amount{Resource: s.types.Name(i), Value: c.Size[i]})
	}
	s.journal.Put(containerKey(c.ID), &nodepb.Entry{Record: &nodepb.Entry_Container{Container: stored}})
}

// decodeContainer returns a container that has no manager or application yet. It drops the resource types that are no
// longer declared.
func (s *stateStore) decodeContainer(id yarn.ContainerID, stored *nodepb.Container) *container {
	c := &container{
		NodeContainer: yarn.NodeContainer{
			ContainerStatus: yarn.ContainerStatus{
				ID:           id,
				ExitStatus:   stored.ExitStatus,
				Diagnostics:  stored.Diagnostics,
				PeakMemoryMB: stored.PeakMemoryMb,
			},
			Priority:  stored.Priority,
			RequestID: stored.RequestId,
			Version:   stored.Version,
			Label:     stored.Label,
			Tags:      stored.Tags,
			Created:   time.UnixMilli(stored.Created),
		},
		tokenExpires: time.UnixMilli(stored.TokenExpires),
		launchRecord: stored.Launch,
	}
	if stored.Done {
		c.state = stateDone
	}
	for _, amount := range stored.Size {
		if i, known := s.types.Index(amount.Resource); known {
			c.Size[i] = amount.Value
		}
	}
	return c
}

// removeContainer deletes a completed container's record. While its application runs, a smaller record takes its place,
// so that its token stays used across a restart until it expires.
func (s *stateStore) removeContainer(c *container) {
	if !s.enabled() {
		return
	}
	if _, used := c.app.usedTokens[c.ID]; used && !c.app.finished {
		record := &nodepb.Entry_TokenExpires{TokenExpires: c.tokenExpires.UnixMilli()}
		s.journal.Put(appGroupKey(c.app.App, c.ID.String()), &nodepb.Entry{Record: record})
	}
	s.journal.Delete(containerKey(c.ID))
}

func (s *stateStore) removeUsedToken(app yarn.AppID, id yarn.ContainerID) {
	s.journal.Delete(appGroupKey(app, id.String()))
}

// saveExecutor writes a Spark executor's registration with the shuffle service, before the executor is answered.
func (s *stateStore) saveExecutor(r spark.Registration) {
	stored := &nodepb.Executor{Id: r.Executor, Dirs: r.Dirs, SubDirs: r.SubDirs}
	key := appGroupKey(r.App, "executor-"+url.QueryEscape(r.Executor))
	s.journal.Put(key, &nodepb.Entry{Record: &nodepb.Entry_Executor{Executor: stored}})
	s.journal.Flush()
}
