package nm

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"heddle/internal/auth"
	"heddle/internal/nm/health"
	"heddle/internal/nm/journal"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/localize"
	"heddle/internal/nm/logs"
	"heddle/internal/nm/shuffle"
	"heddle/internal/yarn"
)

// A containerManager holds a node's containers and applications. One lock covers them all, and no slow work happens under it.
type containerManager struct {
	settings Settings
	id       yarn.NodeID
	httpPort int32
	log      *slog.Logger
	cache    *localize.Cache
	services *shuffle.Services
	monitor  *limits.Monitor
	health   *health.Checker
	news     chan struct{}  // there is something to report at once; many signals make one heartbeat
	work     sync.WaitGroup // every goroutine that touches processes or disks

	journal   *journal.Journal // nil without recovery; changes are queued under the lock, and flushed outside it
	inherited inheritance

	aggregator  *logs.Aggregator
	running     context.Context // ends when the node begins to stop
	stopRunning func()

	mu         sync.Mutex
	closed     bool
	apps       map[yarn.AppID]*application // until their logs go
	live       map[yarn.ContainerID]*container
	completed  map[yarn.ContainerID]*container // until the ResourceManager lets them go
	waiting    []*container                    // for room, in order of arrival
	size       yarn.Resource
	usedMB     int64
	launched   uint64
	logReports []yarn.LogReport // that the ResourceManager has not read
	claims     map[string]claim // by local root
	timers     map[*time.Timer]struct{}

	earlySignals *simplelru.LRU[yarn.ContainerID, yarn.Signal] // for containers that have not been started here
}

func newContainerManager(settings Settings, id yarn.NodeID, httpPort int32, services *shuffle.Services, log *slog.Logger) *containerManager {
	m := &containerManager{
		settings: settings, id: id, httpPort: httpPort, log: log, services: services,
		monitor:   limits.New(settings.limits, log),
		claims:    map[string]claim{},
		news:      make(chan struct{}, 1),
		apps:      map[yarn.AppID]*application{},
		live:      map[yarn.ContainerID]*container{},
		completed: map[yarn.ContainerID]*container{},
		size:      settings.size,
		timers:    map[*time.Timer]struct{}{},
	}
	m.earlySignals, _ = simplelru.NewLRU[yarn.ContainerID, yarn.Signal](maxEarlySignals, nil) // it refuses only a size below 1
	m.cache = localize.NewCache(m.cacheRoots, settings.cache, log)
	m.aggregator = logs.NewAggregator(settings.aggregation, id, log)
	m.running, m.stopRunning = context.WithCancel(context.Background())
	m.health = m.newChecker()
	return m
}

// startContainer takes on a container whose token has been verified. It returns before anything is fetched.
func (m *containerManager) startContainer(g auth.ContainerTokenIdentifier, wanted yarn.ContainerLaunchContext) error {
	if err := launch.Check(wanted); err != nil {
		return yarn.ErrRefused.Errorf("%s: %v", g.ID, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return yarn.ErrRefused.Errorf("node %s is shutting down", m.id)
	}
	if c := cmp.Or(m.live[g.ID], m.completed[g.ID]); c != nil && c.awaitsRetry {
		c.awaitsRetry = false
		return nil
	}
	app := m.getOrCreateApp(g, wanted.ACLs)
	switch {
	case app.finished:
		return yarn.ErrRefused.Errorf("%s cannot start: its application has ended", g.ID)
	case m.isKnown(g.ID):
		return yarn.ErrRefused.Errorf("%s has already been started on this node; a container token works once", g.ID)
	}
	if err := m.services.StartApp(app.App, app.User, wanted.ServiceData); err != nil {
		return err
	}
	if wanted.Retries && !app.warnedOfRetryPolicy {
		app.warnedOfRetryPolicy = true
		m.log.Warn("this node does not relaunch failed containers, so a retry policy is ignored", "application", app.App)
	}
	m.recordStart(app, g, wanted.ServiceData)
	c := &container{m: m, app: app, isAM: g.AM, launchContext: wanted, tokenExpires: g.Expires, NodeContainer: yarn.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{ID: g.ID, ExitStatus: yarn.ExitNone, Size: g.Size},
		Priority:        g.Priority, RequestID: g.RequestID, Version: g.Version, Label: g.Label, Tags: g.Tags, Created: g.Created,
	}}
	m.live[c.ID] = c
	m.health.SetBusy(true)
	c.save()
	m.log.Info("container accepted", "container", c.ID, "user", app.User)
	c.fire(eventStart)
	c.applyEarlySignal()
	return nil
}

// expectRetry is for containers that have been taken on, but whose AM is told to try again. They go on meanwhile.
func (m *containerManager) expectRetry(ids []yarn.ContainerID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range ids {
		if c := cmp.Or(m.live[id], m.completed[id]); c != nil {
			c.awaitsRetry = true
		}
	}
}

// isKnown reports whether a container is here, or was here recently.
func (m *containerManager) isKnown(id yarn.ContainerID) bool {
	if app := m.apps[id.Attempt.App]; app != nil && !app.usedTokens[id].IsZero() {
		return true
	}
	return m.live[id] != nil || m.completed[id] != nil
}

// schedule launches waiting containers while there is room. The ResourceManager grants a released container's room
// again before its processes have died. Only memory counts, because most clusters hand out vcores without regard to
// the node's. An empty node takes anything, so that one which has been shrunk does not hold a container for ever.
// One that waits for GPUs holds up only those that want some too.
func (m *containerManager) schedule() {
	for i, noGPUs := 0, false; i < len(m.waiting) && !m.closed; {
		c := m.waiting[i]
		if noGPUs && c.grantedGPUs() > 0 {
			i++
			continue
		}
		if m.usedMB > 0 && m.usedMB+c.Size[yarn.Memory] > m.size[yarn.Memory] {
			return
		}
		if !c.assignGPUs() {
			noGPUs = true
			continue
		}
		m.waiting = slices.Delete(m.waiting, i, i+1)
		c.fire(eventAdmitted)
	}
}

func (m *containerManager) report() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

func (m *containerManager) notRunningError(id yarn.ContainerID) error {
	if m.isKnown(id) {
		return yarn.ErrRefused.Errorf("Container %s was recently stopped on node manager.", id)
	}
	return yarn.ErrRefused.Errorf("Container %s is not handled by this NodeManager", id)
}

// stopContainer is an AM's request. Stopping a container that has just ended is no mistake.
func (m *containerManager) stopContainer(id yarn.ContainerID) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.live[id]; c != nil {
		c.kill(yarn.ExitKilledByAM, "Container killed by the ApplicationMaster.")
	} else if !m.isKnown(id) {
		return m.notRunningError(id)
	}
	return nil
}

func (m *containerManager) containerStatus(id yarn.ContainerID) (yarn.ContainerStatus, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range []*container{m.live[id], m.completed[id]} {
		if c != nil {
			return c.status(), nil
		}
	}
	return yarn.ContainerStatus{}, m.notRunningError(id)
}

func (m *containerManager) isLive(id yarn.ContainerID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.live[id] != nil
}

// shutDown ends every container, and returns when their processes have gone and their logs are saved. It may be called again.
func (m *containerManager) shutDown() {
	m.stopWork(func(c *container) {
		c.kill(yarn.ExitAborted, "Container killed because node "+m.id.String()+" is shutting down.")
	})
	m.aggregateUnfinished()
	m.work.Wait()
	m.cache.Wait()
}

// stopWork takes on nothing new, deals with each live container, and waits for the work under way.
func (m *containerManager) stopWork(deal func(*container)) {
	m.stopRunning()
	m.mu.Lock()
	m.closed = true
	for _, c := range m.live {
		deal(c)
	}
	for timer := range m.timers {
		timer.Stop()
	}
	m.mu.Unlock()
	m.work.Wait()
}
