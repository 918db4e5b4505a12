package sim

import "time"

// An event is something that happens at a time. Events are never cancelled, so fire must check that it still applies.
type event interface{ fire(s *Simulation) }

// An eventQueue is a min-heap of events by time. It does not use container/heap, which would allocate for each event.
type eventQueue []timedEvent

type timedEvent struct {
	at    time.Duration
	event event
}

func (q eventQueue) nextTime() time.Duration {
	if len(q) == 0 {
		return never
	}
	return q[0].at
}

func (q *eventQueue) add(at time.Duration, e event) {
	*q = append(*q, timedEvent{})
	heap := *q
	i := len(*q) - 1
	for ; i > 0 && heap[(i-1)/2].at > at; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = timedEvent{at, e}
}

func (q *eventQueue) pop() event {
	heap := *q
	n := len(*q) - 1
	first := heap[0].event
	last := heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].at < heap[child].at {
			child++
		}
		if heap[child].at >= last.at {
			break
		}
		heap[i] = heap[child]
		i = child
	}
	heap[i] = last
	heap[n] = timedEvent{}
	*q = heap[:n]
	return first
}

// nextHeartbeat is the first time after now that is a whole number of periods from phase.
func nextHeartbeat(now, phase, period time.Duration) time.Duration {
	return now + period - (now-phase%period+period)%period
}
