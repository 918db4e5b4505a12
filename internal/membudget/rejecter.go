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

// A Rejecter sends a last message to the connections that a port refuses. The zero value is ready for use.
type Rejecter struct{ underWay atomic.Int32 }

// Reject sends message and closes conn, without waiting. With maxRejections under way already, it only closes.
func (r *Rejecter) Reject(conn net.Conn, message []byte) {
	if len(message) == 0 {
		_ = conn.Close()
		return
	}
	r.Answer(conn, Linger, func(io.Reader) []byte { return message })
}

// Answer is Reject for a message that depends on the peer's request. The whole exchange may take timeout.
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
// connection, and the peer might lose our last message.
func Drain(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if err := tcp.CloseWrite(); err == nil {
		_, _ = io.Copy(io.Discard, tcp)
	}
}
