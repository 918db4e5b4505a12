package peer

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// connect gives both ends of a connection from dialHost to a listener on listenHost.
func connect(t *testing.T, listenHost, dialHost string) (client, server *net.TCPConn) {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(listenHost, "0"))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err = net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.ParseIP(dialHost), Port: listener.Addr().(*net.TCPAddr).Port})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	server, err = listener.(*net.TCPListener).AcceptTCP()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return client, server
}

func TestAnOpenSocketHasItsOwner(t *testing.T) {
	cases := [][2]string{{"127.0.0.1", "127.0.0.1"}, {"127.0.0.2", "127.0.0.2"}, {"", "127.0.0.1"}}
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		listener.Close()
		cases = append(cases, [2]string{"::1", "::1"})
	}
	for _, hosts := range cases {
		client, server := connect(t, hosts[0], hosts[1])
		if uid, err := Owner(server); uid != os.Geteuid() || err != nil {
			t.Errorf("%q: got %d, %v", hosts, uid, err)
		}
		// A client that has sent all that it has still waits for the answer.
		_ = client.CloseWrite()
		_, _ = io.ReadAll(server)
		if uid, err := Owner(server); uid != os.Geteuid() || err != nil {
			t.Errorf("%q, half closed: got %d, %v", hosts, uid, err)
		}
	}
}

func TestAClosedSocketIsNotRoots(t *testing.T) {
	for name, linger := range map[string]int{"closed": -1, "reset": 0} {
		client, server := connect(t, "127.0.0.1", "127.0.0.1")
		_ = client.SetLinger(linger)
		_, _ = client.Write([]byte("a request"))
		_ = client.Close()
		_, _ = io.ReadAll(server)
		if uid, err := Owner(server); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s: got %d, %v", name, uid, err)
		}
	}
}

func TestAResetConnectionDoesNotBorrowItsSuccessorsOwner(t *testing.T) {
	client, first := connect(t, "127.0.0.1", "127.0.0.1")
	from := client.LocalAddr().(*net.TCPAddr)
	to := client.RemoteAddr().(*net.TCPAddr)
	_ = client.SetLinger(0)
	_ = client.Close()
	_, _ = io.ReadAll(first)

	listener, err := net.ListenTCP("tcp", to)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	successor, err := net.DialTCP("tcp", from, to)
	if err != nil {
		t.Fatal(err)
	}
	defer successor.Close()
	if uid, err := Owner(first); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %d, %v", uid, err)
	}
}

// Owner relies on this answer's state to tell a remote peer from a local listener that has the peer's port number.
func TestTheKernelAnswersWithAListenerForAnUnknownConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	socket, err := diag.find(listener.Addr().(*net.TCPAddr).AddrPort(), netip.MustParseAddrPort("127.0.0.1:1"))
	if err != nil || socket.State != unix.BPF_TCP_LISTEN {
		t.Errorf("got %+v, %v", socket, err)
	}
}
