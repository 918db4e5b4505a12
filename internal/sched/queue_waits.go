package sched

import (
	"slices"
	"time"

	"heddle/internal/histogram"
)

// QueueWaits is how long the applications of a leaf queue have waited since start-up. The caller counts it.
type QueueWaits struct {
	ForAM    histogram.Wait // of each attempt, until its AM's container was granted
	ByReason []ReasonWait   // in the order of their first occurrence
}

// A ReasonWait is the time that applications have waited for one reason, added up. In a queue of thousands, that would
// overflow a Duration within months.
type ReasonWait struct {
	Reason  Reason
	Seconds float64
}

// CountedWaits returns the queue's counts, to add to. A queue in which nothing has waited has none.
func (q *Queue) CountedWaits() *QueueWaits {
	if q.waits == nil {
		q.waits = new(QueueWaits)
	}
	return q.waits
}

// Add counts time that one application has waited.
func (w *QueueWaits) Add(reason Reason, d time.Duration) {
	if i := slices.IndexFunc(w.ByReason, func(r ReasonWait) bool { return r.Reason == reason }); i >= 0 {
		w.ByReason[i].Seconds += d.Seconds()
	} else {
		w.ByReason = append(w.ByReason, ReasonWait{reason, d.Seconds()})
	}
}

func (w *QueueWaits) clone() *QueueWaits {
	if w == nil {
		return nil
	}
	return &QueueWaits{ForAM: w.ForAM, ByReason: slices.Clone(w.ByReason)}
}
