package peer

import (
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Owner gives the user id of the socket at the other end of an accepted connection.
func Owner(conn *net.TCPConn) (uid int, err error) {
	local := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	remote := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	socket, err := diag.find(remote, local)
	if err != nil {
		return 0, err
	}
	// Without an exact match the kernel answers with a listener on the peer's port, if there is one. A socket that its
	// process has closed has no inode, and is reported as root's.
	if socket.State == unix.BPF_TCP_LISTEN || socket.Inode == 0 {
		return 0, ErrNotFound
	}
	// Once a connection has been reset, another user's may take its addresses, while its bytes can still be read.
	if !isConnected(conn) {
		return 0, ErrNotFound
	}
	if int(socket.UID) == unmappedUID() {
		return 0, errors.New("its user has no id in this daemon's user namespace")
	}
	return int(socket.UID), nil
}

func isConnected(conn *net.TCPConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	var nameErr error
	err = raw.Control(func(fd uintptr) { _, nameErr = unix.Getpeername(int(fd)) })
	return err == nil && nameErr == nil
}

// unmappedUID is the id that the kernel reports for every user whom a user namespace does not map, or -1 outside one.
var unmappedUID = sync.OnceValue(func() int {
	const usual = 65534
	mapping, err := os.ReadFile("/proc/self/uid_map")
	if err == nil && mapsEveryUser(string(mapping)) {
		return -1
	}
	text, err := os.ReadFile("/proc/sys/kernel/overflowuid")
	if err != nil {
		return usual
	}
	uid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return usual
	}
	return uid
})

// mapsEveryUser reports whether a uid_map is one range of all ids. That of a new namespace is empty.
func mapsEveryUser(mapping string) bool {
	fields := strings.Fields(mapping)
	return len(fields) == 3 && fields[2] == "4294967295"
}
