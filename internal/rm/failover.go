package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"heddle/internal/auth/httpauth"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rm/store"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/rpc"
	"heddle/internal/service"
)

// haService runs a ResourceManager that is one of several, for high availability (HA). It starts as a standby, with only the
// admin and web ports open. Each time that it wins the election, it builds new activeServices from the files and the store
// as they are then, and opens the other three ports for as long as it leads.
// Hadoop: ActiveStandbyElectorBasedElectorService, ResourceManager.transitionToActive and transitionToStandby.
type haService struct {
	settings  Settings
	log       *slog.Logger
	ports     *ports
	webFilter *httpauth.Filter
	calls     rpc.Stats // of all ports and all terms

	activations chan chan<- error                 // operators' requests to become active, each with the channel for its answer
	session     atomic.Pointer[zookeeper.Session] // set while it waits for the lock
	active      atomic.Pointer[activeTerm]        // set while the active services are ready
	lastErr     atomic.Pointer[error]             // why the last session failed, until the next one has connected
}

// An activeTerm is one period as the leader: the hold on ZooKeeper's lock, and the services that run under it.
type activeTerm struct {
	rmID         string
	term         *zookeeper.Term
	ctx          context.Context // ends when it resigns, loses the lock, or the daemon stops
	resign       context.CancelFunc
	lockReleased <-chan struct{}

	services     *activeServices
	adminMethods rpc.Methods
	web          http.Handler
}

// mayAnswer is false from the moment that another ResourceManager may be active.
func (a *activeTerm) mayAnswer() bool { return a.term.Held() && a.ctx.Err() == nil }

// answering returns the term in which calls may be answered now, or nil for a standby.
func (h *haService) answering() *activeTerm {
	if a := h.active.Load(); a != nil && a.mayAnswer() {
		return a
	}
	return nil
}

func runHA(ctx context.Context, ready func(), settings Settings, ports *ports, webFilter *httpauth.Filter, log *slog.Logger) error {
	if err := settings.failover.zookeeper.LogIn(ctx, log); err != nil {
		return err
	}
	h := &haService{settings: settings, log: log, ports: ports, webFilter: webFilter, activations: make(chan chan<- error)}
	ports.closeActiveOnly()
	log.Info("ResourceManager starting as a standby", "id", settings.addresses.ID, "automatic", settings.failover.automatic)
	var group service.Group
	servers := newServers(&group, ports, settings, &h.calls, log)
	servers.addAdmin(h.authorize, func(registry protocol.Registry) {
		protocol.ServeFailover(registry, h)
		protocol.ServeAdmin(h.forwarding(registry), nil, &adminService{}) // only for the names of the methods
	})
	servers.addWeb(h.routes())
	group.Add("election", service.ReadyAtOnce(h.runElections))
	return group.Run(ctx, ready)
}

// runElections runs one ZooKeeper session after another: after a pause with automatic failover, and otherwise whenever an
// operator asks. The pause lets another ResourceManager win.
func (h *haService) runElections(ctx context.Context) error {
	s := h.settings.failover
	for pause := time.Duration(0); ; pause = s.zookeeper.Pause {
		var due <-chan time.Time
		if s.automatic {
			due = time.After(pause)
		}
		answer := make(chan<- error, 1) // discarded, unless an operator's channel replaces it
		select {
		case <-due:
		case answer = <-h.activations:
		case <-ctx.Done():
			return nil
		}
		err := h.runSession(ctx, func() { answer <- nil })
		select {
		case answer <- errors.Join(err, errNotActive): // for an operator who is still waiting
		default:
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case (errors.Is(err, zookeeper.ErrRefused) || store.IsRefusal(err)) && s.automatic:
			return err
		case err != nil:
			h.log.Warn("not active", "reason", err)
		}
		debug.FreeOSMemory() // a standby has no use for the memory of the last term
	}
}

var errNotActive = errors.New("it remains a standby")

// runSession is one session with ZooKeeper: the wait for the lock, and then the term in which it is held. It calls ready
// once this ResourceManager is active.
func (h *haService) runSession(ctx context.Context, ready func()) error {
	lockReleased := make(chan struct{})
	defer close(lockReleased)
	session, err := zookeeper.Connect(ctx, h.settings.failover.zookeeper, h.log)
	if err != nil {
		h.lastErr.Store(&err)
		return err
	}
	defer session.Close()
	h.session.Store(session)
	h.lastErr.Store(nil)

	waiting := ctx
	if !h.settings.failover.automatic {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, h.settings.failover.lockTimeout())
		defer cancel()
	}
	term, err := session.Campaign(waiting, h.settings.addresses.ID)
	h.session.Store(nil)
	if err != nil {
		h.lastErr.Store(&err)
		return err
	}
	defer term.Close()
	h.log.Info("won the election")

	a := &activeTerm{rmID: h.settings.addresses.ID, term: term, lockReleased: lockReleased}
	a.ctx, a.resign = context.WithCancel(ctx)
	defer a.resign()
	stopWatchingTerm := context.AfterFunc(term.Context(), a.resign)
	defer stopWatchingTerm()
	err = h.runActive(a, ready)
	if err != nil {
		h.lastErr.Store(&err)
		return err
	}
	return context.Cause(term.Context())
}

// runActive recovers the state and runs the active services, until the term ends.
func (h *haService) runActive(a *activeTerm, ready func()) (err error) {
	won := time.Now()
	settings, err := h.freshSettings()
	if err != nil {
		return fmt.Errorf("cannot take over with the configuration as it is now:\n%w", err)
	}
	// The ports open before the state is read, so that whoever calls meanwhile waits for the answer instead of backing off.
	defer h.ports.closeActiveOnly()
	if err := h.ports.reopenActiveOnly(a.ctx, h.settings); err != nil {
		return err
	}
	settings.loadQueuesAtOpen(a.ctx, h.log)
	state, stored, err := store.OpenShared(a.term, settings.store, settings.types(), h.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	a.services = newActiveServices(settings, state, stored, a.term.Held, h.log)
	a.services.calls = &h.calls
	group := a.services.workers()
	newServers(group, h.ports, settings, &h.calls, h.log).addActiveOnly(a.services, a.guarded, a.guardedLogin)
	a.web = a.services.addWebRoutes(group, h.webFilter)
	keepAdminMethods := registryFunc(func(_ string, methods rpc.Methods) { a.adminMethods = methods })
	a.services.registerAdmin(a.guarded(keepAdminMethods))

	// The function below outlives recovery, and must not keep all of stored in memory.
	epoch := stored.Epoch
	apps := len(stored.Apps)
	defer h.active.Store(nil)
	return group.Run(a.ctx, func() {
		h.active.Store(a)
		h.log.Info("active", "epoch", epoch, "applications", apps, "took", time.Since(won))
		ready()
	})
}

// freshSettings reads every file again, the queues and the host lists among them. A standby cannot be refreshed, so this is
// how it learns of the changes that the active has had.
func (h *haService) freshSettings() (Settings, error) {
	c, err := h.settings.source.Reload()
	if err != nil {
		return Settings{}, err
	}
	s, _, err := ParseSettings(c)
	if err == nil && s.failover == nil {
		err = errors.New(protocol.FailoverKey + " has been switched off; restart the ResourceManager")
	}
	if err == nil && (s.kerberos != h.settings.kerberos || s.account.Principal != h.settings.account.Principal) {
		err = errors.New(conf.AuthenticationKey + " or " + protocol.PrincipalKey + " has been changed; restart the ResourceManager")
	}
	s.account = h.settings.account // all ports share one memory of the tickets that were shown
	s.addresses.Security.Login = s.account.Login
	s.addresses.ID = h.settings.addresses.ID
	s.addresses.HTTP = h.settings.addresses.HTTP // the web port keeps the scheme that it was opened with
	s.core.Scheme = h.settings.core.Scheme
	s.store.Guard = h.settings.store.Guard
	s.queuesGuard = h.settings.queuesGuard
	s.core.WebAddress = h.ports.addresses.Web
	return s, err
}
