package protocol

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"

	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

var testTypes = yarn.ResourceTypes{"yarn.io/gpu"}

// A network joins clients and servers by pipes, so that tests of waiting can use a fake clock.
type network struct{ listeners sync.Map }

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error { l.once.Do(func() { close(l.closed) }); return nil }
func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	if found, ok := n.listeners.Load(address); ok {
		l := found.(*pipeListener)
		near, far := net.Pipe()
		select {
		case l.conns <- far:
			return near, nil
		case <-l.closed:
		}
	}
	return nil, errors.New("connection refused")
}

// serve runs a server at address until the test ends.
func (n *network) serve(t *testing.T, address string, config rpc.ServerConfig, register func(*rpc.Server)) {
	server := rpc.NewServer(config, slog.New(slog.DiscardHandler))
	register(server)
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	n.listeners.Store(address, l)
	done := make(chan error)
	go func() { done <- server.Serve(t.Context(), l) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

// serveFake offers all five services at address.
func (n *network) serveFake(t *testing.T, address string) *fake {
	f := &fake{}
	n.serve(t, address, rpc.ServerConfig{}, func(s *rpc.Server) {
		ServeApplications(s, testTypes, f)
		ServeAMProtocol(s, testTypes, f)
		ServeResourceTracker(s, testTypes, f)
		ServeContainers(s, testTypes, f)
		ServeAdmin(s, testTypes, f)
	})
	return f
}

func (n *network) options(addresses ...string) Options {
	return Options{Addresses: addresses, User: "alice", Types: testTypes, Dial: n.dial}
}

func closing[C interface{ Close() }](t *testing.T, client C) C {
	t.Cleanup(client.Close)
	return client
}
