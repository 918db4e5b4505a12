package conf

import (
	"errors"
	"slices"
	"strings"
)

// A Role is a set of daemons.
type Role uint8

// The roles that Audit takes.
const (
	ResourceManager Role = 1 << iota
	NodeManager
	Both = ResourceManager | NodeManager

	neither Role = 0
)

// rolesByPrefix says which daemons a setting concerns: the longest prefix decides.
// The rest is for clients, applications and Hadoop's other servers.
var rolesByPrefix = map[string]Role{
	"heddle.":                          Both,
	"heddle.client.staging-dir":        neither,
	"heddle.client.tmp-dir":            neither,
	"heddle.client.token-file-systems": neither,
	"heddle.images.":                   NodeManager,
	"heddle.nodemanager.":              NodeManager,
	"heddle.queue.":                    ResourceManager,
	"heddle.resourcemanager.":          ResourceManager,
	"heddle.scheduler.":                ResourceManager,

	"hadoop.http.":                Both,
	"hadoop.proxyuser.":           Both,
	"hadoop.rpc.":                 Both,
	"hadoop.security.":            Both,
	"hadoop.security.credential.": neither,
	"hadoop.security.crypto.":     neither,
	"hadoop.security.group":       ResourceManager,
	"hadoop.security.key.":        neither,
	"hadoop.security.kms.":        neither,
	"hadoop.user.":                ResourceManager,
	"hadoop.zk.":                  ResourceManager,
	"ipc.maximum.data.":           Both,
	"ipc.server.":                 Both,
	"net.topology.":               ResourceManager,

	"yarn.":                           Both,
	"yarn.acl.":                       ResourceManager,
	"yarn.admin.":                     ResourceManager,
	"yarn.am.":                        ResourceManager,
	"yarn.app.":                       neither,
	"yarn.application.classpath":      neither,
	"yarn.apps.":                      ResourceManager,
	"yarn.client.":                    neither,
	"yarn.cluster.":                   ResourceManager,
	"yarn.federation.":                neither,
	"yarn.federation.enabled":         Both,
	"yarn.ipc.":                       neither,
	"yarn.log-aggregation":            NodeManager,
	"yarn.log-aggregation-status.":    ResourceManager,
	"yarn.log-aggregation.retain":     neither,
	"yarn.log.server.":                NodeManager,
	"yarn.minicluster.":               neither,
	"yarn.nm.":                        ResourceManager,
	"yarn.node-attribute.":            ResourceManager,
	"yarn.node-labels.":               ResourceManager,
	"yarn.nodemanager.":               NodeManager,
	"yarn.resourcemanager.":           ResourceManager,
	"yarn.resourcemanager.connect.":   NodeManager,
	"yarn.resourcemanager.ha.enabled": Both,
	"yarn.rm.":                        ResourceManager,
	"yarn.router.":                    neither,
	"yarn.scheduler.":                 ResourceManager,
	"yarn.service.":                   neither,
	"yarn.sharedcache.":               neither,
	"yarn.system-metrics":             ResourceManager,
	"yarn.timeline-service.":          neither,
	"yarn.timeline-service.enabled":   ResourceManager,
	"yarn.timeline-service.version":   Both,
	"yarn.web-proxy.":                 ResourceManager,
	"yarn.webapp.":                    ResourceManager,
}

func concerns(name string) Role {
	if (patterns{"yarn.resource-types.*-allocation"}).match(name) {
		return ResourceManager
	}
	for ; name != ""; name = name[:len(name)-1] {
		if role, ok := rolesByPrefix[name]; ok {
			return role
		}
	}
	return neither
}

// Audit reports the settings that concern role and that nobody has read, so call it once the daemon has parsed all of
// its own. Each gets a warning that says what is lost, unless it is Harmless. A security setting that is switched on is
// an error: the daemon must not start.
func Audit(c *Config, role Role) (warnings []*Error, err error) {
	warnings = slices.Clone(c.ignoredEntries)
	var refusals []error
	for _, p := range c.Unread("") {
		if g, ok := securitySettings[p.Name]; ok && g.concerns&role != 0 {
			p.Value, _ = c.expand(p.Value)
			refusals = append(refusals, g.check(p))
		}
	}
	return append(warnings, warningsOf(c.assessUnread(role))...), errors.Join(refusals...)
}

// warningsOf gives one warning for all the settings that ask for the same missing feature.
func warningsOf(assessments []assessment) (warnings []*Error) {
	first := map[*missingFeature]*Error{}
	others := map[*Error][]string{}
	for _, v := range assessments {
		switch w := first[v.feature]; {
		case v.harmless:
		case v.feature != nil && w != nil:
			others[w] = append(others[w], v.At.Name)
		default:
			first[v.feature] = v.Error
			warnings = append(warnings, v.Error)
		}
	}
	for w, names := range others {
		w.Problem += " (the same goes for " + strings.Join(names, " and ") + ")"
	}
	return warnings
}

// Harmless lists the settings that concern role and make no difference here, each with the reason as its Problem.
// Call it when Audit may be called.
func Harmless(c *Config, role Role) (settings []*Error) {
	for _, v := range c.assessUnread(role) {
		if v.harmless {
			settings = append(settings, v.Error)
		}
	}
	for _, e := range c.usage.harmless.Range {
		settings = append(settings, e.(*Error))
	}
	slices.SortFunc(settings, func(a, b *Error) int { return strings.Compare(a.At.Name, b.At.Name) })
	return settings
}

func (c *Config) assessUnread(role Role) (assessments []assessment) {
	for _, p := range c.Unread("") {
		if g, isSecurity := securitySettings[p.Name]; isSecurity && g.concerns&role != 0 || concerns(p.Name)&role == 0 {
			continue
		}
		if v := c.assess(p); v.Error != nil {
			assessments = append(assessments, v)
		}
	}
	return assessments
}

// Ignore is for a package that reads all the settings under a prefix, and has no use for this one. It warns with the
// given problem, unless missingFeatures or harmlessSettings has a more exact explanation.
func (r *Reader) Ignore(name, problem string) {
	p, _ := r.config.Lookup(name)
	switch v := r.config.assessUnsupported(p, name); {
	case v.Error == nil:
		r.Warn(name, problem, "")
	case v.harmless:
		r.config.usage.harmless.Store(name, v.Error)
	default:
		r.addWarning(v.Error)
	}
}
