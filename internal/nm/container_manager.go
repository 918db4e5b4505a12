package nm

import (
	"cmp"
	"log/slog"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"heddle/internal/auth"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/localize"
	"heddle/internal/nm/logs"
	"heddle/internal/nm/oci"
	"heddle/internal/nm/rest"
	"heddle/internal/nm/shuffle"
	"heddle/internal/yarn"
)

// A containerManager holds the node's containers and applications. Hadoop: ContainerManagerImpl.
//
// Its lock, mu, guards the fields below it, and the mutable fields of every container and application. Nothing slow
// happens under mu: work on disks and processes runs in goroutines that the work group counts. The package comment
// gives the order of the locks.
type containerManager struct {
	settings Settings
	id       yarn.NodeID
	httpPort int32
	log      *slog.Logger

	// These are set before any other goroutine sees the manager, and do their own locking.
	executor   *executor.Executor
	cache      *localize.Cache
	images     *oci.Runtime
	monitor    *limits.Monitor
	services   *shuffle.Services
	disks      *diskManager
	deletions  *deletionService
	aggregator *logs.Aggregator
	store      stateStore
	outOfBand  heartbeatTrigger
	address    nodeAddress
	stats      nodeStats
	work       sync.WaitGroup // every goroutine that touches processes or disks

	mu           sync.Mutex
	closed       bool                                          // the node is stopping, and accepts no container
	apps         map[yarn.AppID]*application                   // until their local logs are deleted
	live         map[yarn.ContainerID]*container               // in any state but DONE
	completed    map[yarn.ContainerID]*container               // DONE, and kept for the ResourceManager; see removeCompleted
	earlySignals *simplelru.LRU[yarn.ContainerID, yarn.Signal] // for containers that have not been started here yet
	systemTokens map[yarn.AppID][]yarn.Token
	scheduler    containerScheduler
	launched     uint64 // counts launches, and so picks each container's directories round-robin
	ended        rest.Outcomes
}

func newContainerManager(
	settings Settings, id yarn.NodeID, httpPort int32, services *shuffle.Services, log *slog.Logger,
) *containerManager {
	m := &containerManager{
		settings:  settings,
		id:        id,
		httpPort:  httpPort,
		log:       log,
		executor:  executor.New(settings.executor),
		monitor:   limits.New(settings.limits, log),
		services:  services,
		store:     stateStore{node: id, types: settings.types},
		outOfBand: newHeartbeatTrigger(),
		apps:      map[yarn.AppID]*application{},
		live:      map[yarn.ContainerID]*container{},
		completed: map[yarn.ContainerID]*container{},
		scheduler: containerScheduler{capacity: settings.size},
	}
	m.earlySignals, _ = simplelru.NewLRU[yarn.ContainerID, yarn.Signal](maxEarlySignals, nil) // it fails only for a size below 1
	m.deletions = newDeletionService(settings.debugDelay, &m.work, log)
	m.disks = &diskManager{
		node:      id,
		localDirs: settings.localDirs,
		logDirs:   settings.logDirs,
		launch:    settings.launch,
		retention: settings.logRetention,
		hasApp:    m.hasApp,
		deletions: m.deletions,
		work:      &m.work,
		log:       log,
		locks:     dirLocks{closesRoots: settings.executor.AsOwners},
	}
	m.aggregator = m.newAggregator()
	m.disks.aggregator = m.aggregator
	m.disks.initChecker(settings.health, m.outOfBand.trigger)
	settings.cache.Login = settings.account.Login
	m.cache = localize.NewCache(m.disks.cacheRoots, settings.cache, log)
	m.disks.cached = m.cache.Recover
	m.images = oci.New(settings.images, settings.localDirs, settings.logDirs, m.disks.cacheRoots)
	return m
}

// startContainer accepts a container whose token has been verified, and begins its localization. It returns before
// anything is fetched. Hadoop: ContainerManagerImpl.startContainerInternal.
func (m *containerManager) startContainer(token auth.ContainerTokenIdentifier, launchContext yarn.ContainerLaunchContext) error {
	if err := launch.Check(launchContext); err != nil {
		return yarn.ErrRefused.Errorf("%s: %v", token.ID, err)
	}
	tokens := m.storageTokens(launchContext.Credentials)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return yarn.ErrRefused.Errorf("node %s is shutting down", m.id)
	}
	if c := m.find(token.ID); c != nil && c.awaitsRetry {
		c.awaitsRetry = false
		return nil
	}
	app := m.getOrCreateApp(token, launchContext.ACLs)
	switch {
	case app.finished:
		return yarn.ErrRefused.Errorf("%s cannot start: its application has ended", token.ID)
	case app.User != token.User: // or the container would run as the earlier user, and with that user's tokens
		return yarn.ErrRefused.Errorf("%s cannot start: on this node its application's id is still another user's", token.ID)
	case m.isKnown(token.ID):
		return yarn.ErrRefused.Errorf("%s has already been started on this node; a container token works once", token.ID)
	}
	if err := m.services.StartApp(app.App, app.User, launchContext.ServiceData); err != nil {
		return err
	}
	m.warnOfSharedCache(app, launchContext.Resources)
	app.addTokens(tokens)
	m.recordStart(app, token, launchContext.ServiceData)

	c := newContainer(m, app, token, launchContext)
	m.live[c.ID] = c
	m.aggregator.StartContainer(c.ID, c.isAM)
	m.disks.health.SetBusy(true)
	m.store.saveContainer(c)
	m.log.Info("container accepted", "container", c.ID, "user", app.User)
	c.fire(eventStart)
	c.applyEarlySignal()
	return nil
}

// expectRetry marks containers that were accepted, but whose AM is told to repeat its call because the journal could
// not be written. They keep running, and the repeated start succeeds without starting them again.
func (m *containerManager) expectRetry(ids []yarn.ContainerID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range ids {
		if c := m.find(id); c != nil {
			c.awaitsRetry = true
		}
	}
}

// stopContainer kills a container at its AM's request. Stopping one that has just ended is not an error.
// Hadoop: ContainerManagerImpl.stopContainerInternal.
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

// resizeContainer changes a live container's resources at its AM's request.
func (m *containerManager) resizeContainer(id yarn.ContainerID, size yarn.Resource, version int32) error {
	defer m.store.flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.live[id]
	if c == nil {
		return m.notRunningError(id)
	}
	c.resize(size, version)
	return nil
}

// containerStatus is what a container's AM is told. reachable says that it has a process, on the node's network.
func (m *containerManager) containerStatus(id yarn.ContainerID) (status yarn.ContainerStatus, reachable bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.find(id)
	if c == nil {
		return status, false, m.notRunningError(id)
	}
	return c.detailedStatus(), c.state == stateRunning && c.process != nil && !c.noNetwork, nil
}

func (m *containerManager) isLive(id yarn.ContainerID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.live[id] != nil
}

// find returns a live or completed container, or nil. The caller holds mu.
func (m *containerManager) find(id yarn.ContainerID) *container {
	return cmp.Or(m.live[id], m.completed[id])
}

// isKnown reports whether a container is on this node, or its token is remembered as used. The caller holds mu.
func (m *containerManager) isKnown(id yarn.ContainerID) bool {
	if app := m.apps[id.Attempt.App]; app != nil && !app.usedTokens[id].IsZero() {
		return true
	}
	return m.find(id) != nil
}

// notRunningError is the refusal, in Hadoop's words, of a call about a container that is not live. The caller holds mu.
func (m *containerManager) notRunningError(id yarn.ContainerID) error {
	if m.isKnown(id) {
		return yarn.ErrRefused.Errorf("Container %s was recently stopped on node manager.", id)
	}
	return yarn.ErrRefused.Errorf("Container %s is not handled by this NodeManager", id)
}

// shutDown kills every container, and returns when their processes have gone and their logs are aggregated. It may be
// called more than once. Hadoop: ContainerManagerImpl.cleanUpApplicationsOnNMShutDown.
func (m *containerManager) shutDown() {
	m.stopWork(func(c *container) {
		c.kill(yarn.ExitAborted, "Container killed because node "+m.id.String()+" is shutting down.")
	})
	m.aggregator.Stop(true)
	m.cache.Wait()
}

// detach stops the node's own work, and leaves running containers and all files for its next run to recover.
// Containers that have not been launched yet are aborted.
func (m *containerManager) detach() {
	m.stopWork(func(c *container) {
		if c.isLaunched() {
			c.cancel(launch.ErrDetached)
		} else {
			c.kill(notLaunchedBeforeRestart(m.id))
		}
	})
	m.aggregator.Stop(false)
	m.cache.Wait()
}

// stopWork refuses new work, calls stop for each live container with mu held, and waits for the work under way.
func (m *containerManager) stopWork(stop func(*container)) {
	m.deletions.stop()
	m.mu.Lock()
	m.closed = true
	m.scheduler.stop()
	for _, c := range m.live {
		c.stopLateLocalization()
		stop(c)
	}
	m.mu.Unlock()
	m.work.Wait()
}
