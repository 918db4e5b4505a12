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

// A peer is a ResourceManager that is one of several. Its admin and web ports are always open. Each time that it wins,
// it makes a new daemon from the files as they are then, and opens the other three ports for as long as that one lasts.
type peer struct {
	settings Settings
	log      *slog.Logger
	ports    *ports

	summons chan chan<- error                 // an operator's, to become active
	session atomic.Pointer[zookeeper.Session] // while it waits for the lock
	active  atomic.Pointer[period]
	trouble atomic.Pointer[error] // why the last attempt failed, until one gets further
}

// A period is a daemon, and the term in which it may answer.
type period struct {
	*daemon
	term   *zookeeper.Term
	ctx    context.Context
	resign context.CancelFunc
	over   <-chan struct{} // closed once the lock is free

	adminMethods rpc.Methods
	web          http.Handler
}

func (a *period) mayAnswer() bool { return a.term.Held() && a.ctx.Err() == nil }

// serving is the active period, or nil for a standby.
func (p *peer) serving() *period {
	if a := p.active.Load(); a != nil && a.mayAnswer() {
		return a
	}
	return nil
}

func runPeer(ctx context.Context, ready func(), settings Settings, ports *ports, log *slog.Logger) error {
	p := &peer{settings: settings, log: log, ports: ports, summons: make(chan chan<- error)}
	ports.closeCalls()
	log.Info("ResourceManager starting as a standby", "id", settings.addresses.ID, "automatic", settings.failover.automatic)
	var g service.Group
	addRPC(&g, "admin port", ports.admin, rpc.ServerConfig{}, settings, log, func(s protocol.Registry) {
		protocol.ServeFailover(s, p)
		protocol.ServeAdmin(p.forwarding(s), nil, &admin{})
	})
	addWeb(&g, ports, p.routes(), settings, log)
	g.Add("election", serving(p.run))
	return g.Run(ctx, ready)
}

// run makes one attempt after another. The pause between them gives the others their chance.
func (p *peer) run(ctx context.Context) error {
	s := p.settings.failover
	for pause := time.Duration(0); ; pause = s.zookeeper.Pause {
		var due <-chan time.Time
		if s.automatic {
			due = time.After(pause)
		}
		answer := make(chan<- error, 1)
		select {
		case <-due:
		case answer = <-p.summons:
		case <-ctx.Done():
			return nil
		}
		err := p.attempt(ctx, func() { answer <- nil })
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

// attempt is one session with ZooKeeper: the wait for the lock, and then the period in which it is held.
func (p *peer) attempt(ctx context.Context, ready func()) error {
	s, over := p.settings.failover, make(chan struct{})
	defer close(over)
	session, err := zookeeper.Connect(ctx, s.zookeeper, p.log)
	if err != nil {
		p.trouble.Store(&err)
		return err
	}
	defer session.Close()
	p.session.Store(session)
	p.trouble.Store(nil)

	waiting := ctx
	if !s.automatic {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, p.lockPatience())
		defer cancel()
	}
	term, err := session.Campaign(waiting, p.settings.addresses.ID)
	if p.session.Store(nil); err != nil {
		p.trouble.Store(&err)
		return err
	}
	defer term.Close()
	p.log.Info("won the election")

	a := &period{term: term, over: over}
	a.ctx, a.resign = context.WithCancel(ctx)
	defer a.resign()
	defer context.AfterFunc(term.Context(), a.resign)()
	if err := p.serve(a, ready); err != nil {
		p.trouble.Store(&err)
		return err
	}
	return context.Cause(term.Context())
}

// lockPatience outlasts the lock of an active that has died.
func (p *peer) lockPatience() time.Duration {
	return p.settings.failover.zookeeper.Timeout()*3/2 + 2*time.Second
}

func (p *peer) serve(a *period, ready func()) (err error) {
	won := time.Now()
	settings, err := p.freshSettings()
	if err != nil {
		return fmt.Errorf("cannot take over with the configuration as it is now:\n%w", err)
	}
	// Before the state is read, so that whoever calls meanwhile waits for the answer instead of backing off.
	defer p.ports.closeCalls()
	if err := p.ports.reopenCalls(a.ctx, p.settings); err != nil {
		return err
	}
	state, stored, err := store.OpenShared(a.term, settings.store, settings.types(), p.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	a.daemon = newDaemon(settings, state, stored, p.log)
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
func (p *peer) freshSettings() (Settings, error) {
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
