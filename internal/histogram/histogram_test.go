package histogram

import (
	"io"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestABoundBelongsToItsBucket(t *testing.T) {
	var w Wait
	for _, d := range []time.Duration{-time.Hour, time.Second, 2 * time.Second, 4 * time.Hour, 5 * time.Hour} {
		w.Observe(d)
	}
	got := w.Snapshot()
	if want := []uint64{2, 1, 0, 0, 0, 0, 0, 1, 1}; !slices.Equal(got.Counts, want) || got.Seconds != 3+9*3600 {
		t.Errorf("got %v and %v s, want %v and %v s", got.Counts, got.Seconds, want, 3+9*3600)
	}
}

func TestConcurrentOperationsAreAllCounted(t *testing.T) {
	var o Operation
	var running sync.WaitGroup
	for _, err := range []error{nil, io.EOF, nil, nil} {
		running.Go(func() {
			for range 1000 {
				o.Observe(time.Millisecond, err)
			}
		})
	}
	running.Wait()
	if got := o.Snapshot(); got.Failures != 1000 || got.Durations.Count() != 4000 || got.Durations.Seconds != 4 {
		t.Errorf("got %+v, want 1000 failures of 4000, in 4 s", got)
	}
}
