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

// killsApplications reports whether applications must be killed when the cluster ends. A --dir stores applications so
// that it has a history. Only a user who has set recovery expects them to run again at the next start.
func (c *Cluster) killsApplications() bool { return !c.dir.temporary && !c.plan.userSets(recoveryKey) }

// killUnfinished kills the unfinished applications for which chosen is true, and returns the other unfinished ones.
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

// killAtStop is a service that kills the running applications when the cluster stops. It stops before the daemons, so
// that the history records when each application really ended, with its containers.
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

// warnOfAbsentNodes warns if an earlier run had more nodes, since the logs of a node can be served only by that node.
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
