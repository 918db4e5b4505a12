package renewal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/listen"
)

const serversKey = "heddle.resourcemanager.token-renewal.servers"

// servers are the issuers of tokens that the site's configuration names, and so the only ones that may be called.
type servers struct {
	addresses    []address
	nameservices []string
	keyProviders []string // URIs of KMSs; the first is the site's own, if it has one
}

type address struct{ host, port string }

// readListedServers reads those that the administrator has added.
func readListedServers(r *conf.Reader) (s servers) {
	for _, text := range r.List(serversKey, "") {
		host, port, err := net.SplitHostPort(text)
		switch {
		case strings.HasPrefix(text, "kms://"):
			s.keyProviders = append(s.keyProviders, text)
		case err != nil || host == "" || port == "" || strings.ContainsAny(text, "/* "):
			r.Fail(serversKey, fmt.Sprintf("%.100q is not a server", text), "write host:port, or the kms:// URI of a KMS")
		default:
			s.addresses = append(s.addresses, address{host, port})
		}
	}
	return s
}

// AddSiteServers adds the issuers that the site's files name for their clients. site must include hdfs-site.xml and
// mapred-site.xml, and files must have been read from it.
func (s *Settings) AddSiteServers(site *conf.Config, files dfs.Settings) {
	known := &s.servers
	r := site.Unrecorded().Reader() // the ResourceManager does not honour a setting by looking at it here
	known.nameservices = r.List("dfs.nameservices", "")
	for _, text := range files.NameNodes() {
		known.add(text, "")
	}
	if logs := dfs.ReadURL(r, "yarn.nodemanager.remote-app-log-dir"); logs.Scheme == "hdfs" {
		known.add(dfs.Describe(logs), "8020")
	}
	for prefix, defaultPort := range map[string]string{
		"dfs.namenode.http-address":    "9870",
		"dfs.namenode.https-address":   "9871",
		"mapreduce.jobhistory.address": "10020",
	} {
		for _, key := range r.Names(prefix) {
			known.add(r.String(key, ""), defaultPort)
		}
	}
	const timeline = "yarn.timeline-service."
	timelineHost := r.String(timeline+"hostname", listen.Wildcard)
	known.add(r.String(timeline+"webapp.address", timelineHost), "8188")
	known.add(r.String(timeline+"webapp.https.address", timelineHost), "8190")
	known.keyProviders = slices.Concat(
		r.List("hadoop.security.key.provider.path", ""), r.List("dfs.encryption.key.provider.uri", ""), known.keyProviders)
}

// add passes over a malformed address, which those who use its setting warn of. It also passes over a wildcard, which would
// stand for the ResourceManager's own machine, where any user may listen on that port.
func (s *servers) add(text, defaultPort string) {
	host, port, ok := listen.SplitAddress(text, defaultPort)
	ip, _ := netip.ParseAddr(host)
	if ok && !ip.IsUnspecified() && !slices.Contains(s.nameservices, host) {
		s.addresses = append(s.addresses, address{host, port})
	}
}

// A lookUpFunc gives the addresses of a host.
type lookUpFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// servicesFor gives the services to call for a token, in the order in which to try them. It fails with a notRenewed if the
// site names none of them.
func (s *servers) servicesFor(ctx context.Context, lookUp lookUpFunc, t *token) ([]string, error) {
	candidates := []string{t.Service}
	scheme, name, _ := strings.Cut(t.Service, ":")
	switch logical := slices.Contains([]string{"ha-hdfs", "ha-webhdfs", "ha-swebhdfs"}, scheme); {
	case t.fromSystem, logical && slices.Contains(s.nameservices, name):
		return candidates, nil
	case t.Kind == kmsKind && slices.Contains(s.keyProviders, t.Service):
		return candidates, nil
	case t.Kind == kmsKind && scheme != "kms" && len(s.keyProviders) > 0: // an old client's token, which Hadoop takes to the site's KMS
		return s.keyProviders[:1], nil
	case logical:
		candidates = t.nameNodes
	}
	var services []string
	var failure error
	for _, candidate := range candidates {
		service, err := s.match(ctx, lookUp, candidate)
		failure = cmp.Or(failure, err)
		if service != "" {
			services = append(services, service)
		}
	}
	if services != nil {
		return services, nil
	}
	return nil, cmp.Or(failure, error(notRenewed("the ResourceManager's configuration does not name its server; "+
		"an administrator can add that to "+serversKey)))
}

// match returns host:port in a canonical form if it is one of the site's, and else nothing. It never looks up the given
// host, since its owner could answer differently the next time.
func (s *servers) match(ctx context.Context, lookUp lookUpFunc, service string) (string, error) {
	colon := strings.LastIndexByte(service, ':') // Java puts no brackets around an IPv6 address
	if colon < 0 {
		return "", nil
	}
	host := strings.Trim(service[:colon], "[]")
	port := service[colon+1:]
	ip, _ := netip.ParseAddr(host)
	var failure error
	for _, known := range s.addresses {
		switch {
		case known.port != port:
			continue
		case strings.EqualFold(known.host, host):
			return net.JoinHostPort(known.host, port), nil
		case !ip.IsValid():
			continue
		}
		found, err := lookUp(ctx, "ip", known.host)
		if slices.ContainsFunc(found, func(a netip.Addr) bool { return a.Unmap() == ip.Unmap() }) {
			return net.JoinHostPort(ip.Unmap().String(), port), nil
		}
		dnsErr, _ := errors.AsType[*net.DNSError](err)
		if err != nil && (dnsErr == nil || !dnsErr.IsNotFound) {
			failure = err
		}
	}
	return "", failure
}
