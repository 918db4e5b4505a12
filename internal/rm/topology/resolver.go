// Package topology says which rack a host is in, by Hadoop's script or table.
// As in Hadoop, the mapping is asked about a host's IP address when the name
// resolves. It never fails: a host that has no known rack is in /default-rack,
// and the log says why. Hadoop: RackResolver, with CachedDNSToSwitchMapping.
package topology

import (
	"context"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"time"

	"heddle/internal/ttlcache"
	"heddle/internal/yarn"
)

const (
	scriptKey = "net.topology.script.file.name"
	tableKey  = "net.topology.table.file.name"

	cacheSize     = 100_000
	dnsTimeout    = 3 * time.Second
	scriptTimeout = 10 * time.Second
	retryAfter    = 30 * time.Second // so that a broken script does not run for every call
)

// A mapping returns the rack of a host, or "" if it has none.
type mapping func(host, address string) (string, error)

// A Resolver maps hosts to racks and caches the answers. It is safe for concurrent use.
type Resolver struct {
	log      *slog.Logger
	lookupIP func(ctx context.Context, network, host string) ([]net.IP, error)
	mapping  mapping // nil when there is one rack
	answers  *ttlcache.Loader[string]
}

// New returns a Resolver, having read the table if there is one. Without a table that can be read, there is one rack.
func New(s Settings, log *slog.Logger) *Resolver {
	r := &Resolver{log: log, lookupIP: net.DefaultResolver.LookupIP}
	r.answers = ttlcache.NewLoader(cacheSize, r.resolve)
	switch {
	case s.Table != "":
		t, skipped, err := readTable(s.Table)
		for _, line := range skipped {
			log.Warn(line.Error())
		}
		if err != nil {
			log.Warn("cannot read the rack table named by "+tableKey, "err", err)
		} else {
			r.mapping = t.rack
		}
	case s.Script != "":
		r.mapping = script{s.Script, scriptTimeout}.rack
	}
	return r
}

// hostName keeps the names that NodeManagers send from reaching a script as an option or as shell syntax.
var hostName = regexp.MustCompile(`^[\w:][\w.:-]*$`)

// Rack returns the rack of a host. One that is not cached can take seconds, so call it outside the event loop.
func (r *Resolver) Rack(host string) string {
	if r.mapping == nil || len(host) > 255 || !hostName.MatchString(host) {
		return yarn.DefaultRack
	}
	return r.answers.Get(host)
}

// resolve gives a short time to live to a rack that is only a fallback.
func (r *Resolver) resolve(host string) (rack string, ttl time.Duration) {
	address := r.address(host)
	rack, err := r.mapping(host, address)
	if err != nil {
		r.log.Warn("cannot find a host's rack, so it is in "+yarn.DefaultRack, "host", host, "err", err)
		return yarn.DefaultRack, retryAfter
	}
	rack = "/" + strings.Trim(rack, "/")
	if rack == "/" {
		rack = yarn.DefaultRack
	}
	unresolved := address == host && net.ParseIP(host) == nil // which may be only a failure of DNS
	if unresolved && rack == yarn.DefaultRack {
		return rack, retryAfter
	}
	return rack, ttlcache.Forever
}

// address returns a host's IPv4 address, or its name if it has none.
func (r *Resolver) address(host string) string {
	ctx, cancel := context.WithTimeout(context.Background(), dnsTimeout)
	defer cancel()
	if ips, err := r.lookupIP(ctx, "ip4", host); err == nil && len(ips) > 0 {
		return ips[0].String()
	}
	return host
}
