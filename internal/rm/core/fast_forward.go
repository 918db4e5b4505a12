package core

import (
	"slices"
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

	live        []*app           // oldest first, which is much quicker to go through than Core.apps; some may have ended
	sample      []*time.Duration // the entries of the waitLogs that the last tick added to
	sampleHolds bool             // since then, there have been only ticks that changed nothing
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
	for _, change := range c.effects.AppChanges {
		if a := c.apps[change.ID]; a != nil && change.Submission != nil && !c.sched.HasMaxWaits() {
			f.live = append(f.live, a)
		}
	}
	changedAt = f.sched.Observe(c.now, changed)
	f.sampleHolds = f.sampleHolds && c.lastTick.Equal(c.now) && changedAt.Before(c.now)
	nextTick := c.lastTick.Add(tickInterval)
	if c.lastTick.After(changedAt) {
		timeout := f.maxWaitDue
		if timer, ok := c.sched.Policy().(sched.TickTimer); ok {
			timeout = yarn.Earliest(timeout, timer.NextTickTimeout())
		}
		if timeout.IsZero() || timeout.After(nextTick) {
			nextTick = timeout
		}
	}
	return changedAt, yarn.Earliest(nextTick, f.sched.Wake(c.now))
}

// sampleWaits stands in for Core.sampleWaits where no queue has a maximum wait. It explains the applications again only
// if something may have changed.
func (f *FastForward) sampleWaits() {
	c := f.core
	if f.sampleHolds {
		sinceTick := c.now.Sub(c.lastTick)
		for _, waited := range f.sample {
			*waited += sinceTick
		}
		return
	}
	f.sampleHolds = true
	f.sample = emptied(f.sample)
	f.live = slices.DeleteFunc(f.live, func(a *app) bool { return !a.live() })
	for _, a := range f.live {
		if reason := a.wait(c.now).Reason; reason != sched.NotWaiting {
			a.waits.add(reason, a.unsampled(c.now))
			at := slices.IndexFunc(a.waits, func(w Waited) bool { return w.Reason == reason })
			f.sample = append(f.sample, &a.waits[at].For)
		}
	}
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
				f.maxWaitDue = yarn.Earliest(f.maxWaitDue, a.Submitted.Add(longest))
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

// AppendMissed is as for sched.FastForward.
func (f *FastForward) AppendMissed(counts []int) []int { return f.sched.AppendMissed(counts) }

// SkipHeartbeats accounts, in heartbeat mode, for so many heartbeats of every node that would have changed nothing.
func (f *FastForward) SkipHeartbeats(count int) { f.sched.SkipHeartbeats(count) }

// Granted lists the applications that have been granted task containers since its last call, and had none to fetch
// before. The list is valid until the next turn.
func (f *FastForward) Granted() []yarn.AppID {
	granted := f.granted
	f.granted = f.granted[:0]
	return granted
}
