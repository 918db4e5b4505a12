package fair

import (
	"errors"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// FuzzLoad checks that an allocation file is either refused with an error that names the file, or fit to schedule by.
func FuzzLoad(f *testing.F) {
	f.Add(`<queue name="a"><weight>2.5</weight><minResources>1024 mb,2 vcores</minResources><maxResources>50%</maxResources>
		<queue name="b" type="parent"><maxChildResources>vcores=2, memory-mb=20%</maxChildResources><maxAMShare>0.5</maxAMShare></queue></queue>`)
	f.Add(`<pool name="c"><schedulingPolicy>fifo</schedulingPolicy><aclSubmitApps>ann staff</aclSubmitApps><maxRunningApps>3</maxRunningApps>
		<maxContainerAllocation>20% cpu, 30% memory</maxContainerAllocation></pool><user name="ann"><maxRunningApps>1</maxRunningApps></user>`)
	f.Add(`<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy><queueMaxAppsDefault>9</queueMaxAppsDefault><queuePlacementPolicy>
		<rule name="specified" create="false"/><rule name="nestedUserQueue"><rule name="primaryGroup"/></rule>
		<rule name="default" queue="a"/></queuePlacementPolicy>`)
	f.Fuzz(func(t *testing.T, body string) {
		if strings.Contains(body, "href") || strings.Contains(body, "SYSTEM") {
			t.Skip("would read the machine's files")
		}
		config, settings, err := load(t, body)
		if err != nil {
			if e, ok := errors.AsType[*conf.Error](err); !ok || e.At.File == "" {
				t.Fatalf("an error without a file: %v", err)
			}
			return
		}
		sched.New(settings, config, 0)
		seen := map[string]bool{}
		for _, queue := range config.Describe(yarn.Size(1<<20, 1<<10)) {
			if seen[queue.Path] || !strings.HasPrefix(queue.Path+".", sched.RootName+".") {
				t.Errorf("the queue %q comes twice, or is outside the tree", queue.Path)
			}
			seen[queue.Path] = true
		}
	})
}
