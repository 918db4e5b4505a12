package sched

import (
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// A queue's maximum wait is how long its applications may wait for their first AM before they fail. For the queue
// root.etl it is heddle.queue.root.etl.max-wait-ms, under any policy. Hadoop has no such setting.
const (
	maxWaitPrefix = "heddle.queue."
	maxWaitSuffix = ".max-wait-ms"
)

// maxWaits holds the maximum wait by a queue's path, where it is set. 0 means none.
type maxWaits map[string]time.Duration

// of gives the setting of the queue, or else of its nearest ancestor.
func (w maxWaits) of(path string) (longest time.Duration, setting string) {
	for len(w) > 0 && path != "" {
		if longest, set := w[path]; set {
			return longest, maxWaitPrefix + path + maxWaitSuffix
		}
		path = path[:max(strings.LastIndex(path, "."), 0)]
	}
	return 0, ""
}

// MaxWait is how long an application in q may wait to start, 0 for ever, and the setting that says so.
func (s *Scheduler) MaxWait(q *Queue) (longest time.Duration, setting string) {
	return s.maxWaits.of(q.Path)
}

// HasMaxWaits reports whether any queue has a maximum wait.
func (s *Scheduler) HasMaxWaits() bool { return len(s.maxWaits) > 0 }

type configWithMaxWaits struct {
	Config
	waits maxWaits
}

// WithMaxWaits adds the queues' maximum waits to a policy's settings, so that they are refreshed and shown with them.
func WithMaxWaits(config Config, r *conf.Reader) Config {
	waits := maxWaits{}
	var queues []QueueSummary
	for _, key := range r.Names(maxWaitPrefix) {
		path, ours := strings.CutSuffix(strings.TrimPrefix(key, maxWaitPrefix), maxWaitSuffix)
		if !ours || r.String(key, "") == "" {
			continue
		}
		if queues == nil {
			queues = config.Describe(yarn.Resource{})
		}
		waits[path] = r.Millis(key, 0, 0)
		if !slices.ContainsFunc(queues, func(q QueueSummary) bool { return q.Path == path }) {
			r.Warn(key, "no configured queue has this path, so it holds only for one that is made on demand", "write the full path, from root")
		}
	}
	if len(waits) == 0 {
		return config
	}
	return configWithMaxWaits{config, waits}
}

func (c configWithMaxWaits) Describe(cluster yarn.Resource) []QueueSummary {
	queues := c.Config.Describe(cluster)
	for i, q := range queues {
		if longest, _ := c.waits.of(q.Path); longest > 0 {
			queues[i].Limits = append(queues[i].Limits, Limit{"longest wait", longest.String()})
		}
	}
	return queues
}

// splitMaxWaits undoes WithMaxWaits.
func splitMaxWaits(config Config) (Config, maxWaits) {
	if c, ok := config.(configWithMaxWaits); ok {
		return c.Config, c.waits
	}
	return config, nil
}
