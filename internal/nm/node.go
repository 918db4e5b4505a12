package nm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"strings"
	"sync"

	"heddle/internal/auth/httpauth"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/rest"
	"heddle/internal/nm/shuffle"
	"heddle/internal/protocol"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// Node is a NodeManager, and a service.Service. It runs once. Hadoop: NodeManager.
type Node struct {
	settings   Settings
	log        *slog.Logger
	id         yarn.NodeID
	registered chan struct{}
}

// New makes a node. It touches nothing until it runs.
func New(settings Settings, log *slog.Logger) *Node {
	inherited := maps.Collect(maps.All(settings.launch.Inherited))
	maps.Copy(inherited, settings.Env)
	settings.launch.Inherited = inherited
	return &Node{settings: settings, log: log, registered: make(chan struct{})}
}

// Init logs the warnings about the node's settings, and refuses those that are valid but must not run.
func (n *Node) Init() error {
	if err := n.settings.executor.PrepareProcess(); err != nil {
		return err
	}
	for _, warning := range n.settings.warnings {
		n.log.Warn(warning.Error())
	}
	if err := cmp.Or(n.settings.webTLS.Load(), n.settings.services.TLS().Load()); err != nil { // they share their key
		return err
	}
	if err := n.settings.identity.Load(); err != nil {
		return err
	}
	return errors.Join(n.settings.checkPorts(), n.settings.peers.CheckSystem(), errors.Join(n.settings.ownersRefusals()...))
}

// ID is the node's name in the cluster. It is known once the node is ready.
func (n *Node) ID() yarn.NodeID { return n.id }

// Registered is closed when a ResourceManager has first accepted the node.
func (n *Node) Registered() <-chan struct{} { return n.registered }

// Run is ready once the node listens, whether or not a ResourceManager is there yet. When ctx ends, it kills the
// containers and unregisters, unless recovery is on and the node is supervised. It fails with ErrShutdownByRM if the
// ResourceManager answers with the SHUTDOWN action.
func (n *Node) Run(ctx context.Context, ready func()) error {
	s := n.settings
	if err := s.account.LogIn(ctx, n.log); err != nil {
		return err
	}
	if err := s.findGPUs(ctx, n.log); err != nil {
		return err
	}
	containerPort, err := s.listenForContainers(ctx, n.log)
	if err != nil {
		return err
	}
	defer containerPort.Close()
	webPort, err := s.web.listen(ctx)
	if err != nil {
		return err
	}
	defer webPort.Close()
	n.id = yarn.NodeID{Host: listen.PublicName(ctx, s.host), Port: listen.Number(containerPort)}

	log := n.log.With("node", n.id)
	services, err := shuffle.Open(ctx, s.services, s.containers.host, s.peers, func() dirs.Roots { return s.localDirs }, log)
	if err != nil {
		return err
	}
	defer services.Close()
	return n.serve(ctx, newContainerManager(s, n.id, listen.Number(webPort), services, log), containerPort, webPort, ready)
}

// serve recovers the state of the node's last run, and runs the node's services. When they stop, it either clears
// everything away, or leaves the containers, their files and the journal to the next run.
func (n *Node) serve(ctx context.Context, m *containerManager, containerPort, webPort net.Listener, ready func()) error {
	s := m.settings
	journal, records, closeJournal, err := s.recovery.openJournal(m.log)
	if err != nil {
		return err
	}
	keepState := journal != nil // a start that fails must not kill the containers that it would have recovered
	defer func() {
		m.disks.close(keepState)
		closeJournal(!keepState)
	}()
	recovered := recoverState(m, journal, records)
	if err := m.disks.open(recovered.files); err != nil {
		m.detach()
		return err
	}
	releaseCgroups, err := m.monitor.UseCgroups(s.localDirs[0], recovered.cgroups())
	if err != nil {
		m.detach()
		return err
	}
	if err := recovered.resume(); err != nil {
		m.detach()
		return err
	}
	m.aggregator.Start()
	tracker := protocol.NewResourceTrackerClient(protocol.Options{Addresses: s.trackers, User: s.user, Security: s.security, Types: s.types})
	defer tracker.Close()
	updater := &statusUpdater{
		tracker:      tracker,
		manager:      m,
		tokens:       recoverTokenVerifier(journal, records),
		labels:       &provider[string]{providerSettings: s.label, log: m.log},
		attributes:   &provider[yarn.NodeAttributes]{providerSettings: s.attributes, log: m.log},
		log:          m.log,
		onRegistered: sync.OnceFunc(func() { close(n.registered) }),
	}

	m.log.Info("node listening", "containers", containerPort.Addr(), "web", webPort.Addr(), "resourcemanager", strings.Join(s.trackers, ","))
	err = runServices(ctx, updater, containerPort, webPort, ready)
	keepState = s.recovery.supervised && !errors.Is(err, ErrShutdownByRM)
	if keepState {
		m.detach()
		m.log.Info("running containers are left to the node's next start")
		return err
	}
	m.shutDown()
	updater.unregister(ctx)
	releaseCgroups()
	return err
}

// runServices starts the node's services in order, and stops them in reverse. The status updater comes last, so that the
// node can start containers by the time that it registers.
func runServices(ctx context.Context, updater *statusUpdater, containerPort, webPort net.Listener, ready func()) error {
	m := updater.manager
	webFilter, err := httpauth.New(m.settings.webAuth, m.log)
	if err != nil {
		return err
	}
	serveWeb := func(ctx context.Context) error {
		return rest.Serve(ctx, webPort, webNode(m, webFilter, updater.tokens), m.log)
	}
	serveRPC := func(ctx context.Context) error { return serveContainers(ctx, containerPort, m, updater.tokens) }
	var services service.Group
	services.Add("health", service.Func(m.runHealthChecks))
	services.Add("monitor", service.ReadyAtOnce(m.monitor.Run))
	if m.settings.gpus.MonitorInterval > 0 {
		services.Add("GPU monitor", service.ReadyAtOnce(m.measureGPUs))
	}
	services.Add("auxiliary services", service.ReadyAtOnce(m.services.Run))
	services.Add("web", service.ReadyAtOnce(serveWeb))
	services.Add("container port", service.ReadyAtOnce(serveRPC))
	services.Add("partition", service.Func(updater.labels.run))
	services.Add("attributes", service.Func(updater.attributes.run))
	services.Add("status updater", service.ReadyAtOnce(updater.run))
	return services.Run(ctx, ready)
}
