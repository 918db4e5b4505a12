package rm

import (
	"context"
	"errors"
	"log/slog"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rm/store"
)

// ResourceManager is the daemon, as a service.Service.
type ResourceManager struct {
	settings  Settings
	log       *slog.Logger
	addresses Addresses
	guard     *hadoopGuard // nil unless GuardHadoopState has been called
}

// New returns a ResourceManager that has not opened anything yet.
func New(settings Settings, log *slog.Logger) *ResourceManager {
	return &ResourceManager{settings: settings, log: log}
}

// Addresses says where clients find the ports. It is valid once the daemon is ready.
func (r *ResourceManager) Addresses() Addresses { return r.addresses }

// Init checks what depends on this machine. ParseSettings has validated the rest.
func (r *ResourceManager) Init() error {
	err := errors.Join(r.settings.startErrors(), r.settings.access.CheckSystem(), r.settings.webTLS.Load(), r.settings.identity.Load())
	if r.settings.failover == nil {
		return err
	}
	return errors.Join(err, r.settings.failover.unknownID, store.CheckNoneLeftBehind(r.settings.store), r.settings.checkNoQueuesLeftBehind())
}

// Run serves until ctx ends. Containers go on running after that, for the next ResourceManager to recover.
func (r *ResourceManager) Run(ctx context.Context, ready func()) error {
	if err := r.settings.account.LogIn(ctx, r.log); err != nil {
		return err
	}
	go paceGC(ctx, r.log)
	r.settings.store.Guard = r.guard.bind(ctx)
	webFilter, err := httpauth.New(r.settings.web.Auth, r.log)
	if err != nil {
		return err
	}
	ports, err := openPorts(ctx, r.settings)
	defer ports.close()
	if err != nil {
		return err
	}
	r.addresses = ports.addresses
	if r.settings.failover != nil {
		return runHA(ctx, ready, r.settings, ports, webFilter, r.log)
	}
	return r.runAlone(ctx, ready, ports, webFilter)
}

// runAlone is Run without failover: the active services run from start to stop.
func (r *ResourceManager) runAlone(ctx context.Context, ready func(), ports *ports, webFilter *httpauth.Filter) (err error) {
	settings := r.settings
	settings.loadQueuesAtOpen(ctx, r.log)
	state, stored, err := store.Open(settings.store, settings.types(), r.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	settings.core.WebAddress = ports.addresses.Web
	active := newActiveServices(settings, state, stored, alwaysLeader, r.log)
	r.log.Info("ResourceManager starting", "client", r.addresses.Client, "scheduler", settings.queues.Rules().Name,
		"epoch", stored.Epoch, "applications", len(stored.Apps))
	group := active.workers()
	servers := newServers(group, ports, settings, active.calls, r.log)
	servers.addActiveOnly(active, unguarded, unguardedLogin)
	servers.addAdmin(active.authorize, active.registerAdmin)
	servers.addWeb(active.addWebRoutes(group, webFilter))
	return group.Run(ctx, ready)
}

func alwaysLeader() bool { return true }
