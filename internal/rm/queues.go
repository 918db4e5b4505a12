package rm

import (
	"fmt"
	"strings"

	"heddle/internal/capacity"
	"heddle/internal/conf"
	"heddle/internal/fair"
	"heddle/internal/fifo"
	"heddle/internal/sched"
)

// ClassKey chooses the policy, and CapacityFile holds the queues of the default one.
const (
	ClassKey     = prefix + "scheduler.class"
	CapacityFile = "capacity-scheduler.xml"
)

// loadQueues is the one validator of queue settings, for start-up, refresh and `heddle check`.
func loadQueues(c *conf.Config, capacityFile string, settings sched.Settings) (sched.Config, []*conf.Error, error) {
	_, name := schedulerClass(c)
	partitioned := name == "" || name == "CapacityScheduler"
	if partitioned {
		var err error
		if c, err = c.With(capacityFile); err != nil {
			return nil, nil, err
		}
	}
	queues, warnings, err := loadPolicy(c, settings)
	if err != nil {
		return nil, warnings, err
	}
	r := c.Reader()
	if settings.Labels && !partitioned {
		r.Warn(sched.LabelsKey, name+" has no partitions, as in Hadoop, so labels are kept but do not affect scheduling", "use CapacityScheduler")
	}
	queues = sched.WithMaxWaits(queues, r)
	return queues, append(warnings, r.Warnings()...), r.Err()
}

func loadPolicy(c *conf.Config, settings sched.Settings) (sched.Config, []*conf.Error, error) {
	class, name := schedulerClass(c)
	switch name {
	case "", "CapacityScheduler":
		return capacity.Load(c, settings)
	case "FairScheduler":
		return fair.Load(c, settings)
	case "FifoScheduler":
		return fifo.Config{MinSize: settings.MinSize}, nil, nil
	}
	return nil, nil, &conf.Error{
		At: class, Problem: fmt.Sprintf("%q is not a scheduler that Heddle has", class.Value),
		Fix: "name Hadoop's CapacityScheduler, FairScheduler or FifoScheduler",
	}
}

// schedulerClass gives the setting, and the class's name without its package.
func schedulerClass(c *conf.Config) (conf.Property, string) {
	class, _ := c.Lookup(ClassKey)
	name := strings.TrimSpace(class.Value)
	return class, name[strings.LastIndex(name, ".")+1:]
}

// allocationFile is Fair's file, or "" under another policy.
func allocationFile(c *conf.Config) string {
	if _, name := schedulerClass(c); name == "FairScheduler" {
		return fair.AllocationFile(c)
	}
	return ""
}
