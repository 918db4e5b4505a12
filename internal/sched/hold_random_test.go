package sched_test

import "testing"

// The audit also holds over hours, in which holds are given up and gangs are passed over.
func TestRandomHoldsKeepTheInvariants(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, modeOf(seed), "RM.placement-constraints.handler=scheduler")
		x.startNodes()
		for step := range stepsPerTrial / 2 {
			pick(x.r, x.randomStep, x.randomStep, x.randomGangStep, x.randomGangStep, x.randomOtherStep)()
			x.do("settle for=1s")
			if step%16 == 15 {
				x.do("advance 16m")
			}
			x.explainAll()
		}
	})
}
