package capacity

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// loadLines takes key=value settings separated by semicolons. A key is under the scheduler's prefix unless it starts
// with "yarn.". It returns Load's warnings and errors, a line for each, without that prefix.
func loadLines(t testing.TB, text string) (config *Config, warnings, errs string) {
	t.Helper()
	values := map[string]string{}
	for setting := range strings.SplitSeq(text, ";") {
		key, value, _ := strings.Cut(setting, "=")
		key = strings.TrimSpace(key)
		if !strings.HasPrefix(key, "yarn.") {
			key = prefix + key
		}
		values[key] = value
	}
	c := conf.FromMap(values)
	config, found, err := Load(c, sched.ParseSettings(c.Reader(), nil))
	if unread := c.Unread(prefix); len(unread) > 0 {
		t.Errorf("Load left %v unread", unread)
	}
	for _, w := range found {
		warnings += w.Error() + "\n"
	}
	if err != nil {
		errs = err.Error() + "\n"
	}
	return config, strings.ReplaceAll(warnings, prefix, ""), strings.ReplaceAll(errs, prefix, "")
}

const (
	two        = "root.queues=a,b; root.a.capacity=40; root.b.capacity=60; "
	nested     = two + "root.a.queues=x; root.a.x.capacity=100; "
	inJSON     = two + "mapping-rule-format=json; mapping-rule-json="
	aclsOn     = two + "yarn.acl.enable=true; "
	gpu        = two + "yarn.node-labels.enabled=true; root.a.accessible-node-labels.gpu.capacity=100; "
	preempting = two + monitorKey + "=true; " + preemptionPrefix
)

func wantOne(t *testing.T, settings, got, want string) {
	t.Helper()
	if strings.Count(got, "\n") != 1 || !strings.Contains(got, want) {
		t.Errorf("%s\n got %q\nwant one line with %q", settings, got, want)
	}
}

func TestCleanSettingsLoadWithoutWarnings(t *testing.T) {
	for _, settings := range []string{
		"maximum-am-resource-percent=0.5; root.default.user-limit-factor=2",
		"root.queues= a ,\n b,c; root.a.capacity=33.33; root.b.capacity=33.33; root.c.capacity= 33.33 ; root.c.state=running",
		"root.queues=state,capacity; root.state.capacity=1w; root.capacity.capacity=2.5w; root.state.state=STOPPED",
		two + "root.a.queues=x; root.a.allow-zero-capacity-sum=TRUE; root.a.x.maximum-applications=5",
		gpu + "root.accessible-node-labels=*,gpu; root.accessible-node-labels.gpu.capacity=-1;" +
			"root.b.accessible-node-labels= ; root.a.default-node-label-expression=gpu",
		two + "root.accessible-node-labels=*; root.default-node-label-expression= ; root.a.disable_preemption=true;" +
			preemptionPrefix + "monitoring_interval=soon",
		preempting + "select_based_on_reserved_containers=true; lazy-preemption-enabled=true;" +
			underutilizedPrefix + "allow-move-reservation=true",
		two + "queue-mappings=; workflow-priority-mappings-override.enable=false; application.fail-fast=false",
		two + "root.a.acl_submit_applications=*; root.a.acl_application_max_priority=*; root.b.maximum-capacity=-1; root.b.user-limit-factor=-1",
		two + "multi-node-placement-enabled=true; multi-node-sorting.policy.u.class=x.ResourceUsageMultiNodeLookupPolicy",
		two + "root.a.auto-queue-creation-v2.enabled=true; root.a.later.capacity=3w; queue-mappings=u:%user:a.%primary_group.%user",
		"legacy-queue-mode.enabled=false; root.queues=a,b; root.a.capacity=10; root.b.capacity=[memory=50%,vcores=2w]",
	} {
		if _, warnings, errs := loadLines(t, settings); warnings+errs != "" {
			t.Errorf("%s\n%s", settings, warnings+errs)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ settings, want string }{
		{two + "root.b.capacity=50", "root.a.capacity: children of root add up to 90%; add 10"},
		{two + "root.b.capacity=half", `root.b.capacity: "half" is not a number`},
		{two + "root.b.capacity=160", `"160" is above 100`},
		{two + "root.b.capacity=1w", "mix percentages and weights"},
		{two + "root.b.capacity=[memory=50%]", "set legacy-queue-mode.enabled to false"},
		{two + "root.b.maximum-capacity=2w", "a maximum capacity cannot be a weight"},
		{two + "root.a.queues=x", "root.a.queues: children of root.a add up to 0%"},
		{nested + "root.a.capacity=0; root.b.capacity=100", "of a parent that has no capacity"},
		{nested + "root.a.x.capacity=[memory=1024]", "root.a uses percentages, and its children use absolute amounts"},
		{nested + "root.a.state=STOPPED; root.a.x.state=RUNNING", "root.a.x cannot be RUNNING"},
		{
			gpu + "root.a.accessible-node-labels.gpu.capacity=70",
			"root.a.accessible-node-labels.gpu.capacity: children of root add up to 70%",
		},
		{gpu + "root.b.accessible-node-labels.gpu.capacity=1w", "mix percentages and weights"},
		{gpu + "root.b.accessible-node-labels=ssd; root.b.default-node-label-expression=gpu", `root.b may not use the label "gpu"`},
		{
			gpu + "root.b.accessible-node-labels= ; root.b.queues=x; root.b.x.capacity=100; root.b.x.accessible-node-labels=*",
			"since its parent may not",
		},
		{preempting + "monitoring_interval=0", "monitoring_interval"},
		{preempting + intraQueuePrefix + "preemption-order-policy=age", "write userlimit_first or priority_first"},
		{two + "root.a.state=DRAINING", "write RUNNING or STOPPED"},
		{two + "root.a.user-limit-factor=-0.5", "-0.5 is negative"},
		{two + "root.a.user-settings.j.doe.weight=2", "can be at most 1"},
		{two + "root.a.ordering-policy=lifo", `"lifo" is not an ordering`},
		{two + "root.a.maximum-allocation-mb=9000", "above the cluster's largest container"},
		{two + "root.a.acl_application_max_priority=[user=ann]", `"[user=ann]" cannot be read`},
		{two + "resource-calculator=com.example.Mine", `"Mine" is not a calculator`},
		{two + "root.queues=a,b.c", `"b.c" cannot be the name of a queue`},
		{two + "root.queues=${yarn.x}; yarn.x=a${yarn.x}", `"${yarn.x}" cannot be the name`},
		{"root.etl.capacity=100", "root has no children; list them in root.queues"},
		{two + "queue-mappings=u:ann", "write u:USER:QUEUE"},
		{two + "queue-mappings=u:ann:c", `names "c", which is not a queue`},
		{two + "queue-mappings=u:ann:a.%user", `names "a", which is a leaf`},
		{nested + "queue-mappings=g:dev:a", `names "a", which is a parent`},
		{inJSON + "{\n\"rules\": [}", "line 2 of the JSON"},
		{inJSON + `{"rules":[{"type":"user","matches":"*"}]}`, `rule 1 is not valid; make "policy"`},
		{inJSON + `{"rules":[{"type":"group","matches":"*"}]}`, "to match everyone"},
		{inJSON + "; mapping-rule-json-file=/no/such/rules.json", "/no/such/rules.json"},
		{nested + "root.a.auto-create-child-queue.enabled=true", "so it can have no others"},
		{two + "root.a.default-application-lifetime=9; root.maximum-application-lifetime=5", "9s, is above the longest, 5s"},
		{"root.queues=a; root.a.capacity=[memory=4096]; root.a.maximum-capacity=[memory=2048]", "above the queue's maximum capacity"},
		{"root.queues=a; root.a.capacity=[memory=1Gi]; root.a.queues=x; root.a.x.capacity=[memory=2Gi]", "add up to <memory:2048"},
		{two + "root.a.auto-queue-creation-v2.enabled=true; root.a.auto-queue-creation-v2.template.capacity=w", `"w" is not a number`},
	} {
		config, _, errs := loadLines(t, c.settings)
		wantOne(t, c.settings, errs, c.want)
		if config != nil {
			t.Errorf("%s: loaded", c.settings)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct{ settings, want string }{
		{two + "root.a.acl_submit_applications=ann", "set yarn.acl.enable to true"},
		{aclsOn + "root.a.acl_submit_applications=ann", "since root.acl_submit_applications admits everyone"},
		{aclsOn + "root.acl_submit_applications= ", "since root.acl_administer_queue admits everyone"},
		{nested + "root.a.user-limit-factor=3", "it is a setting for a leaf, and root.a is a parent"},
		{two + "root.ordering-policy=fair", "fair orders the applications of a leaf"},
		{
			gpu + "root.b.accessible-node-labels=gpu",
			"root.b.accessible-node-labels.gpu.capacity: root.b may use the label gpu, but has no capacity",
		},
		{gpu + "root.a.accessible-node-labels= ", "this capacity is lost"},
		{gpu + "root.accessible-node-labels=gpu", "root may always use every label"},
		{gpu + "root.accessible-node-labels.gpu.capacity=50", "root always has the whole partition"},
		{gpu + "root.accessible-node-labels.ssd.capacity=100", "no leaf has capacity in the label ssd"},
		{gpu + "root.b.accessible-node-labels=gpu ssd", "cannot be a label"},
		{gpu + "root.a.accessible-node-labels.gpu.maximum-capacity=50", "50% of the partition, is below the guaranteed capacity"},
		{gpu + "root.a.accessible-node-labels.gpu.capcity=5", "did you mean root.a.accessible-node-labels.gpu.capacity?"},
		{preempting + "max_wait_before_kil=5", "did you mean " + preemptionPrefix + "max_wait_before_kill?"},
		{preempting + "observe_only=false;" + policiesKey + "=x.Mine", "a Java class cannot monitor"},
		{two + preemptionPrefix + intraQueuePrefix + "enabled=true", "ignored, since preemption is off"},
		{two + "root.a.priority=1", "set root.ordering-policy to priority-utilization"},
		{two + "root.a.maximum-capacity=80", "stops each at 50% of it; set root.a.user-limit-factor"},
		{two + "root.a.maximum-capacity=30", "is below the guaranteed capacity"},
		{two + "root.a.maximum-capacity=[memory=4096]", "a maximum capacity is absolute exactly when the capacity is"},
		{two + "root.a.capacity=0; root.b.capacity=100", "root.a rejects every application"},
		{two + "maximum-am-resource-percent=10", "write 0.1 for 10%"},
		{two + "root.a.capacity=40%", "Hadoop would refuse the % sign"},
		{two + "root.queues=a,b,a", "a is listed twice"},
		{two + "root.old.capacity=nonsense", "root.old is not in the tree; add old to root.queues"},
		{two + "root.a.maximum-capcity=50", "did you mean root.a.maximum-capacity?"},
		{two + "node-locality-dealy=5", "did you mean node-locality-delay?"},
		{two + "a.capacity=5", "did you mean root.a.capacity?"},
		{two + "resource-calculator=x.DefaultResourseCalculator", "is taken to mean DefaultResourceCalculator"},
		{two + "root.a.accessible-node-labels.gpu.capacity=-1", "set yarn.node-labels.enabled to true"},
		{two + "root.a.maximum-allocation=yarn.io/gpu=2", `"yarn.io/gpu" is not in yarn.resource-types`},
		{two + "multi-node-sorting.policy.mine.class=x.Mine", "heddle.scheduler.node-policy"},
		{two + "root.a.leaf-queue-template.capacity=5", "set root.a.auto-create-child-queue.enabled to true"},
		{two + "root.auto-queue-creation-v2.enabled=true", "root.a.capacity is not a weight"},
		{two + "mapping-rule-json={}", "mapping-rule-format is not json"},
		{inJSON + `{"rules":[{"type":"user","matches":"*","policy":"user","make":1}]}`, `unknown field, "make"`},
	} {
		_, warnings, errs := loadLines(t, c.settings)
		wantOne(t, c.settings, warnings, c.want)
		if errs != "" {
			t.Errorf("%s: %s", c.settings, errs)
		}
	}
}

func TestAMistakeThatEachLeafRepeatsIsReportedOnce(t *testing.T) {
	const three = "root.queues=a,b,c; root.a.capacity=20; root.b.capacity=30; root.c.capacity=50; "
	for setting, want := range map[string]string{
		"maximum-capacity=90":                    "stops each at 22.2% of it (and 2 more like it)",
		"accessible-node-labels.gpu.capacity=10": "node labels are off (and 2 more like it)",
	} {
		settings := three + "root.a." + setting + "; root.b." + setting + "; root.c." + setting
		_, warnings, _ := loadLines(t, settings)
		wantOne(t, settings, warnings, want)
	}
}

func TestAbsurdNestingIsRefused(t *testing.T) {
	var settings []string
	for depth := range 500 {
		settings = append(settings, "root"+strings.Repeat(".q", depth)+".queues=q")
	}
	_, _, errs := loadLines(t, strings.Join(settings, ";"))
	wantOne(t, "500 levels", errs, "nested more than 64 deep")
}

func TestEveryErrorComesAtOnceWithItsLine(t *testing.T) {
	text := "<configuration>\r\n"
	for _, p := range [][2]string{{"root.queues", "a,b"}, {"root.a.capacity", "70"}, {"root.b.capacity", "70"}, {"root.b.state", "OFF"}} {
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\r\n", prefix+p[0], p[1])
	}
	file := filepath.Join(t.TempDir(), "capacity-scheduler.xml")
	if err := os.WriteFile(file, []byte(text+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := conf.FromMap(nil).With(file)
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = Load(c, sched.ParseSettings(c.Reader(), nil))
	var lines []int
	for _, each := range err.(interface{ Unwrap() []error }).Unwrap() { //nolint:errorlint // the join itself is under test
		if e, ok := errors.AsType[*conf.Error](each); ok && e.At.File == file && e.Fix != "" {
			lines = append(lines, e.At.Line)
		}
	}
	if fmt.Sprint(lines) != "[5 3]" {
		t.Errorf("errors at lines %v, want [5 3]:\n%v", lines, err)
	}
}

func TestAsynchronousSettingsChooseTheMode(t *testing.T) {
	stock, _, _ := loadLines(t, two+"schedule-asynchronously.maximum-threads=4; schedule-asynchronously.maximum-pending-backlogs=7")
	if r := stock.Rules(); r.HeartbeatMode || r.Proposers != 4 || r.AllDimensions {
		t.Errorf("rules are %+v", r)
	}
	if off, _, _ := loadLines(t, "schedule-asynchronously.enable=FALSE"); !off.Rules().HeartbeatMode {
		t.Error("enable=false did not select heartbeat mode")
	}
}
