package identity

import (
	"log/slog"
	"net/netip"
	"path"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/ttlcache"
	"heddle/internal/yarn"
)

const proxyPrefix = "hadoop.proxyuser."

// A proxyRule says whom one user may impersonate, and from where.
type proxyRule struct {
	may  acl.List
	from hostList
}

// readProxyRules prefers a setting under the daemon's own prefix. Hadoop: RMServerUtils.processRMProxyUsersConf.
func readProxyRules(r *conf.Reader, ownPrefix string) map[string]proxyRule {
	rules := map[string]proxyRule{}
	for _, prefix := range []string{proxyPrefix, ownPrefix} {
		for _, name := range r.Names(prefix) {
			user, ok := strings.CutPrefix(strings.TrimSuffix(name, path.Ext(name)), prefix)
			if _, done := rules[user]; ok && !done {
				rules[user] = readProxyRule(r, ownPrefix, user)
			}
		}
	}
	return rules
}

func readProxyRule(r *conf.Reader, ownPrefix, user string) proxyRule {
	key := func(suffix string) string {
		if r.Has(ownPrefix + user + suffix) {
			return ownPrefix + user + suffix
		}
		return proxyPrefix + user + suffix
	}
	return proxyRule{acl.New(r.String(key(".users"), ""), r.String(key(".groups"), "")), readHostList(r, key(".hosts"), "")}
}

// WithOwnProxyRules returns a copy in which the rules under a daemon's own prefix take precedence.
func (s Settings) WithOwnProxyRules(r *conf.Reader, prefix string) Settings {
	s.proxies = readProxyRules(r, prefix)
	return s
}

// proxyRules check impersonation. Hadoop: DefaultImpersonationProvider.
type proxyRules struct {
	rules     map[string]proxyRule
	addresses *ttlcache.Loader[resolution]
}

func newProxyRules(rules map[string]proxyRule, lookup func(string) ([]netip.Addr, error), log *slog.Logger) *proxyRules {
	return &proxyRules{rules: rules, addresses: newAddressCache(lookup, log)}
}

// authorize starts its refusals with Hadoop's words, which tools and people search for.
func (p *proxyRules) authorize(u acl.User, from netip.Addr) error {
	rule := p.rules[u.RealUser]
	from = from.Unmap().WithZone("")
	if !rule.may.Allows(u) {
		return yarn.ErrAccessDenied.Errorf("User: %.256s is not allowed to impersonate %.256s; see %s%.256[1]s.users and .groups",
			u.RealUser, u.Name, proxyPrefix)
	}
	if !rule.from.includes(from, p.addresses) {
		return yarn.ErrAccessDenied.Errorf("Unauthorized connection for super-user: %s from IP %v; see %s%[1]s.hosts",
			u.RealUser, from, proxyPrefix)
	}
	return nil
}
