package membudget

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Linger is how long a refused peer has to read why.
const Linger = time.Second

const maxFarewells = 256

// Rejecter are the connections that a port is turning away.
type Rejecter struct{ underWay atomic.Int32 }

// Reject sends words and closes conn, without waiting. In a flood it only closes.
func (f *Rejecter) Reject(conn net.Conn, words []byte) {
	if len(words) == 0 {
		_ = conn.Close()
		return
	}
	f.Answer(conn, Linger, func(io.Reader) []byte { return words })
}

// Answer is Say for words that depend on the peer's request. The whole exchange may take timeout.
func (f *Rejecter) Answer(conn net.Conn, timeout time.Duration, words func(request io.Reader) []byte) {
	if f.underWay.Load() >= maxFarewells {
		_ = conn.Close()
		return
	}
	f.underWay.Add(1)
	go func() {
		defer f.underWay.Add(-1)
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(timeout))
		_, _ = conn.Write(words(conn)) // it is closed either way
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
