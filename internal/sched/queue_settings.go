package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// These settings of a queue are the engine's, and not a policy's. For root.etl they begin with heddle.queue.root.etl.
// Hadoop has none of them.
const (
	queuePrefix    = "heddle.queue."
	maxWaitSuffix  = ".max-wait-ms"
	halfLifeSuffix = ".usage-half-life"

	day             = 24 * time.Hour
	longestHalfLife = 366 * day
)

type queueSettings struct {
	maxWaits  maxWaits
	halfLives map[string]time.Duration // by path; the queues beneath do not inherit them
}

type configWithQueueSettings struct {
	Config
	queueSettings
}

// WithQueueSettings adds the queues' maximum waits and usage half-lives to a policy's settings, so that they are refreshed
// and shown with them.
func WithQueueSettings(config Config, r *conf.Reader) Config {
	settings := queueSettings{maxWaits: maxWaits{}, halfLives: map[string]time.Duration{}}
	var queues []QueueSummary
	for _, key := range r.Names(queuePrefix) {
		dot := strings.LastIndex(key, ".")
		suffix := key[dot:]
		if dot < len(queuePrefix) || suffix != maxWaitSuffix && suffix != halfLifeSuffix || r.String(key, "") == "" {
			continue
		}
		if queues == nil {
			queues = config.Describe(yarn.Resource{})
		}
		path := key[len(queuePrefix):dot]
		if suffix == maxWaitSuffix {
			settings.maxWaits[path] = r.Millis(key, 0, 0)
		} else if config.Rules().Name == FifoScheduler {
			r.Warn(key, "ignored, since FifoScheduler serves applications strictly in order", "use CapacityScheduler or FairScheduler")
			continue
		} else if halfLife := readHalfLife(r, key); halfLife > 0 {
			settings.halfLives[path] = halfLife
			warnOfOnlyChild(r, key, path, queues)
		}
		if !slices.ContainsFunc(queues, func(q QueueSummary) bool { return q.Path == path }) {
			r.Warn(key, "no configured queue has this path, so it holds only for one that is made on demand", "write the full path, from root")
		}
	}
	if len(settings.maxWaits)+len(settings.halfLives) == 0 {
		return config
	}
	return configWithQueueSettings{config, settings}
}

// readHalfLife gives 0 for none. It wants a unit, since a bare number could be meant as anything from milliseconds to days.
func readHalfLife(r *conf.Reader, key string) time.Duration {
	const fix = "write one from 1s to 366d, such as 12h or 7d, or 0 for none"
	text := r.String(key, "")
	if text != "0" && strings.TrimFunc(text, unicode.IsDigit) == "" {
		r.Fail(key, fmt.Sprintf("%.40q has no unit", text), fix)
		return 0
	}
	halfLife := r.TimeDuration(key, 0, 0)
	if halfLife > 0 && halfLife < time.Second || halfLife > longestHalfLife {
		r.Fail(key, fmt.Sprintf("%.40q is out of range", text), fix)
		return 0
	}
	return halfLife
}

// warnOfOnlyChild catches a half-life on root that was meant for the users of its one leaf.
func warnOfOnlyChild(r *conf.Reader, key, path string, queues []QueueSummary) {
	beneath := slices.DeleteFunc(slices.Clone(queues), func(q QueueSummary) bool { return !strings.HasPrefix(q.Path, path+".") })
	if len(beneath) != 1 {
		return
	}
	if childKey := queuePrefix + beneath[0].Path + halfLifeSuffix; r.String(childKey, "") == "" {
		r.Warn(key, "this orders the children of "+path+", and only one is configured", "to order the users of that queue, set "+childKey)
	}
}

func formatHalfLife(halfLife time.Duration) string {
	switch {
	case halfLife%day == 0:
		return fmt.Sprintf("%dd", halfLife/day)
	case halfLife%time.Hour == 0:
		return fmt.Sprintf("%dh", halfLife/time.Hour)
	}
	return halfLife.String()
}

func (c configWithQueueSettings) Describe(cluster yarn.Resource) []QueueSummary {
	queues := c.Config.Describe(cluster)
	for i, q := range queues {
		if longest, _ := c.maxWaits.of(q.Path); longest > 0 {
			queues[i].Limits = append(queues[i].Limits, Limit{"longest wait", longest.String()})
		}
		if halfLife := c.halfLives[q.Path]; halfLife > 0 {
			queues[i].Limits = append(queues[i].Limits, Limit{"usage half-life", formatHalfLife(halfLife)})
		}
	}
	return queues
}

// splitQueueSettings undoes WithQueueSettings.
func splitQueueSettings(config Config) (Config, queueSettings) {
	if c, ok := config.(configWithQueueSettings); ok {
		return c.Config, c.queueSettings
	}
	return config, queueSettings{}
}

// maxWaits holds by a queue's path, where it is set, how long its applications may wait for their first AM before they
// fail. 0 means for ever.
type maxWaits map[string]time.Duration

// of gives the setting of the queue, or else of its nearest ancestor.
func (w maxWaits) of(path string) (longest time.Duration, setting string) {
	for len(w) > 0 && path != "" {
		if longest, set := w[path]; set {
			return longest, queuePrefix + path + maxWaitSuffix
		}
		path, _ = yarn.SplitQueuePath(path)
	}
	return 0, ""
}

// MaxWait is how long an application in q may wait to start, 0 for ever, and the setting that says so.
func (s *Scheduler) MaxWait(q *Queue) (longest time.Duration, setting string) {
	return s.maxWaits.of(q.Path)
}

// HasMaxWaits reports whether any queue has a maximum wait.
func (s *Scheduler) HasMaxWaits() bool { return len(s.maxWaits) > 0 }
