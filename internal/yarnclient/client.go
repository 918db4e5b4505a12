// Package yarnclient is the submitter's side of YARN: it submits an application, watches it, kills it and reads its logs,
// on Heddle's daemons or on Hadoop's. Hadoop: YarnClientImpl, and LogsCLI for the logs.
//
// The commands use it directly. The public packages heddle/client and heddle/client/am wrap it in a small, stable API,
// and the code that those two share is here.
//
//	configuration   settings.go, site.go; amconfig.go passes it from a client to its AM
//	submission      launch.go and relay.go build a ContainerLaunchContext; localresource.go and staging.go ship its files
//	images          image.go resolves their names; launch_image.go builds the launch context of a process in one
//	Kerberos        tokens.go has the tokens that a process is given, and those that it gives to an application
//	logs            logreader.go finds them: on nodes (nodelogs.go, logsearch.go, logs.go), aggregated (aggregated.go) or both (rolled.go)
package yarnclient

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// Client calls a cluster. It connects at the first call, is safe for concurrent use, and must be closed.
type Client struct {
	// RM makes single calls, which fail at once if the ResourceManager is down.
	RM *protocol.ApplicationsClient

	settings Settings
	retrying *protocol.ApplicationsClient // waits for the ResourceManager, up to Settings.RetryTimeout
	http     *http.Client
}

// New makes a client.
func New(s Settings) *Client {
	retrying := s.Options(s.Client)
	retrying.RetryTimeout = s.RetryTimeout
	return &Client{
		RM: protocol.NewApplicationsClient(s.Options(s.Client)), retrying: protocol.NewApplicationsClient(retrying),
		settings: s, http: newHTTPClient(s.HTTP),
	}
}

// Settings are those that the client was made with.
func (c *Client) Settings() Settings { return c.settings }

// Close drops the connections.
func (c *Client) Close() {
	c.RM.Close()
	c.retrying.Close()
	c.http.CloseIdleConnections()
}

// Submit gives the submission an id, and submits it. It first checks the sizes that the AM will ask for, so that one which
// can never be granted fails here. If ctx ends meanwhile, the application may exist, and its id is returned. If the queue
// rejects the application, Submit still succeeds, and the application is FAILED. Hadoop: YarnClientImpl.submitApplication.
func (c *Client) Submit(ctx context.Context, s yarn.Submission, sizes ...yarn.Resource) (yarn.AppID, error) {
	fresh, err := c.RM.NewApplication(ctx)
	if err != nil {
		return yarn.AppID{}, err
	}
	for _, size := range sizes {
		if err := c.settings.CheckSize(size, fresh.MaxSize, "cluster"); err != nil {
			return yarn.AppID{}, err
		}
	}
	s.ID = fresh.ID
	return s.ID, c.retrying.Submit(ctx, s)
}

// Watch yields an application's report again and again, more often just after it has changed. The last thing that it
// yields is a final state or an error.
func (c *Client) Watch(ctx context.Context, id yarn.AppID) iter.Seq2[yarn.AppReport, error] {
	return func(yield func(yarn.AppReport, error) bool) {
		var last yarn.AppReport
		for changed := time.Now(); ; WaitToPoll(ctx, changed) {
			report, err := c.retrying.App(ctx, id)
			if !yield(report, err) || err != nil || report.State.Ended() {
				return
			}
			if report.State != last.State || report.Progress != last.Progress {
				last = report
				changed = time.Now()
			}
		}
	}
}

// Kill kills an application, and returns once it has ended. Hadoop: YarnClientImpl.killApplication.
func (c *Client) Kill(ctx context.Context, id yarn.AppID, why string) error {
	for start := time.Now(); ; WaitToPoll(ctx, start) {
		if done, err := c.RM.Kill(ctx, id, why); err != nil {
			return fmt.Errorf("cannot kill %v: %w", id, err)
		} else if done {
			return nil
		}
	}
}

// WaitToPoll waits between two polls, or until ctx ends.
func WaitToPoll(ctx context.Context, changed time.Time) {
	_ = service.Sleep(ctx, PollInterval(changed)) // if ctx has ended, the next poll says so
}

// PollInterval returns the time until the next poll, given when the last change was seen. YARN does not push changes to a
// client. The interval is an eighth of the time since that change, so polling adds little to any wait, and a long wait
// costs one call a second.
func PollInterval(changed time.Time) time.Duration {
	return min(max(time.Since(changed)/8, 3*time.Millisecond), time.Second)
}

// Nodes is RM.Nodes, but waits for a ResourceManager that is down.
func (c *Client) Nodes(ctx context.Context, states []yarn.NodeState) ([]yarn.NodeReport, error) {
	return c.retrying.Nodes(ctx, states)
}
