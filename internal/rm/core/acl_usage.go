package core

import (
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// MayViewUsageIn reports whether a user may see everybody's usage in a queue. An application's view ACL grants nothing here,
// since usage is the sum of many applications.
//
// Usage outlasts queues, and dynamic ones come and go. One that is gone belongs to the administrators of its nearest
// ancestor, who had that right by inheritance.
func (c *Core) MayViewUsageIn(viewer acl.User, queue string) bool {
	for c.sched.QueueAt(queue) == nil && strings.Contains(queue, ".") {
		queue, _ = yarn.SplitQueuePath(queue)
	}
	return !c.rules.Enabled || c.IsAdmin(viewer) || c.administers(viewer, queue)
}

// withViewableAmounts clears the resource-seconds that a user may not see. The shares stay, since they explain a wait.
func (c *Core) withViewableAmounts(levels []sched.RecentUsage, viewer acl.User) []sched.RecentUsage {
	for i := range levels {
		if u := &levels[i]; !u.IsOf(viewer.Name) && !c.MayViewUsageIn(viewer, u.UsedIn()) {
			clear(u.Seconds[:])
		}
	}
	return levels
}
