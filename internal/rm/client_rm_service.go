package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/rm/renewal"
	"heddle/internal/yarn"
)

// clientRMService serves ApplicationClientProtocol, over RPC and behind the REST API. This file has the calls that change
// something, and client_rm_reports.go those that only read. Hadoop: ClientRMService.
type clientRMService struct {
	cluster     int64 // the timestamp in application ids
	loop        *eventLoop
	reader      *clusterReader
	users       *identity.Resolver
	amrmSecrets *auth.SecretManager // for the tokens of unmanaged AMs
	delegations *delegation.Manager
	renewer     *renewal.Renewer // nil without Kerberos
	names       identity.Names
	kerberos    bool
	principal   string                // the ResourceManager's own; empty without Kerberos
	profiles    yarn.ResourceProfiles // nil if they are switched off
	log         *slog.Logger

	lastAppSeq atomic.Int32
}

// NewApplication gives out an id, and stores nothing: ids differ across restarts by their cluster timestamp.
func (c *clientRMService) NewApplication(context.Context) (app yarn.NewApplication, err error) {
	app.ID = yarn.AppID{Cluster: c.cluster, Seq: c.lastAppSeq.Add(1)}
	c.loop.read(func(core *core.Core) { app.MaxSize = core.MaxSize() })
	return app, nil
}

// Submit returns once the application is durable. With Kerberos it first waits for the renewal of its tokens. A client may
// repeat it, even after the application has ended. Hadoop: ClientRMService.submitApplication, RMAppManager.
func (c *clientRMService) Submit(ctx context.Context, s yarn.Submission) (err error) {
	defer func() { audit(ctx, c.log, "submit", err, "id", s.ID, "queue", s.Queue) }()
	by, err := callerUser(ctx, c.users)
	if err != nil {
		return err
	}
	if _, err := auth.ParseCredentials(s.AM.Credentials); err != nil {
		return yarn.ErrRefused.Errorf("the tokens in the ApplicationMaster's launch context cannot be read: %v", err)
	}
	ended, err := c.reader.ended(s.ID)
	switch {
	case err == nil:
		return core.CheckResubmission(s.ID, ended.Report.User, by)
	case !errors.Is(err, yarn.ErrAppNotFound):
		return err
	}
	submit := core.Submit{Submission: &s, By: by}
	release, err := c.prepareTokens(ctx, &submit)
	if err != nil {
		return err
	}
	defer release()
	_, err = callDurably(ctx, c.loop, submit)
	return err
}

// changeApp has the core change a live application. For one that has ended it checks the user's right to change it,
// and returns ifEnded as the error.
func changeApp[R any](
	ctx context.Context, c *clientRMService, id yarn.AppID, ifEnded error, callAs func(acl.User) core.Call[R],
) (R, error) {
	var none R
	by, err := callerUser(ctx, c.users)
	if err != nil {
		return none, err
	}
	value, err := callDurably(ctx, c.loop, callAs(by))
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return value, err
	}
	ended, err := c.reader.ended(id)
	if err == nil {
		c.loop.read(func(core *core.Core) { err = core.MayModify(by, id, ended.Report.User, ended.Report.Queue, ended.ACLs) })
	}
	return none, cmp.Or(err, ifEnded)
}

var errAlreadyEnded = errors.New("the application has already ended")

// Kill reports whether the application has ended. Hadoop: ClientRMService.forceKillApplication.
func (c *clientRMService) Kill(ctx context.Context, id yarn.AppID, diagnostics string) (bool, error) {
	done, err := changeApp(ctx, c, id, errAlreadyEnded, func(by acl.User) core.Call[bool] {
		text := fmt.Sprintf("Application %v was killed by user %s at %v", id, by.Name, remoteIP(protocol.CallerOf(ctx).Remote))
		if diagnostics != "" {
			text += " with diagnostic message: " + diagnostics
		}
		return core.Kill{App: id, By: by, Diagnostics: text}
	})
	if errors.Is(err, errAlreadyEnded) {
		done = true
		err = nil
	}
	audit(ctx, c.log, "kill", err, "id", id)
	return done, err
}

func (c *clientRMService) FailAttempt(ctx context.Context, id yarn.AttemptID) error {
	_, err := changeApp(ctx, c, id.App, nil, func(by acl.User) core.Call[core.Done] {
		return core.FailAttempt{Attempt: id, By: by}
	})
	audit(ctx, c.log, "failAttempt", err, "id", id)
	return err
}

func (c *clientRMService) Move(ctx context.Context, id yarn.AppID, queue string) error {
	_, err := changeApp(ctx, c, id, core.ErrNotLive(id), func(by acl.User) core.Call[core.Done] {
		return core.Move{App: id, By: by, Queue: queue}
	})
	audit(ctx, c.log, "move", err, "id", id, "queue", queue)
	return err
}

func (c *clientRMService) SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error) {
	effective, err := changeApp(ctx, c, id, core.ErrNotLive(id), func(by acl.User) core.Call[int32] {
		return core.SetPriority{App: id, By: by, Priority: priority}
	})
	audit(ctx, c.log, "setPriority", err, "id", id, "priority", priority)
	return effective, err
}

func (c *clientRMService) SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error) {
	effective, err := changeApp(ctx, c, id, core.ErrNotLive(id), func(by acl.User) core.Call[time.Time] {
		return core.SetExpiry{App: id, By: by, At: at}
	})
	audit(ctx, c.log, "setLifetime", err, "id", id, "until", at)
	return effective, err
}

func (c *clientRMService) Signal(ctx context.Context, s yarn.ContainerSignal) error {
	_, err := changeApp(ctx, c, s.ID.Attempt.App, core.ErrContainerUnknown(s.ID), func(by acl.User) core.Call[core.Done] {
		return core.Signal{Signal: s, By: by}
	})
	audit(ctx, c.log, "signal", err, "id", s.ID, "signal", s.Signal)
	return err
}
