package rm

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"heddle/internal/listen"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/service"
)

// servers adds the RPC and HTTP servers to a group of services, on ports that are open already.
type servers struct {
	group    *service.Group
	ports    *ports
	settings Settings
	calls    *rpc.Stats
	log      *slog.Logger
}

func newServers(group *service.Group, ports *ports, settings Settings, calls *rpc.Stats, log *slog.Logger) *servers {
	return &servers{group: group, ports: ports, settings: settings, calls: calls, log: log}
}

// A guard wraps the methods that are registered through it. With failover, it refuses calls once leadership is lost.
type guard func(protocol.Registry) protocol.Registry

func unguarded(registry protocol.Registry) protocol.Registry { return registry }

// A loginGuard does the same for the check of a new connection's token.
type loginGuard func(rpc.Authenticator) rpc.Authenticator

func unguardedLogin(authenticate rpc.Authenticator) rpc.Authenticator { return authenticate }

// addActiveOnly adds the servers of the three ports that a standby keeps closed.
func (s *servers) addActiveOnly(active *activeServices, guard guard, guardLogin loginGuard) {
	schedulerPort := rpc.ServerConfig{Tokens: guardLogin(active.applicationMasters.authenticate), RequireToken: true}
	clientPort := rpc.ServerConfig{Tokens: guardLogin(active.clients.authenticate), SpoolDir: active.store.ScratchDir()}
	types := s.settings.types()
	s.addRPC("resource-tracker port", s.ports.tracker, rpc.ServerConfig{}, active.authorize, func(r protocol.Registry) {
		protocol.ServeResourceTracker(guard(r), types, active.resourceTracker)
	})
	s.addRPC("scheduler port", s.ports.scheduler, schedulerPort, active.authorize, func(r protocol.Registry) {
		protocol.ServeAMProtocol(guard(r), types, active.applicationMasters)
	})
	s.addRPC("client port", s.ports.client, clientPort, active.authorize, func(r protocol.Registry) {
		protocol.ServeApplications(active.clients.whileTokenLasts(guard(r)), types, active.clients)
	})
}

func (s *servers) addAdmin(authorize authorizer, register func(protocol.Registry)) {
	s.addRPC("admin port", s.ports.admin, rpc.ServerConfig{}, authorize, register)
}

// addRPC restricts a port to the trusted networks, unless a token or a ticket is enough for it.
func (s *servers) addRPC(
	name string, listener net.Listener, config rpc.ServerConfig, authorize authorizer, register func(protocol.Registry),
) {
	config.Name = "the ResourceManager's " + name
	config.Stats = s.calls
	config.MaxFrame = s.settings.maxFrame
	config.Protections = s.settings.addresses.Security.Protections
	if s.settings.kerberos || s.settings.policy != nil {
		config.Authorize = authorize
	}
	if !config.RequireToken && s.settings.kerberos {
		config.Kerberos = s.settings.account.Acceptor
	}
	if !config.RequireToken && !s.settings.access.Kerberos {
		listener = s.settings.access.Restrict(listener, rpc.Refusal, s.log)
	}
	server := rpc.NewServer(config, s.log)
	register(server)
	s.group.Add(name, service.ReadyAtOnce(func(ctx context.Context) error { return server.Serve(ctx, listener) }))
}

func (s *servers) addWeb(routes http.Handler) {
	host, _, _ := net.SplitHostPort(s.ports.addresses.Web)
	web := s.settings.web
	policy := listen.WebPolicy{
		Access: s.settings.access, SPNEGO: web.Auth.Kerberos, Filters: web.Filters, TLS: s.settings.webTLS, Names: []string{host},
	}
	s.group.Add("web port", service.ReadyAtOnce(func(ctx context.Context) error {
		return listen.ServeHTTP(ctx, s.ports.web, routes, policy, s.log)
	}))
}
