package core

import (
	"cmp"
	"errors"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// CheckResubmission answers a submission whose id is taken: it is the same one again if it comes from the same user.
func CheckResubmission(id yarn.AppID, owner string, by acl.User) error {
	if owner != by.Name {
		return yarn.ErrRefused.Errorf("%v belongs to another user; get a new id from getNewApplication", id)
	}
	return nil
}

// serve places the application in a queue, and replies once it is stored. A submission that its queue rejects becomes
// a FAILED application, and one that is invalid fails the call. Hadoop: RMAppManager.submitApplication.
func (in Submit) serve(c *Core, from sender[Done]) {
	s := in.Submission
	if owner, ended := c.recentlyEnded.users[s.ID]; ended {
		from.replyOrFail(Done{}, CheckResubmission(s.ID, owner, in.By))
		return
	}
	if a := c.apps[s.ID]; a != nil {
		if err := CheckResubmission(s.ID, a.User, in.By); err != nil {
			from.fail(err)
		} else {
			a.replyOnceSaved(from.replyOf(Done{}))
		}
		return
	}

	tags, err := yarn.ParseTags(s.Tags)
	if err != nil {
		from.fail(err)
		return
	}
	a := &app{
		core:          c,
		AppRecord:     AppRecord{ID: s.ID, User: in.By.Name, Queue: s.Queue, Submitted: c.now},
		submission:    s,
		tags:          tags,
		reportedState: yarn.AppNewSaving,
	}
	if in.Failure != "" {
		c.addApp(a)
		a.endWith(yarn.AppFailed, yarn.StatusFailed, in.Failure)
		a.replyOnceSaved(from.replyOf(Done{}))
		return
	}
	request := a.schedSubmission()
	request.User = in.By
	request.Priority = s.Priority
	request.HasPriority = s.HasPriority
	request.Lifetime = s.Lifetime
	placement, err := a.addToScheduler(request)
	rejection, rejected := errors.AsType[*sched.Rejection](err)
	if err != nil && !rejected {
		from.fail(err)
		return
	}

	c.addApp(a)
	if rejected {
		a.Queue = cmp.Or(rejection.Queue, a.Queue)
		a.endWith(yarn.AppFailed, yarn.StatusFailed, rejection.Reason)
	} else {
		if placement.Lifetime > 0 {
			a.Expires = c.now.Add(placement.Lifetime)
		}
		a.fire(appSubmitted)
	}
	a.replyOnceSaved(from.replyOf(Done{}))
}

// schedSubmission is what the scheduler is told of both a new application and a recovered one.
func (a *app) schedSubmission() sched.AppSubmission {
	s := a.submission
	r := sched.AppSubmission{
		ID: a.ID, User: acl.User{Name: a.User}, Name: s.Name, Queue: a.Queue,
		Unmanaged: s.Unmanaged, Label: s.Label, Tags: s.Tags, Rack: a.tags.Rack, TimeLimit: a.tags.TimeLimit,
	}
	for _, request := range s.AMAsks {
		if request.ResourceName == yarn.Anywhere {
			r.AMSize = request.Size
			r.AMLabel = request.Label
		}
	}
	return r
}

// addToScheduler puts the application in the queue that the policy chooses, with the priority that it allows.
func (a *app) addToScheduler(r sched.AppSubmission) (sched.QueuePlacement, error) {
	schedApp, placement, err := a.core.sched.AddApp(r)
	if err != nil {
		return placement, err
	}
	schedApp.Owner = a
	a.schedApp = schedApp
	a.Queue = placement.Queue.Path
	a.Priority = placement.Priority
	a.amLabel = schedApp.AMPartition.Label
	return placement, nil
}

func (in WriteRefused) apply(c *Core, _ Ticket) {
	if a := c.apps[in.App]; a != nil && a.state == appNewSaving {
		c.sched.RemoveApp(a.schedApp, yarn.AppFailed)
		c.removeApp(a)
		a.sendPendingReplies(yarn.ErrRefused.Errorf("%v is not accepted, because it cannot be stored: %s", a.ID, in.Reason))
	}
}

// recentlyEnded remembers the owners of the last applications to leave the core. For a repeated submission the caller
// looks in the store and then calls the core. If the application ends in between, neither has it when asked, and
// without this it would run twice.
type recentlyEnded struct {
	users map[yarn.AppID]string
	ring  [1024]yarn.AppID
	next  int
}

func (d *recentlyEnded) add(id yarn.AppID, user string) {
	delete(d.users, d.ring[d.next])
	d.users[id] = user
	d.ring[d.next] = id
	d.next = (d.next + 1) % len(d.ring)
}
