package parallel

import "testing"

func TestFirstFindsTheLeastMatch(t *testing.T) {
	for _, goroutines := range []int{1, 2, 64} {
		for _, count := range []int{0, 1, chunk, 20*chunk + 1} {
			for want := 0; want <= count; want += 1 + want/8 {
				if got := First(goroutines, count, func(i int) bool { return i >= want }); got != want {
					t.Fatalf("%d goroutines among %d: got %d, want %d", goroutines, count, got, want)
				}
			}
			if got := First(goroutines, count, func(int) bool { return false }); got != count {
				t.Errorf("%d goroutines among %d without a match: got %d", goroutines, count, got)
			}
		}
	}
}
