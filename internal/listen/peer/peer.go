// Package peer asks the kernel which Unix user owns the other end of a TCP connection.
package peer

import (
	"errors"
	"fmt"
	"net"
	"sync"
)

// ErrNotFound means that no process of this machine has the other end open: the peer is on another machine or in
// another network namespace, or it has closed its socket.
var ErrNotFound = errors.New("no process of this machine has the socket open")

// Supported returns nil if Owner works on this system, and otherwise why it does not. It tries Owner on a connection
// of its own, once, since a kernel or a sandbox may lack the interface that Owner needs.
var Supported = sync.OnceValue(func() error {
	if err := tryOwner(); err != nil {
		return fmt.Errorf("this system cannot tell which user owns a socket (%w)", err)
	}
	return nil
})

func tryOwner() error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	client, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	server, err := listener.AcceptTCP()
	if err != nil {
		return err
	}
	defer server.Close()
	_, err = Owner(server)
	return err
}
