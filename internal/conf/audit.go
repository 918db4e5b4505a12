package conf

import (
	"errors"
	"path"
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

// readers says which daemons a setting concerns: the longest prefix decides.
// The rest is for clients, applications and Hadoop's other servers.
var readers = map[string]Role{
	"heddle.":                   Both,
	"heddle.client.staging-dir": neither,
	"heddle.nodemanager.":       NodeManager,
	"heddle.queue.":             ResourceManager,
	"heddle.resourcemanager.":   ResourceManager,
	"heddle.scheduler.":         ResourceManager,

	"hadoop.http.":                Both,
	"hadoop.proxyuser.":           ResourceManager,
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
	"yarn.timeline-service.":          neither,
	"yarn.timeline-service.enabled":   ResourceManager,
	"yarn.web-proxy.":                 ResourceManager,
	"yarn.webapp.":                    ResourceManager,
}

func concerns(name string) Role {
	for ; name != ""; name = name[:len(name)-1] {
		if role, ok := readers[name]; ok {
			return role
		}
	}
	return neither
}

// Audit reports the settings that concern role and that nobody has read, so
// call it once the daemon has parsed all of its own. Each gets a warning, except
// that a security setting which is switched on is an error: the daemon must not start.
func Audit(c *Config, role Role) (warnings []*Error, err error) {
	warnings = slices.Clone(c.lost)
	var refusals []error
	for _, p := range c.Unread("") {
		if g, ok := guards[p.Name]; ok && g.concerns&role != 0 {
			p.Value, _ = c.expand(p.Value)
			refusals = append(refusals, g.check(p))
		} else if concerns(p.Name)&role != 0 {
			if w := c.explain(p); w != nil {
				warnings = append(warnings, w)
			}
		}
	}
	return warnings, errors.Join(refusals...)
}

// explain returns the warning for a setting that was not read, or nil if it needs none.
func (c *Config) explain(p Property) *Error {
	if _, referred := c.usage.referred.Load(p.Name); referred {
		return nil
	}
	name, ids := c.withoutID(p.Name)
	switch eachHasOwn := slices.ContainsFunc(ids, func(id string) bool { return c.usage.wasRead(name + "." + id) }); {
	case eachHasOwn && name != p.Name:
		return nil // it is for another ResourceManager
	case eachHasOwn:
		return &Error{At: p, Problem: "ignored, since with failover each ResourceManager has its own", Fix: "set " + name + "." + ids[0] + " and so on"}
	case knownToHadoop(name) && c.switchedOff(name):
		return nil
	case c.forAnotherScheduler(name):
		return &Error{At: p, Problem: "ignored, since it is not for the scheduler that yarn.resourcemanager.scheduler.class selects"}
	case knownToHadoop(name) && strings.HasPrefix(name, "yarn.resourcemanager.connect."):
		return &Error{At: p, Problem: "only for clients, since a node never stops trying to reach its ResourceManager"}
	case knownToHadoop(name):
		return &Error{At: p, Problem: "not implemented, ignored"}
	case c.isVariable(name):
		return nil
	}
	w := &Error{At: p, Problem: "unknown setting, ignored"}
	if nearest := Nearest(name, c.knownNames()); nearest != "" {
		w.Fix = "did you mean " + nearest + "?"
	}
	return w
}

// withoutID strips the suffix that names one of several ResourceManagers, and returns all their ids.
func (c *Config) withoutID(name string) (string, []string) {
	ids := SplitList(c.props["yarn.resourcemanager.ha.rm-ids"].Value)
	for _, id := range ids {
		if base, ok := strings.CutSuffix(name, "."+id); ok {
			return base, ids
		}
	}
	return name, ids
}

// switchedOff reports whether name is a switch that is off, or lies under one.
func (c *Config) switchedOff(name string) bool {
	off := func(name string) bool {
		value, _ := c.expand(c.props[name].Value)
		return strings.EqualFold(strings.TrimSpace(value), "false")
	}
	if strings.Contains(name, "enable") && off(name) {
		return true
	}
	for ; path.Ext(name) != ""; name = strings.TrimSuffix(name, path.Ext(name)) {
		if off(name+".enabled") || off(name+".enable") || off(name+"-enable") {
			return true
		}
	}
	return false
}

// forAnotherScheduler reports whether name belongs to Fair or to Capacity, while another scheduler is chosen.
func (c *Config) forAnotherScheduler(name string) bool {
	class, _ := c.expand(c.props["yarn.resourcemanager.scheduler.class"].Value)
	if strings.HasPrefix(name, "yarn.scheduler.fair.") || strings.Contains(name, ".increment-allocation") {
		return !strings.Contains(class, "FairScheduler")
	}
	return strings.HasPrefix(name, "yarn.scheduler.capacity.") && class != "" && !strings.Contains(class, "CapacityScheduler")
}

// isVariable reports whether some value refers to ${name}.
func (c *Config) isVariable(name string) bool {
	reference := "${" + name + "}"
	return slices.ContainsFunc(c.entries, func(e entry) bool { return strings.Contains(e.Value, reference) })
}

// knownNames returns the names that were asked for, then Hadoop's.
func (c *Config) knownNames() []string {
	var names []string
	for key := range c.usage.read.Range {
		// A policy asks for dozens of names per queue, and suggests among those itself.
		if name := key.(string); !strings.HasPrefix(name, "yarn.scheduler.capacity.") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return append(names, hadoopNames()...)
}
