package sim

import (
	"errors"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rm"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// Config is the part of a ResourceManager's settings that affects scheduling.
type Config struct {
	core   core.Settings
	rules  acl.Rules
	queues sched.Config
}

// LogDefaults are the settings under which a log is played if no configuration is named. Capacity's one queue is first
// come, first served with backfill, once its limits on applications and on AMs are out of the way.
func LogDefaults() []string {
	return []string{
		"yarn.scheduler.capacity.maximum-applications=1000000",
		"yarn.scheduler.capacity.maximum-am-resource-percent=1000000",
	}
}

// ParseConfig reads the settings, and refuses any that the daemon would. Capacity's queues are in queueFile.
func ParseConfig(c *conf.Config, queueFile string) (Config, error) {
	daemon, _, err := rm.ParseSettingsWith(c, queueFile)
	if err != nil {
		return Config{}, err
	}
	wire, err := protocol.ReadSettings(c)
	r := c.Reader()
	config := Config{core: core.ParseSettings(r, wire.Types), rules: acl.ReadRules(r, ""), queues: daemon.Queues()}
	config.core.UsageInterval = 0 // a simulation never restarts
	return config, errors.Join(err, r.Err())
}

// sizes resolves every size in a workload, so that a resource that is not known is refused before the run.
func (c Config) sizes(work *workload.Workload) (map[*workload.Size]yarn.Resource, error) {
	var all []*workload.Size
	for _, n := range work.Nodes {
		all = append(all, n.Size)
	}
	for _, j := range work.Jobs {
		if !j.AM.None {
			all = append(all, j.AM.Size)
		}
		for _, stage := range j.Stages {
			all = append(all, stage.Size)
		}
	}
	sizes := map[*workload.Size]yarn.Resource{}
	types := c.core.Sched.Types
	smallest := c.core.Sched.MinSize
	for i, size := range all {
		r, err := work.Resource(size, types)
		if err != nil {
			return nil, err
		}
		if size.RoundUp {
			r = c.roundUp(r)
		}
		sizes[size] = r
		if i < len(work.Nodes) && !smallest.FitsIn(r) {
			return nil, work.Errorf(size.Line, "give them more, or lower "+c.core.Sched.MinSizeKey(r),
				"these nodes offer %s, less than the smallest container, %s", types.Format(r), types.Format(smallest))
		}
	}
	return sizes, nil
}

// roundUp gives the size of the container that an ask for r gets.
func (c Config) roundUp(r yarn.Resource) yarn.Resource {
	r = r.Max(c.core.Sched.MinSize)
	for i, step := range c.queues.Rules().Step {
		if step > 0 {
			r[i] = (r[i] + step - 1) / step * step
		}
	}
	return r
}

func labelling(work *workload.Workload) yarn.Labelling {
	l := yarn.Labelling{Labels: work.Labels}
	for _, n := range work.Nodes {
		if n.Label != "" {
			l.Nodes = append(l.Nodes, yarn.NodeLabel{Node: yarn.NodeID{Host: n.Host}, Label: n.Label})
		}
	}
	return l
}
