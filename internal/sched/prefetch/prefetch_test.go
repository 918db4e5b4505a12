package prefetch

import (
	"slices"
	"testing"
)

func TestAHintChangesNothingAndNeverFaults(t *testing.T) {
	var none *[1 << 16]byte
	Of(none)
	At(none)
	Of(&struct{}{})
	numbers := []int64{1, 2, 3}
	for end := range len(numbers) + 1 {
		Next(numbers[:end])
	}
	Next[int64](nil)
	if !slices.Equal(numbers, []int64{1, 2, 3}) {
		t.Errorf("the numbers became %v", numbers)
	}
}
