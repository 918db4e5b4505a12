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
	_, err = c.loop.callDurably(ctx, core.Submit{Submission: &s, By: by})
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

// change has the core change a live application. For one that has ended it returns ifEnded as the error.
func (c *clientRMService) change(ctx context.Context, id yarn.AppID, ifEnded error, input func(by acl.User) core.Input) (any, error) {
	by, err := c.caller(ctx)
	if err != nil {
		return nil, err
	}
	value, err := c.loop.callDurably(ctx, input(by))
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return value, err
	}
	ended, err := c.ended(id)
	if err == nil {
		c.loop.read(func(core *core.Core) { err = core.MayModify(by, id, ended.Report.User, ended.Report.Queue, ended.ACLs) })
	}
	return nil, cmp.Or(err, ifEnded)
}

func (c *clientRMService) Kill(ctx context.Context, id yarn.AppID, diagnostics string) (bool, error) {
	done, err := c.change(ctx, id, nil, func(by acl.User) core.Input {
		text := fmt.Sprintf("Application %v was killed by user %s at %v", id, by.Name, remoteIP(protocol.CallerOf(ctx).Remote))
		if diagnostics != "" {
			text += " with diagnostic message: " + diagnostics
		}
		return core.Kill{App: id, By: by, Diagnostics: text}
	})
	c.audit(ctx, "kill", err, "id", id)
	return err == nil && done != false, err
}

func (c *clientRMService) FailAttempt(ctx context.Context, id yarn.AttemptID) error {
	_, err := c.change(ctx, id.App, nil, func(by acl.User) core.Input { return core.FailAttempt{Attempt: id, By: by} })
	c.audit(ctx, "failAttempt", err, "id", id)
	return err
}

func (c *clientRMService) Move(ctx context.Context, id yarn.AppID, queue string) error {
	_, err := c.change(ctx, id, core.ErrNotLive(id), func(by acl.User) core.Input { return core.Move{App: id, By: by, Queue: queue} })
	c.audit(ctx, "move", err, "id", id, "queue", queue)
	return err
}

func (c *clientRMService) SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error) {
	value, err := c.change(ctx, id, core.ErrNotLive(id), func(by acl.User) core.Input {
		return core.SetPriority{App: id, By: by, Priority: priority}
	})
	c.audit(ctx, "setPriority", err, "id", id, "priority", priority)
	holds, _ := value.(int32)
	return holds, err
}

func (c *clientRMService) SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error) {
	value, err := c.change(ctx, id, core.ErrNotLive(id), func(by acl.User) core.Input { return core.SetExpiry{App: id, By: by, At: at} })
	c.audit(ctx, "setLifetime", err, "id", id, "until", at)
	holds, _ := value.(time.Time)
	return holds, err
}

func (c *clientRMService) Signal(ctx context.Context, s yarn.ContainerSignal) error {
	_, err := c.change(ctx, s.ID.Attempt.App, core.ErrContainerUnknown(s.ID), func(by acl.User) core.Input {
		return core.Signal{Signal: s, By: by}
	})
	c.audit(ctx, "signal", err, "id", s.ID, "signal", s.Signal)
	return err
}
