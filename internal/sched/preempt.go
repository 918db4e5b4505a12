package sched

import (
	"iter"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Preemption works in rounds. The policy says who is owed room and who can spare it. The engine pairs them node by
// node, so that every victim is warned for a claim: one container of a named ask, which will fit on that node and
// under its queues' ceilings once the victim has gone. Each round makes its case afresh, starting with the claims of
// the last. A victim is killed only in a round that has chosen it again, and its claim is granted in the same step.

// A Preemptor is a Policy that takes containers back.
type Preemptor interface {
	// Preemption gives the settings that hold now.
	Preemption() PreemptionSettings
	// Selectors starts a round in r.Partition, and returns the ways to be owed room, the strongest first. It is called
	// in every round, even if nobody waits.
	Selectors(r *PreemptionRound) []CandidateSelector
}

// PreemptionSettings is how a policy's rounds are run.
type PreemptionSettings struct {
	Interval    time.Duration // between rounds; 0 if it is off
	ObserveOnly bool          // rounds only say what they would do
	Negotiable  bool          // AMs are told that they may give back other containers instead
}

// A CandidateSelector is one way to be owed room. Its methods judge by Round.Held, which changes between any two calls.
//
// So that a cluster settles, it must never be so that the loser of a container thereby comes to deserve it back.
type CandidateSelector interface {
	// WaitBeforeKill gives the time from a warning to the kill, and the end of the sentence "..., which ": "is below its guarantee".
	WaitBeforeKill() (wait time.Duration, cause string)
	// Claimants lists the accounts of the applications that may deserve room, the neediest first.
	Claimants() []*Account
	// IsEntitled reports whether an ask is owed one more container. The engine checks ceilings, but no other limit.
	IsEntitled(k *Ask) bool
	// Victims yields the accounts of the applications that may have something to spare for k, in the order in which
	// they are to pay. It should skip those of which no more may be taken, or warned, by the time it comes to them.
	Victims(k *Ask) iter.Seq[*Account]
	// CanPreempt reports whether a container of another application may be taken for k.
	CanPreempt(c *Container, k *Ask) bool
	// MayMark reports whether this round's quota lets one more container of the application be warned. All those
	// for one claim are asked about before any is counted.
	MayMark(app *Account, k *Ask) bool
}

// ContainerRegistry is the caller's list of containers, which the engine does not keep.
type ContainerRegistry interface {
	Of(app *App) []*Container
	On(n *Node) []*Container
	// Evict must Release the container.
	Evict(c *Container, why Eviction)
	// Take is given each grant before anything else happens.
	Take(grants []Grant)
}

// An Eviction says for whom a container is taken.
type Eviction struct {
	For   *App
	Size  yarn.Resource
	Cause string
}

// PreemptionSettings gives the policy's settings for it.
func (s *Scheduler) Preemption() PreemptionSettings {
	if policy, ok := s.policy.(Preemptor); ok {
		return policy.Preemption()
	}
	return PreemptionSettings{}
}

// Preempt runs a round if one is due, and says when it next has work. In ObserveOnly it counts those that it would
// have warned.
func (s *Scheduler) Preempt(now time.Time, holdings ContainerRegistry) (observed int, wake time.Time) {
	rules := s.Preemption()
	if rules.Interval == 0 || s.paused {
		s.dropAllClaims()
		s.warned = nil
		return 0, time.Time{}
	}
	if now.Before(s.nextRound) {
		return 0, s.nextRound
	}
	s.settle()
	regular := !now.Before(s.nextRegular) // else it is for a kill, and warns nobody new, so that quotas are per interval
	if regular {
		s.nextRegular = now.Add(rules.Interval)
	}
	earlier := s.dropAllClaims()
	for _, p := range s.partitions {
		r := PreemptionRound{Partition: p, Now: now, s: s, holdings: holdings, warned: s.warned, observing: rules.ObserveOnly, renewOnly: !regular}
		r.run(earlier)
		observed += r.observed
	}
	if regular {
		s.warned = s.standingWarnings(now)
	}
	s.nextRound = s.nextRegular
	if s.enforce(now, holdings) {
		return observed, now
	}
	return observed, s.nextRound
}

// warnings says since when containers are warned. A grant between two rounds ends a claim, even if it only replaces
// a task that has ended. If its victims had to be warned afresh, an application of short tasks would never get more.
type warnings map[yarn.ContainerID]time.Time

// since is now for a container that has no warning yet.
func (w warnings) since(c *Container, now time.Time) time.Time {
	if at, warned := w[c.ID]; warned {
		return at
	}
	return now
}

func (s *Scheduler) standingWarnings(now time.Time) warnings {
	standing := warnings{}
	for _, cl := range s.claims {
		for _, c := range cl.victims {
			standing[c.ID] = s.warned.since(c, now)
		}
	}
	return standing
}

// dropAllClaims returns those that stood, oldest first.
func (s *Scheduler) dropAllClaims() []*claim {
	if len(s.claims) == 0 {
		return nil
	}
	standing := slices.DeleteFunc(s.claims, func(cl *claim) bool { return cl.gone })
	for _, cl := range slices.Backward(standing) {
		s.dropClaim(cl)
	}
	s.claims = nil
	return standing
}

// enforce meets the claims whose wait is over, and reports whether the engine has work to do at once.
func (s *Scheduler) enforce(now time.Time, holdings ContainerRegistry) bool {
	for _, cl := range s.claims {
		if cl.gone {
			continue
		}
		if cl.due.After(now) {
			if cl.due.Before(s.nextRound) {
				s.nextRound = cl.due
			}
			continue
		}
		victims := slices.DeleteFunc(cl.victims, func(c *Container) bool { return !slices.Contains(cl.node.clearing.victims, c) })
		if s.meetable(cl, nil) { // others have made the room
			victims = nil
		} else if !s.meetable(cl, victims) {
			continue
		}
		for _, c := range victims { // an AM comes last, and its end may end more
			holdings.Evict(c, Eviction{cl.ask.App, cl.size, cl.cause})
		}
		if s.settle(); s.meetable(cl, nil) {
			s.grants = s.grants[:0]
			s.meet(cl)
			holdings.Take(s.grants)
		} else if s.breach == nil {
			s.breach = errNoBeneficiary(cl)
		}
	}
	return s.changed && !s.rules.HeartbeatMode
}
