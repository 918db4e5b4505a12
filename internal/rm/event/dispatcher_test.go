package event

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// turns runs a dispatcher for a minute after setup, and lists its turns as time[batch].
func turns(t *testing.T, wake func(turn int, start time.Time) time.Time, setup func(*Dispatcher[int])) string {
	var log []string
	start := time.Now()
	d := New(4, 3, func(batch []int) time.Time {
		log = append(log, fmt.Sprint(time.Since(start), batch))
		return wake(len(log), start)
	})
	setup(d)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, d.Run(ctx, func() {}))
	return strings.Join(log, ", ")
}

func never(int, time.Time) time.Time { return time.Time{} }

func TestBatchesAreBoundedAndPriorityGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := turns(t, never, func(d *Dispatcher[int]) {
			for i := range 4 {
				must(t, d.Send(t.Context(), i))
				must(t, d.SendPriority(t.Context(), 10+i))
			}
		})
		if want := "0s [10 11 12], 0s [13 0 1], 0s [2 3]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestWake(t *testing.T) {
	const none = -1
	for want, wakes := range map[string][]time.Duration{
		"0s [], 5s [7], 9s []":         {9, 9, none},
		"0s [], 5s [7], 6s []":         {9, 6, none},
		"0s [], 5s [7], 20s []":        {9, 20, none},
		"0s [], 5s [7]":                {9, none},
		"0s [], 0s [], 0s [], 5s [7]":  {0, 0, none, none},
		"0s [], 2s [], 5s [7], 5s []":  {2, 9, 0, none},
		"0s [], 5s [7], 9s [], 10s []": {none, 9, 10, none},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := turns(t, func(turn int, start time.Time) time.Time {
				if turn > len(wakes) || wakes[turn-1] == none {
					return time.Time{}
				}
				return start.Add(wakes[turn-1] * time.Second)
			}, func(d *Dispatcher[int]) {
				time.AfterFunc(5*time.Second, func() { _ = d.Send(t.Context(), 7) })
			})
			if got != want {
				t.Errorf("wakes %d: got %s, want %s", wakes, got, want)
			}
		})
	}
}

func TestABusyHandlerStillGetsEventsAndStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	d := New(1, 1, func(batch []int) time.Time {
		if len(batch) > 0 {
			cancel()
		}
		return time.Now()
	})
	go func() { _ = d.Run(ctx, func() {}) }()
	must(t, d.Send(t.Context(), 1))
	<-d.Stopped()
	if err := d.Send(t.Context(), 2); !errors.Is(err, ErrStopped) {
		t.Errorf("Send after the end: %v", err)
	}
}

func TestAFullInboxHoldsOnlyItsOwnSenders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New[int](1, 1, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		must(t, d.Send(ctx, 1))
		must(t, d.SendPriority(ctx, 2))
		if err := d.Send(ctx, 3); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Send to a full inbox: %v", err)
		}
	})
}
