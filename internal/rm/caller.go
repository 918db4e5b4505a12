package rm

import (
	"context"
	"net"
	"net/netip"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/protocol"
)

// callerUser returns the calling user with their groups. It fails if the call comes through a proxy user who may not act
// for them. It may have to ask the system for the groups, so it must not run in the event loop or under the coreLock.
func callerUser(ctx context.Context, users *identity.Resolver) (acl.User, error) {
	c := protocol.CallerOf(ctx)
	return users.User(c.User, c.RealUser, remoteIP(c.Remote))
}

func remoteIP(remote net.Addr) netip.Addr {
	if tcp, ok := remote.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}
