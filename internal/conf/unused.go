package conf

import (
	"path"
	"slices"
	"strings"
)

// The prefixes of most names in the tables of unused settings.
const (
	rm = "yarn.resourcemanager."
	nm = "yarn.nodemanager."
)

// patterns are names of settings, in which * stands for any text.
type patterns []string

func (list patterns) match(name string) bool {
	name = strings.ReplaceAll(name, "/", ".") // as in yarn.io/gpu, where a * would stop
	return slices.ContainsFunc(list, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // * is the only special character in them, so none is malformed
		return matches
	})
}

// An assessment explains a setting that no daemon has read: as a warning, or as harmless.
type assessment struct {
	*Error
	harmless bool            // it makes no difference, and Problem says why
	feature  *missingFeature // that it asks for, if any
}

func harmless(p Property, reason string) assessment {
	return assessment{Error: &Error{At: p, Problem: reason}, harmless: true}
}

func warning(p Property, problem, fix string) assessment {
	return assessment{Error: &Error{At: p, Problem: problem, Fix: fix}}
}

// assess explains a setting that was not read. It returns the zero assessment if there is nothing to say, because the
// setting serves as a ${variable} or is for another daemon.
func (c *Config) assess(p Property) assessment {
	if _, referred := c.usage.referred.Load(p.Name); referred {
		return assessment{}
	}
	name, ids := c.withoutID(p.Name)
	if slices.ContainsFunc(ids, func(id string) bool { return c.usage.wasRead(name + "." + id) }) {
		return c.assessPerRM(p, name, ids)
	}
	if c.isTrue(rm+"ha.enabled") && failoverSettings.match(name) {
		return assessment{} // an error in the list of ids has kept it from being read
	}
	if v := c.assessConditional(p, name); v.Error != nil {
		return v
	}
	// The tables have patterns, which must not match a misspelling of a setting that is implemented or protects something.
	meant := ""
	if !knownToHadoop(name) {
		meant = Nearest(name, c.knownNames())
	}
	_, isSecurity := securitySettings[meant]
	if v := c.assessUnsupported(p, name); v.Error != nil && !isSecurity && !c.usage.wasRead(meant) {
		return v
	}
	switch {
	case c.isVariable(name):
		return assessment{}
	case withoutPunctuation(meant) == withoutPunctuation(name) && !c.usage.wasRead(meant) && isOfMissingFeature(meant):
		return harmless(p, "it is a misspelling of "+meant+", and Hadoop ignores it too")
	case meant != "":
		return warning(p, "unknown setting, ignored", "did you mean "+meant+"?")
	}
	return warning(p, "unknown setting, ignored", "")
}

func withoutPunctuation(name string) string {
	return strings.NewReplacer("-", "", ".", "", "_", "").Replace(name)
}

func isOfMissingFeature(name string) bool {
	return slices.ContainsFunc(missingFeatures, func(f missingFeature) bool { return f.enabledBy.match(name) || f.tunedBy.match(name) })
}

// assessPerRM is for a setting that, with failover, has one value for each ResourceManager, under the suffix of its id.
func (c *Config) assessPerRM(p Property, name string, ids []string) assessment {
	if name != p.Name {
		return assessment{} // it is for another ResourceManager
	}
	for _, id := range ids {
		_, set := c.props[name+"."+id]
		port := defaultPorts[name]
		fix := "set " + name + "." + id + " and so on"
		switch {
		case set, port != "" && strings.HasSuffix(c.value(name), ":"+port):
		case port != "":
			return warning(p, "as in Hadoop, failover ignores it, so "+id+" listens on port "+port, "for another port, "+fix)
		default:
			return warning(p, "ignored, since with failover each ResourceManager has its own", fix)
		}
	}
	return harmless(p, "with failover each ResourceManager has its own")
}

// defaultPorts are those of a ResourceManager for which only a host name is set.
var defaultPorts = map[string]string{
	rm + "scheduler.address": "8030", rm + "resource-tracker.address": "8031", rm + "address": "8032", rm + "admin.address": "8033",
	rm + "webapp.address": "8088", rm + "webapp.https.address": "8090",
}

// failoverSettings are the settings that only a ResourceManager with failover reads.
var failoverSettings = patterns{
	rm + "cluster-id", rm + "ha.id", rm + "ha.rm-ids", rm + "ha.automatic-failover.*", "heddle.resourcemanager.zk-root",
	rm + "zk-address", rm + "zk-acl", rm + "zk-auth", rm + "zk-timeout-ms", rm + "zk-retry-interval-ms", rm + "zk-max-znode-size.bytes",
	rm + "zk-client-ssl.enabled", rm + "zk-state-store.root-node.acl",
	"hadoop.zk.address", "hadoop.zk.acl", "hadoop.zk.auth", "hadoop.zk.timeout-ms", "hadoop.zk.retry-interval-ms",
	"hadoop.zk.kerberos.*", "hadoop.zk.server.principal", "hadoop.zk.ssl.enabled", "heddle.resourcemanager.zk-sasl.enabled",
}

// assessConditional explains a setting that is implemented, but belongs to a feature that this configuration does not
// use.
func (c *Config) assessConditional(p Property, name string) assessment {
	const withoutFailover = "counts only with failover, which " + rm + "ha.enabled switches on"
	const historyKey = "heddle.resourcemanager.history.max-applications"
	class := c.value(rm + "scheduler.class")
	under := func(scheduler string) assessment {
		v := warning(p, "counts only under "+scheduler+", which "+rm+"scheduler.class does not select", "")
		v.harmless = class != "" // the operator has chosen another, and Hadoop ignores it too
		return v
	}
	switch {
	case failoverSettings.match(name) && (patterns{rm + "zk-*", "hadoop.zk.*"}).match(name) && usesZKStore(c):
		return harmless(p, forHadoopsStore)
	case failoverSettings.match(name) && strings.EqualFold(c.value(rm+"ha.enabled"), "false"):
		return harmless(p, withoutFailover) // the operator has switched it off, and knows
	case failoverSettings.match(name) && !(patterns{rm + "ha.*", "heddle.*"}).match(name):
		return harmless(p, withoutFailover) // Hadoop has other uses for these, so they are no sign that failover is wanted
	case failoverSettings.match(name), name != p.Name && c.usage.wasRead(name):
		return warning(p, withoutFailover, "")
	case name == rm+"max-completed-applications", name == rm+"state-store.max-completed-applications":
		v := warning(p, "counts only with failover, so up to 100,000 ended applications are kept", "for another number, set "+historyKey)
		v.harmless = c.value(historyKey) != ""
		return v
	case fairSettings.match(name) && !strings.Contains(class, "FairScheduler"):
		return under("FairScheduler")
	case capacitySettings.match(name) && class != "" && !strings.Contains(class, "CapacityScheduler"):
		return under("CapacityScheduler")
	case name == "yarn.log-aggregation.retain-check-interval-seconds":
		return harmless(p, "counts only with yarn.log-aggregation.retain-seconds")
	case patterns{"heddle.tls.certificate-file", "heddle.tls.key-file"}.match(name):
		return warning(p, "counts only with yarn.http.policy=HTTPS_ONLY or mapreduce.shuffle.ssl.enabled", "")
	case resourceTypeSettings.match(name) && !builtInTypeSettings.match(name):
		return warning(p, "counts only for a custom type that is in yarn.resource-types", "")
	case patterns{nm + "health-checker.*.*"}.match(name):
		return warning(p, "counts only for a script that is in "+nm+"health-checker.scripts", "")
	case patterns{"heddle.nodemanager.aux-services.*.port"}.match(name):
		return warning(p, "counts only for a shuffle service that is in "+nm+"aux-services", "")
	case patterns{nm + "aux-services.*.*"}.match(name) && !strings.HasPrefix(name, nm+"aux-services.manifest"):
		return harmless(p, "it is for an auxiliary service that the node does not run")
	}
	return assessment{}
}

var (
	fairSettings = patterns{
		"yarn.scheduler.fair.*", "yarn.scheduler.increment-allocation-*", "yarn.scheduler.reservation-threshold.*",
		"yarn.resource-types.*.increment-allocation",
	}
	capacitySettings = patterns{"yarn.scheduler.capacity.*", "yarn.scheduler.queue-placement-rules.*"}

	resourceTypeSettings = patterns{"yarn.resource-types.*.units", "yarn.resource-types.*imum-allocation"}
	builtInTypeSettings  = patterns{"yarn.resource-types.memory-mb.*", "yarn.resource-types.vcores.*"}
)

// assessUnsupported explains a setting that Heddle does not have.
func (c *Config) assessUnsupported(p Property, name string) assessment {
	value := c.value(p.Name)
	for i := range missingFeatures {
		switch feature := &missingFeatures[i]; {
		case !feature.enabledBy.match(name), feature.onlyIf != nil && !feature.onlyIf(c):
		case value == "" || slices.ContainsFunc(feature.equivalentValues, func(same string) bool { return isValue(value, same) }):
			return harmless(p, "it asks for what Heddle does anyway")
		default:
			loss := &Error{At: p, Problem: "not implemented, so " + feature.consequence, Fix: feature.fix, Affects: feature.affects}
			return assessment{Error: loss, feature: feature}
		}
	}
	for _, group := range harmlessSettings {
		switch {
		case !group.names.match(name):
		case group.reason == onlyWithKerberos && strings.EqualFold(c.value(AuthenticationKey), "kerberos"):
			return assessUnderKerberos(p, value)
		default:
			return harmless(p, group.reason)
		}
	}
	for _, feature := range missingFeatures {
		if feature.tunedBy.match(name) {
			return harmless(p, "it only tunes a feature that Heddle lacks")
		}
	}
	return assessment{}
}

// assessUnderKerberos explains a setting for Kerberos that has not been read, though Kerberos is on.
func assessUnderKerberos(p Property, value string) assessment {
	if value != "" && (patterns{"hadoop.security.dns.interface", "hadoop.security.dns.nameserver"}).match(p.Name) {
		return warning(p, "not implemented, so a node's _HOST is what the system's resolver makes of its host name",
			"if its keytab has another host, write that in "+nm+"principal")
	}
	return harmless(p, "the daemons' logins do not use it")
}

// isValue compares in any case, and takes a class's simple name for its full one.
func isValue(value, wanted string) bool {
	return strings.EqualFold(value, wanted) || strings.HasPrefix(value, "org.") && strings.HasSuffix(value, "."+wanted)
}

// value is a setting's expanded and trimmed value. Its name does not count as read.
func (c *Config) value(name string) string {
	value, _ := c.expand(c.props[name].Value)
	return strings.TrimSpace(value)
}

// withoutID strips the suffix that names one of several ResourceManagers, and returns all their ids.
func (c *Config) withoutID(name string) (string, []string) {
	ids := SplitList(c.value(rm + "ha.rm-ids"))
	for _, id := range ids {
		if base, ok := strings.CutSuffix(name, "."+id); ok {
			return base, ids
		}
	}
	return name, ids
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
