package rm

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/protocol"
	"heddle/internal/rm/zookeeper"
)

const idKey = prefix + "ha.id"

// failoverSettings are those of a ResourceManager that is one of several.
type failoverSettings struct {
	automatic bool
	zookeeper zookeeper.Settings
	unknownID error // set if it is not known which of them this is
}

func readFailover(r *conf.Reader, self protocol.Settings) *failoverSettings {
	const embeddedKey = prefix + "ha.automatic-failover.embedded"
	s := &failoverSettings{automatic: r.Bool(protocol.AutomaticKey, true), zookeeper: zookeeper.ReadSettings(r, hostsOf(self))}
	if !r.Bool(embeddedKey, true) && s.automatic {
		r.Warn(embeddedKey, "ignored, since the ResourceManagers always hold the election themselves", "")
	}
	return s
}

// lockTimeout is long enough for the lock of an active that has died to expire.
func (s *failoverSettings) lockTimeout() time.Duration {
	return s.zookeeper.Timeout()*3/2 + 2*time.Second
}

func hostsOf(self protocol.Settings) (hosts zookeeper.Hosts) {
	hosts.Own, _, _ = net.SplitHostPort(self.Client)
	for _, peer := range self.RMs {
		host, _, _ := net.SplitHostPort(peer.Client)
		hosts.All = append(hosts.All, host)
	}
	return hosts
}

// findSelf picks this ResourceManager from those in ha.rm-ids: by ha.id, or else as the one whose address is this machine's.
// A failure to find it stops only the daemon, since the files may be checked or simulated on any machine.
func findSelf(r *conf.Reader, cluster protocol.Settings) (protocol.Settings, error) {
	var unknownID unknownIDError
	id := r.String(idKey, "")
	var local []string
	for _, peer := range cluster.RMs {
		unknownID.ids = append(unknownID.ids, peer.ID)
		if id != "" {
			continue
		}
		here, err := isLocal(peer.Client)
		switch {
		case err != nil:
			unknownID.unresolved = true
		case here:
			local = append(local, peer.ID)
		}
	}
	if len(local) == 1 {
		id = local[0]
	}
	self, found := cluster.RM(id)
	if found {
		return self, nil
	}
	if id != "" {
		r.Fail(idKey, fmt.Sprintf("%q is not in %s", id, protocol.RMIDsKey), unknownID.fix())
		return cluster, nil
	}
	unknownID.local = len(local)
	return cluster, &unknownID
}

// An unknownIDError says that neither an id nor the addresses tell which ResourceManager this is.
type unknownIDError struct {
	ids        []string
	local      int  // how many of the ResourceManagers have an address on this machine
	unresolved bool // the host name of at least one could not be looked up
}

func (e *unknownIDError) problem() string {
	return fmt.Sprintf("it is not set, and %d of the ResourceManagers have an address on this machine", e.local)
}

func (e *unknownIDError) fix() string {
	return "set it to the one that this is: " + strings.Join(e.ids, " or ")
}

func (e *unknownIDError) Error() string { return idKey + ": " + e.problem() + "; " + e.fix() }

// isLocal reports whether the host of a host:port is this machine.
func isLocal(address string) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	host, _, _ := net.SplitHostPort(address)
	found, err := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(found, func(ip net.IP) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	}), err
}

// readBindHost prefers the setting with this ResourceManager's id.
func readBindHost(r *conf.Reader, s protocol.Settings) string {
	host := listen.ReadHost(r, bindHostKey, "")
	for _, peer := range s.RMs {
		own := listen.ReadHost(r, bindHostKey+"."+peer.ID, host) // read for every id, so that none is reported as unknown
		if peer.ID == s.ID {
			host = own
		}
	}
	return host
}
