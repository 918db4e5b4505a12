package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// WaitingIDs lists, in no order, the applications that have a reason to wait. They may be ACCEPTED or RUNNING.
func (c *Core) WaitingIDs(now time.Time, lock sched.ReadLock) (ids []yarn.AppID) {
	for _, a := range c.apps {
		if a.wait(now).Reason != sched.NotWaiting {
			ids = sched.Append(lock, ids, a.ID)
		}
		lock.Yield()
	}
	return ids
}
