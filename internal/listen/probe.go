package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"heddle/internal/conf"
)

// CheckPorts finds the ports that the daemon could not open. It tries only on the daemon's own machine, since on any
// other a host that is not local is no mistake.
func CheckPorts(ctx context.Context, m *conf.Machine, ports []Planned) {
	if !m.IsDaemons {
		return
	}
	for _, p := range ports {
		address := net.JoinHostPort(p.Host, p.Number)
		err := p.tryBind(ctx)
		_, unresolved := errors.AsType[*net.DNSError](err)
		switch {
		case err == nil:
		case unresolved:
			m.Note(p.Setting, address+" is not checked, since only a name server knows that host", "")
		case errors.Is(err, syscall.EADDRINUSE):
			m.Note(p.Setting, address+" is in use", "that is in order only if the daemon is running")
		default:
			m.Stop(p.Setting, fmt.Sprintf("cannot listen on %s: %v", address, err), "give an address of this machine")
		}
	}
}

// tryBind binds a socket and never listens on it, so no peer can connect.
func (p Planned) tryBind(ctx context.Context) error {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", p.Host)
	if err != nil {
		return err
	}
	ip := addresses[0]
	for _, other := range addresses {
		if other.Unmap().Is4() { // which net.Listen prefers
			ip = other.Unmap()
			break
		}
	}
	if ip.Zone() != "" {
		return nil // it would need its interface's index
	}
	number, _ := strconv.Atoi(p.Number)
	family := syscall.AF_INET6
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Port: number, Addr: ip.As16()}
	if ip.Is4() {
		family = syscall.AF_INET
		address = &syscall.SockaddrInet4{Port: number, Addr: ip.As4()}
	}
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil { // as net.Listen does
		return err
	}
	return syscall.Bind(socket, address)
}
