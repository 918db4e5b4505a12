package backlog

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Linger is how long a refused peer has to read why.
const Linger = time.Second

const maxFarewells = 256

// Farewells are the connections that a full port is turning away.
type Farewells struct{ underWay atomic.Int32 }

// Say sends words and closes conn, without waiting. In a flood it only closes.
func (f *Farewells) Say(conn net.Conn, words []byte) {
	if len(words) == 0 || f.underWay.Load() >= maxFarewells {
		_ = conn.Close()
		return
	}
	f.underWay.Add(1)
	go func() {
		defer f.underWay.Add(-1)
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(Linger))
		_, _ = conn.Write(words) // it is closed either way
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
