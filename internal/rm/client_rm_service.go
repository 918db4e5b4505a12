package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/acl"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// clientRMService serves ApplicationClientProtocol. This file has the calls that change something.
type clientRMService struct {
	*activeServices
	issued atomic.Int32 // application ids
}

// caller identifies who is calling, and checks that a proxy may act for them.
func (d *activeServices) caller(ctx context.Context) (acl.User, error) {
	c := protocol.CallerOf(ctx)
	return d.users.User(c.User, c.RealUser, remoteIP(c.Remote))
}

func remoteIP(remote net.Addr) netip.Addr {
	if tcp, ok := remote.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

func (c *clientRMService) NewApplication(context.Context) (answer yarn.NewApplication, err error) {
	answer.ID = yarn.AppID{Cluster: c.cluster, Seq: c.issued.Add(1)}
	c.loop.read(func(core *core.Core) { answer.MaxSize = core.MaxSize() })
	return answer, nil
}

func (c *clientRMService) Submit(ctx context.Context, s yarn.Submission) (err error) {
	defer func() { c.audit(ctx, "submit", err, "id", s.ID, "queue", s.Queue) }()
	by, err := c.caller(ctx)
	if err != nil {
		return err
	}
	if _, err := auth.ParseCredentials(s.AM.Credentials); err != nil {
		return yarn.ErrRefused.Errorf("the tokens in the ApplicationMaster's launch context cannot be read: %v", err)
	}
	switch ended, err := c.ended(s.ID); {
	case err == nil:
		return core.CheckResubmission(s.ID, ended.Report.User, by)
	case !errors.Is(err, yarn.ErrAppNotFound):
		return err
	}
	_, err = callDurably(ctx, c.loop, core.Submit{Submission: &s, By: by})
	return err
}

// ended finds an application in the store. One that is not there is yarn.ErrAppNotFound.
func (d *activeServices) ended(id yarn.AppID) (*core.EndedApp, error) {
	ended, err := d.store.Ended(id)
	if ended == nil && err == nil {
		err = core.ErrAppUnknown(id)
	}
	return ended, err
}

// changeApp has the core change a live application. For one that has ended it checks the user's right to change it,
// and returns ifEnded as the error.
func changeApp[R any](ctx context.Context, c *clientRMService, id yarn.AppID, ifEnded error, callAs func(acl.User) core.Call[R]) (R, error) {
	var none R
	by, err := c.caller(ctx)
	if err != nil {
		return none, err
	}
	value, err := callDurably(ctx, c.loop, callAs(by))
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return value, err
	}
	ended, err := c.ended(id)
	if err == nil {
		c.loop.read(func(core *core.Core) { err = core.MayModify(by, id, ended.Report.User, ended.Report.Queue, ended.ACLs) })
	}
	return none, cmp.Or(err, ifEnded)
}

var errAlreadyEnded = errors.New("the application has already ended")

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
	c.audit(ctx, "kill", err, "id", id)
	return done, err
}

func (c *clientRMService) FailAttempt(ctx context.Context, id yarn.AttemptID) error {
	_, err := changeApp(ctx, c, id.App, nil, func(by acl.User) core.Call[core.Done] {
		return core.FailAttempt{Attempt: id, By: by}
	})
	c.audit(ctx, "failAttempt", err, "id", id)
	return err
}

func (c *clientRMService) Move(ctx context.Context, id yarn.AppID, queue string) error {
	_, err := changeApp(ctx, c, id, core.ErrNotLive(id), func(by acl.User) core.Call[core.Done] {
		return core.Move{App: id, By: by, Queue: queue}
	})
	c.audit(ctx, "move", err, "id", id, "queue", queue)
	return err
}

func (c *clientRMService) SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error) {
	effective, err := changeApp(ctx, c, id, core.ErrNotLive(id), func(by acl.User) core.Call[int32] {
		return core.SetPriority{App: id, By: by, Priority: priority}
	})
	c.audit(ctx, "setPriority", err, "id", id, "priority", priority)
	return effective, err
}

func (c *clientRMService) SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error) {
	effective, err := changeApp(ctx, c, id, core.ErrNotLive(id), func(by acl.User) core.Call[time.Time] {
		return core.SetExpiry{App: id, By: by, At: at}
	})
	c.audit(ctx, "setLifetime", err, "id", id, "until", at)
	return effective, err
}

func (c *clientRMService) Signal(ctx context.Context, s yarn.ContainerSignal) error {
	_, err := changeApp(ctx, c, s.ID.Attempt.App, core.ErrContainerUnknown(s.ID), func(by acl.User) core.Call[core.Done] {
		return core.Signal{Signal: s, By: by}
	})
	c.audit(ctx, "signal", err, "id", s.ID, "signal", s.Signal)
	return err
}
