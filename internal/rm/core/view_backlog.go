package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// LongestAMWaits gives, for each leaf queue in which an attempt is waiting for its AM's container, the longest such wait so far.
func (c *Core) LongestAMWaits(now time.Time, lock sched.ReadLock) map[string]time.Duration {
	longest := map[string]time.Duration{}
	for _, a := range c.apps {
		if a.live() && a.attempt.State == yarn.AttemptScheduled {
			queue := a.schedApp.Queue.Path
			longest[queue] = max(longest[queue], a.amWait(now))
		}
		lock.Yield()
	}
	return longest
}

// StaleNodes counts the running nodes that get no containers because they have missed their heartbeats.
func (c *Core) StaleNodes(lock sched.ReadLock) (count int) {
	for _, n := range c.nodes.byID {
		if n.stale && n.state == yarn.NodeRunning {
			count++
		}
		lock.Yield()
	}
	return count
}
