package rm

import (
	"context"

	"heddle/internal/conf"
	"heddle/internal/logagg"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// readSweeper reads the retention of aggregated logs, which Hadoop leaves to MapReduce's history server.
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

func (d *activeServices) sweepLogs(ctx context.Context, ready func()) error {
	if ready(); d.settings.sweeper != nil {
		d.settings.sweeper.Run(ctx, d.hasEnded, d.log)
	}
	return nil
}

// hasEnded is true of an application that is not known, unless a successor may know it.
func (d *activeServices) hasEnded(id yarn.AppID) (ended bool) {
	d.loop.read(func(c *core.Core) { ended = !c.Holds(id) })
	return ended && d.inOffice()
}
