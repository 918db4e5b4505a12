package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A BriefWait is the part of a sched.Wait that fits in a row of a list.
type BriefWait struct {
	Reason sched.Reason
	Start  time.Time
}

// BriefWaits has each application that has a reason to wait. It may be ACCEPTED or RUNNING.
func (c *Core) BriefWaits(now time.Time, lock sched.ReadLock) map[yarn.AppID]BriefWait {
	waits := map[yarn.AppID]BriefWait{}
	for _, a := range c.apps {
		if w := a.wait(now); w.Reason != sched.NotWaiting {
			waits[a.ID] = BriefWait{w.Reason, w.Start}
		}
		lock.Yield()
	}
	return waits
}
