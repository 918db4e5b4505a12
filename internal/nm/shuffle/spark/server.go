// Package spark is spark_shuffle, Spark's external shuffle service, which lets an executor go while its output is needed.
//
// An executor registers the directories that hold its blocks. A reader opens a stream, which is a list of that
// executor's blocks, and then asks for each as a chunk. A reader on the same host may ask for the directories instead.
// Each connection has a goroutine, and shares with the others only the table of applications.
// Spark: ExternalBlockHandler, over TransportServer.
package spark

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// A Server serves the blocks of the applications that it has been told of.
type Server struct {
	settings Settings
	listener net.Listener
	roots    func() dirs.Roots
	log      *slog.Logger
	save     func(Registration) // may be nil

	mu   sync.RWMutex
	apps map[string]*application
}

// NewServer makes a server that will answer on listener.
func NewServer(settings Settings, listener net.Listener, roots func() dirs.Roots, log *slog.Logger) *Server {
	return &Server{settings: settings, listener: listener, roots: roots, log: log, apps: map[string]*application{}}
}

// Meta is empty: Spark expects the same port on every node, and takes it from its own settings.
func (s *Server) Meta() []byte { return []byte{} }

// StartApp lets an application's executors register. It keeps those that already have.
func (s *Server) StartApp(owner dirs.Owner, data []byte) error {
	secret := secretIn(data)
	if s.settings.authenticate && secret == "" {
		return fmt.Errorf("it holds no secret, and this node has %[1]s=true; submit the job with %[1]s=true too", authenticateSetting)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id := owner.App.String()
	if s.apps[id] == nil {
		s.apps[id] = &application{Owner: owner, executors: map[string]*executor{}}
	}
	s.apps[id].secret.Store(&secret) // a new attempt may bring a new one
	return nil
}

// EndApp forgets an application and its executors.
func (s *Server) EndApp(app yarn.AppID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.apps, app.String())
}

func (s *Server) application(id string) (*application, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if app := s.apps[id]; app != nil {
		return app, nil
	}
	return nil, fmt.Errorf("the application %.100q has ended, or has started no container here with spark.shuffle.service.enabled", id)
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer context.AfterFunc(ctx, func() { _ = s.listener.Close() })()
	bounded := listen.Bound(s.listener, listen.MaxShuffleConnections, nil, s.log)
	for {
		conn, err := bounded.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil { // most likely out of file descriptors, which is temporary
			s.log.Warn("cannot accept a connection", "cause", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		sessions.Go(func() {
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			s.serveConn(conn.(*listen.Conn))
		})
	}
}
