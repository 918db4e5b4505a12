package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

const (
	tailBytes = 16 << 10
	tailLines = 30
)

// A Failure is an application that failed, with the end of what its last AM wrote.
type Failure struct {
	App  yarn.AppReport
	Logs []LogTail // those that are not empty

	am yarn.ContainerID
}

// A LogTail is the last lines of a file.
type LogTail struct{ Path, Text string }

// Finish stops the daemons, and returns the applications that failed in this run, oldest first. The cluster must still be closed.
func (c *Cluster) Finish(ctx context.Context) ([]Failure, error) {
	failures, err := c.failures(ctx)
	c.stop() // so that the AMs' logs are complete
	var roots dirs.Roots
	for i := range c.plan.hosts {
		roots = append(roots, c.dir.join(logsDir, nodeName(i)))
	}
	for i, f := range failures {
		for _, name := range []string{"stderr", "stdout"} { // stdout last, since a Python traceback is there
			if tail := readTail(roots, f.am, name); tail.Text != "" {
				failures[i].Logs = append(failures[i].Logs, tail)
			}
		}
	}
	return failures, err
}

func (c *Cluster) failures(ctx context.Context) (failures []Failure, err error) {
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	running, runningErr := cluster.RM.Apps(ctx, yarn.AppFilter{States: unfinished}) // an AM may have reported its failure
	ended, endedErr := cluster.RM.Apps(ctx, yarn.AppFilter{FinishedFrom: c.began})
	if err := cmp.Or(runningErr, endedErr); err != nil {
		return nil, fmt.Errorf("cannot list the applications: %w", err)
	}
	apps := slices.Concat(ended, running)
	slices.SortStableFunc(apps, func(a, b yarn.AppReport) int { return a.ID.Compare(b.ID) })
	apps = slices.CompactFunc(apps, func(a, b yarn.AppReport) bool { return a.ID == b.ID })
	for _, app := range apps {
		if app.State == yarn.AppFailed || app.FinalStatus == yarn.StatusFailed {
			attempt, _ := cluster.RM.Attempt(ctx, app.Attempt) // one that was rejected has none
			failures = append(failures, Failure{App: app, am: attempt.AM})
		}
	}
	return failures, nil
}

// readTail gives no text for a log that cannot be read: AMs name their logs as they like.
func readTail(roots dirs.Roots, id yarn.ContainerID, name string) LogTail {
	file, info, err := roots.OpenLog(dirs.LogDir(id), name)
	if err != nil {
		return LogTail{}
	}
	defer file.Close()
	end, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-tailBytes), tailBytes))
	lines := strings.Split(strings.TrimRight(string(end), "\n"), "\n")
	return LogTail{Path: file.Name(), Text: strings.Join(lines[max(0, len(lines)-tailLines):], "\n")}
}
