package conf

import (
	"slices"
	"strings"
	"testing"
)

func TestAuditWarnings(t *testing.T) {
	c := load(t, files{"yarn-site.xml": site(
		prop("yarn.nodemanager.disk-health-checker.max-disk-utilization-percentage", "100"),
		prop("yarn.webapp.ui2.enable", "true"),
		prop("heddle.scheduler.mood", "heartbeat"),
		prop("yarn.something.of.a.vendor", "1"),
		final("yarn.nodemanager.local-dirs", "${yarn.disk}/a"),
		prop("yarn.nodemanager.local-dirs", "/b"),
		"<property><key>a</key><value>1</value></property>",
		// None of the rest deserves a warning.
		prop("yarn.disk", "/d"),
		prop("yarn.nodemanager.numa-awareness.enabled", " FALSE "),
		prop("yarn.nodemanager.numa-awareness.node-ids", "0,1"),
		prop("yarn.resourcemanager.client.thread-count", "64"),
		prop("yarn.application.classpath", "x"),
		prop("dfs.replication", "1"),
		prop("heddle.client.staging-dir", "hdfs:///x"),
		prop("hadoop.security.sasl.mechanism", "Digest-MD5"),
		prop("yarn.resourcemanager.ha.rm-ids", "rm1,rm2"),
		prop("yarn.resourcemanager.address.rm2", "x:1"),
	)})
	for _, name := range []string{
		"heddle.scheduler.mode", "yarn.nodemanager.local-dirs", "yarn.resourcemanager.ha.rm-ids", "yarn.resourcemanager.address.rm1",
	} {
		c.Lookup(name)
	}
	const (
		lost = "yarn-site.xml:7: yarn.nodemanager.local-dirs: ignored, because it is final at yarn-site.xml:6; change it there\n" +
			"yarn-site.xml:8: a property without a name is ignored; give it a <name>\n"
		mood = "yarn-site.xml:4: heddle.scheduler.mood: unknown setting, ignored; did you mean heddle.scheduler.mode?\n"
		disk = "yarn-site.xml:2: yarn.nodemanager.disk-health-checker.max-disk-utilization-percentage: unknown setting, ignored; " +
			"did you mean yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage?\n"
		vendor = "yarn-site.xml:5: yarn.something.of.a.vendor: unknown setting, ignored\n"
		ui2    = "yarn-site.xml:3: yarn.webapp.ui2.enable: not implemented, so there is no /ui2 or /scheduler-ui; " +
			"use Heddle's own pages, at /cluster\n"
	)
	for role, want := range map[Role]string{
		ResourceManager: lost + mood + vendor + ui2,
		NodeManager:     lost + disk + vendor,
		Both:            lost + mood + disk + vendor + ui2,
	} {
		warnings, err := Audit(c, role)
		must(t, err)
		var got strings.Builder
		for _, w := range warnings {
			got.WriteString(w.Error() + "\n")
		}
		if got.String() != want {
			t.Errorf("role %d: got\n%swant\n%s", role, &got, want)
		}
	}
}

func TestSecuritySettingsStopTheDaemon(t *testing.T) {
	for _, tc := range []struct {
		name, value string
		stops       Role
	}{
		{"yarn.acl.enable", "TRUE", Both},
		{"yarn.acl.enable", "${off}", neither},
		{"hadoop.security.sasl.mechanism", "DIGEST-MD5,SCRAM-SHA-256", Both},
		{"yarn.resourcemanager.nodes.exclude-path", "/etc/excluded", ResourceManager},
		{"yarn.resourcemanager.nodes.exclude-path", " ", neither},
		{"yarn.admin.acl", " ", ResourceManager},
	} {
		c := FromMap(map[string]string{tc.name: tc.value, "off": "false", "alias": "${" + tc.name + "}"})
		c.Lookup("alias") // referring to a setting is not honouring it
		for _, role := range []Role{ResourceManager, NodeManager} {
			if _, err := Audit(c, role); tc.stops&role != 0 {
				wantError(t, err, tc.name)
			} else if err != nil {
				t.Errorf("role %d: %v", role, err)
			}
		}
		c.Lookup(tc.name)
		if _, err := Audit(c, Both); err != nil {
			t.Errorf("after the daemon has read it: %v", err)
		}
	}
}

func TestEveryGuardNamesASettingOfHadoop(t *testing.T) {
	if !slices.IsSorted(hadoopNames()) {
		t.Error("hadoop-names.txt is not sorted")
	}
	for name := range securitySettings {
		if !knownToHadoop(name) {
			t.Errorf("%s is not a setting", name)
		}
	}
}

func TestNearest(t *testing.T) {
	names := []string{"capacity", "maximum-capacity", "state"}
	for name, want := range map[string]string{"capcity": "capacity", "maximum_Capacity": "maximum-capacity", "weight": ""} {
		if got := Nearest(name, names); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAuditSaysWhoseASettingIs(t *testing.T) {
	c := FromMap(map[string]string{
		"yarn.resourcemanager.ha.rm-ids": "a,b", "yarn.resourcemanager.address": "x:1",
		"yarn.resource-types.memory-mb.increment-allocation": "512", "heddle.queue.root.max-wait-ms": "1",
	})
	c.Lookup("yarn.resourcemanager.address.a")
	warnings, err := Audit(c, Both)
	must(t, err)
	for _, want := range []string{
		"set yarn.resourcemanager.address.a and so on", "increment-allocation: counts only under FairScheduler",
	} {
		if !slices.ContainsFunc(warnings, func(w *Error) bool { return strings.Contains(w.Error(), want) }) {
			t.Errorf("none of %v says %q", warnings, want)
		}
	}
	warnings, _ = Audit(c, NodeManager)
	if slices.ContainsFunc(warnings, func(w *Error) bool { return strings.Contains(w.Error(), "max-wait") }) {
		t.Errorf("a node warns of a queue's setting: %v", warnings)
	}
}

func TestWhatMakesNoDifferenceIsNoWarning(t *testing.T) {
	for _, tc := range []struct {
		name, value, says string
		harmless          bool
	}{
		{rm + "client.thread-count", "64", "no pools of threads", true},
		{nm + "container-localizer.java.opts", "-Xmx1g", "for Java", true},
		{rm + "connect.max-wait.ms", "1", "for clients", true},
		{rm + "work-preserving-recovery.enabled", "TRUE", "does anyway", true},
		{rm + "work-preserving-recovery.enabled", "false", "so containers go on running", false},
		{rm + "nodemanagers.heartbeat-interval-m", "1", "did you mean " + rm + "nodemanagers.heartbeat-interval-ms?", false},
		{nm + "runtime.linux.allowed-runtime", "docker", "did you mean " + nm + "runtime.linux.allowed-runtimes?", false},
	} {
		c := FromMap(map[string]string{tc.name: tc.value})
		c.Lookup(rm + "nodemanagers.heartbeat-interval-ms")
		c.Lookup(nm + "runtime.linux.allowed-runtimes")
		warnings, err := Audit(c, Both)
		must(t, err)
		said, other := warnings, Harmless(c, Both)
		if tc.harmless {
			said, other = other, said
		}
		if len(said) != 1 || len(other) != 0 || !strings.Contains(said[0].Error(), tc.says) {
			t.Errorf("%s=%s: got %v and %v, want %q", tc.name, tc.value, said, other, tc.says)
		}
	}
}

func TestWithKerberosNoSettingIsSaidToWaitForIt(t *testing.T) {
	c := FromMap(map[string]string{
		AuthenticationKey: "kerberos", "hadoop.security.dns.interface": "eth1", "yarn.web-proxy.keytab": "/etc/proxy.keytab",
	})
	c.Lookup(AuthenticationKey)
	warnings, err := Audit(c, Both)
	must(t, err)
	if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "_HOST") {
		t.Errorf("the warnings are %v", warnings)
	}
	if said := Harmless(c, Both); len(said) != 1 || said[0].Problem == onlyWithKerberos {
		t.Errorf("the harmless settings are %v", said)
	}
}

func TestASettingIsALossOnlyWhereHadoopWouldUseIt(t *testing.T) {
	const (
		timeline = "yarn.timeline-service.enabled=true "
		recovery = rm + "recovery.enabled=true "
		docker   = nm + "runtime.linux.allowed-runtimes=default,docker "
		linux    = nm + "container-executor.class=LinuxContainerExecutor "
		pair     = rm + "ha.rm-ids=a "
	)
	// Each line ends with the setting in question. The answer is a part of its warning, or empty if it is harmless.
	for line, want := range map[string]string{
		timeline: "",
		timeline + "yarn.timeline-service.version=1.5f":                              "",
		timeline + "yarn.timeline-service.versions=1.5f,2.0f":                        "no node runs a collector",
		"yarn.timeline-service.version=2.0f":                                         "",
		timeline + "yarn.system-metrics-publisher.enabled=true":                      "sends no events",
		"yarn.system-metrics-publisher.enabled=true":                                 "",
		timeline + "yarn.system-metricspublisher.enabled=true":                       "",
		recovery + rm + "fs.state-store.uri=file:///state":                           "",
		recovery + rm + "fs.state-store.uri=/state":                                  "",
		recovery + "fs.defaultFS=hdfs://nn " + rm + "fs.state-store.uri=/state":      "lost with that disk",
		recovery + rm + "store.class=org.x.ZKRMStateStore":                           "lost with that disk",
		rm + "store.class=org.x.ZKRMStateStore":                                      "",
		docker + nm + "runtime.linux.docker.capabilities=CHOWN":                      "",
		docker + linux + nm + "runtime.linux.docker.capabilities=CHOWN":              "no capability",
		"yarn.scheduler.fair.preemption=true":                                        "only under FairScheduler",
		rm + "scheduler.class=CapacityScheduler yarn.scheduler.fair.preemption=true": "",
		pair + rm + "address=host:8032":                                              "",
		pair + rm + "address=host:8050":                                              "a listens on port 8032",
		rm + "cluster-id=site":                                                       "",
		rm + "ha.id=a":                                                               "only with failover",
	} {
		values := map[string]string{}
		var last string
		for setting := range strings.FieldsSeq(line) {
			name, value, _ := strings.Cut(setting, "=")
			values[name] = value
			last = name
		}
		c := FromMap(values)
		c.Lookup(rm + "address.a")
		said, err := Audit(c, Both)
		must(t, err)
		if want == "" {
			said = Harmless(c, Both)
		}
		if !slices.ContainsFunc(said, func(e *Error) bool { return e.At.Name == last && strings.Contains(e.Problem, want) }) {
			t.Errorf("%s: got %v, want %q", line, said, want)
		}
	}
}

func TestTheSettingsOfHadoopsStoreAreToBeKept(t *testing.T) {
	said := Harmless(FromMap(map[string]string{
		rm + "recovery.enabled": "true", rm + "store.class": "org.x.ZKRMStateStore", rm + "ha.enabled": "false",
		rm + "zk-state-store.parent-path": "/rm", rm + "zk-auth": "digest:a:b", "hadoop.zk.address": "zk:2181",
	}), Both)
	for _, name := range []string{rm + "zk-state-store.parent-path", rm + "zk-auth", "hadoop.zk.address"} {
		if !slices.ContainsFunc(said, func(e *Error) bool { return e.At.Name == name && strings.Contains(e.Problem, "keep it") }) {
			t.Errorf("%s: got %v", name, said)
		}
	}
}

func TestOneWarningNamesAllTheSettingsOfAFeature(t *testing.T) {
	const untracked = rm + "node-removal-untracked."
	warnings, err := Audit(FromMap(map[string]string{untracked + "timeout-ms": "1", untracked + "remove-on-refresh": "true"}), Both)
	must(t, err)
	if len(warnings) != 1 || strings.Count(warnings[0].Error(), untracked) != 2 || warnings[0].Affects == "" {
		t.Errorf("got %v", warnings)
	}
}

func TestEveryMissingFeatureSaysWhoWouldMissIt(t *testing.T) {
	for _, feature := range missingFeatures {
		if feature.affects == "" {
			t.Error(feature.consequence)
		}
	}
}
