package nm

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"heddle/internal/yarn"
)

const addressLookupTimeout = 5 * time.Second

// A nodeAddress is the IP address of the host name under which the node has registered. It is looked up when an AM first asks.
type nodeAddress struct {
	ip atomic.Pointer[netip.Addr]
}

// addressesOf gives running containers the node's address, since they share its network. If the node's name cannot be resolved,
// they have none, and the next call tries again. It does not take the lock. Hadoop: ContainerExecutor.getLocalIpAndHost.
func (m *containerManager) addressesOf(ctx context.Context, running []yarn.ContainerID) map[yarn.ContainerID]yarn.ContainerAddress {
	if len(running) == 0 {
		return nil
	}
	ip, err := m.address.resolve(ctx, m.id.Host)
	if err != nil {
		m.log.Warn("containers have no IP address in their status, because the node's name cannot be resolved", "error", err)
		return nil
	}
	addresses := map[yarn.ContainerID]yarn.ContainerAddress{}
	for _, id := range running {
		addresses[id] = yarn.ContainerAddress{IPs: []string{ip.String()}, Host: m.id.Host}
	}
	return addresses
}

// resolve prefers IPv4, as Hadoop's daemons do.
func (a *nodeAddress) resolve(ctx context.Context, host string) (netip.Addr, error) {
	if known := a.ip.Load(); known != nil {
		return *known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, addressLookupTimeout)
	defer cancel()
	all, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.Addr{}, err
	}
	firstIPv4 := slices.IndexFunc(all, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
	ip := all[max(firstIPv4, 0)].Unmap()
	a.ip.Store(&ip)
	return ip, nil
}
