// Package yarnclient is the submitter's side of YARN: it submits an application, watches it, kills it and reads its logs,
// on Heddle's daemons or on Hadoop's. The commands use it directly. The public packages heddle/client and
// heddle/client/am put a small, stable face on it, and keep here what the two of them share.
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
	retrying *protocol.ApplicationsClient
	http     *http.Client
}

// New makes a client.
func New(s Settings) *Client {
	retrying := s.Options(s.Client)
	retrying.RetryTimeout = s.RetryTimeout
	return &Client{
		RM: protocol.NewApplicationsClient(s.Options(s.Client)), retrying: protocol.NewApplicationsClient(retrying),
		settings: s, http: newHTTPClient(),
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

// Submit gives the submission an id, and submits it. It first checks the sizes that the AM will ask for, so that
// one which can never be granted fails here. If ctx ends meanwhile, the application may exist, and its id is returned.
// A submission that its queue rejects succeeds, and the application is FAILED.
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

// Kill returns once the application has ended.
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

// PollInterval is the time until the next poll. YARN has no way to be told of a change, so it is an eighth of the time
// since the last one: polling then adds little to any wait, and a long wait costs one call a second.
func PollInterval(changed time.Time) time.Duration {
	return min(max(time.Since(changed)/8, 3*time.Millisecond), time.Second)
}

// Nodes is RM.Nodes for a caller that can wait for the ResourceManager.
func (c *Client) Nodes(ctx context.Context, states []yarn.NodeState) ([]yarn.NodeReport, error) {
	return c.retrying.Nodes(ctx, states)
}
