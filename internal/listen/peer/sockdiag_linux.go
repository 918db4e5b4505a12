package peer

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// The layouts of sock_diag(7). Ports and addresses are in network order, and all else in the machine's.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      [2]uint32
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              socketID
	}
	diagSocket struct {
		Family, State, Timer, Retransmits          uint8
		ID                                         socketID
		Expires, ReadQueue, WriteQueue, UID, Inode uint32
	}
)

// A diagClient looks up one socket at a time in the kernel's hash table, so its cost does not grow with their number.
// It keeps its netlink socket, so that it still works when the process has no file descriptor to spare.
type diagClient struct {
	mu       sync.Mutex
	fd       int
	opened   bool
	sequence uint32
}

var diag diagClient

// find returns the TCP socket of this network namespace that is connected from source to destination.
func (d *diagClient) find(source, destination netip.AddrPort) (diagSocket, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.opened {
		fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
		if err != nil {
			return diagSocket{}, os.NewSyscallError("sock_diag", err)
		}
		d.fd = fd
		d.opened = true
	}
	d.sequence++
	request, err := binary.Append(nil, binary.NativeEndian, newRequest(d.sequence, source, destination))
	if err != nil {
		return diagSocket{}, err
	}
	if err := unix.Sendto(d.fd, request, 0, &unix.SockaddrNetlink{}); err != nil {
		return diagSocket{}, os.NewSyscallError("sock_diag", err)
	}
	return d.receive()
}

func newRequest(sequence uint32, source, destination netip.AddrPort) diagRequest {
	const all = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: all}
	request.Header = unix.NlMsghdr{
		Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST, Seq: sequence,
	}
	// An IPv6 socket with an IPv4 connection, as Java's are, is found under its IPv4 addresses.
	if source.Addr().Unmap().Is4() {
		request.Family = unix.AF_INET
	}
	request.ID.Cookie = [2]uint32{all, all} // INET_DIAG_NOCOOKIE
	binary.BigEndian.PutUint16(request.ID.SourcePort[:], source.Port())
	binary.BigEndian.PutUint16(request.ID.DestinationPort[:], destination.Port())
	copy(request.ID.Source[:], source.Addr().Unmap().AsSlice())
	copy(request.ID.Destination[:], destination.Addr().Unmap().AsSlice())
	return request
}

// receive does not wait: the kernel has queued its reply by the time that the request is sent.
func (d *diagClient) receive() (diagSocket, error) {
	var buffer [1024]byte
	for {
		n, from, err := unix.Recvfrom(d.fd, buffer[:], unix.MSG_DONTWAIT)
		if err != nil {
			return diagSocket{}, os.NewSyscallError("sock_diag", err)
		}
		var header unix.NlMsghdr
		size, err := binary.Decode(buffer[:n], binary.NativeEndian, &header)
		sender, isNetlink := from.(*unix.SockaddrNetlink)
		if err == nil && isNetlink && sender.Pid == 0 && header.Seq == d.sequence {
			return parseReply(header, buffer[size:n])
		}
	}
}

func parseReply(header unix.NlMsghdr, body []byte) (diagSocket, error) {
	var socket diagSocket
	if header.Type == unix.SOCK_DIAG_BY_FAMILY {
		_, err := binary.Decode(body, binary.NativeEndian, &socket)
		return socket, err
	}
	var failure unix.NlMsgerr
	if _, err := binary.Decode(body, binary.NativeEndian, &failure); err != nil {
		return socket, err
	}
	errno := unix.Errno(-failure.Error)
	if errors.Is(errno, unix.ENOENT) {
		return socket, ErrNotFound
	}
	return socket, os.NewSyscallError("sock_diag", errno)
}
