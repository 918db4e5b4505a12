package sched

import (
	"strings"
	"time"
)

// maxWaits holds by a queue's path, where it is set, how long its applications may wait for their first AM before they
// fail. 0 means for ever.
type maxWaits map[string]time.Duration

// of gives the setting of the queue, or else of its nearest ancestor.
func (w maxWaits) of(path string) (longest time.Duration, setting string) {
	for len(w) > 0 && path != "" {
		if longest, set := w[path]; set {
			return longest, queuePrefix + path + maxWaitSuffix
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
