package taskrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"heddle/internal/client"
	"heddle/internal/yarn"
)

const (
	masterMemoryMB = 128
	killLimit      = 10 * time.Second
)

// Output is where a job's output goes.
type Output struct {
	Stdout, Stderr io.Writer
	// Waiting is told the cluster's reason when nothing has happened for a while.
	Waiting func(reason string)
}

// Run runs a job and copies each task's output, whole, as the task ends. It fails if any task does. If it returns
// before the application has ended, as when ctx ends, it kills the application.
func Run(ctx context.Context, c *client.Client, job Job, out Output) error {
	submission, err := job.submission(c.Settings())
	if err != nil {
		return err
	}
	id, err := c.Submit(ctx, submission, job.Size)
	if err != nil {
		if ctx.Err() != nil && id != (yarn.AppID{}) {
			return abandon(ctx, c, id, err)
		}
		return err
	}
	f := newFollower(c, job, out)
	var report yarn.AppReport
	for report, err = range c.Watch(ctx, id) {
		if err == nil {
			err = f.follow(ctx, report)
		}
		if err != nil {
			return abandon(ctx, c, id, err)
		}
	}
	return f.verdict(report)
}

// abandon kills an application that nobody will watch any more. If it cannot, that matters more than the cause.
func abandon(ctx context.Context, c *client.Client, id yarn.AppID, cause error) error {
	why := "heddle run was interrupted"
	if ctx.Err() == nil {
		why = "heddle run gave up: " + cause.Error()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killLimit)
	defer cancel()
	if err := c.Kill(ctx, id, why); err != nil && !errors.Is(err, yarn.ErrAppNotFound) {
		return fmt.Errorf("%s, and %w", why, err)
	}
	return cause
}

func (j Job) submission(settings client.Settings) (yarn.Submission, error) {
	self, err := os.Executable()
	if err != nil {
		return yarn.Submission{}, err
	}
	binary, err := client.LocalFile(self)
	if err != nil {
		return yarn.Submission{}, err
	}
	words := []string{"./heddle", MasterCommand}
	// A wildcard is what we have when nothing is set. Then the node's own configuration may know better.
	if host, _, _ := net.SplitHostPort(settings.Scheduler); !net.ParseIP(host).IsUnspecified() {
		words = append(words, "-D", "yarn.resourcemanager.scheduler.address="+settings.Scheduler,
			"-D", fmt.Sprint("yarn.resourcemanager.connect.max-wait.ms=", settings.Patience.Milliseconds()))
	}
	words = append(append(words, "--"), j.operands()...)
	return yarn.Submission{
		Name: fmt.Sprintf("%.100s", strings.ToValidUTF8(filepath.Base(j.Command[0]), "?")), Type: "HEDDLE", Queue: j.Queue,
		MasterAsks:  []yarn.Ask{{Place: yarn.Anywhere, Size: yarn.Size(masterMemoryMB, 1), Count: 1}},
		Master:      yarn.LaunchContext{Resources: map[string]yarn.LocalResource{"heddle": binary}, Command: client.Command(words, journalLog)},
		MaxAttempts: 1, // a second master would run the finished tasks again
	}, nil
}
