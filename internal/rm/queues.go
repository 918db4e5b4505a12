package rm

import (
	"fmt"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/fifo"
	"heddle/internal/sched"
)

// ClassKey chooses the policy, and CapacityFile holds the queues of the default one.
const (
	ClassKey     = prefix + "scheduler.class"
	CapacityFile = "capacity-scheduler.xml"
)

// loadQueues is the one validator of queue settings, for start-up, refresh and `heddle check`.
func loadQueues(c *conf.Config, settings sched.Settings) (sched.Config, []*conf.Error, error) {
	class, _ := c.Lookup(ClassKey)
	name := strings.TrimSpace(class.Value)
	switch name[strings.LastIndex(name, ".")+1:] {
	case "", "CapacityScheduler", "FairScheduler", "FifoScheduler":
		return fifo.Config{MinSize: settings.MinSize}, nil, nil
	}
	return nil, nil, &conf.Error{
		At: class, Problem: fmt.Sprintf("%q is not a scheduler that Heddle has", name),
		Fix: "name Hadoop's CapacityScheduler, FairScheduler or FifoScheduler",
	}
}

func allocationFile(*conf.Config) string { return "" }
