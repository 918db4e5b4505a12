package sim

import "time"

// An actor is something on the agenda. Entries are never withdrawn, so it checks that its cause still stands.
type actor interface{ act(s *Simulation) }

// agenda is a heap of what is to happen. It is not container/heap, which would allocate for each entry.
type agenda []entry

type entry struct {
	at  time.Duration
	who actor
}

func (a agenda) next() time.Duration {
	if len(a) == 0 {
		return never
	}
	return a[0].at
}

func (a *agenda) add(at time.Duration, who actor) {
	*a = append(*a, entry{})
	heap, i := *a, len(*a)-1
	for ; i > 0 && heap[(i-1)/2].at > at; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = entry{at, who}
}

func (a *agenda) take() actor {
	heap, n := *a, len(*a)-1
	first, last, i := heap[0].who, heap[n], 0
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
	heap[n], *a = entry{}, heap[:n]
	return first
}

// nextBeat is the first time after now that is a whole number of periods from phase.
func nextBeat(now, phase, period time.Duration) time.Duration {
	return now + period - (now-phase%period+period)%period
}
