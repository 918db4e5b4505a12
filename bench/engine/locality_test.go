package engine

import (
	"math"
	"testing"
)

// A job of one task has one p, so it is the paper's model exactly.
func TestLocalityFollowsThePapersCurve(t *testing.T) {
	for _, mode := range []string{"heartbeat", "global"} {
		for _, delay := range []int{0, 40} {
			got, err := Locality(mode, 1, delay)
			if want := ExpectedLocality(1, delay); err != nil || math.Abs(got-want) > 0.05 {
				t.Errorf("%s mode, delay %d: %.3f of the tasks were local, want about %.3f; error: %v", mode, delay, got, want, err)
			}
		}
	}
}
