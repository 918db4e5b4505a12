package core

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An Explanation says why an application waits. It is what `heddle why` prints.
type Explanation struct {
	Report     yarn.AppReport
	Wait       sched.Wait // its Queue is nil here, since the tree may not be read outside the core
	Queue      string     // the path of the queue whose limit applies
	Cause      string
	Remedies   []sched.Remedy
	Sentence   string // the cause and the remedies
	Owed       *sched.Owed
	Recent     []sched.RecentUsage
	AheadName  string // of Wait.Ahead, which is zero if it is hidden from the viewer
	MemoryOnly bool   // the policy counts no other resource
	Holders    []Holder
	Waited     []Waited // longest first
	AM         AMRecord // of the last attempt
}

// A Holder is an application that has part of what another waits for.
type Holder struct {
	App               yarn.AppID
	Name, User, Queue string
	Holds             yarn.Resource
}

// Explain says why a live application waits, and how long it has so far.
func (c *Core) Explain(id yarn.AppID, viewer acl.User, now time.Time, lock sched.ReadLock) (Explanation, error) {
	a, err := c.viewable(id, viewer)
	if err != nil {
		return Explanation{}, err
	}
	e := Explanation{Report: a.report(now), Wait: a.wait(now)}
	waited := slices.Clone(a.waits)
	if e.Wait.Reason != sched.NotWaiting {
		advice := a.advise(e.Wait, now, &viewer)
		e.Cause = a.cause(advice, now)
		e.Remedies = advice.Remedies
		e.Sentence = sched.WithRemedies(e.Cause, e.Remedies)
		e.Owed = advice.Owed
		e.Recent = c.withViewableAmounts(advice.Recent, viewer)
		e.MemoryOnly = advice.MemoryOnly()
		waited.add(e.Wait.Reason, a.unsampled(now))
	}
	if ahead := c.nameable(e.Wait.Ahead, &viewer); ahead != nil {
		e.AheadName = ahead.submission.Name
	} else {
		e.Wait.Ahead = yarn.AppID{}
	}
	if a.attempt != nil {
		e.AM = a.attempt.AM
	}
	e.Waited = longestFirst(waited)
	for _, h := range c.sched.Holders(e.Wait, lock) {
		if holder := c.nameable(h.App.ID, &viewer); holder != nil {
			e.Holders = append(e.Holders, Holder{h.App.ID, holder.submission.Name, h.App.User.Name, h.App.Queue.Path, h.Holds})
		}
	}
	if e.Wait.Queue != nil {
		e.Queue = e.Wait.Queue.Path
		e.Wait.Queue = nil
	}
	return e, nil
}

// Explain says what an application waited for while it lived.
func (e *EndedApp) Explain() Explanation {
	explanation := Explanation{Report: e.Report, Waited: longestFirst(slices.Clone(e.Waited))}
	if n := len(e.Attempts); n > 0 {
		explanation.AM = e.Attempts[n-1].AM
	}
	return explanation
}

func longestFirst(waited []Waited) []Waited {
	slices.SortStableFunc(waited, func(a, b Waited) int { return cmp.Compare(b.For, a.For) })
	return waited
}

// A WaitingApp is an application that is waiting for containers, with the reason.
type WaitingApp struct {
	App      yarn.AppID
	Queue    string
	Priority int32
	Label    string // of the partition that it waits in
	Reason   sched.Reason
	Sentence string
	OnNode   *sched.RequestFit // of its first request; nil without a node
}

// WaitingApps lists, oldest first, the waiting applications that a user may view. The node may be zero.
func (c *Core) WaitingApps(viewer acl.User, node yarn.NodeID, now time.Time, lock sched.ReadLock) (waiting []WaitingApp) {
	for _, a := range c.apps {
		if w := a.wait(now); w.Reason != sched.NotWaiting && a.visibleTo(viewer) {
			sentence := a.sentenceOf(a.advise(w, now, &viewer), now)
			onNode := c.sched.FirstRequestOn(a.schedApp, node)
			waiting = sched.Append(lock, waiting, WaitingApp{a.ID, a.Queue, a.Priority, w.Label, w.Reason, sentence, onNode})
		}
		lock.Yield()
	}
	sched.Sort(lock, waiting, func(a, b WaitingApp) int { return a.App.Compare(b.App) })
	return waiting
}

// A WaitingRequest is one of an application's open asks, with the reason why it waits.
type WaitingRequest struct {
	Priority  int32
	RequestID int64
	Reason    sched.Reason
	Sentence  string
}

// WaitingRequests is some of an application's open asks, and how each node stands with them.
type WaitingRequests struct {
	Requests []WaitingRequest
	Nodes    []sched.NodeFits
}

// WaitingRequests explains the first of a live application's open asks that wanted accepts.
func (c *Core) WaitingRequests(
	id yarn.AppID, viewer acl.User, wanted func(priority int32, id int64) bool, now time.Time, lock sched.ReadLock,
) (waiting WaitingRequests, err error) {
	a, err := c.viewable(id, viewer)
	if err != nil || a.schedApp == nil {
		return waiting, err
	}
	requests := c.sched.AdviseRequests(a.schedApp, wanted, now, c.appNamer(&viewer))
	for _, r := range requests {
		sentence := a.sentenceOf(r.Advice, now)
		waiting.Requests = append(waiting.Requests, WaitingRequest{r.Priority, r.RequestID, r.Reason, sentence})
	}
	waiting.Nodes = c.sched.ExplainNodes(requests, lock)
	return waiting, nil
}

// QueueMaxSize is the largest container that a queue grants, or that the cluster does if the queue is gone.
func (c *Core) QueueMaxSize(queue string) yarn.Resource {
	return c.sched.MaxSize(c.sched.QueueAt(queue))
}
