package rm

import (
	"context"
	"log/slog"

	"heddle/internal/conf"
	"heddle/internal/logagg"
	"heddle/internal/rm/core"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// readSweeper reads the retention of aggregated logs. It gives nil if they are kept for ever.
func readSweeper(c *conf.Config) (*logagg.Sweeper, error) {
	if !c.Reader().Has("yarn.log-aggregation.retain-seconds") {
		return nil, nil
	}
	withHDFS, err := c.With("hdfs-site.xml")
	if err != nil {
		return nil, err
	}
	r := withHDFS.Reader()
	return logagg.ReadSweeper(r), r.Err()
}

// deleteOldLogs runs the sweeper, if there is one. Hadoop: AggregatedLogDeletionService, in MapReduce's history server.
func deleteOldLogs(sweeper *logagg.Sweeper, loop *eventLoop, isLeader func() bool, log *slog.Logger) service.Func {
	return service.ReadyAtOnce(func(ctx context.Context) error {
		if sweeper != nil {
			sweeper.Run(ctx, func(id yarn.AppID) bool { return mayDeleteLogs(loop, isLeader, id) }, log)
		}
		return nil
	})
}

// mayDeleteLogs is true of an application that the core does not hold, unless a new leader may have accepted it.
func mayDeleteLogs(loop *eventLoop, isLeader func() bool, id yarn.AppID) bool {
	var live bool
	loop.read(func(c *core.Core) { live = c.HasApp(id) })
	return !live && isLeader()
}
