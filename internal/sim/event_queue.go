package sim

import "time"

// An event is something on the agenda. Entries are never withdrawn, so it checks that its cause still stands.
type event interface{ fire(s *Simulation) }

// eventQueue is a heap of what is to happen. It is not container/heap, which would allocate for each entry.
type eventQueue []timedEvent

type timedEvent struct {
	at    time.Duration
	event event
}

func (a eventQueue) nextTime() time.Duration {
	if len(a) == 0 {
		return never
	}
	return a[0].at
}

func (a *eventQueue) add(at time.Duration, e event) {
	*a = append(*a, timedEvent{})
	heap, i := *a, len(*a)-1
	for ; i > 0 && heap[(i-1)/2].at > at; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = timedEvent{at, e}
}

func (a *eventQueue) pop() event {
	heap, n := *a, len(*a)-1
	first, last, i := heap[0].event, heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].at < heap[child].at {
			child++
		}
		if heap[child].at >= last.at {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = last
	heap[n], *a = timedEvent{}, heap[:n]
	return first
}

// nextHeartbeat is the first time after now that is a whole number of periods from phase.
func nextHeartbeat(now, phase, period time.Duration) time.Duration {
	return now + period - (now-phase%period+period)%period
}
