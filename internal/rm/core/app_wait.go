package core

import (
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

// sampleWaits adds the time since the last tick to each waiting application's log, and fails those that have not started
// within their queue's max-wait-ms.
func (c *Core) sampleWaits() {
	if c.fastForward != nil && !c.sched.HasMaxWaits() {
		c.fastForward.sampleWaits()
		return
	}
	var overdue, unsaved []*app
	for _, a := range c.apps {
		reason := a.wait(c.now).Reason
		if reason == sched.NotWaiting {
			continue
		}
		waited := a.unsampled(c.now)
		a.waits.add(reason, waited)
		a.schedApp.Queue.CountedWaits().Add(reason, waited)
		a.chargeWait(reason, waited)
		if len(a.charges) > 0 && !a.usageQueued {
			unsaved = append(unsaved, a)
		}
		if !a.schedApp.Started && reason != sched.Recovering && c.lastTick.After(c.recovery.resumed) {
			if longest, _ := c.sched.MaxWait(a.schedApp.Queue); longest > 0 && c.now.Sub(a.Submitted) >= longest {
				overdue = append(overdue, a)
			}
		}
	}
	queueUsageSaves(unsaved)
	slices.SortFunc(overdue, func(a, b *app) int { return a.ID.Compare(b.ID) })
	for _, a := range overdue {
		longest, setting := c.sched.MaxWait(a.schedApp.Queue)
		diagnostics := fmt.Sprintf("Application %v did not start within %v, the longest wait that %s allows. %s",
			a.ID, longest, setting, a.sentence(a.lastWait(), c.now))
		a.endWith(yarn.AppFailed, yarn.StatusFailed, diagnostics)
	}
}

// lastWait is the reason to give for an application that has waited too long. A client can launch an unmanaged AM while
// the application is still inactive, so for such an AM the reason is the queue's, and never AMLaunching.
func (a *app) lastWait() sched.Wait {
	if a.submission.Unmanaged {
		return a.core.sched.Policy().WhyInactive(a.schedApp)
	}
	return a.wait(a.core.now)
}

// unsampled is the time that sampleWaits has not yet counted.
func (a *app) unsampled(now time.Time) time.Duration {
	return max(min(now.Sub(a.core.lastTick), now.Sub(a.Submitted)), 0)
}

// amWait is how long the current attempt has waited for its AM's container. The first has waited since the submission.
func (a *app) amWait(now time.Time) time.Duration {
	if len(a.Attempts) == 0 {
		return now.Sub(a.Submitted)
	}
	return now.Sub(a.attempt.Started)
}

// wait says what the application is waiting for now, if anything.
func (a *app) wait(now time.Time) sched.Wait {
	switch {
	case !a.live():
		return sched.Wait{}
	case a.state == appAccepted && a.attempt.State != yarn.AttemptScheduled:
		return sched.Wait{Reason: sched.AMLaunching}
	}
	w := a.core.sched.Explain(a.schedApp, now)
	if w.Reason == sched.GangIncomplete && !a.Gang.Granted { // a gang that has lost its members shrinks in time instead
		w.Hopeless = true
		w.Setting = "the application's tag " + yarn.GangTag
	}
	return w
}

// sentence is the cause of a wait and its remedies, for diagnostics. Those have no one reader, so where applications are
// hidden they name no other.
func (a *app) sentence(w sched.Wait, now time.Time) string {
	return a.sentenceOf(a.advise(w, now, nil), now)
}

func (a *app) sentenceOf(advice sched.Advice, now time.Time) string {
	return sched.WithRemedies(a.cause(advice, now), advice.Remedies)
}

// advise says what would end a wait, in words that a viewer may read. A nil viewer stands for anyone.
func (a *app) advise(w sched.Wait, now time.Time, viewer *acl.User) sched.Advice {
	advice := a.core.sched.Advise(a.schedApp, w, now, a.core.appNamer(viewer))
	if w.Reason == sched.AMLaunching {
		text := "Wait for it to register. If that lasts, its log says why."
		if a.submission.Unmanaged {
			text = "Have the client start it and register it."
		}
		advice.Remedies = []sched.Remedy{{Action: sched.RegisterAM, Text: text}}
	}
	return advice
}

// cause explains a wait to a user. To the scheduler's text it adds what only the core knows, of nodes and of the AM.
func (a *app) cause(advice sched.Advice, now time.Time) string {
	switch {
	case advice.Reason == sched.NoNodes:
		return advice.Cause() + " " + a.core.nodes.whyNoneUsable()
	case advice.Reason == sched.AMLaunching && a.submission.Unmanaged:
		return "The ApplicationMaster is unmanaged, and its client has not yet registered it."
	case advice.Reason == sched.AMLaunching:
		return fmt.Sprintf("The ApplicationMaster was given %v on %v %v ago, and has not registered yet.",
			a.attempt.AM.ID, a.attempt.AM.Node, now.Sub(a.attempt.Launched).Round(time.Second))
	}
	return advice.Cause() + a.replacementSentence(now)
}

// nameable returns a live application, or nil if it is hidden from the viewer. A nil viewer stands for anyone.
func (c *Core) nameable(id yarn.AppID, viewer *acl.User) *app {
	a := c.apps[id]
	if a == nil || c.rules.HideApps && (viewer == nil || !a.visibleTo(*viewer)) {
		return nil
	}
	return a
}

// appNamer gives what to call an application in a sentence for the viewer.
func (c *Core) appNamer(viewer *acl.User) func(yarn.AppID) string {
	return func(id yarn.AppID) string {
		if a := c.nameable(id, viewer); a != nil {
			return a.idAndName()
		}
		return "another application"
	}
}

func (a *app) idAndName() string {
	if a.submission.Name == "" {
		return a.ID.String()
	}
	return fmt.Sprintf("%v (%.40q)", a.ID, a.submission.Name)
}

// whyNoneUsable says what state the nodes are in, when none of them can be given containers.
func (t *nodeTable) whyNoneUsable() string {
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
