package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A FastForward lets a simulation pass over the time in which nothing changes, with the results that it would have had
// by taking every turn. It does for the core's ticks what sched.FastForward does for the engine's periodic work.
// Effects.Wake then leaves both out.
type FastForward struct {
	core  *Core
	sched *sched.FastForward

	granted []yarn.AppID // see Granted
	// maxWaitDue is when the first application that had not started at the last tick will have waited for too long.
	maxWaitDue time.Time
}

// FastForward hands the timing of the periodic work to the caller.
func (c *Core) FastForward() *FastForward {
	c.fastForward = &FastForward{core: c, sched: c.sched.FastForward()}
	return c.fastForward
}

// Observe follows each turn. It returns when something last changed, and when the next periodic work is due that may
// change something. changed says whether the turn had an input, other than heartbeats that neither told nor fetched anything.
func (f *FastForward) Observe(changed bool) (changedAt, wake time.Time) {
	c := f.core
	changedAt = f.sched.Observe(c.now, changed)
	nextTick := c.lastTick.Add(tickInterval)
	if c.lastTick.After(changedAt) {
		timeout := f.maxWaitDue
		if timer, ok := c.sched.Policy().(sched.TickTimer); ok {
			timeout = earliest(timeout, timer.NextTickTimeout())
		}
		if timeout.IsZero() || timeout.After(nextTick) {
			nextTick = timeout
		}
	}
	return changedAt, earliest(nextTick, f.sched.Wake(c.now))
}

// noteTick follows each tick.
func (f *FastForward) noteTick() {
	f.maxWaitDue = time.Time{}
	if !f.core.sched.HasMaxWaits() {
		return
	}
	for _, a := range f.core.apps {
		if a.live() && !a.schedApp.Started {
			if longest, _ := f.core.sched.MaxWait(a.schedApp.Queue); longest > 0 {
				f.maxWaitDue = earliest(f.maxWaitDue, a.Submitted.Add(longest))
			}
		}
	}
}

// SkipTo passes over the periodic work that was due before t, which must not be after either wake time. One tick stands
// for all that are passed over, since they would all have sampled the same reasons.
func (f *FastForward) SkipTo(t time.Time) {
	c := f.core
	if ticks := (t.Sub(c.lastTick) - 1) / tickInterval; ticks > 0 {
		c.now = c.lastTick.Add(ticks * tickInterval)
		c.sched.BeginTurn()
		c.tick()
	}
	f.sched.SkipTo(t)
}

// SkipHeartbeats accounts, in heartbeat mode, for so many heartbeats of every node that would have changed nothing.
func (f *FastForward) SkipHeartbeats(count int) { f.sched.SkipHeartbeats(count) }

// Granted lists the applications whose AMs have had containers to fetch since its last call. The list is valid until
// the next turn.
func (f *FastForward) Granted() []yarn.AppID {
	granted := f.granted
	f.granted = f.granted[:0]
	return granted
}
