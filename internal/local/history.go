package local

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"heddle/internal/client"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const (
	diagnosticsStopped = "Killed because heddle local stopped."
	diagnosticsKilled  = "heddle local was killed or crashed while this application ran, and its containers ended with it."

	killTimeout = 30 * time.Second
)

var unfinished = []yarn.AppState{yarn.AppNew, yarn.AppNewSaving, yarn.AppSubmitted, yarn.AppAccepted, yarn.AppRunning}

// connect gives a client that acts as the daemons' own user, who may see and kill everything.
func (c *Cluster) connect() (*client.Client, error) {
	settings, err := client.ParseSettings(c.Config)
	if err != nil {
		return nil, err
	}
	settings.User = c.Config.Reader().String("user.name", "${user.name}")
	return client.New(settings), nil
}

// killUnrecovered kills the applications that have not ended. A --dir stores applications for the sake of its history,
// and only a user who has asked for recovery expects them to run again at the next start.
func (c *Cluster) killUnrecovered(ctx context.Context, diagnostics string) error {
	if c.dir.temporary || c.plan.userSets(recoveryKey) {
		return nil
	}
	cluster, err := c.connect()
	if err != nil {
		return err
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	apps, err := cluster.RM.Apps(ctx, yarn.AppFilter{States: unfinished})
	if err != nil {
		return fmt.Errorf("cannot list the applications: %w", err)
	}
	var kills errgroup.Group
	kills.SetLimit(64)
	for _, app := range apps {
		kills.Go(func() error { return cluster.Kill(ctx, app.ID, diagnostics) })
	}
	return kills.Wait()
}

// killAtStop is the service that stops first, so that the history has each application's true end and its containers.
func (c *Cluster) killAtStop(ctx context.Context, ready func()) error {
	ready()
	<-ctx.Done()
	if err := c.killUnrecovered(context.WithoutCancel(ctx), diagnosticsStopped); err != nil {
		c.log.Warn("applications that are still running will be killed at the next start", "error", err)
	}
	return nil
}

// warnOfAbsentNodes says when an earlier run had more nodes, since only a node serves its own logs.
func (p *plan) warnOfAbsentNodes(notices *slog.Logger) {
	if p.dir.temporary {
		return
	}
	for i := MaxNodes - 1; i >= len(p.hosts); i-- {
		logs := p.dir.join(logsDir, nodeName(i))
		if entries, _ := os.ReadDir(logs); len(entries) > 0 {
			notices.Warn(fmt.Sprintf("%s has logs of earlier applications, which only that node can serve; "+
				"add --nodes %d to read them, or delete the directory", logs, i+1))
			return
		}
	}
}

// migrateState takes up the state of a --dir in which the first release ran with recovery on. That kept it under
// hadoop.tmp.dir, unless the user had set a state-dir. Call it before the configuration of the last run is replaced.
func (d *directory) migrateState() error {
	const oldName = "heddle-rm-state"
	state := d.join(workDir, stateDir)
	if d.has(filepath.Join(workDir, stateDir)) || !d.has(filepath.Join(confDir, yarnSite)) {
		return nil
	}
	if inside := filepath.Join(workDir, "tmp", oldName); d.has(inside) {
		return os.Rename(d.join(inside), state)
	}
	last, err := conf.Load(d.join(confDir), nil)
	if err != nil { // a cluster that was killed while it wrote them has run since, and found nothing to migrate
		return nil
	}
	r := last.Reader()
	if !r.Bool(recoveryKey, false) || r.Has(stateDirKey) {
		return nil
	}
	outside := filepath.Join(strings.TrimPrefix(r.String("hadoop.tmp.dir", ""), "file:"), oldName)
	if !isPrivateDirectory(outside) {
		return nil
	}
	if err := d.copyState(outside); err != nil {
		return fmt.Errorf("cannot copy this cluster's state from %s to %s: %w; to start without it, make the latter an empty directory",
			outside, state, err)
	}
	return nil
}

// copyState leaves the original, which a ResourceManager with the same hadoop.tmp.dir may count on.
func (d *directory) copyState(from string) error {
	lock, err := os.Open(filepath.Join(from, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil {
		return fmt.Errorf("a ResourceManager is using it, and must be stopped first (%w)", err)
	}
	draft := filepath.Join(workDir, stateDir+".new")
	if err := d.remove(draft); err != nil {
		return err
	}
	if err := os.Mkdir(d.join(draft), 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(d.join(draft), os.DirFS(from)); err != nil {
		return err
	}
	return os.Rename(d.join(draft), d.join(workDir, stateDir))
}
