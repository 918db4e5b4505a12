package core

import (
	"fmt"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// replyOnceSaved replies as soon as the application's submission, or its end, is durable.
func (a *app) replyOnceSaved(ticket Ticket, value any) {
	if a.state == appNewSaving || a.state == appFinalSaving {
		a.pendingReplies = append(a.pendingReplies, pendingReply{ticket, value})
	} else {
		a.core.reply(ticket, value, nil)
	}
}

// changeApp makes a change to a live application, and answers once it is durable.
func (c *Core) changeApp(id yarn.AppID, by acl.User, ticket Ticket, do func(*app) (any, error)) {
	a := c.modifiable(id, by, ticket)
	if a == nil {
		return
	}
	if !a.live() {
		c.reply(ticket, nil, ErrNotLive(id))
		return
	}
	value, err := do(a)
	if err != nil {
		c.reply(ticket, nil, err)
		return
	}
	if a.live() { // else its end has just been written
		a.save()
	}
	c.onceWritten(func() { c.reply(ticket, value, nil) })
}

func (in Kill) apply(c *Core, ticket Ticket) {
	switch a := c.modifiable(in.App, in.By, ticket); {
	case a == nil:
	case a.state == appNewSaving:
		c.reply(ticket, false, nil)
	default:
		if a.live() {
			a.endWith(yarn.AppKilled, yarn.StatusKilled, in.Diagnostics)
		}
		a.replyOnceSaved(ticket, true)
	}
}

func (in FailAttempt) apply(c *Core, ticket Ticket) {
	c.changeApp(in.Attempt.App, in.By, ticket, func(*app) (any, error) {
		t := c.liveAttempt(in.Attempt)
		if t == nil {
			return nil, ErrAttemptGone(in.Attempt)
		}
		t.amLost(amFailure{diagnostics: fmt.Sprintf("Attempt %v failed by user %s.", in.Attempt, in.By.Name), exit: yarn.ExitNone})
		return nil, nil
	})
}

func (in Move) apply(c *Core, ticket Ticket) {
	c.changeApp(in.App, in.By, ticket, func(a *app) (any, error) {
		err := c.sched.Move(a.schedApp, in.Queue, in.By)
		a.Queue = a.schedApp.Queue.Path
		return nil, err
	})
}

func (in SetPriority) apply(c *Core, ticket Ticket) {
	c.changeApp(in.App, in.By, ticket, func(a *app) (any, error) {
		err := c.sched.SetPriority(a.schedApp, in.Priority, in.By)
		a.Priority = a.schedApp.Priority
		return a.Priority, err
	})
}

func (in SetExpiry) apply(c *Core, ticket Ticket) {
	c.changeApp(in.App, in.By, ticket, func(a *app) (any, error) {
		if !in.At.After(c.now) {
			return nil, yarn.ErrRefused.Errorf("the new end of the lifetime, %v, is not in the future", in.At.UTC())
		}
		a.Expires = in.At
		if longest := c.sched.Policy().MaxLifetime(a.schedApp.Queue); longest > 0 {
			a.Expires = earliest(in.At, a.Submitted.Add(longest))
		}
		a.watchLifetime()
		return a.Expires, nil
	})
}

func (in Signal) apply(c *Core, ticket Ticket) {
	id := in.Signal.ID
	switch a := c.modifiable(id.Attempt.App, in.By, ticket); {
	case a == nil:
	case a.containers.get(id) == nil:
		c.reply(ticket, nil, ErrContainerUnknown(id))
	default:
		response := a.containers.get(id).node.response()
		response.Signals = append(response.Signals, in.Signal)
		c.reply(ticket, nil, nil)
	}
}
