package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A FastForward lets a simulation leave out the periodic work that would only repeat itself: rounds of preemption,
// rechecks of blocked AMs and, in heartbeat mode, the nodes' heartbeats. Each of those, once it has run since the last
// change and changed nothing, has the same result until the next change or timeout.
//
// Schedule and Preempt then leave that work out of their wake times, and Wake has the part of it that is needed.
type FastForward struct {
	s         *Scheduler
	changes   uint64 // accountTree.changes at changedAt
	changedAt time.Time
}

// A TickTimer is a Policy whose Tick acts when a timeout passes.
type TickTimer interface {
	// NextTickTimeout is the earliest timeout that the last Tick left running, or the zero time.
	NextTickTimeout() time.Time
}

// FastForward hands the timing of the periodic work to the caller.
func (s *Scheduler) FastForward() *FastForward {
	s.blockedAMs.fastForwarded = true
	s.preemption.fastForwarded = true
	return &FastForward{s: s}
}

// NoteChange is for a policy whose own state has moved toward a grant, as with a wait that is running out.
func (s *Scheduler) NoteChange() { s.tree.changes++ }

// Observe follows each turn, and returns when something last changed. The caller says if it knows of a change itself.
func (f *FastForward) Observe(now time.Time, changed bool) (changedAt time.Time) {
	if changed || f.changes != f.s.tree.changes || len(f.s.claims.all) > 0 {
		f.changes = f.s.tree.changes
		f.changedAt = now
	}
	return f.changedAt
}

// Wake is when the next periodic work is due that may change something, or the zero time.
func (f *FastForward) Wake(now time.Time) (wake time.Time) {
	if g, ams := f.s.global, &f.s.blockedAMs; g != nil && len(ams.apps) > 0 {
		if !f.ranSinceChange(ams.nextCheck, ams.interval) || !g.delay.nextRelax.IsZero() { // each pass counts toward a locality delay
			wake = yarn.Earliest(wake, ams.nextCheck)
		}
	}
	if m, interval := &f.s.preemption, f.s.Preemption().Interval; interval > 0 {
		timedOut := !m.nextTimeout.IsZero() && !m.nextTimeout.After(now)
		if timedOut || len(m.claims.all) > 0 || m.resumeAt != nil || !f.ranSinceChange(m.nextRegular, interval) {
			wake = yarn.Earliest(wake, m.nextRound)
		} else {
			wake = yarn.Earliest(wake, m.nextTimeout)
		}
	}
	return wake
}

func (f *FastForward) ranSinceChange(next time.Time, interval time.Duration) bool {
	return next.Add(-interval).After(f.changedAt)
}

// SkipTo passes over the periodic work that was due before t, and keeps its phase. t must not be after Wake.
func (f *FastForward) SkipTo(t time.Time) {
	if ams := &f.s.blockedAMs; f.s.global != nil {
		ams.nextCheck = firstFrom(t, ams.nextCheck, ams.interval)
	}
	if m, interval := &f.s.preemption, f.s.Preemption().Interval; interval > 0 && m.nextRegular.Before(t) {
		m.nextRegular = firstFrom(t, m.nextRegular, interval)
		m.nextRound = m.nextRegular
	}
}

// firstFrom is the first of the times next, next+interval and so on that is not before t.
func firstFrom(t, next time.Time, interval time.Duration) time.Time {
	if !next.Before(t) {
		return next
	}
	return t.Add((interval - t.Sub(next)%interval) % interval)
}

// AppendMissed appends, in heartbeat mode, the opportunities that each ask with locations has missed. Heartbeats may be
// left out only if they leave these as they were. A count stops above the number of nodes, as Capacity's thresholds do.
func (f *FastForward) AppendMissed(counts []int) []int {
	if f.s.heartbeat == nil {
		return counts
	}
	for app := range f.s.root.AllApps() {
		for _, a := range app.accounts {
			for _, k := range a.demand.open {
				if k.Locations() > 0 {
					counts = append(counts, min(k.HeartbeatDelay.SchedulingOpportunities, f.s.nodes.count+1))
				}
			}
		}
	}
	return counts
}

// SkipHeartbeats accounts, in heartbeat mode, for so many heartbeats of every node that would have changed nothing.
func (f *FastForward) SkipHeartbeats(count int) {
	ams := &f.s.blockedAMs
	ams.nextCheck = ams.nextCheck.Add(time.Duration(count) * ams.interval)
	for n := range reservedNodes(f.s.partitions) {
		n.reservation.ask.ReReservations += count
	}
}
