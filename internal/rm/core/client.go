package core

import (
	"errors"
	"fmt"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// ErrAppUnknown is the answer about an application that is neither live nor stored.
func ErrAppUnknown(id yarn.AppID) error {
	return yarn.ErrAppNotFound.Errorf("Application with id '%v' doesn't exist in RM. Check the id, and that its submission succeeded.", id)
}

// CheckResubmission answers a submission whose id is taken: it is the same one again if it comes from the same user.
func CheckResubmission(id yarn.AppID, owner string, by acl.User) error {
	if owner != by.Name {
		return yarn.ErrRefused.Errorf("%v belongs to another user; get a new id from getNewApplication", id)
	}
	return nil
}

func (in Submit) apply(c *Core, ticket Ticket) {
	s := in.Submission
	if owner, ended := c.recentlyEnded.users[s.ID]; ended {
		c.reply(ticket, nil, CheckResubmission(s.ID, owner, in.By))
		return
	}
	if a := c.apps[s.ID]; a != nil {
		if err := CheckResubmission(s.ID, a.User, in.By); err != nil {
			c.reply(ticket, nil, err)
		} else {
			a.replyOnceSaved(ticket, nil)
		}
		return
	}
	a := &app{core: c, submission: s, reportedState: yarn.AppNewSaving, AppRecord: AppRecord{ID: s.ID, User: in.By.Name, Queue: s.Queue, Submitted: c.now}}
	request := a.schedSubmission()
	request.User, request.Priority, request.HasPriority, request.Lifetime = in.By, s.Priority, s.HasPriority, s.Lifetime
	placement, err := a.addToScheduler(request)
	rejection, rejected := errors.AsType[*sched.Rejection](err)
	if err != nil && !rejected {
		c.reply(ticket, nil, err)
		return
	}
	c.addApp(a)
	if rejected {
		a.endWith(yarn.AppFailed, yarn.StatusFailed, rejection.Reason)
	} else {
		if placement.Lifetime > 0 {
			a.Expires = c.now.Add(placement.Lifetime)
		}
		a.fire(appSubmitted)
	}
	a.replyOnceSaved(ticket, nil)
}

func (a *app) schedSubmission() sched.AppSubmission {
	s := a.submission
	r := sched.AppSubmission{ID: a.ID, User: acl.User{Name: a.User}, Name: s.Name, Queue: a.Queue, Unmanaged: s.Unmanaged, Label: s.Label, Tags: s.Tags}
	for _, row := range s.AMAsks {
		if row.ResourceName == yarn.Anywhere {
			r.AMSize, r.AMLabel = row.Size, row.Label
		}
	}
	return r
}

func (a *app) addToScheduler(r sched.AppSubmission) (placement sched.QueuePlacement, err error) {
	if a.schedApp, placement, err = a.core.sched.AddApp(r); err == nil {
		a.Queue, a.Priority = placement.Queue.Path, placement.Priority
		a.amLabel, a.schedApp.Owner = a.schedApp.AMPartition.Label, a
	}
	return placement, err
}

// replyOnceSaved replies as soon as the application's submission, or its end, is durable.
func (a *app) replyOnceSaved(ticket Ticket, value any) {
	if a.state == appNewSaving || a.state == appFinalSaving {
		a.pendingReplies = append(a.pendingReplies, pendingReply{ticket, value})
	} else {
		a.core.reply(ticket, value, nil)
	}
}

func (in WriteRefused) apply(c *Core, _ Ticket) {
	if a := c.apps[in.App]; a != nil && a.state == appNewSaving {
		c.sched.RemoveApp(a.schedApp, yarn.AppFailed)
		c.removeApp(a)
		a.sendPendingReplies(yarn.ErrRefused.Errorf("%v is not accepted, because it cannot be stored: %s", a.ID, in.Reason))
	}
}

// MayModify refuses a user who may not change an application, live or ended. It follows Hadoop's
// ClientRMService.checkAccess: the application's own rules, or the queue's administrators.
func (c *Core) MayModify(by acl.User, id yarn.AppID, owner, queue string, lists yarn.AppACLs) error {
	if c.rules.MayModify(by, owner, lists) || c.administers(by, queue) {
		return nil
	}
	return yarn.ErrRefused.Errorf(
		"User %s cannot perform operation MODIFY_APP on %v: that takes its owner, its modify ACL, an administrator of queue %s, or yarn.admin.acl",
		by.Name, id, queue)
}

func (c *Core) administers(by acl.User, queue string) bool {
	q := c.sched.QueueAt(queue)
	if q == nil {
		return false
	}
	_, administer := c.sched.Policy().Rights(q, by)
	return administer
}

// modifiable finds an application that the user may change, or answers the call and returns nil.
func (c *Core) modifiable(id yarn.AppID, by acl.User, ticket Ticket) *app {
	a := c.apps[id]
	if a == nil {
		c.reply(ticket, nil, ErrAppUnknown(id))
		return nil
	}
	if err := c.MayModify(by, id, a.User, a.Queue, a.submission.AM.ACLs); err != nil {
		c.reply(ticket, nil, err)
		return nil
	}
	return a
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

// ErrNotLive refuses a change to an application that has ended.
func ErrNotLive(id yarn.AppID) error {
	return yarn.ErrRefused.Errorf("%v cannot be changed, since it is not accepted or running", id)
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

// ErrContainerUnknown is the answer about a container that is not live.
func ErrContainerUnknown(id yarn.ContainerID) error {
	return yarn.ErrContainerNotFound.Errorf("Container with id '%v' doesn't exist in RM.", id)
}

func (in Reconfigure) apply(c *Core, ticket Ticket) {
	c.reply(ticket, nil, c.sched.Reconfigure(in.Queues))
}

func (in SetRules) apply(c *Core, ticket Ticket) {
	c.rules = in.Rules
	c.reply(ticket, nil, nil)
}
