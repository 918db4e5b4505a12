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

	"heddle/internal/protocol"
	"heddle/internal/rm/store"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/rpc"
	"heddle/internal/service"
)

// A haService is a ResourceManager that is one of several. Its admin and web ports are always open. Each time that it wins,
// it makes a new daemon from the files as they are then, and opens the other three ports for as long as that one lasts.
type haService struct {
	settings Settings
	log      *slog.Logger
	ports    *ports

	activations chan chan<- error                 // an operator's, to become active
	session     atomic.Pointer[zookeeper.Session] // while it waits for the lock
	active      atomic.Pointer[activeTerm]
	lastErr     atomic.Pointer[error] // why the last attempt failed, until one gets further
}

// A activeTerm is a daemon, and the term in which it may answer.
type activeTerm struct {
	*activeServices
	term         *zookeeper.Term
	ctx          context.Context
	resign       context.CancelFunc
	lockReleased <-chan struct{} // closed once the lock is free

	adminMethods rpc.Methods
	web          http.Handler
}

func (a *activeTerm) mayAnswer() bool { return a.term.Held() && a.ctx.Err() == nil }

// answering is the active period, or nil for a standby.
func (p *haService) answering() *activeTerm {
	if a := p.active.Load(); a != nil && a.mayAnswer() {
		return a
	}
	return nil
}

func runHA(ctx context.Context, ready func(), settings Settings, ports *ports, log *slog.Logger) error {
	p := &haService{settings: settings, log: log, ports: ports, activations: make(chan chan<- error)}
	ports.closeActiveOnly()
	log.Info("ResourceManager starting as a standby", "id", settings.addresses.ID, "automatic", settings.failover.automatic)
	var g service.Group
	addRPC(&g, "admin port", ports.admin, rpc.ServerConfig{}, settings, log, func(s protocol.Registry) {
		protocol.ServeFailover(s, p)
		protocol.ServeAdmin(p.forwarding(s), nil, &adminService{})
	})
	addWeb(&g, ports, p.routes(), settings, log)
	g.Add("election", serving(p.run))
	return g.Run(ctx, ready)
}

// run makes one attempt after another. The pause between them gives the others their chance.
func (p *haService) run(ctx context.Context) error {
	s := p.settings.failover
	for pause := time.Duration(0); ; pause = s.zookeeper.Pause {
		var due <-chan time.Time
		if s.automatic {
			due = time.After(pause)
		}
		answer := make(chan<- error, 1)
		select {
		case <-due:
		case answer = <-p.activations:
		case <-ctx.Done():
			return nil
		}
		err := p.runSession(ctx, func() { answer <- nil })
		select {
		case answer <- errors.Join(err, errNotActive):
		default:
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, zookeeper.ErrRefused) && s.automatic:
			return err
		case err != nil:
			p.log.Warn("not active", "reason", err)
		}
		debug.FreeOSMemory()
	}
}

var errNotActive = errors.New("it remains a standby")

// runSession is one session with ZooKeeper: the wait for the lock, and then the period in which it is held.
func (p *haService) runSession(ctx context.Context, ready func()) error {
	s, lockReleased := p.settings.failover, make(chan struct{})
	defer close(lockReleased)
	session, err := zookeeper.Connect(ctx, s.zookeeper, p.log)
	if err != nil {
		p.lastErr.Store(&err)
		return err
	}
	defer session.Close()
	p.session.Store(session)
	p.lastErr.Store(nil)

	waiting := ctx
	if !s.automatic {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, p.lockTimeout())
		defer cancel()
	}
	term, err := session.Campaign(waiting, p.settings.addresses.ID)
	if p.session.Store(nil); err != nil {
		p.lastErr.Store(&err)
		return err
	}
	defer term.Close()
	p.log.Info("won the election")

	a := &activeTerm{term: term, lockReleased: lockReleased}
	a.ctx, a.resign = context.WithCancel(ctx)
	defer a.resign()
	defer context.AfterFunc(term.Context(), a.resign)()
	if err := p.serve(a, ready); err != nil {
		p.lastErr.Store(&err)
		return err
	}
	return context.Cause(term.Context())
}

// lockTimeout outlasts the lock of an active that has died.
func (p *haService) lockTimeout() time.Duration {
	return p.settings.failover.zookeeper.Timeout()*3/2 + 2*time.Second
}

func (p *haService) serve(a *activeTerm, ready func()) (err error) {
	won := time.Now()
	settings, err := p.freshSettings()
	if err != nil {
		return fmt.Errorf("cannot take over with the configuration as it is now:\n%w", err)
	}
	// Before the state is read, so that whoever calls meanwhile waits for the answer instead of backing off.
	defer p.ports.closeActiveOnly()
	if err := p.ports.reopenActiveOnly(a.ctx, p.settings); err != nil {
		return err
	}
	state, stored, err := store.OpenShared(a.term, settings.store, settings.types(), p.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	a.activeServices = newActiveServices(settings, state, stored, p.log)
	a.inOffice = a.term.Held
	services := a.workers()
	a.addCallPorts(services, p.ports, a.guarded, a.authenticate)
	a.web = a.addRoutes(services)
	protocol.ServeAdmin(a.guarded(registry(func(_ string, m rpc.Methods) { a.adminMethods = m })), settings.types(), a.admin)

	epoch, apps := stored.Epoch, len(stored.Apps)
	defer p.active.Store(nil)
	return services.Run(a.ctx, func() {
		p.active.Store(a)
		p.log.Info("active", "epoch", epoch, "applications", apps, "took", time.Since(won))
		ready()
	})
}

// freshSettings reads every file again, the queues and the lists of hosts among them.
func (p *haService) freshSettings() (Settings, error) {
	c, err := p.settings.source.Reload()
	if err != nil {
		return Settings{}, err
	}
	s, _, err := ParseSettings(c)
	if err == nil && s.failover == nil {
		err = errors.New(protocol.FailoverKey + " has been switched off; restart the ResourceManager")
	}
	s.addresses.ID, s.core.WebAddress = p.settings.addresses.ID, p.ports.addresses.Web
	return s, err
}
