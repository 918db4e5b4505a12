package core

import (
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

func (in Submit) serve(c *Core, from caller[Done]) {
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
	a := &app{core: c, submission: s, reportedState: yarn.AppNewSaving, AppRecord: AppRecord{ID: s.ID, User: in.By.Name, Queue: s.Queue, Submitted: c.now}}
	request := a.schedSubmission()
	request.User, request.Priority, request.HasPriority, request.Lifetime = in.By, s.Priority, s.HasPriority, s.Lifetime
	placement, err := a.addToScheduler(request)
	rejection, rejected := errors.AsType[*sched.Rejection](err)
	if err != nil && !rejected {
		from.fail(err)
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
	a.replyOnceSaved(from.replyOf(Done{}))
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

func (in WriteRefused) apply(c *Core, _ Ticket) {
	if a := c.apps[in.App]; a != nil && a.state == appNewSaving {
		c.sched.RemoveApp(a.schedApp, yarn.AppFailed)
		c.removeApp(a)
		a.sendPendingReplies(yarn.ErrRefused.Errorf("%v is not accepted, because it cannot be stored: %s", a.ID, in.Reason))
	}
}

// recentlyEnded remembers the last applications to leave. A submission that is sent again looks in the store and then
// comes here, and its application may have moved from here to there in between.
type recentlyEnded struct {
	users map[yarn.AppID]string
	ring  [1024]yarn.AppID
	next  int
}

func (d *recentlyEnded) add(id yarn.AppID, user string) {
	delete(d.users, d.ring[d.next])
	d.users[id], d.ring[d.next] = user, id
	d.next = (d.next + 1) % len(d.ring)
}
