package rm

import (
	"context"
	"iter"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
)

// usageWriteWait is how long a read of usage waits for the writes that are under way. On a failing disk it goes on without them.
const usageWriteWait = 2 * time.Second

// usage yields the rows of store.Usage, with running applications counted up to now. It applies no ACL.
func (r *clusterReader) usage(ctx context.Context, since, until time.Time) iter.Seq2[[]core.UsageRow, error] {
	return r.store.Usage(since, until, func() (unsaved core.UnsavedUsage) {
		r.loop.scan(func(c *core.Core, lock sched.ReadLock) { unsaved = c.UnsavedUsage(time.Now(), lock) })
		waiting, giveUp := context.WithTimeout(ctx, usageWriteWait)
		defer giveUp()
		_, _ = callBy(waiting, r.loop, r.loop.events.Send, core.AwaitWrites{}, waiting.Done())
		return unsaved
	})
}
