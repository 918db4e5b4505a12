package core_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// sayEffects leaves out the log, and answers that only say yes to a node.
func (s *story) sayEffects(effects *core.Effects) {
	for _, m := range effects.AMChanges {
		if !m.Open {
			s.say("%s may no longer call", name(m.Attempt))
		}
	}
	for _, l := range effects.Launches {
		s.granted[l.Container.ID] = l.Container
		s.say("launch %s", name(l.Container))
	}
	for _, o := range effects.HeartbeatResponseParts {
		s.obey(o)
		s.say("to %s:%s", o.Session.Node.Host,
			part("cleanup", slices.Compact(o.ContainersToCleanup))+
				part("removeFromNM", o.ContainersToBeRemovedFromNM)+
				part("cleanupApps", o.ApplicationsToCleanup)+
				part("signal", o.Signals)+
				part("resized", o.Resized))
	}
	for _, r := range effects.Replies {
		call := s.calls[r.Ticket-1]
		s.calls[r.Ticket-1] = ""
		switch {
		case call == "":
			s.t.Fatalf("call %d is answered twice", r.Ticket)
		case r.Err != nil:
			s.say("%s: %s: %v", call, yarn.KindOf(r.Err), r.Err)
		case !strings.HasPrefix(call, "register-nm"):
			value, _ := core.ValueOf[any](r)
			s.say("%s:%s", call, cmp.Or(s.describe(value), " ok"))
		}
	}
}

func (s *story) describe(answer any) string {
	switch a := answer.(type) {
	case core.Done:
		return ""
	case yarn.RegisterAMResponse:
		return part("previous", a.Previous) + part("nmTokens", a.NMTokens)
	case *yarn.AllocateResponse:
		for _, ct := range a.Allocated {
			s.granted[ct.ID] = ct
		}
		preemption := cmp.Or(a.Preemption, &yarn.PreemptionMessage{})
		return part("preemptionMessage", preemption.Containers) + part("granted", a.Allocated) + part("previous", a.Previous) +
			part("nmTokens", a.NMTokens) + part("completed", a.Completed) +
			part("resized", a.Resized) + part("refused", a.ResizeErrors) + part("nodes", a.UpdatedNodes)
	}
	return " " + name(answer)
}

// show runs a command that only reads, and reports whether it was one.
func (s *story) show(c command) bool {
	switch c.verb {
	case "app":
		s.showApp(c)
	case "attempts":
		records, err := s.core.Attempts(c.app(), c.user())
		if ended := s.ended[c.app()]; !s.core.HasApp(c.app()) && ended != nil {
			records, err = ended.Attempts, nil
		}
		s.sayUnless(err, func() {
			for i, r := range s.core.AttemptReports(c.app(), records) {
				s.say("%s %v, counts=%t", name(r.ID), r.State, records[i].Counts)
			}
		})
	case "containers":
		pages, err := s.core.Containers(c.attempt(), c.user(), sched.NoLock)
		s.sayUnless(err, func() {
			for _, r := range joined(pages) {
				if r.State == yarn.ContainerComplete {
					s.say("%s was on %s, and ended with %d", name(r.ID), r.Node.Host, r.ExitStatus)
					if c.has("fully") {
						s.say("  %s", r.Diagnostics)
					}
				} else {
					s.say("%s on %s, %d MB", name(r.ID), r.Node.Host, r.Size[yarn.Memory])
				}
			}
		})
	case "why":
		s.showWhy(c)
	case "nodes":
		for _, r := range joined(s.core.Nodes(nil, sched.NoLock)) {
			s.say("%s %v, %d of %d MB%s", r.ID.Host, r.State, r.Used[yarn.Memory], r.Size[yarn.Memory], part("label", r.Labels))
		}
	case "queue":
		q := s.core.Queue(yarn.QueueQuery{Name: c.words[0]}, sched.NoLock)
		s.say("%s: %d running, %d pending%s", q.Path, q.Stats.AppsRunning, q.Stats.AppsPending, part("apps", s.core.AppsIn(q.Path, sched.NoLock)))
	default:
		return false
	}
	return true
}

func (s *story) sayUnless(err error, say func()) {
	if err != nil {
		s.say("%s: %v", yarn.KindOf(err), err)
	} else {
		say()
	}
}

func (s *story) showApp(c command) {
	view, held := s.core.App(c.app(), c.user(), s.now)
	r, line := view.AppReport, name(c.app())
	switch ended := s.ended[c.app()]; {
	case !held && ended == nil:
		s.say("%s is unknown", line)
		return
	case !held:
		r, line = ended.Report, line+" (from the store)"
	case !view.Visible:
		line += " (redacted)"
	case view.NeedsToken:
		line += " (with its token)"
	}
	line += fmt.Sprintf(" %v, attempt %d, %d containers", r.State, r.Attempt.Number, r.Usage.Containers)
	if c.has("usage") {
		line += fmt.Sprintf(", %d MB-seconds", r.Usage.MemorySeconds)
	}
	if lost := r.Usage.Preempted; lost.Containers > 0 {
		line += fmt.Sprintf(", %d preempted after %d MB-seconds", lost.Containers, lost.MemorySeconds)
	}
	if r.State.Ended() {
		line += fmt.Sprintf(", %v: %q", r.FinalStatus, withoutVCores(r.Diagnostics))
	}
	s.say("%s", line)
}

var vcores = regexp.MustCompile(`, vCores:\d+`)

// withoutVCores lets a sentence read the same under the policies that count vcores and those that do not.
func withoutVCores(sentence string) string { return vcores.ReplaceAllString(sentence, "") }

func (s *story) showWhy(c command) {
	e, err := s.core.Explain(c.app(), c.user(), s.now, sched.NoLock)
	if ended := s.ended[c.app()]; ended != nil {
		e, err = ended.Explain(), nil
	}
	s.sayUnless(err, func() {
		s.say("%s: %s", name(c.app()), cmp.Or(string(e.Wait.Reason), "not waiting"))
		if !c.has("fully") {
			return
		}
		if e.Sentence != "" {
			s.say("  %s", withoutVCores(e.Sentence))
		}
		for _, h := range e.Holders {
			s.say("  %s holds %d MB", name(h.App), h.Holds[yarn.Memory])
		}
		for _, w := range e.Waited {
			s.say("  waited %v for %s", w.For, w.Reason)
		}
	})
}

func joined[T any](pages core.Pages[T]) (all []T) {
	for page := range pages {
		all = append(all, page...)
	}
	return all
}
