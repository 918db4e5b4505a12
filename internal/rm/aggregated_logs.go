package rm

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

// aggregatedLogs is where the web pages find the logs that nodes have aggregated.
type aggregatedLogs struct {
	settings logagg.Settings
	err      error // a fault in those settings; it stops no daemon, and is shown on the page that needs them
}

func readAggregatedLogs(c *conf.Config) aggregatedLogs {
	withHDFS, err := c.With("hdfs-site.xml")
	if err != nil {
		return aggregatedLogs{err: err}
	}
	r := withHDFS.Reader()
	settings := logagg.ReadSettings(r)
	return aggregatedLogs{settings: settings, err: r.Err()}
}

// read visits the logs that one node has aggregated for an application, if there are any. It reads as the application's
// owner, so the caller must have applied the application's ACLs.
func (l *aggregatedLogs) read(ctx context.Context, app *yarn.AppReport, node yarn.NodeID, visit func(logagg.StoredLog) error) error {
	if l.err != nil || !l.settings.Enabled {
		return l.err
	}
	folder, err := l.settings.OpenFolder(ctx, dfs.NewPool(l.settings.Files), app.User, app.ID)
	if err != nil {
		return err
	}
	defer folder.Close()
	files, _, err := folder.List(logagg.OfNode(node))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	unreadable, err := folder.Visit(files, visit)
	return cmp.Or(err, cmp.Or(unreadable...))
}
