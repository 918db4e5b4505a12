package capacity

import (
	"strings"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// FuzzLoad checks that every key is accounted for, and that settings are either refused or fit to schedule by.
func FuzzLoad(f *testing.F) {
	for _, settings := range []string{
		nested + "root.a.x.user-limit-factor=2; root.a.maximum-capacity=50; root.a.x.user-settings.ann.weight=1.5; root.b.state=STOPPED",
		"root.queues=a,b; root.a.capacity=[memory=1Gi,vcores=2]; root.b.capacity=[memory=2048,vcores=1];" +
			"root.a.maximum-allocation=memory-mb=1G,vcores=1",
		"legacy-queue-mode.enabled=false; root.queues=a,b; root.a.capacity=10; root.b.capacity=[memory=50%,vcores=2w]",
		two + "root.a.auto-queue-creation-v2.enabled=true; root.a.auto-queue-creation-v2.template.capacity=3w;" +
			"queue-mappings=u:%user:a.%user,g:x:b",
		two + "root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=5; root.b.ordering-policy=fair",
		two + "root.accessible-node-labels.x.capacity=100; root.a.accessible-node-labels=x; root.a.accessible-node-labels.x.capacity=100",
		aclsOn + "root.a.acl_submit_applications=ann,bob staff; root.a.acl_application_max_priority=[user=ann max_priority=2 default_priority=1]",
		inJSON + `{"rules": [{"type": "user", "matches": "*", "policy": "custom", "customPlacement": "root.%user", "fallbackResult": "skip"}]}`,
	} {
		f.Add(settings)
	}
	f.Fuzz(func(t *testing.T, settings string) {
		if strings.Contains(settings, "file") || strings.Contains(settings, "${") {
			t.Skip("could read the machine's files")
		}
		config, _, errs := loadLines(t, settings)
		if (config == nil) == (errs == "") {
			t.Fatalf("got %v with the errors %q", config, errs)
		}
		if config == nil {
			return
		}
		sched.New(config.settings, config, 0)
		for _, queue := range config.Describe(yarn.Size(1<<20, 1<<10)) {
			for _, limit := range queue.Limits {
				if strings.Contains(limit.Value, "NaN%") || strings.Contains(limit.Value, "Inf%") {
					t.Errorf("%s has %s: %s", queue.Path, limit.Name, limit.Value)
				}
			}
		}
	})
}
