package rm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity"
	"heddle/internal/sched/fair"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// ClassKey chooses the policy, and CapacityFile holds the queues of the default one.
const (
	ClassKey     = prefix + "scheduler.class"
	CapacityFile = "capacity-scheduler.xml"
)

// queueSettingPrefixes are the prefixes of settings that are read only once a scheduler has loaded.
var queueSettingPrefixes = []string{
	"heddle.queue.", "yarn.scheduler.capacity.", "yarn.scheduler.queue-placement-rules.",
	prefix + "scheduler.monitor.", prefix + "monitor.capacity.",
}

// loadQueues is the one validator of queue settings, for start-up, refresh and `heddle check`.
func loadQueues(c *conf.Config, capacityFile string, settings sched.Settings) (sched.Config, []*conf.Error, error) {
	_, name := schedulerClass(c)
	isCapacity := name == sched.CapacityScheduler
	var fileErr error
	if isCapacity {
		var withQueues *conf.Config
		withQueues, fileErr = c.With(capacityFile)
		if fileErr == nil {
			c = withQueues
		}
	}
	queues, warnings, err := loadPolicy(c, settings) // even without the file, to report the errors in the other files
	err = errors.Join(fileErr, err)
	if err != nil {
		for _, unread := range queueSettingPrefixes {
			c.Prefix(unread) // marks them as read, so that conf.Audit does not call them unknown
		}
		return nil, warnings, err
	}
	r := c.Reader()
	if settings.Labels && !isCapacity {
		r.Warn(sched.LabelsKey, name+" has no partitions, as in Hadoop, so labels are kept but do not affect scheduling", "use CapacityScheduler")
	}
	if !isCapacity {
		warnOfCapacityPreemption(r, name)
	}
	if len(settings.Types) > 0 && !queues.Rules().AllDimensions {
		warnOfUncountedTypes(r, settings.Types, isCapacity)
	}
	queues = sched.WithQueueSettings(queues, r)
	return queues, append(warnings, r.Warnings()...), r.Err()
}

// warnOfCapacityPreemption names the Capacity Scheduler's preemption settings, which do nothing under another scheduler.
func warnOfCapacityPreemption(r *conf.Reader, scheduler string) {
	fix := "remove it, or use CapacityScheduler"
	if scheduler == sched.FairScheduler {
		fix = "remove it, and use yarn.scheduler.fair.preemption"
	}
	for _, key := range slices.Concat(r.Names(prefix+"scheduler.monitor."), r.Names(prefix+"monitor.capacity.")) {
		if !strings.EqualFold(r.String(key, ""), "false") {
			r.Warn(key, "ignored, since it is for preemption under CapacityScheduler, not "+scheduler, fix)
		}
	}
}

// warnOfUncountedTypes is for a policy that counts memory alone: as in Hadoop, it drops the rest of each request.
func warnOfUncountedTypes(r *conf.Reader, types yarn.ResourceTypes, isCapacity bool) {
	fix := "use FairScheduler, or CapacityScheduler with DominantResourceCalculator"
	if isCapacity {
		fix = "set yarn.scheduler.capacity.resource-calculator to org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
	}
	r.Warn("yarn.resource-types", "the scheduler counts only memory, so no container is granted "+strings.Join(types, " or "), fix)
}

func loadPolicy(c *conf.Config, settings sched.Settings) (sched.Config, []*conf.Error, error) {
	class, name := schedulerClass(c)
	switch name {
	case sched.CapacityScheduler:
		return capacity.Load(c, settings)
	case sched.FairScheduler:
		return fair.Load(c, settings)
	case sched.FifoScheduler:
		return fifo.Config{MinSize: settings.MinSize}, nil, nil
	}
	return nil, nil, &conf.Error{
		At: class, Problem: fmt.Sprintf("%q is not a scheduler that Heddle has", class.Value),
		Fix: "name Hadoop's CapacityScheduler, FairScheduler or FifoScheduler",
	}
}

// schedulerClass gives the setting, and the class's name without its package, or the default's.
func schedulerClass(c *conf.Config) (conf.Property, string) {
	class, _ := c.Lookup(ClassKey)
	name := strings.TrimSpace(class.Value)
	return class, cmp.Or(name[strings.LastIndex(name, ".")+1:], sched.CapacityScheduler)
}

// allocationFile is the path of the Fair Scheduler's file, or "" under another scheduler.
func allocationFile(c *conf.Config) string {
	if _, name := schedulerClass(c); name == sched.FairScheduler {
		return fair.AllocationFile(c)
	}
	return ""
}
