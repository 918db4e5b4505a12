package listen

import (
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"heddle/internal/membudget"
)

// The most connections that a port keeps open. Every executor of a cluster may have one to each shuffle port.
const (
	maxWebConnections     = 4096
	MaxShuffleConnections = 50_000
)

// HTTPBusy is the refusal for a port that speaks HTTP.
var HTTPBusy = []byte("HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n" +
	"this port has too many connections; try again later\n")

type bounded struct {
	net.Listener
	limit   int64
	refusal []byte
	log     *slog.Logger

	open     atomic.Int64
	limiter  membudget.Limiter
	rejecter membudget.Rejecter
	warnings throttle
}

// Bound makes a TCP listener send the refusal to connections beyond the limit, and close them. The others are *Conn.
func Bound(listener net.Listener, limit int, refusal []byte, log *slog.Logger) net.Listener {
	return &bounded{Listener: listener, limit: int64(limit), refusal: refusal, log: log}
}

func (b *bounded) Accept() (net.Conn, error) {
	for {
		conn, err := b.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if b.open.Load() < b.limit {
			b.open.Add(1)
			c := &Conn{TCPConn: conn.(*net.TCPConn), port: b}
			c.usage.Drop = c.drop
			return c, nil
		}
		b.warn("too many connections; refused new ones", b.limit)
		b.rejecter.Reject(conn, b.refusal)
	}
}

func (b *bounded) warn(message string, limit int64) {
	if b.warnings.allow() {
		b.log.Warn(message, "port", b.Addr(), "limit", limit)
	}
}

// A Conn is a connection that counts against its port's limits.
type Conn struct {
	*net.TCPConn
	port   *bounded
	usage  membudget.ConnUsage
	closed sync.Once
}

// Hold counts bytes of memory that wait for the peer, and with a negative number releases them. A port that holds more
// than membudget.Limit closes the connections that have gone longest without progress.
func (c *Conn) Hold(bytes int) { c.port.limiter.Hold(&c.usage, bytes) }

func (c *Conn) drop() {
	c.port.warn("too many bytes wait for slow peers; dropped the slowest", membudget.Limit)
	_ = c.Close()
}

// Close also frees the connection's slot in the port's limit.
func (c *Conn) Close() error {
	c.closed.Do(func() { c.port.open.Add(-1) })
	return c.TCPConn.Close()
}
