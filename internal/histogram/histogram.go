// Package histogram counts durations in fixed buckets, for the metrics. It reads no clock and its zero values are ready,
// so the pure packages may use it, and counting allocates nothing.
package histogram

import (
	"sync/atomic"
	"time"
)

// A Snapshot is a copy of a histogram.
type Snapshot struct {
	Bounds  []time.Duration // the inclusive upper bounds of the buckets, ascending; they must not be changed
	Counts  []uint64        // one for each bound, and a last one for all that is longer; they are not cumulative
	Seconds float64         // the sum
}

// Count is the number of durations.
func (s Snapshot) Count() (count uint64) {
	for _, n := range s.Counts {
		count += n
	}
	return count
}

// bucketOf searches from the start, since most durations are short.
func bucketOf(bounds []time.Duration, d time.Duration) int {
	for i, bound := range bounds {
		if d <= bound {
			return i
		}
	}
	return len(bounds)
}

// waitBounds are few, since every leaf queue has a series for each.
var waitBounds = [...]time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour,
}

// WaitBuckets is the number of buckets in a Wait.
const WaitBuckets = len(waitBounds) + 1

// A Wait counts waits of seconds to hours. It is a plain value, for one goroutine at a time.
type Wait struct {
	Counts  [WaitBuckets]uint64
	Seconds float64
}

// Observe counts a wait. A negative one, after the clock has been set back, counts as zero.
func (w *Wait) Observe(d time.Duration) {
	w.Counts[bucketOf(waitBounds[:], d)]++
	w.Seconds += max(d, 0).Seconds()
}

// Snapshot copies the histogram.
func (w Wait) Snapshot() Snapshot { return Snapshot{waitBounds[:], w.Counts[:], w.Seconds} }

var latencyBounds = [...]time.Duration{
	30 * time.Microsecond, 100 * time.Microsecond, 300 * time.Microsecond,
	time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond, 30 * time.Millisecond, 100 * time.Millisecond, 300 * time.Millisecond,
	time.Second, 3 * time.Second, 10 * time.Second, 30 * time.Second, 100 * time.Second, 300 * time.Second,
}

// A Latency counts durations of microseconds to minutes. It is safe for concurrent use.
type Latency struct {
	nanoseconds atomic.Uint64
	counts      [len(latencyBounds) + 1]atomic.Uint64
}

// Observe counts a duration, which must not be negative.
func (l *Latency) Observe(d time.Duration) { l.ObserveMany(d, 1) }

// ObserveMany counts a sampled duration that stands for n.
func (l *Latency) ObserveMany(d time.Duration, n uint64) {
	l.counts[bucketOf(latencyBounds[:], d)].Add(n)
	l.nanoseconds.Add(uint64(d) * n)
}

// Snapshot copies the histogram. Its sum may differ from its counts by the durations that are being observed meanwhile.
func (l *Latency) Snapshot() Snapshot {
	counts := make([]uint64, len(l.counts))
	for i := range counts {
		counts[i] = l.counts[i].Load()
	}
	return Snapshot{latencyBounds[:], counts, float64(l.nanoseconds.Load()) / float64(time.Second)}
}

// An Operation counts the durations of something that may fail, and its failures. It is safe for concurrent use.
type Operation struct {
	latency  Latency
	failures atomic.Uint64
}

// An OperationSnapshot is a copy of an Operation. The durations include those of the failures.
type OperationSnapshot struct {
	Durations Snapshot
	Failures  uint64
}

// Observe counts one operation, which has failed unless err is nil.
func (o *Operation) Observe(d time.Duration, err error) {
	o.latency.Observe(d)
	if err != nil {
		o.failures.Add(1)
	}
}

// Snapshot copies the counts.
func (o *Operation) Snapshot() OperationSnapshot {
	return OperationSnapshot{Failures: o.failures.Load(), Durations: o.latency.Snapshot()}
}
