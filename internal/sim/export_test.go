package sim

import (
	"time"

	"heddle/internal/rm/core"
)

// TimeCore adds to spent the time that the run spends in the core.
func (s *Simulation) TimeCore(spent *time.Duration) {
	base := time.Now()
	s.turn = func(now time.Time, events []core.Event) *core.Effects {
		began := time.Since(base)
		effects := s.core.Turn(now, events)
		*spent += time.Since(base) - began
		return effects
	}
}

// Prepare is for the benchmark, which is outside the package since it makes a report too.
var Prepare = prepare
