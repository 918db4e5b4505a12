package rpc

import (
	"fmt"
	"io"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestCallsAreCountedByMethodAndByWhoseFaultAnErrorIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stats Stats
		f := servePipes(t, ServerConfig{Stats: &stats})
		client := f.client(ClientConfig{})
		for _, method := range []string{"echo", "echo", "refuse", "fail", "panic", "invented1", "invented2"} {
			_, _ = ask(t.Context(), client, method, "x")
		}
		go func() {
			<-f.entered
			time.Sleep(2 * time.Second)
			f.release <- struct{}{}
		}()
		if _, err := ask(t.Context(), client, "wait", "x"); err != nil {
			t.Fatal(err)
		}
		_, _ = io.ReadAll(f.raw([]byte("GET / HTTP/1.1\r\n\r\n")))

		snapshot := stats.Snapshot()
		var got []string
		for _, m := range snapshot.Methods {
			got = append(got, fmt.Sprintf("%s: %d in %v s, %d refused, %d internal",
				m.Name, m.Durations.Count(), m.Durations.Seconds, m.Refused, m.Internal))
		}
		want := []string{
			"echo: 2 in 0 s, 0 refused, 0 internal",
			"fail: 1 in 0 s, 0 refused, 1 internal",
			"panic: 1 in 0 s, 0 refused, 1 internal",
			"refuse: 1 in 0 s, 1 refused, 0 internal",
			"wait: 1 in 2 s, 0 refused, 0 internal",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if snapshot.Invalid != 2 || snapshot.RefusedConnections != 1 {
			t.Errorf("%d invalid calls and %d refused connections, want 2 and 1", snapshot.Invalid, snapshot.RefusedConnections)
		}
	})
}

func TestAHandlerMayCallAnOrdinaryExceptionInternal(t *testing.T) {
	var stats methodStats
	for _, err := range []*Error{{Class: "Refusal", Internal: true}, {Class: classStandby}, {Class: classBusy}} {
		stats.countError(exception(err, classInternal, detailApplication))
	}
	if internal, retriable := stats.internal.Load(), stats.retriable.Load(); internal != 1 || retriable != 2 {
		t.Errorf("%d internal and %d retriable, want 1 and 2", internal, retriable)
	}
}

func TestOnlyABusyMethodIsSampledAndItsTotalsHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stats methodStats
		window := func(each time.Duration) (timed int) {
			for range windowCalls {
				timing := stats.begin()
				time.Sleep(each)
				stats.end(timing)
				if timing.weight > 0 {
					timed++
				}
			}
			return timed
		}
		const fast, slow = 10 * time.Microsecond, time.Millisecond
		got := []int{window(slow), window(fast), window(fast), window(slow), window(slow)}
		if diff := cmp.Diff([]int{1024, 1024, 32, 32, 1024}, got); diff != "" {
			t.Errorf("timed calls: %s", diff)
		}
		total := windowCalls * (3*slow + 2*fast)
		if durations := stats.latency.Snapshot(); durations.Count() != 5*windowCalls || math.Abs(durations.Seconds-total.Seconds()) > 1e-9 {
			t.Errorf("%d calls in %v s, want %d in %v", durations.Count(), durations.Seconds, 5*windowCalls, total)
		}
	})
}

// BenchmarkCountingACall is all that the metrics add to a call of a busy method.
func BenchmarkCountingACall(b *testing.B) {
	var stats methodStats
	b.ReportAllocs()
	for b.Loop() {
		stats.end(stats.begin())
	}
}
