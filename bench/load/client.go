package load

import (
	"context"
	"fmt"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// User owns the applications.
const User = "bench"

// ProxyUser submits for User under Kerberos. Hadoop gives an unmanaged AM's token only to a caller whose full name is the
// owner's short one, and so never to the owner's own principal.
const ProxyUser = "launcher"

const launchTimeout = 10 * time.Minute // Hadoop may still be working off thousands of nodes that have joined

// Client calls the ResourceManager as a user does. No call is repeated.
type Client struct {
	*protocol.ApplicationsClient
	at Addresses
}

// NewClient makes a client, which must be closed.
func NewClient(at Addresses) *Client {
	options := protocol.Options{Addresses: []string{at.Client}, User: User, Security: at.Logins.Users}
	if at.Logins.Users.Login != nil {
		options.RealUser = ProxyUser
	}
	return &Client{protocol.NewApplicationsClient(options), at}
}

// App is an application whose AM, an unmanaged one, may register.
type App struct {
	Attempt yarn.AttemptID
	token   yarn.Token
}

// Submit starts count applications, which take the queues in turn, and waits for their AMs' tokens.
func (c *Client) Submit(ctx context.Context, count, queues int) ([]App, error) {
	return c.submit(ctx, assignQueues(count, queues))
}

// submit starts an application for each entry of queues.
func (c *Client) submit(ctx context.Context, queues []int) ([]App, error) {
	apps := make([]App, len(queues))
	indexes := make([]int, len(queues))
	for i := range indexes {
		indexes[i] = i
	}
	err := each(ctx, indexes, func(ctx context.Context, i int) error {
		next, err := c.NewApplication(ctx)
		if err != nil {
			return err
		}
		apps[i].Attempt.App = next.ID
		return c.ApplicationsClient.Submit(ctx, yarn.Submission{ID: next.ID, Name: "bench", Queue: QueuePath(queues[i]), Unmanaged: true})
	})
	if err != nil {
		return nil, fmt.Errorf("submitting applications: %w", err)
	}
	return apps, each(ctx, indexes, func(ctx context.Context, i int) error { return c.awaitToken(ctx, &apps[i]) })
}

// awaitScheduler returns when the scheduler has taken up all that was sent before, as Hadoop's does only later. It
// shows by accepting an application, which is then killed.
func (c *Client) awaitScheduler(ctx context.Context) error {
	apps, err := c.Submit(ctx, 1, 1)
	if err != nil {
		return err
	}
	return Await(ctx, launchTimeout, func() (pending, failure error) {
		done, err := c.Kill(ctx, apps[0].Attempt.App, "")
		if !done {
			pending = fmt.Errorf("%v has not been killed", apps[0].Attempt.App)
		}
		return pending, err
	})
}

func (c *Client) awaitToken(ctx context.Context, app *App) error {
	return Await(ctx, launchTimeout, func() (pending, failure error) {
		report, err := c.App(ctx, app.Attempt.App)
		switch {
		case err != nil:
			return nil, err
		case report.State > yarn.AppRunning:
			return nil, fmt.Errorf("%v is %v: %s", report.ID, report.State, report.Diagnostics)
		case report.AMRMToken.IsZero():
			return fmt.Errorf("%v is %v and has no token: %s", report.ID, report.State, report.Diagnostics), nil
		}
		*app = App{report.Attempt, report.AMRMToken}
		return nil, nil
	})
}

// Register registers an application's AM, on a connection of its own.
func (c *Client) Register(ctx context.Context, app App) error {
	ams := app.dial(c.at)
	defer ams.Close()
	if _, err := ams.Register(ctx, yarn.RegisterAMRequest{Host: "127.0.0.1", RPCPort: -1}); err != nil {
		return fmt.Errorf("registering %v: %w", app.Attempt, err)
	}
	return nil
}

func (a App) dial(at Addresses) *protocol.AMClient {
	return protocol.NewAMClient(protocol.Options{
		Addresses: []string{at.Scheduler}, Token: func() yarn.Token { return a.token }, Security: at.Logins.Users.TokenOnly(),
	})
}
