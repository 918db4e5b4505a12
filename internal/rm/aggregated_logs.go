package rm

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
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
func (l *aggregatedLogs) read(ctx context.Context, app *yarn.AppReport, node yarn.NodeID, visit func(logagg.Log) error) error {
	if l.err != nil || !l.settings.Enabled {
		return l.err
	}
	dir, err := l.settings.AppDir(app.User, app.ID)
	if err != nil {
		return err
	}
	files, err := dfs.NewPool(l.settings.Files).Open(ctx, l.settings.Root, storage.Credentials{User: app.User})
	if err != nil {
		return err
	}
	defer files.Close()
	entries, err := files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.Mode().IsRegular() || !isLogFileOf(node, entry.Name()) {
			continue
		}
		if err := readLogFile(files, path.Join(dir, entry.Name()), visit); err != nil {
			return err
		}
	}
	return nil
}

// isLogFileOf is true of the node's complete files: its name, alone or followed by an underscore and a time.
func isLogFileOf(node yarn.NodeID, name string) bool {
	return strings.HasPrefix(name+"_", logagg.FileName(node)+"_") && !strings.HasSuffix(name, logagg.TempSuffix)
}

func readLogFile(files storage.FS, name string, visit func(logagg.Log) error) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return logagg.Read(file, func(_ logagg.Header, log logagg.Log) error { return visit(log) })
}
