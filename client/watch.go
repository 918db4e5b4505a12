package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// State is how far an application has come.
type State string

// The states of an application. It may go back from Running to Waiting, when its AM is started again.
const (
	Waiting   State = "waiting"   // for its AM to start and register
	Running   State = "running"   // its AM has registered
	Succeeded State = "succeeded" // as its AM has said
	Failed    State = "failed"    // as its AM has said, or because its AMs exited without unregistering
	Killed    State = "killed"    // by a user, by its AM or at the end of its lifetime
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Killed }

// Status describes an application at one moment.
type Status struct {
	// State is how far it has come.
	State State
	// Diagnostics say why it waits, where the cluster tells that, or why it ended. They are for people to read.
	Diagnostics string
	// Progress goes from 0 to 1, as its AM sets it.
	Progress float64
	// Queue is the one that it is in now.
	Queue string
	// Attempt numbers its present AM, from 1.
	Attempt int
	// Containers counts those that it holds, with the AM's.
	Containers int
	// TrackingURL is the page that its AM has named, or else one that the cluster has chosen.
	TrackingURL string
}

// Watch yields the application's status at once, and then again and again: at least every second, and more often just
// after a change. The last thing that it yields is a state that has ended, or an error. It waits for a ResourceManager
// that restarts, for as long as yarn.resourcemanager.connect.max-wait.ms says.
func (c *Client) Watch(ctx context.Context, app string) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		id, err := parseID(app)
		if err != nil {
			yield(Status{}, err)
			return
		}
		for report, err := range c.cluster.Watch(ctx, id) {
			if err != nil {
				yield(Status{}, yarnclient.Classify(err))
				return
			}
			if report.State.Ended() {
				c.unstage(ctx, id)
			}
			if !yield(statusOf(report), nil) {
				return
			}
		}
	}
}

// Wait returns the application's last status, once it has ended. An application that has failed is not an error.
func (c *Client) Wait(ctx context.Context, app string) (status Status, err error) {
	for latest, latestErr := range c.Watch(ctx, app) {
		status = latest
		err = latestErr
	}
	return status, err
}

func statusOf(r yarn.AppReport) Status {
	s := Status{
		State: Waiting, Diagnostics: strings.TrimSpace(r.Diagnostics), Progress: float64(r.Progress), Queue: r.Queue,
		Attempt: int(r.Attempt.Number), Containers: max(0, int(r.Usage.Containers)), TrackingURL: r.OriginalTrackingURL,
	}
	switch {
	case r.State == yarn.AppRunning:
		s.State = Running
	case !r.State.Ended():
	case r.FinalStatus == yarn.StatusSucceeded:
		s.State = Succeeded
	case r.FinalStatus == yarn.StatusKilled:
		s.State = Killed
	default:
		s.State = Failed
	}
	for _, text := range []*string{&s.Diagnostics, &s.TrackingURL} {
		if *text == yarn.NotAvailable {
			*text = ""
		}
	}
	return s
}

// Kill ends an application, and returns once it has ended. The reason goes into its diagnostics.
func (c *Client) Kill(ctx context.Context, app, reason string) error {
	id, err := parseID(app)
	if err == nil {
		err = c.cluster.Kill(ctx, id, yarnclient.ClipDiagnostics(reason))
	}
	if err == nil {
		c.unstage(ctx, id)
	}
	return yarnclient.Classify(err)
}

func (c *Client) unstage(ctx context.Context, id yarn.AppID) {
	if dir, found := c.staged.LoadAndDelete(id); found {
		yarnclient.RemoveStaging(ctx, c.site, dir.(yarn.URL))
	}
}

// A Log is one log file of one container.
type Log struct {
	// Container is the container's id.
	Container string
	// Name is the file's, such as "stdout".
	Name string
	// Size is in bytes.
	Size int64
}

// Logs copies an application's logs as they are now, one after another, from the nodes or from the aggregated files.
// For each it calls to, which returns where the log should go, or nil to skip it.
//
// If some cannot be read, it copies the rest, and its error matches [ErrNotFound] and says which. Hadoop's
// ResourceManager forgets a container that has ended, whose logs are then found only once they are aggregated.
func (c *Client) Logs(ctx context.Context, app string, to func(Log) io.Writer) error {
	id, err := parseID(app)
	if err != nil {
		return err
	}
	reader := c.cluster.NewLogReader(c.site.Logs, yarnclient.LogQuery{App: id, Wants: func(string) bool { return true }})
	outcome, err := reader.Read(ctx, func(f yarnclient.LogFile) (err error) {
		if w := to(Log{Container: f.Container.String(), Name: f.Name, Size: f.Size}); w != nil {
			_, err = f.Copy(w, 0, f.Size)
		}
		return err
	})
	if err == nil && len(outcome.Missing) > 0 {
		return yarnclient.WithKind(errors.Join(outcome.Missing...), ErrNotFound)
	}
	return yarnclient.Classify(err)
}
