package parallel

import "testing"

func upTo(count int) (next func() *int) {
	given := 0
	return func() *int {
		if given == count {
			return nil
		}
		given++
		return new(given)
	}
}

func TestFirstFindsTheEarliestMatch(t *testing.T) {
	var s Searcher[int]
	for _, goroutines := range []int{1, 2, 64} {
		for _, count := range []int{0, 1, chunk, 200*chunk + 1} {
			for want := 1; want <= count; want += 1 + want/8 {
				if got := s.First(goroutines, upTo(count), func(i *int) bool { return *i >= want }); got == nil || *got != want {
					t.Fatalf("%d goroutines among %d did not find %d", goroutines, count, want)
				}
			}
			if got := s.First(goroutines, upTo(count), func(*int) bool { return false }); got != nil {
				t.Errorf("%d goroutines among %d without a match: got %d", goroutines, count, *got)
			}
		}
	}
}
