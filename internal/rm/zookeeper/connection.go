package zookeeper

import (
	"encoding/binary"
	"net"
	"sync/atomic"
	"time"
)

func (s *Session) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	c, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	h := &handshakeConn{Conn: c, negotiatedTimeout: &s.negotiatedTimeout}
	// The client would wait for several sessions' time for a server that accepts and then says nothing.
	h.overdue = time.AfterFunc(2*time.Second, func() { _ = c.Close() })
	s.socket.Store(h)
	return h, nil
}

// dropConnection closes the socket, which makes the client take the session to the next server.
func (s *Session) dropConnection() {
	if h := s.socket.Load(); h != nil {
		_ = h.Close()
	}
}

// A handshakeConn reads the negotiated session timeout from the server's first reply, since the client does not expose
// it. A lease that was computed from the timeout that we asked for could outlast the session. That reply starts with a
// length, a protocol version and the timeout, of 4 bytes each.
type handshakeConn struct {
	net.Conn
	negotiatedTimeout *atomic.Int64
	overdue           *time.Timer
	seen              []byte
}

func (h *handshakeConn) Read(p []byte) (int, error) {
	const size = 12
	n, err := h.Conn.Read(p)
	if len(h.seen) < size {
		h.seen = append(h.seen, p[:min(n, size-len(h.seen))]...)
		if len(h.seen) == size {
			h.overdue.Stop()
			if ms := int32(binary.BigEndian.Uint32(h.seen[8:])); ms > 0 { // an expired session gets 0
				h.negotiatedTimeout.Store(int64(time.Duration(ms) * time.Millisecond))
			}
		}
	}
	return n, err
}

// A hostProvider offers the servers round-robin, by name. The client's own gives up if a single name does not resolve,
// and never notices that an address has changed.
type hostProvider struct {
	servers     []string
	next, tried int
}

func (r *hostProvider) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *hostProvider) Len() int { return len(r.servers) }

func (r *hostProvider) Connected() { r.tried = 0 }

// Next returns the next server, and whether all have failed since the client last paused.
func (r *hostProvider) Next() (server string, pause bool) {
	pause = r.tried == len(r.servers)
	if pause {
		r.tried = 0
	}
	r.next = (r.next + 1) % len(r.servers)
	r.tried++
	return r.servers[r.next], pause
}
