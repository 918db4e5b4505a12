package identity

import (
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/agnivade/levenshtein"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/ttlcache"
)

// AuthorizationKey is the setting that switches service ACLs on.
const AuthorizationKey = "hadoop.security.authorization"

const (
	policyFile     = "hadoop-policy.xml"
	defaultService = "security.service.authorization.default"
)

// A Service is what comes before .acl and .hosts in the settings of one protocol.
type Service string

// The services of YARN's daemons. Hadoop: RMPolicyProvider and NMPolicyProvider.
const (
	ApplicationClient   Service = "security.applicationclient.protocol"
	ApplicationMaster   Service = "security.applicationmaster.protocol"
	ResourceTracker     Service = "security.resourcetracker.protocol"
	Administration      Service = "security.resourcemanager-administration.protocol"
	Failover            Service = "security.ha.service.protocol"
	ContainerManagement Service = "security.containermanagement.protocol"
)

// A Policy says who may connect to each service. It is nil if service ACLs are off.
type Policy map[Service]serviceRule

type serviceRule struct {
	users, blockedUsers acl.List
	hosts, blockedHosts hostList
}

// ReadPolicy reads the rules of some services from hadoop-policy.xml, which may be missing, on top of the site's files.
func ReadPolicy(site *conf.Reader, services ...Service) Policy {
	if !site.Protection(AuthorizationKey, false) {
		return nil
	}
	c, err := site.Config().With(policyFile)
	if err != nil {
		site.Fail(AuthorizationKey, err.Error(), "")
		return Policy{}
	}
	r := c.Reader()
	defer site.Include(r)
	policy := Policy{}
	for _, service := range services {
		key := func(suffix string) string {
			if r.Has(string(service) + suffix) {
				return string(service) + suffix
			}
			return defaultService + suffix
		}
		rule := serviceRule{
			users:        acl.Parse(r.Raw(key(".acl"), "*")),
			blockedUsers: acl.Parse(r.Raw(key(".acl.blocked"), "")),
			hosts:        readHostList(r, key(".hosts"), "*"),
			blockedHosts: readHostList(r, key(".hosts.blocked"), ""),
		}
		if (service == ApplicationMaster || service == ContainerManagement) && !rule.users.IsEveryone() {
			r.Warn(key(".acl"), "no application can run, since each calls this service under the id of its attempt",
				"set "+string(service)+".acl to *")
		}
		policy[service] = rule
		warnOfMisspellings(r, service)
	}
	warnOfMisspellings(r, defaultService)
	return policy
}

// warnOfMisspellings looks only for near misses, since the file also has the rules of Hadoop's other servers.
func warnOfMisspellings(r *conf.Reader, service Service) {
	for _, name := range r.Names("security.") {
		for _, suffix := range []string{".acl", ".acl.blocked", ".hosts", ".hosts.blocked"} {
			if meant := string(service) + suffix; name != meant && levenshtein.ComputeDistance(strings.ToLower(name), meant) <= 2 {
				r.Warn(name, "unknown setting, so it keeps nobody out", "did you mean "+meant+"?")
			}
		}
	}
}

// ServiceACLs apply a Policy. They are safe for concurrent use. Hadoop: ServiceAuthorizationManager.
type ServiceACLs struct {
	policy    atomic.Pointer[Policy]
	addresses *ttlcache.Loader[resolution]
}

// NewServiceACLs looks nothing up until it is asked.
func NewServiceACLs(policy Policy, log *slog.Logger) *ServiceACLs {
	s := &ServiceACLs{addresses: newAddressCache(systemAddresses, log)}
	s.Refresh(policy)
	return s
}

// Refresh applies another policy to the connections that follow.
func (s *ServiceACLs) Refresh(policy Policy) { s.policy.Store(&policy) }

// Enabled reports whether there is a policy.
func (s *ServiceACLs) Enabled() bool { return *s.policy.Load() != nil }

// Authorize starts its refusals with Hadoop's words. Blocking wins.
func (s *ServiceACLs) Authorize(service Service, u acl.User, from netip.Addr) error {
	policy := *s.policy.Load()
	switch rule := policy[service]; {
	case policy == nil:
	case !rule.users.Allows(u) || rule.blockedUsers.Blocks(u):
		return fmt.Errorf("User %.256s is not authorized for protocol: see %s.acl and .acl.blocked in %s", //nolint:staticcheck // as above
			u.Name, service, policyFile)
	case !rule.hosts.includes(from, s.addresses) || rule.blockedHosts.blocks(from, s.addresses):
		return fmt.Errorf("Host %v is not authorized for protocol: see %s.hosts and .hosts.blocked in %s", //nolint:staticcheck // as above
			from, service, policyFile)
	}
	return nil
}
