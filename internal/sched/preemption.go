package sched

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Preemption works in rounds. The policy's candidate selectors say which applications are entitled to more, and which
// containers may be taken for them. Inter-queue preemption, intra-queue preemption and Fair's are all such selectors.
//
// The engine pairs the two node by node, so that every victim is marked for a claim: one container of one ask, which
// will fit on that node, and under its queues' maximum capacities, once the victims have gone. Each round decides
// afresh, starting with the claims of the last. A victim is killed only in a round that has chosen it again, and its
// claim is granted in the same step, so no other application can take the resources.
//
// Hadoop: ProportionalCapacityPreemptionPolicy and FSPreemptionThread.

// A Preemptor is a Policy that preempts containers.
type Preemptor interface {
	// Preemption gives the settings that hold now.
	Preemption() PreemptionSettings
	// Selectors starts a round in r.Partition, and returns its candidate selectors in the order in which they are to
	// run. It is called in every round, even if nothing is pending.
	Selectors(r *PreemptionRound) []CandidateSelector

	// MayLose reports whether an application could be a victim if it held so much more.
	MayLose(app *Account, more yarn.Resource) bool
	// MayTakeFrom reports whether an application is entitled to so much more, at the cost of one that MayLose.
	MayTakeFrom(app *Account, more yarn.Resource, victim *Account) bool
	// IsGuaranteed reports whether an application's leaf would be within its guarantee with so much more, even with preemption off.
	IsGuaranteed(app *Account, more yarn.Resource) bool
}

// PreemptionSettings is how a policy's rounds are run.
type PreemptionSettings struct {
	Interval    time.Duration // between rounds; 0 if preemption is off
	ObserveOnly bool          // rounds only count the containers that they would mark
	Negotiable  bool          // AMs are told that they may give back other containers instead
}

// A CandidateSelector is one reason to preempt, such as that a queue is below its guaranteed capacity. Its methods must
// judge by PreemptionRound.Allocated, which may change between any two calls. Hadoop: PreemptionCandidatesSelector.
//
// Losing a container must never entitle an application to preempt it back, or preemption would go on for ever.
type CandidateSelector interface {
	// WaitBeforeKill gives the time from marking a victim to killing it. The cause goes in the victim's diagnostics, after
	// the name of the claimant and "which": for example "is below its fair share".
	WaitBeforeKill() (wait time.Duration, cause string)
	// ClaimantApps lists the accounts of the applications that may be entitled to more, the most starved first.
	ClaimantApps() []*Account
	// IsEntitled reports whether an ask is entitled to one more container. The engine checks maximum capacities, but no
	// other limit.
	IsEntitled(k *Ask) bool
	// VictimApps yields the accounts of the applications that may lose containers to k, in the order in which they are to
	// lose them. It should leave out one that, by the time it is reached, may lose no more or have no more marked.
	VictimApps(k *Ask) iter.Seq[*Account]
	// CanPreempt reports whether a container of another application may be taken for k.
	CanPreempt(c *Container, k *Ask) bool
	// MayMark reports whether this round's quota lets one more container of the application be marked. It is asked about
	// all the victims of one claim before any of them counts in PreemptionRound.Marked.
	MayMark(app *Account, k *Ask) bool
}

// ContainerRegistry is the caller's record of the containers, which the engine does not keep.
type ContainerRegistry interface {
	// Of and On list the containers of an application and of a node. The engine may change the list.
	Of(app *App) []*Container
	On(n *Node) []*Container
	// Evict kills a victim. It must Release the container.
	Evict(c *Container, why Eviction)
	// AddGrants is given the grant for a claim, before anything else happens.
	AddGrants(grants []Grant)
}

// An Eviction says for whom a container is preempted.
type Eviction struct {
	For   *App
	Size  yarn.Resource // of the container that For will get
	Cause string        // see CandidateSelector.WaitBeforeKill
}

// Preemption gives the policy's preemption settings.
func (s *Scheduler) Preemption() PreemptionSettings {
	if policy, ok := s.policy.(Preemptor); ok {
		return policy.Preemption()
	}
	return PreemptionSettings{}
}

// Preempt runs a round of preemption if one is due, kills the victims whose wait is over, and says when it next has
// work. Under ObserveOnly it counts the containers that it would have marked.
//
// Even with preemption off, it kills an AM that would deadlock a gang, or that was backfilled and delays one.
func (s *Scheduler) Preempt(now time.Time, containers ContainerRegistry) (observed int, wake time.Time) {
	s.holds.now = now
	if s.gangs.isIdle() || s.paused {
		return s.runPreemption(now, containers)
	}
	version := s.holds.version()
	s.ensureLimits()
	s.gangs.giveUpHolds(containers)
	s.gangs.evictGuests(containers)
	s.gangs.breakDeadlock(containers)
	observed, wake = s.runPreemption(now, containers)
	if s.holds.version() != version {
		return observed, now
	}
	return observed, yarn.Earliest(wake, yarn.Earliest(s.gangs.recheckAt, s.gangs.giveUpWake()))
}

func (s *Scheduler) runPreemption(now time.Time, containers ContainerRegistry) (observed int, wake time.Time) {
	m := &s.preemption
	settings := s.Preemption()
	if settings.Interval == 0 || s.paused {
		m.cancelAll()
		return 0, time.Time{}
	}
	if now.Before(m.nextRound) {
		return 0, m.wake()
	}
	s.ensureLimits()
	observed = m.runRounds(s.partitions, settings, now, containers)
	m.killDueVictims(now, containers)
	if s.global != nil && s.triggers.changed {
		return observed, now // so that Schedule is called at once
	}
	return observed, m.wake()
}

// A preemptionMonitor runs the rounds, remembers what they have marked, and kills the victims.
type preemptionMonitor struct {
	policy       Policy // a Preemptor, if any round is run
	calc         *calculator
	nodes        *nodeTracker
	reservations *reservationManager
	claims       *claimTable
	committer    *committer
	gangs        *gangScheduler
	ensureLimits func() // Scheduler.ensureLimits

	markedAt    markTimes // as the last regular round left them
	nextRegular time.Time // of the next round that may mark new victims
	nextRound   time.Time // nextRegular, or earlier if a kill is due before that
	resumeAt    *Account  // the first claimant that the last round had no time for
	nextTimeout time.Time // the first that the last round found still running; see PreemptionRound.HasLasted

	fastForwarded bool // FastForward.Wake, and not Preempt, says when the next round is due
}

func (m *preemptionMonitor) wake() time.Time {
	if m.fastForwarded {
		return time.Time{}
	}
	return m.nextRound
}

// HasLasted reports whether a state that began at since has lasted for a timeout. A policy judges every timeout by it,
// so that the engine knows when a round may next decide otherwise.
func (r *PreemptionRound) HasLasted(since time.Time, timeout time.Duration) bool {
	end := since.Add(timeout)
	if end.After(r.Now) {
		r.monitor.nextTimeout = yarn.Earliest(r.monitor.nextTimeout, end)
	}
	return !end.After(r.Now)
}

// markTimes says since when containers have been marked for preemption. Hadoop:
// ProportionalCapacityPreemptionPolicy.preemptionCandidates.
//
// It outlives the claims. Any grant to an ask between two rounds ends one of its claims, even a grant that only
// replaces a task that has ended. If the victims' wait then began again, an application of short tasks would never get more.
type markTimes map[yarn.ContainerID]time.Time

// since returns when a container was marked, or now if it has not been.
func (m markTimes) since(c *Container, now time.Time) time.Time {
	if at, marked := m[c.ID]; marked {
		return at
	}
	return now
}

// resetSchedule makes a regular round due at once.
func (m *preemptionMonitor) resetSchedule() {
	m.nextRound = time.Time{}
	m.nextRegular = time.Time{}
}

func (m *preemptionMonitor) cancelAll() {
	m.claims.dropAll()
	m.markedAt = nil
}

// runRounds replaces all claims with those of a new round in each partition.
//
// A round that comes early, because a kill is due, only confirms the victims that are already marked. So the quotas of
// the policy apply to each interval, however many rounds it has.
func (m *preemptionMonitor) runRounds(partitions []*Partition, settings PreemptionSettings, now time.Time, containers ContainerRegistry) (
	observed int,
) {
	regular := !now.Before(m.nextRegular)
	if regular {
		m.nextRegular = now.Add(settings.Interval)
	}
	earlier := m.claims.dropAll()
	m.nextTimeout = time.Time{}
	if len(earlier) > 0 { // the next round then starts from other claims
		m.committer.tree.changes++
	}
	for _, p := range partitions {
		r := PreemptionRound{Partition: p, Now: now, monitor: m, containers: containers, observeOnly: settings.ObserveOnly}
		r.run(earlier, regular)
		observed += r.observed
	}
	if regular {
		markedAt := markTimes{}
		for _, cl := range m.claims.all {
			for _, c := range cl.allVictims() {
				markedAt[c.ID] = m.markedAt.since(c, now)
			}
		}
		m.markedAt = markedAt
	}
	m.nextRound = m.nextRegular
	return observed
}

// killDueVictims enforces the claims whose wait is over, and brings nextRound forward to the first of the others.
func (m *preemptionMonitor) killDueVictims(now time.Time, containers ContainerRegistry) {
	for _, cl := range m.claims.all {
		switch {
		case cl.dropped:
		case !cl.due.After(now) && cl.ask.inGang():
			if g := cl.ask.App.gang; g.leadingClaim() == cl {
				m.enforceGang(g, containers)
			}
		case !cl.due.After(now):
			m.enforce(cl, containers)
		case cl.due.Before(m.nextRound):
			m.nextRound = cl.due
		}
	}
}

// enforce kills a claim's victims and grants it. It kills nothing if that is not needed, or would not be enough.
func (m *preemptionMonitor) enforce(cl *preemptionClaim, containers ContainerRegistry) {
	victims := withWholeGangs(cl.runningVictims())
	if m.canFulfil(cl, nil) { // other containers have ended, and freed enough
		victims = nil
	} else if !m.canFulfil(cl, victims) {
		return
	}
	for _, c := range victims {
		containers.Evict(c, Eviction{For: cl.ask.App, Size: cl.size, Cause: cl.cause})
	}
	m.ensureLimits()
	if !m.canFulfil(cl, nil) {
		m.killedForNothing(cl)
		return
	}
	m.committer.startBatch()
	m.fulfil(cl)
	containers.AddGrants(m.committer.grants)
}

// fulfilClaimsOnChangedNodes runs before any other scheduling, so that resources which come free by themselves go to the
// claims on their node, and spare the victims.
func (m *preemptionMonitor) fulfilClaimsOnChangedNodes() {
	var gangs []*gang
	for _, n := range m.claims.changedNodes {
		onNode := n.claims
		if onNode == nil {
			continue
		}
		for _, cl := range slices.Clone(onNode.list) {
			switch g := cl.ask.App.gang; {
			case !m.canFulfil(cl, nil):
			case !cl.ask.inGang():
				m.fulfil(cl)
			case !slices.Contains(gangs, g):
				gangs = append(gangs, g)
			}
		}
		onNode.listedAsChanged = false // only now, or a grant would list the node again
	}
	clear(m.claims.changedNodes)
	m.claims.changedNodes = m.claims.changedNodes[:0]
	for _, g := range gangs {
		if placed := m.placeWithout(g, nil); placed != nil {
			m.gangs.start(g, placed)
		}
	}
}

// canFulfil reports whether a claim could be granted at once, if the given containers were gone.
func (m *preemptionMonitor) canFulfil(cl *preemptionClaim, without []*Container) bool {
	k := cl.ask
	if cl.dropped || k.Size != cl.size || !m.nodes.wouldSuit(k, cl.node) {
		return false
	}
	available := cl.node.Size.Sub(cl.node.Used)
	for _, c := range without {
		if c.Node == cl.node {
			available = available.Add(c.Size)
		}
	}
	for q := k.leaf(); q != nil; q = q.Parent {
		allocated := m.calc.allocated(&q.ResourceUsage)
		for _, c := range without {
			if c.account.isUnder(q) {
				allocated = allocated.Sub(c.Size)
			}
		}
		available = available.Min(q.MaxCapacity.Sub(allocated))
	}
	return m.calc.fits(k.Size, available)
}

// fulfil grants a claim for which canFulfil holds.
func (m *preemptionMonitor) fulfil(cl *preemptionClaim) {
	m.reservations.unreserveFor(cl.ask, cl.node.partition)
	m.claims.drop(cl)
	level, _ := cl.ask.LocalityOn(cl.node)
	m.committer.grant(cl.ask, cl.node, level)
}

func (m *preemptionMonitor) killedForNothing(cl *preemptionClaim) {
	if m.committer.violation == nil {
		m.committer.violation = fmt.Errorf("containers on %v were killed for %v, which could not use the resources", cl.node.ID, cl.ask.App.ID)
	}
}
