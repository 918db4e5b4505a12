package membudget

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Linger is how long a refused peer has to read why.
const Linger = time.Second

const maxRejections = 256

// Rejecter are the connections that a port is turning away.
type Rejecter struct{ underWay atomic.Int32 }

// Reject sends words and closes conn, without waiting. In a flood it only closes.
func (r *Rejecter) Reject(conn net.Conn, message []byte) {
	if len(message) == 0 {
		_ = conn.Close()
		return
	}
	r.Answer(conn, Linger, func(io.Reader) []byte { return message })
}

// Answer is Say for words that depend on the peer's request. The whole exchange may take timeout.
func (r *Rejecter) Answer(conn net.Conn, timeout time.Duration, message func(request io.Reader) []byte) {
	if r.underWay.Load() >= maxRejections {
		_ = conn.Close()
		return
	}
	r.underWay.Add(1)
	go func() {
		defer r.underWay.Add(-1)
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(timeout))
		_, _ = conn.Write(message(conn)) // it is closed either way
		Drain(conn)
	}()
}

// Drain ends our half of conn, and reads until the peer ends its own. Closing with bytes unread would reset the
// connection, and the peer might lose our last words.
func Drain(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok && tcp.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, tcp)
	}
}
