package hdfs

import (
	"context"
	"net"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"
)

type sessionKey struct{ addresses, user string }

// A session is one user's connections to one HDFS.
type session struct {
	key      sessionKey
	settings Settings
	users    int // guarded by the client's lock

	ctx    context.Context // its end closes every socket, which is the only way to interrupt the library
	cancel context.CancelFunc

	mu     sync.Mutex
	client *hdfs.Client
}

func newSession(key sessionKey, settings Settings) *session {
	ctx, cancel := context.WithCancel(context.Background())
	return &session{key: key, settings: settings, ctx: ctx, cancel: cancel}
}

// connect returns the client, which from then on reconnects and fails over by itself.
func (s *session) connect() (*hdfs.Client, error) {
	s.mu.Lock()
	client := s.client
	s.mu.Unlock()
	if client != nil {
		return client, nil
	}
	// Not under the lock, or callers would wait for a dead host one after another.
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: strings.Split(s.key.addresses, ","), User: s.key.user,
		UseDatanodeHostname: s.settings.byHostname,
		NamenodeDialFunc:    s.dial, DatanodeDialFunc: s.dial,
		NamenodeReadTimeout: s.settings.socketTimeout, NamenodeWriteTimeout: s.settings.socketTimeout,
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil || s.ctx.Err() != nil {
		_ = client.Close()
		return s.client, s.ctx.Err()
	}
	s.client = client
	return client, nil
}

func (s *session) dial(_ context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: s.settings.connectTimeout}
	conn, err := dialer.DialContext(s.ctx, network, address)
	if err != nil {
		return nil, err
	}
	return socket{conn, context.AfterFunc(s.ctx, func() { _ = conn.Close() })}, nil
}

type socket struct {
	net.Conn
	stopWatching func() bool
}

func (s socket) Close() error {
	s.stopWatching()
	return s.Conn.Close()
}

func (s *session) close() {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		_ = s.client.Close()
	}
}
