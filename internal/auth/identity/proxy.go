package identity

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const (
	proxyPrefix = "hadoop.proxyuser."
	addressTTL  = 30 * time.Second
)

// A proxyRule says whom one user may impersonate, and from where.
type proxyRule struct {
	may      acl.List
	anywhere bool
	networks []netip.Prefix
	hosts    []string
}

func readProxyRules(r *conf.Reader) map[string]proxyRule {
	rules := map[string]proxyRule{}
	for _, name := range r.Names(proxyPrefix) {
		key := strings.TrimSuffix(name, path.Ext(name))
		user, ok := strings.CutPrefix(key, proxyPrefix)
		if _, done := rules[user]; ok && !done {
			rules[user] = readProxyRule(r, key)
		}
	}
	return rules
}

func readProxyRule(r *conf.Reader, key string) proxyRule {
	rule := proxyRule{may: acl.New(r.String(key+".users", ""), r.String(key+".groups", ""))}
	hosts := r.List(key+".hosts", "")
	rule.anywhere = slices.Equal(hosts, []string{"*"})
	for _, host := range hosts {
		if network, err := netip.ParsePrefix(host); err == nil {
			rule.networks = append(rule.networks, network)
		} else if address, err := netip.ParseAddr(host); err == nil {
			rule.networks = append(rule.networks, netip.PrefixFrom(address, address.BitLen()))
		} else if strings.Contains(host, "/") {
			r.Fail(key+".hosts", fmt.Sprintf("%.60q is not a network", host), "write it like 10.0.0.0/8")
		} else if !strings.Contains(host, "*") {
			rule.hosts = append(rule.hosts, host)
		} else if !rule.anywhere {
			r.Warn(key+".hosts", fmt.Sprintf("%.60q matches no host", host), "write * alone, or a network like 10.0.0.0/8")
		}
	}
	return rule
}

// proxyRules check impersonation. Hadoop: DefaultImpersonationProvider.
type proxyRules struct {
	rules     map[string]proxyRule
	addresses *cache[[]netip.Addr]
}

func newProxyRules(rules map[string]proxyRule, lookup func(string) ([]netip.Addr, error), log *slog.Logger) *proxyRules {
	return &proxyRules{rules: rules, addresses: newCache(func(host string) ([]netip.Addr, time.Duration) {
		addresses, err := lookup(host)
		if err != nil {
			log.Warn("cannot resolve a proxy user's host", "host", host, "err", err)
		}
		return addresses, addressTTL
	})}
}

func systemAddresses(host string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// authorize starts its refusals with Hadoop's words, which tools and people search for.
func (p *proxyRules) authorize(u acl.User, from netip.Addr) error {
	rule := p.rules[u.RealUser]
	from = from.Unmap().WithZone("")
	if !rule.may.Allows(u) {
		return yarn.ErrAccessDenied.Errorf("User: %.256s is not allowed to impersonate %.256s; see %s%.256[1]s.users and .groups",
			u.RealUser, u.Name, proxyPrefix)
	}
	if !p.admits(rule, from) {
		return yarn.ErrAccessDenied.Errorf("Unauthorized connection for super-user: %s from IP %v; see %s%[1]s.hosts",
			u.RealUser, from, proxyPrefix)
	}
	return nil
}

func (p *proxyRules) admits(rule proxyRule, from netip.Addr) bool {
	resolvesToCaller := func(host string) bool {
		return slices.ContainsFunc(p.addresses.get(host), func(a netip.Addr) bool { return a.Unmap() == from })
	}
	return rule.anywhere ||
		slices.ContainsFunc(rule.networks, func(n netip.Prefix) bool { return n.Contains(from) }) ||
		slices.ContainsFunc(rule.hosts, resolvesToCaller)
}
