// Package nm is the NodeManager: it runs the containers that a ResourceManager grants on this machine.
//
// An AM calls the node's container port with a token for each container. The manager takes the container through
// its life cycle: package localize fetches its files, it waits for room, and package launch runs it. The updater tells
// the ResourceManager of every container, of an exit at once, and brings back its orders. Package web serves the logs.
// Package limits holds each container to its size, and package health says which disks it may use. What it leaves is
// served by package shuffle, and when its application ends, package logs uploads its logs.
//
// With recovery on, every change also goes to package journal, from which the node's next run takes up the work.
//
// One process may run several Nodes. They share only the watch on its processes and on the disks that they have in common.
package nm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"

	"heddle/internal/auth/identity"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/rest"
	"heddle/internal/nm/shuffle"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// Node is a NodeManager, and a service.Service. It runs once.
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
	for _, warning := range n.settings.warnings {
		n.log.Warn(warning.Error())
	}
	return errors.Join(n.settings.checkPorts(), n.settings.peers.CheckSystem(), n.settings.checkUser(os.Geteuid()))
}

// ID is the node's name in the cluster. It is known once the node is ready.
func (n *Node) ID() yarn.NodeID { return n.id }

// Registered is closed when a ResourceManager has first accepted the node.
func (n *Node) Registered() <-chan struct{} { return n.registered }

// Run is ready once the node listens, whether or not a ResourceManager is there yet. When ctx ends, it ends the
// containers and unregisters, unless it is supervised. It fails if the ResourceManager orders the node to shut down.
func (n *Node) Run(ctx context.Context, ready func()) error {
	s := n.settings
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

// serve takes up what the node's last run left, works, and then either clears everything away or leaves it to the next.
func (n *Node) serve(ctx context.Context, m *containerManager, containerPort, webPort net.Listener, ready func()) error {
	s, log := m.settings, m.log
	journal, records, closeJournal, err := s.recovery.openJournal(log)
	if err != nil {
		return err
	}
	keep := journal != nil // a start that fails costs no container its life
	defer func() {
		m.releaseDisks(keep)
		closeJournal(!keep)
	}()
	m.recall(journal, records)
	if err := m.claimDisks(); err != nil {
		m.detach()
		return err
	}
	// The local directories are this node's alone, and the same in its next run.
	releaseCgroups := m.monitor.UseCgroups(fmt.Sprintf("heddle-%.8x", sha256.Sum256([]byte(s.localDirs[0]))), m.inherited.cgroups())
	if err := m.resume(); err != nil {
		m.detach()
		return err
	}
	tracker := protocol.NewResourceTrackerClient(protocol.Options{Addresses: s.trackers, User: s.user, Types: s.types})
	defer tracker.Close()
	u := &statusUpdater{
		tracker: tracker, manager: m, tokens: recoverTokenVerifier(journal, records), labels: &labelProvider{settings: s.label, log: log},
		log: log, onRegistered: sync.OnceFunc(func() { close(n.registered) }),
	}

	log.Info("node listening", "containers", containerPort.Addr(), "web", webPort.Addr(), "resourcemanager", strings.Join(s.trackers, ","))
	err = runServices(ctx, u, containerPort, webPort, ready)
	if keep = s.recovery.supervised && !errors.Is(err, ErrDismissed); keep {
		m.detach()
		log.Info("running containers are left to the node's next start")
		return err
	}
	m.shutDown()
	u.unregister(ctx)
	releaseCgroups()
	return err
}

func runServices(ctx context.Context, u *statusUpdater, containerPort, webPort net.Listener, ready func()) error {
	m := u.manager
	var parts service.Group
	parts.Add("health", service.Func(m.watchDisks))
	parts.Add("monitor", readyAtOnce(m.monitor.Run))
	parts.Add("auxiliary services", readyAtOnce(m.services.Run))
	parts.Add("web", readyAtOnce(func(ctx context.Context) error { return rest.Serve(ctx, webPort, webNode(m), m.log) }))
	parts.Add("container port", readyAtOnce(func(ctx context.Context) error { return serveContainers(ctx, containerPort, m, u.tokens) }))
	parts.Add("partition", service.Func(u.labels.run))
	parts.Add("status updater", readyAtOnce(u.run))
	return parts.Run(ctx, ready)
}

// readyAtOnce is a service that is ready as soon as it runs.
func readyAtOnce(run func(context.Context) error) service.Func {
	return func(ctx context.Context, ready func()) error {
		ready()
		return run(ctx)
	}
}

func serveContainers(ctx context.Context, listener net.Listener, m *containerManager, t *tokenVerifier) error {
	server := rpc.NewServer(rpc.ServerConfig{
		Name: "a NodeManager's container port", Tokens: t.nmTokenAuthenticator(m.id), RequireToken: true, MaxFrame: m.settings.maxFrame,
	}, m.log)
	protocol.ServeContainers(server, m.settings.types, containerProtocol{manager: m, tokens: t})
	return server.Serve(ctx, listener)
}

func webNode(m *containerManager) rest.Node {
	s := m.settings
	users := identity.New(s.identity, m.log)
	return rest.Node{
		ID: m.id, LogDirs: s.logDirs, Running: m.isLive,
		Policy: listen.WebPolicy{Access: s.peers, Filters: s.webFilters, Names: []string{m.id.Host, s.web.host}},
		Status: m.restStatus, Conf: s.confPage, ResourceManager: s.rmWebAddress,
		MayView: func(name string, app yarn.AppID) bool {
			if !s.access.Enabled {
				return true
			}
			user, err := users.User(cmp.Or(name, s.anonymous), "", netip.Addr{})
			return err == nil && m.mayView(user, app)
		},
	}
}
