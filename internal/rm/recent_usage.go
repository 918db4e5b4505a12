package rm

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The scheduler counts recent usage itself, and stores none. It begins from the hourly rows of accounting: at each start or
// takeover, and when a refresh sets a half-life or changes one.

// readPastUsage gives the stored usage for the half-lives that are new since the previous settings, which may be nil. It reads
// nothing and returns nil if there are none. If the store fails, scheduling goes on without what could not be read.
func readPastUsage(
	queues, previous sched.Config, types yarn.ResourceTypes, rows func(since time.Time) iter.Seq2[[]core.UsageRow, error], log *slog.Logger,
) *sched.PastUsage {
	past := sched.NewPastUsage(queues, previous, time.Now())
	if past == nil {
		return nil
	}
	gpu, hasGPUs := types.Index(yarn.GPUName)
	for page, err := range rows(past.Since().Truncate(time.Hour)) {
		if err != nil {
			log.Warn("Some stored usage will not count toward the queues' usage half-lives", "error", err)
			break
		}
		for i := range page {
			row := &page[i]
			seconds := [yarn.Dimensions]float64{yarn.Memory: row.Allocated.MemorySeconds, yarn.VCores: row.Allocated.VCoreSeconds}
			if hasGPUs {
				seconds[gpu] = row.Allocated.GPUSeconds
			}
			past.Add(row.Queue, row.User, row.Start, row.Start.Add(row.Span), seconds)
		}
	}
	return past
}

// restoreUsage is for a core that has taken no turn.
func (a *activeServices) restoreUsage(c *core.Core) {
	rows := func(since time.Time) iter.Seq2[[]core.UsageRow, error] { return a.store.Usage(since, time.Time{}, nil) }
	c.RestoreUsage(readPastUsage(a.settings.queues, nil, a.settings.types(), rows, a.log))
}

// reconfiguration is the input that applies queues in place of a.queues. It needs a.mu.
func (a *adminService) reconfiguration(ctx context.Context, queues sched.Config) core.Reconfigure {
	rows := func(since time.Time) iter.Seq2[[]core.UsageRow, error] {
		return a.reader.usage(ctx, since, time.Time{})
	}
	return core.Reconfigure{Queues: queues, Past: readPastUsage(queues, a.queues, a.sched.Types, rows, a.log)}
}
