package core

import (
	"fmt"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// changeApp makes a change to a live application, and replies once it is durable.
func changeApp[R any](c *Core, id yarn.AppID, by acl.User, from sender[R], change func(*app) (R, error)) {
	a, err := c.modifiable(id, by)
	if err != nil {
		from.fail(err)
		return
	}
	if !a.live() {
		from.fail(ErrNotLive(id))
		return
	}
	value, err := change(a)
	if err != nil {
		from.fail(err)
		return
	}
	if a.live() { // else the change has ended it, and that has just been written
		a.save()
	}
	from.replyOnceWritten(value)
}

func (in Kill) serve(c *Core, from sender[bool]) {
	a, err := c.modifiable(in.App, in.By)
	switch {
	case err != nil:
		from.fail(err)
	case a.state == appNewSaving:
		from.reply(false)
	default:
		if a.live() {
			a.endWith(yarn.AppKilled, yarn.StatusKilled, in.Diagnostics)
		}
		a.replyOnceSaved(from.replyOf(true))
	}
}

func (in FailAttempt) serve(c *Core, from sender[Done]) {
	changeApp(c, in.Attempt.App, in.By, from, func(*app) (Done, error) {
		t := c.liveAttempt(in.Attempt)
		if t == nil {
			return Done{}, ErrAttemptGone(in.Attempt)
		}
		t.amLost(amFailure{diagnostics: fmt.Sprintf("Attempt %v failed by user %s.", in.Attempt, in.By.Name), exit: yarn.ExitNone})
		return Done{}, nil
	})
}

func (in Move) serve(c *Core, from sender[Done]) {
	changeApp(c, in.App, in.By, from, func(a *app) (Done, error) {
		a.chargeAllocated(c.hour, c.now)
		err := c.sched.Move(a.schedApp, in.Queue, in.By)
		a.Queue = a.schedApp.Queue.Path
		return Done{}, err
	})
}

func (in SetPriority) serve(c *Core, from sender[int32]) {
	changeApp(c, in.App, in.By, from, func(a *app) (int32, error) {
		err := c.sched.SetPriority(a.schedApp, in.Priority, in.By)
		a.Priority = a.schedApp.Priority
		return a.Priority, err
	})
}

func (in SetExpiry) serve(c *Core, from sender[time.Time]) {
	changeApp(c, in.App, in.By, from, func(a *app) (time.Time, error) {
		if !in.At.After(c.now) {
			return time.Time{}, yarn.ErrRefused.Errorf("the new end of the lifetime, %v, is not in the future", in.At.UTC())
		}
		expires := in.At
		if longest := c.sched.Policy().MaxLifetime(a.schedApp.Queue); longest > 0 {
			expires = yarn.Earliest(in.At, a.Submitted.Add(longest))
		}
		if err := a.checkExtension(expires); err != nil {
			return time.Time{}, err
		}
		a.Expires = expires
		a.watchLifetime()
		return a.Expires, nil
	})
}

func (in Signal) serve(c *Core, from sender[Done]) {
	id := in.Signal.ID
	a, err := c.modifiable(id.Attempt.App, in.By)
	switch {
	case err != nil:
		from.fail(err)
	case a.containers.get(id) == nil:
		from.fail(ErrContainerUnknown(id))
	default:
		response := a.containers.get(id).node.response()
		response.Signals = append(response.Signals, in.Signal)
		from.reply(Done{})
	}
}
