package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A budget bounds the time that planning takes from the event loop, on a cluster where something changes in every turn.
// It counts the nodes and containers that are visited, and reads no clock.
type budget struct {
	visits    int       // not yet paid for
	paidUntil time.Time // each visit is paid for with visitCost of the turns' time
	resumeAt  time.Time
}

const (
	visitCost = time.Microsecond       // about ten times what a visit takes
	maxDebt   = 200 * time.Millisecond // planning stops here, until all is paid
)

// isOverBudget reports whether planning must wait, and then arranges to resume it. The holds stay as they are meanwhile.
func (gs *gangScheduler) isOverBudget() bool {
	b := &gs.budget
	now := gs.holds.now
	if b.visits > 0 {
		b.paidUntil = yarn.Latest(b.paidUntil, now).Add(time.Duration(b.visits) * visitCost)
		b.visits = 0
		if b.paidUntil.Sub(now) > maxDebt {
			b.resumeAt = b.paidUntil
		}
	}
	if !now.Before(b.resumeAt) {
		return false
	}
	gs.recheckAt = yarn.Earliest(gs.recheckAt, b.resumeAt)
	return true
}
