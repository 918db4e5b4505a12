package identity

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/ttlcache"
)

const addressTTL = 30 * time.Second

// A hostList is names, addresses and networks, or "*". The zero value has no host. Hadoop: MachineList.
type hostList struct {
	anywhere bool
	networks []netip.Prefix
	hosts    []string
}

func readHostList(r *conf.Reader, key, def string) hostList {
	hosts := r.List(key, def)
	list := hostList{anywhere: slices.Equal(hosts, []string{"*"})}
	for _, host := range hosts {
		if network, err := netip.ParsePrefix(host); err == nil {
			list.networks = append(list.networks, network)
		} else if address, err := netip.ParseAddr(host); err == nil {
			list.networks = append(list.networks, netip.PrefixFrom(address, address.BitLen()))
		} else if strings.Contains(host, "/") {
			r.Fail(key, fmt.Sprintf("%.60q is not a network", host), "write it like 10.0.0.0/8")
		} else if !strings.Contains(host, "*") {
			list.hosts = append(list.hosts, host)
		} else if !list.anywhere {
			r.Warn(key, fmt.Sprintf("%.60q matches no host", host), "write * alone, or a network like 10.0.0.0/8")
		}
	}
	return list
}

// A resolution is a host's addresses.
type resolution struct {
	addresses []netip.Addr
	unknown   bool // no name server has answered, so it may have any
}

func (l hostList) includes(from netip.Addr, resolved *ttlcache.Loader[resolution]) bool {
	from = from.Unmap().WithZone("")
	resolvesToCaller := func(host string) bool {
		return slices.ContainsFunc(resolved.Get(host).addresses, func(a netip.Addr) bool { return a.Unmap() == from })
	}
	return l.anywhere ||
		slices.ContainsFunc(l.networks, func(n netip.Prefix) bool { return n.Contains(from) }) ||
		slices.ContainsFunc(l.hosts, resolvesToCaller)
}

// blocks is includes for a list of those who are shut out. It takes a host whose addresses are unknown to have all of them.
func (l hostList) blocks(from netip.Addr, resolved *ttlcache.Loader[resolution]) bool {
	return l.includes(from, resolved) || slices.ContainsFunc(l.hosts, func(host string) bool { return resolved.Get(host).unknown })
}

func newAddressCache(lookup func(string) ([]netip.Addr, error), log *slog.Logger) *ttlcache.Loader[resolution] {
	return ttlcache.NewLoader(cacheSize, func(host string) (resolution, time.Duration) {
		addresses, err := lookup(host)
		if err == nil {
			return resolution{addresses: addresses}, addressTTL
		}
		log.Warn("cannot resolve a host of a proxy user or a service ACL", "host", host, "err", err)
		if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
			return resolution{unknown: true}, failureTTL
		}
		return resolution{}, addressTTL
	})
}

func systemAddresses(host string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}
