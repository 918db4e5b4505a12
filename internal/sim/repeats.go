package sim

import (
	"slices"
	"time"
)

// While jobs wait and nothing changes, the only events are heartbeats, which come round again and again. A run passes
// over whole rounds of them, and must end up exactly where playing them would have led. That includes the layout of
// the event queue, which each heartbeat disturbs, and which decides the order of simultaneous events.
//
// The queue compares only times. So once the times lie as they did some rounds ago, each further span of that length
// moves the events between the same places, and any number of spans is a power of one permutation.

// A repeatFinder finds such a span by Brent's algorithm: it compares the queue with a copy that it takes ever less often.
type repeatFinder struct {
	since    time.Duration // the change after which it is looking
	steps    int           // taken since then
	copyAt   int           // the step at which to copy the queue next
	copy     eventQueue
	periods  []time.Duration // of the events in copy
	missed   []int           // scheduling opportunities, at the time of the copy
	round    time.Duration   // after which all heartbeats are in the same phase; 0 if there is no copy
	horizon  time.Duration   // of the first event that is not a heartbeat
	settleBy time.Duration   // no copy is taken before it
}

// eventsPerStep is about how many events can be copied in the time that a step takes.
const eventsPerStep = 8

// period is the time after which an event comes again if nothing changes, or 0 if it does not.
func (e timedEvent) period() time.Duration {
	switch event := e.event.(type) {
	case *cluster:
		return event.period
	case *job:
		if event.callAt == e.at && event.isIdle() {
			return event.Job.AM.Heartbeat
		}
	}
	return 0
}

// skipRepeats passes over as many spans as fit before something else happens. It runs between two instants.
func (s *Simulation) skipRepeats() {
	f := &s.repeats
	if f.since != s.changedAt || s.now >= f.horizon {
		f.restart(s)
	}
	f.steps++
	if len(s.events) == 0 || s.now <= f.settleBy {
		return
	}
	if f.round > 0 {
		span := s.events.nextTime() - f.copy.nextTime()
		// The heartbeats of the last span are scheduled up to a round ahead, and they too must come before the horizon.
		room := min(f.horizon-f.round-1, s.wake) - s.events.nextTime()
		fits := span > 0 && span <= room && span%f.round == 0
		if fits && f.matches(s.events, span) && slices.Equal(f.missed, s.fastForward.AppendMissed(nil)) {
			s.skipSpans(span, int(room/span))
			f.restart(s)
			return
		}
	}
	if f.steps >= f.copyAt && (f.round == 0 || s.events.nextTime()-f.copy.nextTime() >= f.round) {
		f.takeCopy(s.events)
		f.missed = s.fastForward.AppendMissed(f.missed[:0])
	}
}

// restart forgets the copy. In heartbeat mode, two rounds must change nothing first: one lets the engine recheck its
// blocked AMs, and the next offers them every node.
func (f *repeatFinder) restart(s *Simulation) {
	f.since = s.changedAt
	f.steps = 0
	f.copyAt = len(s.events) / eventsPerStep
	f.round = 0
	f.horizon = never
	f.settleBy = s.changedAt
	if s.cluster.heartbeatsScheduled {
		f.settleBy += 2 * s.cluster.period
	}
}

func (f *repeatFinder) takeCopy(events eventQueue) {
	f.copyAt = 2 * f.steps
	f.copy = append(f.copy[:0], events...)
	f.periods = f.periods[:0]
	f.round = 1
	f.horizon = never
	for _, e := range events {
		period := e.period()
		f.periods = append(f.periods, period)
		if period == 0 {
			f.horizon = min(f.horizon, e.at)
		} else {
			f.round = leastCommonMultiple(f.round, period)
		}
	}
}

// leastCommonMultiple stops at longestRun.
func leastCommonMultiple(a, b time.Duration) time.Duration {
	divisor := a
	for rest := b; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	if a/divisor > longestRun/b {
		return longestRun
	}
	return a / divisor * b
}

// matches reports whether the times lie as in the copy, with the heartbeats later by span.
func (f *repeatFinder) matches(events eventQueue, span time.Duration) bool {
	if len(events) != len(f.copy) {
		return false
	}
	for i, e := range events {
		want := f.copy[i].at
		if f.periods[i] > 0 {
			want += span
		}
		_, ofNodes := e.event.(*cluster) // which schedules its next at once, while an AM waits for its answer
		if e.at != want || e.period() != f.periods[i] || ofNodes && e.event != f.copy[i].event {
			return false
		}
	}
	return true
}

// skipSpans does to the queue, count times over, what the last span has done.
func (s *Simulation) skipSpans(span time.Duration, count int) {
	f := &s.repeats
	type key struct {
		event event
		at    time.Duration // in the copy
	}
	placeInCopy := map[key]int{} // of the events that have moved
	for i, e := range f.copy {
		if e.event != s.events[i].event {
			placeInCopy[key{e.event, e.at}] = i
		}
	}
	var places []int // of one cycle: the event at each came from the next
	var events []event
	for first := range s.events {
		places = places[:0]
		events = events[:0]
		for at := first; ; {
			moved := key{s.events[at].event, f.copy[at].at}
			from, found := placeInCopy[moved]
			if !found {
				break
			}
			delete(placeInCopy, moved)
			places = append(places, at)
			events = append(events, moved.event)
			at = from
		}
		for i, at := range places {
			s.events[at].event = events[(i+count)%len(events)]
		}
	}
	skipped := span * time.Duration(count)
	for i := range s.events {
		if f.periods[i] > 0 {
			s.events[i].at += skipped
			if j, isCall := s.events[i].event.(*job); isCall {
				j.callAt = s.events[i].at
			}
		}
	}
	if s.cluster.heartbeatsScheduled {
		s.fastForward.SkipHeartbeats(int(skipped / s.cluster.period))
	}
}
