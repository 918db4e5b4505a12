package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	var overdue []*app
	for _, a := range c.apps {
		reason := a.wait(c.now).Reason
		if reason == sched.NotWaiting {
			continue
		}
		waited := a.unsampled(c.now)
		a.waits.add(reason, waited)
		a.schedApp.Queue.CountedWaits().Add(reason, waited)
		if !a.schedApp.Started && reason != sched.Recovering && c.lastTick.After(c.recovery.resumed) {
			if longest, _ := c.sched.MaxWait(a.schedApp.Queue); longest > 0 && c.now.Sub(a.Submitted) >= longest {
				overdue = append(overdue, a)
			}
		}
	}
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

// sentence explains a wait to a user. To the scheduler's text it adds what only the core knows, of nodes and of the AM.
func (a *app) sentence(w sched.Wait, now time.Time) string {
	c := a.core
	switch {
	case w.Reason == sched.NoNodes:
		return w.Sentence(c.settings.Sched.Types) + " " + c.nodes.whyNoneUsable()
	case w.Reason == sched.AMLaunching && a.submission.Unmanaged:
		return "The ApplicationMaster is unmanaged, and its client has not yet registered it."
	case w.Reason == sched.AMLaunching:
		return fmt.Sprintf("The ApplicationMaster was given %v on %v %v ago, and has not registered yet. If that lasts, its log says why.",
			a.attempt.AM.ID, a.attempt.AM.Node, now.Sub(a.attempt.Launched).Round(time.Second))
	}
	return w.Sentence(c.settings.Sched.Types) + a.replacementSentence(now)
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
