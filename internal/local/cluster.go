// Package local is a whole cluster in one process, on loopback: the real ResourceManager and real nodes, which talk
// over the real protocols.
//
// It changes no setting's meaning. It writes a configuration that suits a laptop, puts the user's on top, and starts
// the daemons from the result, which clients read too. Everything that the cluster writes is under one directory.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"heddle/internal/conf"
	"heddle/internal/nm"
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
}

// Cluster is a running cluster, which must be stopped.
type Cluster struct {
	// Config is what clients need.
	Config *conf.Config
	// Addresses are the ResourceManager's.
	Addresses rm.Addresses

	dir     *directory
	plan    *plan
	log     *slog.Logger
	logFile *os.File

	cancel  func()
	stopped chan struct{}
	failure error // of the daemons; set before stopped is closed
}

// Start returns once every node has registered. Warnings about the user's settings go to notices; all else that the
// daemons have to say goes to a file. Ending ctx stops the start, but not a cluster that has started.
func Start(ctx context.Context, o Options, notices *slog.Logger) (*Cluster, error) {
	dir, err := openDirectory(o.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	if err := c.prepare(o, notices); err != nil {
		return nil, errors.Join(err, dir.close())
	}
	if !c.start(ctx) {
		return nil, cmp.Or(c.Close(), ctx.Err())
	}
	return c, nil
}

func (c *Cluster) prepare(o Options, notices *slog.Logger) (err error) {
	if c.plan, err = newPlan(o, c.dir, notices); err != nil {
		return err
	}
	if err := errors.Join(c.dir.linkConf(o.Conf), c.dir.writeLog4j(), c.plan.writeRacks()); err != nil {
		return err
	}
	if c.Config, err = c.plan.write(); err != nil {
		return err
	}
	if c.logFile, err = os.OpenFile(c.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
		return err
	}
	c.log = slog.New(slog.NewTextHandler(c.logFile, nil))
	return nil
}

func (c *Cluster) start(ctx context.Context) (started bool) {
	var daemons service.Group
	daemons.Add("ResourceManager", service.Func(c.runResourceManager))
	for i := range c.plan.hosts {
		daemons.Add(nodeName(i), service.Func(func(ctx context.Context, ready func()) error { return c.runNode(ctx, i, ready) }))
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.cancel, c.stopped = cancel, make(chan struct{})
	ready := make(chan struct{})
	go func() {
		defer close(c.stopped)
		c.failure = daemons.Run(life, func() { close(ready) })
	}()
	select {
	case <-ready:
		return true
	case <-c.stopped:
	case <-ctx.Done():
	}
	return false
}

// runResourceManager is ready once the configuration names the ports that the system has chosen.
func (c *Cluster) runResourceManager(ctx context.Context, ready func()) error {
	settings, _, err := rm.ParseSettings(c.Config)
	if err != nil {
		return err
	}
	manager := rm.New(settings, c.log)
	return runThen(ctx, manager, ready, func(context.Context) (err error) {
		c.Addresses = manager.Addresses()
		c.plan.fixAddresses(c.Addresses)
		c.Config, err = c.plan.write()
		return err
	})
}

// runNode is ready once the node has registered.
func (c *Cluster) runNode(ctx context.Context, i int, ready func()) error {
	config, err := c.plan.nodeConfig(i)
	if err != nil {
		return err
	}
	settings, err := nm.ParseSettings(config)
	if err != nil {
		return err
	}
	settings.Env = c.sharedEnv()
	node := nm.New(settings, c.log)
	return runThen(ctx, node, ready, func(ctx context.Context) error {
		select {
		case <-node.Registered():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// runThen runs a daemon, and is ready only after one more step.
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

func nodeName(i int) string { return fmt.Sprint("node", i+1) }

// Dir holds all of the cluster's files.
func (c *Cluster) Dir() string { return c.dir.path }

// ConfDir holds the configuration for clients.
func (c *Cluster) ConfDir() string { return c.dir.join(confDir) }

// LogFile is where the daemons log.
func (c *Cluster) LogFile() string { return c.dir.join(logFile) }

// Stopped is closed when the daemons have stopped, as they all do if one fails.
func (c *Cluster) Stopped() <-chan struct{} { return c.stopped }

// Keep saves a temporary directory's configuration and logs from Close.
func (c *Cluster) Keep() { c.dir.keepLogs = true }

// stop ends every container and daemon.
func (c *Cluster) stop() {
	c.cancel()
	<-c.stopped
}

// Close stops the cluster, and removes its directory if that is temporary. It returns the failure of a daemon, if any.
func (c *Cluster) Close() error {
	c.stop()
	return errors.Join(c.failure, c.logFile.Close(), c.dir.close())
}
