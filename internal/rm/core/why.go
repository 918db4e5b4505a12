package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// waitLog is how long an application has waited for each reason. It is sampled once a tick.
type waitLog []Waited

func (l *waitLog) add(reason sched.Reason, d time.Duration) {
	if i := slices.IndexFunc(*l, func(w Waited) bool { return w.Reason == reason }); i >= 0 {
		(*l)[i].For += d
	} else {
		*l = append(*l, Waited{reason, d})
	}
}

func (c *Core) sampleWaits() {
	var overdue []*app
	for _, a := range c.apps {
		reason := a.wait(c.now).Reason
		if reason == sched.NotWaiting {
			continue
		}
		a.waits.add(reason, a.unsampled(c.now))
		if !a.schedApp.Started && reason != sched.Recovering && c.lastTick.After(c.recovery.resumed) {
			if longest, _ := c.sched.MaxWait(a.schedApp.Queue); longest > 0 && c.now.Sub(a.Submitted) >= longest {
				overdue = append(overdue, a)
			}
		}
	}
	slices.SortFunc(overdue, func(a, b *app) int { return a.ID.Compare(b.ID) })
	for _, a := range overdue {
		longest, setting := c.sched.MaxWait(a.schedApp.Queue)
		a.endWith(yarn.AppFailed, yarn.StatusFailed, fmt.Sprintf("Application %v did not start within %v, the longest wait that %s allows. %s",
			a.ID, longest, setting, a.sentence(a.lastWait(), c.now)))
	}
}

// lastWait looks past the launch of an unmanaged AM, which its client can make while the queue holds it back.
func (a *app) lastWait() sched.Wait {
	if a.submission.Unmanaged {
		return a.core.sched.Policy().WhyInactive(a.schedApp)
	}
	return a.wait(a.core.now)
}

func (a *app) unsampled(now time.Time) time.Duration {
	return max(min(now.Sub(a.core.lastTick), now.Sub(a.Submitted)), 0)
}

func (a *app) wait(now time.Time) sched.Wait {
	switch {
	case !a.live():
		return sched.Wait{}
	case a.state == appAccepted && a.attempt.State != yarn.AttemptScheduled:
		return sched.Wait{Reason: sched.AMLaunching}
	}
	return a.core.sched.Explain(a.schedApp, now)
}

// sentence adds to the engine's words what only the core knows.
func (a *app) sentence(w sched.Wait, now time.Time) string {
	c, t := a.core, a.attempt
	switch {
	case w.Reason == sched.NoNodes:
		return w.Sentence(c.settings.Sched.Types) + " " + c.nodes.whyNone()
	case w.Reason == sched.AMLaunching && a.submission.Unmanaged:
		return "The ApplicationMaster is unmanaged, and its client has not yet registered it."
	case w.Reason == sched.AMLaunching:
		return fmt.Sprintf("The ApplicationMaster was given %v on %v %v ago, and has not registered yet. If that lasts, its log says why.",
			t.AM.ID, t.AM.Node, now.Sub(t.Launched).Round(time.Second))
	}
	return w.Sentence(c.settings.Sched.Types)
}

func (t *nodeTable) whyNone() string {
	var parts []string
	for _, group := range []struct {
		state yarn.NodeState
		are   string
	}{
		{yarn.NodeRunning, "not sending heartbeats"},
		{yarn.NodeUnhealthy, fmt.Sprintf("unhealthy (%.200q)", t.lastUnhealthyReport)},
		{yarn.NodeDecommissioning, "decommissioning"},
		{yarn.NodeDecommissioned, "decommissioned"},
		{yarn.NodeLost, "lost"},
		{yarn.NodeShutdown, "shut down"},
	} {
		if count := t.counts[group.state]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, group.are))
		}
	}
	if len(parts) == 0 {
		return "No NodeManager has registered: start one, and check its yarn.resourcemanager.resource-tracker.address."
	}
	return "Nodes: " + strings.Join(parts, ", ") + "."
}

// An Explanation is the whole answer to "why does it wait?".
type Explanation struct {
	Report   yarn.AppReport
	Wait     sched.Wait // its Queue is nil here, since the tree may not be read outside the core
	Queue    string     // the path of the one whose limit it is
	Sentence string
	Holders  []Holder
	Waited   []Waited // longest first
	AM       AMRecord // of the last attempt
}

// A Holder is an application that has part of what another waits for.
type Holder struct {
	App         yarn.AppID
	User, Queue string
	Holds       yarn.Resource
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
		e.Sentence = a.sentence(e.Wait, now)
		waited.add(e.Wait.Reason, a.unsampled(now))
	}
	if a.attempt != nil {
		e.AM = a.attempt.AM
	}
	e.Waited = longestFirst(waited)
	for _, h := range c.sched.Holders(e.Wait, lock) {
		e.Holders = append(e.Holders, Holder{h.App.ID, h.App.User.Name, h.App.Queue.Path, h.Holds})
	}
	if e.Wait.Queue != nil {
		e.Queue, e.Wait.Queue = e.Wait.Queue.Path, nil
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
