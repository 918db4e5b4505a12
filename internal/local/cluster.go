// Package local is a whole cluster in one process, on loopback: the real ResourceManager and real NodeManagers, which
// talk over the real protocols. It is behind `heddle local` and `heddle run --local`.
//
// It changes no setting's meaning. It writes a configuration that suits a laptop, puts the user's on top (plan.go), and
// starts the daemons from the result, which clients read too. Everything that the cluster writes is under one
// directory (directory.go), which is either temporary or a --dir that is used again at the next start.
//
// However a cluster ends, it must leave no process and no temporary file behind. These see to that:
//
//   - Every process that the cluster starts inherits a mark, by which it can be found and killed (mark.go).
//   - The user's command runs under a supervisor process, which kills what the command leaves running (supervisor.go).
//   - A watchdog process cleans up if this one is killed (watchdog.go).
//   - If the watchdog is killed too, the next cluster to start cleans up (temporary.go).
//   - The cluster stops if the process that started it dies (parent.go).
package local

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/conf"
	"heddle/internal/listen/peer"
	"heddle/internal/local/jobhistory"
	"heddle/internal/nm/dirs"
	"heddle/internal/rm"
	"heddle/internal/service"
)

// MaxNodes is how many addresses there are from 127.0.0.1 to 127.0.0.254.
const MaxNodes = 254

// Options describe a cluster.
type Options struct {
	Nodes, Racks int
	Conf         string   // a directory of the user's files, if any
	Overrides    []string // key=value, on top of those
	Dir          string   // to keep; if empty, a temporary one is used

	// OwnsProcess says that every process that this one starts belongs to the cluster, and that this program implements
	// CleanUpCommand. The cluster then has a watchdog.
	OwnsProcess bool
}

// Cluster is a running cluster, which must be stopped.
type Cluster struct {
	// Config is what clients need.
	Config *conf.Config
	// Addresses are the ResourceManager's.
	Addresses rm.Addresses

	dir      *directory
	plan     *configPlan
	log      *slog.Logger
	logFile  *os.File
	notices  *slog.Logger
	watchdog *watchdog // nil unless the cluster owns the process

	jobHistory *jobhistory.Server // nil if the user names another

	began   time.Time
	cancel  func()
	stopped chan struct{}
	failure error // of the daemons; set before stopped is closed
}

// WebURL is that of the ResourceManager's pages.
func (c *Cluster) WebURL() string { return c.plan.scheme().URL(c.Addresses.Web) }

// Start returns once every node has registered or been refused. Warnings for the user go to notices, and the daemons'
// log goes to a file. Cancelling ctx stops the start, but not a cluster that has started.
func Start(ctx context.Context, o Options, notices *slog.Logger) (*Cluster, error) {
	sweepTemporaries(notices)
	dir, err := openDirectory(o.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, notices: notices, began: time.Now()}
	if err := c.prepare(o); err != nil {
		return nil, errors.Join(err, c.cleanUp())
	}
	started := c.start(ctx)
	if !started {
		return nil, cmp.Or(c.Close(), ctx.Err())
	}
	if err := c.plan.savePorts(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) prepare(o Options) (err error) {
	if o.OwnsProcess {
		c.watchdog, err = startWatchdog(c.dir)
		if err != nil {
			return err
		}
	}
	c.plan, err = newConfigPlan(o, c.dir, c.notices)
	if err != nil {
		return err
	}
	if err := errors.Join(c.plan.makeDirectories(), c.dir.linkConf(o.Conf), c.dir.writeLog4j(), c.plan.writeRacks()); err != nil {
		return err
	}
	if err := c.dir.writeSparkJarsScript(); err != nil {
		return err
	}
	if err := c.dir.migrateState(); err != nil {
		return err
	}
	c.Config, err = c.plan.write()
	if err != nil {
		return err
	}
	c.logFile, err = openPrivateLog(c.LogFile())
	if err != nil {
		return err
	}
	c.log = slog.New(slog.NewTextHandler(c.logFile, nil))
	return nil
}

func (c *Cluster) start(ctx context.Context) (started bool) {
	var daemons service.Group
	if c.plan.hasHistoryServer() {
		daemons.Add("MapReduce's history server", service.Func(c.runHistoryServer))
	}
	daemons.Add("ResourceManager", service.Func(c.runResourceManager))
	refusals := &refusals{nodes: len(c.plan.hosts)}
	for i := range c.plan.hosts {
		daemons.Add(nodeName(i), &node{cluster: c, index: i, refusals: refusals})
	}
	daemons.Add("applications", service.Func(c.killAtStop))
	daemonCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.cancel = cancel
	c.stopped = make(chan struct{})
	ready := make(chan struct{})
	go func() {
		defer close(c.stopped)
		c.failure = daemons.Run(daemonCtx, func() { close(ready) })
	}()
	select {
	case <-ready:
		return true
	case <-c.stopped:
	case <-ctx.Done():
	}
	return false
}

// runResourceManager runs the ResourceManager as a service. It is ready once the configuration names the ports that the
// system has chosen, and the unfinished applications of the previous run have been killed, unless they are to be recovered.
func (c *Cluster) runResourceManager(ctx context.Context, ready func()) error {
	settings, _, err := rm.ParseSettings(c.Config)
	if err != nil {
		return err
	}
	if err := peer.Supported(); err != nil {
		c.notices.Warn(err.Error() + ", so every user of this machine can run commands as you while the cluster runs")
		settings.AdmitAnyLocalUser()
	}
	settings.SetStateDirFlag("--dir")
	if c.jobHistory != nil {
		settings.FixFinalTrackingURLs(c.jobHistory.FixLink)
	}
	manager := rm.New(settings, c.log)
	return runThen(ctx, manager, ready, func(ctx context.Context) (err error) {
		c.Addresses = manager.Addresses()
		c.plan.fixAddresses(c.Addresses)
		c.Config, err = c.plan.write()
		if err != nil {
			return err
		}
		if err := c.plan.writeSkeinConf(); err != nil {
			return err
		}
		return c.killInterrupted(ctx)
	})
}

// runThen runs a daemon. Once the daemon is ready it calls step, and calls ready if that succeeds.
func runThen(ctx context.Context, daemon service.Service, ready func(), step func(context.Context) error) error {
	if err := daemon.Init(); err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		return daemon.Run(ctx, func() {
			both.Go(func() error {
				err := step(ctx)
				if err == nil {
					ready()
				}
				return err
			})
		})
	})
	return both.Wait()
}

// Dir holds all of the cluster's files.
func (c *Cluster) Dir() string { return c.dir.path }

// ConfDir holds the configuration for clients.
func (c *Cluster) ConfDir() string { return c.dir.join(confDir) }

// StagingDir is where clients stage their files.
func (c *Cluster) StagingDir() string { return c.dir.join(workDir, stagingDir) }

// LogFile is where the daemons log.
func (c *Cluster) LogFile() string { return c.dir.join(logFile) }

// Stopped is closed when the daemons have stopped, as they all do if one fails.
func (c *Cluster) Stopped() <-chan struct{} { return c.stopped }

// Keep makes a temporary directory's configuration and logs survive Close, the watchdog and the clean-up of later runs.
func (c *Cluster) Keep() error {
	if !c.dir.temporary {
		return nil
	}
	return os.WriteFile(c.dir.join(keepLogsFile), nil, 0o600)
}

// stop ends every container and daemon.
func (c *Cluster) stop() {
	c.cancel()
	<-c.stopped
}

// Close stops the cluster, and removes its directory if that is temporary. It returns the failure of a daemon, if any.
func (c *Cluster) Close() error {
	c.stop()
	keepErr := c.keepWaitingLogs()
	return errors.Join(c.failure, keepErr, c.logFile.Close(), c.cleanUp())
}

// keepWaitingLogs keeps a temporary directory's logs if the nodes have stopped before they could aggregate some.
func (c *Cluster) keepWaitingLogs() error {
	if !c.dir.temporary {
		return nil
	}
	logs := os.DirFS(c.dir.join(logsDir))
	records, _ := fs.Glob(logs, "*/application_*/"+dirs.AggregationRecord) // the pattern is valid
	for _, record := range records {
		if containers, _ := fs.Glob(logs, path.Dir(record)+"/container_*"); len(containers) > 0 {
			c.notices.Warn("logs that could not be aggregated are kept in " + c.dir.join(logsDir))
			return c.Keep()
		}
	}
	return nil
}

// cleanUp stops the watchdog last, so that it can finish the work if this process is killed meanwhile.
func (c *Cluster) cleanUp() error {
	if c.watchdog == nil {
		return c.dir.close()
	}
	defer c.watchdog.stop()
	if err := c.watchdog.killProcesses(); err != nil {
		c.notices.Warn(err.Error())
	}
	return c.dir.close()
}
