// Package logs does log aggregation: it moves an application's logs from a node to the cluster's file system, where
// `yarn logs` reads them.
//
// A node reads Settings, and if they are Enabled makes one Aggregator. When an application has ended and its last
// container is gone, and for every other application when the node stops, it calls, in a goroutine:
//
//	report := aggregator.Aggregate(ctx, app) // when ctx ends, the upload has shutdownGrace to finish
//
// It sends the report with a heartbeat, and deletes the local logs at once only if the status is yarn.LogsSucceeded.
// Hadoop: AppLogAggregatorImpl.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"path"
	"time"

	"golang.org/x/sync/semaphore"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/logagg"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// shutdownGrace is how long uploads may go on once the node has been told to stop.
const shutdownGrace = 10 * time.Second

// Hadoop's permissions: anyone may make a folder in the root, and only its user and group may look inside.
const (
	rootMode   = fs.ModeSticky | 0o777
	folderMode = 0o770
	fileMode   = 0o640
)

// Settings say whether, where and how a node aggregates.
type Settings struct {
	logagg.Settings
	user     string // the node's, who makes the root
	compress bool
	parallel int64
}

// ReadSettings needs hdfs-site.xml among r's files.
func ReadSettings(r *conf.Reader) Settings {
	const keyCodec = "yarn.nodemanager.log-aggregation.compression-type"
	codec := r.String(keyCodec, "none")
	if codec != "none" && codec != "gz" {
		r.Warn(keyCodec, "logs are compressed with gz, not "+codec, "use gz or none")
	}
	return Settings{
		Settings: logagg.ReadSettings(r),
		user:     r.String("user.name", "${user.name}"),
		compress: codec != "none",
		parallel: r.Int64("yarn.nodemanager.logaggregation.threadpool-size-max", 100, 1, math.MaxInt32),
	}
}

// App is an application whose containers no longer write on this node.
type App struct {
	dirs.Owner
	ACLs    yarn.AppACLs
	Context yarn.LogAggregationContext // from a container's token
	LogDirs dirs.Roots                 // including those that are full, which still have their logs
}

// An Aggregator uploads one node's logs.
type Aggregator struct {
	settings    Settings
	node        yarn.NodeID
	files       *dfs.Pool
	uploadSlots *semaphore.Weighted
	log         *slog.Logger
}

// NewAggregator makes a node's aggregator. It contacts no file system yet.
func NewAggregator(settings Settings, node yarn.NodeID, log *slog.Logger) *Aggregator {
	return &Aggregator{
		settings: settings, node: node, log: log,
		files: dfs.NewPool(settings.Files), uploadSlots: semaphore.NewWeighted(settings.parallel),
	}
}

// Aggregate uploads an application's logs as one file, once fewer than the maximum of uploads are under way. It deletes
// nothing on the node.
func (a *Aggregator) Aggregate(ctx context.Context, app App) yarn.LogReport {
	ctx, done := withGrace(ctx)
	defer done()
	if err := a.aggregate(ctx, app); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		a.log.Warn("cannot aggregate logs, which stay on the node", "application", app.App, "error", err)
		return yarn.LogReport{App: app.App, Status: yarn.LogsFailed,
			Diagnostics: fmt.Sprintf("%s cannot aggregate logs to %s: %v", a.node, dfs.Describe(a.settings.Root), err)}
	}
	return yarn.LogReport{App: app.App, Status: yarn.LogsSucceeded}
}

// withGrace returns a context that ends shutdownGrace after its parent.
func withGrace(parent context.Context) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		select {
		case <-time.After(shutdownGrace):
			cancel(errors.New("the node stopped before the upload had finished"))
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (a *Aggregator) aggregate(ctx context.Context, app App) error {
	if err := a.uploadSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.uploadSlots.Release(1)
	if app.Context.PolicyClass != "" {
		a.log.Warn("every container's logs are aggregated, whatever the policy", "application", app.App, "policy", app.Context.PolicyClass)
	}
	if app.Context.RolledInclude != "" {
		a.log.Warn("no logs were aggregated while the application ran, whatever its pattern for rolled logs",
			"application", app.App, "pattern", app.Context.RolledInclude)
	}
	dir, err := a.settings.AppDir(app.User, app.App)
	if err != nil {
		return err
	}
	var missed readErrors
	sources, err := selectLogs(app, &missed)
	if err != nil || len(sources) == 0 {
		return cmp.Or(err, missed.first)
	}
	files, err := a.files.Open(ctx, a.settings.Root, storage.Credentials{User: app.User})
	if err != nil {
		return err
	}
	defer files.Close()
	if err := a.makeFolder(ctx, files, dir); err != nil {
		return err
	}
	err = a.publish(files, dir, func(out io.Writer) error { return a.write(ctx, out, app, sources, &missed) })
	return cmp.Or(err, missed.err())
}

func (a *Aggregator) makeFolder(ctx context.Context, files storage.FS, dir string) error {
	root := a.settings.Root
	_, err := files.Stat(root.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = a.makeRoot(ctx, root)
	}
	if err != nil {
		return err
	}
	return files.MkdirAll(dir, folderMode)
}

func (a *Aggregator) makeRoot(ctx context.Context, root yarn.URL) error {
	files, err := a.files.Open(ctx, root, storage.Credentials{User: a.settings.user})
	if err != nil {
		return err
	}
	defer files.Close()
	if err := files.MkdirAll(path.Dir(root.Path), 0o755); err != nil {
		return err
	}
	return files.MkdirAll(root.Path, rootMode)
}

// publish writes the node's file, under a name that no earlier one has.
func (a *Aggregator) publish(files storage.FS, dir string, write func(io.Writer) error) error {
	name := path.Join(dir, logagg.FileName(a.node))
	if _, err := files.Stat(name); err == nil { // from before a restart of the node
		name = fmt.Sprint(name, "_", time.Now().UnixMilli())
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return files.Publish(name, fileMode, write)
}

func (a *Aggregator) write(ctx context.Context, out io.Writer, app App, sources []source, missed *readErrors) error {
	w := logagg.NewWriter(out, logagg.Header{Owner: app.User, ACLs: app.ACLs}, a.settings.compress)
	for _, s := range sources {
		if err := s.copyTo(ctx, w, missed); err != nil {
			return err
		}
	}
	return w.Close()
}
