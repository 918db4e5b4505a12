// Package rm is the ResourceManager daemon: the edges around the pure core.
//
// An RPC goroutine decodes a call, finds out who is calling, and sends a plain input to the loop, which alone changes
// the core. Effects come back out: writes go to the store, launches and orders to nodes, and replies to the waiting
// goroutines, which sign and encode them. Sessions, one for each node and AM, stay outside the loop with the
// responseId, the last reply and the time last heard, so a retry or an idle heartbeat never enters it.
//
// With failover, a peer (failover.go) stands by, and makes a new daemon each time that it wins the election.
package rm

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/identity"
	"heddle/internal/listen"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/store"
	"heddle/internal/rm/topology"
	"heddle/internal/rpc"
	"heddle/internal/service"
)

// ResourceManager is the daemon, as a service.Service.
type ResourceManager struct {
	settings  Settings
	log       *slog.Logger
	addresses Addresses
}

// New returns a ResourceManager that has not opened anything yet.
func New(settings Settings, log *slog.Logger) *ResourceManager {
	return &ResourceManager{settings: settings, log: log}
}

// Addresses says where clients find the ports. It is valid once the daemon is ready.
func (r *ResourceManager) Addresses() Addresses { return r.addresses }

// Init checks what depends on this machine. ParseSettings has validated the rest.
func (r *ResourceManager) Init() error {
	err := errors.Join(r.settings.startErrors(), r.settings.access.CheckSystem())
	if r.settings.failover == nil {
		return err
	}
	return errors.Join(err, r.settings.failover.unknownID, store.CheckNoneLeftBehind(r.settings.store))
}

// Run serves until ctx ends. Containers go on running after that, for the next ResourceManager to take up.
func (r *ResourceManager) Run(ctx context.Context, ready func()) (err error) {
	go paceGC(ctx)
	ports, err := openPorts(ctx, r.settings)
	defer ports.close()
	if err != nil {
		return err
	}
	r.addresses = ports.addresses
	if r.settings.failover != nil {
		return runHA(ctx, ready, r.settings, ports, r.log)
	}
	state, stored, err := store.Open(r.settings.store, r.settings.types(), r.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	settings := r.settings
	settings.core.WebAddress = ports.addresses.Web
	d := newActiveServices(settings, state, stored, r.log)
	r.log.Info("ResourceManager starting", "client", r.addresses.Client, "scheduler", settings.queues.Rules().Name,
		"epoch", stored.Epoch, "applications", len(stored.Apps))
	services := d.workers()
	d.addPorts(services, ports)
	return services.Run(ctx, ready)
}

// activeServices is one active period of a ResourceManager: the parts that serve, and what they share.
type activeServices struct {
	settings Settings
	log      *slog.Logger
	cluster  int64 // the timestamp in application ids, and the identifier in container tokens
	store    *store.Store
	keys     keys
	clock    livenessClock
	users    *identity.Resolver
	racks    *topology.Resolver

	heartbeatMode bool // every heartbeat is an offer, so none may be left out

	// inOffice is false from the moment that another ResourceManager may have taken over, which is before this one stops.
	inOffice func() bool

	budget   readBudget
	loop     *eventLoop
	ams      *applicationMasterService
	tracker  *resourceTrackerService
	launcher *amLauncher
	clients  *clientRMService
	admin    *adminService
}

func newActiveServices(settings Settings, state *store.Store, stored core.Stored, log *slog.Logger) *activeServices {
	d := &activeServices{
		settings: settings, log: log, cluster: stored.Cluster, store: state, inOffice: func() bool { return true },
		keys:  keys{auth.NewSecretManager(state.AMRMKeys()), auth.NewSecretManager(auth.NewKeys()), auth.NewSecretManager(auth.NewKeys())},
		users: identity.New(settings.identity, log), racks: topology.New(settings.topology, log),
	}
	d.budget = newReadBudget()
	d.ams, d.tracker, d.launcher = newAMs(d), newTracker(d, stored.Nodes), newLauncher(d)
	d.clients, d.admin = &clientRMService{activeServices: d}, &adminService{activeServices: d, queues: settings.queues}
	c := core.New(settings.core, settings.aclRules, settings.queues, stored, time.Now())
	d.loop, d.heartbeatMode = newEventLoop(c, d.carryOut), c.HeartbeatMode()
	return d
}

// workers are the services behind the ports. Each needs those before it.
func (d *activeServices) workers() *service.Group {
	var g service.Group
	g.Listen(func(name string, state service.State) { d.log.Debug("service", "name", name, "state", state) })
	g.Add("store", service.Func(d.runStore))
	g.Add("launcher", service.Func(d.launcher.run))
	g.Add("loop", service.Func(d.loop.run))
	g.Add("Hadoop's labels", d.adoptLabels(d.settings.labelStore))
	g.Add("liveness", service.Func(d.watchLiveness))
	g.Add("keys", service.Func(d.rollKeys))
	g.Add("log retention", service.Func(d.sweepLogs))
	g.Add("allocation file", service.Func(d.admin.watchAllocationFile))
	return &g
}

func (d *activeServices) addPorts(g *service.Group, ports *ports) {
	d.addCallPorts(g, ports, func(s protocol.Registry) protocol.Registry { return s }, d.ams.authenticate)
	addRPC(g, "admin port", ports.admin, rpc.ServerConfig{}, d.settings, d.log,
		func(s protocol.Registry) { protocol.ServeAdmin(s, d.settings.types(), d.admin) })
	addWeb(g, ports, d.addRoutes(g), d.settings, d.log)
}

// addCallPorts adds the three that a standby keeps closed.
func (d *activeServices) addCallPorts(g *service.Group, ports *ports, guard func(protocol.Registry) protocol.Registry, tokens rpc.Authenticator) {
	types := d.settings.types()
	addRPC(g, "resource-tracker port", ports.tracker, rpc.ServerConfig{}, d.settings, d.log,
		func(s protocol.Registry) { protocol.ServeResourceTracker(guard(s), types, d.tracker) })
	addRPC(g, "scheduler port", ports.scheduler, rpc.ServerConfig{Tokens: tokens, RequireToken: true}, d.settings, d.log,
		func(s protocol.Registry) { protocol.ServeAMProtocol(guard(s), types, d.ams) })
	addRPC(g, "client port", ports.client, rpc.ServerConfig{SpoolDir: d.store.ScratchDir()}, d.settings, d.log,
		func(s protocol.Registry) { protocol.ServeApplications(guard(s), types, d.clients) })
}

func addRPC(
	g *service.Group, name string, listener net.Listener, config rpc.ServerConfig, s Settings, log *slog.Logger, register func(protocol.Registry),
) {
	config.Name, config.MaxFrame = "the ResourceManager's "+name, s.maxFrame
	if !config.RequireToken {
		listener = s.access.Restrict(listener, rpc.Refusal, log)
	}
	server := rpc.NewServer(config, log)
	register(server)
	g.Add(name, serving(func(ctx context.Context) error { return server.Serve(ctx, listener) }))
}

// addRoutes adds what the pages need to g, and returns all that the web port serves.
func (d *activeServices) addRoutes(g *service.Group) http.Handler {
	routes := d.routes()
	routes.Handle("/", d.addPages(g))
	return routes
}

func addWeb(g *service.Group, ports *ports, routes http.Handler, s Settings, log *slog.Logger) {
	host, _, _ := net.SplitHostPort(ports.addresses.Web)
	policy := listen.WebPolicy{Access: s.access, Filters: s.web.Filters, Names: []string{host}}
	g.Add("web port", serving(func(ctx context.Context) error { return listen.ServeHTTP(ctx, ports.web, routes, policy, log) }))
}

// serving is a service whose port is open already.
func serving(run func(context.Context) error) service.Func {
	return func(ctx context.Context, ready func()) error {
		ready()
		return run(ctx)
	}
}

func (d *activeServices) runStore(ctx context.Context, ready func()) error {
	return d.store.Run(ctx, ready,
		func(w core.Written) { d.loop.notifyFirst(ctx, w) }, func(w core.WriteRefused) { d.loop.notifyFirst(ctx, w) })
}

// carryOut runs in the loop, so nothing here may block.
func (d *activeServices) carryOut(effects *core.Effects) {
	for _, w := range effects.Writes {
		d.store.Write(w)
	}
	for _, change := range effects.AMChanges {
		d.ams.change(change)
		if !change.Open {
			d.launcher.cancel(change.Attempt)
		}
	}
	for _, launch := range effects.Launches {
		d.launcher.start(launch)
	}
	d.tracker.deliver(effects.HeartbeatResponses)
	for _, note := range effects.LogRecords {
		d.log.Info(note.Event, "id", note.Subject, "detail", note.Detail)
	}
}
