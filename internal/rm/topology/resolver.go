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

	"golang.org/x/sync/errgroup"

	"heddle/internal/ttlcache"
	"heddle/internal/yarn"
)

const (
	scriptKey = "net.topology.script.file.name"
	tableKey  = "net.topology.table.file.name"

	cacheSize     = 100_000
	dnsTimeout    = 3 * time.Second
	dnsQueries    = 16 // at once
	scriptTimeout = 10 * time.Second
	retryAfter    = 30 * time.Second // so that a broken script does not run for every call
)

// A mapping returns one rack for each host, or "" where it has none.
type mapping func(hosts, addresses []string) ([]string, error)

// A Resolver maps hosts to racks and caches the answers. It is safe for concurrent use.
type Resolver struct {
	log      *slog.Logger
	lookupIP func(ctx context.Context, network, host string) ([]net.IP, error)
	mapping  mapping // nil when there is one rack
	answers  *ttlcache.Cache[string]
}

type answer struct {
	rack string
	ttl  time.Duration // short if the rack is only a fallback
}

// New returns a Resolver, having read the table if there is one. Without a table that can be read, there is one rack.
func New(s Settings, log *slog.Logger) *Resolver {
	r := &Resolver{log: log, lookupIP: net.DefaultResolver.LookupIP}
	r.answers = ttlcache.New[string](cacheSize)
	switch {
	case s.Table != "":
		t, skipped, err := readTable(s.Table)
		for _, line := range skipped {
			log.Warn(line.Error())
		}
		if err != nil {
			log.Warn("cannot read the rack table named by "+tableKey, "err", err)
		} else {
			r.mapping = t.racks
		}
	case s.Script != "":
		r.mapping = script{s.Script, max(1, s.ScriptArgs), scriptTimeout}.racks
	}
	return r
}

// Rack returns the rack of one host.
func (r *Resolver) Rack(host string) string { return r.Racks([]string{host})[0] }

// hostName keeps the names that NodeManagers and AMs send from reaching a script as an option or as shell syntax.
var hostName = regexp.MustCompile(`^[\w:][\w.:-]*$`)

// Racks returns the rack of each host. Hosts that are not cached can take
// seconds, so call it outside the ResourceManager's event loop.
func (r *Resolver) Racks(hosts []string) []string {
	racks := make([]string, len(hosts))
	var unknown []string
	var at []int // the index in hosts of each unknown one
	for i, host := range hosts {
		racks[i] = yarn.DefaultRack
		if r.mapping == nil {
			continue
		}
		if rack, ok := r.answers.Get(host); ok {
			racks[i] = rack
		} else if len(host) <= 255 && hostName.MatchString(host) {
			unknown = append(unknown, host)
			at = append(at, i)
		}
	}
	if len(unknown) > 0 {
		for i, a := range r.resolve(unknown) {
			r.answers.Put(unknown[i], a.rack, a.ttl)
			racks[at[i]] = a.rack
		}
	}
	return racks
}

func (r *Resolver) resolve(hosts []string) []answer {
	addresses := r.addresses(hosts)
	racks, err := r.mapping(hosts, addresses)
	if err != nil {
		r.log.Warn("cannot find racks, so these hosts are in "+yarn.DefaultRack, "hosts", len(hosts), "first", hosts[0], "err", err)
		racks = make([]string, len(hosts))
	}
	answers := make([]answer, len(hosts))
	for i, rack := range racks {
		answers[i] = answer{rack: yarn.DefaultRack, ttl: ttlcache.Forever}
		rack = strings.Trim(rack, "/")
		if rack != "" {
			answers[i].rack = "/" + rack
		}
		// A name that did not resolve may only have met a DNS failure.
		unresolved := addresses[i] == hosts[i] && net.ParseIP(hosts[i]) == nil
		if err != nil || unresolved && answers[i].rack == yarn.DefaultRack {
			answers[i].ttl = retryAfter
		}
	}
	return answers
}

// addresses returns each host's IPv4 address, or its name if it has none.
func (r *Resolver) addresses(hosts []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), dnsTimeout)
	defer cancel()
	addresses := make([]string, len(hosts))
	var queries errgroup.Group
	queries.SetLimit(dnsQueries)
	for i, host := range hosts {
		addresses[i] = host
		queries.Go(func() error {
			if ips, err := r.lookupIP(ctx, "ip4", host); err == nil && len(ips) > 0 {
				addresses[i] = ips[0].String()
			}
			return nil
		})
	}
	_ = queries.Wait() // no query returns an error
	return addresses
}
