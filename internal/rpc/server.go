package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/auth/kerberos"
	"heddle/internal/membudget"
	"heddle/internal/sasl"
)

// DefaultMaxConnections is enough for every node and AM of the largest clusters.
const DefaultMaxConnections = 100_000

const (
	maxCallsInFlight = 64 // per connection; beyond it we stop reading

	// Beyond these, over all of a port's connections, a call is told to try again.
	maxPortCalls     = 100_000
	maxPortCallBytes = 512 << 20

	maxConnWarnings = 10 // lines in the log about refused connections, between two sweeps

	sweepInterval    = 5 * time.Second
	handshakeTimeout = 30 * time.Second
	writeTimeout     = time.Minute
	idleTimeout      = 5 * time.Minute
	acceptPause      = 100 * time.Millisecond
)

// An Authenticator gives the password for a token's identifier, which comes from a client that is not yet authenticated
// and may be garbage. Its error reaches the client as an InvalidToken, unless it is an *Error of another class.
// Hadoop: SecretManager.retrievePassword.
type Authenticator func(identifier []byte) (Identity, error)

// Identity is a token's password, and who the client is if it proves that it knows that password.
type Identity struct {
	Password []byte
	User     string
	RealUser string // the proxy user that got the token for User, if any
	Parsed   any    // kept for the life of the connection, as Caller.Parsed
}

// ServerConfig describes a server. With neither Kerberos nor RequireToken it takes a client at its word (SIMPLE).
type ServerConfig struct {
	// Name says what the port is, in the log and in the answer to an HTTP request: "the ResourceManager's client port".
	Name string
	// Tokens, if set, offers TOKEN authentication.
	Tokens Authenticator
	// RequireToken refuses SIMPLE authentication.
	RequireToken bool
	// Kerberos, if set, offers KERBEROS authentication, and refuses SIMPLE.
	Kerberos *kerberos.Acceptor
	// Protections are those that a client with a token or a ticket may choose from. None means authentication alone.
	Protections []sasl.Protection
	// Authorize, if set, is asked once for each connection, which may then call only that protocol. Its error reaches the
	// client as an AuthorizationException.
	Authorize func(ctx context.Context, caller Caller, protocol string) error
	// MaxFrame bounds a request, in bytes. Zero means DefaultMaxFrame.
	MaxFrame int
	// MaxConnections is the count beyond which new connections are refused. Zero means DefaultMaxConnections.
	MaxConnections int
	// SpoolDir holds long Paged replies until they are sent. Empty means the directory for temporary files.
	SpoolDir string
	// Stats, if set, is where calls are counted. Several servers may share one.
	Stats *Stats

	// Only tests set these.
	maxHeld, maxCalls, maxSpooled int
	maxReply, maxOverflow         int64
	spareDisk                     uint64
}

// Server answers calls to the protocols registered with it.
type Server struct {
	config    ServerConfig
	log       *slog.Logger
	protocols map[string]map[string]handler
}

// A handler is a registered method, with its counts.
type handler struct {
	method Method
	stats  *methodStats
}

// NewServer makes a server with no protocols yet.
func NewServer(config ServerConfig, log *slog.Logger) *Server {
	config.Name = cmp.Or(config.Name, "a server")
	config.MaxFrame = cmp.Or(config.MaxFrame, DefaultMaxFrame)
	config.MaxConnections = cmp.Or(config.MaxConnections, DefaultMaxConnections)
	config.maxCalls = cmp.Or(config.maxCalls, maxPortCalls)
	config.SpoolDir = cmp.Or(config.SpoolDir, os.TempDir())
	config.maxSpooled = cmp.Or(config.maxSpooled, maxSpooled)
	config.maxReply = cmp.Or(config.maxReply, LongestReply)
	config.maxOverflow = cmp.Or(config.maxOverflow, maxOverflow)
	config.spareDisk = cmp.Or(config.spareDisk, spareDisk)
	config.Stats = cmp.Or(config.Stats, new(Stats))
	return &Server{config: config, log: log, protocols: map[string]map[string]handler{}}
}

// Register offers a protocol under its Java name. Call it before Serve.
func (s *Server) Register(protocol string, methods Methods) {
	handlers := make(map[string]handler, len(methods))
	for name, method := range methods {
		handlers[name] = handler{method, s.config.Stats.method(protocol, name)}
	}
	s.protocols[protocol] = handlers
}

// Serve answers on listener until ctx ends, which is not an error, or the listener fails. When it returns, the
// listener and every connection are closed, and every handler has returned.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	p := &port{Server: s, conns: map[*serverConn]struct{}{}, memoryLimiter: membudget.Limiter{Limit: s.config.maxHeld}}
	p.diskLimiter.Limit = s.config.maxSpooled
	p.running.Go(func() {
		p.sweepConnections(ctx)
		_ = listener.Close()
	})
	err := p.accept(ctx, listener)
	cancel()
	p.eachConn((*serverConn).abort)
	p.running.Wait()
	p.workers.stop()
	return err
}

// A port is the state of one call of Serve.
type port struct {
	*Server
	workers workers
	running sync.WaitGroup

	memoryLimiter, diskLimiter membudget.Limiter // of the bytes that wait for slow peers
	rejecter                   membudget.Rejecter
	calls, callBytes           atomic.Int64 // in flight
	overflow                   atomic.Int64 // bytes of long replies that the disk did not take
	connWarnings               atomic.Int32

	mu              sync.Mutex
	conns           map[*serverConn]struct{}
	rejected        int   // since the last sweep, which reports it
	lastAcceptError error // of Accept, likewise
}

func (p *port) accept(ctx context.Context, listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			p.admit(ctx, conn)
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("%s: %w", p.config.Name, err)
		default: // such as running out of file descriptors, which passes
			p.mu.Lock()
			p.lastAcceptError = err
			p.mu.Unlock()
			time.Sleep(acceptPause)
		}
	}
}

func (p *port) admit(ctx context.Context, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.conns) >= p.config.MaxConnections {
		p.rejected++
		p.config.Stats.busy.Add(1)
		p.rejecter.Reject(conn, failureFrame(nil, idConnection,
			errorf(classBusy, fatalUnknown, "%s has its limit of %d connections; try again later", p.config.Name, p.config.MaxConnections)))
		return
	}
	c := newServerConn(ctx, p, conn)
	p.conns[c] = struct{}{}
	p.running.Go(c.serve)
}

// beginCall counts a call of so many bytes as in flight, unless the port is at its limit. A lone call may be of any size.
func (p *port) beginCall(size int) bool {
	calls := p.calls.Add(1)
	bytes := p.callBytes.Add(int64(size))
	if calls > int64(p.config.maxCalls) || bytes > maxPortCallBytes && calls > 1 {
		p.endCall(size)
		return false
	}
	return true
}

func (p *port) endCall(size int) {
	p.calls.Add(-1)
	p.callBytes.Add(-int64(size))
}

func (p *port) removeConn(c *serverConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c)
}

func (p *port) eachConn(f func(*serverConn)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		f(c)
	}
}

// sweepConnections closes the connections that have timed out, at every sweepInterval. It takes the place of a deadline
// on every read and write.
func (p *port) sweepConnections(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			p.eachConn((*serverConn).closeIfStalled)
			p.logProblems()
		}
	}
}

func (p *port) logProblems() {
	p.mu.Lock()
	rejected := p.rejected
	acceptErr := p.lastAcceptError
	p.rejected = 0
	p.lastAcceptError = nil
	p.mu.Unlock()
	if rejected > 0 {
		p.log.Warn("too many connections; refused new ones",
			"port", p.config.Name, "refused", rejected, "limit", p.config.MaxConnections)
	}
	if dropped := p.memoryLimiter.Dropped(); dropped > 0 {
		p.log.Warn("too many bytes wait for slow peers; dropped the slowest", "port", p.config.Name, "dropped", dropped, "limit", membudget.Limit)
	}
	if dropped := p.diskLimiter.Dropped(); dropped > 0 {
		p.log.Warn("too many bytes wait on disk for slow peers; dropped the slowest",
			"port", p.config.Name, "dropped", dropped, "limit", p.diskLimiter.Limit)
	}
	if unlogged := p.connWarnings.Swap(0) - maxConnWarnings; unlogged > 0 {
		p.log.Warn("refused more connections", "port", p.config.Name, "count", unlogged)
	}
	if acceptErr != nil {
		p.log.Warn("cannot accept connections", "port", p.config.Name, "error", acceptErr)
	}
}
