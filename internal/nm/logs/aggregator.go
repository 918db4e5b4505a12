package logs

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"heddle/internal/auth/kerberos"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/histogram"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/yarn"
)

const (
	// shutdownGrace is how long uploads may go on once the node has been told to stop.
	shutdownGrace = 10 * time.Second
	// fullDiskWait is how long the freeing of a full disk waits for an upload.
	fullDiskWait = 10 * time.Second
	// slowStoreMemory is how long no upload is waited for after one has taken longer. Containers are paused during each wait.
	slowStoreMemory = time.Minute
)

// A Node is what an Aggregator needs of its NodeManager. Its functions are called without Aggregator.mu.
type Node struct {
	ID  yarn.NodeID
	Log *slog.Logger
	// LogDirs are the log directories that may have an application's logs, including those that are full.
	LogDirs func(yarn.AppID) dirs.Roots
	// Remove deletes trees, after the debug delay if there is one. KeepsFiles says that there is.
	Remove     func(paths ...string)
	KeepsFiles bool
	// Release says that an application which has not finished on this node has no more logs to upload.
	Release func(yarn.AppID)
	// ReaderOf is set if containers run as other users. It returns the one who gets an owner's files in a store on file://.
	ReaderOf func(owner string) *executor.User
	// Heartbeat asks for an out-of-band heartbeat. It must not block.
	Heartbeat func()

	// Login is the node's, or nil without Kerberos. With one, Tokens returns an application's, and Group the node's primary group.
	Login  *kerberos.Login
	Tokens func(yarn.AppID) []yarn.Token
	Group  func() string
}

// App describes an application.
type App struct {
	dirs.Owner
	ACLs    yarn.AppACLs
	Context yarn.LogAggregationContext // from a container's token
}

// An Aggregator uploads one node's logs. It is safe for concurrent use. If aggregation is off, it takes on no application.
type Aggregator struct {
	settings    Settings
	node        Node
	pool        *dfs.Pool
	openStore   func(context.Context, storage.Credentials) (storage.FS, error)
	uploadSlots *semaphore.Weighted
	cycles      histogram.Operation

	ctx      context.Context // of uploads; it ends shutdownGrace after stopping is closed
	cancel   context.CancelCauseFunc
	stopping chan struct{}
	work     sync.WaitGroup

	mu      sync.Mutex
	started bool
	stopped bool
	apps    map[yarn.AppID]*application
	reports map[yarn.AppID]yarn.LogReport // that the ResourceManager has not read

	slowUntil time.Time // UploadEarly does not wait before this
}

// Cycles counts the cycles of aggregation, with their waits for an upload slot.
func (a *Aggregator) Cycles() histogram.OperationSnapshot { return a.cycles.Snapshot() }

// NewAggregator makes a node's aggregator. It touches no disk and no store until Start.
func NewAggregator(settings Settings, node Node) *Aggregator {
	a := &Aggregator{
		settings:    settings,
		node:        node,
		pool:        dfs.NewPool(settings.Files),
		uploadSlots: semaphore.NewWeighted(settings.parallel),
		stopping:    make(chan struct{}),
		apps:        map[yarn.AppID]*application{},
		reports:     map[yarn.AppID]yarn.LogReport{},
	}
	a.openStore = func(ctx context.Context, credentials storage.Credentials) (storage.FS, error) {
		return a.pool.Open(ctx, settings.Root, credentials)
	}
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
	return a
}

// credentialsOf returns those with which an application's folder in the store is used. They never have the node's Login. The
// caller holds no lock.
func (a *Aggregator) credentialsOf(id yarn.AppID, owner string) storage.Credentials {
	credentials := storage.Credentials{User: owner}
	if a.node.Login != nil {
		credentials.Tokens = a.node.Tokens(id)
	}
	return credentials
}

// Start begins the work. The node must have told of its recovered containers, or they would be taken to have ended.
func (a *Aggregator) Start() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.started = true
	for _, app := range a.apps {
		a.work.Go(app.run)
	}
}

// Stop gives each application that has finished one more cycle, and returns when all work has ended. With containersGone, those
// that have not finished get one too. What is left is for the node's next run.
func (a *Aggregator) Stop(containersGone bool) {
	a.mu.Lock()
	for _, app := range a.apps {
		app.open = app.open && !containersGone
	}
	if !a.stopped {
		a.stopped = true
		close(a.stopping)
	}
	a.mu.Unlock()
	timer := time.AfterFunc(shutdownGrace, func() { a.cancel(errors.New("the node stopped before the upload had finished")) })
	defer timer.Stop()
	a.work.Wait()
}

// getOrCreate returns nil if there is to be no aggregation. The caller holds mu.
func (a *Aggregator) getOrCreate(id yarn.AppID) *application {
	if a.apps[id] == nil && a.settings.Enabled && !a.stopped {
		app := newApplication(a, id)
		a.apps[id] = app
		if a.started {
			a.work.Go(app.run)
		}
	}
	return a.apps[id]
}

// Recover takes on the logs of an application that has a record from an earlier run of the node. Unless OpenApp follows, they
// are all uploaded at once.
func (a *Aggregator) Recover(id yarn.AppID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.getOrCreate(id)
}

// OpenApp says that an application has containers on the node, or may get some. It does not block.
func (a *Aggregator) OpenApp(described App) {
	a.mu.Lock()
	defer a.mu.Unlock()
	app := a.getOrCreate(described.App)
	if app == nil || app.open {
		return
	}
	app.open = true
	app.openings++
	app.described = &described
	if a.reports[app.id].Status == yarn.LogsSucceeded { // that was about the logs of the node's last run
		delete(a.reports, app.id)
	}
}

// StartContainer follows OpenApp, and comes before the container's folders are made. It does not block.
func (a *Aggregator) StartContainer(id yarn.ContainerID, isAM bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if app := a.apps[id.Attempt.App]; app != nil {
		app.statuses[id] = containerStatus{live: true, isAM: isAM}
	}
}

// EndContainer says that a container's processes have gone. It does not block.
func (a *Aggregator) EndContainer(id yarn.ContainerID, exitStatus int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if app := a.apps[id.Attempt.App]; app != nil && app.statuses[id].live {
		app.statuses[id] = containerStatus{isAM: app.statuses[id].isAM, exitStatus: exitStatus}
		app.ends++
	}
}

// FinishApp says that an open application has finished, and has no container left. It does not block. done is called when its
// folders may be deleted: its logs are uploaded, or have been given up. If the node stops first, done is not called.
func (a *Aggregator) FinishApp(id yarn.AppID, done func(uploaded bool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if app := a.apps[id]; app != nil {
		app.open = false
		app.done = done
		app.requestCycle()
	}
}

// HasApp reports whether an application's logs are still the Aggregator's, so that nobody else may delete them.
func (a *Aggregator) HasApp(id yarn.AppID) bool { return a.find(id) != nil }

func (a *Aggregator) find(id yarn.AppID) *application {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.apps[id]
}

// AwaitingUpload lists the applications that have left the node, and whose logs the store has neither taken nor refused yet.
func (a *Aggregator) AwaitingUpload() (ids []yarn.AppID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, app := range a.apps {
		if !app.open && !app.refused {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, yarn.AppID.Compare)
	return ids
}

// Access returns the owner and ACLs of an application whose logs are still the Aggregator's.
func (a *Aggregator) Access(id yarn.AppID) (user string, acls yarn.AppACLs, found bool) {
	app := a.find(id)
	if app == nil {
		return "", acls, false
	}
	app.mu.Lock()
	defer app.mu.Unlock()
	if err := app.load(); err != nil {
		return "", acls, false
	}
	return app.record.User, app.record.acls(), true
}

// UploadEarly frees a full disk of the logs of an application's ended containers. It runs a cycle and waits a little for it,
// unless the last one has failed or no container has ended since: a needless roll would push an older file out of the store.
//
// It reports whether the logs must be kept whole. They must, unless the store has refused them: else one user could fill every
// node's disk by making their own folder in the store unwritable.
func (a *Aggregator) UploadEarly(id yarn.AppID) bool {
	a.mu.Lock()
	app := a.apps[id]
	if app == nil || app.failures > 0 || app.ends == app.freedEnds {
		keep := app != nil && !app.refused
		a.mu.Unlock()
		return keep
	}
	cycleEnded := app.nextCycleEnded
	app.requestCycle()
	slow := time.Now().Before(a.slowUntil)
	a.mu.Unlock()
	if slow {
		return true
	}
	select {
	case <-cycleEnded:
	case <-a.stopping:
	case <-time.After(fullDiskWait):
		a.mu.Lock()
		a.slowUntil = time.Now().Add(slowStoreMemory)
		a.mu.Unlock()
	}
	return true
}

// Report has a status sent to the ResourceManager, in place of any earlier one of that application.
func (a *Aggregator) Report(report yarn.LogReport) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.addReport(report)
}

// addReport is Report for a caller who holds mu.
func (a *Aggregator) addReport(report yarn.LogReport) {
	a.reports[report.App] = report
	a.node.Heartbeat()
}

// PendingReports are to be sent in every heartbeat until MarkDelivered.
func (a *Aggregator) PendingReports() []yarn.LogReport {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedFunc(maps.Values(a.reports), func(x, y yarn.LogReport) int { return x.App.Compare(y.App) })
}

// MarkDelivered drops the reports that the ResourceManager has read, unless they have changed since.
func (a *Aggregator) MarkDelivered(reports []yarn.LogReport) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, report := range reports {
		if a.reports[report.App] == report {
			delete(a.reports, report.App)
		}
	}
}

// RepeatReports makes each application's last report pending again, for a ResourceManager that may have restarted.
func (a *Aggregator) RepeatReports() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, app := range a.apps {
		if app.lastReport.Status != 0 {
			a.reports[id] = app.lastReport
		}
	}
}
