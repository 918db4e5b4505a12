package rm

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

// A fakeNetwork is all that a rig's daemon finds when it connects to a node or asks DNS.
type fakeNetwork struct {
	listening sync.Map // host:port; every other port refuses
	addresses sync.Map // by name; DNS never answers for another
}

// dnsDelay is how long each answer takes.
const dnsDelay = time.Second

type fakeConn struct {
	net.Conn
	remote net.Addr
}

func (c fakeConn) RemoteAddr() net.Addr { return c.remote }
func (c fakeConn) Close() error         { return nil }

func (n *fakeNetwork) dial(_ context.Context, _, address string) (net.Conn, error) {
	if _, open := n.listening.Load(address); !open {
		return nil, syscall.ECONNREFUSED
	}
	return fakeConn{remote: net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address))}, nil
}

func (n *fakeNetwork) lookUp(ctx context.Context, host string) ([]string, error) {
	if address, known := n.addresses.Load(host); known {
		time.Sleep(dnsDelay)
		return []string{address.(string)}, nil
	}
	<-ctx.Done()
	return nil, &net.DNSError{Name: host, Err: "i/o timeout", IsTimeout: true}
}
