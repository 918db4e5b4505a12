package sched

import (
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// The longest wait of the queue root.etl is heddle.queue.root.etl.max-wait-ms, under any policy.
const (
	maxWaitPrefix = "heddle.queue."
	maxWaitSuffix = ".max-wait-ms"
)

// maxWaits is the longest wait by a queue's path, where it is set. 0 means none.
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

type configWithWaits struct {
	Config
	waits maxWaits
}

// WithMaxWaits adds the queues' longest waits to a policy's settings, so that they are refreshed and shown with them.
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
	return configWithWaits{config, waits}
}

func (c configWithWaits) Describe(cluster yarn.Resource) []QueueSummary {
	queues := c.Config.Describe(cluster)
	for i, q := range queues {
		if longest, _ := c.waits.of(q.Path); longest > 0 {
			queues[i].Limits = append(queues[i].Limits, Limit{"longest wait", longest.String()})
		}
	}
	return queues
}

func withoutWaits(config Config) (Config, maxWaits) {
	if c, ok := config.(configWithWaits); ok {
		return c.Config, c.waits
	}
	return config, nil
}
