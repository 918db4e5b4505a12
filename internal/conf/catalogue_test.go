package conf_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/nm"
	"heddle/internal/rm"
)

var rewrite = flag.Bool("rewrite", false, "write the catalogue of settings")

// The catalogue is what the daemons are seen to do, so it cannot drift from them.
func TestTheCatalogueOfSettingsIsCurrent(t *testing.T) {
	const page, marker = "../../docs/compatibility.md", "<!-- The rest is generated: go test ./internal/conf -rewrite -->\n"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(text), marker)
	want := head + marker + catalogue()
	if *rewrite {
		err = os.WriteFile(page, []byte(want), 0o644)
	} else if string(text) != want {
		t.Errorf("%s is out of date; run go test ./internal/conf -rewrite", page)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// setups switch on every feature that has settings of its own.
func setups() (all []map[string]string) {
	for scheduler, mapping := range map[string]string{"Capacity": "ScriptBased", "Fair": "Table"} {
		all = append(all, map[string]string{
			rm.ClassKey: scheduler + "Scheduler", "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net." + mapping + "Mapping",
			"yarn.log-aggregation-enable": "true", "yarn.log-aggregation.retain-seconds": "60",
			"yarn.nodemanager.aux-services":                          "mapreduce_shuffle,spark_shuffle,tez_shuffle",
			"hadoop.http.cross-origin.enabled":                       "true",
			"yarn.nodemanager.runtime.linux.allowed-runtimes":        "default,docker,runc",
			"yarn.nodemanager.vmem-check-enabled":                    "true",
			"yarn.nodemanager.container-log-monitor.enable":          "true",
			"yarn.nodemanager.resource.detect-hardware-capabilities": "true",
		})
	}
	all = append(all, map[string]string{
		"yarn.http.policy": "HTTPS_ONLY", "yarn.nodemanager.aux-services": "mapreduce_shuffle", "mapreduce.shuffle.ssl.enabled": "true",
		"hadoop.security.group.mapping": "org.apache.hadoop.security.RuleBasedLdapGroupsMapping",
	}, map[string]string{"hadoop.security.group.mapping": "org.apache.hadoop.security.CompositeGroupsMapping"})
	all = append(all, map[string]string{
		"hadoop.security.authentication": "kerberos", "yarn.resourcemanager.proxyuser.USER.hosts": "*",
		"yarn.resourcemanager.principal": "rm/localhost@EXAMPLE.COM", "yarn.nodemanager.principal": "nm/localhost@EXAMPLE.COM",
	})
	return append(all, map[string]string{
		"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "ID,ID2", "yarn.resourcemanager.ha.id": "ID",
		"yarn.resourcemanager.hostname.ID": "127.0.0.1", "yarn.resourcemanager.hostname.ID2": "127.0.0.2",
		"yarn.resourcemanager.cluster-id": "c", "hadoop.zk.address": "127.0.0.1:2181", "hadoop.zk.ssl.enabled": "true",
		"hadoop.proxyuser.USER.hosts": "*", "heddle.queue.root.max-wait-ms": "1000", "heddle.queue.root.usage-half-life": "7d",
		"yarn.resourcemanager.scheduler.monitor.enable": "true", "yarn.node-labels.enabled": "true",
		"yarn.nodemanager.recovery.enabled": "true", "yarn.nodemanager.address": "127.0.0.1:45454",
		"yarn.nodemanager.container-executor.class": "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor",
		"yarn.nodemanager.node-labels.provider":     "config", "yarn.resource-types": "yarn.io/gpu",
		"yarn.nodemanager.resource-plugins": "yarn.io/gpu", "yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices": "0:0",
	})
}

func parse(values map[string]string) (c *conf.Config, warnings []*conf.Error, err error) {
	c = conf.FromMap(values)
	_, warnings, managerErr := rm.ParseSettings(c)
	node, nodeErr := nm.ParseSettings(c)
	return c, append(warnings, node.Warnings()...), errors.Join(managerErr, nodeErr)
}

type status int

const (
	harmless status = iota
	warned
	refused
	honoured
)

var lacking = regexp.MustCompile(`ignored|not implemented|not supported`)

// withoutEffect are the settings that a policy reads only so that they get no warning.
var withoutEffect = []string{
	"yarn.resourcemanager.monitor.capacity.preemption.select_based_on_reserved_containers",
	"yarn.scheduler.fair.continuous-scheduling-sleep-ms",
	"yarn.scheduler.fair.migration.mode",
	"yarn.scheduler.fair.no-terminal-rule.check",
	"yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck",
}

// probe switches a setting on, to tell one that is honoured from one that is read only to warn of it, or to refuse it.
func probe(name string, setup map[string]string) status {
	values := map[string]string{name: "true"}
	maps.Copy(values, setup)
	c, warnings, err := parse(values)
	says := func(message string) bool { return strings.Contains(message, name+":") && lacking.MatchString(message) }
	switch isSecurity := slices.Contains(conf.SecuritySettingNames(), name); {
	case !c.WasRead(name) && isSecurity, slices.ContainsFunc(strings.Split(fmt.Sprint(err), "\n"), says):
		return refused
	case !c.WasRead(name), slices.ContainsFunc(warnings, func(w *conf.Error) bool { return says(w.Error()) }):
		return warned
	case slices.Contains(withoutEffect, name):
		return harmless
	}
	return honoured
}

// statusOfUnread tells whether a setting that no daemon reads gets a warning, with a value that is nobody's default.
func statusOfUnread(name string) status {
	values := map[string]string{ // with which Hadoop would use each feature that depends on another
		"yarn.timeline-service.enabled": "true", "yarn.resourcemanager.recovery.enabled": "true", "fs.defaultFS": "hdfs://nn",
		"yarn.nodemanager.container-executor.class": "LinuxContainerExecutor", "yarn.nodemanager.runtime.linux.allowed-runtimes": "docker,runc",
	}
	values[name] = "other"
	if slices.ContainsFunc(conf.Harmless(conf.FromMap(values), conf.Both), func(e *conf.Error) bool { return e.At.Name == name }) {
		return harmless
	}
	return warned
}

// Whether or not its feature is in use, no setting in the catalogue is called unknown, and none that is honoured is
// called not implemented.
func TestEverySettingIsExplainedTruly(t *testing.T) {
	for name, status := range statuses() {
		if status == refused || name == "heddle.log.level" {
			continue
		}
		values := map[string]string{name: "other"}
		if strings.HasSuffix(name, ".ID") {
			values["yarn.resourcemanager.ha.rm-ids"] = "ID,ID2"
		}
		c, _, _ := parse(values)
		warnings, _ := conf.Audit(c, conf.Both)
		for _, w := range warnings {
			if strings.Contains(w.Problem, "unknown") || status == honoured && strings.Contains(w.Problem, "not implemented") {
				t.Error(w)
			}
		}
	}
}

var statuses = sync.OnceValue(func() map[string]status {
	statuses := map[string]status{"heddle.log.level": honoured} // which the command line reads
	for _, setup := range setups() {
		c, _, _ := parse(setup)
		for _, name := range append(c.KnownNames(), conf.SecuritySettingNames()...) {
			switch isSecurity := slices.Contains(conf.SecuritySettingNames(), name); {
			case strings.HasPrefix(name, "yarn.scheduler.capacity."), strings.HasSuffix(name, ".ID2"), name == "user.name":
			case strings.HasPrefix(name, "heddle.queue.root.default."): // root's own stands for every queue's
			case isSecurity || c.WasRead(name):
				statuses[name] = max(statuses[name], probe(name, setup))
			case slices.Contains(withoutEffect, name): // its own policy's setup gives its status
			case conf.ConcernsADaemon(name):
				statuses[name] = max(statuses[name], statusOfUnread(name))
			}
		}
	}
	return statuses
})

func catalogue() string {
	var lists [honoured + 1]strings.Builder
	for _, name := range slices.Sorted(maps.Keys(statuses())) {
		shown := strings.Replace(name, "heddle.queue.root.", "heddle.queue.PATH.", 1)
		fmt.Fprintln(&lists[statuses()[name]], shown)
	}
	const section = "\n### %s\n\n```\n%s```\n"
	return fmt.Sprintf(strings.Repeat(section, len(lists)), "Honoured", &lists[honoured],
		"Refused when switched on, since they are unsafe to ignore", &lists[refused],
		"Ignored, with a warning that says what is lost", &lists[warned], "Ignored, since they make no difference here", &lists[harmless])
}
