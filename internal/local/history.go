package local

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const (
	diagnosticsStopped = "Killed because heddle local stopped."
	killTimeout        = 30 * time.Second
)

var unfinished = []yarn.AppState{yarn.AppNew, yarn.AppNewSaving, yarn.AppSubmitted, yarn.AppAccepted, yarn.AppRunning}

// connect gives a client that acts as the daemons' own user, who may see and kill everything.
func (c *Cluster) connect() (*yarnclient.Client, error) {
	settings, err := yarnclient.ParseSettings(c.Config)
	if err != nil {
		return nil, err
	}
	settings.User = c.Config.Reader().String("user.name", "${user.name}")
	return yarnclient.New(settings), nil
}

// killsApplications reports whether applications must be killed when the cluster ends. A --dir stores them for the sake
// of its history, and only a user who has asked for recovery expects them to run again at the next start.
func (c *Cluster) killsApplications() bool { return !c.dir.temporary && !c.plan.userSets(recoveryKey) }

// killUnfinished kills those of the applications that have not ended which are chosen, and returns the others.
func (c *Cluster) killUnfinished(ctx context.Context, diagnostics string, chosen func(yarn.AppID) bool) (others []yarn.AppID, err error) {
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	apps, err := cluster.RM.Apps(ctx, yarn.AppFilter{States: unfinished})
	if err != nil {
		return nil, fmt.Errorf("cannot list the applications: %w", err)
	}
	var kills errgroup.Group
	kills.SetLimit(64)
	for _, app := range apps {
		if chosen(app.ID) {
			kills.Go(func() error { return cluster.Kill(ctx, app.ID, diagnostics) })
		} else {
			others = append(others, app.ID)
		}
	}
	return others, kills.Wait()
}

func everyApp(yarn.AppID) bool { return true }

// killAtStop is the service that stops first, so that the history has each application's true end and its containers.
func (c *Cluster) killAtStop(ctx context.Context, ready func()) error {
	ready()
	<-ctx.Done()
	if !c.killsApplications() {
		return nil
	}
	if _, err := c.killUnfinished(context.WithoutCancel(ctx), diagnosticsStopped, everyApp); err != nil {
		c.log.Warn("applications that are still running will be killed at the next start", "error", err)
	}
	return nil
}

// warnOfAbsentNodes says when an earlier run had more nodes, since only a node serves its own logs.
func (p *configPlan) warnOfAbsentNodes(notices *slog.Logger) {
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
