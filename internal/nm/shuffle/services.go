// Package shuffle is a node's auxiliary services, which serve what a task wrote after its container has gone.
//
// Hadoop loads such services from jars. Heddle's are built in, and stand in for the classes of MapReduce, Tez and Spark under
// whatever names a site gives them. An application registers with a service by naming it in the service data of a
// container's launch context, and is served until the node is told that it has finished. Hadoop: AuxServices.
package shuffle

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/yarn"
)

// A server is one auxiliary service. Hadoop: AuxiliaryService.
type server interface {
	Serve(ctx context.Context) error
	Meta() []byte
	StartApp(owner dirs.Owner, data []byte) error
	EndApp(app yarn.AppID)
}

// Services are the auxiliary services of one node. Their methods are safe for concurrent use, and touch no disk.
type Services struct {
	servers   []server
	byName    map[string]server
	listeners []net.Listener
}

// Open binds each service's port on host. A service that demands no secret serves only the peers that access admits.
// roots gives the local directories that may hold output. Run closes the ports when it returns.
func Open(
	ctx context.Context, settings Settings, host string, access listen.Access, roots func() dirs.Roots, log *slog.Logger,
) (*Services, error) {
	s := &Services{byName: map[string]server{}}
	for _, config := range settings.servers {
		listener, err := listen.Listen(ctx, net.JoinHostPort(host, strconv.Itoa(config.port)), config.portSetting)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.listeners = append(s.listeners, listener)
		server := config.build(listener, access, roots, log.With("service", config.names[0]))
		s.servers = append(s.servers, server)
		for _, name := range config.names {
			s.byName[name] = server
			log.Info("auxiliary service listening", "service", name, "address", listener.Addr())
		}
	}
	return s, nil
}

// Close frees the ports of services that will not be run.
func (s *Services) Close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}

// Run serves until ctx ends, even if there is no service, or until one of them fails.
func (s *Services) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, server := range s.servers {
		group.Go(func() error { return server.Serve(ctx) })
	}
	<-ctx.Done()
	return group.Wait()
}

// Meta is each service's metadata, which AMs get in the response to startContainers, and containers in their
// environment.
func (s *Services) Meta() map[string][]byte {
	meta := map[string][]byte{}
	for name, server := range s.byName {
		meta[name] = server.Meta()
	}
	return meta
}

// StartApp registers an application with the services that a container's launch context names.
func (s *Services) StartApp(app yarn.AppID, user string, data map[string][]byte) error {
	names := slices.Sorted(maps.Keys(data))
	for _, name := range names {
		if s.byName[name] == nil {
			return yarn.ErrInvalidAuxService.Errorf("The auxService:%.200s does not exist on this node; "+
				"add it to %s, with the class of MapReduce's, Tez's or Spark's shuffle service", name, listSetting)
		}
	}
	for _, name := range names {
		if err := s.byName[name].StartApp(dirs.Owner{User: user, App: app}, data[name]); err != nil {
			return yarn.ErrRefused.Errorf("the service data for %s: %v", name, err)
		}
	}
	return nil
}

// EndApp forgets an application. Its files are the node's to remove.
func (s *Services) EndApp(app yarn.AppID) {
	for _, server := range s.servers {
		server.EndApp(app)
	}
}

// OnRegister sets the function that stores each Spark executor's registration for recovery. Call it before Run.
func (s *Services) OnRegister(save func(spark.Registration)) {
	for _, server := range s.servers {
		if server, isSpark := server.(*spark.Server); isSpark {
			server.OnRegister(save)
		}
	}
}

// Restore takes back a stored registration after a restart. Call StartApp for its application first, which decides whose
// it is among several of Spark's services.
func (s *Services) Restore(r spark.Registration) (err error) {
	for _, server := range s.servers {
		if server, isSpark := server.(*spark.Server); isSpark {
			err = server.Restore(r)
			if err == nil {
				break
			}
		}
	}
	return err
}
